package reloc

// arc stores a word in code with its halves swapped ("ME", for middle-endian). Those types are known by name only.
func arc() definition {
	return definition{
		prefix:   "R_ARC_",
		relative: 56,
		addend:   arcAddend,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "8", absolute, word8},
			{2, "16", absolute, word16},
			{3, "24", absolute, modulo24},
			{4, "32", absolute, word32},
			{49, "32_PCREL", pcRelative, signed32},
			{53, "COPY", copied, nil},
			{54, "GLOB_DAT", bound, word32},
			{55, "JMP_SLOT", bound, word32},
			{56, "RELATIVE", relative, word32},
			{66, "TLS_DTPMOD", module, word32},
			{68, "TLS_TPOFF", threadOffset, word32},
		},
		inData: []Type{{67, "TLS_DTPOFF", blockOffset, word32}},
		names: `8=N8 N16 N24 N32 SDA SECTOFF S21H_PCREL S21W_PCREL S25H_PCREL S25W_PCREL SDA32 SDA_LDST SDA_LDST1 SDA_LDST2 SDA16_LD
			SDA16_LD1 SDA16_LD2 S13_PCREL W 32_ME N32_ME SECTOFF_ME SDA32_ME W_ME 45=SDA_12 48=SDA16_ST2 50=PC32 GOTPC32 PLT32 57=GOTOFF
			GOTPC GOT32 S21W_PCREL_PLT S25H_PCREL_PLT 63=JLI_SECTOFF 67=TLS_DTPOFF 69=TLS_GD_GOT TLS_GD_LD TLS_GD_CALL TLS_IE_GOT
			TLS_DTPOFF_S9 TLS_LE_S9 TLS_LE_32 S25W_PCREL_PLT S21H_PCREL_PLT`,
	}
}

// arcAddend follows the loader, which adds its bias to the word under a relative entry and ignores r_addend.
func arcAddend(r *Relocation, stored int64) (addend int64, known bool) {
	if r.Type.Operand == ImageBase {
		return stored, true
	}
	return r.Addend, true
}
