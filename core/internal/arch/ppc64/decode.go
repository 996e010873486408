// Package ppc64 is the 64-bit Power instruction set, in either byte order.
//
// An instruction is one word, or two if the first is a Power10 prefix. Every conditional branch has
// a field, BO, that can make it unconditional, and a bit, LK, that makes it a call. Returns go
// through the link register and other indirect branches through the count register.
package ppc64

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

// Arch is PPC64.
type Arch struct{ Order binary.ByteOrder }

// Properties implements isa.Architecture.
func (Arch) Properties() isa.Properties {
	return isa.Properties{Name: "PPC64", Alignment: 4, InlineTables: true, TOC: toc}
}

const (
	link     = 1
	absolute = 2
	// always is the BO that tests neither a condition nor the count register.
	always = 0x14 << 21
	// readPC is a call to the next instruction, made only to learn its address.
	readPC = 0x429f0005
	// attention is attn, which stops the processor. glibc runs it as the last resort of abort.
	attention = 0x200
)

// Decode implements isa.Architecture.
func (a Arch) Decode(code []byte, address uint64) isa.Instruction {
	if len(code) < 4 {
		return isa.Instruction{Len: uint8(len(code)), Flow: isa.Invalid}
	}
	w := a.Order.Uint32(code)
	in := isa.Instruction{Len: 4}
	switch primary := w >> 26; {
	case w == 0:
		in.Flow, in.Marks = isa.Trap, isa.Padding
	case w == attention:
		in.Flow = isa.Trap
	case primary == 0, primary == 1 && len(code) < 8:
		in.Flow = isa.Invalid
	case primary == 1:
		in.Len = 8
		in.Relative = prefixedField(w, a.Order.Uint32(code[4:]), address)
	case primary == 18:
		return direct(w, address, 24, isa.Jump)
	case w == readPC:
	case primary == 16 && w&always == always:
		return direct(w, address, 14, isa.Jump)
	case primary == 16:
		return direct(w, address, 14, isa.Branch)
	case primary == 19:
		in.Flow = throughRegister(w)
	case w == 0x60000000, w == 0x60420000: // nop, and the one that ends a dispatch group
		in.Marks = isa.Padding
	case w == 0x7fe00008:
		in.Flow = isa.Trap
	}
	return in
}

func direct(w uint32, address uint64, width uint8, flow isa.Flow) isa.Instruction {
	if w&link != 0 {
		flow = isa.Call
	}
	if w&absolute != 0 {
		address = 0
	}
	distance := int32(w&^3) << (30 - width) >> (30 - width)
	return isa.Instruction{Len: 4, Flow: flow,
		Relative: isa.Relative{Target: address + uint64(distance), Use: isa.Destination, Position: 2, Width: width}}
}

func throughRegister(w uint32) isa.Flow {
	const toLink, toCount, toTarget, fromInterrupt, fromHypervisor = 16, 528, 560, 18, 274
	switch operation := w >> 1 & 0x3ff; {
	case operation == fromInterrupt || operation == fromHypervisor:
		return isa.Return
	case operation != toLink && operation != toCount && operation != toTarget:
		return isa.Next
	case w&link != 0:
		return isa.IndirectCall
	case w&always != always: // a conditional bcctr is a tail call, and leaves as a return does
		return isa.ConditionalReturn
	case operation == toLink:
		return isa.Return
	}
	return isa.IndirectJump
}

// prefixedField reads the 34-bit distance of a prefixed load, store or paddi whose R bit is set.
func prefixedField(prefix, suffix uint32, address uint64) isa.Relative {
	if prefix&0x01900000 != 0x00100000 {
		return isa.Relative{}
	}
	distance := int64(prefix&0x3ffff)<<46>>30 | int64(suffix&0xffff)
	field := isa.Relative{Target: address + uint64(distance), Use: isa.Memory, Width: 34}
	if suffix>>26 == 14 {
		field.Use = isa.Address
	}
	return field
}
