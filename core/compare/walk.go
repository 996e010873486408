package compare

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// pair is an instruction of the original's graph, and the address of its counterpart.
type pair struct {
	index int32
	new   uint64
}

// edge is a link inside the function, from which a run of paired instructions starts.
type edge struct {
	link
	// parent is the edge whose run found this one, or none.
	parent int32
	// hops counts the edges before it whose runs were nothing but a jump.
	hops uint16
}

// miss is an edge whose run came to instructions that differ.
type miss struct {
	edge     int32
	old, new uint64
}

// trail is all that a walk has found. It only grows, so that cutting it back undoes a run.
type trail struct {
	pairs []pair
	edges []edge
	// open is as in details.
	open   []link
	misses []miss
	// stale holds the edges into the old copy, which wait until the new one is mapped.
	stale  []int32
	faults []fault
	// bindings say where the output has the function's tables, and read which of them have been followed.
	bindings []binding
	read     []tableCopy
	// pages are the pairs that form the upper part of an address, and completed the uses of them that have been checked.
	pages     []pair
	completed []int32
	inserted  []insertion
}

type mark struct{ pairs, edges, open, misses, stale, faults, bindings, read, pages, completed, inserted, followed int }

func (w *walker) mark() mark {
	t := &w.trail
	return mark{
		len(t.pairs), len(t.edges), len(t.open), len(t.misses), len(t.stale), len(t.faults),
		len(t.bindings), len(t.read), len(t.pages), len(t.completed), len(t.inserted), w.followed,
	}
}

// walker walks one function at a time, on one thread.
type walker struct {
	*comparison
	// newBuilder makes graphs of the output, which only the search for a fault needs.
	builder, newBuilder *flow.Builder
	sequences           sequenceReader
	newText             codeReader
	before              frameCache
	after               frameCache

	f     *flow.Function
	g     *flow.Graph
	entry uint64
	// mainText is the bytes of the first part. indexAt maps an offset there to an instruction; it is never cleared, so a hit must be verified.
	mainStart uint64
	mainText  []byte
	indexAt   []int32
	// stops marks the instructions that the next does not follow.
	stops []bool
	// blockAt is each instruction's block, or none.
	blockAt []int32
	// newOf is each instruction's first counterpart, or unknown, and further holds any others.
	newOf   []uint64
	further map[pair]bool
	trail
	// next is the first edge that has not been run.
	next int
	// followed is the first binding whose table has not been read.
	followed int
	tables   tableIndex
	// mustBeRigid means that control may go to places that the graph does not know.
	mustBeRigid bool
	// runOff has the addresses of the instructions past which control really leaves a part.
	runOff map[uint64]bool
	// byBytes has the candidates of one repair by their first instructions.
	byBytes  map[string][]uint64
	occupied occupancy
	// fuel bounds the steps of all attempts on one function, and reserve is what the last is left.
	fuel, reserve int
	// inOldCopy is set once edges into the old copy are being followed.
	inOldCopy bool
	// faulting means that instructions other than calls have landing pads.
	faulting bool
	overrides
	uses  pageUses
	lived liveness
}

func newWalker(c *comparison) *walker {
	w := &walker{comparison: c, further: map[pair]bool{}, newText: codeReader{image: c.new}, before: frameCache{image: c.old}, after: frameCache{image: c.new}}
	if c.machine != nil {
		w.builder, w.sequences = c.code.NewBuilder(), newSequenceReader(c)
	}
	return w
}

func (w *walker) dropPairs(from int) {
	if from < w.occupied.count {
		w.occupied.count = none
	}
	for _, p := range w.pairs[from:] {
		if w.newOf[p.index] == p.new {
			w.newOf[p.index] = unknown
		} else {
			delete(w.further, p)
		}
	}
	w.pairs = w.pairs[:from]
}

func (w *walker) undo(m mark) {
	w.dropPairs(m.pairs)
	for _, use := range w.completed[m.completed:] {
		w.uses.all[use].done = false
	}
	w.undoTables(m)
	w.trail = trail{
		w.pairs, w.edges[:m.edges], w.open[:m.open], w.misses[:m.misses], w.stale[:m.stale], w.faults[:m.faults],
		w.bindings[:m.bindings], w.read[:m.read], w.pages[:m.pages], w.completed[:m.completed], w.inserted[:m.inserted],
	}
	w.next, w.followed = min(w.next, m.edges), min(w.followed, m.followed)
}

// fuelPerInstruction lets a function be walked some hundreds of times over in the search for a fault.
const fuelPerInstruction, leastFuel = 200, 1 << 18

func (w *walker) prepare(f *flow.Function, entry uint64) {
	w.undo(mark{})
	w.f, w.g, w.entry = f, w.builder.Build(f), entry
	count := len(w.g.Instructions)
	w.stops, w.newOf = slices.Grow(w.stops[:0], count)[:count], slices.Grow(w.newOf[:0], count)[:count]
	w.blockAt = slices.Grow(w.blockAt[:0], count)[:count]
	w.mainStart, w.mainText = f.Entry(), nil
	if count > 0 {
		w.mainText = w.code.Bytes(f.Parts[0].Range)
	}
	w.indexAt = slices.Grow(w.indexAt[:0], len(w.mainText))[:len(w.mainText)]
	for i := range w.newOf {
		if offset := w.g.Instructions[i].Address - f.Entry(); offset < uint64(len(w.indexAt)) {
			w.indexAt[offset] = int32(i)
		}
		w.newOf[i], w.blockAt[i], w.stops[i] = unknown, none, i+1 == count || w.g.Instructions[i].End() != w.g.Instructions[i+1].Address
	}
	w.faulting, w.uses.found = false, false
	for i := range w.g.Blocks {
		b := &w.g.Blocks[i]
		last := w.g.Instructions[b.Last].Flow
		for k := b.First; k <= b.Last; k++ {
			w.blockAt[k] = int32(i)
		}
		w.stops[b.Last] = w.stops[b.Last] || b.Exit == flow.NoReturn || b.Exit == flow.Traps
		if edges := w.g.Edges(b); len(edges) > 0 && edges[len(edges)-1].Kind == flow.Exception && !last.IsCall() {
			w.faulting = true
		}
	}
	w.mustBeRigid, w.runOff = slices.ContainsFunc(w.g.Doubts, hidesTargets), nil
	if len(w.g.Doubts) > 0 {
		w.runOff = map[uint64]bool{}
	}
	for _, d := range w.g.Doubts {
		w.runOff[d.At] = w.runOff[d.At] || d.Reason == flow.RunsOffEnd
	}
	w.tables.reset(w.g.Tables)
	w.lived.reset()
	w.before.reset()
	w.after.reset()
	w.fuel, w.overrides = leastFuel+fuelPerInstruction*count, overrides{}
	w.reserve = w.fuel / 2
}

// holds reports whether an address of the original is in the function.
func (w *walker) holds(address uint64) bool {
	if w.f.Parts[0].Contains(address) {
		return true
	} else if len(w.f.Parts) == 1 {
		return false
	}
	f, _ := w.code.At(address)
	return f == w.f
}

// indexOf returns the instruction that starts at an address, or none.
func (w *walker) indexOf(address uint64) int32 {
	if offset := address - w.mainStart; offset < uint64(len(w.mainText)) {
		if i := w.indexAt[offset]; int(i) < len(w.g.Instructions) && w.g.Instructions[i].Address == address {
			return i
		}
	} else if i := w.g.InstructionAt(address); i >= 0 && w.g.Instructions[i].Address == address {
		return int32(i)
	}
	return none
}

// oldText returns the bytes from an instruction to the end of its part, or at least of the instruction.
func (w *walker) oldText(i int32) []byte {
	in := &w.g.Instructions[i]
	if offset := in.Address - w.mainStart; offset < uint64(len(w.mainText)) {
		return w.mainText[offset:]
	}
	return w.code.Bytes(span(in.Address, uint64(in.Len)))
}

func (w *walker) oldBytes(i int32) []byte { return w.oldText(i)[:w.g.Instructions[i].Len] }

func (w *walker) isPaired(p pair) bool {
	first := w.newOf[p.index]
	return first == p.new || first != unknown && w.further[p]
}

func (w *walker) addPair(p pair) {
	if w.pairs = append(w.pairs, p); w.newOf[p.index] == unknown {
		w.newOf[p.index] = p.new
	} else {
		w.further[p] = true
	}
}

func (w *walker) addEdge(l link, parent int32) {
	w.edges = append(w.edges, edge{link: l, parent: parent})
}

// isOldCopy reports whether an address of the output is where the function was before it moved.
// A cold part does not count, since it may rightly have stayed behind.
func (w *walker) isOldCopy(address uint64) bool {
	return w.f.Parts[0].Contains(address) && !w.holds(w.entry)
}

// drain runs the edges that are waiting, and those that they lead to.
func (w *walker) drain() {
	for ; w.next < len(w.edges); w.next++ {
		index := int32(w.next)
		switch e := &w.edges[index]; {
		case len(w.banned) > 0 && slices.Contains(w.banned, e.link):
			w.misses = append(w.misses, miss{index, e.old, e.new})
		case e.new == e.old && !w.inOldCopy && w.isOldCopy(e.new) && e.old != w.f.Entry():
			w.stale = append(w.stale, index)
		default:
			before := w.mark()
			if r := (run{walker: w, edge: index, was: e.old, at: e.new}); !r.all() {
				w.undo(before)
				w.misses = append(w.misses, miss{index, r.was, r.at})
			}
		}
	}
}
