package reloc

// superH has RELA tables, yet its assembler leaves the addend in the word, as with REL.
// Code loads its addresses from words among the instructions, so most types are plain data.
func superH() definition {
	return definition{
		prefix:   "R_SH_",
		relative: 165,
		addend:   superHAddend,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "DIR32", absolute, word32},
			{2, "REL32", pcRelative, word32},
			{25, "SWITCH16", marker, nil},
			{26, "SWITCH32", marker, nil},
			{27, "USES", marker, nil},
			{28, "COUNT", marker, nil},
			{29, "ALIGN", marker, nil},
			{30, "CODE", marker, nil},
			{31, "DATA", marker, nil},
			{32, "LABEL", marker, nil},
			{33, "SWITCH8", marker, nil},
			{34, "GNU_VTINHERIT", marker, nil},
			{35, "GNU_VTENTRY", marker, nil},
			{146, "TLS_LDO_32", blockOffset, word32},
			{149, "TLS_DTPMOD32", module, word32},
			{150, "TLS_DTPOFF32", blockOffset, word32},
			{151, "TLS_TPOFF32", threadOffset, word32},
			{162, "COPY", copied, nil},
			{163, "GLOB_DAT", bound, word32},
			{164, "JMP_SLOT", bound, word32},
			{165, "RELATIVE", relative, word32},
		},
		names: `3=DIR8WPN IND12W DIR8WPL DIR8WPZ DIR8BP DIR8W DIR8L 144=TLS_GD_32 TLS_LD_32 147=TLS_IE_32 TLS_LE_32 160=GOT32 PLT32
			166=GOTOFF GOTPC GOTPLT32`,
	}
}

// superHAddend follows the linker, which adds both parts, and the loader, which reads the word only for a relative entry without an addend.
func superHAddend(r *Relocation, stored int64) (addend int64, known bool) {
	if r.Table.Kind == Static || r.Type.Operand == ImageBase && r.Addend == 0 {
		return r.Addend + stored, true
	}
	return r.Addend, r.Table.Kind != Kept
}
