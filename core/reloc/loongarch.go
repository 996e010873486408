package reloc

// loongarch writes distances as ADD and SUB pairs, as riscv does. The SOP types
// of its first ABI drive a stack machine, with several entries at one place.
func loongarch() definition {
	return definition{
		prefix:   "R_LARCH_",
		pairs:    true,
		relative: 3,
		types: append(riscvWords(), []Type{
			{12, "IRELATIVE", resolved, addressWord},
			{13, "TLS_DESC32", descriptor, word32},
			{14, "TLS_DESC64", descriptor, word64},
			{20, "MARK_LA", marker, nil},
			{21, "MARK_PCREL", marker, nil},
			{47, "ADD8", added, modulo8},
			{48, "ADD16", added, modulo16},
			{49, "ADD24", added, modulo24},
			{50, "ADD32", added, modulo32},
			{51, "ADD64", added, word64},
			{52, "SUB8", subtracted, modulo8},
			{53, "SUB16", subtracted, modulo16},
			{54, "SUB24", subtracted, modulo24},
			{55, "SUB32", subtracted, modulo32},
			{56, "SUB64", subtracted, word64},
			{57, "GNU_VTINHERIT", marker, nil},
			{58, "GNU_VTENTRY", marker, nil},
			{64, "B16", pcRelative, branch(4, 18, 4, Part{2, 16, 10})},
			{65, "B21", pcRelative, branch(4, 23, 4, Part{2, 16, 10}, Part{18, 5, 0})},
			{66, "B26", call, branch(4, 28, 4, Part{2, 16, 10}, Part{18, 10, 0})},
			{99, "32_PCREL", pcRelative, signed32},
			{100, "RELAX", marker, nil},
			{102, "ALIGN", marker, nil},
			{105, "ADD6", added, modulo6},
			{106, "SUB6", subtracted, modulo6},
			{107, "ADD_ULEB128", added, uleb128},
			{108, "SUB_ULEB128", subtracted, uleb128},
			{109, "64_PCREL", pcRelative, word64},
			{119, "TLS_DESC_LD", marker, nil},
			{120, "TLS_DESC_CALL", marker, nil},
			{122, "TLS_LE_ADD_R", marker, nil},
		}...),
		names: `22=SOP_PUSH_PCREL SOP_PUSH_ABSOLUTE SOP_PUSH_DUP SOP_PUSH_GPREL SOP_PUSH_TLS_TPREL SOP_PUSH_TLS_GOT
			SOP_PUSH_TLS_GD SOP_PUSH_PLT_PCREL SOP_ASSERT SOP_NOT SOP_SUB SOP_SL SOP_SR SOP_ADD SOP_AND SOP_IF_ELSE
			SOP_POP_32_S_10_5 SOP_POP_32_U_10_12 SOP_POP_32_S_10_12 SOP_POP_32_S_10_16 SOP_POP_32_S_10_16_S2
			SOP_POP_32_S_5_20 SOP_POP_32_S_0_5_10_16_S2 SOP_POP_32_S_0_10_10_16_S2 SOP_POP_32_U 67=ABS_HI20 ABS_LO12
			ABS64_LO20 ABS64_HI12 PCALA_HI20 PCALA_LO12 PCALA64_LO20 PCALA64_HI12 GOT_PC_HI20 GOT_PC_LO12 GOT64_PC_LO20
			GOT64_PC_HI12 GOT_HI20 GOT_LO12 GOT64_LO20 GOT64_HI12 TLS_LE_HI20 TLS_LE_LO12 TLS_LE64_LO20 TLS_LE64_HI12
			TLS_IE_PC_HI20 TLS_IE_PC_LO12 TLS_IE64_PC_LO20 TLS_IE64_PC_HI12 TLS_IE_HI20 TLS_IE_LO12 TLS_IE64_LO20
			TLS_IE64_HI12 TLS_LD_PC_HI20 TLS_LD_HI20 TLS_GD_PC_HI20 TLS_GD_HI20 101=DELETE 103=PCREL20_S2 CFA 110=CALL36
			TLS_DESC_PC_HI20 TLS_DESC_PC_LO12 TLS_DESC64_PC_LO20 TLS_DESC64_PC_HI12 TLS_DESC_HI20 TLS_DESC_LO12
			TLS_DESC64_LO20 TLS_DESC64_HI12 121=TLS_LE_HI20_R 123=TLS_LE_LO12_R TLS_LD_PCREL20_S2 TLS_GD_PCREL20_S2
			TLS_DESC_PCREL20_S2 CALL30 PCADD_HI20 PCADD_LO12 GOT_PCADD_HI20 GOT_PCADD_LO12 TLS_IE_PCADD_HI20
			TLS_IE_PCADD_LO12 TLS_LD_PCADD_HI20 TLS_LD_PCADD_LO12 TLS_GD_PCADD_HI20 TLS_GD_PCADD_LO12 TLS_DESC_PCADD_HI20
			TLS_DESC_PCADD_LO12`,
	}
}
