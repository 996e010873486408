package reloc

// i386 uses REL: the addend is the word at the place. Code has no PC-relative
// addressing but branches, so it reaches data from the GOT's address.
func i386() definition {
	return definition{
		prefix:   "R_386_",
		relative: 8,
		lead:     func(_ []byte, r *Relocation) int64 { return int64(r.Type.Field.Size) },
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "32", absolute, word32},
			{2, "PC32", pcRelative, word32},
			{3, "GOT32", slotFromGOT, word32},
			{4, "PLT32", call, word32},
			{5, "COPY", copied, nil},
			{6, "GLOB_DAT", bound, word32},
			{7, "JUMP_SLOT", bound, word32},
			{8, "RELATIVE", relative, word32},
			{9, "GOTOFF", gotRelative, word32},
			{10, "GOTPC", gotFromPlace, word32},
			{11, "32PLT", of(Procedure, Absolute), word32},
			{14, "TLS_TPOFF", threadOffset, word32},
			{15, "TLS_IE", of(ThreadOffsetSlot, Absolute), word32},
			{16, "TLS_GOTIE", of(ThreadOffsetSlot, FromGOT), word32},
			{17, "TLS_LE", threadOffset, word32},
			{18, "TLS_GD", of(IndexSlot, FromGOT), word32},
			{19, "TLS_LDM", of(ModuleSlot, FromGOT), word32},
			{20, "16", absolute, word16},
			{21, "PC16", pcRelative, word16},
			{22, "8", absolute, word8},
			{23, "PC8", pcRelative, signed8},
			{32, "TLS_LDO_32", blockOffset, word32},
			{35, "TLS_DTPMOD32", module, word32},
			{36, "TLS_DTPOFF32", blockOffset, word32},
			{38, "SIZE32", symbolSize, word32},
			{39, "TLS_GOTDESC", of(DescriptorSlot, FromGOT), word32},
			{40, "TLS_DESC_CALL", marker, nil},
			{41, "TLS_DESC", descriptor, &Field{Size: 4, Skip: 4}},
			{42, "IRELATIVE", resolved, word32},
			{43, "GOT32X", slotFromGOT, word32},
			{250, "GNU_VTINHERIT", marker, nil},
			{251, "GNU_VTENTRY", marker, nil},
		},
		names: `24=TLS_GD_32 TLS_GD_PUSH TLS_GD_CALL TLS_GD_POP TLS_LDM_32 TLS_LDM_PUSH TLS_LDM_CALL TLS_LDM_POP 33=TLS_IE_32
			TLS_LE_32 37=TLS_TPOFF32`,
	}
}
