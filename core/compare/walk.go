package compare

import (
	"bytes"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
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

type mark struct{ pairs, edges, open, misses, stale, faults, bindings, read, pages, completed, inserted int }

func (t *trail) mark() mark {
	return mark{
		len(t.pairs), len(t.edges), len(t.open), len(t.misses), len(t.stale), len(t.faults),
		len(t.bindings), len(t.read), len(t.pages), len(t.completed), len(t.inserted),
	}
}

// walker walks one function at a time, on one thread.
type walker struct {
	*comparison
	// newBuilder makes graphs of the output, which only the search for a fault needs.
	builder, newBuilder *flow.Builder
	sequences           sequenceReader
	before              frameCache
	after               frameCache

	f     *flow.Function
	g     *flow.Graph
	entry uint64
	// stops marks the instructions that the next does not follow.
	stops []bool
	// newOf is each instruction's first counterpart, or unknown, and further holds any others.
	newOf   []uint64
	further map[pair]bool
	trail
	// next is the first edge that has not been run.
	next int
	// fuel bounds the steps of all attempts on one function, and reserve is what the last is left.
	fuel, reserve int
	// inOldCopy is set once edges into the old copy are being followed.
	inOldCopy bool
	// faulting means that instructions other than calls have landing pads.
	faulting bool
	// recent holds a run's last few pairs, any of which may turn out to be the start of an inserted sequence.
	recent [maxLookalikes]resumption
	overrides
	uses  pageUses
	lived liveness
}

func newWalker(c *comparison) *walker {
	w := &walker{comparison: c, further: map[pair]bool{}, before: frameCache{image: c.old}, after: frameCache{image: c.new}}
	if c.machine != nil {
		w.builder, w.sequences = c.code.NewBuilder(), sequenceReader{comparison: c}
	}
	return w
}

func (w *walker) undo(m mark) {
	for _, p := range w.pairs[m.pairs:] {
		if w.newOf[p.index] == p.new {
			w.newOf[p.index] = unknown
		} else {
			delete(w.further, p)
		}
	}
	for _, use := range w.completed[m.completed:] {
		w.uses.all[use].done = false
	}
	w.trail = trail{
		w.pairs[:m.pairs], w.edges[:m.edges], w.open[:m.open], w.misses[:m.misses], w.stale[:m.stale], w.faults[:m.faults],
		w.bindings[:m.bindings], w.read[:m.read], w.pages[:m.pages], w.completed[:m.completed], w.inserted[:m.inserted],
	}
	w.next = min(w.next, m.edges)
}

// fuelPerInstruction lets a function be walked some hundreds of times over in the search for a fault.
const fuelPerInstruction, leastFuel = 200, 1 << 18

func (w *walker) prepare(f *flow.Function, entry uint64) {
	w.undo(mark{})
	w.f, w.g, w.entry = f, w.builder.Build(f), entry
	count := len(w.g.Instructions)
	w.stops, w.newOf = slices.Grow(w.stops[:0], count)[:count], slices.Grow(w.newOf[:0], count)[:count]
	for i := range w.newOf {
		w.newOf[i], w.stops[i] = unknown, i+1 == count || w.g.Instructions[i].End() != w.g.Instructions[i+1].Address
	}
	w.faulting, w.uses.found = false, false
	for i := range w.g.Blocks {
		b := &w.g.Blocks[i]
		last := w.g.Instructions[b.Last].Flow
		w.stops[b.Last] = w.stops[b.Last] || b.Exit == flow.NoReturn || b.Exit == flow.Traps
		if edges := w.g.Edges(b); len(edges) > 0 && edges[len(edges)-1].Kind == flow.Exception && !last.IsCall() {
			w.faulting = true
		}
	}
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
	if i := w.g.InstructionAt(address); i >= 0 && w.g.Instructions[i].Address == address {
		return int32(i)
	}
	return none
}

func (w *walker) oldBytes(i int32) []byte {
	in := &w.g.Instructions[i]
	return w.old.from(in.Address)[:in.Len]
}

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

// run is a stretch of instructions that follow each other in the output.
type run struct {
	*walker
	edge int32
	// was and at are the addresses that it has come to in the original and the output, and i the index of the instruction at was.
	was, at uint64
	i       int32
	// text is the output's bytes from at on.
	text []byte
	// paired counts its pairs, and settled those before the last inserted sequence.
	paired, settled int
	// afterCall is the address in the output that the last call returns to.
	afterCall uint64
}

// maxLookalikes is how many instructions of an inserted sequence may be the same as those that it precedes.
const maxLookalikes = 4

type resumption struct {
	pair
	mark mark
}

type step uint8

const (
	goesOn step = iota
	ends
	differs
)

// all reports whether the run is the same on both sides.
func (r *run) all() bool {
	if l := &r.edges[r.edge].link; r.checksPads && r.losesPad(l) {
		r.faults = append(r.faults, r.lostPad(*l))
	}
	r.text = r.new.code(r.at)
	result := r.moveTo(r.was)
	for result == goesOn {
		if result = r.step(); result == differs && r.mayInsert {
			result = r.skipInsertion()
		}
	}
	return result == ends
}

// moveTo goes on at an address of the original.
func (r *run) moveTo(old uint64) step {
	if r.was = old; !r.holds(old) {
		return r.depart()
	} else if r.i = r.indexOf(old); r.i != none {
		return goesOn
	}
	// The middle of an instruction, as after a lock prefix, is right if the whole instruction has moved as it was.
	if around := r.g.InstructionAt(old); around >= 0 {
		start := r.g.Instructions[around].Address
		r.addEdge(link{old: start, new: r.at - (old - start), at: r.edges[r.edge].at, via: viaBranch}, r.edge)
		if bytes.HasPrefix(r.text, r.oldBytes(int32(around))[old-start:]) {
			return ends
		}
	}
	return differs
}

func (r *run) skipNew(length uint8) { r.at, r.text = r.at+uint64(length), r.text[length:] }

// advance passes the original's instruction.
func (r *run) advance() step {
	in := &r.g.Instructions[r.i]
	if r.was = in.End(); !r.stops[r.i] {
		r.i++
		return goesOn
	} else if in.Flow.IsCall() || !in.Flow.Continues() || !r.runsOn(r.i) {
		return ends
	}
	return r.moveTo(r.was)
}

// runsOn reports whether the original really continues past the last instruction of a part.
func (w *walker) runsOn(i int32) bool {
	return slices.ContainsFunc(w.g.Doubts, func(d flow.Doubt) bool { return d.Reason == flow.RunsOffEnd && d.At == w.g.Instructions[i].Address })
}

func (r *run) step() step {
	if r.fuel--; r.fuel < 0 || len(r.text) == 0 {
		return differs
	}
	was := &r.g.Instructions[r.i]
	if isIdle(&was.Instruction) {
		return r.advance()
	}
	is := r.machine.Decode(r.text, r.at)
	switch {
	case isIdle(&is):
		r.skipNew(is.Len)
		return goesOn
	case was.Flow == isa.Jump:
		return r.oldJump(was, &is)
	case is.Flow == isa.Jump:
		return r.newJump(is.Target)
	case r.isPaired(pair{r.i, r.at}):
		return ends
	}
	if r.mayInsert {
		if is.Use > isa.Destination && r.isOwnMemory(is.Target) {
			return differs
		}
		r.recent[r.paired%maxLookalikes] = resumption{pair{r.i, r.at}, r.mark()}
	}
	if result := r.match(was, &is); result != differs {
		r.paired++
		return result
	}
	return r.reconcile(was, &is)
}

func (r *run) oldJump(was *flow.Instruction, is *isa.Instruction) step {
	if p := (pair{r.i, r.at}); is.Flow == isa.Jump {
		if r.isPaired(p) {
			return ends
		}
		r.addPair(p)
		if r.isNowhere(was.Target) {
			return ends
		}
		r.was = was.Target
		return r.newJump(is.Target)
	} else if r.isNowhere(was.Target) {
		return ends
	}
	r.fuel -= maxHops / 16 // the original may loop on nothing but jumps
	return r.moveTo(was.Target)
}

// isNowhere reports whether a branch leads to an empty cold part, or just past a part and into
// no function. Compilers leave such branches for what cannot happen.
func (w *walker) isNowhere(target uint64) bool {
	if w.holds(target) {
		return false
	} else if !w.holds(target - 1) {
		return len(w.emptyParts) > 0 && slices.Contains(w.emptyParts[target], w.f.Parts[0].Name)
	}
	next, _ := w.code.At(target)
	return next == nil
}

// newJump follows a jump of the output. It ends the run, so that it takes the blame if what follows differs.
func (r *run) newJump(target uint64) step {
	hops := uint16(0)
	if r.paired == 0 {
		if hops = r.edges[r.edge].hops + 1; hops > maxHops {
			return differs
		}
	}
	r.edges = append(r.edges, edge{link{old: r.was, new: target, at: r.at, via: viaBranch}, r.edge, hops})
	return ends
}

// depart is for an original that has left the function.
func (r *run) depart() step {
	if next := r.pastPadding(r.was); r.isEntry(next) {
		r.was = next
	}
	f, _ := r.code.At(r.was)
	isEntry := f != nil && f.Entry() == r.was
	for range maxHops {
		if isEntry && r.isHome(f, r.at) {
			return ends
		}
		next, isJump, isHop := r.hop(r.new, r.at)
		if s, ok := r.sequences.read(r.at); ok && isEntry && s.suitsEntry() {
			r.at = s.end
			continue
		}
		// Whether code is the function's own is slow to tell, so the usual cases come first.
		switch isRight := r.reaches(r.was, r.at); {
		case isRight && !isJump:
			return ends
		case !isRight && (!isHop || isEntry && !r.mayInsert || r.at == r.was) && !r.isOwn(r.at):
			r.refer(link{old: r.was, new: r.at, at: r.edges[r.edge].at, via: viaBranch})
			return ends
		case !isHop:
			return differs
		case isJump:
			return r.newJump(next)
		}
		r.at = next
	}
	return differs
}

func (c *comparison) isEntry(old uint64) bool {
	f, _ := c.code.At(old)
	return f != nil && f.Entry() == old
}

// isOwn reports whether an address of the output belongs to the code that is being walked, and is not some function's start.
func (r *run) isOwn(address uint64) bool {
	from := r.edges[r.edge].at
	if r.holds(r.entry) && !r.mayInsert {
		return r.holds(address)
	} else if fde := r.new.fde(address); fde != nil && fde == r.new.fde(from) {
		return true
	}
	code := r.new.Code()
	there, _ := code.At(address)
	here, _ := code.At(from)
	return there != nil && there == here
}
