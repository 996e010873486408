package walk

import (
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// occupancy is what a walk has accounted for in the output, in address order.
type occupancy struct {
	// undone is the trail's count of that name when this was made.
	undone   int
	paired   []uint64
	inserted image.Ranges
}

// taken returns the occupancy. It makes that again only if the trail has changed.
func (d *diagnosis) taken() *occupancy {
	w := d.w
	o := &d.occupied
	if o.undone == w.undone && len(o.paired) == len(w.pairs) && len(o.inserted) == len(w.inserted) {
		return o
	}
	o.undone, o.paired, o.inserted = w.undone, o.paired[:0], o.inserted[:0]
	for _, p := range w.pairs {
		o.paired = append(o.paired, p.new)
	}
	for _, s := range w.inserted {
		o.inserted = append(o.inserted, s.Range)
	}
	slices.Sort(o.paired)
	o.inserted, w.Fuel = image.Union(o.inserted), w.Fuel-len(w.pairs)/4
	return o
}

func (o *occupancy) pairsAny(r flow.Range) bool {
	i, _ := slices.BinarySearch(o.paired, r.Start)
	return i < len(o.paired) && o.paired[i] < r.End
}

// newFunction returns the graph of the output's function at an address, or nil.
func (d *diagnosis) newFunction(address uint64) *flow.Graph {
	code := d.w.New.Code()
	f, _ := code.At(address)
	if f == nil {
		return nil
	} else if d.newBuilder == nil {
		d.newBuilder = code.NewBuilder()
	}
	if d.newBuilder.Function != f {
		d.w.Fuel -= len(d.newBuilder.Build(f).Instructions)
	}
	return &d.newBuilder.Graph
}

// candidates lists the instructions in and around the code that has been paired, the unpaired ones first.
func (d *diagnosis) candidates() []uint64 {
	w := d.w
	occupied, functions := d.taken(), []uint64{w.entry}
	isPaired := func(address uint64) bool { return occupied.pairsAny(image.Span(address, 1)) }
	w.Fuel -= len(w.edges)
	for i := range w.edges {
		if f, _ := w.New.Code().At(w.edges[i].New); f != nil && isPaired(w.edges[i].New) && !slices.Contains(functions, f.Entry()) {
			functions = append(functions, f.Entry())
		}
	}
	var free, taken []uint64
	for i, address := range functions {
		g := d.newFunction(address)
		if g == nil || i > 0 && g.Function.Parts[0].Contains(w.entry) {
			continue
		}
		for k := range g.Instructions {
			switch in := &g.Instructions[k]; {
			case in.Flow == isa.Jump || image.IsNoOp(&in.Instruction):
			case isPaired(in.Address):
				taken = append(taken, in.Address)
			default:
				free = append(free, in.Address)
			}
		}
		w.Fuel -= len(g.Instructions)
	}
	return append(free, taken...)
}

// startingLike returns the candidates that have the same bytes as an instruction of the original. Trying them first
// keeps the search for every case of a large table from being quadratic.
func (d *diagnosis) startingLike(old uint64) []uint64 {
	w := d.w
	if d.byBytes == nil {
		d.byBytes = map[string][]uint64{}
		for _, now := range d.candidates() {
			if code := w.New.Text(now); len(code) > 0 {
				key := string(code[:w.Machine.Decode(code, now).Len])
				d.byBytes[key] = append(d.byBytes[key], now)
			}
		}
	}
	if i := w.IndexOf(w.Old.FinalTarget(old)); i != image.None {
		return d.byBytes[string(w.BytesOf(i))]
	}
	return nil
}

// repair looks for the code that wrong and stale edges should have led to, and walks on from there.
func (d *diagnosis) repair() {
	w := d.w
	d.byBytes = nil
	for missed, stale := 0, 0; w.Fuel > 0 && (missed < len(w.mismatches) || stale < len(w.stale)); {
		var e edge
		if missed < len(w.mismatches) {
			e, missed = w.edges[w.mismatches[missed].edge], missed+1
		} else {
			e, stale = w.edges[w.stale[stale]], stale+1
		}
		isMissing := !e.Guessed && e.Kind != image.BySymbol && w.Holds(e.Old) && d.pairedWith(e.Old) == image.Unknown
		if isMissing && !d.search(e.Old) && e.New != e.Old {
			return // The code has changed, so the rest would not be found either.
		}
	}
}

// search pairs an address with the candidate from which the walk goes best.
func (d *diagnosis) search(old uint64) bool {
	w := d.w
	before, duplicates := w.mark(), len(w.duplicates)
	try := func(now uint64) (cost int, fits bool) {
		w.assume(old, now)
		if w.runEdges(); len(w.mismatches) > before.mismatches && int(w.mismatches[before.mismatches].edge) == before.edges {
			return 0, false
		}
		w.runAll()
		cost = len(w.mismatches) - before.mismatches + len(w.Faults) - before.faults + min(len(w.duplicates)-duplicates, 1)
		return cost, d.pairedWith(old) != image.Unknown
	}
	best, least := image.Unknown, 0
	isFound := func(now uint64) bool {
		if w.Fuel < 0 {
			return true
		}
		cost, fits := try(now)
		if fits && cost == 0 {
			return true
		} else if w.undo(before); fits && (best == image.Unknown || cost < least) {
			best, least = now, cost
		}
		return false
	}
	if slices.ContainsFunc(d.startingLike(old), isFound) || slices.ContainsFunc(d.candidates(), isFound) {
		return w.Fuel >= 0
	}
	if best != image.Unknown {
		try(best)
	}
	return best != image.Unknown
}

// counterpart returns where the output has what is at an address of the original, or unknown.
func (d *diagnosis) counterpart(old uint64) uint64 {
	now := d.pairedWith(old)
	if now != image.Unknown && d.w.Holds(old) {
		return d.withPreamble(now)
	}
	return now
}

// pairedWith is counterpart, without any code that has been inserted before the instruction.
func (d *diagnosis) pairedWith(old uint64) uint64 {
	w := d.w
	for range image.MaxJumps {
		if !w.Holds(old) {
			if f, _ := w.Code.At(old); f != nil && f.Entry() == old && !w.Counterparts[f.Index].Gone {
				return w.Counterparts[f.Index].Entry
			}
			break
		}
		i := w.IndexOf(old)
		if i == image.None {
			break
		} else if now := w.newOf[i]; now != image.Unknown && !w.isOldCopy(now) {
			return now
		}
		next, _, ok := w.Old.Skip(old)
		if !ok {
			break
		}
		old = next
	}
	return image.Unknown
}

// withPreamble returns the start of the inserted sequences and the pad that directly precede an instruction.
func (d *diagnosis) withPreamble(now uint64) uint64 {
	taken := d.taken()
	for taken.inserted.Covers(now-1) && taken.inserted.From(now - 1)[0].End == now {
		now = taken.inserted.From(now - 1)[0].Start
	}
	const padSize = 4
	in := d.w.New.Decode(now - padSize)
	isPad := in.Len == padSize && image.IsNoOp(&in) && in.Marks.Has(isa.CallPad|isa.JumpPad)
	if isPad && !taken.pairsAny(image.Span(now-padSize, padSize)) {
		return now - padSize
	}
	return now
}
