package reloc

// paRISC splits an address between two instructions, as a left part (L) and a right one (R). The processor
// measures distances from 8 bytes past an instruction, and so does the PC-relative type for data.
func paRISC() definition {
	return definition{
		prefix: "R_PARISC_",
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "DIR32", absolute, word32},
			{9, "PCREL32", pcRelative, &Field{Size: 4, Bias: -8}},
			{80, "DIR64", absolute, word64},
			{128, "COPY", copied, nil},
			{232, "GNU_VTENTRY", marker, nil},
			{233, "GNU_VTINHERIT", marker, nil},
			{242, "TLS_DTPMOD32", module, word32},
			{244, "TLS_DTPOFF32", blockOffset, word32},
			{245, "TLS_DTPOFF64", blockOffset, word64},
		},
		names: `2=DIR21L DIR17R DIR17F 6=DIR14R DIR14F PCREL12F 10=PCREL21L PCREL17R PCREL17F PCREL17C PCREL14R PCREL14F 18=DPREL21L
			22=DPREL14R DPREL14F 26=DLTREL21L 30=DLTREL14R 34=DLTIND21L 38=DLTIND14R DLTIND14F 41=SECREL32 48=SEGBASE SEGREL32 PLTOFF21L
			54=PLTOFF14R 57=LTOFF_FPTR32 LTOFF_FPTR21L 62=LTOFF_FPTR14R 64=FPTR64 PLABEL32 PLABEL21L 70=PLABEL14R 72=PCREL64 74=PCREL22F
			88=GPREL64 96=LTOFF64 104=SECREL64 112=SEGREL64 120=LTOFF_FPTR64 129=IPLT EPLT 153=TPREL32 TPREL21L 158=TPREL14R
			162=LTOFF_TP21L 166=LTOFF_TP14R LTOFF_TP14F 216=TPREL64 234=TLS_GD21L TLS_GD14R TLS_GDCALL TLS_LDM21L TLS_LDM14R TLS_LDMCALL
			TLS_LDO21L TLS_LDO14R 243=TLS_DTPMOD64`,
	}
}
