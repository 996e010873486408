package arm64

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

func nthWord(code []byte, index int) word {
	if len(code) < 4*index+4 {
		return 0
	}
	return word(binary.LittleEndian.Uint32(code[4*index:]))
}

// fieldBits returns the bits of the PC-relative field.
func (a Arch) fieldBits(code []byte) word {
	if wordAt(code)&0x1f000000 == 0x10000000 { // ADR, ADRP
		return 0x60ffffe0
	}
	in := a.Decode(code, 0)
	return (1<<in.Width - 1) << in.Position
}

// numberBits returns the bits of an unsigned immediate or offset.
func (w word) numberBits() word {
	switch {
	case w&0x1f800000 == 0x11000000, w.hasUnsignedOffset(): // ADD, SUB; loads and stores
		return 0xfff << 10
	case w&0x1f800000 == 0x12800000: // MOVZ, MOVN, MOVK
		return 0xffff << 5
	}
	return 0
}

// Match implements isa.Matcher.
func (a Arch) Match(x, y []byte) isa.Likeness {
	switch changed := (nthWord(x, 0) ^ nthWord(y, 0)) &^ a.fieldBits(x); {
	case changed == 0:
		return isa.Same
	case changed&^nthWord(x, 0).numberBits() == 0:
		return isa.OtherNumbers
	}
	return isa.Different
}

// Numbers implements isa.Matcher.
func (Arch) Numbers(code []byte) [2]uint64 {
	w := wordAt(code)
	if w.numberBits() == 0xffff<<5 {
		return [2]uint64{1: uint64(w.field(5, 16))}
	}
	return [2]uint64{w.offset()}
}

func (w word) offset() uint64 {
	number := uint64(w&w.numberBits()) >> 10
	if w.hasUnsignedOffset() {
		return number << (w.field(30, 2) | w.field(26, 1)&w.field(23, 1)<<2)
	}
	return number
}

func (w word) completesPage() bool { return w&0xffc00000 == opADD || w.hasUnsignedOffset() }

// LowPart implements isa.Matcher.
func (Arch) LowPart(code []byte) (isa.Register, bool) {
	w := wordAt(code)
	return w.pointer(5), w.completesPage()
}

// Test implements isa.Matcher.
func (a Arch) Test(code []byte) (test uint32, negated bool) {
	w := wordAt(code) &^ a.fieldBits(code)
	var polarity word
	switch {
	case w>>24 == 0x54:
		polarity = 1
	case w&0x7c000000 == 0x34000000: // CBZ, TBZ
		polarity = 1 << 24
	}
	return uint32(w &^ polarity), w&polarity != 0
}

// The loads that an Idiom may do, in Action's bits above the register.
const (
	loadsWord = (1 + iota) << 5
	loadsDouble
	loadsSignedWord
)

// ThroughSlot implements isa.Matcher. No one instruction both loads an address and goes there.
func (Arch) ThroughSlot([]byte, uint64) (uint64, isa.Flow) { return 0, isa.Invalid }

// Idiom implements isa.Matcher. ADR and a literal load reach 1 MiB; past that they
// become ADRP and a second instruction. A veneer forms its target in x16 or x17.
func (a Arch) Idiom(code []byte, address uint64) isa.Idiom {
	first, second := wordAt(code), nthWord(code, 1)
	r := first.field(0, 5)
	idiom := isa.Idiom{Action: r, Use: isa.Address, Len: 4}
	switch {
	case first&0x9f000000 == 0x10000000:
		idiom.Target = a.Decode(code, address).Target
	case first&0x3f000000 == 0x18000000 && first>>30 != 3:
		idiom.Target, idiom.Use, idiom.Action = a.Decode(code, address).Target, isa.Memory, r|(1+first.field(30, 2))<<5
	case first&0x9f000000 == 0x90000000 && second.field(0, 10) == r<<5|r:
		idiom.Target, idiom.Len = a.Decode(code, address).Target+second.offset(), 8
		if !second.complete(&idiom) {
			return isa.Idiom{}
		}
	case first&0xff800000 == 0xd2800000: // MOVZ, and any MOVKs
		idiom.Target, idiom.Use = first.shifted(), isa.NoField
		for next := second; idiom.Len < 16 && next&0xff80001f == 0xf2800000|word(r); next = nthWord(code, int(idiom.Len/4)) {
			idiom.Target, idiom.Len = idiom.Target&^(0xffff<<(16*next.field(21, 2)))|next.shifted(), idiom.Len+4
		}
	default:
		return isa.Idiom{}
	}
	return asVeneer(idiom, code, address)
}

func (w word) shifted() uint64 { return uint64(w.field(5, 16)) << (16 * w.field(21, 2)) }

// complete says what the instruction after an ADRP does, and reports whether that is part of an idiom.
func (w word) complete(idiom *isa.Idiom) bool {
	switch w >> 22 {
	case 0x244: // ADD
		return true
	case 0x2e5:
		idiom.Action |= loadsWord
	case 0x3e5:
		idiom.Action |= loadsDouble
	case 0x2e6:
		idiom.Action |= loadsSignedWord
	default:
		return false
	}
	idiom.Use = isa.Memory
	return true
}

func asVeneer(idiom isa.Idiom, code []byte, address uint64) isa.Idiom {
	r := idiom.Action & 31
	if r&^1 != 16 || nthWord(code, int(idiom.Len/4)) != word(0xd61f0000|r<<5) {
		return idiom
	}
	if idiom.Use == isa.Memory { // only a literal just after the jump is known not to change
		if idiom.Action != r|loadsDouble || idiom.Target != address+8 || len(code) < 16 {
			return idiom
		}
		idiom.Target = binary.LittleEndian.Uint64(code[8:])
	}
	return isa.Idiom{Target: idiom.Target, Use: isa.Destination, Len: idiom.Len + 4, Scratch: 1 << r}
}
