package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/disasm"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// A miss is an error only if the code that its edge should lead to is found elsewhere in the output,
// and the place that it does lead to is something else. Otherwise the code has changed.

// overrides are guesses at the fault, under which a function is walked again.
type overrides struct {
	// banned edges are taken to be wrong, though the code there starts as it should.
	banned []link
	// forgiven pairs are taken to match, though a constant or a condition differs.
	forgiven []pair
}

func (o *overrides) forgives(p pair) bool { return slices.Contains(o.forgiven, p) }

// occupancy is what a walk has accounted for in the output, in address order.
type occupancy struct {
	// count is how many pairs it was made from.
	count    int
	paired   []uint64
	inserted []flow.Range
}

// taken makes the occupancy again only if the walk has moved since.
func (w *walker) taken() *occupancy {
	o := &w.occupied
	if o.count == len(w.pairs) && len(o.inserted) == len(w.inserted) {
		return o
	}
	o.count, o.paired, o.inserted = len(w.pairs), o.paired[:0], o.inserted[:0]
	for _, p := range w.pairs {
		o.paired = append(o.paired, p.new)
	}
	for _, s := range w.inserted {
		o.inserted = append(o.inserted, s.Range)
	}
	slices.Sort(o.paired)
	o.inserted, w.fuel = disjoint(o.inserted), w.fuel-len(w.pairs)/4
	return o
}

func (o *occupancy) pairsAny(r flow.Range) bool {
	i, _ := slices.BinarySearch(o.paired, r.Start)
	return i < len(o.paired) && o.paired[i] < r.End
}

// newFunction returns the graph of the output's function at an address, or nil.
func (w *walker) newFunction(address uint64) *flow.Graph {
	code := w.new.Code()
	f, _ := code.At(address)
	if f == nil {
		return nil
	} else if w.newBuilder == nil {
		w.newBuilder = code.NewBuilder()
	}
	if w.newBuilder.Function != f {
		w.fuel -= len(w.newBuilder.Build(f).Instructions)
	}
	return &w.newBuilder.Graph
}

// candidates lists the instructions in and around the code that has been paired, the unpaired ones first.
func (w *walker) candidates() []uint64 {
	occupied, functions := w.taken(), []uint64{w.entry}
	isPaired := func(address uint64) bool { return occupied.pairsAny(span(address, 1)) }
	w.fuel -= len(w.edges)
	for i := range w.edges {
		if f, _ := w.new.Code().At(w.edges[i].new); f != nil && isPaired(w.edges[i].new) && !slices.Contains(functions, f.Entry()) {
			functions = append(functions, f.Entry())
		}
	}
	var free, taken []uint64
	for i, address := range functions {
		g := w.newFunction(address)
		if g == nil || i > 0 && g.Function.Parts[0].Contains(w.entry) {
			continue
		}
		for k := range g.Instructions {
			switch in := &g.Instructions[k]; {
			case in.Flow == isa.Jump || isIdle(&in.Instruction):
			case isPaired(in.Address):
				taken = append(taken, in.Address)
			default:
				free = append(free, in.Address)
			}
		}
		w.fuel -= len(g.Instructions)
	}
	return append(free, taken...)
}

// startingLike returns the candidates that have the same bytes as an instruction of the original. Trying them first
// keeps the search for every case of a large table from being quadratic.
func (w *walker) startingLike(old uint64) []uint64 {
	if w.byBytes == nil {
		w.byBytes = map[string][]uint64{}
		for _, now := range w.candidates() {
			if code := w.new.code(now); len(code) > 0 {
				key := string(code[:w.machine.Decode(code, now).Len])
				w.byBytes[key] = append(w.byBytes[key], now)
			}
		}
	}
	if i := w.indexOf(w.settle(w.old, old)); i != none {
		return w.byBytes[string(w.oldBytes(i))]
	}
	return nil
}

// repair looks for the code that wrong and stale edges should have led to, and walks on from there.
func (w *walker) repair() {
	w.byBytes = nil
	for missed, stale := 0, 0; w.fuel > 0 && (missed < len(w.misses) || stale < len(w.stale)); {
		var e edge
		if missed < len(w.misses) {
			e, missed = w.edges[w.misses[missed].edge], missed+1
		} else {
			e, stale = w.edges[w.stale[stale]], stale+1
		}
		if !e.guessed && e.via != viaSymbol && w.holds(e.old) && w.pairedWith(e.old) == unknown && !w.search(e.old) && e.new != e.old {
			return // the code has changed, and looking for the rest would be in vain
		}
	}
}

// search pairs an address with the candidate from which the walk goes best.
func (w *walker) search(old uint64) bool {
	before, further := w.mark(), len(w.further)
	try := func(now uint64) (cost int, fits bool) {
		w.addEdge(link{old: old, new: now, at: now, via: viaSymbol}, none)
		if w.drain(); len(w.misses) > before.misses && int(w.misses[before.misses].edge) == before.edges {
			return 0, false
		}
		w.close()
		return len(w.misses) - before.misses + len(w.faults) - before.faults + min(len(w.further)-further, 1), w.pairedWith(old) != unknown
	}
	best, least := unknown, 0
	isFound := func(now uint64) bool {
		if w.fuel < 0 {
			return true
		}
		cost, fits := try(now)
		if fits && cost == 0 {
			return true
		} else if w.undo(before); fits && (best == unknown || cost < least) {
			best, least = now, cost
		}
		return false
	}
	if slices.ContainsFunc(w.startingLike(old), isFound) || slices.ContainsFunc(w.candidates(), isFound) {
		return w.fuel >= 0
	}
	if best != unknown {
		try(best)
	}
	return best != unknown
}

// isConclusive reports whether a miss is shown to be a wrong edge.
func (w *walker) isConclusive(m miss) bool {
	e := &w.edges[m.edge]
	if e.guessed || e.via == viaSymbol || w.pairedWith(e.old) == unknown {
		return false
	}
	landing := w.settle(w.new, e.new)
	if w.isVoid(w.new, landing) || w.taken().pairsAny(span(landing, 1)) || covers(w.taken().inserted, landing) {
		return true
	}
	g := w.newFunction(landing)
	if g == nil || !w.isPart(g.Function) {
		return true
	}
	i := g.InstructionAt(landing)
	return i < 0 || g.Instructions[i].Address != landing || e.size != 0 && !w.mayInsert
}

// isPart reports whether a function of the output holds any paired instruction.
func (w *walker) isPart(f *flow.Function) bool {
	return slices.ContainsFunc(f.Parts, func(part flow.Part) bool { return w.taken().pairsAny(part.Range) })
}

// culprits returns the links that the misses are blamed on, each once and in address order.
// A jump that serves some other edge well, or is another function's, is innocent: the edge that led to it is wrong.
func (w *walker) culprits() (all []link) {
	if len(w.misses) == 0 {
		return nil
	}
	failed, serves := map[int32]bool{}, map[uint64]bool{}
	for _, m := range w.misses {
		e := m.edge
		for failed[e] = true; w.edges[e].hops > 0; failed[e] = true {
			e = w.edges[e].parent
		}
	}
	for i := range w.edges {
		if e := &w.edges[i]; e.via == viaBranch && !failed[int32(i)] {
			serves[e.at] = true
		}
	}
	w.fuel -= len(w.edges)
	for _, m := range w.misses {
		e := &w.edges[m.edge]
		for e.hops > 0 && (serves[e.at] || w.isForeign(e.at)) && w.edges[e.parent].via != viaSymbol {
			e = &w.edges[e.parent]
		}
		all = append(all, e.link)
	}
	slices.SortStableFunc(all, func(a, b link) int { return cmp.Compare(a.at, b.at) })
	return slices.CompactFunc(all, func(a, b link) bool { return a.at == b.at && a.via == b.via })
}

func (w *walker) isForeign(address uint64) bool {
	f, _ := w.new.Code().At(address)
	return f != nil && !w.isPart(f)
}

// score orders explanations: the fewer faults that one needs, the likelier it is.
func (w *walker) score() [3]int {
	inconclusive := slices.ContainsFunc(w.misses, func(m miss) bool { return !w.isConclusive(m) })
	score := [3]int{0, len(w.culprits()) + len(w.forgiven) + len(w.faults), len(w.further)}
	if inconclusive {
		score[0] = 1
	}
	return score
}

// How far the search for a better explanation goes.
const maxGuesses, maxSuspects, maxAncestors = 2, 3, 8

// diagnose looks for the edge or the instruction that is really at fault. A wrong
// edge may lead to code that starts as the right code does, and differs only further on.
func (w *walker) diagnose() {
	best, kept := w.score(), overrides{}
	for range maxGuesses {
		if len(w.misses) == 0 || best[0] == 0 && best[1] == 1 && best[2] == 0 {
			return
		}
		improved := false
		for _, guess := range w.guesses() {
			if w.overrides = guess; w.fuel < w.reserve {
				break
			}
			w.attempt(true)
			if score := w.score(); score[0] == 0 && slices.Compare(score[:], best[:]) < 0 {
				best, kept, improved = score, guess, true
			}
		}
		w.overrides, w.fuel = kept, max(w.fuel, w.reserve)
		if w.attempt(true); !improved {
			return
		}
	}
}

func (w *walker) guesses() (all []overrides) {
	var suspects []link
	for _, m := range w.misses[:min(len(w.misses), maxSuspects)] {
		if i := w.indexOf(m.old); i != none && w.mayForgive(pair{i, m.new}) {
			all = append(all, overrides{w.banned, append(slices.Clip(w.forgiven), pair{i, m.new})})
		}
		if old := w.edges[m.edge].old; w.holds(old) && w.pairedWith(old) == unknown {
			continue
		}
		for up, e := 0, w.edges[m.edge].parent; e != none && up < maxAncestors; up, e = up+1, w.edges[e].parent {
			if l := w.edges[e].link; l.via > viaFallThrough && !slices.Contains(suspects, l) {
				suspects, all = append(suspects, l), append(all, overrides{append(slices.Clip(w.banned), l), w.forgiven})
			}
		}
	}
	return all
}

// mayForgive reports whether two instructions differ in no more than a condition, or a constant that is not part of an address.
func (w *walker) mayForgive(p pair) bool {
	code := w.new.code(p.new)
	if len(code) == 0 {
		return false
	}
	was, is := &w.g.Instructions[p.index], w.machine.Decode(code, p.new)
	if was.Flow != is.Flow || was.Flow == isa.Branch {
		return was.Flow == is.Flow
	}
	s := w.old.ELF.SectionAt(was.Address)
	for range w.old.Relocations().Between(s, was.Address-s.Addr, was.End()-s.Addr) {
		if was.Use == isa.NoField {
			return false
		}
	}
	return w.machine.Match(w.oldBytes(p.index), code[:is.Len]) == isa.OtherNumbers
}

// explainMisses turns the misses into faults, or returns why the function is not verified.
func (w *walker) explainMisses() *fault {
	c := w.comparison
	if w.fuel < 0 && len(w.misses) == 0 {
		return w.unverified("it is too intricate", w.entry, func() string {
			return fmt.Sprintf("the limit of %d steps for each instruction was reached", fuelPerInstruction)
		})
	} else if len(w.misses) > 0 && w.mustBeRigid && w.hasMoved() {
		return w.notUnderstood()
	}
	for _, m := range w.misses {
		if l := w.edges[m.edge].link; l.guessed {
			return new(w.doubted(l, mayBeTable))
		} else if !w.isConclusive(m) {
			return w.unverified("its instructions have changed", m.new, func() string { return c.contrast(m.old, m.new) })
		}
	}
	if t := w.unreadTable(); t != nil {
		address := t.Address
		return w.unverified("a jump table could not be followed", w.entry, func() string { return fmt.Sprintf("the base of the table at %#x was not found", address) })
	}
	for _, l := range w.culprits() {
		rule := wrongTarget
		if l.via == viaLandingPad {
			rule = changedHandler
		} else if l.new == l.old && w.holds(l.old) && w.isVoid(w.new, l.new) {
			rule = goneTarget
		}
		w.faults = append(w.faults, w.misled(rule, l, w.counterpart(l.old)))
	}
	for _, p := range w.forgiven {
		old := w.g.Instructions[p.index].Address
		w.faults = append(w.faults, fault{changedInstruction, "", func() finding.Place { return c.place(p.new, "%s", c.contrast(old, p.new)) }})
	}
	return nil
}

// contrast spells the instructions that differ.
func (c *comparison) contrast(old, now uint64) string {
	return fmt.Sprintf("has `%s`, where the original has `%s` at %s", c.spell(c.new, now), c.spell(c.old, old), c.old.name(old))
}

func (c *comparison) spell(m *image, address uint64) string {
	code := m.code(address)
	if len(code) == 0 {
		return "no code"
	}
	in := c.machine.Decode(code, address)
	speller := disasm.NewSpeller(c.machine.(isa.Printer), isa.ATT)
	text := speller.Append(nil, code, in, int64(in.Target-address-uint64(in.Len)),
		func(b []byte) []byte { return fmt.Appendf(b, "%#x", in.Target) })
	return strings.Join(strings.Fields(string(text)), " ")
}
