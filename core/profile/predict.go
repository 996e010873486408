package profile

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Each trait of a conditional branch multiplies the odds that it is taken. The traits are much like those of Ball and Larus.
// The factors are a logistic regression on the counts of clang, CPython, bash and SQLite, and hold as well for Perl and Tcl.
const (
	baseOdds = 0.75
	// These apply to the branch's target, and their inverses to the block after the branch.
	callingOdds     = 0.6
	leavingLoopOdds = 0.6
	meetingOdds     = 0.65 // four or more edges lead there
	dispatchingOdds = 2.5
	// These are of the target alone.
	branchingOdds  = 1.5
	detourCallOdds = 0.35 // it makes a call, and then goes to the block after the branch
	// skippingOdds is for a branch over a block that runs on into the next.
	skippingOdds = 1.6
	// rareWeight is for an edge that the compiler or the shape of the code marks as unusual, where a fall-through has 1.
	rareWeight = 1.0 / (1 << 16)
)

func (c condition) odds() float64 {
	return [...]float64{
		otherCondition: 1, isNull: 0.55, isZero: 1.5, equalsConstant: 0.4, bitsAreClear: 1.8, isNegative: 0.35, exceedsConstant: 0.7,
	}[c]
}

// predictor guesses from a function's code alone which way its branches go.
type predictor struct {
	code    *flow.Code
	graph   *flow.Graph
	network *network
	// rare marks landing pads, blocks in a cold part, and blocks from which every path ends in a trap or a call that does not return.
	rare []bool
	// cycles is as network.components returns it.
	cycles []int32
	set    instructionSet
}

// weighArcs gives each arc of a graph's network a flow that says how likely it is, relative to the others of its block.
// takenOdds multiplies those of every forward branch.
func weighArcs(code *flow.Code, g *flow.Graph, n *network, takenOdds float64) {
	p := predictor{code, g, n, findRare(g), n.components(), instructionSetOf(code.File.Machine)}
	for i := range n.arcs {
		switch a := &n.arcs[i]; {
		case a.from == outside || a.to == outside:
		case a.kind == flow.Exception || p.rare[a.to] && !p.rare[a.from]:
			a.flow = rareWeight
		case a.kind == flow.Taken && a.to > a.from:
			a.flow = p.odds(a.from, a.to) * takenOdds
		case a.kind == flow.Taken:
			a.flow = p.odds(a.from, a.to)
		}
	}
}

func findRare(g *flow.Graph) []bool {
	rare := make([]bool, len(g.Blocks))
	for b := len(g.Blocks) - 1; b > 0; b-- {
		block := &g.Blocks[b]
		isDeadEnd := block.Exit == flow.NoReturn || block.Exit == flow.Traps
		if block.Exit == flow.Stays && block.Dispatch == flow.NoDispatch {
			isDeadEnd = !slices.ContainsFunc(g.Edges(block), func(e flow.Edge) bool { return !rare[e.To] && e.Kind != flow.Exception })
		}
		rare[b] = isDeadEnd || block.Roles.Has(flow.LandingPad) || !g.Function.Parts[0].Contains(block.Start)
	}
	return rare
}

// odds are those that the branch which ends a block goes to its target.
func (p *predictor) odds(from, target int32) float64 {
	g := p.graph
	if !fallsThrough(g, from) {
		return 1
	}
	next := g.Edges(&g.Blocks[from])[0].To
	odds := baseOdds * p.appeal(from, target) / p.appeal(from, next)
	if c, isNegated := p.set.condition(g.InstructionsOf(&g.Blocks[from]), p.bytesOf); isNegated {
		odds /= c.odds()
	} else {
		odds *= c.odds()
	}
	onward := g.Edges(&g.Blocks[target])
	if p.branches(target) {
		odds *= branchingOdds
	}
	if p.calls(target) && slices.ContainsFunc(onward[:min(len(onward), 2)], func(e flow.Edge) bool { return e.To == next }) {
		odds *= detourCallOdds
	}
	if fallsThrough(g, next) && !p.branches(next) {
		odds *= skippingOdds
	}
	return odds
}

// appeal is the product of the factors that apply to either successor of a branch.
func (p *predictor) appeal(from, to int32) float64 {
	appeal := 1.0
	if p.calls(to) {
		appeal *= callingOdds
	}
	if p.cycles[to] != p.cycles[from] {
		appeal *= leavingLoopOdds
	}
	if len(p.network.nodes[to].in) >= 4 {
		appeal *= meetingOdds
	}
	if p.graph.Blocks[to].Dispatch != flow.NoDispatch {
		appeal *= dispatchingOdds
	}
	return appeal
}

func (p *predictor) bytesOf(in *flow.Instruction) []byte {
	return p.code.Bytes(flow.Range{Start: in.Address, End: in.End()})
}

func (p *predictor) branches(block int32) bool {
	return p.graph.Instructions[p.graph.Blocks[block].Last].Flow == isa.Branch
}

func (p *predictor) calls(block int32) bool { return p.network.nodes[block].makesCall }

func fallsThrough(g *flow.Graph, block int32) bool {
	edges := g.Edges(&g.Blocks[block])
	return len(edges) > 0 && edges[0].Kind == flow.FallThrough
}
