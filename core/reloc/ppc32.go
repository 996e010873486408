package reloc

// ppc32 shares its fields and its TLS bias with ppc64. The addend of PLTREL24
// is an offset in .got2, not one from the function, so that type is not computed.
func ppc32() definition {
	return definition{
		prefix:    "R_PPC_",
		relative:  22,
		tableBias: 0x8000,
		blockBias: 0x8000,
		types: append(ppcCommon(), []Type{
			{23, "LOCAL24PC", pcRelative, ppcBranch(26)},
			{68, "DTPMOD32", module, word32},
			{73, "TPREL32", threadOffset, word32},
			{78, "DTPREL32", blockOffset, word32},
			{95, "TLSGD", marker, nil},
			{96, "TLSLD", marker, nil},
		}...),
		names: `2=ADDR24 7=ADDR14 ADDR14_BRTAKEN ADDR14_BRNTAKEN 14=GOT16 GOT16_LO GOT16_HI GOT16_HA PLTREL24 27=PLT32 PLTREL32
			PLT16_LO PLT16_HI PLT16_HA SDAREL16 SECTOFF SECTOFF_LO SECTOFF_HI SECTOFF_HA ADDR30 69=TPREL16 TPREL16_LO
			TPREL16_HI TPREL16_HA 74=DTPREL16 DTPREL16_LO DTPREL16_HI DTPREL16_HA 79=GOT_TLSGD16 GOT_TLSGD16_LO
			GOT_TLSGD16_HI GOT_TLSGD16_HA GOT_TLSLD16 GOT_TLSLD16_LO GOT_TLSLD16_HI GOT_TLSLD16_HA GOT_TPREL16
			GOT_TPREL16_LO GOT_TPREL16_HI GOT_TPREL16_HA GOT_DTPREL16 GOT_DTPREL16_LO GOT_DTPREL16_HI GOT_DTPREL16_HA
			101=EMB_NADDR32 EMB_NADDR16 EMB_NADDR16_LO EMB_NADDR16_HI EMB_NADDR16_HA EMB_SDAI16 EMB_SDA2I16 EMB_SDA2REL
			EMB_SDA21 EMB_MRKREF EMB_RELSEC16 EMB_RELST_LO EMB_RELST_HI EMB_RELST_HA EMB_BIT_FLD EMB_RELSDA 119=PLTSEQ
			PLTCALL 246=REL16DX_HA 255=TOC16`,
	}
}

// ppcCommon is the types that ppc64 took over unchanged.
func ppcCommon() []Type {
	return []Type{
		{0, "NONE", marker, nil},
		{1, "ADDR32", absolute, word32},
		{3, "ADDR16", absolute, word16},
		{4, "ADDR16_LO", absolute, modulo16},
		{5, "ADDR16_HI", absolute, ppcHigh(0)},
		{6, "ADDR16_HA", absolute, ppcHigh(0x8000)},
		{10, "REL24", call, ppcBranch(26)},
		{11, "REL14", pcRelative, ppcBranch(16)},
		{12, "REL14_BRTAKEN", pcRelative, ppcBranch(16)},
		{13, "REL14_BRNTAKEN", pcRelative, ppcBranch(16)},
		{19, "COPY", copied, nil},
		{20, "GLOB_DAT", bound, addressWord},
		{21, "JMP_SLOT", bound, addressWord},
		{22, "RELATIVE", relative, addressWord},
		{24, "UADDR32", absolute, word32},
		{25, "UADDR16", absolute, word16},
		{26, "REL32", pcRelative, signed32},
		{67, "TLS", marker, nil},
		{248, "IRELATIVE", resolved, addressWord},
		{249, "REL16", pcRelative, signed16},
		{250, "REL16_LO", pcRelative, modulo16},
		{251, "REL16_HI", pcRelative, ppcHigh(0)},
		{252, "REL16_HA", pcRelative, ppcHigh(0x8000)},
		{253, "GNU_VTINHERIT", marker, nil},
		{254, "GNU_VTENTRY", marker, nil},
	}
}
