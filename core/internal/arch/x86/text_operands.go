package x86

import "golang.org/x/arch/x86/x86asm"

// reading is an instruction that is being read for its text, which needs more of its fields than analysis does.
type reading struct {
	encoding
	window window
	code   []byte
	// body is the offset of the first byte after the legacy prefixes and REX.
	body    int
	segment x86asm.Reg // fs or gs: the others mean nothing in 64-bit mode
	// second and vectorLength are VEX's extra register and its L.
	second, vectorLength byte
	evex                 bool
}

func (r *reading) readPrefixes() {
	for ; oneByteMap[r.code[r.body]] == 'p' || oneByteMap[r.code[r.body]] == 'r'; r.body++ {
		if b := r.code[r.body]; b == 0x64 || b == 0x65 {
			r.segment = x86asm.FS + x86asm.Reg(b&1)
		}
	}
	w := r.window[r.body:]
	switch {
	case w[0] == 0x62:
		r.evex, r.second, r.vectorLength = true, ^w[2]>>3&15, w[3]>>5&3
	case w[0] == 0xc5:
		r.second, r.vectorLength = ^w[1]>>3&15, w[1]>>2&1
	case r.opcode&vector != 0:
		r.second, r.vectorLength = ^w[2]>>3&15, w[2]>>2&1
	}
}

// extend adds a bit of REX to a register's number.
func (r *reading) extend(number, bit byte) x86asm.Reg {
	if r.rex&bit != 0 {
		return x86asm.Reg(number&7 | 8)
	}
	return x86asm.Reg(number & 7)
}

func (r *reading) mod() byte { return r.window[r.modRM] >> 6 }

// memory reads the operand that ModRM names. x/arch loses the base of a RIP-relative vector operand
// and the sign of a long displacement.
func (r *reading) memory(size int) operand {
	o := operand{kind: memoryOperand, segment: r.segment, size: size}
	first, pointer := x86asm.RAX, x86asm.RIP
	if r.prefixes&addressSize != 0 {
		first, pointer = x86asm.EAX, x86asm.EIP
	}
	base, at := r.window[r.modRM]&7, r.modRM+1
	if base == 4 {
		sib := r.window[at]
		if index := r.extend(sib>>3, rexX); index != 4 || r.rex&rexX4 != 0 {
			o.index, o.upperIndex = first+index, r.rex&rexX4 != 0
		}
		o.scale, base, at = 1<<(sib>>6), sib&7, at+1
	}
	displacement := [4]uint8{1: 1, 2: 4}[r.mod()]
	switch {
	case r.ripRelative(&r.window):
		o.register = pointer
	case r.mod() == 0 && base == 5:
		displacement = 4
	default:
		o.register, o.upper = first+r.extend(base, rexB), r.rex&rexB4 != 0
	}
	o.value, o.marked = int64(r.window.signedAt(at, displacement)), r.hasMarkedDisplacement(&r.window)
	// Alone or with an index, a large negative number is an address in the kernel's half.
	o.negative = o.value < 0 && (o.register != 0 || o.value > -smallNumber)
	return o
}

func tile(number byte) operand { return operand{kind: tileOperand, value: int64(number & 7)} }

// smallNumber bounds the negative numbers that read better with a sign than as their bits.
const smallNumber = 0x10000

// immediate takes the size of the operation, in bytes.
func immediate(value int64, size int) operand {
	o := operand{kind: immediateOperand, value: value}
	if o.negative = value < 0 && value > -smallNumber && size > 2; !o.negative && size < 8 {
		o.value &= 1<<(8*size) - 1
	}
	return o
}
