// Package bpf is the BPF instruction set, in either byte order.
//
// An instruction is eight bytes: an opcode, two register numbers, a 16-bit offset and a 32-bit
// immediate. The byte order also decides which half of their byte the registers take. Only the load
// of a 64-bit immediate is twice as long. Branches count instructions from the next one. Most calls
// name a helper in the kernel by its number, and have no address.
package bpf

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/internal/bpfop"
	"github.com/elfwright/elfwright/core/isa"
)

// Arch is BPF.
type Arch struct{ Order binary.ByteOrder }

// Properties implements isa.Architecture.
func (Arch) Properties() isa.Properties {
	return isa.Properties{Name: "BPF", Alignment: slot, SectionTables: true}
}

const slot = 8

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
	if len(code) < slot || code[0] == 0 || code[0] == bpfop.LoadWide && len(code) < 2*slot {
		return isa.Instruction{Len: uint8(min(len(code), slot)), Flow: isa.Invalid}
	}
	f := a.fields(code)
	short := isa.Relative{Target: address + slot + slot*uint64(f.offset), Use: isa.Destination, Position: 16, Width: 16}
	long := isa.Relative{Target: address + slot + slot*uint64(f.immediate), Use: isa.Destination, Position: 32, Width: 32}
	in := isa.Instruction{Len: slot}
	switch class := f.opcode & 7; {
	case f.opcode == bpfop.LoadWide:
		in.Len = 2 * slot
	case class != bpfop.ClassJump && class != bpfop.ClassJump32:
	case f.opcode == bpfop.Goto:
		in.Flow, in.Relative = isa.Jump, short
	case f.opcode == bpfop.GotoLong:
		in.Flow, in.Relative = isa.Jump, long
	case f.opcode == bpfop.GotoRegister:
		in.Flow = isa.IndirectJump
	case f.opcode == bpfop.Call && f.src == bpfop.LocalCall:
		in.Flow, in.Relative = isa.Call, long
	case f.opcode == bpfop.Call || f.opcode == bpfop.CallRegister:
		in.Flow = isa.IndirectCall
	case f.opcode == bpfop.Exit:
		in.Flow = isa.Return
	case f.opcode == bpfop.MayGoto || comparisons[f.opcode>>4] != "":
		in.Flow, in.Relative = isa.Branch, short
	default:
		in.Flow = isa.Invalid
	}
	return in
}

var comparisons = [16]string{1: "==", ">", ">=", "&", "!=", "s>", "s>=", 10: "<", "<=", "s<", "s<="}
