package reloc

// m68k has each kind of field in 32, 16 and 8 bits. Offsets in a TLS block count from 0x8000 into it.
func m68k() definition {
	return definition{
		prefix:    "R_68K_",
		relative:  22,
		blockBias: 0x8000,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "32", absolute, word32},
			{2, "16", absolute, word16},
			{3, "8", absolute, word8},
			{4, "PC32", pcRelative, word32},
			{5, "PC16", pcRelative, signed16},
			{6, "PC8", pcRelative, signed8},
			{19, "COPY", copied, nil},
			{20, "GLOB_DAT", bound, word32},
			{21, "JMP_SLOT", bound, word32},
			{22, "RELATIVE", relative, word32},
			{23, "GNU_VTINHERIT", marker, nil},
			{24, "GNU_VTENTRY", marker, nil},
			{31, "TLS_LDO32", blockOffset, word32},
			{40, "TLS_DTPMOD32", module, word32},
			{41, "TLS_DTPREL32", blockOffset, word32},
			{42, "TLS_TPREL32", threadOffset, word32},
		},
		names: `7=GOT32 GOT16 GOT8 GOT32O GOT16O GOT8O PLT32 PLT16 PLT8 PLT32O PLT16O PLT8O 25=TLS_GD32 TLS_GD16 TLS_GD8 TLS_LDM32
			TLS_LDM16 TLS_LDM8 32=TLS_LDO16 TLS_LDO8 TLS_IE32 TLS_IE16 TLS_IE8 TLS_LE32 TLS_LE16 TLS_LE8`,
	}
}
