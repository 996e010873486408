package profile

import (
	"container/heap"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

const (
	// sampleWorth is the instructions that one sample stands for. It only has to leave room to divide.
	sampleWorth = 1 << 10
	// shortBlock is added to each block's length, since the samples of a short one say little of how often it ran.
	shortBlock = 2
	// fittingRounds is how often the edges are scaled to agree with the blocks at their two ends.
	fittingRounds = 6
	// maxDispatchEdges bounds the jumps of a function times their targets; past it they get no edges.
	maxDispatchEdges = 1 << 17
)

// arc is an edge of the graph, with the count that is inferred for it.
type arc struct {
	from int32
	flow.Edge
	count uint64
}

// fitSamples infers counts. Samples show where time went, and miss short blocks. So each sampled block is
// joined to the entry and to an exit by the likeliest path, and then the edges are fitted to the blocks.
func (f *fitting) fitSamples(transfers []transfer) {
	for _, t := range transfers {
		in, block := f.locate(t.from)
		if f.account(t, in != nil); block >= 0 {
			b := &f.graph.Blocks[block]
			f.Blocks[block] = add(f.Blocks[block], max(scale(t.count, sampleWorth, uint64(b.Last-b.First+1+shortBlock)), 1))
		}
	}
	if f.matched == 0 || len(f.Blocks) == 0 {
		return
	}
	arcs := f.arcs()
	measured := append([]uint64(nil), f.Blocks...)
	f.connect(arcs, measured, false)
	f.connect(arcs, measured, true)
	f.bridge(arcs, measured)
	f.fitArcs(arcs)

	seen := traffic{make([]uint64, len(f.Blocks)), make([]uint64, len(f.Blocks))}
	for _, a := range arcs {
		if a.count > 0 {
			f.addEdge(a.from, a.Edge, a.count, seen)
		}
	}
	f.Edges, f.Weight = combineEdges(f.Edges), scale(f.matched, sampleWorth, 1)
	for i, count := range f.Blocks {
		instructions := f.graph.InstructionsOf(&f.graph.Blocks[i])
		for k := 0; count > 0 && k < len(instructions); k++ {
			if in := &instructions[k]; in.Flow != isa.Next {
				f.addCall(in, f.code.Callee(in).Function, count)
			}
		}
	}
}

func (f *fitting) arcs() (arcs []arc) {
	dispatched := 0
	for i := range f.graph.Blocks {
		block := &f.graph.Blocks[i]
		edges := f.graph.Edges(block)
		if block.Dispatch != flow.NoDispatch {
			if dispatched += len(edges); dispatched > maxDispatchEdges {
				continue
			}
		}
		for _, e := range edges {
			arcs = append(arcs, arc{from: int32(i), Edge: e})
		}
	}
	return arcs
}

// connect gives a count to the unsampled blocks on the cheapest path to each sampled block
// from an entry or, going backwards, from an exit.
func (f *fitting) connect(arcs []arc, measured []uint64, backwards bool) {
	next := make([][]int32, len(measured))
	for _, a := range arcs {
		if backwards {
			next[a.To] = append(next[a.To], a.from)
		} else {
			next[a.from] = append(next[a.from], a.To)
		}
	}
	var frontier steps
	for i := range f.graph.Blocks {
		switch b := &f.graph.Blocks[i]; {
		case !backwards && b.Roles.Has(flow.Entry), backwards && b.Exit != flow.Stays && b.Exit < flow.NoReturn:
			heap.Push(&frontier, step{f.cost(int32(i), measured), int32(i), -1})
		}
	}
	done := make([]bool, len(measured))
	var path []step
	for len(frontier) > 0 {
		s := heap.Pop(&frontier).(step)
		if done[s.block] {
			continue
		}
		done[s.block], path = true, append(path, s)
		for _, block := range next[s.block] {
			if !done[block] {
				heap.Push(&frontier, step{s.cost + f.cost(block, measured), block, s.block})
			}
		}
	}
	// A block that ran as often as its neighbour would likely have a sample too, so each gets less than one sample's worth.
	for i := len(path) - 1; i >= 0; i-- {
		if s := path[i]; s.previous >= 0 && measured[s.previous] == 0 {
			f.Blocks[s.previous] = max(f.Blocks[s.previous], min(f.Blocks[s.block], f.unsampledCount(s.previous)))
		}
	}
}

func (f *fitting) unsampledCount(block int32) uint64 {
	b := &f.graph.Blocks[block]
	return max(sampleWorth/2/uint64(b.Last-b.First+1+shortBlock), 1)
}

// cost says how unlikely it is that a block ran.
func (f *fitting) cost(block int32, measured []uint64) uint64 {
	const unusual = 1000
	b := &f.graph.Blocks[block]
	switch length := uint64(b.Last-b.First+1) + shortBlock; {
	case measured[block] > 0:
		return 0
	case b.Roles.Has(flow.LandingPad) || !f.graph.Function.Parts[0].Contains(b.Start):
		return length + unusual
	default:
		return length
	}
}

// bridge gives a count to the only successor of a block that ran, as to the latch of a loop.
func (f *fitting) bridge(arcs []arc, measured []uint64) {
	onward := make([]uint64, len(measured))
	for _, a := range arcs {
		if a.Kind <= flow.Jump {
			onward[a.from] = max(onward[a.from], f.Blocks[a.To])
		}
	}
	for _, a := range arcs {
		if a.Kind <= flow.Jump && measured[a.from] > 0 && f.Blocks[a.To] == 0 && onward[a.To] > 0 && onward[a.from] < measured[a.from]/4 {
			f.Blocks[a.To] = min(measured[a.from], f.unsampledCount(a.To))
		}
	}
}

// fitArcs scales the edges, in turn, so that those out of each block and those into it add up to its count.
func (f *fitting) fitArcs(arcs []arc) {
	for i := range arcs {
		a := &arcs[i]
		// The compiler's own guess breaks ties.
		if a.count = min(f.Blocks[a.from], f.Blocks[a.To]); a.Kind == flow.FallThrough {
			a.count = add(a.count, a.count/2)
		}
	}
	sums := make([]uint64, len(f.Blocks))
	for round := range 2*fittingRounds + 1 {
		end := func(a *arc) int32 { return [...]int32{a.from, a.To}[round%2] }
		clear(sums)
		for i := range arcs {
			sums[end(&arcs[i])] = add(sums[end(&arcs[i])], arcs[i].count)
		}
		for i := range arcs {
			if a := &arcs[i]; a.count > 0 {
				a.count = max(scale(a.count, f.Blocks[end(a)], sums[end(a)]), 1)
			}
		}
	}
}

// step reaches a block from the previous one, which is -1 at the start of a path.
type step struct {
	cost            uint64
	block, previous int32
}

// steps is a heap, the cheapest first.
type steps []step

func (s *steps) Len() int      { return len(*s) }
func (s *steps) Swap(i, k int) { (*s)[i], (*s)[k] = (*s)[k], (*s)[i] }
func (s *steps) Push(x any)    { *s = append(*s, x.(step)) }

func (s *steps) Less(i, k int) bool {
	a, b := (*s)[i], (*s)[k]
	return a.cost < b.cost || a.cost == b.cost && (a.block < b.block || a.block == b.block && a.previous < b.previous)
}

func (s *steps) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}
