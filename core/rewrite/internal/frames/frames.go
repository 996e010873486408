// Package frames writes the tables by which a stack is unwound through the new code.
//
// Write takes the placed functions and an address, and gives the exception tables, .eh_frame, .eh_frame_hdr and .sframe.
// Each is written whole, with the entries of the code that stays, since debuggers and unwinders read only one of each.
package frames

import (
	"fmt"
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/core/unwind"
)

// Tables are the new sections, in the order of their addresses.
type Tables struct {
	Exceptions, EHFrame, EHFrameHeader unwind.Section
	// SFrame has no name if the input has no such section, and no data if that could not be read.
	SFrame unwind.Section
	Notes  []string
	// Pins are the functions whose exception tables cannot be written.
	Pins []refs.Pin
}

// Write makes the tables for a file that has .eh_frame, from an address on.
func Write(in *input.File, m *place.Map, address uint64, trapsOldCode bool) (t Tables, err error) {
	const fdeHeaderSize = 24
	t.Exceptions = unwind.Section{Name: ".elfwright.gcc_except_table", Address: address}
	lsdas, room := make([][2]uint64, len(m.Order)), 0
	for i, f := range m.Order {
		for _, fragment := range asm.Fragments() {
			if room += len(f.Frames.Programs[fragment]) + fdeHeaderSize; f.Frames.Exceptions == nil || len(f.Bytes(fragment)) == 0 {
				continue
			}
			lsdas[i][fragment] = end(t.Exceptions)
			if err := appendLSDA(&t.Exceptions, f, fragment); err != nil {
				t.Pins = append(t.Pins, f.Pin(err.Error()))
			}
		}
	}
	w := unwind.NewWriter(in.Frames, elf.AlignUp(end(t.Exceptions), 8), room)
	for i, f := range m.Order {
		for _, fragment := range asm.Fragments() {
			if cie, r := f.Frames.CIE, f.Extent(fragment); cie != nil && !cie.IsDebug() && r.Size() > 0 {
				w.Add(cie, r.Start, r.End, lsdas[i][fragment], f.Frames.Programs[fragment])
			}
		}
		amendOldFDEs(w, in.Frames, f, trapsOldCode)
	}
	for fde := range Overwritten(in.Frames, m) {
		w.Remove(fde)
	}
	if t.EHFrame, t.EHFrameHeader, err = w.Finish(); err == nil {
		t.writeSFrame(in, m)
	}
	return t, err
}

func isOverwritten(f *place.Function) bool { return f != nil && f.OldCode == place.Overwritten }

// Overwritten yields the FDEs of one of the input's tables, which may be nil, whose code is no longer there.
func Overwritten(table *unwind.Table, m *place.Map) iter.Seq[*unwind.FDE] {
	return func(yield func(*unwind.FDE) bool) {
		for _, f := range m.Order {
			if table == nil || !isOverwritten(f) {
				continue
			}
			for _, part := range f.Function.Parts {
				for _, i := range table.Within(part.Start, part.End) {
					if !yield(&table.FDEs[i]) {
						return
					}
				}
			}
		}
	}
}

func end(s unwind.Section) uint64 { return s.Address + uint64(len(s.Data)) }

// amendOldFDEs keeps the description of an old body true: its trampoline may run on into the padding, and traps have no rows.
func amendOldFDEs(w *unwind.Writer, old *unwind.Table, f *place.Function, trapsOldCode bool) {
	for _, part := range f.Function.Parts {
		if f.OldCode != place.Undescribed && f.TrampolineEnd <= part.End {
			continue
		}
		for _, i := range old.Within(part.Start, part.End) {
			fde := &old.FDEs[i]
			holdsEntry := fde.Start == f.Function.Entry()
			if holdsEntry && fde.End == part.End && fde.End < f.TrampolineEnd {
				w.Extend(fde, f.TrampolineEnd)
			}
			if f.OldCode == place.Undescribed && (holdsEntry || trapsOldCode) {
				w.Blank(fde)
			}
		}
	}
}

// appendLSDA measures landing pads from the fragment's start if they all lie in it, and otherwise from just before the
// lowest, since an offset of 0 means no pad. The base itself is never 0, which libc++abi takes for an absent one.
func appendLSDA(s *unwind.Section, f *place.Function, fragment asm.Fragment) error {
	own, sites := f.Range(fragment), slices.Clone(f.Frames.Exceptions.CallSites[fragment])
	toAddress, lowest, needsBase := own.Start-uint64(f.Start(fragment)), ^uint64(0), false
	for i := range sites {
		site := &sites[i]
		if site.Start, site.End = site.Start+toAddress, site.End+toAddress; site.LandingPad != 0 {
			site.LandingPad = f.Address(uint32(site.LandingPad - 1))
			lowest = min(lowest, site.LandingPad)
			needsBase = needsBase || !own.Contains(site.LandingPad) || site.LandingPad == own.Start
		}
	}
	padBase := uint64(0)
	if needsBase {
		padBase = lowest - 1
	}
	return f.Frames.Exceptions.AppendLSDA(s, f.Frames.CIE, own.Start, padBase, sites)
}

// writeSFrame gives stack tracers the rows of the new code, if the input has them for the old.
func (t *Tables) writeSFrame(in *input.File, m *place.Map) {
	old := in.ELF.Section(".sframe")
	if old == nil || !old.IsLoaded() {
		return
	}
	t.SFrame = unwind.Section{Name: old.Name, Address: elf.AlignUp(end(t.EHFrameHeader), 8)}
	sframe, err := unwind.ReadSFrame(unwind.Section{Name: old.Name, Data: old.Bytes(), Address: old.Addr})
	if err != nil {
		t.Notes = append(t.Notes, fmt.Sprintf("%s was dropped, and .eh_frame describes all the code: %v", old.Name, err))
		return
	}
	table := unwind.ReadEHFrame(t.EHFrame, in.Frames.Target)
	sframe.Remove(func(start uint64) bool { return isOverwritten(m.Holding(start)) })
	for _, i := range table.ByAddress {
		if fde := &table.FDEs[i]; m.Code.Contains(fde.Start) || isOverwritten(m.Holding(fde.Start)) {
			sframe.Add(fde)
		}
	}
	t.SFrame.Data = sframe.Encode(t.SFrame.Address)
}

// DebugFrame returns the new contents of the input's .debug_frame, or nil if it needs no change.
// It gains the functions that only it describes.
func DebugFrame(in *input.File, m *place.Map) []byte {
	return updateDebugFrame(in.DebugFrames, m, func(f *place.Function) *asm.Frames { return &f.Frames })
}

// SeparateDebugFrame is DebugFrame for the separate debug file. It also counts the functions that lose their entries.
func SeparateDebugFrame(in *input.File, m *place.Map) (data []byte, lost int) {
	data = updateDebugFrame(in.SeparateFrames, m, func(f *place.Function) *asm.Frames {
		if main := f.Function.Parts[0]; f.SeparateFrames == nil && len(in.SeparateFrames.Within(main.Start, main.End)) > 0 {
			lost++
		}
		return f.SeparateFrames
	})
	return data, lost
}

// updateDebugFrame makes the FDEs of overwritten code cover nothing, and appends those of the new code.
func updateDebugFrame(table *unwind.Table, m *place.Map, framesOf func(*place.Function) *asm.Frames) (data []byte) {
	if table == nil {
		return nil
	}
	copied := func() []byte {
		if data == nil {
			data = slices.Clone(table.Data)
		}
		return data
	}
	for fde := range Overwritten(table, m) {
		fde.Void(copied())
	}
	for _, f := range m.Order {
		frames := framesOf(f)
		for _, fragment := range asm.Fragments() {
			if r := f.Extent(fragment); frames != nil && frames.CIE != nil && frames.CIE.IsDebug() && r.Size() > 0 {
				data = frames.CIE.AppendDebugFDE(copied(), r.Start, r.End, frames.Programs[fragment])
			}
		}
	}
	return data
}
