// Package riscv is the RISC-V instruction set, with its compressed instructions.
//
// The two lowest bits tell a 16-bit instruction from a 32-bit one. There is no call or return as
// such: jal and jalr are calls if they keep the return address, and jalr is a return if it goes
// through one of the two link registers. A far call is auipc and then jalr. The pair has one
// relocation and one meaning, so it is decoded as one instruction of eight bytes.
package riscv

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

// Arch is RV64, or else RV32, where some compressed instructions mean something else.
type Arch struct{ RV32 bool }

// Properties implements isa.Architecture.
func (Arch) Properties() isa.Properties { return isa.Properties{Name: "RISC-V", Alignment: 2} }

const (
	opAUIPC  = 0x17
	opBranch = 0x63
	opJALR   = 0x67
	opJAL    = 0x6f

	zero, ra, t0, t1 = 0, 1, 5, 6
)

func rd(w uint32) uint32  { return w >> 7 & 31 }
func rs1(w uint32) uint32 { return w >> 15 & 31 }

// Decode implements isa.Architecture.
func (a Arch) Decode(code []byte, address uint64) isa.Instruction {
	switch {
	case len(code) >= 2 && code[0]&3 != 3:
		return a.compressed(uint32(binary.LittleEndian.Uint16(code)), address)
	case len(code) < 4 || code[0]&0x1f == 0x1f: // no longer encoding has been ratified
		return isa.Instruction{Len: uint8(min(2, len(code))), Flow: isa.Invalid}
	}
	w := binary.LittleEndian.Uint32(code)
	in := isa.Instruction{Len: 4}
	switch opcode := w & 0x7f; {
	case opcode == opBranch:
		distance := int32(w)>>31<<12 | int32(w<<4&0x800|w>>20&0x7e0|w>>7&0x1e)
		in.Flow, in.Relative = isa.Branch, destination(address, distance, 25, 12)
	case opcode == opJAL:
		distance := int32(w)>>31<<20 | int32(w&0xff000|w>>9&0x800|w>>20&0x7fe)
		in.Flow, in.Relative = jumpOrCall(rd(w)), destination(address, distance, 12, 20)
	case opcode == opJALR:
		in.Flow = throughRegister(rd(w), rs1(w))
	case opcode == opAUIPC:
		return upperAddress(w, code[4:], address)
	case w == opImmediate:
		in.Marks = isa.Padding
	case w == 0x00100073, w == 0xc0001073: // ebreak, unimp
		in.Flow = isa.Trap
	case w == 0x10200073, w == 0x30200073: // sret, mret
		in.Flow = isa.Return
	}
	return in
}

func upperAddress(w uint32, rest []byte, address uint64) isa.Instruction {
	page := address + uint64(int32(w&^0xfff))
	if len(rest) >= 4 && rd(w) != zero {
		next := binary.LittleEndian.Uint32(rest)
		if next&0x707f == opJALR && rs1(next) == rd(w) && (rd(next) == zero || rd(next) == rd(w)) {
			return isa.Instruction{Len: 8, Flow: jumpOrCall(rd(next)), Relative: destination(page, int32(next)>>20, 12, 32)}
		}
	}
	return isa.Instruction{Len: 4, Relative: isa.Relative{Target: page, Use: isa.Page, Position: 12, Width: 20}}
}

func (a Arch) compressed(h uint32, address uint64) isa.Instruction {
	in := isa.Instruction{Len: 2}
	sign := int32(h<<19) >> 31
	switch kind := h & 0xe003; {
	case h == 0:
		in.Flow, in.Marks = isa.Trap, isa.Padding
	case h == 1:
		in.Marks = isa.Padding
	case h == 0x9002: // c.ebreak
		in.Flow = isa.Trap
	case kind == 0xa001, kind == 0x2001 && a.RV32: // c.j, c.jal
		distance := sign<<11 | int32(h>>7&0x10|h>>1&0x340|h<<2&0x400|h<<1&0x80|h>>2&0xe|h<<3&0x20)
		in.Flow, in.Relative = jumpOrCall(^h>>15&1), destination(address, distance, 2, 11)
	case kind == 0xc001, kind == 0xe001: // c.beqz, c.bnez
		distance := sign<<8 | int32(h>>7&0x18|h<<1&0xc0|h>>2&6|h<<3&0x20)
		in.Flow, in.Relative = isa.Branch, destination(address, distance, 2, 8)
	case h&0xe07f == 0x8002 && rd(h) != zero: // c.jr, c.jalr
		in.Flow = throughRegister(h>>12&1, rd(h))
	}
	return in
}

func jumpOrCall(link uint32) isa.Flow {
	if link == zero {
		return isa.Jump
	}
	return isa.Call
}

func throughRegister(link, base uint32) isa.Flow {
	switch {
	case link == t1: // a PLT entry passes its own address on, and does not come back
		return isa.IndirectJump
	case link != zero:
		return isa.IndirectCall
	case base == ra || base == t0:
		return isa.Return
	}
	return isa.IndirectJump
}

func destination(from uint64, distance int32, position, width uint8) isa.Relative {
	return isa.Relative{Target: from + uint64(distance), Use: isa.Destination, Position: position, Width: width}
}
