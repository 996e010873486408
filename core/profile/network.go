package profile

import (
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/isa"
)

// network is a function's graph as a flow network, in which the counts that a profile lacks are inferred.
// It starts with the flow that static branch prediction gives. Sweeps forwards and backwards then scale
// the arcs, so that the flow is conserved and agrees with what is known of each block.
type network struct {
	function int32
	// nodes is indexed like flow.Graph.Blocks.
	nodes []node
	arcs  []arc
	// order is reverse postorder, so that one sweep carries flow along every path without a loop.
	order []int32
	calls []callSite
}

type node struct {
	// in and out are indexes in network.arcs.
	in, out []int32
	// length is the number of instructions.
	length float64
	// delay is as delayOf returns it.
	delay     float64
	makesCall bool
	// count is how often the block ran.
	count float64
}

// outside is the source of the arcs by which a function is entered, and the target of those by which it is left.
const outside = -1

type arc struct {
	from, to int32
	kind     flow.EdgeKind
	// fixed means that the flow was measured, and is never scaled.
	fixed bool
	flow  float64
	// predicted is the share of its source's flow that static prediction gives it.
	predicted float64
}

// callSite is a direct call or tail call.
type callSite struct {
	block, callee int32
	// offset is from the caller's entry.
	offset uint64
}

// maxDispatchEdges bounds the indirect jumps of a function times their targets. Later jumps get no arcs.
const maxDispatchEdges = 1 << 17

// product rounds its result, so that no compiler fuses it with a sum. Every host then infers the same counts.
func product(a, b float64) float64 { return float64(a * b) }

// newNetwork returns a network with the predicted flow of one call.
func newNetwork(code *flow.Code, g *flow.Graph, takenOdds float64) *network {
	n := &network{function: int32(g.Function.Index), nodes: make([]node, len(g.Blocks))}
	n.arcs = make([]arc, 0, 2*len(g.Blocks)+1)
	set, dispatched := instructionSetOf(code.File.Machine), 0
	for b := range int32(len(g.Blocks)) {
		block := &g.Blocks[b]
		edges := g.Edges(block)
		if block.Dispatch != flow.NoDispatch {
			if dispatched += len(edges); dispatched > maxDispatchEdges {
				edges = nil
			}
		}
		for _, e := range edges {
			n.arcs = append(n.arcs, arc{from: b, to: e.To, kind: e.Kind, flow: 1})
		}
		if block.Exit != flow.Stays || len(edges) == 0 {
			n.arcs = append(n.arcs, arc{from: b, to: outside, flow: 1})
		}
		n.nodes[b].length = float64(block.Last - block.First + 1)
		n.nodes[b].delay = set.delayOf(code, g, b)
		n.findCalls(code, g, b)
	}
	n.index()
	n.sortAndEnter()
	n.index()
	weighArcs(code, g, n, takenOdds)
	n.predict()
	return n
}

func (n *network) findCalls(code *flow.Code, g *flow.Graph, b int32) {
	caller, instructions := g.Function, g.InstructionsOf(&g.Blocks[b])
	for i := range instructions {
		in := &instructions[i]
		if in.Flow == isa.Next || !in.Flow.IsCall() && g.Blocks[b].Exit == flow.Stays {
			continue
		}
		n.nodes[b].makesCall = n.nodes[b].makesCall || in.Flow.IsCall()
		if callee := code.Callee(in).Function; callee != nil && callee != caller {
			n.calls = append(n.calls, callSite{b, int32(callee.Index), offsetIn(caller, in.Address)})
		}
	}
}

// offsetIn puts an address in a cold part at the end of the function.
func offsetIn(f *flow.Function, address uint64) uint64 {
	return min(address-f.Entry(), f.Parts[0].Size())
}

// index lists each node's arcs, in one array for all.
func (n *network) index() {
	sizes := make([][2]int, len(n.nodes))
	for _, a := range n.arcs {
		if a.to != outside {
			sizes[a.to][0]++
		}
		if a.from != outside {
			sizes[a.from][1]++
		}
	}
	lists := make([]int32, 2*len(n.arcs))
	for b, size := range sizes {
		n.nodes[b].in, n.nodes[b].out, lists = lists[:0], lists[size[0]:size[0]], lists[size[0]+size[1]:]
	}
	for i, a := range n.arcs {
		if a.to != outside {
			n.nodes[a.to].in = append(n.nodes[a.to].in, int32(i))
		}
		if a.from != outside {
			n.nodes[a.from].out = append(n.nodes[a.from].out, int32(i))
		}
	}
}

// sortAndEnter finds the order of the sweeps. It adds an arc into block 0, and a rare one into each block that this does not reach.
func (n *network) sortAndEnter() {
	type visit struct{ block, nextArc int32 }
	seen := make([]bool, len(n.nodes))
	var stack []visit
	for root := range int32(len(n.nodes)) {
		if seen[root] {
			continue
		}
		entry := arc{from: outside, to: root, flow: 1}
		if root > 0 {
			entry.flow = rareWeight
		}
		n.arcs, seen[root] = append(n.arcs, entry), true
		for stack = append(stack, visit{block: root}); len(stack) > 0; {
			top := &stack[len(stack)-1]
			out := n.nodes[top.block].out
			if int(top.nextArc) == len(out) {
				n.order, stack = append(n.order, top.block), stack[:len(stack)-1]
				continue
			}
			to := n.arcs[out[top.nextArc]].to
			if top.nextArc++; to != outside && !seen[to] {
				seen[to], stack = true, append(stack, visit{block: to})
			}
		}
	}
	slices.Reverse(n.order)
}

// components gives two blocks the same number if each can be reached from the other. This is Kosaraju's second pass.
func (n *network) components() []int32 {
	components := slices.Repeat([]int32{outside}, len(n.nodes))
	var pending []int32
	for _, root := range n.order {
		for pending = append(pending, root); len(pending) > 0; {
			b := pending[len(pending)-1]
			if pending = pending[:len(pending)-1]; b != outside && components[b] == outside {
				components[b] = root
				for _, a := range n.nodes[b].in {
					pending = append(pending, n.arcs[a].from)
				}
			}
		}
	}
	return components
}

// predict turns the arcs' weights into flow. Each sweep goes once more round every loop.
func (n *network) predict() {
	const sweeps = 4
	// Until a block is swept, its arcs back to earlier blocks should bring those next to nothing.
	for i := range n.arcs {
		if n.arcs[i].from != outside {
			n.arcs[i].flow = product(n.arcs[i].flow, 1e-12)
		}
	}
	for range sweeps {
		n.forwards(conserve)
	}
	for i := range n.arcs {
		if a := &n.arcs[i]; a.from != outside {
			a.predicted = a.flow / n.nodes[a.from].count
		}
	}
}

// leanToPrediction takes each branch an eighth of the way back to its predicted odds, on a logarithmic scale. Sweeps then
// settle where the samples outweigh the prediction, and do not go on until a few samples have decided every branch.
func (n *network) leanToPrediction() {
	for b := range n.nodes {
		if out := n.nodes[b].out; len(out) > 1 {
			total := n.sum(out)
			for _, i := range out {
				a := &n.arcs[i]
				a.flow = product(a.flow, math.Sqrt(math.Sqrt(math.Sqrt(a.predicted*total/a.flow))))
			}
			n.distribute(total, out)
		}
	}
}

// estimator returns a block's count, given the flow that its neighbours on one side have for it.
type estimator func(block int32, flow float64) float64

func conserve(_ int32, flow float64) float64 { return flow }

func (n *network) forwards(estimate estimator) {
	for _, b := range n.order {
		node := &n.nodes[b]
		node.count = estimate(b, n.sum(node.in))
		n.distribute(node.count, node.out)
	}
}

func (n *network) backwards(estimate estimator) {
	for _, b := range slices.Backward(n.order) {
		node := &n.nodes[b]
		node.count = estimate(b, n.sum(node.out))
		n.distribute(node.count, node.in)
	}
}

func (n *network) sum(arcs []int32) (sum float64) {
	for _, a := range arcs {
		sum += n.arcs[a].flow
	}
	return sum
}

// distribute scales the arcs that are not fixed, so that all add up to a count.
// None reaches 0, from which scaling could not bring it back, or infinity.
func (n *network) distribute(count float64, arcs []int32) {
	const least, most = 1e-60, 1e30
	var free float64
	for _, a := range arcs {
		if arc := &n.arcs[a]; arc.fixed {
			count -= arc.flow
		} else {
			free += arc.flow
		}
	}
	factor := min(count, most) / free
	for _, a := range arcs {
		if arc := &n.arcs[a]; !arc.fixed {
			arc.flow = max(product(arc.flow, factor), least)
		}
	}
}

func (n *network) scale(factor float64) {
	for i := range n.arcs {
		n.arcs[i].flow = product(n.arcs[i].flow, factor)
	}
	for i := range n.nodes {
		n.nodes[i].count = product(n.nodes[i].count, factor)
	}
}

// entries is how often the function is entered.
func (n *network) entries() (sum float64) {
	for _, a := range n.arcs {
		if a.from == outside {
			sum += a.flow
		}
	}
	return sum
}

// balanceEnds makes the function return as often as it is entered, which the sweeps alone do not ensure round a hot loop.
func (n *network) balanceEnds() {
	var exits float64
	for _, a := range n.arcs {
		if a.to == outside {
			exits += a.flow
		}
	}
	if exits == 0 {
		return
	}
	factor := math.Sqrt(n.entries() / exits)
	for i := range n.arcs {
		if a := &n.arcs[i]; a.to == outside {
			a.flow = product(a.flow, factor)
		} else if a.from == outside {
			a.flow /= factor
		}
	}
}

// delay is the sum of those of the blocks' runs.
func (n *network) delay() (sum float64) {
	for _, node := range n.nodes {
		sum += product(node.count, node.delay)
	}
	return sum
}

// work is the number of instructions that the function runs.
func (n *network) work() (sum float64) {
	for _, node := range n.nodes {
		sum += product(node.count, node.length)
	}
	return sum
}

func rounded(count float64) uint64 { return uint64(math.Round(min(count, 1<<62))) }

// rounding says how a network's flow becomes counts.
type rounding struct {
	// least is the count below which a block is cold.
	least float64
	// fallThroughBonus is added to each fall-through, so that blocks keep their order unless the evidence is stronger.
	fallThroughBonus float64
}

// counts returns the flow as counts, with the calls that it makes.
func (n *network) counts(how rounding) (f FunctionCounts, calls []order.Edge) {
	f = FunctionCounts{Weight: max(rounded(n.work()), 1), Blocks: make([]uint64, len(n.nodes))}
	// However seldom a function is called, the paths that most calls take are not cold.
	least, hottest := min(how.least, n.entries()/8), 0.0
	for b, node := range n.nodes {
		if hottest = max(hottest, node.count); node.count >= least || b == 0 {
			f.Blocks[b] = max(rounded(node.count), 1)
		}
	}
	for _, a := range n.arcs {
		if a.from == outside || a.to == outside || f.Blocks[a.from] == 0 || f.Blocks[a.to] == 0 {
			continue
		}
		if a.kind == flow.FallThrough {
			a.flow += min(how.fallThroughBonus, hottest)
		}
		if a.flow >= min(least, 0.5) {
			count := max(rounded(a.flow), 1)
			f.Edges = append(f.Edges, order.Edge{From: a.from, To: a.to, Count: count, Indirect: a.kind > flow.Jump})
		}
	}
	f.Edges = combineEdges(f.Edges)
	for _, call := range n.calls {
		if count := f.Blocks[call.block]; count > 0 {
			calls = append(calls, order.Edge{From: n.function, To: call.callee, Count: count, Offset: call.offset})
		}
	}
	return f, calls
}
