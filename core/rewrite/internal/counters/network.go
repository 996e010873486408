package counters

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// A function is a network in which as much flows out of each node as into it. A block has a node at
// each end. Wherever flow may appear or vanish, as at a call that may return never or twice, an arc
// ends outside and another starts there.
const outside = -1

func startOf(block int32) int32 { return 2 * block }
func endOf(block int32) int32   { return 2*block + 1 }

// arc is a stretch of a block, an edge, or a way into or out of the function.
type arc struct {
	tail, head int32
	// place, block and index say where a counter on the arc would go, as in ir.Insert. For a
	// stretch, which is ir.Before, last is its last instruction; it is below index if there is none.
	place              ir.Place
	block, index, last int32
	// nextIn links the arcs with one head, and nextOut those with one tail.
	nextIn, nextOut int32
}

// node has the first of its arcs on each side, and their numbers.
type node struct{ firstIn, firstOut, ins, outs int32 }

// network is for one thread, and reuses its memory for each function.
type network struct {
	*callees
	graph *flow.Graph
	// text is the bytes of the function's first part.
	text  []byte
	nodes []node
	arcs  []arc
	// open marks the blocks that are entered in ways that cannot be counted: by an exception, a pooled jump or a second entry.
	open []bool
	// jumps counts those of each dispatch, from flow.AnyLabel up.
	jumps []int32
	// firstArc has, for each block and then for the end, the first of its arcs: its stretches, its edges and its exit.
	firstArc []int32
	// entry is the arc from the callers, or none if the first block is open.
	entry int32
}

const none = -1

func reuse[T any](s []T, n int, value T) []T {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = value
	}
	return s
}

func (n *network) build(g *flow.Graph) {
	n.graph, n.arcs, n.firstArc = g, n.arcs[:0], n.firstArc[:0]
	n.text = n.code.Bytes(g.Function.Parts[0].Range)
	n.nodes = reuse(n.nodes, 2*len(g.Blocks), node{firstIn: none, firstOut: none})
	n.findOpenBlocks()
	for b := range int32(len(g.Blocks)) {
		n.firstArc = append(n.firstArc, int32(len(n.arcs)))
		n.addStretches(b)
		n.addEdges(b)
	}
	n.firstArc = append(n.firstArc, int32(len(n.arcs)))
	if n.entry = none; !n.open[0] {
		n.entry = n.add(arc{tail: outside, head: startOf(0), place: ir.OnEntry})
	}
}

// bytesAt returns the code from an instruction on.
func (n *network) bytesAt(instruction int32) []byte {
	in := &n.graph.Instructions[instruction]
	if offset := in.Address - n.graph.Function.Parts[0].Start; offset < uint64(len(n.text)) {
		return n.text[offset:]
	}
	return n.code.Bytes(flow.Range{Start: in.Address, End: in.End()})
}

func (n *network) findOpenBlocks() {
	g := n.graph
	n.open, n.jumps = reuse(n.open, len(g.Blocks), false), reuse(n.jumps, len(g.Tables)-flow.AnyLabel, 0)
	for b := range g.Blocks {
		block := &g.Blocks[b]
		if block.Roles.Has(flow.LandingPad|flow.Labelled|flow.Unreachable) || b > 0 && block.Roles.Has(flow.Entry) {
			n.open[b] = true
		}
		// Edges that jumps share are read at the first, and again at the second.
		jumps := &n.jumps[block.Dispatch-flow.AnyLabel]
		if *jumps++; block.Dispatch != flow.NoDispatch && *jumps > 2 {
			continue
		}
		for _, e := range g.Edges(block) {
			n.open[e.To] = n.open[e.To] || e.Kind >= flow.Goto || e.Kind == flow.Case && *jumps > 1
		}
	}
}

// isPooled reports whether a block ends in a jump whose edges can hold no counters: a computed goto, or one of several through a table.
func (n *network) isPooled(block *flow.Block) bool {
	if block.Dispatch == flow.NoDispatch {
		return false
	}
	edges := n.graph.Edges(block)
	return n.jumps[block.Dispatch-flow.AnyLabel] > 1 || len(edges) == 0 || edges[0].Kind == flow.Goto
}

func (n *network) add(a arc) int32 {
	index := int32(len(n.arcs))
	if a.tail != outside {
		t := &n.nodes[a.tail]
		a.nextOut, t.firstOut, t.outs = t.firstOut, index, t.outs+1
	}
	if a.head != outside {
		h := &n.nodes[a.head]
		a.nextIn, h.firstIn, h.ins = h.firstIn, index, h.ins+1
	}
	n.arcs = append(n.arcs, a)
	return index
}

func (n *network) into(block int32) int32 {
	if n.open[block] {
		return outside
	}
	return startOf(block)
}

func (n *network) addStretches(b int32) {
	block := &n.graph.Blocks[b]
	stretch := arc{tail: n.into(b), head: outside, place: ir.Before, block: b, index: block.First}
	for i := block.First; i <= block.Last; i++ {
		in := &n.graph.Instructions[i]
		if in.Flow.IsCall() && !n.returnsOnce(in) || in.Len == n.machine.systemCallSize && n.machine.isSystemCall(n.bytesAt(i)[:in.Len]) {
			stretch.last = i
			n.add(stretch)
			stretch.tail, stretch.index = outside, i+1
		}
	}
	// A block with no way on but out of the function needs no node at its end.
	if stretch.last = block.Last; len(n.graph.Edges(block)) > 0 && !n.isPooled(block) {
		stretch.head = endOf(b)
	}
	n.add(stretch)
}

func (n *network) addEdges(b int32) {
	block := &n.graph.Blocks[b]
	edges := n.graph.Edges(block)
	if len(edges) == 0 || n.isPooled(block) {
		return
	}
	if ir.SkipsPrefix(n.graph, block) { // both lead to one block, and neither can hold a counter
		edges = edges[:1]
	}
	for i, e := range edges {
		if e.Kind != flow.Exception {
			n.add(arc{tail: endOf(b), head: n.into(e.To), place: ir.OnEdge, block: b, index: int32(i)})
		}
	}
	// A conditional branch with one edge leaves the function, on one side or the other.
	endsInBranch := n.graph.Instructions[block.Last].Flow == isa.Branch
	if endsInBranch && len(n.graph.Edges(block)) == 1 && edges[0].Kind == flow.FallThrough {
		n.add(arc{tail: endOf(b), head: outside, place: ir.OnExit, block: b})
	}
}

// target is the block to which an arc that is an edge leads.
func (n *network) target(a *arc) int32 { return n.graph.Edges(&n.graph.Blocks[a.block])[a.index].To }

// isPlain reports whether a node has one arc on each side, which therefore have the same count.
func (n *network) isPlain(at int32) bool {
	return at != outside && n.nodes[at].ins == 1 && n.nodes[at].outs == 1
}
