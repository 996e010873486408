package reloc

// sparc has "UA" types for unaligned data, which debug sections use.
func sparc() definition {
	return definition{
		prefix:   "R_SPARC_",
		relative: 22,
		other:    sparcWithData,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "8", absolute, word8},
			{2, "16", absolute, word16},
			{3, "32", absolute, word32},
			{4, "DISP8", pcRelative, signed8},
			{5, "DISP16", pcRelative, signed16},
			{6, "DISP32", pcRelative, signed32},
			{19, "COPY", copied, nil},
			{20, "GLOB_DAT", bound, addressWord},
			{21, "JMP_SLOT", bound, addressWord},
			{22, "RELATIVE", relative, addressWord},
			{23, "UA32", absolute, word32},
			{32, "64", absolute, word64},
			{46, "DISP64", pcRelative, word64},
			{53, "REGISTER", marker, nil},
			{54, "UA64", absolute, word64},
			{55, "UA16", absolute, word16},
			{76, "TLS_DTPOFF32", blockOffset, word32},
			{77, "TLS_DTPOFF64", blockOffset, word64},
			{249, "IRELATIVE", resolved, addressWord},
			{250, "GNU_VTINHERIT", marker, nil},
			{251, "GNU_VTENTRY", marker, nil},
		},
		names: `7=WDISP30 WDISP22 HI22 22 13 LO10 GOT10 GOT13 GOT22 PC10 PC22 WPLT30 24=PLT32 HIPLT22 LOPLT10 PCPLT32 PCPLT22
			PCPLT10 10 11 33=OLO10 HH22 HM10 LM22 PC_HH22 PC_HM10 PC_LM22 WDISP16 WDISP19 43=7 5 6 47=PLT64 HIX22 LOX10 H44
			M44 L44 56=TLS_GD_HI22 TLS_GD_LO10 TLS_GD_ADD TLS_GD_CALL TLS_LDM_HI22 TLS_LDM_LO10 TLS_LDM_ADD TLS_LDM_CALL
			TLS_LDO_HIX22 TLS_LDO_LOX10 TLS_LDO_ADD TLS_IE_HI22 TLS_IE_LO10 TLS_IE_LD TLS_IE_LDX TLS_IE_ADD TLS_LE_HIX22
			TLS_LE_LOX10 TLS_DTPMOD32 TLS_DTPMOD64 78=TLS_TPOFF32 TLS_TPOFF64 GOTDATA_HIX22 GOTDATA_LOX10 GOTDATA_OP_HIX22
			GOTDATA_OP_LOX10 GOTDATA_OP H34 SIZE32 SIZE64 WDISP10 248=JMP_IREL 252=REV32`,
	}
}

// sparcWithData names R_SPARC_OLO10, which keeps a second addend above its type's byte.
func sparcWithData(m *Machine, number uint32) (Type, bool) {
	const olo10 = 33
	return *m.Type(olo10, true), number&0xff == olo10
}
