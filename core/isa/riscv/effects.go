package riscv

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

const (
	opLoad        = 0x03
	opLoadFloat   = 0x07
	opFence       = 0x0f
	opImmediate   = 0x13
	opImmediate32 = 0x1b
	opStore       = 0x23
	opStoreFloat  = 0x27
	opRegister    = 0x33
	opLUI         = 0x37
	opRegister32  = 0x3b
	opFloat       = 0x53
	opSystem      = 0x73

	sp, a0 = 2, 10
	// callerSaved is ra, t0 to t6 and a0 to a7, as register numbers them.
	callerSaved = 1<<ra | 7<<t0 | 0xff<<a0 | 7<<28 | 1<<sp
)

// register numbers a register for analysis, where x31 takes the place that sp leaves.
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
	in := a.Decode(code, address)
	if in.Flow.IsCall() {
		e.Set(a0, isa.Unknown, 0)
		e.Clobbers, e.ChangesFlags = callerSaved, true
		return
	}
	w := a.fullForm(code)
	to, first, second := register(rd(w)), register(rs1(w)), register(w>>20&31)
	function, immediate := w>>12&7, uint64(int32(w)>>20)
	switch w & 0x7f {
	case opAUIPC:
		e.Set(to, isa.Position, in.Target)
	case opLUI:
		e.Set(to, isa.Zero, uint64(int32(w&^0xfff)))
	case opLoad:
		e.Add(isa.Step{Operation: isa.Load, Value: to, Base: first, Index: isa.Zero, Constant: immediate, Size: 1 << (function & 3), Signed: function < 3})
	case opStore:
		e.Add(isa.Step{Operation: isa.Store, Value: second, Base: first, Index: isa.Zero, Constant: immediate&^31 | uint64(rd(w)), Size: 1 << (function & 3)})
	case opImmediate, opImmediate32:
		withImmediate(w, e)
	case opRegister, opRegister32:
		withRegisters(w, e)
	case opBranch:
		// Compilers put a switch's limit first.
		e.Add(isa.Step{Operation: isa.Compare, Base: second, Index: first, Size: 8})
		e.Condition = [8]isa.Condition{6: isa.Above, 7: isa.BelowOrEqual}[function]
	case opJALR:
		e.Set(isa.Scratch, first, immediate)
		e.Add(isa.Step{Operation: isa.Transfer, Base: isa.Scratch})
	case opSystem:
		e.Clobber(to)
		e.Clobber(a0)
	case opFloat:
		if operation := w >> 27; operation == 20 || operation == 24 || operation == 28 { // comparisons, and moves to integers
			e.Clobber(to)
		}
	case opLoadFloat, opStoreFloat, opFence, opJAL, 0x43, 0x47, 0x4b, 0x4f: // the last four multiply and add
	default:
		e.Clobber(to)
	}
}

func withImmediate(w uint32, e *isa.Effects) {
	to, from, immediate := register(rd(w)), register(rs1(w)), uint64(int32(w)>>20)
	narrow := w&0x7f == opImmediate32
	switch function := w >> 12 & 7; {
	case function == 0:
		if e.Set(to, from, immediate); narrow {
			e.Extend(to, to, 4, true)
		}
	case function == 1 && (immediate < 64 || narrow && immediate>>6 == 2): // slli, slli.uw
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: isa.Zero, Index: from, Shift: uint8(immediate & 63)})
	case function == 5 && !narrow && (immediate == 29 || immediate == 30):
		// After a shift left by 32, this widens an index and scales it.
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: isa.Zero, Index: isa.Unknown, Shift: uint8(32 - immediate)})
	case function == 7:
		e.Add(isa.Step{Operation: isa.Mask, Value: to, Base: from, Constant: immediate})
	default:
		e.Clobber(to)
	}
}

func withRegisters(w uint32, e *isa.Effects) {
	to, first, second := register(rd(w)), register(rs1(w)), register(w>>20&31)
	switch group, function := w>>25, w>>12&7; {
	case group == 0 && function == 0 && first == isa.Zero:
		e.Set(to, second, 0)
	case (group == 0 || group == 4) && function == 0: // add, add.uw
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: first, Index: second})
	case group == 16 && function&1 == 0: // sh1add and its kin
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: second, Index: first, Shift: uint8(function / 2)})
	case group == 32 && function == 0:
		e.Add(isa.Step{Operation: isa.Subtract, Value: to, Base: first, Index: second})
	default:
		e.Clobber(to)
	}
}

// fullForm returns a 32-bit instruction that has the same effects on the integer registers.
func (a Arch) fullForm(code []byte) uint32 {
	if code[0]&3 == 3 {
		return binary.LittleEndian.Uint32(code)
	}
	h := uint32(binary.LittleEndian.Uint16(code))
	whole, low, high := rd(h), h>>2&7+8, h>>7&7+8
	small := uint32(int32(h<<19)>>31<<5) | h>>2&31
	encode := func(opcode, function, to, from, immediate uint32) uint32 {
		return immediate<<20 | from<<15 | function<<12 | to<<7 | opcode
	}
	clobber := func(r uint32) uint32 { return encode(opImmediate, 4, r, r, 1) }
	size := h >> 13 & 3 // of a load or a store: 2 for a word, 3 for a double word
	isInteger := size == 2 || size == 3 && !a.RV32
	var offset uint32
	switch quadrant, function := h&3, h>>13; {
	case quadrant == 0 && function == 0:
		return encode(opImmediate, 0, low, sp, h>>7&0x30|h>>1&0x3c0|h>>4&4|h>>2&8)
	case quadrant == 0 && function == 4 && h&0x800 == 0: // Zcb's loads
		return clobber(low)
	case quadrant == 0 && isInteger:
		if offset = h>>7&0x38 | [2]uint32{h>>4&4 | h<<1&0x40, h << 1 & 0xc0}[size&1]; function < 4 {
			return encode(opLoad, size, low, high, offset)
		}
		return encode(opStore, size, offset&31, high, offset&^31|low)
	case quadrant == 2 && isInteger && function < 4:
		return encode(opLoad, size, whole, sp, h>>7&0x20|[2]uint32{h>>2&0x1c | h<<4&0xc0, h>>2&0x18 | h<<4&0x1c0}[size&1])
	case quadrant == 2 && isInteger:
		offset = [2]uint32{h>>7&0x3c | h>>1&0xc0, h>>7&0x38 | h>>1&0x1c0}[size&1]
		return encode(opStore, size, offset&31, sp, offset&^31|h>>2&31)
	case quadrant == 1 && function < 3: // c.addi, c.addiw, c.li
		return encode([3]uint32{opImmediate, opImmediate32, opImmediate}[function], 0, whole, whole*(1-function/2), small)
	case quadrant == 1 && function == 3 && whole == sp:
		return encode(opImmediate, 0, sp, sp, small&^0x1ff|h>>2&0x10|h<<1&0x40|h<<4&0x180|h<<3&0x20)
	case quadrant == 1 && function == 3:
		return small<<12 | whole<<7 | opLUI
	case h&0xec03 == 0x8001:
		return encode(opImmediate, 5, high, high, small&63)
	case h&0xec03 == 0x8801:
		return encode(opImmediate, 7, high, high, small)
	case quadrant == 1 && function == 4:
		return clobber(high)
	case quadrant == 2 && function == 0:
		return encode(opImmediate, 1, whole, whole, small&63)
	case quadrant == 2 && function == 4 && h>>2&31 == zero:
		return encode(opJALR, 0, zero, whole, 0)
	case quadrant == 2 && function == 4: // c.mv, c.add
		return encode(opRegister, 0, whole, whole*(h>>12&1), h>>2&31)
	}
	return opFence
}

// Addresses implements isa.Evaluator. It finds auipc with the addi that next uses its register.
func (a Arch) Addresses(code []byte, address uint64, yield func(target uint64)) {
	var upper [32]uint64
	for len(code) > 0 {
		in := a.Decode(code, address)
		if in.Len == 4 {
			if w := binary.LittleEndian.Uint32(code); in.Use == isa.Page {
				upper[rd(w)] = in.Target
			} else if w&0x707f == opImmediate && upper[rs1(w)] != 0 {
				yield(upper[rs1(w)] + uint64(int32(w)>>20))
				upper[rs1(w)] = 0
			}
		}
		code, address = code[in.Len:], address+uint64(in.Len)
	}
}
