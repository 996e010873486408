package riscv

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

// callerSaved is ra, t0 to t6, and a0 to a7, in the numbering of register.
const callerSaved = 1<<1 | 1<<2 | 7<<5 | 0xff<<10 | 7<<28

const (
	opLoad      = 0x03
	opImmediate = 0x13
	opImm32     = 0x1b
	opStore     = 0x23
	opAtomic    = 0x2f
	opRegister  = 0x33
	opLUI       = 0x37
	opReg32     = 0x3b
	opFloat     = 0x53
	opSystem    = 0x73

	sp, a0 = 2, 10
)

// register numbers a register for analysis. The stack pointer, x2, becomes isa.Stack, which is 31, so x31 becomes 2.
func register(number uint32) isa.Register {
	switch number {
	case zero:
		return isa.Zero
	case sp:
		return isa.Stack
	case 31:
		return sp
	}
	return isa.Register(number)
}

// Effects implements isa.Evaluator.
func (a Arch) Effects(code []byte, address uint64, e *isa.Effects) {
	e.Reset()
	switch in := a.Decode(code, address); {
	case in.Flow.IsCall():
		e.Set(a0, isa.Unknown, 0)
		e.Clobbers = callerSaved
	case in.Flow == isa.Invalid || in.Len == 8:
	case in.Use == isa.Page:
		e.Set(register(rd(binary.LittleEndian.Uint32(code))), isa.Position, in.Target)
	case in.Len == 2:
		a.compressedEffects(uint32(binary.LittleEndian.Uint16(code)), e)
	default:
		effects(binary.LittleEndian.Uint32(code), e)
	}
}

func effects(w uint32, e *isa.Effects) {
	to, first, second := register(rd(w)), register(rs1(w)), register(w>>20&31)
	constant, function := uint64(int32(w)>>20), w>>12&7
	switch w & 0x7f {
	case opLUI:
		e.Set(to, isa.Zero, uint64(int32(w&^0xfff)))
	case opLoad:
		e.Add(isa.Step{Operation: isa.Load, Value: to, Base: first, Index: isa.Zero, Constant: constant, Size: 1 << (function & 3),
			Signed: function < 4})
	case opStore:
		e.Add(isa.Step{Operation: isa.Store, Value: second, Base: first, Index: isa.Zero, Constant: constant&^31 | uint64(rd(w)),
			Size: 1 << (function & 3)})
	case opImmediate, opImm32:
		immediate(e, function, to, first, constant)
	case opRegister, opReg32:
		registers(e, w, to, first, second)
	case opBranch:
		compare(e, function, first, second)
	case opJALR:
		e.Set(isa.Scratch, first, constant)
		e.Add(isa.Step{Operation: isa.Transfer, Base: isa.Scratch})
	case opAtomic, opSystem:
		e.Clobber(to)
	case opFloat:
		if w>>31 != 0 && w>>28&1 == 0 { // comparisons, and conversions and moves to an integer
			e.Clobber(to)
		}
	}
}

// immediate takes a right shift to undo a left one, which is how a word is extended with zeros.
func immediate(e *isa.Effects, function uint32, to, from isa.Register, constant uint64) {
	switch {
	case function == 0: // addi
		e.Set(to, from, constant)
	case function == 1 && constant < 64: // slli
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: isa.Zero, Index: from, Shift: uint8(constant)})
	case function == 5 && constant < 64: // srli
		e.Add(isa.Step{Operation: isa.Unshift, Value: to, Base: from, Shift: uint8(constant)})
	case function == 7: // andi
		e.Add(isa.Step{Operation: isa.Mask, Value: to, Base: from, Constant: constant})
	default:
		e.Clobber(to)
	}
}

func registers(e *isa.Effects, w uint32, to, first, second isa.Register) {
	switch group, function := w>>25, w>>12&7; {
	case function == 0 && (group == 0 || group == 4): // add, add.uw
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: first, Index: second})
	case group == 0x10 && function&1 == 0: // sh1add to sh3add
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: second, Index: first, Shift: uint8(function / 2)})
	default:
		e.Clobber(to)
	}
}

// compare describes bltu and bgeu, which have the limit on either side.
func compare(e *isa.Effects, function uint32, first, second isa.Register) {
	if function < 6 {
		return
	}
	e.Add(isa.Step{Operation: isa.Compare, Base: first, Index: second, Size: 8})
	e.Condition = [...]isa.Condition{isa.Below, isa.AboveOrEqual}[function&1]
}

func (a Arch) compressedEffects(h uint32, e *isa.Effects) {
	to, second := register(rd(h)), register(h>>2&31)
	shortFirst, shortSecond := isa.Register(8+h>>7&7), isa.Register(8+h>>2&7)
	constant := uint64(int32(h<<19)>>31<<5 | int32(h>>2&31))
	access := func(value, base isa.Register, size uint8, offset uint32) {
		operation := [...]isa.Operation{isa.Load, isa.Store}[h>>15]
		e.Add(isa.Step{Operation: operation, Value: value, Base: base, Index: isa.Zero, Size: size, Signed: true, Constant: uint64(offset)})
	}
	switch kind := h & 0xe003; {
	case kind == 0x0000: // c.addi4spn
		e.Set(shortSecond, isa.Stack, uint64(h>>7&0x30|h>>1&0x3c0|h>>4&4|h>>2&8))
	case kind&0x7fff == 0x4000: // c.lw, c.sw
		access(shortSecond, shortFirst, 4, h>>7&0x38|h>>4&4|h<<1&0x40)
	case kind&0x7fff == 0x6000 && !a.RV32: // c.ld, c.sd
		access(shortSecond, shortFirst, 8, h>>7&0x38|h<<1&0xc0)
	case kind == 0x8000: // Zcb's loads and stores
		e.Clobber(shortSecond)
	case kind == 0x0001, kind == 0x2001 && !a.RV32: // c.addi, c.addiw
		e.Set(to, to, constant)
	case kind == 0x4001: // c.li
		e.Set(to, isa.Zero, constant)
	case kind == 0x6001 && to == isa.Stack: // c.addi16sp
		e.Set(to, to, uint64(int32(h<<19)>>31<<9|int32(h>>2&0x10|h<<1&0x40|h<<4&0x180|h<<3&0x20)))
	case kind == 0x6001: // c.lui
		e.Set(to, isa.Zero, constant<<12)
	case kind == 0x8001 && h>>10&3 == 0: // c.srli
		immediate(e, 5, shortFirst, shortFirst, constant&63)
	case kind == 0x8001 && h>>10&3 == 2: // c.andi
		immediate(e, 7, shortFirst, shortFirst, constant)
	case kind == 0x8001:
		e.Clobber(shortFirst)
	case kind == 0x0002: // c.slli
		immediate(e, 1, to, to, constant&63)
	case kind == 0x4002: // c.lwsp
		access(to, isa.Stack, 4, h>>7&0x20|h>>2&0x1c|h<<4&0xc0)
	case kind == 0x6002 && !a.RV32: // c.ldsp
		access(to, isa.Stack, 8, h>>7&0x20|h>>2&0x18|h<<4&0x1c0)
	case kind == 0xc002: // c.swsp
		access(second, isa.Stack, 4, h>>7&0x3c|h>>1&0xc0)
	case kind == 0xe002 && !a.RV32: // c.sdsp
		access(second, isa.Stack, 8, h>>7&0x38|h>>1&0x1c0)
	case kind == 0x8002 && second == isa.Zero: // c.jr
		e.Add(isa.Step{Operation: isa.Transfer, Base: to})
	case kind == 0x8002 && h>>12&1 == 0: // c.mv
		e.Extend(to, second, 8, false)
	case kind == 0x8002: // c.add
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: to, Index: second})
	}
}

// Addresses implements isa.Evaluator. It finds auipc with the addi that next uses its register.
func (a Arch) Addresses(code []byte, address uint64, yield func(target uint64)) {
	var pages [32]uint64
	for len(code) > 0 {
		in := a.Decode(code, address)
		if in.Len == 4 {
			w := binary.LittleEndian.Uint32(code)
			if page := pages[rs1(w)]; w&0x707f == opImmediate && page != 0 {
				yield(page + uint64(int32(w)>>20))
			}
			if pages[rd(w)] = 0; in.Use == isa.Page {
				pages[rd(w)] = in.Target
			}
		}
		code, address = code[in.Len:], address+uint64(in.Len)
	}
}
