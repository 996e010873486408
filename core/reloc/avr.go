package reloc

// avr keeps data at 0x800000 and up, so a 16-bit pointer drops high bits. A DIFF
// field already holds its distance; the linker changes it only when it relaxes.
func avr() definition {
	return definition{
		prefix: "R_AVR_",
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "32", absolute, word32},
			{4, "16", absolute, modulo16},
			{5, "16_PM", absolute, &Field{Size: 2, Parts: []Part{{1, 16, 0}}}},
			{26, "8", absolute, word8},
			{30, "DIFF8", marker, nil},
			{31, "DIFF16", marker, nil},
			{32, "DIFF32", marker, nil},
			{36, "32_PCREL", pcRelative, signed32},
		},
		names: `2=7_PCREL 13_PCREL 6=LO8_LDI HI8_LDI HH8_LDI LO8_LDI_NEG HI8_LDI_NEG HH8_LDI_NEG LO8_LDI_PM HI8_LDI_PM
			HH8_LDI_PM LO8_LDI_PM_NEG HI8_LDI_PM_NEG HH8_LDI_PM_NEG CALL LDI 6 6_ADIW MS8_LDI MS8_LDI_NEG LO8_LDI_GS
			HI8_LDI_GS 27=8_LO8 8_HI8 8_HLO8 33=LDS_STS_16 PORT6 PORT5`,
	}
}
