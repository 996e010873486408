package dwarf

// Form is a DW_FORM_ code.
type Form uint16

// The forms of DWARF 5, section 7.5.6, and those of vendors.
const (
	FormAddr            Form = 0x1
	FormBlock2          Form = 0x3
	FormBlock4          Form = 0x4
	FormData2           Form = 0x5
	FormData4           Form = 0x6
	FormData8           Form = 0x7
	FormString          Form = 0x8
	FormBlock           Form = 0x9
	FormBlock1          Form = 0xa
	FormData1           Form = 0xb
	FormFlag            Form = 0xc
	FormSdata           Form = 0xd
	FormStrp            Form = 0xe
	FormUdata           Form = 0xf
	FormRefAddr         Form = 0x10
	FormRef1            Form = 0x11
	FormRef2            Form = 0x12
	FormRef4            Form = 0x13
	FormRef8            Form = 0x14
	FormRefUdata        Form = 0x15
	FormIndirect        Form = 0x16
	FormSecOffset       Form = 0x17
	FormExprloc         Form = 0x18
	FormFlagPresent     Form = 0x19
	FormStrx            Form = 0x1a
	FormAddrx           Form = 0x1b
	FormRefSup4         Form = 0x1c
	FormStrpSup         Form = 0x1d
	FormData16          Form = 0x1e
	FormLineStrp        Form = 0x1f
	FormRefSig8         Form = 0x20
	FormImplicitConst   Form = 0x21
	FormLoclistx        Form = 0x22
	FormRnglistx        Form = 0x23
	FormRefSup8         Form = 0x24
	FormStrx1           Form = 0x25
	FormStrx2           Form = 0x26
	FormStrx3           Form = 0x27
	FormStrx4           Form = 0x28
	FormAddrx1          Form = 0x29
	FormAddrx2          Form = 0x2a
	FormAddrx3          Form = 0x2b
	FormAddrx4          Form = 0x2c
	FormGNUAddrIndex    Form = 0x1f01
	FormGNUStrIndex     Form = 0x1f02
	FormGNURefAlt       Form = 0x1f20
	FormGNUStrpAlt      Form = 0x1f21
	FormLLVMAddrxOffset Form = 0x2001
)

var formNames = nameTable{standard: []string{
	FormAddr:          "DW_FORM_addr",
	FormBlock2:        "DW_FORM_block2",
	FormBlock4:        "DW_FORM_block4",
	FormData2:         "DW_FORM_data2",
	FormData4:         "DW_FORM_data4",
	FormData8:         "DW_FORM_data8",
	FormString:        "DW_FORM_string",
	FormBlock:         "DW_FORM_block",
	FormBlock1:        "DW_FORM_block1",
	FormData1:         "DW_FORM_data1",
	FormFlag:          "DW_FORM_flag",
	FormSdata:         "DW_FORM_sdata",
	FormStrp:          "DW_FORM_strp",
	FormUdata:         "DW_FORM_udata",
	FormRefAddr:       "DW_FORM_ref_addr",
	FormRef1:          "DW_FORM_ref1",
	FormRef2:          "DW_FORM_ref2",
	FormRef4:          "DW_FORM_ref4",
	FormRef8:          "DW_FORM_ref8",
	FormRefUdata:      "DW_FORM_ref_udata",
	FormIndirect:      "DW_FORM_indirect",
	FormSecOffset:     "DW_FORM_sec_offset",
	FormExprloc:       "DW_FORM_exprloc",
	FormFlagPresent:   "DW_FORM_flag_present",
	FormStrx:          "DW_FORM_strx",
	FormAddrx:         "DW_FORM_addrx",
	FormRefSup4:       "DW_FORM_ref_sup4",
	FormStrpSup:       "DW_FORM_strp_sup",
	FormData16:        "DW_FORM_data16",
	FormLineStrp:      "DW_FORM_line_strp",
	FormRefSig8:       "DW_FORM_ref_sig8",
	FormImplicitConst: "DW_FORM_implicit_const",
	FormLoclistx:      "DW_FORM_loclistx",
	FormRnglistx:      "DW_FORM_rnglistx",
	FormRefSup8:       "DW_FORM_ref_sup8",
	FormStrx1:         "DW_FORM_strx1",
	FormStrx2:         "DW_FORM_strx2",
	FormStrx3:         "DW_FORM_strx3",
	FormStrx4:         "DW_FORM_strx4",
	FormAddrx1:        "DW_FORM_addrx1",
	FormAddrx2:        "DW_FORM_addrx2",
	FormAddrx3:        "DW_FORM_addrx3",
	FormAddrx4:        "DW_FORM_addrx4",
}, vendor: []namedCode{
	{uint16(FormGNUAddrIndex), "DW_FORM_GNU_addr_index"},
	{uint16(FormGNUStrIndex), "DW_FORM_GNU_str_index"},
	{uint16(FormGNURefAlt), "DW_FORM_GNU_ref_alt"},
	{uint16(FormGNUStrpAlt), "DW_FORM_GNU_strp_alt"},
	{uint16(FormLLVMAddrxOffset), "DW_FORM_LLVM_addrx_offset"},
}}
