package reloc

// msp430 has the numbering that LLVM and the GNU ABI use.
func msp430() definition {
	return definition{
		prefix: "R_MSP430_",
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "32", absolute, word32},
			{3, "16", absolute, word16},
			{5, "16_BYTE", absolute, word16},
			{9, "8", absolute, word8},
		},
		names: `2=10_PCREL 4=16_PCREL 6=16_PCREL_BYTE 2X_PCREL RL_PCREL 10=SYM_DIFF GNU_SET_ULEB128 GNU_SUB_ULEB128`,
	}
}
