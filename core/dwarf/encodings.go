package dwarf

// The values of DW_AT_encoding (DWARF 5, section 7.8) that say how to read the bytes of a number.
const (
	EncodingAddress      = 0x01
	EncodingBoolean      = 0x02
	EncodingComplex      = 0x03
	EncodingFloat        = 0x04
	EncodingSigned       = 0x05
	EncodingSignedChar   = 0x06
	EncodingUnsigned     = 0x07
	EncodingUnsignedChar = 0x08
	EncodingUTF          = 0x10
	// EncodingComplexInteger is gcc's and clang's use of DW_ATE_lo_user.
	EncodingComplexInteger = 0x80
)
