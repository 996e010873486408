package x86

import "github.com/elfwright/elfwright/core/isa"

// FrameRegisters implements isa.Framer.
func (Arch) FrameRegisters() isa.FrameRegisters {
	return isa.FrameRegisters{Frame: rbp, DWARFStack: 7, DWARFFrame: 6, SystemCall: "\x0f\x05"}
}

// MayChangeFrame implements isa.Framer. It knows only the commonest moves and arithmetic, which are most of any code.
func (Arch) MayChangeFrame(code []byte) bool {
	var rex byte
	if code[0]&0xf0 == 0x40 {
		rex, code = code[0], code[1:]
	}
	if len(code) < 2 {
		return true
	}
	isPointer := func(number, extension byte) bool { return number&6 == 4 && rex&extension == 0 }
	switch opcode, modRM := code[0], code[1]; opcode {
	case 0x38, 0x39, 0x3a, 0x3b, 0x3c, 0x3d, 0x84, 0x85, 0xa8: // comparisons
		return false
	case 0x01, 0x09, 0x21, 0x29, 0x31, 0x80, 0x81, 0x83, 0x88, 0x89, 0xc1, 0xc6, 0xc7:
		return modRM >= 0xc0 && isPointer(modRM, rexB)
	case 0x03, 0x0b, 0x23, 0x2b, 0x33, 0x63, 0x8b, 0x8d:
		return isPointer(modRM>>3, rexR)
	default:
		return opcode&0xf8 != 0xb8 || isPointer(opcode, rexB)
	}
}
