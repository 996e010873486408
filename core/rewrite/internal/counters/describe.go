package counters

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// planner describes each edge and call of a function, and so asks for the counters that they need.
type planner struct {
	placer
	// symbols has the index in Code.Parts, which is that of its symbol, of each function's first part.
	symbols []int32
	// buckets is the size of the table of indirect calls.
	buckets  uint64
	isAtomic bool
	// known has the counts of the edges into each open block.
	known         map[int32][]profile.Value
	continuations []bool
	pairs
}

func (p *planner) planFunction(f *ir.Function) profile.Described {
	g := f.Graph
	p.start(f)
	p.describer.Reset(p.symbols[g.Function.Index])
	p.known = nil
	p.countPairs()
	p.continuations = profile.Continuations(g, p.continuations)
	if p.entry != none {
		p.describer.Arrival(p.placeOf(g.Function.Entry()), p.valueOf(p.entry))
	}
	for a := range p.firstArc[len(g.Blocks)] {
		switch block := &g.Blocks[p.arcs[a].block]; p.arcs[a].place {
		case ir.Before:
			p.describeStretch(a, block)
		case ir.OnExit:
			p.describeCall(&g.Instructions[block.Last], a)
		default:
			p.describeEdge(a, block)
		}
	}
	p.describeArrivals()
	for i := range g.Function.Parts {
		p.describer.Shape(p.code, g, &g.Function.Parts[i], symbolOf(p.code, &g.Function.Parts[i]))
	}
	return p.describer.Finish()
}

func (p *planner) placeOf(address uint64) profile.Place {
	f, part := p.graph.Function, &p.graph.Function.Parts[0]
	if !part.Contains(address) {
		if callee := p.code.Starting(address); callee != none {
			return profile.Place{Symbol: p.symbols[callee]}
		} else if f, part = p.code.At(address); f == nil {
			return profile.Nowhere()
		}
	}
	symbol := p.symbols[f.Index]
	if part != &f.Parts[0] {
		symbol = symbolOf(p.code, part)
	}
	return profile.Place{Symbol: symbol, Offset: uint32(address - part.Start)}
}

func symbolOf(code *flow.Code, part *flow.Part) int32 {
	at, _ := slices.BinarySearchFunc(code.Parts(), part.Start, func(p *flow.Part, start uint64) int { return int(int64(p.Start - start)) })
	return int32(at)
}

func (p *planner) describeStretch(a int32, block *flow.Block) {
	stretch := p.arcs[a]
	if stretch.index > block.First && p.graph.Instructions[stretch.index-1].Flow.IsCall() {
		p.afterCall(&stretch, block)
	}
	for i := stretch.index; i <= stretch.last; i++ {
		endsInTailCall := block.Exit == flow.TailCall || block.Exit == flow.IndirectTailCall
		switch in := &p.graph.Instructions[i]; {
		case in.Flow.IsCall(), i == block.Last && in.Flow != isa.Branch && endsInTailCall:
			if p.describeCall(in, a); in.Use != isa.Destination {
				p.countTargets(stretch.block, i)
			}
		case i == block.Last && p.isPooled(block):
			p.describer.Jump(p.placeOf(in.Address), p.valueOf(a))
		}
	}
}

// afterCall has the child of a fork take a lane of its own, before it counts anything.
func (p *planner) afterCall(stretch *arc, block *flow.Block) {
	if !p.mayFork(p.graph.Function, &p.graph.Instructions[stretch.index-1]) {
		return
	}
	at := ir.Point{Place: ir.Before, Block: stretch.block, Index: stretch.index}
	if stretch.index > block.Last {
		if edges := p.graph.Edges(block); len(edges) == 0 || edges[0].Kind != flow.FallThrough {
			return
		}
		at.Place, at.Index = ir.OnEdge, 0
	}
	p.err = cmp.Or(p.err, p.function.InsertFirst(at, ir.Snippet{Sequence: p.machine.callAdded, Addend: p.machine.routineOffset()}))
}

func (p *planner) describeCall(in *flow.Instruction, a int32) {
	to := profile.Nowhere()
	if in.Use == isa.Destination {
		to = p.placeOf(in.Target)
	}
	p.describer.Call(p.placeOf(in.Address), to, p.valueOf(a))
}

func (p *planner) describeEdge(a int32, block *flow.Block) {
	to, value := p.target(&p.arcs[a]), p.valueOf(a)
	describe := (*profile.Describer).Edge
	if p.continuations[to] {
		describe = (*profile.Describer).Continuation
	}
	describe(&p.describer, p.placeOf(p.graph.Instructions[block.Last].Address), p.placeOf(p.graph.Blocks[to].Start), value)
	if p.open[to] {
		if p.known == nil {
			p.known = map[int32][]profile.Value{}
		}
		p.known[to] = append(p.known[to], value)
	}
}

// describeArrivals accounts for what enters blocks by no edge that has a count. For an
// open block that takes the one subtraction, and the block's own count does not depend on it.
func (p *planner) describeArrivals() {
	g := p.graph
	for b := range int32(len(g.Blocks)) {
		if p.open[b] {
			rest := p.describer.Sum([]profile.Value{p.valueOf(p.firstArc[b])}, p.known[b])
			p.describePairs(b, p.describer.Arrival(p.placeOf(g.Blocks[b].Start), rest), rest)
		}
	}
}
