// Package ir is the editable form of one function: its blocks, their order, the edges between them, and edits to their instructions.
//
// A block is a range of the input's instructions, whose bytes are copied as they are. Only what an edit or a fix-up names is
// written anew. Branches are not kept as instructions but as edges, for which the assembler writes whatever the order needs.
package ir

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// None is an index that selects nothing.
const None = -1

// Function is a function on its way from the input to the output. Its memory is reused for the next one, so a pass keeps no part of it.
type Function struct {
	Original
	Frames Frames
	// SeparateFrames come from the separate debug file. They are only carried over, and nothing else may depend on them.
	SeparateFrames Frames

	// Blocks starts with the blocks of the graph, under the same indexes. Copies follow.
	Blocks []Block
	// Order lists every block once, and starts with block 0. The last Cold of them go with the cold code.
	Order []int32
	Cold  int
	// HasCounts means that each block's Count is set.
	HasCounts bool
	// OnEntry runs when the function is called, and not when a branch leads back to its first block.
	OnEntry []Snippet
	// Snippets counts what has been inserted anywhere.
	Snippets int

	// Tables has one for each table of the graph, and Anchors the places in the code from which some of them are measured.
	Tables  []Table
	Anchors []Anchor
	// Redirects is in the order of the instructions. Each applies to every copy of its instruction.
	Redirects []Redirect
	// Labels are the words of data, outside the tables, that hold the address of a block.
	Labels []Label
	// Probes are the addresses of no-ops that a tracer may replace, which must therefore be kept.
	Probes []uint64
	// Alignment is what the new entry must be aligned to.
	Alignment uint32
	Site
}

// Site is what the function's old place allows and demands.
type Site struct {
	// KeepsEntry means that the function must still be entered at its old address.
	KeepsEntry bool
	// StaysInText means that none of its code should go to the new segment.
	StaysInText bool
	// Vacated lists the old code that may be overwritten: all but data and blocks that nothing reaches, which may be data too.
	Vacated []flow.Range
	// Room is how many bytes from the entry on may be overwritten. It includes any padding after the function.
	Room uint32
	// FitsTrampoline means that the room holds a jump, with a landing pad before it if the function has one.
	FitsTrampoline bool
	// Reserved is how many bytes from a new entry on must belong to the function, since the program may patch them.
	Reserved uint32
}

// Block is a run of the input's instructions, with the ways out of it.
type Block struct {
	// First and Last are indexes in Graph.Instructions.
	First, Last int32
	End         Terminator
	// IsPrefixed means that the block before this one branches over the prefix of its first instruction, as glibc's allocator
	// skips "lock" while there is one thread. The two stay together, and nothing can be inserted between them.
	IsPrefixed bool
	// Table is, for a block that ends in Dispatch, an index in Function.Tables.
	Table int32
	// Count is how often the block runs. Hot loops are aligned by it, and a branch aims at the hotter of its successors.
	Count uint64
	// Taken is the way of the jump or the branch that ends the block, and Next the way past its last instruction.
	Taken, Next Edge
	// AtStart runs whenever the block does, after any landing pad that opens it.
	AtStart []Snippet
	// Edits is in the order of the instructions.
	Edits []Edit
}

// Terminator says how a block ends.
type Terminator uint8

const (
	// Stop is a return, or an indirect jump that goes through no table.
	Stop Terminator = iota
	// Continue goes on to Next.
	Continue
	// Trap goes on to Next only if a signal handler steps over it.
	Trap
	// Jump goes to Taken.
	Jump
	// Branch goes to Taken or to Next.
	Branch
	// Dispatch goes to one of the cases of a table.
	Dispatch
)

// Edge is one way out of a block.
type Edge struct {
	// To is the index of a block, or Outside or PastEnd.
	To int32
	// Address is, for those two, an address in the input.
	Address uint64
	// Frame is an address in the input whose unwinding state holds along the edge.
	Frame uint64
	// Code runs when control takes the edge.
	Code []Snippet
}

const (
	// Outside is a place in another function.
	Outside = -1
	// PastEnd is the place after the end of the function's code, which compilers use for what cannot happen.
	// The edge's Address is the function that control would run into from there, or 0 if there is none.
	PastEnd = -2
)

// Edit puts code before an instruction, or in its place.
type Edit struct {
	Snippet
	// Instruction is an index in Graph.Instructions.
	Instruction int32
	Replaces    bool
}

// Redirect changes an address that an instruction names: that of a label, of a table that is copied, or,
// as a plain number, of another function. The fix-up's offset is that in the instruction.
type Redirect struct {
	Fixup
	Instruction int32
	// IsAnchor means that the instruction takes its own address, and so is the anchor that it names.
	IsAnchor bool
}

// Label is a word of data that holds the address of a block.
type Label struct {
	Word  uint64
	Block int32
}

// Reset makes the function that of another graph, with blocks that have no edges yet, in the input's order.
func (f *Function) Reset(code *flow.Code, g *flow.Graph) {
	f.Original.reset(code, g)
	f.Frames.reset()
	f.SeparateFrames.reset()
	f.Blocks = slices.Grow(f.Blocks[:0], len(g.Blocks))[:len(g.Blocks)]
	f.Order, f.Cold, f.HasCounts, f.OnEntry, f.Snippets = f.Order[:0], 0, false, f.OnEntry[:0], 0
	for i := range f.Blocks {
		b := &f.Blocks[i]
		b.First, b.Last, b.End, b.IsPrefixed, b.Table, b.Count = g.Blocks[i].First, g.Blocks[i].Last, Stop, false, None, 0
		b.Taken.Code, b.Next.Code, b.AtStart, b.Edits = b.Taken.Code[:0], b.Next.Code[:0], b.AtStart[:0], b.Edits[:0]
		f.Order = append(f.Order, int32(i))
	}
	f.Tables, f.Anchors, f.Redirects, f.Labels, f.Probes = f.Tables[:0], f.Anchors[:0], f.Redirects[:0], f.Labels[:0], nil
}

// Start is the address of a block's first instruction in the input.
func (f *Function) Start(block int32) uint64 {
	return f.Graph.Instructions[f.Blocks[block].First].Address
}

// Size is the number of bytes that a block has in the input.
func (f *Function) Size(block int32) uint64 {
	return f.Graph.Instructions[f.Blocks[block].Last].End() - f.Start(block)
}

// StartsWithPad reports whether a block opens with a landing pad of some kinds.
func (f *Function) StartsWithPad(block int32, kinds isa.Marks) bool {
	return f.Graph.Instructions[f.Blocks[block].First].Marks.Has(kinds)
}

// EdgeTo returns a plain edge to a block.
func (f *Function) EdgeTo(block int32) Edge { return Edge{To: block, Frame: f.Start(block)} }

// RedirectsFrom returns the redirects of an instruction and of all later ones.
func (f *Function) RedirectsFrom(instruction int32) []Redirect {
	if len(f.Redirects) == 0 {
		return nil
	}
	first, _ := slices.BinarySearchFunc(f.Redirects, instruction, func(r Redirect, i int32) int { return int(r.Instruction - i) })
	return f.Redirects[first:]
}

// CopyBlock adds a copy of a block, with its edits and its ways out, and returns its index. The copy
// is laid out right after another block. No edge leads to it until the caller points one there.
func (f *Function) CopyBlock(block, after int32) (int32, error) {
	b := f.Blocks[block]
	holdsAnchor := func(r Redirect) bool { return r.IsAnchor && r.Instruction <= b.Last }
	if b.IsPrefixed || f.SkipsPrefix(&b) || slices.ContainsFunc(f.RedirectsFrom(b.First), holdsAnchor) {
		return None, errors.New("a block that is tied to its place cannot be copied")
	}
	b.AtStart, b.Edits = slices.Clone(b.AtStart), slices.Clone(b.Edits)
	b.Taken.Code, b.Next.Code = slices.Clone(b.Taken.Code), slices.Clone(b.Next.Code)
	index, place := int32(len(f.Blocks)), slices.Index(f.Order, after)
	if place >= len(f.Order)-f.Cold {
		f.Cold++
	}
	f.Blocks, f.Order = append(f.Blocks, b), slices.Insert(f.Order, place+1, index)
	return index, nil
}

// SkipsPrefix reports whether a block ends in a branch over the prefix of the next instruction.
func (f *Function) SkipsPrefix(b *Block) bool {
	return b.End == Branch && b.Next.To > 0 && f.Blocks[b.Next.To].IsPrefixed && b.Last+1 == f.Blocks[b.Next.To].First
}
