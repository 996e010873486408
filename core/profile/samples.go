package profile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/isa"
)

// blockSamples is the samples of one function. Those of all profiles are added up before anything is inferred from them.
type blockSamples struct {
	// own has the samples in each block, and onStack those in which a call of the block was on the stack.
	own, onStack []uint64
	// indirectCalls are those that the stacks show, with their number of samples.
	indirectCalls []order.Edge
	// taken and notTaken are the samples just after forward branches, on either side.
	taken, notTaken uint64
}

// samplesByFunction is indexed like flow.Code.Functions.
type samplesByFunction map[int32]*blockSamples

// placeSamples puts each sample in its block. A transfer with a target is a frame of a call stack.
func (f *fitting) placeSamples(transfers []transfer) {
	s := &blockSamples{own: f.Blocks, onStack: make([]uint64, len(f.Blocks))}
	for _, t := range transfers {
		if t.isFrame {
			f.placeFrame(s, t)
			continue
		}
		in, block := f.locate(t.from)
		if f.account(t, in != nil); block >= 0 {
			s.own[block], f.Weight = add(s.own[block], t.count), add(f.Weight, t.count)
		}
	}
	s.countBranches(f.graph)
	f.samples = s
}

// placeFrame takes a frame only if a call ends at its return address. Code without frame pointers leaves garbage in the chain.
func (f *fitting) placeFrame(s *blockSamples, t transfer) {
	g := f.graph
	i := g.InstructionAt(t.from)
	if i < 0 || g.Instructions[i].End() != t.from+1 || !g.Instructions[i].Flow.IsCall() || g.BlockOf(i) < 0 {
		return
	}
	block := g.BlockOf(i)
	s.onStack[block], f.Weight = add(s.onStack[block], t.count), add(f.Weight, t.count)
	if callee, _ := f.code.At(t.to); callee != nil && callee != g.Function && g.Instructions[i].Flow == isa.IndirectCall {
		call := order.Edge{From: int32(g.Function.Index), To: int32(callee.Index), Count: t.count, Offset: offsetIn(g.Function, t.from)}
		s.indirectCalls = append(s.indirectCalls, call)
	}
}

// countBranches looks at forward branches whose two targets nothing else leads to. No one hot branch may count for much.
func (s *blockSamples) countBranches(g *flow.Graph) {
	const most = 2
	predecessors := make([]int32, len(g.Blocks))
	for b := range g.Blocks {
		if g.Blocks[b].Dispatch == flow.NoDispatch {
			for _, e := range g.Edges(&g.Blocks[b]) {
				predecessors[e.To]++
			}
		}
	}
	for b := range g.Blocks {
		edges := g.Edges(&g.Blocks[b])
		isForward := len(edges) == 2 && edges[1].Kind == flow.Taken && int(edges[1].To) > b
		if isForward && predecessors[edges[0].To] == 1 && predecessors[edges[1].To] == 1 {
			s.notTaken += min(s.own[edges[0].To], most)
			s.taken += min(s.own[edges[1].To], most)
		}
	}
}

func (all samplesByFunction) add(function int32, s *blockSamples) {
	if earlier := all[function]; earlier != nil {
		for b := range s.own {
			s.own[b], s.onStack[b] = add(s.own[b], earlier.own[b]), add(s.onStack[b], earlier.onStack[b])
		}
		s.indirectCalls = append(s.indirectCalls, earlier.indirectCalls...)
		s.taken, s.notTaken = s.taken+earlier.taken, s.notTaken+earlier.notTaken
	}
	all[function] = s
}

func (all samplesByFunction) functions() []int32 { return slices.Sorted(maps.Keys(all)) }

// takenRatio is how much more often forward branches are taken than not. It is about 0.6 in ordinary
// code, and under 0.2 where the compiler had a profile. With few samples it tends to the second.
func (all samplesByFunction) takenRatio() float64 {
	taken, notTaken := uint64(2), uint64(8)
	for _, s := range all {
		taken, notTaken = taken+s.taken, notTaken+s.notTaken
	}
	return float64(taken) / float64(notTaken)
}

// advice says if there are too few samples. By the Good-Turing estimate, the share of the time
// that goes to blocks without any sample is the share of the samples that are alone in their block.
func (all samplesByFunction) advice() (note string, isThin bool) {
	const enoughSamples, enoughPercent = 1000, 5
	const remedy = "Record more runs or a longer one, for example with `perf record -e cpu-clock -F 10000 -g`, or count with `elfwright instrument`"
	var total, alone uint64
	for _, s := range all {
		for _, count := range s.own {
			if total = add(total, count); count == 1 {
				alone++
			}
		}
	}
	if unseen := scale(alone, 100, max(total, 1)); unseen >= enoughPercent {
		return fmt.Sprintf("the profile is thin: about %d%% of the time goes to code that none of its %d samples saw. %s",
			unseen, total, remedy), true
	}
	return fmt.Sprintf("the profile is thin: it has fewer than %d samples. %s", enoughSamples, remedy), total < enoughSamples
}
