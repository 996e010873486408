package x86

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/elfwright/elfwright/core/isa"
)

// FrameRegisters implements isa.Framer.
func (Arch) FrameRegisters() isa.FrameRegisters {
	return isa.FrameRegisters{Frame: rbp, DWARFStack: 7, DWARFFrame: 6, SystemCall: "\x0f\x05"}
}

// The places in which an instruction may name the register that it writes. Only writes to rsp and rbp matter here.
const (
	writesAnything = 1 << iota
	writesRM
	writesReg
	writesOpcodeRegister
)

// frameWrites says where an opcode of the first two maps writes, and for each ModRM and first byte, which of those places
// may be rsp or rbp. It knows only the commonest opcodes, which are most of any code.
type frameWrites struct {
	byOpcode         [2 * map0F]uint8
	byModRM, byFirst [256]uint8
}

var frameWritesOnce = sync.OnceValue(func() *frameWrites {
	var w frameWrites
	for opcode := range w.byOpcode {
		w.byOpcode[opcode] = writesOf(opcode)
	}
	for b := range w.byModRM {
		w.byModRM[b], w.byFirst[b] = writesAnything|writesOpcodeRegister, 0xff
		if b&0xc6 == 0xc4 {
			w.byModRM[b] |= writesRM
		}
		if b&0x30 == 0x20 {
			w.byModRM[b] |= writesReg
		}
		if b&(0xf0|rexB) == 0x40|rexB {
			w.byFirst[b] &^= writesRM | writesOpcodeRegister
		}
		if b&(0xf0|rexR) == 0x40|rexR {
			w.byFirst[b] &^= writesReg
		}
	}
	return &w
})

func writesOf(opcode int) uint8 {
	switch opcode {
	case 0x38, 0x39, 0x3a, 0x3b, 0x3c, 0x3d, 0x84, 0x85, 0xa8, // comparisons
		0xe9, 0xeb, 0xc3, 0x90, map0F | 0x1f, // jumps, ret and no-ops
		0x25, 0xb8, 0xb9, 0xba, 0xbb, 0xbe, 0xbf, // and and mov of a constant, to another register
		map0F | 0x10, map0F | 0x11, map0F | 0x28, map0F | 0x29: // vector moves
		return 0
	case 0x01, 0x09, 0x21, 0x29, 0x31, 0x80, 0x81, 0x83, 0x88, 0x89, 0xc1, 0xc6, 0xc7, 0xd1, 0xd3, 0xf6, 0xf7:
		return writesRM
	case 0x03, 0x0b, 0x23, 0x2b, 0x33, 0x63, 0x8b, 0x8d, map0F | 0xaf, map0F | 0xb6, map0F | 0xb7, map0F | 0xbe, map0F | 0xbf:
		return writesReg
	case 0xbc, 0xbd:
		return writesOpcodeRegister
	}
	switch opcode &^ 0xf {
	case 0x70, map0F | 0x80: // conditional branches
		return 0
	case map0F | 0x40: // cmov
		return writesReg
	case map0F | 0x90: // set
		return writesRM
	}
	return writesAnything
}

// SelectFrameChanges implements isa.Framer. It decides by tables alone, since no processor could predict a branch on each opcode.
func (Arch) SelectFrameChanges(list []int32, instructions []isa.Located, code []byte) []int32 {
	w, count := frameWritesOnce(), uint64(0)
	list = slices.Grow(list[:0], len(instructions))[:len(instructions)]
	for i := range instructions {
		list[count] = int32(i)
		rest := code[instructions[i].Address-instructions[0].Address:]
		if len(rest) < 4 {
			count++
			continue
		}
		first := uint64(binary.LittleEndian.Uint32(rest))
		opcode, body, _ := splitOpcode(first)
		count += 1 - isZero(uint64(w.byOpcode[opcode]&w.byModRM[byte(body>>8)]&w.byFirst[byte(first)]))
	}
	return list[:count]
}
