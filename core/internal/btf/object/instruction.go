package object

import (
	"math/bits"

	"github.com/elfwright/elfwright/core/internal/bpfop"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
)

// slotSize is that of an instruction. The load of a 64-bit constant takes two slots.
const slotSize = 8

const (
	// fromRegister is the bit by which arithmetic and jumps take their second operand from a register.
	fromRegister = 0x08
	// modeMask selects a load's or a store's mode, of which plainMemory is the ordinary one.
	modeMask, plainMemory = 0xe0, 0x60
)

type instruction struct {
	opcode, dst, src uint8
	offset           int16
	// immediate has all 64 bits of a wide load, and is otherwise extended from 32.
	immediate uint64
}

func (o *Object) instructionAt(address uint64) (in instruction) {
	code, order := o.File.Memory(address), o.File.Order
	if len(code) < slotSize {
		return in
	}
	in = instruction{code[0], code[1] & 15, code[1] >> 4, int16(order.U16(code[2:])), uint64(int32(order.U32(code[4:])))}
	if o.Table.IsBigEndian() {
		in.dst, in.src = in.src, in.dst
	}
	if in.opcode == bpfop.LoadWide && len(code) >= 2*slotSize {
		in.immediate = uint64(uint32(in.immediate)) | uint64(order.U32(code[slotSize+4:]))<<32
	}
	return in
}

func (in instruction) class() uint8 { return in.opcode & 7 }

func (in instruction) isMemory() bool {
	return in.class() >= bpfop.ClassLoadRegister && in.class() <= bpfop.ClassStoreRegister
}

func (in instruction) memorySize() uint64 { return [...]uint64{4, 2, 1, 8}[in.opcode>>3&3] }

// site reports whether CO-RE can patch the instruction.
func (in instruction) site() (relo.Site, bool) {
	if in.isMemory() {
		return relo.Site{Value: uint64(in.offset), MemorySize: in.memorySize()}, true
	}
	isArithmetic := in.class() == bpfop.ClassALU || in.class() == bpfop.ClassALU32
	return relo.Site{Value: in.immediate}, in.opcode == bpfop.LoadWide || isArithmetic && in.opcode&fromRegister == 0
}

// The operations of arithmetic, in an opcode's high four bits.
const (
	add, subtract, multiply, or, and, shiftLeft, shiftRight = 0x0, 0x1, 0x2, 0x4, 0x5, 0x6, 0x7
	negate, xor, move, shiftSigned, swapBytes               = 0x8, 0xa, 0xb, 0xc, 0xd
)

// compute does arithmetic on constants. It leaves out what no test of existence compiles to, such as division.
func (in instruction) compute(a, b uint64) (result uint64, ok bool) {
	width, signed := uint64(64), int64(a)
	if in.class() == bpfop.ClassALU32 {
		a, width, signed = uint64(uint32(a)), 32, int64(int32(a))
	}
	switch in.opcode >> 4 {
	case add:
		result = a + b
	case subtract:
		result = a - b
	case multiply:
		result = a * b
	case or:
		result = a | b
	case and:
		result = a & b
	case xor:
		result = a ^ b
	case shiftLeft:
		result = a << (b % width)
	case shiftRight:
		result = a >> (b % width)
	case shiftSigned:
		result = uint64(signed >> (b % width))
	case negate:
		result = -a
	case move:
		if result = b; in.offset != 0 { // the offset gives the bits whose sign is extended
			unused := (64 - uint(in.offset)) % 64
			result = uint64(int64(bits.RotateLeft64(b, int(unused))) >> unused)
		}
	default:
		return 0, false
	}
	return result & (1<<width - 1), true
}

// isTaken decides a conditional jump between two constants.
func (in instruction) isTaken(a, b uint64) (taken, ok bool) {
	x, y := int64(a), int64(b)
	if in.class() == bpfop.ClassJump32 {
		a, b, x, y = uint64(uint32(a)), uint64(uint32(b)), int64(int32(a)), int64(int32(b))
	}
	taken, ok = map[uint8]bool{
		0x1: a == b, 0x2: a > b, 0x3: a >= b, 0x4: a&b != 0, 0x5: a != b, 0x6: x > y, 0x7: x >= y,
		0xa: a < b, 0xb: a <= b, 0xc: x < y, 0xd: x <= y,
	}[in.opcode>>4]
	return taken, ok
}
