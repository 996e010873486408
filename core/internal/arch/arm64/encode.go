package arm64

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

const (
	opB    = 0x14000000
	opADRP = 0x90000000
	opADD  = 0x91000000
	opNOP  = 0xd503201f
)

// Idioms implements isa.Encoder.
func (Arch) Idioms() isa.Idioms {
	return isa.Idioms{
		Trap:          "\x20\x00\x20\xd4", // brk #1
		Return:        "\xc0\x03\x5f\xd6",
		CallPad:       "\x5f\x24\x03\xd5",
		JumpPad:       "\x9f\x24\x03\xd5",
		StackRegister: 31, PositionRegister: 32,
	}
}

func (w word) with(position, width uint8, value uint32) word {
	mask := word(1<<width-1) << position
	return w&^mask | word(value)<<position&mask
}

func (w word) append(b []byte) []byte { return binary.LittleEndian.AppendUint32(b, uint32(w)) }

func wordAt(code []byte) word { return nthWord(code, 0) }

// Retarget implements isa.Encoder.
func (a Arch) Retarget(code []byte, address, target uint64) bool {
	in, w := a.Decode(code, address), wordAt(code)
	distance := int64(target - address)
	switch {
	case in.Use == isa.Page:
		distance = int64(target>>12 - address>>12)
	case in.Width == 21: // ADR counts bytes
	case in.Width == 0 || in.Width == 16 || distance%4 != 0: // the backward label of FEAT_PAuth_LR is never moved
		return false
	default:
		distance /= 4
	}
	if limit := int64(1) << (in.Width - 1); distance < -limit || distance >= limit {
		return false
	}
	if in.Width == 21 {
		w = w.with(29, 2, uint32(distance)).with(5, 19, uint32(distance>>2))
	} else {
		w = w.with(in.Position, in.Width, uint32(distance))
	}
	w.append(code[:0])
	return true
}

func (w word) hasUnsignedOffset() bool { return w&0x3b000000 == 0x39000000 }

// SetLow gives an ADD, a load or a store the low 12 bits of an address, and reports whether it can hold them.
// A load or a store counts in units of its own size.
func (Arch) SetLow(code []byte, target uint64) bool {
	w, scale := wordAt(code), uint32(0)
	switch {
	case w.hasUnsignedOffset() && w.bit(26) && w.bit(23):
		scale = 4
	case w.hasUnsignedOffset():
		scale = w.field(30, 2)
	case w&0xffc00000 != opADD:
		return false
	}
	w.with(10, 12, uint32(target&0xfff)>>scale).append(code[:0])
	return target%(1<<scale) == 0
}

// AppendPaged appends an ADRP and a second instruction, which together do what an ADR or a literal load does.
// It fails for a load into a vector register, which has no register to spare for the page.
func (Arch) AppendPaged(b, code []byte, target uint64) ([]byte, bool) {
	w, second := wordAt(code), word(0)
	switch {
	case w&0x9f000000 == 0x10000000: // ADR
		second = opADD
	case w>>24 == 0x18: // LDR Wt
		second = 0xb9400000
	case w>>24 == 0x58 && target%8 == 0: // LDR Xt
		second = 0xf9400000
	case w>>24 == 0x98: // LDRSW
		second = 0xb9800000
	}
	register := w & 31
	if second == 0 || register == 31 {
		return b, false
	}
	return (second | register<<5 | register).append((opADRP | register).append(b)), true
}

// Forms implements isa.Encoder. The long form of a conditional branch is its opposite, over a B.
// The opposite of a CB<cc> needs other operands, so its long form branches to a B instead.
func (a Arch) Forms(branch []byte) isa.Forms {
	forms, width := isa.Forms{Short: 4, Long: 4}, uint8(26)
	if len(branch) > 0 {
		width = a.Decode(branch, 0).Width
		if forms.Invertible, forms.Aim = width != 9, 8; forms.Invertible {
			forms.Aim = 4
		}
		forms.Long += forms.Aim
	}
	forms.Back, forms.Forward = -2<<width, 2<<width-4
	return forms
}

func (w word) inverted() word {
	if w>>24 == 0x54 {
		return w ^ 1
	}
	return w ^ 1<<24
}

// AppendBranch implements isa.Encoder.
func (a Arch) AppendBranch(b, branch []byte, inverted, long bool) []byte {
	if len(branch) == 0 {
		return word(opB).append(b)
	}
	w := wordAt(branch)
	if inverted {
		w = w.inverted()
	}
	if !long {
		return w.append(b)
	}
	if width := a.Decode(branch, 0).Width; width == 9 {
		b = word(opB | 2).append(w.with(5, width, 2).append(b))
	} else {
		b = w.inverted().with(5, width, 2).append(b)
	}
	return word(opB).append(b)
}

// AppendNops implements isa.Encoder.
func (Arch) AppendNops(b []byte, size int) []byte {
	for range size / 4 {
		b = word(opNOP).append(b)
	}
	return b
}

// IsHazard reports whether the start of code, at an address, triggers erratum 843419 of the Cortex-A53.
// That takes an ADRP in the last two words of a page,
// a load or a store, perhaps one more instruction, and then an access that is based on the ADRP's register.
// It takes every load and store for the second, which is more than the erratum needs.
func (Arch) IsHazard(code []byte, address uint64) bool {
	if address&0xff8 != 0xff8 || len(code) < 12 || wordAt(code)&0x9f000000 != opADRP || wordAt(code[4:])&0x0a000000 != 0x08000000 {
		return false
	}
	for at := 8; at <= 12 && at+4 <= len(code); at += 4 {
		if w := wordAt(code[at:]); w.hasUnsignedOffset() && w.field(5, 5) == wordAt(code).field(0, 5) {
			return true
		}
	}
	return false
}
