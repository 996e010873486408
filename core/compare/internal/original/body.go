// Package original answers the walk's questions about one function of the original, from its graph alone.
package original

import (
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/liveness"
	"github.com/elfwright/elfwright/core/isa"
)

// FuelPerInstruction lets a function be walked some hundreds of times in the search for a fault.
const FuelPerInstruction, leastFuel = 200, 1 << 18

// Body is a function's graph, indexed by instruction. One value serves a thread for all its functions.
type Body struct {
	Func  *flow.Function
	Graph *flow.Graph
	// Fuel is the number of steps that all work on this function may still take.
	Fuel int
	// Stops marks the instructions that the next one in Graph.Instructions does not follow.
	Stops []bool
	// Faulting means that instructions other than calls have landing pads.
	Faulting bool
	// Hidden is the first reason why control may go to places that the graph does not know, or nil.
	Hidden *flow.Doubt
	// HasGoto means that the function may jump to any of its labels.
	HasGoto bool

	files   *image.Files
	builder *flow.Builder
	// mainText is the bytes of the first part. indexAt maps an offset there to an instruction. It is never cleared, so each hit is checked.
	mainStart uint64
	mainText  []byte
	indexAt   []int32
	blockAt   []int32
	runsOff   map[uint64]bool
	liveness  liveness.Analysis
	pages     pageUses
}

func NewBody(c *image.Files) Body { return Body{files: c} }

// Build makes the graph of a function.
func (b *Body) Build(f *flow.Function) {
	if b.builder == nil {
		b.builder = b.files.Code.NewBuilder()
	}
	g := b.builder.Build(f)
	count := len(g.Instructions)
	b.Func, b.Graph, b.Fuel, b.mainStart, b.mainText = f, g, leastFuel+FuelPerInstruction*count, f.Entry(), nil
	if count > 0 {
		b.mainText = b.files.Code.Bytes(f.Parts[0].Range)
	}
	b.Stops, b.blockAt, b.indexAt = Resize(b.Stops, count), Resize(b.blockAt, count), Resize(b.indexAt, len(b.mainText))
	for i := range g.Instructions {
		if offset := g.Instructions[i].Address - f.Entry(); offset < uint64(len(b.indexAt)) {
			b.indexAt[offset] = int32(i)
		}
		b.blockAt[i], b.Stops[i] = image.None, i+1 == count || g.Instructions[i].End() != g.Instructions[i+1].Address
	}
	b.readDoubts()
	b.Faulting, b.HasGoto = false, b.Hidden != nil || slices.ContainsFunc(g.Tables, func(t flow.Table) bool { return t.HoldsLabels })
	for i := range g.Blocks {
		block := &g.Blocks[i]
		for k := block.First; k <= block.Last; k++ {
			b.blockAt[k] = int32(i)
		}
		b.Stops[block.Last] = b.Stops[block.Last] || block.Exit == flow.NoReturn || block.Exit == flow.Traps
		b.HasGoto = b.HasGoto || block.Dispatch == flow.AnyLabel
		edges := g.Edges(block)
		if len(edges) > 0 && edges[len(edges)-1].Kind == flow.Exception && !g.Instructions[block.Last].Flow.IsCall() {
			b.Faulting = true
		}
	}
	b.liveness.Reset(b.Graph, convention{b})
	b.pages.found = false
}

// Resume clears Stops after each call that the graph believes never to return, and after each trap if afterTraps is set, so that the
// walk goes on there. It does not if a landing pad follows, or code with another frame: control cannot have been meant to go on then.
func (b *Body) Resume(afterTraps bool, sameFrame func(a, b uint64) bool) {
	all, blocks := b.Graph.Instructions, b.Graph.Blocks
	for i := 0; i+1 < len(blocks); i++ {
		last, next := &all[blocks[i].Last], &blocks[i+1]
		mayResume := blocks[i].Exit == flow.NoReturn || afterTraps && last.Flow == isa.Trap && !last.Marks.Has(isa.Padding)
		for k := blocks[i].Last + 1; mayResume && k <= next.First; k++ {
			mayResume = all[k-1].End() == all[k].Address && (k == next.First || image.IsNoOp(&all[k].Instruction))
		}
		if mayResume && !next.Roles.Has(flow.LandingPad) && sameFrame(last.Address, next.Start) {
			b.Stops[blocks[i].Last] = false
		}
	}
}

// Resize returns n elements of any value, in the memory of s if that has room.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (b *Body) readDoubts() {
	b.Hidden, b.runsOff = nil, nil
	for i, d := range b.Graph.Doubts {
		switch {
		case d.Reason == flow.RunsOffEnd && b.runsOff == nil:
			b.runsOff = map[uint64]bool{d.At: true}
		case d.Reason == flow.RunsOffEnd:
			b.runsOff[d.At] = true
		case d.Reason != flow.OverPrefix && d.Reason != flow.ForeignLandingPad && b.Hidden == nil:
			b.Hidden = &b.Graph.Doubts[i]
		}
	}
}

// Holds reports whether an address is in the function.
func (b *Body) Holds(address uint64) bool {
	if b.Func.Parts[0].Contains(address) {
		return true
	} else if len(b.Func.Parts) == 1 {
		return false
	}
	f, _ := b.files.Code.At(address)
	return f == b.Func
}

// IndexOf returns the instruction that starts at an address, or image.None.
func (b *Body) IndexOf(address uint64) int32 {
	all := b.Graph.Instructions
	if offset := address - b.mainStart; offset < uint64(len(b.mainText)) {
		if i := b.indexAt[offset]; int(i) < len(all) && all[i].Address == address {
			return i
		}
	} else if i := b.Graph.InstructionAt(address); i >= 0 && all[i].Address == address {
		return int32(i)
	}
	return image.None
}

// TextOf returns bytes that start with an instruction, and may go on past it.
func (b *Body) TextOf(i int32) []byte {
	in := &b.Graph.Instructions[i]
	if offset := in.Address - b.mainStart; offset < uint64(len(b.mainText)) {
		return b.mainText[offset:]
	}
	return b.files.Code.Bytes(image.Span(in.Address, uint64(in.Len)))
}

func (b *Body) BytesOf(i int32) []byte { return b.TextOf(i)[:b.Graph.Instructions[i].Len] }

func (b *Body) StartsBlock(i int32) bool {
	return b.blockAt[i] != image.None && b.Graph.Blocks[b.blockAt[i]].First == i
}

// FallsThrough reports whether control may go on to the bytes after an instruction that does not itself rule that out.
func (b *Body) FallsThrough(i int32) bool {
	return !b.Stops[i] || b.runsOff[b.Graph.Instructions[i].Address]
}

// IsNowhere reports whether a target is an empty cold part, or is just past a part and holds no code.
// Compilers leave branches to such places for what cannot happen.
func (b *Body) IsNowhere(target uint64) bool {
	if b.Holds(target) {
		return false
	} else if !b.Holds(target - 1) {
		return len(b.files.EmptyParts) > 0 && slices.Contains(b.files.EmptyParts[target], b.Func.Parts[0].Name)
	}
	return b.files.Code.IsVacant(target)
}

// TakesLabel reports whether the instruction at from takes an address inside the function.
func (b *Body) TakesLabel(address, from uint64) bool {
	_, found := slices.BinarySearchFunc(b.Graph.Labels, flow.Label{Address: address, From: from}, flow.Label.Compare)
	return found
}
