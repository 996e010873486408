package profile

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/isa"
)

// fitting is one profile's counts for one function.
type fitting struct {
	FunctionCounts
	calls              []order.Edge
	matched, unmatched uint64
	// taken counts the conditional branches that were taken, and fellThrough means that one was not.
	taken       uint64
	fellThrough bool
	// returned means that there is a record of a return, and lacksRecords that the function was called and has none at all.
	returned, lacksRecords bool
	// infersFallThroughs is set for a profile that has only taken branches.
	infersFallThroughs bool
	// hasChanged means that the function has other code than was profiled.
	hasChanged bool
	// samples is set for a profile of samples.
	samples *blockSamples

	code  *flow.Code
	graph *flow.Graph
}

// locate returns the instruction that starts at an address, or nil, and its block. Padding between blocks has block -1.
func (f *fitting) locate(address uint64) (*flow.Instruction, int32) {
	g := f.graph
	i := g.InstructionAt(address)
	if i < 0 || g.Instructions[i].Address != address {
		return nil, -1
	}
	return &g.Instructions[i], int32(g.BlockOf(i))
}

func (f *fitting) account(t transfer, fits bool) {
	if t.arrives && t.from != 0 {
		return
	} else if fits {
		f.matched = add(f.matched, t.count)
	} else {
		f.unmatched = add(f.unmatched, t.count)
	}
}

// traffic is what is known to enter and to leave each block.
type traffic struct{ in, out []uint64 }

func (f *fitting) fitBranches(transfers []transfer, complete bool) {
	seen := traffic{make([]uint64, len(f.Blocks)), make([]uint64, len(f.Blocks))}
	// The records of one instruction are neighbours, and together show how often it ran.
	var site, runs uint64
	for _, t := range transfers {
		if t.arrives {
			f.account(t, f.arrive(t, seen))
			continue
		}
		if t.from != site {
			site, runs = t.from, 0
		}
		in, block := f.locate(t.from)
		switch {
		case block < 0:
			f.account(t, in != nil)
		case f.follow(t, in, block, seen):
			f.account(t, true)
		case f.leave(t, in):
			f.account(t, true)
			f.returned = f.returned || in.Flow == isa.Return
			if runs = add(runs, t.count); !in.Flow.IsCall() {
				seen.out[block] = add(seen.out[block], t.count)
			}
			f.Blocks[block] = max(f.Blocks[block], runs)
			f.arrive(t, seen) // by recursion, or a return from it
		default:
			f.account(t, false)
		}
	}
	for i := range f.Blocks {
		f.Blocks[i] = max(f.Blocks[i], seen.in[i], seen.out[i])
	}
	if f.infersFallThroughs {
		f.inferFallThroughs(seen)
	} else if !complete {
		f.fillContinuations(seen)
	}
	if f.weigh(); site == 0 && f.Weight > 0 {
		f.lacksRecords = true
		f.assumeAllRuns(seen)
	}
	f.Edges = combineEdges(f.Edges)
}

// inferFallThroughs sends whatever enters a block and is not seen to leave it on to the next block.
func (f *fitting) inferFallThroughs(seen traffic) {
	for b := range f.Blocks {
		f.Blocks[b] = max(f.Blocks[b], seen.in[b])
		edges, rest := f.graph.Edges(&f.graph.Blocks[b]), excess(f.Blocks[b], seen.out[b])
		if rest > 0 && len(edges) > 0 && edges[0].Kind == flow.FallThrough {
			f.addEdge(int32(b), edges[0], rest, seen)
		}
	}
}

// assumeAllRuns is for a function that was called and has no record of its own, such as one that had no counters.
// Nothing says which of its blocks ran, so none is made cold, and each keeps its fall-through.
func (f *fitting) assumeAllRuns(seen traffic) {
	if len(f.graph.Edges(&f.graph.Blocks[0])) == 0 || f.Blocks[0] == 0 {
		return
	}
	for b := range f.Blocks {
		f.Blocks[b] = max(f.Blocks[b], 1)
		if edges := f.graph.Edges(&f.graph.Blocks[b]); len(edges) > 0 && edges[0].Kind == flow.FallThrough {
			f.addEdge(int32(b), edges[0], 1, seen)
		}
	}
}

// Continuations marks the blocks that are entered only by going on from a call. BOLT ends no block
// at a call, so .fdata has no records of those edges: it would take the function's profile for stale.
func Continuations(g *flow.Graph, marks []bool) []bool {
	marks = append(marks[:0], false)
	for b := 1; b < len(g.Blocks); b++ {
		before := &g.Blocks[b-1]
		marks = append(marks, g.Blocks[b].Roles == 0 && before.End == g.Blocks[b].Start && g.Instructions[before.Last].Flow.IsCall())
	}
	dispatched := map[int32]bool{}
	for b := range g.Blocks {
		block := &g.Blocks[b]
		if block.Dispatch != flow.NoDispatch {
			if dispatched[block.Dispatch] {
				continue
			}
			dispatched[block.Dispatch] = true
		}
		for _, e := range g.Edges(block) {
			marks[e.To] = marks[e.To] && e.Kind == flow.FallThrough
		}
	}
	return marks
}

// fillContinuations adds the edges into the blocks that Continuations marks, which .fdata lacks.
// Such a block gets the count that its own records show or, if it can have no records, that of the call before it.
func (f *fitting) fillContinuations(seen traffic) {
	for b, continues := range Continuations(f.graph, nil) {
		if !continues || seen.in[b] > 0 {
			continue
		}
		block := &f.graph.Blocks[b]
		isSilent := len(f.graph.Edges(block)) == 0 && !slices.ContainsFunc(f.graph.InstructionsOf(block), func(in flow.Instruction) bool {
			return in.Flow.IsCall() || in.Flow == isa.Jump
		})
		if isSilent {
			f.Blocks[b] = max(f.Blocks[b], f.Blocks[b-1])
		}
		if edges := f.graph.Edges(&f.graph.Blocks[b-1]); f.Blocks[b] > 0 && len(edges) > 0 && edges[0].Kind == flow.FallThrough {
			f.addEdge(int32(b-1), edges[0], f.Blocks[b], seen)
		}
	}
}

func (f *fitting) weigh() {
	for i, count := range f.Blocks {
		block := &f.graph.Blocks[i]
		f.Weight = add(f.Weight, scale(count, uint64(block.Last-block.First+1), 1))
	}
}

// arrive counts a transfer that enters a block by no edge: a call, a return or an exception. It reports whether an instruction is there.
func (f *fitting) arrive(t transfer, seen traffic) bool {
	in, block := f.locate(t.to)
	if block >= 0 && f.graph.Blocks[block].Start == t.to && f.graph.Blocks[block].Roles != 0 {
		seen.in[block] = add(seen.in[block], t.count)
	} else if block >= 0 {
		f.Blocks[block] = max(f.Blocks[block], t.count)
	}
	return in != nil
}

// follow counts a transfer that goes along an edge or onwards within a block, and reports whether it is such a one.
func (f *fitting) follow(t transfer, in *flow.Instruction, from int32, seen traffic) bool {
	block := &f.graph.Blocks[from]
	target, to := f.locate(t.to)
	if to < 0 {
		return target != nil
	} else if to == from && t.to > t.from {
		f.Blocks[from] = max(f.Blocks[from], t.count)
		return f.skipsOnlyPadding(in.End(), t.to)
	}
	// BOLT drops no-ops, so that its blocks may end before ours and start after them.
	if !f.skipsOnlyPadding(in.End(), block.End) || !f.skipsOnlyPadding(f.graph.Blocks[to].Start, t.to) {
		return false
	}
	edges := f.graph.Edges(block)
	at := -1
	if block.Dispatch == flow.NoDispatch {
		at = slices.IndexFunc(edges, func(e flow.Edge) bool { return e.To == to })
	} else if i, found := slices.BinarySearchFunc(edges, to, func(e flow.Edge, to int32) int { return int(e.To - to) }); found {
		at = i
	}
	if at >= 0 {
		f.addEdge(from, edges[at], t.count, seen)
		f.fellThrough = f.fellThrough || edges[at].Kind == flow.FallThrough && len(edges) > 1
		if edges[at].Kind == flow.Taken {
			f.taken = add(f.taken, t.count)
		}
	} else if len(edges) > 0 && edges[0].Kind == flow.FallThrough && to == from+2 && f.skipsOnlyPadding(block.End, t.to) {
		f.addEdge(from, edges[0], t.count, seen)
	} else {
		return false
	}
	return true
}

func (f *fitting) skipsOnlyPadding(start, end uint64) bool {
	for start < end {
		i := f.graph.InstructionAt(start)
		if i < 0 || !f.graph.Instructions[i].Marks.Has(isa.Padding) {
			return false
		}
		start = f.graph.Instructions[i].End()
	}
	return true
}

func (f *fitting) addEdge(from int32, e flow.Edge, count uint64, seen traffic) {
	f.Edges = append(f.Edges, order.Edge{From: from, To: e.To, Count: count, Indirect: e.Kind > flow.Jump})
	seen.out[from], seen.in[e.To] = add(seen.out[from], count), add(seen.in[e.To], count)
}

// leave counts a call, a tail call or a return, and reports whether the instruction can make that transfer.
func (f *fitting) leave(t transfer, in *flow.Instruction) bool {
	callee, _ := f.code.At(t.to)
	if in.Use == isa.Destination {
		direct := f.code.Callee(in).Function
		named, _ := f.code.At(in.Target)
		isStub := named != nil && named.Parts[0].Origin == flow.FromPLT
		leadsElsewhere := callee != nil && t.to != in.Target && callee != direct && !isStub
		staysInside := named == f.graph.Function && !in.Flow.IsCall() && in.Target != named.Entry()
		if leadsElsewhere || staysInside {
			return false
		}
		f.addCall(in, direct, t.count)
	} else if callee != nil && callee.Entry() == t.to && in.Flow != isa.Next {
		if f.addCall(in, callee, t.count); isIndirect(in) {
			f.Targets = append(f.Targets, CallTarget{int32(f.graph.InstructionAt(in.Address)), int32(callee.Index), t.count})
		}
	} else if callee == nil && in.Flow != isa.Next {
		f.addCall(in, f.code.Callee(in).Function, t.count)
	}
	// An interrupt or a system call leaves from any instruction, but for no known place.
	return in.Flow != isa.Next || t.to == 0
}

func isIndirect(in *flow.Instruction) bool {
	return in.Flow == isa.IndirectCall || in.Flow == isa.IndirectJump
}

func (f *fitting) addCall(in *flow.Instruction, callee *flow.Function, count uint64) {
	if caller := f.graph.Function; callee != nil && callee != caller {
		offset := offsetIn(caller, in.Address)
		f.calls = append(f.calls, order.Edge{From: int32(caller.Index), To: int32(callee.Index), Count: count, Offset: offset})
	}
}
