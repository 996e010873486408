package compare

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

func hidesTargets(d flow.Doubt) bool {
	return d.Reason != flow.OverPrefix && d.Reason != flow.RunsOffEnd && d.Reason != flow.ForeignLandingPad
}

// shifts returns how far each part has moved, going by the first pair in it.
func (w *walker) shifts() map[*flow.Part]uint64 {
	shifts := map[*flow.Part]uint64{&w.f.Parts[0]: w.entry - w.f.Entry()}
	if w.holds(w.entry) {
		for i := range w.f.Parts {
			shifts[&w.f.Parts[i]] = 0
		}
	}
	for _, p := range w.pairs {
		old := w.g.Instructions[p.index].Address
		if _, part := w.code.At(old); len(shifts) < len(w.f.Parts) {
			if _, known := shifts[part]; !known {
				shifts[part] = p.new - old
			}
		}
	}
	return shifts
}

// seedEveryBlock expects each block, reachable or not, at its old distance from the start of its part.
func (w *walker) seedEveryBlock() {
	shifts := w.shifts()
	for i := range w.g.Blocks {
		start := w.g.Blocks[i].Start
		if _, part := w.code.At(start); w.newOf[w.g.Blocks[i].First] == unknown {
			if shift, known := shifts[part]; known {
				w.addEdge(link{old: start, new: start + shift, at: start + shift, via: viaSymbol}, none)
			}
		}
	}
	w.close()
}

// checkRigid requires a function that is not fully understood to keep its inner layout.
func (w *walker) checkRigid() *fault {
	if !w.mustBeRigid {
		return nil
	}
	shifts := w.shifts()
	isRigid := len(shifts) == len(w.f.Parts) && !slices.ContainsFunc(w.pairs, func(p pair) bool {
		old := w.g.Instructions[p.index].Address
		_, part := w.code.At(old)
		return p.new-old != shifts[part]
	})
	for _, data := range w.g.Data {
		_, part := w.code.At(data.Start)
		isRigid = isRigid && bytes.Equal(w.old.bytes(data), w.new.bytes(span(data.Start+shifts[part], data.Size())))
	}
	if isRigid {
		return nil
	}
	return w.notUnderstood()
}

func (w *walker) notUnderstood() *fault {
	d, old := w.g.Doubts[slices.IndexFunc(w.g.Doubts, hidesTargets)], w.old
	return w.unverified("its layout has changed, and not all its paths are known", w.entry, func() string {
		return fmt.Sprintf("in the original, %v at %s", d.Reason, old.name(d.At))
	})
}
