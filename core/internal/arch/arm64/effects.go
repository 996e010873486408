package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/elfwright/elfwright/core/isa"
)

// callerSaved is x0 to x18, and x30.
const callerSaved = 1<<19 - 1 | 1<<30

// word is an instruction whose effects are being described.
type word uint32

func (w word) field(position, width uint8) uint32 { return uint32(w) >> position & (1<<width - 1) }
func (w word) bit(position uint8) bool            { return w>>position&1 != 0 }

// register reads a field in which 31 means zero.
func (w word) register(position uint8) isa.Register {
	if r := w.pointer(position); r != isa.Stack {
		return r
	}
	return isa.Zero
}

// pointer reads a field in which 31 means the stack pointer.
func (w word) pointer(position uint8) isa.Register { return isa.Register(w.field(position, 5)) }

// size is that of a data-processing instruction's operands.
func (w word) size() uint8 { return 4 << (w >> 31) }

// Effects implements isa.Evaluator.
func (a Arch) Effects(code []byte, address uint64, e *isa.Effects) {
	if e.Reset(); len(code) < 4 {
		return
	}
	w := word(binary.LittleEndian.Uint32(code))
	switch {
	case w&0x1f000000 == 0x10000000: // ADR, ADRP
		e.Set(w.register(0), isa.Position, a.Decode(code, address).Target)
	case w&0x1c000000 == 0x10000000:
		w.immediate(e)
	case w&0x1c000000 == 0x14000000:
		w.control(e)
	case w&0x0a000000 == 0x08000000:
		w.loadOrStore(address, e)
	case w&0x0e000000 == 0x0a000000:
		w.registers(e)
	default:
		w.vector(e)
	}
}

func (w word) immediate(e *isa.Effects) {
	to := w.register(0)
	switch w.field(23, 3) {
	case 2: // ADD, SUB
		w.addOrSubtract(e, w.pointer(5), isa.Zero, 0, uint64(w.field(10, 12))<<(12*w.field(22, 1)), true)
	case 4:
		w.logical(e)
	case 5:
		shift := uint8(16 * w.field(21, 2))
		value := uint64(w.field(5, 16)) << shift
		switch w.field(29, 2) {
		case 0: // MOVN
			e.Set(to, isa.Zero, ^value)
		case 2: // MOVZ
			e.Set(to, isa.Zero, value)
		default: // MOVK
			e.Add(isa.Step{Operation: isa.Insert, Value: to, Base: to, Shift: shift, Size: 2, Constant: value})
		}
	case 6:
		w.bitfield(e)
	default:
		e.Clobber(to)
	}
}

func (w word) logical(e *isa.Effects) {
	step := isa.Step{Value: w.pointer(0), Base: w.register(5), Constant: w.bitmask(), Size: 8}
	switch w.field(29, 2) {
	case 0: // AND
		step.Operation = isa.Mask
	case 1: // ORR
		step.Operation = isa.Insert
	case 2: // EOR
		e.Clobber(step.Value)
		return
	case 3: // ANDS
		step.Operation, step.Value, e.ChangesFlags = isa.Mask, w.register(0), true
	}
	e.Add(step)
}

// bitmask expands a logical immediate: a rotated run of ones, repeated.
func (w word) bitmask() uint64 {
	size := uint32(1) << bits.Len32(w.field(22, 1)<<6|^w.field(10, 6)&0x3f) >> 1
	if size < 2 {
		return 0
	}
	mask := uint64(2)<<(w.field(10, 6)&(size-1)) - 1
	for repeat := size; repeat < 64; repeat *= 2 {
		mask |= mask << repeat
	}
	return bits.RotateLeft64(mask, -int(w.field(16, 6))) & (^uint64(0) >> (64 - 8*w.size()))
}

func (w word) bitfield(e *isa.Effects) {
	to, from := w.register(0), w.register(5)
	rotate, top := uint8(w.field(16, 6)), uint8(w.field(10, 6))
	isSigned := w.field(29, 2) == 0
	whole := top == 7 || top == 15 || top == 31
	switch {
	case w.field(29, 2) == 1: // BFM
		e.Clobber(to)
	case rotate == 0 && whole: // SXTB, UXTH and the like
		e.Extend(to, from, (top+1)/8, isSigned)
	case top < rotate: // LSL, UBFIZ, SBFIZ
		if whole {
			e.Extend(isa.Scratch, from, (top+1)/8, isSigned)
		} else {
			e.Add(isa.Step{Operation: isa.Mask, Value: isa.Scratch, Base: from, Constant: 2<<top - 1})
		}
		e.Add(isa.Step{Operation: isa.Sum, Value: to, Base: isa.Zero, Index: isa.Scratch, Shift: 8*w.size() - rotate})
	case !isSigned: // LSR, UBFX
		e.Add(isa.Step{Operation: isa.Mask, Value: to, Base: isa.Unknown, Constant: 2<<(top-rotate) - 1})
	default:
		e.Clobber(to)
	}
}

// addOrSubtract describes "first ± (second<<shift + constant)". Only some forms can write the stack pointer.
func (w word) addOrSubtract(e *isa.Effects, first, second isa.Register, shift uint8, constant uint64, toStack bool) {
	subtracts, setsFlags := w.bit(30), w.bit(29)
	step := isa.Step{Value: w.register(0), Base: first, Index: second, Shift: shift, Constant: constant, Size: w.size()}
	if toStack && !setsFlags {
		step.Value = w.pointer(0)
	}
	if setsFlags && subtracts && shift == 0 {
		step.Operation = isa.Compare
		e.Add(step)
	} else {
		e.ChangesFlags = setsFlags
	}
	switch {
	case step.Value == isa.Zero:
		return
	case !subtracts:
		step.Operation = isa.Sum
	case second == isa.Zero:
		step.Operation, step.Constant = isa.Sum, -constant
	default:
		e.Add(isa.Step{Operation: isa.Sum, Value: isa.Scratch, Base: isa.Zero, Index: second, Shift: shift})
		step.Operation, step.Index = isa.Subtract, isa.Scratch
	}
	e.Add(step)
	if w.size() == 4 {
		e.Extend(step.Value, step.Value, 4, false)
	}
}

// extendedIndex describes the extension of the register at bit 16, and returns where the result is.
func (w word) extendedIndex(e *isa.Effects) isa.Register {
	e.Extend(isa.Scratch, w.register(16), 1<<w.field(13, 2), w.bit(15))
	return isa.Scratch
}

var conditions = [16]isa.Condition{2: isa.AboveOrEqual, 3: isa.Below, 8: isa.Above, 9: isa.BelowOrEqual}

func (w word) registers(e *isa.Effects) {
	to := w.register(0)
	switch {
	case w&0x7fe0ffe0 == 0x2a0003e0: // MOV
		e.Extend(to, w.register(16), w.size(), false)
	case w&0x1fe00000 == 0x0b000000: // ADD and SUB with a left shift
		w.addOrSubtract(e, w.register(5), w.register(16), uint8(w.field(10, 6)), 0, false)
	case w&0x1fe00000 == 0x0b200000:
		w.addOrSubtract(e, w.pointer(5), w.extendedIndex(e), uint8(w.field(10, 3)), 0, true)
	case w&0x7fe00800 == 0x1a800000: // CSEL, CSINC
		e.Condition = conditions[w.field(12, 4)]
		e.Set(isa.Scratch, w.register(16), uint64(w.field(10, 1)))
		e.Add(isa.Step{Operation: isa.Choose, Value: to, Base: w.register(5), Index: isa.Scratch})
	case w&0x1fe00000 == 0x1a400000: // CCMP, CCMN
		e.ChangesFlags = true
	case w&0xffff0000 == 0xdac10000: // signing and authenticating leave an address the same
	default:
		e.Clobber(to)
		e.ChangesFlags = w.bit(29) && (w&0x1f000000 != 0x0a000000 || w.bit(30))
	}
}

func (w word) control(e *isa.Effects) {
	switch {
	case w>>24 == 0x54:
		e.Condition = conditions[w&0xf]
	case w>>26 == 0x25, w&0xfeff0000 == 0xd63f0000: // BL, BLR
		e.Set(0, isa.Unknown, 0)
		e.Clobbers, e.ChangesFlags = callerSaved, true
	case w&0xfeff0000 == 0xd61f0000: // BR
		e.Add(isa.Step{Operation: isa.Transfer, Base: w.register(5)})
	case w>>24 == 0xd4: // SVC
		e.Clobber(0)
	case w>>21 == 0x6a9: // MRS
		e.Clobber(w.register(0))
	}
}

// vector covers floating point, Advanced SIMD and SVE, few of which write an integer register.
func (w word) vector(e *isa.Effects) {
	switch {
	case w&0x5f20fc00 == 0x1e200000: // conversions and FMOV
		if opcode := w.field(16, 3); opcode&^1 != 2 && opcode != 7 {
			e.Clobber(w.register(0))
		}
	case w&0x5f200000 == 0x1e000000 && !w.bit(17), w&0xbfe0ec00 == 0x0e002c00: // to fixed point; SMOV, UMOV
		e.Clobber(w.register(0))
	case w&0xff20e000 == 0x0420e000, w&0xff20f000 == 0x04205000: // SVE's CNT and INC; ADDVL and RDVL
		e.Clobber(w.pointer(0))
	case w&0x5f200000 == 0x1e200000:
		e.ChangesFlags = w.field(10, 4) == 8 || w.field(10, 2) == 1 // FCMP, FCCMP
	case w&0x1e000000 == 0x04000000:
		e.ChangesFlags = true
	}
}

func (w word) loadOrStore(address uint64, e *isa.Effects) {
	switch {
	case w&0x3f000000 == 0x18000000 && w>>30 != 3: // literal
		target := address + signed(uint32(w), 5, 19)<<2
		e.Add(isa.Step{Operation: isa.Load, Value: w.register(0), Base: isa.Position, Index: isa.Zero, Constant: target,
			Size: 4 << w.field(30, 1), Signed: w.bit(31)})
	case w&0xff200400 == 0xd9200400 || w&0xfec00000 == 0x68800000: // STG, STGP and the like, which write their address back
		e.Clobber(w.pointer(5))
	case w&0x38000000 == 0x28000000:
		w.pair(e)
	case w&0x38000000 == 0x38000000:
		w.single(e)
	case w.bit(26): // vector structures
		if w.bit(23) {
			e.Clobber(w.pointer(5))
		}
	case w&0x3f000000 == 0x08000000: // exclusive and ordered
		e.Clobber(w.register(16))
		if w.bit(22) {
			e.Clobber(w.register(0))
			e.Clobber(w.register(10))
		}
	case w.field(22, 2) != 0:
		e.Clobber(w.register(0))
	}
}

func (w word) pair(e *isa.Effects) {
	scale := 2 + w.field(31, 1)
	if w.bit(26) {
		scale = 2 + w.field(30, 2)
	}
	offset := signed(uint32(w), 15, 7) << scale
	step := isa.Step{Base: isa.Scratch2, Index: isa.Zero, Size: 1 << scale, Signed: w.bit(30)}
	e.Set(isa.Scratch2, w.pointer(5), 0)
	if w.field(23, 2) != 1 {
		step.Constant = offset
	}
	w.access(e, step, w.register(0), w.bit(22))
	step.Constant += uint64(step.Size)
	w.access(e, step, w.register(10), w.bit(22))
	if w.bit(23) {
		e.Set(w.pointer(5), isa.Scratch2, offset)
	}
}

func (w word) single(e *isa.Effects) {
	scale, loads := w.field(30, 2), w.field(22, 2) != 0
	if w.bit(26) {
		scale, loads = scale|w.field(23, 1)<<2, w.bit(22)
	}
	step := isa.Step{Base: w.pointer(5), Index: isa.Zero, Size: 1 << scale, Signed: w.bit(23)}
	offset := signed(uint32(w), 12, 9)
	switch {
	case w&0xc4800000 == 0xc0800000: // PRFM
		return
	case w.bit(24):
		step.Constant = uint64(w.field(10, 12)) << scale
	case w.bit(21) && w.field(10, 2) == 2:
		step.Index, step.Shift = w.extendedIndex(e), uint8(scale*w.field(12, 1))
	case w.bit(21): // atomics, LDRAA
		e.Clobber(w.register(0))
		return
	case w.field(10, 2) != 1:
		step.Constant = offset
	}
	w.access(e, step, w.register(0), loads)
	if !w.bit(24) && !w.bit(21) && w.bit(10) {
		e.Set(step.Base, step.Base, offset)
	}
}

func (w word) access(e *isa.Effects, step isa.Step, r isa.Register, loads bool) {
	step.Operation, step.Value = isa.Store, r
	switch {
	case w.bit(26) && loads:
		return
	case w.bit(26):
		step.Value = isa.Unknown
	case loads:
		step.Operation = isa.Load
	}
	e.Add(step)
}

// Addresses implements isa.Evaluator. It finds ADR, and ADRP with the ADD or load that
// next uses its register, taking the code in address order.
func (a Arch) Addresses(code []byte, address uint64, yield func(target uint64)) {
	var pages [32]uint64
	var known uint32
	for at := 0; at+4 <= len(code); at += 4 {
		w := word(binary.LittleEndian.Uint32(code[at:]))
		to, from := w.field(0, 5), w.field(5, 5)
		switch {
		case w&0x9f000000 == 0x10000000:
			yield(a.Decode(code[at:], address+uint64(at)).Target)
		case w&0x9f000000 == 0x90000000:
			pages[to] = a.Decode(code[at:], address+uint64(at)).Target
			known |= 1 << to
			continue
		case known>>from&1 == 0:
		case w&0xffc00000 == opADD, w.hasUnsignedOffset() && w.bit(22):
			yield(pages[from] + w.offset())
		}
		if w&0x1c000000 == 0x10000000 || w&0x0e000000 == 0x0a000000 || w&0x0e400000 == 0x08400000 { // it writes its first register
			known &^= 1 << to
		}
	}
}
