package reloc

import "fmt"

// riscv linkers shorten code, so an assembler cannot know the distance between
// two labels. It writes a pair at one place instead: ADD or SET one label, then
// SUB the other. Each step wraps in its field; only the result means anything.
func riscv() definition {
	upper := excerpt(4, 0x800, Part{12, 20, 12})
	return definition{
		prefix:     "R_RISCV_",
		pairs:      true,
		relative:   3,
		tableBias:  0x800,
		blockBias:  0x800,
		littleCode: true,
		other:      riscvCustom,
		lowHalves:  map[uint32]*Field{24: excerpt(4, 0, Part{0, 12, 20}), 25: excerpt(4, 0, Part{0, 5, 7}, Part{5, 7, 25})},
		types: append(riscvWords(), []Type{
			{12, "TLSDESC", descriptor, addressWord},
			{16, "BRANCH", pcRelative, branch(4, 13, 2, Part{1, 4, 8}, Part{5, 6, 25}, Part{11, 1, 7}, Part{12, 1, 31})},
			{17, "JAL", call, branch(4, 21, 2, Part{1, 10, 21}, Part{11, 1, 20}, Part{12, 8, 12}, Part{20, 1, 31})},
			{20, "GOT_HI20", slotFromPlace, upper},
			{23, "PCREL_HI20", pcRelative, upper},
			{26, "HI20", absolute, upper},
			{27, "LO12_I", absolute, excerpt(4, 0, Part{0, 12, 20})},
			{28, "LO12_S", absolute, excerpt(4, 0, Part{0, 5, 7}, Part{5, 7, 25})},
			{32, "TPREL_ADD", marker, nil},
			{33, "ADD8", added, modulo8},
			{34, "ADD16", added, modulo16},
			{35, "ADD32", added, modulo32},
			{36, "ADD64", added, word64},
			{37, "SUB8", subtracted, modulo8},
			{38, "SUB16", subtracted, modulo16},
			{39, "SUB32", subtracted, modulo32},
			{40, "SUB64", subtracted, word64},
			{41, "GOT32_PCREL", slotFromPlace, signed32},
			{43, "ALIGN", marker, nil},
			{51, "RELAX", marker, nil},
			{52, "SUB6", subtracted, modulo6},
			{53, "SET6", absolute, modulo6},
			{54, "SET8", absolute, modulo8},
			{55, "SET16", absolute, modulo16},
			{56, "SET32", absolute, modulo32},
			{57, "32_PCREL", pcRelative, signed32},
			{58, "IRELATIVE", resolved, addressWord},
			{59, "PLT32", call, signed32},
			{60, "SET_ULEB128", absolute, uleb128},
			{61, "SUB_ULEB128", subtracted, uleb128},
			{65, "TLSDESC_CALL", marker, nil},
			{191, "VENDOR", marker, nil},
		}...),
		names: `18=CALL CALL_PLT 21=TLS_GOT_HI20 TLS_GD_HI20 24=PCREL_LO12_I PCREL_LO12_S 29=TPREL_HI20 TPREL_LO12_I
			TPREL_LO12_S 42=GNU_VTENTRY 44=RVC_BRANCH RVC_JUMP RVC_LUI GPREL_I GPREL_S TPREL_I TPREL_S 62=TLSDESC_HI20
			TLSDESC_LOAD_LO12 TLSDESC_ADD_LO12`,
	}
}

// riscvCustom names the numbers whose meaning the preceding R_RISCV_VENDOR gives.
func riscvCustom(_ *Machine, number uint32) (Type, bool) {
	return Type{Number: number, Name: fmt.Sprintf("R_RISCV_CUSTOM%d", number)}, number >= 192 && number <= 255
}

// riscvWords is the types for whole words, which loongarch numbers the same.
func riscvWords() []Type {
	return []Type{
		{0, "NONE", marker, nil},
		{1, "32", absolute, word32},
		{2, "64", absolute, word64},
		{3, "RELATIVE", relative, addressWord},
		{4, "COPY", copied, nil},
		{5, "JUMP_SLOT", bound, addressWord},
		{6, "TLS_DTPMOD32", module, word32},
		{7, "TLS_DTPMOD64", module, word64},
		{8, "TLS_DTPREL32", blockOffset, word32},
		{9, "TLS_DTPREL64", blockOffset, word64},
		{10, "TLS_TPREL32", threadOffset, word32},
		{11, "TLS_TPREL64", threadOffset, word64},
	}
}
