package x86

import "github.com/elfwright/elfwright/core/isa"

// Convention implements isa.Matcher.
func (Arch) Convention() isa.Convention {
	return isa.Convention{StackColumn: 7, RedZone: 128, Link: isa.Stack, Results: 1<<rax | 1<<rdx}
}

// Needs implements isa.Matcher. No jump needs a register, so only the flags are known.
func (Arch) Needs(code []byte, r isa.Register) isa.Need {
	if r != isa.StatusFlags {
		return isa.Reads
	}
	return NeedOfFlags(code)
}

// Exactly implements isa.Matcher, for moves, pushes and plain arithmetic on 32 and 64 bits.
func (Arch) Exactly(code []byte, address uint64, into *isa.Effects) isa.Exactness {
	var spare window
	o := operands{Effects: into, w: windowOn(code, &spare)}
	into.Reset()
	if !o.parse(o.w, len(code)) || o.prefixes&^lock != 0 || o.rex&(rexB4|rexX4|rexR4) != 0 {
		return isa.Inexact
	}
	o.end = address + uint64(o.length)
	switch op := o.opcode; {
	case op&^0xf == 0x70, op&^0xf == map0F|0x80: // Jcc; LOOP and XBEGIN change registers
	case op == 0x9c:
		o.push(isa.StatusFlags)
	case op == 0x9d:
		o.pop(isa.StatusFlags)
	case op == map0F|0x05:
		o.Clobbers = 1<<rcx | 1<<11
		return isa.EntersKernel
	case op == map0F|0xb1: // CMPXCHG
		o.write(isa.Unknown, o.size())
		o.Clobber(rax)
		o.ChangesFlags = true
	case op == 0x85:
		o.ChangesFlags = true
	case op == 0x89, op == 0x8b, op == 0x8d, op == map0F|0xb7, op&^7 == 0xb8, op == 0xc7 && o.extension(o.w) == 0, op&^0xf == 0x50:
		o.moves()
	case op < 0x40 && op&1 != 0, op == 0x81, op == 0x83, op == 0xc1 && o.direct(), op == 0xff && o.extension(o.w) < 2:
		o.arithmetic()
	default:
		return isa.Inexact
	}
	return isa.Exact
}
