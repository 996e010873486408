package place

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// OldCode is what becomes of the code that a function leaves behind.
type OldCode uint8

const (
	// Bypassed code stays, behind a trampoline: a jump to the new body.
	Bypassed OldCode = iota
	// Intact code has no room for a trampoline.
	Intact
	// Undescribed code is bypassed by a trampoline for which its call-frame information is false. That is therefore blanked.
	Undescribed
)

// maxTrampoline bounds the size of a trampoline, and of the instructions that it overwrites.
const maxTrampoline = 64

// planOldCode decides, once the bodies have their addresses, what becomes of each old body.
func (m *Map) planOldCode(request Request) []refs.Pin {
	pins := make([][]refs.Pin, m.in.ELF.Env.Workers())
	m.in.EachRun("", len(m.Order), func(worker, from, to int) {
		var scratch [maxTrampoline]byte
		for _, f := range m.Order[from:to] {
			jump, lastAt := m.AppendTrampoline(scratch[:0], f)
			switch {
			case jump == nil && f.PatchesTables():
				pins[worker] = append(pins[worker], f.Pin("its old entry has no room for a jump, and its tables cannot serve two bodies"))
			case jump == nil, f.FirstTarget < uint32(len(jump)) && !request.Survey.TrustsRelocations && !f.MustNotRun:
				f.OldCode = Intact
			case f.FirstFrameChange <= lastAt, request.TrapsOldCode:
				f.OldCode = Undescribed
			}
			if f.OldCode != Intact {
				f.TrampolineEnd = f.Function.Entry() + uint64(len(jump))
			}
			f.TakesAddress = request.Survey.TrustsRelocations && !request.Survey.Functions[f.Function.Index].KeepsAddress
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
		code, ok = m.appendVeneer(code, at, entry)
	}
	if !ok || !m.hasRoom(f, entry+uint64(len(code))) {
		return nil, 0
	}
	return code, uint32(len(code)) - uint32(in.Jump.Long)
}

// hasRoom reports whether all from a function's entry up to an address is its own code, or padding after that.
func (m *Map) hasRoom(f *Function, end uint64) bool {
	in, main := m.in, f.Function.Parts[0].Range
	if len(f.Data) > 0 && f.Data[0].Start < end && f.Data[0].End > main.Start {
		return false
	} else if end <= main.End {
		return true
	}
	gap := flow.Range{Start: main.End, End: min(in.NextPart(main.End), in.ELF.SectionAt(main.Start).End())}
	for text := in.Code.Bytes(gap); gap.Start < end; {
		if len(text) == 0 {
			return false
		}
		filler := in.Machine.Decode(text, gap.Start)
		if !filler.Marks.Has(isa.Padding) {
			return false
		}
		text, gap.Start = text[filler.Len:], gap.Start+uint64(filler.Len)
	}
	return len(in.Code.DataIn(flow.Range{Start: main.End, End: end})) == 0
}

// MayRun reports whether the input's code at an address can still run.
func (m *Map) MayRun(old uint64) bool {
	f := m.Holding(old)
	return f == nil || f.OldCode == Intact
}
