package profile

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// The weights of edges, where a fall-through has 1. They are near the odds that counters show in clang and CPython.
const (
	// rareWeight is for an edge that the compiler or the shape of the code marks as unusual.
	rareWeight = 1.0 / 4096
	// outOfLineWeight is for a branch to a call that the compiler has moved off the main path.
	outOfLineWeight = 0.08
	backwardWeight  = 0.9
	// usualForwardOdds is for any other branch, in code that was compiled without a profile.
	usualForwardOdds = 0.9
	// callAvoidance is by how much a branch prefers the side that makes no call.
	callAvoidance = 2
)

// predictor guesses from a function's code alone which way its branches go.
type predictor struct {
	graph *flow.Graph
	// forwardOdds is the weight of an ordinary forward branch.
	forwardOdds float64
	// rare marks landing pads, blocks in a cold part, and blocks from which every path ends in a trap or a call that does not return.
	rare []bool
}

func newPredictor(g *flow.Graph, forwardOdds float64) predictor {
	p := predictor{g, forwardOdds, make([]bool, len(g.Blocks))}
	for b := len(g.Blocks) - 1; b > 0; b-- {
		block := &g.Blocks[b]
		isDeadEnd := block.Exit == flow.NoReturn || block.Exit == flow.Traps
		if block.Exit == flow.Stays && block.Dispatch == flow.NoDispatch {
			isDeadEnd = !slices.ContainsFunc(g.Edges(block), func(e flow.Edge) bool { return !p.rare[e.To] && e.Kind != flow.Exception })
		}
		p.rare[b] = isDeadEnd || block.Roles.Has(flow.LandingPad) || !g.Function.Parts[0].Contains(block.Start)
	}
	return p
}

// weight is how likely an edge is, relative to the block's others.
func (p predictor) weight(from int32, e flow.Edge) float64 {
	switch {
	case e.Kind == flow.Exception || p.rare[e.To] && !p.rare[from]:
		return rareWeight
	case e.Kind != flow.Taken:
		return 1
	case e.To <= from:
		return backwardWeight
	}
	onward := p.graph.Edges(&p.graph.Blocks[e.To])
	isOutOfLine := len(onward) == 1 && onward[0].To < e.To && !fallsThrough(p.graph, e.To-1)
	switch targetCalls, nextCalls := p.calls(e.To), p.calls(from+1); {
	case targetCalls && isOutOfLine:
		return outOfLineWeight
	case nextCalls && !targetCalls:
		return p.forwardOdds * callAvoidance
	case targetCalls && !nextCalls:
		return p.forwardOdds / callAvoidance
	}
	return p.forwardOdds
}

func (p predictor) calls(block int32) bool {
	return slices.ContainsFunc(p.graph.InstructionsOf(&p.graph.Blocks[block]), func(in flow.Instruction) bool { return in.Flow.IsCall() })
}

func fallsThrough(g *flow.Graph, block int32) bool {
	edges := g.Edges(&g.Blocks[block])
	return len(edges) > 0 && edges[0].Kind == flow.FallThrough
}
