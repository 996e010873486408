package reloc

// bpf uses REL. In code the place is an instruction, whose immediate is its
// second word; a call counts instructions from the next one. Compilers before
// 2021 had only types 1 and 10, and used them for plain words of data too.
func bpf() definition {
	return definition{
		prefix:         "R_BPF_",
		oftenUnapplied: true,
		inData:         []Type{{1, "64_64", absolute, word64}, {10, "64_32", absolute, word32}},
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "64_64", absolute, &Field{Size: 4, Skip: 4}},
			{2, "64_ABS64", absolute, word64},
			{3, "64_ABS32", absolute, word32},
			{4, "64_NODYLD32", absolute, word32},
			{10, "64_32", absolute, &Field{Size: 4, Skip: 4, Parts: []Part{{3, 32, 0}}, Bias: -8, Check: Signed, Range: 35, Align: 8}},
		},
	}
}
