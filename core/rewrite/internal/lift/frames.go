package lift

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/unwind"
)

// frameReader evaluates a function's FDEs into rows, and reads its exception tables.
type frameReader struct {
	evaluator unwind.Rows
	lsda      unwind.LSDA
	// rules holds the rules for registers of all the rows.
	rules []unwind.Rule
}

func (r *frameReader) read(s subject) error { return r.readTable(s, s.in.FramesOf(s.Graph.Function)) }

// readSeparate comes before read. A debug file never changes the code, so rows that cannot be read leave the function without any.
func (r *frameReader) readSeparate(s subject) {
	if s.in.SeparateFrames == nil {
		return
	}
	if r.readTable(s, s.in.SeparateFrames) != nil {
		s.Frames.CIE = nil
	}
	s.Frames, s.SeparateFrames = s.SeparateFrames, s.Frames
}

func (r *frameReader) readTable(s subject, table *unwind.Table) error {
	function, frames := s.Graph.Function, &s.Frames
	if table == nil {
		return nil
	}
	r.rules = r.rules[:0]
	for _, part := range function.Parts {
		for _, index := range table.Within(part.Start, part.End) {
			fde := &table.FDEs[index]
			if len(frames.Rows) > 0 && frames.Rows[len(frames.Rows)-1].End == fde.End {
				continue // folded functions may each have kept their FDE
			}
			if err := r.readFDE(s, fde, part.Range); err != nil {
				return err
			}
		}
	}
	if len(function.Parts) > 1 {
		sortRows(frames)
		describeErratumPatches(s)
	}
	slices.SortStableFunc(frames.CallSites, func(x, y unwind.CallSite) int { return cmp.Compare(x.Start, y.Start) })
	first := s.Graph.Instructions
	for len(first) > 1 && first[0].Marks.Has(isa.Padding) {
		first = first[1:]
	}
	if frames.HasFrameAt(first[0].Address) {
		return errors.New("its stack frame is already set up at its entry, so it is a part of some unknown function")
	}
	return nil
}

func sortRows(frames *ir.Frames) {
	slices.SortFunc(frames.Rows, func(x, y unwind.Row) int { return cmp.Compare(x.Start, y.Start) })
}

// describeErratumPatches gives an instruction that a linker has moved out to a patch the row of the place that it came from.
func describeErratumPatches(s subject) {
	var patches []unwind.Row
	for _, part := range s.Graph.Function.Parts[1:] {
		site, isPatch := s.in.Code.PatchSite(part.Range)
		if at := s.Frames.RowAt(site); isPatch && at != ir.None && s.Frames.RowAt(part.Start) == ir.None {
			row := s.Frames.Rows[at]
			row.Start, row.End = part.Start, part.End
			patches = append(patches, row)
		}
	}
	s.Frames.Rows = append(s.Frames.Rows, patches...)
	sortRows(&s.Frames)
}

func (r *frameReader) readFDE(s subject, fde *unwind.FDE, part flow.Range) error {
	frames := &s.Frames
	cie, known := fde.CIE, cmp.Or(frames.CIE, fde.CIE)
	switch {
	case cie.Signal:
		return errors.New("it is a signal trampoline, which unwinders recognise by its bytes")
	case fde.Start < part.Start || fde.End > part.End && s.in.NextPart(part.End) < fde.End:
		return errors.New("it shares an FDE with other code")
	case !canShareCIE(cie, known):
		return errors.New("its parts have CIEs that do not agree")
	}
	if frames.CIE = known; known.Personality.Address == 0 && cie.Personality.Address != 0 || fde.LSDA != 0 {
		frames.CIE = cie
	}
	for r.evaluator.Reset(fde); r.evaluator.Next(); {
		row, first := r.evaluator.Row, len(r.rules)
		if ir.UsesRegister(&row, s.in.Idioms.PositionRegister) {
			return errors.New("its call-frame information depends on the program counter")
		}
		r.rules = append(r.rules, row.Registers...)
		row.Registers = r.rules[first:]
		frames.Rows = append(frames.Rows, row)
		noteChange(s, row.Start)
	}
	if err := r.evaluator.Err(); err != nil {
		return fmt.Errorf("its call-frame information is damaged: %w", err)
	}
	return r.readLSDA(s, fde)
}

func canShareCIE(x, y *unwind.CIE) bool {
	samePersonality := x.Personality.Address == y.Personality.Address || x.Personality.Address == 0 || y.Personality.Address == 0
	return samePersonality && x.KeyB == y.KeyB && x.TaggedStack == y.TaggedStack && x.ReturnRegister == y.ReturnRegister
}

func noteChange(s subject, address uint64) {
	if main := s.Graph.Function.Parts[0].Range; address != main.Start && main.Contains(address) {
		s.Frames.FirstChange = min(s.Frames.FirstChange, uint32(address-main.Start))
	}
}

func (r *frameReader) readLSDA(s subject, fde *unwind.FDE) error {
	frames := &s.Frames
	if fde.LSDA == 0 { // every exception passes through this part, and a table that is shared with another part has to say so
		frames.CallSites = append(frames.CallSites, unwind.CallSite{Start: fde.Start, End: fde.End})
		return nil
	}
	if frames.Handlers == nil {
		frames.Handlers = new(unwind.Handlers)
	}
	err, covered := r.lsda.Read(fde), fde.Start
	for _, site := range r.lsda.CallSites {
		if site.Start < covered || site.LandingPad != 0 && s.BlockAt(site.LandingPad) <= 0 {
			return s.FailAt("its exception table is out of order, or has a landing pad that does not start a block", site.Start)
		}
		if covered = site.End; err == nil {
			site.Action, err = frames.Handlers.Adopt(&r.lsda, site.Action)
		}
		frames.CallSites = append(frames.CallSites, site)
		noteChange(s, site.Start)
		noteChange(s, site.End)
	}
	if err != nil {
		return fmt.Errorf("its exception table cannot be moved: %w", err)
	}
	isRelocated := func(slot uint64) bool {
		if slot == 0 {
			return false
		}
		_, ok := s.in.Relocations.DynamicAt(slot)
		return ok
	}
	hasRelocatedType := slices.ContainsFunc(frames.Handlers.Types, func(p unwind.Pointer) bool { return isRelocated(p.Slot) })
	if hasRelocatedType || r.lsda.PadBase == 0 && isRelocated(r.lsda.PadBaseSlot) {
		return errors.New("the loader fills in a part of its exception table")
	}
	return nil
}
