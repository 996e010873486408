package reloc

// ppc64 builds an address from 16-bit halves, and the place is the half itself.
// The low half is signed, so "HA" rounds the high one. Offsets in a TLS block
// are biased by 0x8000, which the addend in a debug section takes back. Code in
// the large model reaches .text from .eh_frame with REL64.
func ppc64() definition {
	return definition{
		prefix:    "R_PPC64_",
		namesGOT:  true,
		relative:  22,
		blockBias: 0x8000,
		types: []Type{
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
			{38, "ADDR64", absolute, word64},
			{43, "UADDR64", absolute, word64},
			{44, "REL64", pcRelative, word64},
			{48, "TOC16_LO", gotRelative, modulo16},
			{50, "TOC16_HA", gotRelative, ppcHigh(0x8000)},
			{64, "TOC16_LO_DS", gotRelative, excerpt(2, 0, Part{2, 14, 2})},
			{67, "TLS", marker, nil},
			{68, "DTPMOD64", module, word64},
			{73, "TPREL64", threadOffset, word64},
			{78, "DTPREL64", blockOffset, word64},
			{107, "TLSGD", marker, nil},
			{108, "TLSLD", marker, nil},
			{109, "TOCSAVE", marker, nil},
			{116, "REL24_NOTOC", call, ppcBranch(26)},
			{118, "ENTRY", marker, nil},
			{119, "PLTSEQ", marker, nil},
			{121, "PLTSEQ_NOTOC", marker, nil},
			{123, "PCREL_OPT", marker, nil},
			{124, "REL24_P9NOTOC", call, ppcBranch(26)},
			{248, "IRELATIVE", resolved, addressWord},
			{249, "REL16", pcRelative, signed16},
			{250, "REL16_LO", pcRelative, modulo16},
			{251, "REL16_HI", pcRelative, ppcHigh(0)},
			{252, "REL16_HA", pcRelative, ppcHigh(0x8000)},
			{253, "GNU_VTINHERIT", marker, nil},
			{254, "GNU_VTENTRY", marker, nil},
		},
		names: `2=ADDR24 7=ADDR14 ADDR14_BRTAKEN ADDR14_BRNTAKEN 14=GOT16 GOT16_LO GOT16_HI GOT16_HA 27=PLT32 PLTREL32 PLT16_LO
			PLT16_HI PLT16_HA 33=SECTOFF SECTOFF_LO SECTOFF_HI SECTOFF_HA REL30 39=ADDR16_HIGHER ADDR16_HIGHERA
			ADDR16_HIGHEST ADDR16_HIGHESTA 45=PLT64 PLTREL64 TOC16 49=TOC16_HI 51=TOC PLTGOT16 PLTGOT16_LO
			PLTGOT16_HI PLTGOT16_HA ADDR16_DS ADDR16_LO_DS GOT16_DS GOT16_LO_DS PLT16_LO_DS SECTOFF_DS SECTOFF_LO_DS
			TOC16_DS 65=PLTGOT16_DS PLTGOT_LO_DS 69=TPREL16 TPREL16_LO TPREL16_HI TPREL16_HA 74=DTPREL16
			DTPREL16_LO DTPREL16_HI DTPREL16_HA 79=GOT_TLSGD16 GOT_TLSGD16_LO GOT_TLSGD16_HI GOT_TLSGD16_HA GOT_TLSLD16
			GOT_TLSLD16_LO GOT_TLSLD16_HI GOT_TLSLD16_HA GOT_TPREL16_DS GOT_TPREL16_LO_DS GOT_TPREL16_HI GOT_TPREL16_HA
			GOT_DTPREL16_DS GOT_DTPREL16_LO_DS GOT_DTPREL16_HI GOT_DTPREL16_HA TPREL16_DS TPREL16_LO_DS TPREL16_HIGHER
			TPREL16_HIGHERA TPREL16_HIGHEST TPREL16_HIGHESTA DTPREL16_DS DTPREL16_LO_DS DTPREL16_HIGHER DTPREL16_HIGHERA
			DTPREL16_HIGHEST DTPREL16_HIGHESTA 110=ADDR16_HIGH ADDR16_HIGHA TPREL16_HIGH TPREL16_HIGHA DTPREL16_HIGH
			DTPREL16_HIGHA 117=ADDR64_LOCAL 120=PLTCALL 122=PLTCALL_NOTOC 128=D34 D34_LO D34_HI30 D34_HA30 PCREL34
			GOT_PCREL34 PLT_PCREL34 PLT_PCREL34_NOTOC ADDR16_HIGHER34 ADDR16_HIGHERA34 ADDR16_HIGHEST34 ADDR16_HIGHESTA34
			REL16_HIGHER34 REL16_HIGHERA34 REL16_HIGHEST34 REL16_HIGHESTA34 D28 PCREL28 TPREL34 DTPREL34 GOT_TLSGD_PCREL34
			GOT_TLSLD_PCREL34 GOT_TPREL_PCREL34 GOT_DTPREL_PCREL34 240=REL16_HIGH REL16_HIGHA REL16_HIGHER REL16_HIGHERA
			REL16_HIGHEST REL16_HIGHESTA REL16DX_HA JMP_IREL`,
	}
}

func ppcHigh(bias int32) *Field { return excerpt(2, bias, Part{16, 16, 0}) }

func ppcBranch(width uint8) *Field { return branch(4, width, 4, Part{2, width - 2, 2}) }
