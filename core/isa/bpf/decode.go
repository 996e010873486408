// Package bpf is the BPF instruction set, in either byte order.
//
// An instruction is eight bytes: an opcode, two register numbers, a 16-bit offset and a 32-bit
// immediate. The byte order also decides which half of their byte the registers take. Only the load
// of a 64-bit immediate is twice as long. Branches count instructions from the next one. Most calls
// name a helper in the kernel by its number, and have no address.
package bpf

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

// Arch is BPF.
type Arch struct{ Order binary.ByteOrder }

// Properties implements isa.Architecture.
func (Arch) Properties() isa.Properties {
	return isa.Properties{Name: "BPF", Alignment: slot, SectionTables: true}
}

const slot = 8

// The classes, in an opcode's low three bits.
const (
	classLoad = iota
	classLoadRegister
	classStore
	classStoreRegister
	classALU32
	classJump
	classJump32
	classALU
)

// The opcodes that stand apart from their class.
const (
	opLoadWide     = 0x18
	opGoto         = 0x05
	opGotoLong     = 0x06
	opGotoRegister = 0x0d
	opCall         = 0x85
	opCallRegister = 0x8d
	opExit         = 0x95
	opMayGoto      = 0xe5
)

// localCall is the source register of a call within the program.
const localCall = 1

type fields struct {
	opcode, dst, src byte
	offset           int16
	immediate        int32
}

func (a Arch) fields(code []byte) fields {
	f := fields{code[0], code[1] & 15, code[1] >> 4, int16(a.Order.Uint16(code[2:])), int32(a.Order.Uint32(code[4:]))}
	if a.Order == binary.BigEndian {
		f.dst, f.src = f.src, f.dst
	}
	return f
}

// Decode implements isa.Architecture.
func (a Arch) Decode(code []byte, address uint64) isa.Instruction {
	if len(code) < slot || code[0] == 0 || code[0] == opLoadWide && len(code) < 2*slot {
		return isa.Instruction{Len: uint8(min(len(code), slot)), Flow: isa.Invalid}
	}
	f := a.fields(code)
	short := isa.Relative{Target: address + slot + slot*uint64(f.offset), Use: isa.Destination, Position: 16, Width: 16}
	long := isa.Relative{Target: address + slot + slot*uint64(f.immediate), Use: isa.Destination, Position: 32, Width: 32}
	in := isa.Instruction{Len: slot}
	switch class := f.opcode & 7; {
	case f.opcode == opLoadWide:
		in.Len = 2 * slot
	case class != classJump && class != classJump32:
	case f.opcode == opGoto:
		in.Flow, in.Relative = isa.Jump, short
	case f.opcode == opGotoLong:
		in.Flow, in.Relative = isa.Jump, long
	case f.opcode == opGotoRegister:
		in.Flow = isa.IndirectJump
	case f.opcode == opCall && f.src == localCall:
		in.Flow, in.Relative = isa.Call, long
	case f.opcode == opCall || f.opcode == opCallRegister:
		in.Flow = isa.IndirectCall
	case f.opcode == opExit:
		in.Flow = isa.Return
	case f.opcode == opMayGoto || comparisons[f.opcode>>4] != "":
		in.Flow, in.Relative = isa.Branch, short
	default:
		in.Flow = isa.Invalid
	}
	return in
}

var comparisons = [16]string{1: "==", ">", ">=", "&", "!=", "s>", "s>=", 10: "<", "<=", "s<", "s<="}
