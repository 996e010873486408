package walk

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// Status is what is known of one function. Package compare describes the values.
type Status uint8

const (
	NotVerified Status = iota
	Unchanged
	Verified
	Wrong
)

func (s Status) String() string {
	return [...]string{"not verified", "unchanged", "verified", "wrong"}[s]
}

// Works reports whether the code was shown to do what the original does.
func (s Status) Works() bool { return s == Unchanged || s == Verified }

// Outcome is the result of one walk.
type Outcome struct {
	Status Status
	// Moved means that some instruction has a new address, even if the entry has not.
	Moved bool
	// Details is nil for most functions, which have nothing to add.
	*Details
}

type Details struct {
	// Why is set if the status is NotVerified.
	Why    *fault.Fault
	Faults []fault.Fault
	// Open holds the references to other functions that are not simply calls of their counterparts.
	Open []image.Reference
	// TableData is the data that may differ between the files, because the walk has checked it as entries of jump tables.
	TableData []flow.Range
	// JumpSources are the original's words and instructions that name a place in the function for it to jump to.
	JumpSources []flow.Range
	// Slots and Tables count what was verified.
	Slots, Tables int
}

func (w *Walker) statusIfRight() Status {
	if w.mayHaveMoved() {
		return Verified
	}
	return Unchanged
}

// outcome copies out what the walk has found.
func (w *Walker) outcome(why *fault.Fault) Outcome {
	o, d := Outcome{Status: w.statusIfRight(), Moved: w.hasMoved()}, Details{Why: why}
	for _, f := range w.Faults {
		if d.Why == nil && f.Rule == fault.NotVerified && (o.Moved || f.Cause != fault.ComputesWithAddress) {
			d.Why = new(f)
		}
	}
	for _, f := range w.Faults {
		// What was paired in a function that could not be followed may have been paired wrongly.
		if f.Rule != fault.NotVerified && (d.Why == nil || f.Rule == fault.GoneTarget && w.isCounterpart()) {
			if d.Faults = append(d.Faults, f); f.Rule.Severity == finding.Error {
				o.Status = Wrong
			}
		}
	}
	if d.Why != nil {
		o.Status = NotVerified
	}
	if w.Graph != nil && len(w.Graph.Blocks) > 0 {
		w.listTables(&d, o.Status)
	}
	if d.Why != nil || len(d.Faults)+len(w.Open)+len(d.TableData)+len(d.JumpSources)+d.Slots > 0 {
		d.Open = slices.Clone(w.Open)
		o.Details = new(d)
	}
	return o
}

func (w *Walker) listTables(d *Details, status Status) {
	for i := range w.Graph.Tables {
		d.TableData = append(d.TableData, w.Graph.Tables[i].Range())
		if status == Verified && w.tables.IsRead(int32(i)) {
			d.Tables++
		}
	}
	d.JumpSources = slices.Concat(d.TableData, w.tables.Lookalikes)
	for i := 0; i < len(w.Graph.Labels) && w.HasGoto; i++ {
		d.JumpSources = append(d.JumpSources, image.Span(w.Graph.Labels[i].From, 1))
	}
	for i := range w.edges {
		if e := &w.edges[i]; e.Size != 0 && e.parent == image.None {
			if e.Guessed {
				d.TableData = append(d.TableData, image.Span(e.At, uint64(e.Size)))
			}
			if status.Works() && !w.isOldCopy(e.New) {
				d.Slots++
			}
		}
	}
}

// EachPair walks a function again, and yields its paired instructions in the order of their old addresses.
func (w *Walker) EachPair(f *flow.Function, incoming []image.Reference, yield func(old, now flow.Range, startsBlock bool)) {
	w.start(f, w.Counterparts[f.Index].Entry, incoming)
	w.walk()
	pairs := slices.DeleteFunc(slices.Clone(w.pairs), func(p pair) bool { return w.isOldCopy(p.new) })
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(w.addressOf(a.index), w.addressOf(b.index)), cmp.Compare(a.new, b.new))
	})
	for _, p := range pairs {
		old := image.Span(w.addressOf(p.index), uint64(w.Graph.Instructions[p.index].Len))
		yield(old, image.Span(p.new, uint64(w.New.Decode(p.new).Len)), w.StartsBlock(p.index))
	}
}
