package arm64

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

const (
	framePointer = 29
	systemCall   = "\x01\x00\x00\xd4" // svc #0
)

// FrameRegisters implements isa.Framer.
func (Arch) FrameRegisters() isa.FrameRegisters {
	return isa.FrameRegisters{Frame: framePointer, DWARFStack: 31, DWARFFrame: framePointer, SystemCall: systemCall}
}

// SelectFrameChanges implements isa.Framer.
func (Arch) SelectFrameChanges(list []int32, instructions []isa.Located, code []byte) []int32 {
	list = list[:0]
	for i := range instructions {
		if in := &instructions[i]; in.Flow.IsCall() || mayChangeFrame(code[in.Address-instructions[0].Address:]) {
			list = append(list, int32(i))
		}
	}
	return list
}

// mayChangeFrame relies on an instruction changing only registers that it names, or the second of a pair that starts at x28.
func mayChangeFrame(code []byte) bool {
	if len(code) < 4 {
		return false
	}
	w := word(binary.LittleEndian.Uint32(code))
	isAccess := w&0x0a000000 == 0x08000000
	namesPointer := w.field(0, 5) >= framePointer-1 || isAccess && max(w.field(5, 5), w.field(10, 5), w.field(16, 5)) >= framePointer-1
	return namesPointer || string(code[:4]) == systemCall
}
