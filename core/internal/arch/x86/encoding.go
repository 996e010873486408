package x86

// maxLength is the longest instruction that a processor accepts.
const maxLength = 15

// window holds an instruction and what follows. It is long enough that parse
// needs no test for the end of the code: the length is checked once, afterwards.
type window [32]byte

// encoding locates the parts of one instruction.
type encoding struct {
	opcode   uint16
	prefixes uint8
	rex      uint8
	// modRM and immediate are offsets. modRM is 0 if there is none; immediate is length if there is none.
	modRM, immediate uint8
	length           uint8
	// shape is the opcode's letter in its map.
	shape byte
}

// parse finds the parts of the instruction at the start of w. It reports
// whether they make an instruction of at most limit bytes.
func (e *encoding) parse(w *window, limit int) bool {
	var prefixes, rex uint8
	at := uint(0)
	b := w[0]
	shape := oneByteMap[b]
	for shape == 'r' || shape == 'p' {
		rex = b&0xf | rexPresent
		if shape == 'p' { // a REX counts only if it comes last
			prefixes, rex = prefixes|prefixBits[b], 0
		}
		if at++; at == maxLength {
			return false
		}
		b = w[at&31]
		shape = oneByteMap[b]
	}
	e.prefixes, e.rex, e.opcode = prefixes, rex, uint16(b)
	at++
	if shape == 'e' {
		shape, at = e.escape(w, at)
	}
	e.shape, e.modRM = shape, 0
	size := uint(operandBytes[shape])
	if size&hasModRM != 0 {
		e.modRM = uint8(at)
		at += modRMLength(w[at&31], w[(at+1)&31])
	}
	if size&varies != 0 {
		if shape == 'x' {
			return false
		}
		size = e.variableSize(w)
	}
	at += size & 0xf
	e.immediate, e.length = uint8(at-size&0xf), uint8(at)
	return at <= uint(min(limit, maxLength))
}

// operandBytes gives each shape the size of its immediate and these flags.
const (
	hasModRM = 0x10
	varies   = 0x20
)

var operandBytes = [256]uint8{
	'b': 1, 'j': 1, 'w': 2, 'n': 3, 'J': 4,
	'm': hasModRM, 'B': hasModRM | 1, 'D': hasModRM | 4,
	'Z': hasModRM | varies, 't': hasModRM | varies, 'T': hasModRM | varies, 'q': hasModRM | varies,
	'z': varies, 'v': varies, 'o': varies, 'x': varies, 'c': 1,
}

// variableSize sizes an immediate that depends on the prefixes or on ModRM.
func (e *encoding) variableSize(w *window) uint {
	switch e.shape {
	case 'v':
		if e.rex&rexW != 0 {
			return 8
		}
	case 'o':
		if e.prefixes&addressSize != 0 {
			return 4
		}
		return 8
	case 'q':
		if e.prefixes&(operandSize|repeatNot) != 0 {
			return 2
		}
		return 0
	case 't', 'T':
		if e.extension(w) > 1 {
			return 0
		} else if e.shape == 't' {
			return 1
		}
	}
	if e.prefixes&operandSize != 0 && e.rex&rexW == 0 {
		return 2
	}
	return 4
}

// modRMLength counts ModRM, SIB and the displacement.
func modRMLength(modRM, sib byte) uint {
	length := uint(modRMLengths[modRM>>6][modRM&7])
	if modRM&0xc7 == 4 && sib&7 == 5 {
		length += 4
	}
	return length
}

var modRMLengths = [4][8]byte{
	{1, 1, 1, 1, 2, 5, 1, 1},
	{2, 2, 2, 2, 3, 2, 2, 2},
	{5, 5, 5, 5, 6, 5, 5, 5},
	{1, 1, 1, 1, 1, 1, 1, 1},
}

// escape reads on from the byte that left the one-byte map, which is before at.
// It returns the opcode's shape and the offset after the opcode.
func (e *encoding) escape(w *window, at uint) (byte, uint) {
	next := w[at&31]
	switch e.opcode {
	case 0x0f:
		switch next {
		case 0x38:
			e.opcode = map0F38 | uint16(w[(at+1)&31])
			return 'm', at + 2
		case 0x3a:
			e.opcode = map0F3A | uint16(w[(at+1)&31])
			return 'B', at + 2
		}
		e.opcode = map0F | uint16(next)
		return twoByteMap[next], at + 1
	case 0xd5:
		return e.rex2(next, w[(at+1)&31]), at + 2
	case 0xc5: // two-byte VEX
		e.rex = ^next >> 5 & rexR
		return e.vectorOpcode(1, next, w[(at+1)&31]), at + 2
	case 0x8f:
		if next&0x1f < 8 { // POP, not XOP
			return 'm', at
		}
	case 0x62: // EVEX
		e.rex = ^next>>5&7 | w[(at+1)&31]>>4&rexW | next<<1&rexB4 | ^w[(at+1)&31]<<3&rexX4 | ^next<<2&rexR4
		return e.vectorOpcode(next&7, w[(at+1)&31], w[(at+3)&31]), at + 4
	}
	e.rex = ^next>>5&7 | w[(at+1)&31]>>4&rexW // three-byte VEX, XOP
	return e.vectorOpcode(next&0x1f, w[(at+1)&31], w[(at+2)&31]), at + 3
}

func (e *encoding) vectorOpcode(opcodeMap, implied, opcode byte) byte {
	e.prefixes |= [4]uint8{0, operandSize, repeat, repeatNot}[implied&3]
	e.opcode = vector | uint16(opcodeMap)<<8 | uint16(opcode)
	return vectorShape(e.opcode)
}

// rex2 reads APX's two-byte prefix, whose top bit stands for 0F.
func (e *encoding) rex2(payload, opcode byte) byte {
	e.rex, e.opcode = payload|rexPresent, uint16(opcode)
	shape := oneByteMap[opcode]
	if payload&0x80 != 0 {
		e.opcode, shape = e.opcode|map0F, twoByteMap[opcode]
	}
	switch {
	case e.opcode == 0xa1:
		e.opcode = jumpAbsolute
	case e.opcode == 0x8f:
		return 'm'
	case shape == 'e' || shape == 'p' || shape == 'r' || shape == 'j' || shape == 'J':
		return 'x'
	}
	return shape
}

// jumpAbsolute stands for APX's JMPABS, which reuses the opcode of a MOV.
const jumpAbsolute = mapAPX | 0xa1

// extension is ModRM's middle field, where it extends the opcode.
func (e *encoding) extension(w *window) byte { return w[e.modRM&31] >> 3 & 7 }

func (e *encoding) ripRelative(w *window) bool { return e.modRM != 0 && w[e.modRM&31]&0xc7 == 5 }

// signedAt reads a sign-extended number of 0, 1, 2, 4 or 8 bytes.
func (w *window) signedAt(offset, size uint8) uint64 {
	var value uint64
	for i := size; i > 0; i-- {
		value = value<<8 | uint64(w[(offset+i-1)&31])
	}
	unused := 64 - 8*size
	return uint64(int64(value<<unused) >> unused)
}

// promotedMap holds the older operations to which APX gives an EVEX prefix.
const promotedMap = vector | mapAPX

// The bits of EVEX's last byte, where it prefixes an operation on general registers.
const noFlags, lowSecond, newDestination = 4, 8, 16
