package profile

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/isa"
)

// outline is a function as a profile shows it, perhaps in an earlier build.
type outline struct {
	// blocks is sorted by symbol and offset.
	blocks []oldBlock
	// isWhole means that blocks has those that never ran too, and that they are cut as ours are. Otherwise they are cut as
	// BOLT's are, and do not end at calls.
	isWhole bool
}

// oldBlock is a block of an outline. Of hash, lastAt and instructions, each is 0 if the profile does not have it.
type oldBlock struct {
	Place
	hash uint16
	// lastAt is one more than the offset in the block of its last instruction.
	lastAt, instructions uint32
	// count is how often it ran, or its samples. weight is its part of the profile's total.
	count, weight uint64
	edges         []oldEdge
	calls         []oldCall
}

type oldEdge struct {
	// to is an index in outline.blocks.
	to    int32
	count uint64
}

type oldCall struct {
	// callee is an index in Code.Functions.
	callee int32
	// offset is from the start of the block.
	offset uint32
	count  uint64
}

// refit replaces the fitting of each changed function by one that pairs its blocks, if that explains more.
func (m *matcher) refit(changed map[int32]*fitting) {
	if len(changed) == 0 {
		return
	}
	functionOf := make([]int32, 1+len(m.starts)) // from the symbol that is not known on
	for symbol := range functionOf {
		if functionOf[symbol] = unknown; m.functionOf(int32(symbol-1)) != nil {
			functionOf[symbol] = int32(m.functionOf(int32(symbol - 1)).Index)
		}
	}
	records := map[int32][]Record{}
	for _, r := range m.profile.Records {
		source, target := functionOf[1+r.From.Symbol], functionOf[1+r.To.Symbol]
		if changed[source] != nil {
			records[source] = append(records[source], r)
		}
		if changed[target] != nil && target != source {
			records[target] = append(records[target], r)
		}
	}
	functions := slices.Sorted(maps.Keys(changed))
	eachGraph(m.code, functions, func(i int, g *flow.Graph) {
		b := outliner{matcher: m, function: g.Function}
		if f, earlier := m.fitOutline(b.build(records[functions[i]]), g), changed[functions[i]]; f.matched >= earlier.matched {
			f.hasChanged = f.matched > 0
			*earlier = f
		}
	})
}

// outliner recovers one function's outline from its records and, if the profile has them, its shapes.
type outliner struct {
	*matcher
	function *flow.Function
	outline
}

func (b *outliner) isInside(at Place) bool { return b.functionOf(at.Symbol) == b.function }

func (b *outliner) isEntry(at Place) bool {
	return b.isInside(at) && at.Offset == 0 && b.starts[at.Symbol] == b.function.Entry()
}

func (b *outliner) build(records []Record) *outline {
	b.findBlocks(records)
	in, out := make([]uint64, len(b.blocks)), make([]uint64, len(b.blocks))
	for _, r := range records {
		from, to := b.blockAt(r.From), b.blockAt(r.To)
		if owner := b.blockAt(r.owner()); owner >= 0 {
			b.blocks[owner].weight = add(b.blocks[owner].weight, r.Count)
		}
		startsBlock := to >= 0 && b.blocks[to].Place == r.To
		if startsBlock {
			in[to] = add(in[to], r.Count)
		}
		if from < 0 {
			continue
		}
		source := &b.blocks[from]
		source.count = max(source.count, r.Count)
		if startsBlock && !b.isEntry(r.To) {
			source.edges, out[from] = append(source.edges, oldEdge{to, r.Count}), add(out[from], r.Count)
			source.lastAt = r.From.Offset - source.Offset + 1
		} else if callee := b.functionOf(r.To.Symbol); callee != nil && r.To.Offset == 0 {
			source.calls = append(source.calls, oldCall{int32(callee.Index), r.From.Offset - source.Offset, r.Count})
		}
	}
	for i := range b.blocks {
		b.blocks[i].count = max(b.blocks[i].count, in[i], out[i])
	}
	return &b.outline
}

// findBlocks takes the blocks from the shapes. Without those, a block starts wherever an edge leads.
func (b *outliner) findBlocks(records []Record) {
	symbols := map[int32]bool{}
	for _, r := range records {
		for _, at := range [...]Place{r.From, r.To} {
			if b.isInside(at) {
				symbols[at.Symbol] = true
			}
		}
	}
	b.isWhole = true
	for symbol := range symbols {
		shape := b.profile.shapes[b.profile.Symbols[symbol].Address].blocks
		eachShapedBlock(shape, func(offset uint32, hash uint16) {
			b.blocks = append(b.blocks, oldBlock{Place: Place{symbol, offset}, hash: hash})
		})
		b.isWhole = b.isWhole && shape != nil
	}
	if !b.isWhole {
		b.blocks = nil
		for symbol := range symbols {
			b.blocks = append(b.blocks, oldBlock{Place: Place{Symbol: symbol}})
		}
		for _, r := range records {
			if b.isInside(r.From) && b.isInside(r.To) && !r.Continues {
				b.blocks = append(b.blocks, oldBlock{Place: r.To})
			}
		}
	}
	slices.SortStableFunc(b.blocks, func(x, y oldBlock) int { return cmp.Compare(x.key(), y.key()) })
	b.blocks = slices.CompactFunc(b.blocks, func(x, y oldBlock) bool { return x.Place == y.Place })
}

// blockAt returns the index of the block that holds a place, or -1.
func (o *outline) blockAt(at Place) int32 {
	i, isStart := slices.BinarySearchFunc(o.blocks, at.key(), func(b oldBlock, key uint64) int { return cmp.Compare(b.key(), key) })
	if !isStart {
		i--
	}
	if i < 0 || o.blocks[i].Symbol != at.Symbol {
		return -1
	}
	return int32(i)
}

// fitOutline pairs an outline's blocks with a graph's, gives those their counts, and infers the others.
func (m *matcher) fitOutline(old *outline, g *flow.Graph) (f fitting) {
	if len(g.Blocks) == 0 {
		return f
	}
	p := pairBlocks(m.code, g, old, m.starts)
	for o := range old.blocks {
		if p.isSure[o] {
			f.matched = add(f.matched, old.blocks[o].weight)
		} else {
			f.unmatched = add(f.unmatched, old.blocks[o].weight)
		}
	}
	isWellPaired := f.matched >= f.unmatched/2
	if f.hasChanged = p.hasChanged(); !isWellPaired {
		p.forgetGuesses()
	}
	if m.profile.Sampled {
		f.samples, f.Weight = p.samples()
	} else if slices.ContainsFunc(old.blocks, func(b oldBlock) bool { return b.count > 0 }) {
		f.FunctionCounts, f.calls = p.inferCounts(isWellPaired)
	}
	return f
}

func (p *pairing) samples() (s *blockSamples, total uint64) {
	s = &blockSamples{own: make([]uint64, len(p.graph.Blocks)), onStack: make([]uint64, len(p.graph.Blocks))}
	for o, n := range p.newOf {
		if n != unpaired {
			s.own[n], total = p.old.blocks[o].count, add(total, p.old.blocks[o].count)
		}
	}
	s.countBranches(p.graph)
	return s, total
}

// inferCounts fixes the flow on the edges that both builds have. What is left of each paired block's count takes the other edges.
func (p *pairing) inferCounts(isWellPaired bool) (FunctionCounts, []order.Edge) {
	const sweeps, coldAgain = 6, 1.0 / 64
	// Most blocks never run. Where those that did are paired, the flow therefore avoids the others if it can.
	avoidance := 1.0
	if isWellPaired {
		avoidance = 0.75
	}
	n := newNetwork(p.code, p.graph, 1)
	p.fixArcs(n)
	estimate := func(b int32, flow float64) float64 {
		switch o := p.oldOf[b]; {
		case o == unpaired:
			return product(flow, avoidance)
		case p.old.blocks[o].count == 0:
			// It may be paired wrongly, so it still takes the flow that has no other way.
			return product(flow, coldAgain)
		default:
			return float64(p.old.blocks[o].count)
		}
	}
	for range sweeps {
		n.forwards(estimate)
		n.backwards(estimate)
	}
	avoidance = 1
	n.forwards(estimate)
	counts, calls := n.counts(rounding{least: 0.5})
	counts.Targets = p.targets()
	for _, t := range counts.Targets {
		if t.Callee != n.function {
			offset := offsetIn(p.graph.Function, p.graph.Instructions[t.Instruction].Address)
			calls = append(calls, order.Edge{From: n.function, To: t.Callee, Count: t.Count, Offset: offset})
		}
	}
	return counts, calls
}

func (p *pairing) fixArcs(n *network) {
	measured := map[[2]int32]uint64{}
	for o, from := range p.newOf {
		for _, e := range p.old.blocks[o].edges {
			if to := p.newOf[e.to]; from != unpaired && to != unpaired {
				ends := [2]int32{p.lastOf[from], to}
				measured[ends] = add(measured[ends], e.count)
			}
		}
	}
	for i := range n.arcs {
		a := &n.arcs[i]
		if count, known := measured[[2]int32{a.from, a.to}]; known {
			a.flow, a.fixed = float64(count), true
			measured[[2]int32{a.from, a.to}] = 0 // a branch to the next block has two arcs
		}
	}
}

// targets gives the calls of each paired block to the indirect calls of its counterpart.
func (p *pairing) targets() (targets []CallTarget) {
	for o, block := range p.newOf {
		for _, call := range p.old.blocks[o].calls {
			if site := p.siteOf(call, block); site != unpaired {
				targets = append(targets, CallTarget{site, call.callee, call.count})
			}
		}
	}
	return targets
}

// siteOf returns the indirect call at an old call's offset in a block. Failing that it returns the nearest one,
// unless the old call was probably direct: its callee is a PLT entry, or the block calls it directly.
func (p *pairing) siteOf(call oldCall, block int32) int32 {
	if block == unpaired {
		return unpaired
	}
	g, site, nearest := p.graph, int32(unpaired), uint64(math.MaxUint64)
	address, last := g.Blocks[block].Start+uint64(call.offset), &g.Blocks[p.lastOf[block]]
	for i := g.Blocks[block].First; i <= last.Last; i++ {
		in := &g.Instructions[i]
		if in.Flow == isa.Next || !in.Flow.IsCall() && last.Exit == flow.Stays {
			continue
		}
		distance, named := max(in.Address, address)-min(in.Address, address), p.code.Callee(in)
		if isUnnamed := isIndirect(in) && named == (flow.Callee{}); isUnnamed && distance < nearest {
			site, nearest = i, distance
		} else if named.Function != nil && int32(named.Function.Index) == call.callee && nearest > 0 {
			site, nearest = unpaired, 1
		}
	}
	if nearest > 0 && p.code.Functions[call.callee].Parts[0].Origin == flow.FromPLT {
		return unpaired
	}
	return site
}
