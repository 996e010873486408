package x86

import (
	"encoding/binary"
	"math"

	"github.com/elfwright/elfwright/core/isa"
)

// Idioms implements isa.Encoder.
func (Arch) Idioms() isa.Idioms {
	const endbr64 = "\xf3\x0f\x1e\xfa"
	return isa.Idioms{
		Trap: "\xcc", Return: "\xc3", CallPad: endbr64, JumpPad: endbr64, StackRegister: 7, PositionRegister: 16,
		CallThroughSlot: callThroughSlot + "\x00\x00\x00\x00", JumpThroughSlot: jumpThroughSlot + "\x00\x00\x00\x00",
	}
}

// Retarget implements isa.Encoder.
func (a Arch) Retarget(code []byte, address, target uint64) bool {
	in := a.Decode(code, address)
	distance := int64(target - address - uint64(in.Len))
	switch field := code[in.Position/8:]; {
	case in.Width == 8 && distance == int64(int8(distance)):
		field[0] = byte(distance)
	case in.Width == 32 && distance == int64(int32(distance)):
		binary.LittleEndian.PutUint32(field, uint32(distance))
	default:
		return false
	}
	return true
}

// condition returns the low four bits of a Jcc's opcode. Its prefixes are hints, which a new form does without.
func condition(branch []byte) (code byte, ok bool) {
	for oneByteMap[branch[0]] == 'p' || oneByteMap[branch[0]] == 'r' {
		branch = branch[1:]
	}
	if branch[0] == 0x0f {
		return branch[1] & 0xf, true
	}
	return branch[0] & 0xf, branch[0]&0xf0 == 0x70
}

// Forms implements isa.Encoder. LOOP and JRCXZ have no opposite and only a
// short form, so their long one branches to a jump. XBEGIN has only a long one.
func (a Arch) Forms(branch []byte) isa.Forms {
	forms := isa.Forms{Short: 2, Long: 5}
	if len(branch) > 0 {
		forms.Long = 6
		if _, forms.Invertible = condition(branch); !forms.Invertible {
			size := uint8(len(branch))
			if a.Decode(branch, 0).Width == 32 {
				return isa.Forms{Back: math.MinInt32, Forward: math.MaxInt32, Short: size, Long: size}
			}
			forms.Short, forms.Aim, forms.Long = size, size+2, size+7
		}
	}
	forms.Back, forms.Forward = math.MinInt8+int32(forms.Short), math.MaxInt8+int32(forms.Short)
	return forms
}

// AppendBranch implements isa.Encoder.
func (a Arch) AppendBranch(b, branch []byte, inverted, long bool) []byte {
	if len(branch) == 0 && long {
		return append(b, 0xe9, 0, 0, 0, 0)
	} else if len(branch) == 0 {
		return append(b, 0xeb, 0)
	}
	code, isJcc := condition(branch)
	if inverted {
		code ^= 1
	}
	switch {
	case isJcc && long:
		return append(b, 0x0f, 0x80|code, 0, 0, 0, 0)
	case isJcc:
		return append(b, 0x70|code, 0)
	case long && a.Forms(branch).Aim != 0:
		return append(append(b, branch[:len(branch)-1]...), 2, 0xeb, 5, 0xe9, 0, 0, 0, 0)
	}
	return append(b, branch...)
}

// nops are the forms that Intel and AMD recommend, by size.
var nops = [...]string{
	1: "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

// AppendNops implements isa.Encoder.
func (Arch) AppendNops(b []byte, size int) []byte {
	for size > 0 {
		nop := nops[min(size, len(nops)-1)]
		b, size = append(b, nop...), size-len(nop)
	}
	return b
}
