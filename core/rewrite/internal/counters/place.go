package counters

import (
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/liveness"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// placer chooses a function's counters. Arcs in series make a path, with one count. A path that starts where
// others join is their sum, as is one that ends where others fork; only the rest get a counter.
//
// A spanning tree would need fewer, but finds a count as the difference of two. Racing threads lose
// increments, and the loss from a hot counter would show as a large count on a path that never ran.
type placer struct {
	network
	describer profile.Describer
	function  *ir.Function
	// err is the first failure to insert code into it.
	err error
	// pathOf has, for each arc, the first of its path. The other lists are indexed by that.
	pathOf, lastArc []int32
	values          []profile.Value
	// barred is empty, or marks the instructions before which no counter may go.
	barred []bool
	// fuel bounds the search for live flags in one function. Past it, counters save the flags.
	liveness liveness.Analysis
	fuel     int
	pending  []int32
	terms    []profile.Value
}

// The states of a path that has no value yet.
const (
	unvalued profile.Value = -1 - iota
	waiting
)

func (p *placer) start(f *ir.Function) {
	p.build(f.Graph)
	p.liveness.Reset(f.Graph, p)
	p.fuel = 64 * len(f.Graph.Instructions)
	p.function, p.err, p.values = f, nil, reuse(p.values, len(p.arcs), unvalued)
	p.pathOf, p.lastArc = reuse(p.pathOf, len(p.arcs), none), reuse(p.lastArc, len(p.arcs), none)
	for first := range int32(len(p.arcs)) {
		if !p.isPlain(p.arcs[first].tail) {
			for a := first; a != none; a = p.after(a) {
				p.pathOf[a], p.lastArc[first] = first, a
			}
		}
	}
	p.findBarred()
}

// after returns the next arc of a path, or none.
func (p *placer) after(a int32) int32 {
	if head := p.arcs[a].head; p.isPlain(head) {
		return p.nodes[head].firstOut
	}
	return none
}

// eachTerm yields the paths whose sum a path is, and reports whether it is one.
func (p *placer) eachTerm(path int32, yield func(term int32)) bool {
	tail, head := p.arcs[path].tail, p.arcs[p.lastArc[path]].head
	switch {
	case tail != outside && p.nodes[tail].outs == 1:
		for a := p.nodes[tail].firstIn; a != none; a = p.arcs[a].nextIn {
			yield(p.pathOf[a])
		}
	case head != outside && p.nodes[head].ins == 1 && p.nodes[head].outs > 1:
		for a := p.nodes[head].firstOut; a != none; a = p.arcs[a].nextOut {
			yield(p.pathOf[a])
		}
	default:
		return false
	}
	return true
}

// valueOf returns an arc's count, and places the counters that it needs.
func (p *placer) valueOf(a int32) profile.Value {
	p.pending = append(p.pending[:0], p.pathOf[a])
	for len(p.pending) > 0 {
		path := p.pending[len(p.pending)-1]
		switch p.values[path] {
		case unvalued:
			p.values[path] = waiting
			isSum := p.eachTerm(path, func(term int32) {
				if p.values[term] == waiting { // an endless loop is a term of itself
					p.values[term] = p.count(term)
				} else if p.values[term] == unvalued {
					p.pending = append(p.pending, term)
				}
			})
			if !isSum {
				p.values[path] = p.count(path)
			}
		case waiting:
			p.terms = p.terms[:0]
			p.eachTerm(path, func(term int32) { p.terms = append(p.terms, p.values[term]) })
			p.values[path] = p.describer.Sum(p.terms, nil)
		default:
			p.pending = p.pending[:len(p.pending)-1]
		}
	}
	return p.values[p.pathOf[a]]
}

// What a counter costs at a place. An edge may need a block and a jump of its own.
const (
	inBlock = iota
	onEdge
	keepingFlags
	impossible = 2 * keepingFlags
)

// count puts a counter at the cheapest place on a path, and the earliest of those.
func (p *placer) count(path int32) profile.Value {
	best, lowest := ir.Point{}, impossible
	for a := path; a != none && lowest > inBlock; a = p.after(a) {
		if at, cost := p.spot(&p.arcs[a]); cost < lowest {
			best, lowest = at, cost
		}
	}
	if lowest == impossible {
		return p.describer.Sum(nil, nil)
	}
	sequence := p.machine.count
	if lowest >= keepingFlags {
		sequence = p.machine.countKeepingFlags
	}
	value, offset := p.describer.Counter()
	p.insert(best, ir.Snippet{Sequence: sequence, Addend: offset})
	return value
}

func (p *placer) insert(at ir.Point, code ir.Snippet) {
	if err := p.function.Insert(at, code); p.err == nil {
		p.err = err
	}
}

func (p *placer) spot(a *arc) (at ir.Point, cost int) {
	at = ir.Point{Place: a.place, Block: a.block, Index: a.index}
	block := &p.graph.Blocks[a.block]
	var live bool
	switch a.place {
	case ir.Before:
		return p.spotInStretch(a)
	case ir.OnEntry:
		live = p.flagsLive(0, block.First)
	case ir.OnExit:
		live = p.getsFlags(&p.graph.Instructions[block.Last]) || p.sharesFlags[p.graph.Function.Index]
	default:
		to := p.target(a)
		if p.isBarred(p.graph.Blocks[to].First) {
			return at, impossible
		}
		live = p.flagsLive(to, p.graph.Blocks[to].First)
	}
	if live {
		return at, onEdge + keepingFlags
	}
	return at, onEdge
}

func (p *placer) spotInStretch(a *arc) (at ir.Point, cost int) {
	at, cost = ir.Point{Place: ir.Before, Block: a.block}, impossible
	for i := a.index; i <= a.last; i++ {
		switch isPad := p.graph.Instructions[i].Marks.Has(isa.CallPad | isa.JumpPad); {
		case p.isBarred(i) || isPad && i != p.graph.Blocks[a.block].First:
		case cost == impossible && p.flagsLive(a.block, i):
			at.Index, cost = i, keepingFlags
		case cost == impossible || p.machine.flags(p.bytesAt(i)) == isa.Overwrites:
			return p.atStart(at, i), inBlock
		}
	}
	return p.atStart(at, at.Index), cost
}

// atStart leaves it to the rewriter to keep a landing pad first.
func (p *placer) atStart(at ir.Point, instruction int32) ir.Point {
	if at.Index = instruction; instruction == p.graph.Blocks[at.Block].First {
		at.Place = ir.AtStart
	}
	return at
}

// flagsLive reports whether anything may read the flags as they are before an instruction of a block.
func (p *placer) flagsLive(b, i int32) bool {
	return p.machine.flags != nil && !p.liveness.IsDead(isa.StatusFlags, b, i, &p.fuel)
}

// Need implements liveness.Rules, for the flags. By the ABI a call overwrites them, unless the callee is one that takes them.
func (p *placer) Need(i int32, _ isa.Register) isa.Need {
	in := &p.graph.Instructions[i]
	switch {
	case !in.Flow.IsCall():
		return p.machine.flags(p.bytesAt(i))
	case p.getsFlags(in):
		return isa.Reads
	}
	return isa.Overwrites
}

// IsLiveOnExit implements liveness.Rules.
func (p *placer) IsLiveOnExit(block *flow.Block, _ isa.Register) bool {
	if block.Exit == flow.Stays {
		return len(p.graph.Edges(block)) == 0 // dead code that jumps into data
	}
	isUnknown := block.Exit == flow.Traps || block.Exit >= flow.Unresolved
	return isUnknown || p.getsFlags(&p.graph.Instructions[block.Last]) || p.sharesFlags[p.graph.Function.Index]
}

func (p *placer) isBarred(instruction int32) bool {
	return len(p.barred) > 0 && p.barred[instruction]
}

// maxExclusive is the most instructions between the two ends of an exclusive access that the architecture promises to complete.
const maxExclusive = 32

func (p *placer) bar(instruction int32) {
	if len(p.barred) == 0 {
		p.barred = reuse(p.barred, len(p.graph.Instructions), false)
	}
	p.barred[instruction] = true
}

func (p *placer) findBarred() {
	if p.barred = p.barred[:0]; p.machine.exclusive == nil && p.graph.Understood() {
		return
	}
	for b := range p.graph.Blocks {
		block := &p.graph.Blocks[b]
		if ir.SkipsPrefix(p.graph, block) {
			p.bar(block.Last + 1)
		}
		for i := block.First; i <= block.Last && p.machine.exclusive != nil; i++ {
			if opens, _ := p.machine.exclusive(p.bytesAt(i)); opens {
				p.markExclusive(int32(b), i)
			}
		}
	}
}

// markExclusive marks what lies on the paths from an exclusive load to its store.
func (p *placer) markExclusive(b, load int32) {
	budget := 8 * maxExclusive
	var reaches func(b, i int32, steps int) bool
	reaches = func(b, i int32, steps int) (found bool) {
		in, block := &p.graph.Instructions[i], &p.graph.Blocks[b]
		opens, closes := p.machine.exclusive(p.bytesAt(i))
		isHardToFollow := in.Flow.IsCall() || i == block.Last && block.Dispatch != flow.NoDispatch
		switch budget--; {
		case closes:
			found = true
		case opens && steps > 0 || steps == maxExclusive || budget < 0 || isHardToFollow:
		case i < block.Last:
			found = reaches(b, i+1, steps+1)
		default:
			for _, e := range p.graph.Edges(block) {
				found = reaches(e.To, p.graph.Blocks[e.To].First, steps+1) || found
			}
		}
		if found && steps > 0 {
			p.bar(i)
		}
		return found
	}
	reaches(b, load, 0)
}
