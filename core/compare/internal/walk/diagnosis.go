package walk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// diagnosis decides what a walk's mismatches mean. One is an error only if the code that its edge should lead to is found elsewhere
// in the output, and the place that it does lead to is something else. Otherwise the code has changed, and is not verified.
type diagnosis struct {
	w *Walker
	overrides
	// reserve is the fuel that is kept for the last attempt.
	reserve    int
	occupied   occupancy
	newBuilder *flow.Builder
	// byBytes has the candidates of one repair by their first instructions.
	byBytes map[string][]uint64
}

func (d *diagnosis) reset() { d.overrides, d.reserve = overrides{}, d.w.Fuel/2 }

// overrides are guesses at the fault, under which a function is walked again.
type overrides struct {
	// banned edges are taken to be wrong, though the code there starts as it should.
	banned []image.Reference
	// forgiven pairs are taken to match, though a constant or a condition differs.
	forgiven []pair
}

func (o *overrides) forgives(p pair) bool { return slices.Contains(o.forgiven, p) }

// isConclusive reports whether a mismatch is shown to be a wrong edge.
func (d *diagnosis) isConclusive(m mismatch) bool {
	w := d.w
	e := &w.edges[m.edge]
	if e.Guessed || e.Kind == image.BySymbol || d.pairedWith(e.Old) == image.Unknown {
		return false
	}
	landing := w.New.FinalTarget(e.New)
	if w.New.Traps(landing) || d.taken().pairsAny(image.Span(landing, 1)) || d.taken().inserted.Covers(landing) {
		return true
	}
	g := d.newFunction(landing)
	if g == nil || !d.isPart(g.Function) {
		return true
	}
	i := g.InstructionAt(landing)
	return i < 0 || g.Instructions[i].Address != landing || e.Size != 0 && !w.MayInsert
}

// isPart reports whether a function of the output holds any paired instruction.
func (d *diagnosis) isPart(f *flow.Function) bool {
	return slices.ContainsFunc(f.Parts, func(part flow.Part) bool { return d.taken().pairsAny(part.Range) })
}

// culprits returns the references that the mismatches are blamed on, each once and in address order.
// A jump that is right for some other edge, or belongs to another function, is not to blame: the edge that led to it is.
func (d *diagnosis) culprits() (all []image.Reference) {
	w := d.w
	if len(w.mismatches) == 0 {
		return nil
	}
	failed, serves := map[int32]bool{}, map[uint64]bool{}
	for _, m := range w.mismatches {
		e := m.edge
		for failed[e] = true; w.edges[e].jumps > 0; failed[e] = true {
			e = w.edges[e].parent
		}
	}
	for i := range w.edges {
		if e := &w.edges[i]; e.Kind == image.ByBranch && !failed[int32(i)] {
			serves[e.At] = true
		}
	}
	w.Fuel -= len(w.edges)
	for _, m := range w.mismatches {
		e := &w.edges[m.edge]
		for e.jumps > 0 && (serves[e.At] || d.isForeign(e.At)) && w.edges[e.parent].Kind != image.BySymbol {
			e = &w.edges[e.parent]
		}
		all = append(all, e.Reference)
	}
	slices.SortStableFunc(all, func(a, b image.Reference) int { return cmp.Compare(a.At, b.At) })
	return slices.CompactFunc(all, func(a, b image.Reference) bool { return a.At == b.At && a.Kind == b.Kind })
}

func (d *diagnosis) isForeign(address uint64) bool {
	f, _ := d.w.New.Code().At(address)
	return f != nil && !d.isPart(f)
}

// score orders explanations, the likeliest first: by whether it is conclusive, by its faults, and by the code that it needs duplicated.
func (d *diagnosis) score() [3]int {
	inconclusive := slices.ContainsFunc(d.w.mismatches, func(m mismatch) bool { return !d.isConclusive(m) })
	score := [3]int{0, len(d.culprits()) + len(d.forgiven) + len(d.w.Faults), len(d.w.duplicates)}
	if inconclusive {
		score[0] = 1
	}
	return score
}

// How far the search for a better explanation goes.
const maxGuesses, maxSuspects, maxAncestors = 2, 3, 8

// improve looks for the edge or the instruction that is really at fault. A wrong
// edge may lead to code that starts as the right code does, and differs only further on.
func (d *diagnosis) improve() {
	w := d.w
	best, kept := d.score(), overrides{}
	for range maxGuesses {
		if len(w.mismatches) == 0 || best[0] == 0 && best[1] == 1 && best[2] == 0 {
			return
		}
		improved := false
		for _, guess := range d.guesses() {
			if d.overrides = guess; w.Fuel < d.reserve {
				break
			}
			w.attempt(true)
			if score := d.score(); score[0] == 0 && slices.Compare(score[:], best[:]) < 0 {
				best, kept, improved = score, guess, true
			}
		}
		d.overrides, w.Fuel = kept, max(w.Fuel, d.reserve)
		if w.attempt(true); !improved {
			return
		}
	}
}

func (d *diagnosis) guesses() (all []overrides) {
	w := d.w
	var suspects []image.Reference
	for _, m := range w.mismatches[:min(len(w.mismatches), maxSuspects)] {
		if i := w.IndexOf(m.old); i != image.None && d.mayForgive(pair{i, m.new}) {
			all = append(all, overrides{d.banned, append(slices.Clip(d.forgiven), pair{i, m.new})})
		}
		if old := w.edges[m.edge].Old; w.Holds(old) && d.pairedWith(old) == image.Unknown {
			continue
		}
		for up, e := 0, w.edges[m.edge].parent; e != image.None && up < maxAncestors; up, e = up+1, w.edges[e].parent {
			if ref := w.edges[e].Reference; ref.Kind > image.ByFallThrough && !slices.Contains(suspects, ref) {
				suspects, all = append(suspects, ref), append(all, overrides{append(slices.Clip(d.banned), ref), d.forgiven})
			}
		}
	}
	return all
}

// mayForgive reports whether two instructions differ in no more than a condition, or a constant that is not part of an address.
func (d *diagnosis) mayForgive(p pair) bool {
	w := d.w
	code := w.New.Text(p.new)
	if len(code) == 0 {
		return false
	}
	was, is := &w.Graph.Instructions[p.index], w.Machine.Decode(code, p.new)
	if was.Flow != is.Flow || was.Flow == isa.Branch {
		return was.Flow == is.Flow
	}
	s := w.Old.ELF.SectionAt(was.Address)
	for range w.Old.Relocations().Between(s, was.Address-s.Addr, was.End()-s.Addr) {
		if was.Use == isa.NoField {
			return false
		}
	}
	return w.Machine.Match(w.BytesOf(p.index), code[:is.Len]) == isa.OtherNumbers
}

// explain turns the mismatches into faults, or returns why the function is not verified.
func (d *diagnosis) explain() *fault.Fault {
	w, files := d.w, d.w.Files
	if w.Fuel < 0 && len(w.mismatches) == 0 {
		limit := fmt.Sprintf("the limit of %d steps for each instruction was reached", original.FuelPerInstruction)
		return w.unverified("it is too intricate", w.entry, limit)
	} else if len(w.mismatches) > 0 && w.Hidden != nil && w.hasMoved() {
		return checks{w}.hiddenPaths()
	}
	for _, m := range w.mismatches {
		if r := w.edges[m.edge].Reference; r.Guessed {
			return new(fault.Doubt(files, r, mayBeTable))
		} else if !d.isConclusive(m) {
			detail := func() string { return files.Contrast(m.old, m.new) }
			return new(fault.Unverified(files, w.Func, m.new, "its instructions have changed", detail))
		}
	}
	var unread *fault.Fault
	w.eachDispatched(func(table int32) {
		if unread == nil && !w.tables.IsRead(table) {
			detail := fmt.Sprintf("the base of the table at %#x was not found", w.Graph.Tables[table].Address)
			unread = w.unverified("a jump table could not be followed", w.entry, detail)
		}
	})
	if unread != nil {
		return unread
	}
	for _, r := range d.culprits() {
		rule := fault.WrongTarget
		if r.Kind == image.ByLandingPad {
			rule = fault.ChangedHandler
		} else if r.New == r.Old && w.Holds(r.Old) && w.New.Traps(r.New) {
			rule = fault.GoneTarget
		}
		w.operands.Misdirected(rule, r, d.counterpart(r.Old))
	}
	for _, p := range d.forgiven {
		w.Faults = append(w.Faults, fault.Contrast(files, fault.ChangedInstruction, "", w.addressOf(p.index), p.new))
	}
	return nil
}
