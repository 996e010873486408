package compare

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// Span is a run of instructions that follow each other in both files.
type Span struct{ Old, New flow.Range }

// Map returns where a function of the original is in the output, in the order of the old addresses.
// No-ops and jumps that one side lacks are in no span, and of a function that is not verified,
// only what was paired. It walks the function again, and is for one thread.
func (r *Result) Map(f *flow.Function) (spans []Span) {
	c := r.c
	if c.machine == nil || r.Functions[f.Index].Status == Unchanged {
		for _, part := range f.Parts {
			if r.Functions[f.Index].Status == Unchanged {
				spans = append(spans, Span{part.Range, part.Range})
			}
		}
		return spans
	}
	w := newWalker(c)
	w.walk(f, c.homes[f.Index].entry)
	pairs := slices.DeleteFunc(slices.Clone(w.pairs), func(p pair) bool { return w.isOldCopy(p.new) })
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(w.g.Instructions[a.index].Address, w.g.Instructions[b.index].Address), cmp.Compare(a.new, b.new))
	})
	for _, p := range pairs {
		was := &w.g.Instructions[p.index]
		next := Span{span(was.Address, uint64(was.Len)), span(p.new, uint64(c.machine.Decode(c.new.code(p.new), p.new).Len))}
		if last := len(spans) - 1; last >= 0 && spans[last].Old.End == next.Old.Start && spans[last].New.End == next.New.Start &&
			spans[last].Old.Size() == spans[last].New.Size() && !w.startsBlock(p.index) {
			spans[last].Old.End, spans[last].New.End = next.Old.End, next.New.End
		} else {
			spans = append(spans, next)
		}
	}
	return spans
}
