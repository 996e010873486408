package place

import (
	"slices"

	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// OldCode is what becomes of the code that a function leaves behind.
type OldCode uint8

const (
	// Bypassed code stays, behind a trampoline: a jump to the new body.
	Bypassed OldCode = iota
	// Intact code has no room for a trampoline, and needs none.
	Intact
	// Overwritten code has made way for a hot fragment.
	Overwritten
	// Undescribed code is bypassed by a trampoline for which its call-frame information is false. That is therefore blanked.
	Undescribed
)

// maxTrampoline bounds the size of a trampoline, and of the instructions that it overwrites.
const maxTrampoline = 64

// planOldCode decides, once the bodies have their addresses, what becomes of each old body.
func (m *Map) planOldCode(request Request) []refs.Pin {
	pins := make([][]refs.Pin, m.in.ELF.Env.Workers())
	allReach := m.in.Machine.Reaches(m.in.Base(), m.Code.End)
	m.in.EachRun("", len(m.Order), func(worker, from, to int) {
		var scratch [maxTrampoline]byte
		for _, f := range m.Order[from:to] {
			if f.Way == asm.InPlace {
				f.OldCode = Overwritten
				continue
			}
			// A trampoline that nothing is known to need is still written where it fits, for the sake of any branch that was not found.
			isNeeded := f.Way == asm.BehindTrampoline || request.Survey.Functions[f.Function.Index].NeedsTrampoline || !allReach
			trampoline, lastAt := m.AppendTrampoline(scratch[:0], f)
			switch {
			case trampoline == nil && (isNeeded || f.PatchesTables()):
				pins[worker] = append(pins[worker], f.Pin("its old entry has no room for a jump to the new code"))
			case trampoline == nil:
				f.OldCode = Intact
			case f.FirstFrameChange <= lastAt, request.TrapsOldCode:
				f.OldCode = Undescribed
			}
			if trampoline != nil && (isNeeded || !request.TrapsOldCode) {
				f.TrampolineEnd = f.Function.Entry() + uint64(len(trampoline))
			}
		}
	})
	return slices.Concat(pins...)
}

// AppendTrampoline appends the code for a function's old entry, and returns the offset of its last instruction.
// The result is nil if it does not fit.
func (m *Map) AppendTrampoline(code []byte, f *Function) (_ []byte, lastAt uint32) {
	in, entry := m.in, f.Function.Entry()
	first := in.Machine.Decode(in.Code.Bytes(f.Function.Parts[0].Range), entry)
	if first.Marks.Has(isa.CallPad) && (in.NeedsLandingPads || !first.Marks.Has(isa.Signs)) {
		code = append(code, in.Idioms.CallPad...)
	}
	var ok bool
	if at := entry + uint64(len(code)); in.Machine.Reaches(at, f.At[asm.Hot]) {
		code, ok = m.appendJump(code, at, f.At[asm.Hot])
	} else {
		code, ok = m.appendVeneer(code, at, entry, f.At[asm.Hot])
	}
	if !ok || len(code) > int(f.Room) {
		return nil, 0
	}
	return code, uint32(len(code)) - uint32(in.Jump.Long)
}

// MayRun reports whether the input's code at an address can still run.
func (m *Map) MayRun(old uint64) bool {
	f := m.Holding(old)
	return f == nil || f.OldCode == Intact
}
