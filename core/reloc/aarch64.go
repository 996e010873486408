package reloc

// The instruction fields that the linkers' rewrites use too.
var (
	adr   = &Field{Size: 4, Parts: []Part{{0, 2, 29}, {2, 19, 5}}, Check: Signed, Range: 21, Instruction: true}
	adrp  = &Field{Size: 4, Parts: []Part{{12, 2, 29}, {14, 19, 5}}, Check: Signed, Range: 33, Instruction: true}
	imm19 = &Field{Size: 4, Parts: []Part{{2, 19, 5}}, Check: Signed, Range: 21, Align: 4, Instruction: true}
	imm26 = &Field{Size: 4, Parts: []Part{{2, 26, 0}}, Check: Signed, Range: 28, Align: 4, Instruction: true}
)

// aarch64 builds an address from several instructions: ADRP for the page and a
// 12-bit offset that loads scale by their size, or up to four 16-bit moves. "NC"
// types do not check overflow. The P32 types are those of the ILP32 ABI.
func aarch64(target Target) definition {
	var (
		imm14  = branch(4, 16, 4, Part{2, 14, 5})
		high12 = &Field{Size: 4, Parts: []Part{{12, 12, 10}}, Check: Unsigned, Range: 24, Instruction: true}
		// The upper half of the word holds the signing schema.
		signedPointer = &Field{Size: 8, Parts: []Part{{0, 32, 0}}}
	)
	relativeType := uint32(1027)
	if target.WordSize == 4 {
		relativeType = 183
	}
	return definition{
		prefix:       "R_AARCH64_",
		relative:     relativeType,
		authRelative: 1041,
		littleCode:   true,
		linker:       aarch64Linker(),
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "P32_ABS32", absolute, word32},
			{2, "P32_ABS16", absolute, word16},
			{3, "P32_PREL32", pcRelative, word32},
			{4, "P32_PREL16", pcRelative, word16},
			{5, "P32_MOVW_UABS_G0", absolute, movz(0)},
			{6, "P32_MOVW_UABS_G0_NC", absolute, movk(0)},
			{7, "P32_MOVW_UABS_G1", absolute, movz(1)},
			{8, "P32_MOVW_SABS_G0", absolute, movnz(0)},
			{9, "P32_LD_PREL_LO19", pcRelative, imm19},
			{10, "P32_ADR_PREL_LO21", pcRelative, adr},
			{11, "P32_ADR_PREL_PG_HI21", of(Symbol, FromPage), adrp},
			{12, "P32_ADD_ABS_LO12_NC", absolute, low12(0)},
			{13, "P32_LDST8_ABS_LO12_NC", absolute, low12(0)},
			{14, "P32_LDST16_ABS_LO12_NC", absolute, low12(1)},
			{15, "P32_LDST32_ABS_LO12_NC", absolute, low12(2)},
			{16, "P32_LDST64_ABS_LO12_NC", absolute, low12(3)},
			{17, "P32_LDST128_ABS_LO12_NC", absolute, low12(4)},
			{18, "P32_TSTBR14", call, imm14},
			{19, "P32_CONDBR19", call, imm19},
			{20, "P32_JUMP26", call, imm26},
			{21, "P32_CALL26", call, imm26},
			{22, "P32_MOVW_PREL_G0", pcRelative, movnz(0)},
			{23, "P32_MOVW_PREL_G0_NC", pcRelative, movk(0)},
			{24, "P32_MOVW_PREL_G1", pcRelative, movnz(1)},
			{25, "P32_GOT_LD_PREL19", slotFromPlace, imm19},
			{26, "P32_ADR_GOT_PAGE", of(AddressSlot, FromPage), adrp},
			{27, "P32_LD32_GOT_LO12_NC", of(AddressSlot, Absolute), low12(2)},
			{28, "P32_LD32_GOTPAGE_LO14", of(AddressSlot, FromGOTPage), scaled12(2)},
			{29, "P32_PLT32", call, signed32},
			{80, "P32_TLSGD_ADR_PREL21", of(IndexSlot, FromPlace), adr},
			{81, "P32_TLSGD_ADR_PAGE21", of(IndexSlot, FromPage), adrp},
			{82, "P32_TLSGD_ADD_LO12_NC", of(IndexSlot, Absolute), low12(0)},
			{83, "P32_TLSLD_ADR_PREL21", of(ModuleSlot, FromPlace), adr},
			{84, "P32_TLSLD_ADR_PAGE21", of(ModuleSlot, FromPage), adrp},
			{85, "P32_TLSLD_ADD_LO12_NC", of(ModuleSlot, Absolute), low12(0)},
			{86, "P32_TLSLD_LD_PREL19", of(ModuleSlot, FromPlace), imm19},
			{87, "P32_TLSLD_MOVW_DTPREL_G1", blockOffset, movnz(1)},
			{88, "P32_TLSLD_MOVW_DTPREL_G0", blockOffset, movnz(0)},
			{89, "P32_TLSLD_MOVW_DTPREL_G0_NC", blockOffset, movk(0)},
			{90, "P32_TLSLD_ADD_DTPREL_HI12", blockOffset, high12},
			{91, "P32_TLSLD_ADD_DTPREL_LO12", blockOffset, whole12(0)},
			{92, "P32_TLSLD_ADD_DTPREL_LO12_NC", blockOffset, low12(0)},
			{93, "P32_TLSLD_LDST8_DTPREL_LO12", blockOffset, whole12(0)},
			{94, "P32_TLSLD_LDST8_DTPREL_LO12_NC", blockOffset, low12(0)},
			{95, "P32_TLSLD_LDST16_DTPREL_LO12", blockOffset, whole12(1)},
			{96, "P32_TLSLD_LDST16_DTPREL_LO12_NC", blockOffset, low12(1)},
			{97, "P32_TLSLD_LDST32_DTPREL_LO12", blockOffset, whole12(2)},
			{98, "P32_TLSLD_LDST32_DTPREL_LO12_NC", blockOffset, low12(2)},
			{99, "P32_TLSLD_LDST64_DTPREL_LO12", blockOffset, whole12(3)},
			{100, "P32_TLSLD_LDST64_DTPREL_LO12_NC", blockOffset, low12(3)},
			{101, "P32_TLSLD_LDST128_DTPREL_LO12", blockOffset, whole12(4)},
			{102, "P32_TLSLD_LDST128_DTPREL_LO12_NC", blockOffset, low12(4)},
			{103, "P32_TLSIE_ADR_GOTTPREL_PAGE21", of(ThreadOffsetSlot, FromPage), adrp},
			{104, "P32_TLSIE_LD32_GOTTPREL_LO12_NC", of(ThreadOffsetSlot, Absolute), low12(2)},
			{105, "P32_TLSIE_LD_GOTTPREL_PREL19", of(ThreadOffsetSlot, FromPlace), imm19},
			{106, "P32_TLSLE_MOVW_TPREL_G1", threadOffset, movnz(1)},
			{107, "P32_TLSLE_MOVW_TPREL_G0", threadOffset, movnz(0)},
			{108, "P32_TLSLE_MOVW_TPREL_G0_NC", threadOffset, movk(0)},
			{109, "P32_TLSLE_ADD_TPREL_HI12", threadOffset, high12},
			{110, "P32_TLSLE_ADD_TPREL_LO12", threadOffset, whole12(0)},
			{111, "P32_TLSLE_ADD_TPREL_LO12_NC", threadOffset, low12(0)},
			{112, "P32_TLSLE_LDST8_TPREL_LO12", threadOffset, whole12(0)},
			{113, "P32_TLSLE_LDST8_TPREL_LO12_NC", threadOffset, low12(0)},
			{114, "P32_TLSLE_LDST16_TPREL_LO12", threadOffset, whole12(1)},
			{115, "P32_TLSLE_LDST16_TPREL_LO12_NC", threadOffset, low12(1)},
			{116, "P32_TLSLE_LDST32_TPREL_LO12", threadOffset, whole12(2)},
			{117, "P32_TLSLE_LDST32_TPREL_LO12_NC", threadOffset, low12(2)},
			{118, "P32_TLSLE_LDST64_TPREL_LO12", threadOffset, whole12(3)},
			{119, "P32_TLSLE_LDST64_TPREL_LO12_NC", threadOffset, low12(3)},
			{120, "P32_TLSLE_LDST128_TPREL_LO12", threadOffset, whole12(4)},
			{121, "P32_TLSLE_LDST128_TPREL_LO12_NC", threadOffset, low12(4)},
			{122, "P32_TLSDESC_LD_PREL19", of(DescriptorSlot, FromPlace), imm19},
			{123, "P32_TLSDESC_ADR_PREL21", of(DescriptorSlot, FromPlace), adr},
			{124, "P32_TLSDESC_ADR_PAGE21", of(DescriptorSlot, FromPage), adrp},
			{125, "P32_TLSDESC_LD32_LO12", of(DescriptorSlot, Absolute), low12(2)},
			{126, "P32_TLSDESC_ADD_LO12", of(DescriptorSlot, Absolute), low12(0)},
			{127, "P32_TLSDESC_CALL", marker, nil},
			{180, "P32_COPY", copied, nil},
			{181, "P32_GLOB_DAT", bound, addressWord},
			{182, "P32_JUMP_SLOT", bound, addressWord},
			{183, "P32_RELATIVE", relative, addressWord},
			{184, "P32_TLS_DTPREL", blockOffset, addressWord},
			{185, "P32_TLS_DTPMOD", module, addressWord},
			{186, "P32_TLS_TPREL", threadOffset, addressWord},
			{187, "P32_TLSDESC", descriptor, addressWord},
			{188, "P32_IRELATIVE", resolved, addressWord},
			{256, "NULL", marker, nil},
			{257, "ABS64", absolute, word64},
			{258, "ABS32", absolute, word32},
			{259, "ABS16", absolute, word16},
			{260, "PREL64", pcRelative, word64},
			{261, "PREL32", pcRelative, word32},
			{262, "PREL16", pcRelative, word16},
			{263, "MOVW_UABS_G0", absolute, movz(0)},
			{264, "MOVW_UABS_G0_NC", absolute, movk(0)},
			{265, "MOVW_UABS_G1", absolute, movz(1)},
			{266, "MOVW_UABS_G1_NC", absolute, movk(1)},
			{267, "MOVW_UABS_G2", absolute, movz(2)},
			{268, "MOVW_UABS_G2_NC", absolute, movk(2)},
			{269, "MOVW_UABS_G3", absolute, movk(3)},
			{270, "MOVW_SABS_G0", absolute, movnz(0)},
			{271, "MOVW_SABS_G1", absolute, movnz(1)},
			{272, "MOVW_SABS_G2", absolute, movnz(2)},
			{273, "LD_PREL_LO19", pcRelative, imm19},
			{274, "ADR_PREL_LO21", pcRelative, adr},
			{275, "ADR_PREL_PG_HI21", of(Symbol, FromPage), adrp},
			{276, "ADR_PREL_PG_HI21_NC", of(Symbol, FromPage), excerpt(4, 0, adrp.Parts...)},
			{277, "ADD_ABS_LO12_NC", absolute, low12(0)},
			{278, "LDST8_ABS_LO12_NC", absolute, low12(0)},
			{279, "TSTBR14", call, imm14},
			{280, "CONDBR19", call, imm19},
			{282, "JUMP26", call, imm26},
			{283, "CALL26", call, imm26},
			{284, "LDST16_ABS_LO12_NC", absolute, low12(1)},
			{285, "LDST32_ABS_LO12_NC", absolute, low12(2)},
			{286, "LDST64_ABS_LO12_NC", absolute, low12(3)},
			{287, "MOVW_PREL_G0", pcRelative, movnz(0)},
			{288, "MOVW_PREL_G0_NC", pcRelative, movk(0)},
			{289, "MOVW_PREL_G1", pcRelative, movnz(1)},
			{290, "MOVW_PREL_G1_NC", pcRelative, movk(1)},
			{291, "MOVW_PREL_G2", pcRelative, movnz(2)},
			{292, "MOVW_PREL_G2_NC", pcRelative, movk(2)},
			{293, "MOVW_PREL_G3", pcRelative, movnz(3)},
			{299, "LDST128_ABS_LO12_NC", absolute, low12(4)},
			{300, "MOVW_GOTOFF_G0", slotFromGOT, movnz(0)},
			{301, "MOVW_GOTOFF_G0_NC", slotFromGOT, movk(0)},
			{302, "MOVW_GOTOFF_G1", slotFromGOT, movnz(1)},
			{303, "MOVW_GOTOFF_G1_NC", slotFromGOT, movk(1)},
			{304, "MOVW_GOTOFF_G2", slotFromGOT, movnz(2)},
			{305, "MOVW_GOTOFF_G2_NC", slotFromGOT, movk(2)},
			{306, "MOVW_GOTOFF_G3", slotFromGOT, movnz(3)},
			{307, "GOTREL64", gotRelative, word64},
			{308, "GOTREL32", gotRelative, signed32},
			{309, "GOT_LD_PREL19", slotFromPlace, imm19},
			{310, "LD64_GOTOFF_LO15", slotFromGOT, scaled12(3)},
			{311, "ADR_GOT_PAGE", of(AddressSlot, FromPage), adrp},
			{312, "LD64_GOT_LO12_NC", of(AddressSlot, Absolute), low12(3)},
			{313, "LD64_GOTPAGE_LO15", of(AddressSlot, FromGOTPage), scaled12(3)},
			{314, "PLT32", call, signed32},
			{315, "GOTPCREL32", slotFromPlace, signed32},
			{316, "PATCHINST", absolute, excerpt(4, 0)},
			{317, "FUNCINIT64", absolute, word64},
			{512, "TLSGD_ADR_PREL21", of(IndexSlot, FromPlace), adr},
			{513, "TLSGD_ADR_PAGE21", of(IndexSlot, FromPage), adrp},
			{514, "TLSGD_ADD_LO12_NC", of(IndexSlot, Absolute), low12(0)},
			{515, "TLSGD_MOVW_G1", of(IndexSlot, FromGOT), movnz(1)},
			{516, "TLSGD_MOVW_G0_NC", of(IndexSlot, FromGOT), movk(0)},
			{517, "TLSLD_ADR_PREL21", of(ModuleSlot, FromPlace), adr},
			{518, "TLSLD_ADR_PAGE21", of(ModuleSlot, FromPage), adrp},
			{519, "TLSLD_ADD_LO12_NC", of(ModuleSlot, Absolute), low12(0)},
			{520, "TLSLD_MOVW_G1", of(ModuleSlot, FromGOT), movnz(1)},
			{521, "TLSLD_MOVW_G0_NC", of(ModuleSlot, FromGOT), movk(0)},
			{522, "TLSLD_LD_PREL19", of(ModuleSlot, FromPlace), imm19},
			{523, "TLSLD_MOVW_DTPREL_G2", blockOffset, movnz(2)},
			{524, "TLSLD_MOVW_DTPREL_G1", blockOffset, movnz(1)},
			{525, "TLSLD_MOVW_DTPREL_G1_NC", blockOffset, movk(1)},
			{526, "TLSLD_MOVW_DTPREL_G0", blockOffset, movnz(0)},
			{527, "TLSLD_MOVW_DTPREL_G0_NC", blockOffset, movk(0)},
			{528, "TLSLD_ADD_DTPREL_HI12", blockOffset, high12},
			{529, "TLSLD_ADD_DTPREL_LO12", blockOffset, whole12(0)},
			{530, "TLSLD_ADD_DTPREL_LO12_NC", blockOffset, low12(0)},
			{531, "TLSLD_LDST8_DTPREL_LO12", blockOffset, whole12(0)},
			{532, "TLSLD_LDST8_DTPREL_LO12_NC", blockOffset, low12(0)},
			{533, "TLSLD_LDST16_DTPREL_LO12", blockOffset, whole12(1)},
			{534, "TLSLD_LDST16_DTPREL_LO12_NC", blockOffset, low12(1)},
			{535, "TLSLD_LDST32_DTPREL_LO12", blockOffset, whole12(2)},
			{536, "TLSLD_LDST32_DTPREL_LO12_NC", blockOffset, low12(2)},
			{537, "TLSLD_LDST64_DTPREL_LO12", blockOffset, whole12(3)},
			{538, "TLSLD_LDST64_DTPREL_LO12_NC", blockOffset, low12(3)},
			{539, "TLSIE_MOVW_GOTTPREL_G1", of(ThreadOffsetSlot, FromGOT), movnz(1)},
			{540, "TLSIE_MOVW_GOTTPREL_G0_NC", of(ThreadOffsetSlot, FromGOT), movk(0)},
			{541, "TLSIE_ADR_GOTTPREL_PAGE21", of(ThreadOffsetSlot, FromPage), adrp},
			{542, "TLSIE_LD64_GOTTPREL_LO12_NC", of(ThreadOffsetSlot, Absolute), low12(3)},
			{543, "TLSIE_LD_GOTTPREL_PREL19", of(ThreadOffsetSlot, FromPlace), imm19},
			{544, "TLSLE_MOVW_TPREL_G2", threadOffset, movnz(2)},
			{545, "TLSLE_MOVW_TPREL_G1", threadOffset, movnz(1)},
			{546, "TLSLE_MOVW_TPREL_G1_NC", threadOffset, movk(1)},
			{547, "TLSLE_MOVW_TPREL_G0", threadOffset, movnz(0)},
			{548, "TLSLE_MOVW_TPREL_G0_NC", threadOffset, movk(0)},
			{549, "TLSLE_ADD_TPREL_HI12", threadOffset, high12},
			{550, "TLSLE_ADD_TPREL_LO12", threadOffset, whole12(0)},
			{551, "TLSLE_ADD_TPREL_LO12_NC", threadOffset, low12(0)},
			{552, "TLSLE_LDST8_TPREL_LO12", threadOffset, whole12(0)},
			{553, "TLSLE_LDST8_TPREL_LO12_NC", threadOffset, low12(0)},
			{554, "TLSLE_LDST16_TPREL_LO12", threadOffset, whole12(1)},
			{555, "TLSLE_LDST16_TPREL_LO12_NC", threadOffset, low12(1)},
			{556, "TLSLE_LDST32_TPREL_LO12", threadOffset, whole12(2)},
			{557, "TLSLE_LDST32_TPREL_LO12_NC", threadOffset, low12(2)},
			{558, "TLSLE_LDST64_TPREL_LO12", threadOffset, whole12(3)},
			{559, "TLSLE_LDST64_TPREL_LO12_NC", threadOffset, low12(3)},
			{560, "TLSDESC_LD_PREL19", of(DescriptorSlot, FromPlace), imm19},
			{561, "TLSDESC_ADR_PREL21", of(DescriptorSlot, FromPlace), adr},
			{562, "TLSDESC_ADR_PAGE21", of(DescriptorSlot, FromPage), adrp},
			{563, "TLSDESC_LD64_LO12", of(DescriptorSlot, Absolute), low12(3)},
			{564, "TLSDESC_ADD_LO12", of(DescriptorSlot, Absolute), low12(0)},
			{565, "TLSDESC_OFF_G1", of(DescriptorSlot, FromGOT), movnz(1)},
			{566, "TLSDESC_OFF_G0_NC", of(DescriptorSlot, FromGOT), movk(0)},
			{567, "TLSDESC_LDR", marker, nil},
			{568, "TLSDESC_ADD", marker, nil},
			{569, "TLSDESC_CALL", marker, nil},
			{570, "TLSLE_LDST128_TPREL_LO12", threadOffset, whole12(4)},
			{571, "TLSLE_LDST128_TPREL_LO12_NC", threadOffset, low12(4)},
			{572, "TLSLD_LDST128_DTPREL_LO12", blockOffset, whole12(4)},
			{573, "TLSLD_LDST128_DTPREL_LO12_NC", blockOffset, low12(4)},
			{580, "AUTH_ABS64", absolute, signedPointer},
			{581, "AUTH_MOVW_GOTOFF_G0", slotFromGOT, movnz(0)},
			{582, "AUTH_MOVW_GOTOFF_G0_NC", slotFromGOT, movk(0)},
			{583, "AUTH_MOVW_GOTOFF_G1", slotFromGOT, movnz(1)},
			{584, "AUTH_MOVW_GOTOFF_G1_NC", slotFromGOT, movk(1)},
			{585, "AUTH_MOVW_GOTOFF_G2", slotFromGOT, movnz(2)},
			{586, "AUTH_MOVW_GOTOFF_G2_NC", slotFromGOT, movk(2)},
			{587, "AUTH_MOVW_GOTOFF_G3", slotFromGOT, movnz(3)},
			{588, "AUTH_GOT_LD_PREL19", slotFromPlace, imm19},
			{589, "AUTH_LD64_GOTOFF_LO15", slotFromGOT, scaled12(3)},
			{590, "AUTH_ADR_GOT_PAGE", of(AddressSlot, FromPage), adrp},
			{591, "AUTH_LD64_GOT_LO12_NC", of(AddressSlot, Absolute), low12(3)},
			{592, "AUTH_LD64_GOTPAGE_LO15", of(AddressSlot, FromGOTPage), scaled12(3)},
			{593, "AUTH_GOT_ADD_LO12_NC", of(AddressSlot, Absolute), low12(0)},
			{594, "AUTH_GOT_ADR_PREL_LO21", slotFromPlace, adr},
			{595, "AUTH_TLSDESC_ADR_PAGE21", of(DescriptorSlot, FromPage), adrp},
			{596, "AUTH_TLSDESC_LD64_LO12", of(DescriptorSlot, Absolute), low12(3)},
			{597, "AUTH_TLSDESC_ADD_LO12", of(DescriptorSlot, Absolute), low12(0)},
			{1024, "COPY", copied, nil},
			{1025, "GLOB_DAT", bound, addressWord},
			{1026, "JUMP_SLOT", bound, addressWord},
			{1027, "RELATIVE", relative, addressWord},
			{1028, "TLS_DTPMOD64", module, addressWord},
			{1029, "TLS_DTPREL64", blockOffset, addressWord},
			{1030, "TLS_TPREL64", threadOffset, addressWord},
			{1031, "TLSDESC", descriptor, addressWord},
			{1032, "IRELATIVE", resolved, addressWord},
			{1041, "AUTH_RELATIVE", relative, signedPointer},
			{1042, "AUTH_GLOB_DAT", bound, word64},
			{1043, "AUTH_TLSDESC", descriptor, addressWord},
			{1044, "AUTH_IRELATIVE", resolved, signedPointer},
		},
	}
}

// low12 takes the low 12 bits, for an access of 2^scale bytes.
func low12(scale uint8) *Field {
	f := excerpt(4, 0, Part{scale, 12 - scale, 10})
	f.Align = 1 << scale
	return f
}

// whole12 is low12 for a value that must have no other bits.
func whole12(scale uint8) *Field {
	f := low12(scale)
	f.Check, f.Range = Unsigned, 12
	return f
}

// scaled12 uses the full reach of a load's offset.
func scaled12(scale uint8) *Field {
	f := whole12(scale)
	f.Parts[0].Width, f.Range = 12, 12+scale
	return f
}

// movk takes one group of 16 bits.
func movk(group uint8) *Field { return excerpt(4, 0, Part{16 * group, 16, 5}) }

// movz takes the highest group of an unsigned value.
func movz(group uint8) *Field {
	f := movk(group)
	f.Check, f.Range = Unsigned, 16*group+16
	return f
}

// movnz takes the highest group of a signed value.
func movnz(group uint8) *Field {
	f := movk(group)
	if f.NegatesByOpcode = true; group < 3 {
		f.Check, f.Range = Signed, 16*group+17
	}
	return f
}
