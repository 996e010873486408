package reloc

// mips differs by ABI. n32 composes an expression from entries that share a
// place. n64 puts three types in one entry, each working on the result of the
// one before; Entry.Type holds the first in its low byte, then the second, the
// third, and a special symbol.
func mips(target Target) definition {
	single := mipsSingle()
	if target.WordSize == 4 {
		return single
	}
	parts := newMachine(single, target)
	const rel32, word = 3, 18
	triple := definition{parts: parts, relative: rel32 | word<<8, blockBias: single.blockBias, composes: true}
	triple.other = func(_ *Machine, number uint32) (Type, bool) {
		first, second, third := parts.Type(number&0xff, false), parts.Type(number>>8&0xff, false), parts.Type(number>>16&0xff, false)
		t := Type{Number: number, Name: first.Name + "/" + second.Name + "/" + third.Name}
		switch number >> 8 {
		case 0:
			t.Formula, t.Field = first.Formula, first.Field
		case word: // widens the first type's result
			t.Formula, t.Field = first.Formula, word64
		}
		return t, true
	}
	return triple
}

// mipsSingle is the types of o32 and n32, which hold one in each entry. REL32 is
// the only dynamic type for data: with symbol 0 it adds the load bias.
func mipsSingle() definition {
	return definition{
		prefix:    "R_MIPS_",
		relative:  3,
		blockBias: 0x8000,
		composes:  true,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "16", absolute, word16},
			{2, "32", absolute, word32},
			{3, "REL32", absolute, word32},
			{18, "64", absolute, word64},
			{37, "JALR", marker, nil},
			{38, "TLS_DTPMOD32", module, word32},
			{39, "TLS_DTPREL32", blockOffset, word32},
			{40, "TLS_DTPMOD64", module, word64},
			{41, "TLS_DTPREL64", blockOffset, word64},
			{47, "TLS_TPREL32", threadOffset, word32},
			{48, "TLS_TPREL64", threadOffset, word64},
			{51, "GLOB_DAT", bound, addressWord},
			{126, "COPY", copied, nil},
			{127, "JUMP_SLOT", bound, addressWord},
			{128, "IRELATIVE", resolved, addressWord},
			{156, "R_MICROMIPS_JALR", marker, nil},
			{248, "PC32", pcRelative, signed32},
			{253, "GNU_VTINHERIT", marker, nil},
			{254, "GNU_VTENTRY", marker, nil},
		},
		names: `4=26 HI16 LO16 GPREL16 LITERAL GOT16 PC16 CALL16 GPREL32 UNUSED1 UNUSED2 UNUSED3 SHIFT5 SHIFT6 19=GOT_DISP
			GOT_PAGE GOT_OFST GOT_HI16 GOT_LO16 SUB INSERT_A INSERT_B DELETE HIGHER HIGHEST CALL_HI16 CALL_LO16 SCN_DISP
			REL16 ADD_IMMEDIATE PJUMP RELGOT 42=TLS_GD TLS_LDM TLS_DTPREL_HI16 TLS_DTPREL_LO16 TLS_GOTTPREL
			49=TLS_TPREL_HI16 TLS_TPREL_LO16 60=PC21_S2 PC26_S2 PC18_S3 PC19_S2 PCHI16 PCLO16 100=R_MIPS16_26 R_MIPS16_GPREL
			R_MIPS16_GOT16 R_MIPS16_CALL16 R_MIPS16_HI16 R_MIPS16_LO16 R_MIPS16_TLS_GD R_MIPS16_TLS_LDM
			R_MIPS16_TLS_DTPREL_HI16 R_MIPS16_TLS_DTPREL_LO16 R_MIPS16_TLS_GOTTPREL R_MIPS16_TLS_TPREL_HI16
			R_MIPS16_TLS_TPREL_LO16 R_MIPS16_PC16_S1 133=R_MICROMIPS_26_S1 R_MICROMIPS_HI16 R_MICROMIPS_LO16
			R_MICROMIPS_GPREL16 R_MICROMIPS_LITERAL R_MICROMIPS_GOT16 R_MICROMIPS_PC7_S1 R_MICROMIPS_PC10_S1
			R_MICROMIPS_PC16_S1 R_MICROMIPS_CALL16 145=R_MICROMIPS_GOT_DISP R_MICROMIPS_GOT_PAGE R_MICROMIPS_GOT_OFST
			R_MICROMIPS_GOT_HI16 R_MICROMIPS_GOT_LO16 R_MICROMIPS_SUB R_MICROMIPS_HIGHER R_MICROMIPS_HIGHEST
			R_MICROMIPS_CALL_HI16 R_MICROMIPS_CALL_LO16 R_MICROMIPS_SCN_DISP 157=R_MICROMIPS_HI0_LO16 162=R_MICROMIPS_TLS_GD
			R_MICROMIPS_TLS_LDM R_MICROMIPS_TLS_DTPREL_HI16 R_MICROMIPS_TLS_DTPREL_LO16 R_MICROMIPS_TLS_GOTTPREL
			169=R_MICROMIPS_TLS_TPREL_HI16 R_MICROMIPS_TLS_TPREL_LO16 172=R_MICROMIPS_GPREL7_S2 R_MICROMIPS_PC23_S2
			R_MICROMIPS_PC21_S1 R_MICROMIPS_PC26_S1 R_MICROMIPS_PC18_S3 R_MICROMIPS_PC19_S2 249=EH GNU_REL16_S2`,
	}
}
