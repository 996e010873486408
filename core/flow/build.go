package flow

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/jumptable"
	"github.com/elfwright/elfwright/core/isa"
)

// MaxFunctionSize bounds a function that gets a graph.
const MaxFunctionSize = body.MaxSize

// Builder builds graphs, and reuses its memory for each. It is for one thread.
type Builder struct {
	Graph
	code     *Code
	body     *body.Reader
	resolver *jumptable.Resolver
	// blockAt maps the first instruction of each block to the block.
	blockAt []int32
	// pending and followed are the memory of markReachable.
	pending  []int32
	followed []bool
}

// NewBuilder returns a builder. The code must have an Arch.
func (c *Code) NewBuilder() *Builder {
	reader := body.NewReader(c.index, c.returns)
	return &Builder{code: c, body: reader, resolver: jumptable.NewResolver(&reader.Body, c.references)}
}

// Graph builds the graph of one function. To build many, use a Builder.
func (c *Code) Graph(f *Function) *Graph { return c.NewBuilder().Build(f) }

// Build returns a function's graph, which is valid until the next call.
func (b *Builder) Build(f *Function) *Graph {
	b.Graph = Graph{Function: f, Blocks: b.Blocks[:0], edges: b.edges[:0]}
	if !b.body.Read(f) {
		b.Doubts = b.body.Doubts
		return &b.Graph
	}
	resolved := b.resolver.Resolve()
	if len(resolved.InlineData) > 0 {
		b.body.ReadAgain(resolved.InlineData)
		resolved = b.resolver.Resolve()
	}
	b.Instructions, b.Data, b.Doubts = b.body.Instructions, b.body.Data, b.body.Doubts
	b.Tables, b.Labels, b.LabelBase = resolved.Tables, resolved.Labels, resolved.LabelBase
	if len(b.Instructions) > body.ManyInstructions {
		b.makeRoom()
	}
	b.cutBlocks(resolved.Jumps)
	b.addEdges()
	b.markReachable()
	b.judgeExits(resolved)
	return &b.Graph
}

// Sweep returns a function's instructions and data, as far as they are known without resolving its jumps. In an object,
// the instructions may lack their targets. Both are valid until the next call.
func (b *Builder) Sweep(f *Function) ([]Instruction, []Range) {
	b.body.Sweep(f)
	return b.body.Instructions, b.body.Data
}

// makeRoom allocates the blocks and their direct edges at once. Growing them by steps would leave several times as much garbage.
func (b *Builder) makeRoom() {
	blocks := 0
	for i := range b.Instructions {
		if b.endsBlock(int32(i)) {
			blocks++
		}
	}
	b.Blocks, b.edges = slices.Grow(b.Blocks, blocks), slices.Grow(b.edges, 2*blocks)
}

// cutBlocks makes the blocks, all marked Unreachable. Padding that nothing leads to is left out.
func (b *Builder) cutBlocks(jumps []jumptable.Jump) {
	b.blockAt = slices.Grow(b.blockAt[:0], len(b.Instructions))[:len(b.Instructions)]
	fallenInto := false
	for i := int32(0); int(i) < len(b.body.Links); i++ {
		if !fallenInto && !b.body.Links[i].Leader && b.Instructions[i].Marks.Has(isa.Padding) {
			continue
		}
		first := i
		for !b.endsBlock(i) {
			i++
		}
		b.blockAt[first], fallenInto = int32(len(b.Blocks)), !b.body.Links[i].Stops
		dispatch, exit := int32(NoDispatch), b.body.Links[i].Exit
		if exit == Unresolved {
			dispatch, exit, jumps = jumps[0].Dispatch, jumps[0].Exit, jumps[1:]
		}
		b.Blocks = append(b.Blocks, Block{
			Range: Range{Start: b.Instructions[first].Address, End: b.Instructions[i].End()}, First: first, Last: i,
			Dispatch: dispatch, Exit: exit, Roles: b.body.Links[first].Roles | Unreachable,
		})
	}
}

func (b *Builder) endsBlock(i int32) bool {
	l := &b.body.Links[i]
	return l.Stops || l.Pad != body.None || b.Instructions[i].Flow > isa.IndirectCall || b.body.Links[i+1].Leader
}

func (b *Builder) addEdges() {
	dispatches := b.addDispatchEdges()
	for i := range b.Blocks {
		block := &b.Blocks[i]
		l, flow := &b.body.Links[block.Last], b.Instructions[block.Last].Flow
		if block.Dispatch != NoDispatch {
			block.edges, block.edgesEnd = dispatches[block.Dispatch-AnyLabel], dispatches[block.Dispatch-AnyLabel+1]
			continue
		}
		block.edges = uint32(len(b.edges))
		if !l.Stops {
			b.edges = append(b.edges, Edge{int32(i + 1), FallThrough})
		}
		if l.To != body.None && flow == isa.Jump {
			b.edges = append(b.edges, Edge{b.blockAt[l.To], Jump})
		} else if l.To != body.None {
			b.edges = append(b.edges, Edge{b.blockAt[l.To], Taken})
		}
		if l.Pad != body.None {
			b.edges = append(b.edges, Edge{b.blockAt[l.Pad], Exception})
		}
		block.edgesEnd = uint32(len(b.edges))
	}
}

// addDispatchEdges stores the edges of each dispatch once, however many jumps
// use it. Those of dispatch d start at the result's index d-AnyLabel.
func (b *Builder) addDispatchEdges() (starts []uint32) {
	if len(b.Tables)+len(b.Labels) == 0 {
		return nil
	}
	add := func(kind EdgeKind, targets ...uint64) {
		first := len(b.edges)
		for _, target := range targets {
			if i := b.body.Starting(target); i != body.None {
				b.edges = append(b.edges, Edge{b.blockAt[i], kind})
			}
		}
		slices.SortFunc(b.edges[first:], func(x, y Edge) int { return int(x.To - y.To) })
		b.edges = b.edges[:first+len(slices.Compact(b.edges[first:]))]
		starts = append(starts, uint32(first))
	}
	labels := make([]uint64, len(b.Labels))
	for i, label := range b.Labels {
		labels[i] = label.Address
	}
	add(Goto, labels...)
	add(Goto) // NoDispatch
	for i := range b.Tables {
		if t := &b.Tables[i]; t.HoldsLabels {
			add(Goto, t.Targets...)
		} else {
			add(Case, t.Targets...)
		}
	}
	return append(starts, uint32(len(b.edges)))
}

// markReachable clears Unreachable in each block to which edges lead from an entry.
func (b *Builder) markReachable() {
	pending := b.pending[:0]
	reach := func(i int32) {
		if block := &b.Blocks[i]; block.Roles.Has(Unreachable) {
			block.Roles &^= Unreachable
			pending = append(pending, i)
		}
	}
	for i := range b.Blocks {
		if b.Blocks[i].Roles.Has(Entry) {
			reach(int32(i))
		}
	}
	followed := append(b.followed[:0], make([]bool, len(b.Tables)-AnyLabel)...) // each dispatch's edges are followed once
	for len(pending) > 0 {
		block := &b.Blocks[pending[len(pending)-1]]
		pending = pending[:len(pending)-1]
		if followed[block.Dispatch-AnyLabel] {
			continue
		}
		followed[block.Dispatch-AnyLabel] = block.Dispatch != NoDispatch
		for _, edge := range b.Edges(block) {
			reach(edge.To)
		}
	}
	b.pending, b.followed = pending, followed
}
