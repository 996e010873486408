package reloc

// s390 counts distances in code in halfwords ("DBL"), from the start of the
// instruction, which is two bytes before the field.
func s390() definition {
	var (
		halfwords16 = branch(2, 17, 2, Part{1, 16, 0}).measuredFrom(-2)
		halfwords32 = branch(4, 33, 2, Part{1, 32, 0}).measuredFrom(-2)
	)
	return definition{
		prefix:   "R_390_",
		relative: 12,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "8", absolute, word8},
			{3, "16", absolute, word16},
			{4, "32", absolute, word32},
			{5, "PC32", pcRelative, signed32},
			{8, "PLT32", call, signed32},
			{9, "COPY", copied, nil},
			{10, "GLOB_DAT", bound, addressWord},
			{11, "JMP_SLOT", bound, addressWord},
			{12, "RELATIVE", relative, addressWord},
			{16, "PC16", pcRelative, signed16},
			{17, "PC16DBL", pcRelative, halfwords16},
			{18, "PLT16DBL", call, halfwords16},
			{19, "PC32DBL", pcRelative, halfwords32},
			{20, "PLT32DBL", call, halfwords32},
			{21, "GOTPCDBL", gotFromPlace, halfwords32},
			{22, "64", absolute, word64},
			{23, "PC64", pcRelative, word64},
			{25, "PLT64", call, word64},
			{26, "GOTENT", slotFromPlace, halfwords32},
			{37, "TLS_LOAD", marker, nil},
			{38, "TLS_GDCALL", marker, nil},
			{39, "TLS_LDCALL", marker, nil},
			{50, "TLS_LE32", threadOffset, word32},
			{51, "TLS_LE64", threadOffset, word64},
			{52, "TLS_LDO32", blockOffset, word32},
			{53, "TLS_LDO64", blockOffset, word64},
			{54, "TLS_DTPMOD", module, addressWord},
			{55, "TLS_DTPOFF", blockOffset, addressWord},
			{56, "TLS_TPOFF", threadOffset, addressWord},
			{61, "IRELATIVE", resolved, addressWord},
			{250, "GNU_VTINHERIT", marker, nil},
			{251, "GNU_VTENTRY", marker, nil},
		},
		names: `2=12 6=GOT12 GOT32 13=GOTOFF GOTPC GOT16 24=GOT64 27=GOTOFF16 GOTOFF64 GOTPLT12 GOTPLT16 GOTPLT32 GOTPLT64
			GOTPLTENT PLTOFF16 PLTOFF32 PLTOFF64 40=TLS_GD32 TLS_GD64 TLS_GOTIE12 TLS_GOTIE32 TLS_GOTIE64 TLS_LDM32
			TLS_LDM64 TLS_IE32 TLS_IE64 TLS_IEENT 57=20 GOT20 GOTPLT20 TLS_GOTIE20 62=PC12DBL PLT12DBL PC24DBL PLT24DBL`,
	}
}
