package x86

import (
	"bytes"

	"github.com/elfwright/elfwright/core/isa"
)

// form is an instruction with its choices of encoding taken out: the width of
// its numbers, the short opcodes for rax, the direction bit, and idle prefixes.
type form struct {
	opcode        uint16
	prefixes      uint8
	segment       byte
	wide          bool
	highBytes     bool
	vex           byte
	reg           uint8
	mode          operandMode
	base, index   uint8
	scale         uint8
	offset, value uint64
}

type operandMode uint8

const (
	noOperand operandMode = iota
	inRegister
	inMemory
	atPosition
)

// noRegister is a base or an index that an address lacks.
const noRegister = 0xff

// Match implements isa.Matcher.
func (Arch) Match(a, b []byte) isa.Likeness {
	x, xPlain := formOf(a)
	y, yPlain := formOf(b)
	switch {
	case !xPlain || !yPlain:
		return matchBytes(a, b)
	case x == y:
		return isa.Same
	}
	if x.offset, x.value = y.offset, y.value; x == y {
		return isa.OtherNumbers
	}
	return isa.Different
}

func matchBytes(a, b []byte) isa.Likeness {
	from, to := 0, 0
	if in := (Arch{}).Decode(a, 0); in.Use != isa.NoField {
		from, to = int(in.Position/8), int(in.Position/8+in.Width/8)
	}
	if len(a) == len(b) && bytes.Equal(a[:from], b[:from]) && bytes.Equal(a[to:], b[to:]) {
		return isa.Same
	}
	return isa.Different
}

// Numbers implements isa.Matcher.
func (Arch) Numbers(code []byte) [2]uint64 {
	f, _ := formOf(code)
	return [2]uint64{f.offset, f.value}
}

// Test implements isa.Matcher.
func (Arch) Test(code []byte) (test uint32, negated bool) {
	switch { // nearly all have no prefix
	case code[0]&0xf0 == 0x70:
		return uint32(code[0] & 0xe), code[0]&1 != 0
	case code[0] == 0x0f:
		return uint32(code[1] & 0xe), code[1]&1 != 0
	}
	var spare window
	var e encoding
	e.parse(windowOn(code, &spare), len(code))
	if row := e.opcode &^ 0xf; row == 0x70 || row == 0x180 {
		return uint32(e.opcode & 0xe), e.opcode&1 != 0
	}
	return uint32(e.prefixes&addressSize)<<16 | uint32(e.opcode), false // JRCXZ, LOOP and XBEGIN have no inverse
}

// LowPart implements isa.Matcher. No address is formed in parts.
func (Arch) LowPart([]byte) (isa.Register, bool) { return 0, false }

// Idiom implements isa.Matcher. One instruction reaches every address of a program.
func (Arch) Idiom([]byte, uint64) isa.Idiom { return isa.Idiom{} }

// The opcode and the ModRM byte of "call *slot(%rip)" and of "jmp *slot(%rip)".
const callThroughSlot, jumpThroughSlot = "\xff\x15", "\xff\x25"

// ThroughSlot implements isa.Matcher. Older linkers give a PLT's jump the prefix "bnd", which processors now ignore.
func (a Arch) ThroughSlot(code []byte, address uint64) (uint64, isa.Flow) {
	plain := bytes.TrimPrefix(code, []byte{0xf2})
	if !bytes.HasPrefix(plain, []byte(callThroughSlot)) && !bytes.HasPrefix(plain, []byte(jumpThroughSlot)) {
		return 0, isa.Invalid
	}
	in := a.Decode(code, address)
	return in.Target, in.Flow
}

// formOf reports false for EVEX, XOP and APX, whose further fields a form does not hold.
func formOf(code []byte) (f form, plain bool) {
	var spare window
	var e encoding
	w := windowOn(code, &spare)
	if !e.parse(w, len(code)) {
		return f, false
	}
	f = form{opcode: e.opcode, prefixes: e.prefixes, wide: e.rex&rexW != 0}
	at := 0
	for ; oneByteMap[code[at]] == 'p' || oneByteMap[code[at]] == 'r'; at++ {
		if prefixBits[code[at]] == segment {
			f.segment = code[at]
		}
	}
	switch first := code[at]; {
	case first == 0x62 || first == 0xd5 || first == 0x8f && e.opcode >= vector:
		return f, false
	case e.opcode >= vector:
		f.vex = code[at+1+int(^first&1)] & 0x7c
	}
	if e.shape != 'j' && e.shape != 'J' {
		f.value = w.signedAt(e.immediate, e.length-e.immediate)
	}
	if e.modRM != 0 {
		f.readOperand(&e, w)
	}
	f.lengthen(&e)
	f.canonicalise(&e)
	return f, true
}

func (f *form) readOperand(e *encoding, w *window) {
	modRM, after := w[e.modRM&31], e.modRM+1
	f.reg, f.base, f.index = modRM>>3&7|e.rex&rexR<<1, modRM&7|e.rex&rexB<<3, noRegister
	switch {
	case modRM >= 0xc0:
		f.mode = inRegister
		return
	case e.ripRelative(w):
		f.mode, f.base = atPosition, noRegister
		return
	case modRM&7 == 4:
		sib := w[after&31]
		after++
		if f.base = sib&7 | e.rex&rexB<<3; sib&7 == 5 && modRM < 0x40 {
			f.base = noRegister
		}
		if index := sib>>3&7 | e.rex&rexX<<2; index != 4 || f.opcode&^3 == vector|map0F38|0x90 { // a gather may index by xmm4
			f.index, f.scale = index, sib>>6
		}
	}
	f.mode, f.offset = inMemory, w.signedAt(after, e.immediate-after)
}

// lengthen replaces a short opcode by the general one.
func (f *form) lengthen(e *encoding) {
	onRegister := func(opcode uint16, extension, register uint8) {
		f.opcode, f.reg, f.mode, f.base, f.index = opcode, extension, inRegister, register, noRegister
	}
	own := uint8(f.opcode&7) | e.rex&rexB<<3
	switch op := f.opcode; {
	case op < 0x40 && op&6 == 4:
		onRegister(0x80|op&1, uint8(op>>3), 0)
	case op&^1 == 0xa8:
		onRegister(0xf6|op&1, 0, 0)
	case op&^0xf == 0xb0:
		onRegister(0xc6|op>>3&1, 0, own)
	case op&^0xf == 0x50, op&^7 == 0x90, op&^7 == 0x1c8:
		onRegister(op&^7, 0, own)
	case op == 0x83, op == 0x6b, op == 0x6a:
		f.opcode -= 2
	case op&^1 == 0xd0:
		f.opcode, f.value = op-0x10, 1
	}
}

// canonicalise picks one of the ways to encode the operands, and drops the prefixes that change nothing.
func (f *form) canonicalise(e *encoding) {
	if other := f.reversed(); other != 0 && f.mode == inRegister && (other != f.opcode || f.reg > f.base) {
		f.opcode, f.reg, f.base = other, f.base, f.reg
	}
	switch op := f.opcode; {
	case op == 0xc7 && f.mode == inRegister && f.prefixes&operandSize == 0 && (!f.wide || f.value>>32 == 0):
		f.wide, f.value = false, uint64(uint32(f.value))
	case op == 0xc3 || op == 0xe8:
		f.prefixes, f.wide = 0, false
	case op == 0xff && f.reg&7 >= 2 && f.reg&7 <= 4 && f.reg&1 == 0: // CALL and JMP ignore BND and REX.W
		f.prefixes, f.wide = f.prefixes&^repeatNot, false
	case f.wide && op < map0F:
		f.prefixes &^= operandSize
	}
	f.prefixes &^= noTrack
	if f.mode == inRegister || f.opcode < map0F && f.mode != noOperand {
		f.highBytes = e.rex&rexPresent == 0 && f.namesHighByte()
	}
}

// reversed returns the opcode that does the same with ModRM's operands exchanged, for one of each such pair.
func (f *form) reversed() uint16 {
	switch op, plain := f.opcode, f.opcode&^vector; {
	case op < 0x40 && op&6 == 2, op&^1 == 0x8a:
		return op &^ 2
	case op&^3 == 0x84: // TEST, XCHG
		return op
	case plain == 0x129, plain == 0x111 && f.prefixes&(repeat|repeatNot) == 0:
		return op - 1
	case plain == 0x17f:
		return op - 0x10
	}
	return 0
}

// namesHighByte reports whether an operand is a byte register whose number means ah to bh without REX.
func (f *form) namesHighByte() bool {
	inBase := f.mode == inRegister && f.base&^3 == 4
	switch op := f.opcode; {
	case op&1 == 0 && (op < 0x40 || op >= 0x84 && op <= 0x8a), op == 0x1b0, op == 0x1c0:
		return inBase || f.reg&^3 == 4
	case op == 0x80, op == 0xc0, op == 0xc6, op == 0xd2, op == 0xf6, op == 0xfe, op == 0x1b6, op == 0x1be, op&^0xf == 0x190,
		op == map0F38|0xf0:
		return inBase
	}
	return false
}
