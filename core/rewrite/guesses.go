package rewrite

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
)

// call is a call or a jump from one function to the entry of another, by their indexes.
type call struct{ from, to int }

// isGuessed reports whether a function has neither a size nor an FDE, nor is an entry point.
func isGuessed(f *flow.Function) bool {
	return f.Parts[0].Measured && f.Parts[0].Origin != flow.FromEntry
}

// confirmGuesses tells functions from what merely reads as one. Hand-written assembly keeps constants among its
// code, and the jump at an old entry would change them. A guess is confirmed by a function symbol, by a
// pointer in data, by a call from known code, or by a call of its own that hits a known entry exactly.
func (r *Rewriter) confirmGuesses() {
	var confirmed []int
	confirm := func(f int) {
		if f != none && !r.standings[f].isCode {
			r.standings[f].isCode, confirmed = true, append(confirmed, f)
		}
	}
	functions := r.code.Functions
	for f := range functions {
		if r.standings[f].isCode {
			confirmed = append(confirmed, f)
		}
	}
	symbols := r.file.Symbols()
	if symbols.Len() == 0 {
		symbols = r.file.DynamicSymbols()
	}
	for i := range symbols.Len() {
		if s := symbols.At(i); s.IsFunction() && s.Size == 0 {
			confirm(r.code.Starting(s.Value))
		}
	}
	for _, n := range r.numbers {
		if f := r.code.Starting(n.to); f != none && !r.standings[f].isCode && flow.HoldsProgramData(r.file.SectionAt(n.from)) {
			confirm(f)
		}
	}
	for _, c := range r.calls {
		if !isGuessed(&functions[c.to]) {
			confirm(c.from)
		}
	}
	slices.SortFunc(r.calls, func(x, y call) int { return x.from - y.from })
	for len(confirmed) > 0 {
		from := confirmed[0]
		confirmed = confirmed[1:]
		for i := sort.Search(len(r.calls), func(i int) bool { return r.calls[i].from >= from }); i < len(r.calls) && r.calls[i].from == from; i++ {
			confirm(r.calls[i].to)
		}
	}
}
