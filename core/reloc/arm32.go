package reloc

// arm uses REL. The processor reads the PC as 8 bytes ahead in ARM code, and a
// function's symbol has its low bit set if it is Thumb. Linux takes TARGET1 as
// ABS32 and TARGET2 as GOT_PREL.
func arm() definition {
	var (
		imm24  = branch(4, 26, 0, Part{2, 24, 0}).measuredFrom(8)
		prel31 = &Field{Size: 4, Parts: []Part{{0, 31, 0}}, Check: Signed, Range: 31}
	)
	return definition{
		prefix:   "R_ARM_",
		relative: 23,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "PC24", call, imm24},
			{2, "ABS32", absolute, word32},
			{3, "REL32", pcRelative, word32},
			{5, "ABS16", absolute, word16},
			{8, "ABS8", absolute, word8},
			{9, "SBREL32", absolute, word32},
			{13, "TLS_DESC", descriptor, word32},
			{17, "TLS_DTPMOD32", module, word32},
			{18, "TLS_DTPOFF32", blockOffset, word32},
			{19, "TLS_TPOFF32", threadOffset, word32},
			{20, "COPY", copied, nil},
			{21, "GLOB_DAT", bound, word32},
			{22, "JUMP_SLOT", bound, word32},
			{23, "RELATIVE", relative, word32},
			{24, "GOTOFF32", gotRelative, word32},
			{25, "BASE_PREL", gotFromPlace, word32},
			{26, "GOT_BREL", slotFromGOT, word32},
			{27, "PLT32", call, imm24},
			{28, "CALL", call, imm24},
			{29, "JUMP24", call, imm24},
			{38, "TARGET1", absolute, word32},
			{40, "V4BX", marker, nil},
			{41, "TARGET2", slotFromPlace, word32},
			{42, "PREL31", pcRelative, prel31},
			{55, "ABS32_NOI", absolute, word32},
			{56, "REL32_NOI", pcRelative, word32},
			{96, "GOT_PREL", slotFromPlace, word32},
			{100, "GNU_VTENTRY", marker, nil},
			{101, "GNU_VTINHERIT", marker, nil},
			{104, "TLS_GD32", of(IndexSlot, FromPlace), word32},
			{105, "TLS_LDM32", of(ModuleSlot, FromPlace), word32},
			{106, "TLS_LDO32", blockOffset, word32},
			{107, "TLS_IE32", of(ThreadOffsetSlot, FromPlace), word32},
			{108, "TLS_LE32", threadOffset, word32},
			{160, "IRELATIVE", resolved, word32},
		},
		names: `4=LDR_PC_G0 6=ABS12 THM_ABS5 10=THM_CALL THM_PC8 BREL_ADJ 14=THM_SWI8 XPC25 THM_XPC22 30=THM_JUMP24 BASE_ABS
			ALU_PCREL_7_0 ALU_PCREL_15_8 ALU_PCREL_23_15 LDR_SBREL_11_0_NC ALU_SBREL_19_12_NC ALU_SBREL_27_20_CK 39=SBREL31
			43=MOVW_ABS_NC MOVT_ABS MOVW_PREL_NC MOVT_PREL THM_MOVW_ABS_NC THM_MOVT_ABS THM_MOVW_PREL_NC THM_MOVT_PREL
			THM_JUMP19 THM_JUMP6 THM_ALU_PREL_11_0 THM_PC12 57=ALU_PC_G0_NC ALU_PC_G0 ALU_PC_G1_NC ALU_PC_G1 ALU_PC_G2
			LDR_PC_G1 LDR_PC_G2 LDRS_PC_G0 LDRS_PC_G1 LDRS_PC_G2 LDC_PC_G0 LDC_PC_G1 LDC_PC_G2 ALU_SB_G0_NC ALU_SB_G0
			ALU_SB_G1_NC ALU_SB_G1 ALU_SB_G2 LDR_SB_G0 LDR_SB_G1 LDR_SB_G2 LDRS_SB_G0 LDRS_SB_G1 LDRS_SB_G2 LDC_SB_G0
			LDC_SB_G1 LDC_SB_G2 MOVW_BREL_NC MOVT_BREL MOVW_BREL THM_MOVW_BREL_NC THM_MOVT_BREL THM_MOVW_BREL TLS_GOTDESC
			TLS_CALL TLS_DESCSEQ THM_TLS_CALL PLT32_ABS GOT_ABS 97=GOT_BREL12 GOTOFF12 GOTRELAX 102=THM_JUMP11 THM_JUMP8
			109=TLS_LDO12 TLS_LE12 TLS_IE12GP PRIVATE_0 PRIVATE_1 PRIVATE_2 PRIVATE_3 PRIVATE_4 PRIVATE_5 PRIVATE_6
			PRIVATE_7 PRIVATE_8 PRIVATE_9 PRIVATE_10 PRIVATE_11 PRIVATE_12 PRIVATE_13 PRIVATE_14 PRIVATE_15 ME_TOO
			THM_TLS_DESCSEQ16 THM_TLS_DESCSEQ32 THM_GOT_BREL12 THM_ALU_ABS_G0_NC THM_ALU_ABS_G1_NC THM_ALU_ABS_G2_NC
			THM_ALU_ABS_G3 THM_BF16 THM_BF12 THM_BF18 161=GOTFUNCDESC GOTOFFFUNCDESC FUNCDESC FUNCDESC_VALUE TLS_GD32_FDPIC
			TLS_LDM32_FDPIC TLS_IE32_FDPIC 249=RXPC25 RSBREL32 THM_RPC22 RREL32 RABS32 RPC24 RBASE`,
	}
}
