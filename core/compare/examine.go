package compare

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// examine compares a function with the code at an address of the output.
func (w *walker) examine(f *flow.Function, entry uint64) outcome {
	w.undo(mark{})
	w.f, w.g, w.entry = f, nil, entry
	if entry == f.Entry() && entry == w.homes[f.Index].entry && w.sweep() {
		return w.outcome(nil)
	}
	return w.walk(f, entry)
}

// walk is examine without the short cut.
func (w *walker) walk(f *flow.Function, entry uint64) outcome {
	w.undo(mark{})
	w.f, w.g, w.entry = f, nil, entry
	h := &w.homes[f.Index]
	switch {
	case w.machine == nil:
		return w.outcome(w.unverified("its machine's instructions cannot be compared", entry, func() string { return "it has changed" }))
	case entry == h.entry && h.gone:
		return w.outcome(w.unverified("it was not found", entry, func() string { return "there is no code here, and nothing leads to another copy" }))
	}
	w.prepare(f, entry)
	if len(w.g.Blocks) == 0 {
		return w.outcome(w.unverified("it has no instructions to compare", entry, func() string { return "it has changed or moved" }))
	}
	mayDiagnose := entry == h.entry || !h.named
	if w.attempt(mayDiagnose); mayDiagnose && (len(w.misses) > 0 || len(w.stale) > 0) {
		w.diagnose()
	}
	why := cmp.Or(w.explainMisses(), w.checkRigid(), w.checkPages(), w.checkLoaderWrites())
	if why == nil {
		w.checkFrames()
	}
	return w.outcome(why)
}

// attempt walks the function from its entry and from all that points into it.
func (w *walker) attempt(mayRepair bool) {
	w.undo(mark{})
	w.inOldCopy = false
	w.addEdge(link{old: w.f.Entry(), new: w.entry, at: w.entry, via: viaSymbol}, none)
	w.close()
	if len(w.pairs) == 0 && len(w.misses) > 0 {
		return
	}
	w.followUnboundTables()
	if w.entry == w.homes[w.f.Index].entry {
		w.eachArrival(func(l link) {
			if l.size == 0 || !w.isInTable(l.at) {
				w.addEdge(l, none)
			}
			if l.computed {
				w.faults = append(w.faults, w.doubted(l, computesWithAddress))
			}
		})
	}
	if w.close(); w.mustBeRigid {
		w.seedEveryBlock()
	}
	if mayRepair {
		w.repair()
	}
	w.followStale()
}

// close runs edges until no table or completed address gives any more.
func (w *walker) close() {
	for more := true; more; more = w.next < len(w.edges) {
		w.drain()
		w.completePages()
		w.followTables()
	}
}

// eachArrival yields the references from elsewhere into the function, apart from its entry.
func (w *walker) eachArrival(yield func(link)) {
	for _, part := range w.f.Parts {
		i, _ := slices.BinarySearchFunc(w.pointers, part.Start, func(l link, address uint64) int { return cmp.Compare(l.old, address) })
		for ; i < len(w.pointers) && w.pointers[i].old < part.End; i++ {
			if l := w.pointers[i]; l.old != w.f.Entry() && w.isToCode(&l) {
				yield(l)
			}
		}
	}
	for _, l := range w.arrivals[w.f.Index] {
		if w.isToCode(&l) {
			yield(l)
		}
	}
}

// isToCode rules out a number that happens to lie in the middle of an instruction, and deals with a pointer to data among code.
func (w *walker) isToCode(l *link) bool {
	switch {
	case w.g == nil:
		return true
	case l.guessed && l.new == l.old:
		i := w.indexOf(l.old)
		return i != none && (l.base != 0 || w.startsBlock(i))
	case w.g.InstructionAt(l.old) < 0:
		w.constant(*l, w.f)
		return false
	}
	return true
}

func (w *walker) blockOf(i int32) (*flow.Block, bool) {
	if b := w.blockAt[i]; b != none {
		return &w.g.Blocks[b], true
	}
	return nil, false
}

func (w *walker) startsBlock(i int32) bool {
	b, ok := w.blockOf(i)
	return ok && b.First == i
}

// followStale walks on in the old copy, to see whether that still works.
func (w *walker) followStale() {
	w.inOldCopy = true
	var rights []uint64
	for _, index := range w.stale {
		rights = append(rights, w.counterpart(w.edges[index].old))
	}
	for i, right := range rights {
		before, l := w.mark(), w.edges[w.stale[i]].link
		w.addEdge(l, none)
		w.drain()
		works := len(w.misses) == before.misses && len(w.faults) == before.faults
		if !works {
			w.undo(before)
		}
		switch forwards := right != unknown && w.meets(l.new, right); {
		case w.fuel < 0:
			return
		case works && (l.guessed || forwards):
		case works && l.via == viaProbe:
			w.faults = append(w.faults, w.misled(lostExtra, l, right))
		case works:
			w.faults = append(w.faults, w.misled(staleTarget, l, right))
		case l.guessed:
			w.faults = append(w.faults, w.doubted(l, mayBeTable))
		default:
			w.faults = append(w.faults, w.misled(goneTarget, l, right))
		}
	}
}

const mayBeTable = "words that may be one of its tables were not updated"

// counterpart returns where the output has what is at an address of the original, or unknown.
func (w *walker) counterpart(old uint64) uint64 {
	now := w.pairedWith(old)
	if now != unknown && w.holds(old) {
		return w.withPreamble(now)
	}
	return now
}

// pairedWith is counterpart, but for what has been inserted before it.
func (w *walker) pairedWith(old uint64) uint64 {
	for range maxHops {
		if !w.holds(old) {
			if f, _ := w.code.At(old); f != nil && f.Entry() == old && !w.homes[f.Index].gone {
				return w.homes[f.Index].entry
			}
			break
		}
		i := w.indexOf(old)
		if i == none {
			break
		} else if now := w.newOf[i]; now != unknown && !w.isOldCopy(now) {
			return now
		}
		next, _, ok := w.hop(w.old, old)
		if !ok {
			break
		}
		old = next
	}
	return unknown
}

// withPreamble returns the start of the inserted sequences and the pad that directly precede an instruction.
func (w *walker) withPreamble(now uint64) uint64 {
	taken := w.taken()
	for i, found := slices.BinarySearchFunc(taken.inserted, now, endsAt); found && i >= 0 && taken.inserted[i].End == now; i-- {
		now = taken.inserted[i].Start
	}
	const padSize = 4
	if code := w.new.code(now - padSize); len(code) > 0 && !taken.pairsAny(span(now-padSize, padSize)) {
		if in := w.machine.Decode(code, 0); in.Len == padSize && isIdle(&in) && in.Marks.Has(isa.CallPad|isa.JumpPad) {
			return now - padSize
		}
	}
	return now
}

func endsAt(r flow.Range, address uint64) int { return cmp.Compare(r.End, address) }

// checkLoaderWrites rules out moved code that the loader patches.
func (w *walker) checkLoaderWrites() *fault {
	if !w.patchesCode || !w.hasMoved() {
		return nil
	}
	for _, part := range w.f.Parts {
		for r := range w.old.Relocations().DynamicBetween(part.Start, part.End) {
			if name := r.Name(); w.g.InstructionAt(r.Addr()) >= 0 {
				return w.unverified("the loader patches its code", w.entry, func() string { return name + " of the original applies to it" })
			}
		}
	}
	return nil
}

// unverified makes the reason for which the function is not verified. detail must not use the walker, which moves on.
func (w *walker) unverified(cause string, at uint64, detail func() string) *fault {
	c, f := w.comparison, w.f
	return &fault{notVerified, cause, func() finding.Place {
		place := c.place(at, "%s", detail())
		place.Where = c.code.Name(f) + ", at " + place.Where
		return place
	}}
}

// hasMoved reports whether any paired instruction has a new address.
func (w *walker) hasMoved() bool {
	return w.entry != w.f.Entry() || slices.ContainsFunc(w.pairs, func(p pair) bool { return p.new != w.g.Instructions[p.index].Address })
}

// mayHaveMoved is hasMoved for a walk that has not finished.
func (w *walker) mayHaveMoved() bool { return w.entry != w.f.Entry() || !w.homes[w.f.Index].intact }

// outcome copies out what the walk has found.
func (w *walker) outcome(why *fault) outcome {
	o := outcome{status: Verified, moved: w.hasMoved()}
	if !o.moved {
		w.faults = slices.DeleteFunc(w.faults, func(f fault) bool { return f.cause == computesWithAddress })
	}
	if w.entry == w.f.Entry() && w.homes[w.f.Index].intact {
		o.status = Unchanged
	}
	d := details{why: why}
	if i := slices.IndexFunc(w.faults, func(f fault) bool { return f.rule == notVerified }); i >= 0 && why == nil {
		d.why = new(w.faults[i])
	}
	for _, f := range w.faults {
		// What was paired in a function that could not be followed may have been paired wrongly.
		if f.rule != notVerified && (d.why == nil || f.rule == goneTarget && w.entry == w.homes[w.f.Index].entry) {
			if d.faults = append(d.faults, f); f.rule.Severity == finding.Error {
				o.status = Wrong
			}
		}
	}
	if d.why != nil {
		o.status = NotVerified
	}
	if w.g != nil {
		w.countTables(&d, o.status)
	} else if why == nil {
		w.eachArrival(func(l link) { d.slots += min(int(l.size), 1) })
	}
	if d.why != nil || len(d.faults)+len(w.open)+len(d.explained)+d.slots+d.tables > 0 {
		d.open = slices.Clone(w.open)
		o.details = new(d)
	}
	return o
}
