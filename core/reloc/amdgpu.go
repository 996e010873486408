package reloc

// amdgpu loads a 64-bit value as two 32-bit literals.
func amdgpu() definition {
	return definition{
		prefix:   "R_AMDGPU_",
		relative: 13,
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "ABS32_LO", absolute, modulo32},
			{2, "ABS32_HI", absolute, excerpt(4, 0, Part{32, 32, 0})},
			{3, "ABS64", absolute, word64},
			{4, "REL32", pcRelative, signed32},
			{5, "REL64", pcRelative, word64},
			{6, "ABS32", absolute, word32},
			{13, "RELATIVE64", relative, word64},
		},
		names: `7=GOTPCREL GOTPCREL32_LO GOTPCREL32_HI REL32_LO REL32_HI 14=REL16`,
	}
}
