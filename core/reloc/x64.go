package reloc

import "slices"

// x64 is x86-64, and covers x32 too, whose files have 32-bit words and the same types.
//
// The processor measures from the end of an instruction and a relocation from
// its field, so addends in code are -4, or less where an immediate follows.
func x64() definition {
	return definition{
		prefix:   "R_X86_64_",
		relative: 8,
		lead:     x86Lead,
		linker:   x64Linker(),
		types: []Type{
			{0, "NONE", marker, nil},
			{1, "64", absolute, word64},
			{2, "PC32", pcRelative, signed32},
			{3, "GOT32", slotFromGOT, signed32},
			{4, "PLT32", call, signed32},
			{5, "COPY", copied, nil},
			{6, "GLOB_DAT", bound, addressWord},
			{7, "JUMP_SLOT", bound, addressWord},
			{8, "RELATIVE", relative, addressWord},
			{9, "GOTPCREL", slotFromPlace, signed32},
			{10, "32", absolute, unsigned32},
			{11, "32S", absolute, signed32},
			{12, "16", absolute, word16},
			{13, "PC16", pcRelative, signed16},
			{14, "8", absolute, word8},
			{15, "PC8", pcRelative, signed8},
			{16, "DTPMOD64", module, word64},
			{17, "DTPOFF64", blockOffset, word64},
			{18, "TPOFF64", threadOffset, word64},
			{19, "TLSGD", of(IndexSlot, FromPlace), signed32},
			{20, "TLSLD", of(ModuleSlot, FromPlace), signed32},
			{21, "DTPOFF32", blockOffset, signed32},
			{22, "GOTTPOFF", of(ThreadOffsetSlot, FromPlace), signed32},
			{23, "TPOFF32", threadOffset, signed32},
			{24, "PC64", pcRelative, word64},
			{25, "GOTOFF64", gotRelative, word64},
			{26, "GOTPC32", gotFromPlace, signed32},
			{27, "GOT64", slotFromGOT, word64},
			{28, "GOTPCREL64", slotFromPlace, word64},
			{29, "GOTPC64", gotFromPlace, word64},
			{30, "GOTPLT64", slotFromGOT, word64},
			{31, "PLTOFF64", of(Procedure, FromGOT), word64},
			{32, "SIZE32", symbolSize, word32},
			{33, "SIZE64", symbolSize, word64},
			{34, "GOTPC32_TLSDESC", of(DescriptorSlot, FromPlace), signed32},
			{35, "TLSDESC_CALL", marker, nil},
			{36, "TLSDESC", descriptor, word64},
			{37, "IRELATIVE", resolved, addressWord},
			{38, "RELATIVE64", relative, word64},
			{39, "PC32_BND", pcRelative, signed32},
			{40, "PLT32_BND", call, signed32},
			{41, "GOTPCRELX", slotFromPlace, signed32},
			{42, "REX_GOTPCRELX", slotFromPlace, signed32},
			{43, "CODE_4_GOTPCRELX", slotFromPlace, signed32},
			{44, "CODE_4_GOTTPOFF", of(ThreadOffsetSlot, FromPlace), signed32},
			{45, "CODE_4_GOTPC32_TLSDESC", of(DescriptorSlot, FromPlace), signed32},
			{46, "CODE_5_GOTPCRELX", slotFromPlace, signed32},
			{47, "CODE_5_GOTTPOFF", of(ThreadOffsetSlot, FromPlace), signed32},
			{48, "CODE_5_GOTPC32_TLSDESC", of(DescriptorSlot, FromPlace), signed32},
			{49, "CODE_6_GOTPCRELX", slotFromPlace, signed32},
			{50, "CODE_6_GOTTPOFF", of(ThreadOffsetSlot, FromPlace), signed32},
			{51, "CODE_6_GOTPC32_TLSDESC", of(DescriptorSlot, FromPlace), signed32},
			{250, "GNU_VTINHERIT", marker, nil},
			{251, "GNU_VTENTRY", marker, nil},
		},
	}
}

// x86Lead finds the distance from a field to the end of its instruction. A
// branch ends with its field; a RIP-relative operand is followed by any
// immediate, whose size the opcode before the ModRM byte gives. Reading
// backwards spares decoding the whole function for each row of a listing.
func x86Lead(before []byte, r *Relocation) int64 {
	size := int64(r.Type.Field.Size)
	var window [6]byte // the bytes before the field, the nearest last
	copy(window[max(len(window)-len(before), 0):], before[max(len(before)-len(window), 0):])
	if modRM := window[5]; size != 4 || modRM&0xc7 != 0x05 {
		return size
	}
	return size + x86Immediate(window)
}

// x86Immediate returns the size of the immediate. The bytes before the opcode may be a prefix, or the end of the instruction
// before, so they count as a prefix only if the result is an instruction that exists. A RIP-relative operand has no index or
// base register to extend, and all of VEX's map 3 has a mandatory prefix.
func x86Immediate(window [6]byte) int64 {
	opcode, extension := window[4], window[5]>>3&7
	opcodeMap := 0
	switch {
	case window[2] == 0x0f && window[3] == 0x3a:
		opcodeMap = 3
	case window[2] == 0x0f && window[3] == 0x38:
		opcodeMap = 2
	case window[3] == 0x0f && !isOnlyOneByte(opcode), window[2] == 0xc5 && !isOnlyOneByte(opcode):
		opcodeMap = 1
	case window[1] == 0xc4 && window[2]&0x1f-1 < 3 && window[2]&0x60 == 0x60 && (window[2]&0x1f != 3 || window[3]&3 != 0):
		opcodeMap = int(window[2] & 0x1f)
	case window[0] == 0x62 && window[1]&0x0f-1 < 3 && window[1]&0x60 == 0x60 && window[2]&4 != 0:
		opcodeMap = int(window[1] & 0x0f)
	}
	if opcodeMap == 3 && !isInMap3(opcode) {
		opcodeMap = 0
	}
	full := int64(4)
	if rex := window[3]&0xf8 == 0x40; window[3] == 0x66 || rex && window[2] == 0x66 {
		full = 2
	}
	switch opcodeMap {
	case 0:
		switch {
		case opcode == 0x81, opcode == 0xc7, opcode == 0x69, opcode == 0xf7 && extension < 2:
			return full
		case opcode == 0x80, opcode == 0x83, opcode == 0xc0, opcode == 0xc1, opcode == 0xc6, opcode == 0x6b,
			opcode == 0xf6 && extension < 2:
			return 1
		}
	case 1:
		if opcode == 0x70 || opcode == 0xa4 || opcode == 0xac || opcode == 0xba || opcode == 0xc2 || opcode == 0xc4 || opcode == 0xc6 {
			return 1
		}
	case 3:
		return 1
	}
	return 0
}

// isOnlyOneByte reports whether an opcode has no memory form after 0F, so that
// a 0F before it is the end of another instruction.
func isOnlyOneByte(opcode byte) bool { return opcode&0xf0 == 0x80 }

func isInMap3(opcode byte) bool {
	return opcode < 0x80 || slices.Contains([]byte{0xc2, 0xcc, 0xce, 0xcf, 0xde, 0xdf, 0xf0}, opcode)
}
