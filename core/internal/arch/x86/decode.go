// Package x86 is the x86-64 instruction set.
//
// An instruction is prefixes, an opcode in one of several maps, ModRM with its
// SIB and displacement, and an immediate. The opcode decides which of them are
// present, so its length needs a table of shapes and no knowledge of what it
// does. A PC-relative field counts from the end of the instruction, and an
// immediate may lie between the two.
package x86

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/isa"
)

// Arch is x86-64, which includes x32.
type Arch struct{}

// Properties implements isa.Architecture.
func (Arch) Properties() isa.Properties {
	return isa.Properties{Name: "x86-64", Alignment: 1, LandingPad: "endbr64"}
}

// Decode implements isa.Architecture. It does not tell unallocated opcodes
// from ordinary ones in the maps where all have one shape.
func (Arch) Decode(code []byte, address uint64) isa.Instruction {
	var spare window
	w := windowOn(code, &spare)
	var e encoding
	if !e.parse(w, len(code)) {
		return isa.Instruction{Len: 1, Flow: isa.Invalid}
	}
	in := isa.Instruction{Len: e.length}
	end := address + uint64(e.length)
	switch {
	case e.shape == 'j':
		in.Flow = branchFlow(e.opcode)
		in.Relative = isa.Relative{Target: end + uint64(int8(w[e.immediate&31])), Use: isa.Destination, Position: 8 * e.immediate, Width: 8}
		return in
	case e.shape == 'J':
		in.Flow, in.Relative = branchFlow(e.opcode), w.relative(e.immediate, end, isa.Destination)
		return in
	case e.ripRelative(w) && e.opcode == 0x8d:
		in.Relative = w.relative(e.modRM+1, end, isa.Address)
	case e.ripRelative(w):
		in.Relative = w.relative(e.modRM+1, end, isa.Memory)
	}
	if e.opcode < uint16(len(special)) && special[e.opcode] {
		if e.opcode == 0xc7 && w[e.modRM&31] == 0xf8 && e.length-e.immediate == 4 { // XBEGIN
			in.Flow, in.Relative = isa.Branch, w.relative(e.immediate, end, isa.Destination)
			return in
		}
		if in.Flow, in.Marks = e.specialFlow(w); in.Flow == isa.Invalid {
			return isa.Instruction{Len: 1, Flow: isa.Invalid}
		}
	}
	return in
}

func windowOn(code []byte, spare *window) *window {
	if len(code) >= len(spare) {
		return (*window)(code)
	}
	copy(spare[:], code)
	return spare
}

func (w *window) relative(offset uint8, end uint64, use isa.Use) isa.Relative {
	distance := int32(binary.LittleEndian.Uint32(w[offset&15:]))
	return isa.Relative{Target: end + uint64(distance), Use: use, Position: 8 * offset, Width: 32}
}

func branchFlow(opcode uint16) isa.Flow {
	switch opcode {
	case 0xe8:
		return isa.Call
	case 0xe9, 0xeb:
		return isa.Jump
	}
	return isa.Branch
}

// special holds the opcodes that need a closer look, so that the others cost one load.
var special = [jumpAbsolute + 1]bool{
	0x90: true, 0xc2: true, 0xc3: true, 0xc7: true, 0xca: true, 0xcb: true, 0xcc: true, 0xcf: true, 0xf4: true, 0xfe: true, 0xff: true,
	0x107: true, 0x10b: true, 0x11e: true, 0x11f: true, 0x135: true, 0x1b9: true, 0x1ff: true, jumpAbsolute: true,
}

func (e *encoding) specialFlow(w *window) (isa.Flow, isa.Marks) {
	switch e.opcode {
	case 0x90, 0x11f: // NOP, unless it is PAUSE or an exchange with r8
		if e.prefixes&repeat == 0 && (e.opcode != 0x90 || e.rex&(rexB|rexB4) == 0) {
			return isa.Next, isa.Padding
		}
	case 0xc2, 0xc3, 0xca, 0xcb, 0xcf, 0x107, 0x135: // RET, IRET, SYSRET, SYSEXIT
		return isa.Return, 0
	case 0xcc:
		return isa.Trap, isa.Padding | isa.Resumes
	case 0xf4: // HLT ends _start, but a kernel wakes from it
		return isa.Trap, isa.Resumes
	case 0x10b, 0x1b9, 0x1ff: // UD2, UD1, UD0
		return isa.Trap, 0
	case 0x11e:
		if e.prefixes&repeat != 0 && w[e.modRM&31] == 0xfa { // ENDBR64
			return isa.Next, isa.CallPad | isa.JumpPad
		}
	case jumpAbsolute:
		return isa.IndirectJump, isa.Untracked
	case 0xfe:
		if e.extension(w) > 1 {
			return isa.Invalid, 0
		}
	case 0xff:
		flow := [8]isa.Flow{2: isa.IndirectCall, isa.IndirectCall, isa.IndirectJump, isa.IndirectJump, 7: isa.Invalid}[e.extension(w)]
		if flow != isa.Next && e.prefixes&noTrack != 0 {
			return flow, isa.Untracked
		}
		return flow, 0
	}
	return isa.Next, 0
}
