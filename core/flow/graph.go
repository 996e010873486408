package flow

import (
	"sort"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/jumptable"
	"github.com/elfwright/elfwright/core/isa"
)

// Graph is the control flow of one function.
type Graph struct {
	Function *Function
	// Instructions follows the order of the function's parts. It includes padding, and leaves out Data.
	Instructions []Instruction
	// Blocks has the same order, so that the first is the entry. Padding that nothing reaches is in no block.
	Blocks []Block
	Tables []Table
	// Labels are the places inside the function whose address is taken, in address order.
	Labels []Label
	// LabelBase, if not 0, is the label to which computed gotos add a distance that the program has worked out from other labels.
	LabelBase uint64
	// Data is what lies in the function's parts and is not code.
	Data []Range
	// Doubts says where the graph is not exact.
	Doubts []Doubt

	edges []Edge
}

// Understood reports whether every path through the function is known.
func (g *Graph) Understood() bool { return len(g.Doubts) == 0 }

// Edges returns a block's successors. Blocks with the same Dispatch share one slice.
func (g *Graph) Edges(b *Block) []Edge { return g.edges[b.edges:b.edgesEnd] }

// InstructionsOf returns a block's instructions, of which there is at least one.
func (g *Graph) InstructionsOf(b *Block) []Instruction { return g.Instructions[b.First : b.Last+1] }

// InstructionAt returns the index of the instruction that holds an address, or -1.
func (g *Graph) InstructionAt(address uint64) int {
	return body.Covering(g.Function, g.Instructions, address)
}

// IsReached reports whether a known path leads to the instruction with an index.
func (g *Graph) IsReached(instruction int) bool {
	b := g.BlockOf(instruction)
	return b >= 0 && !g.Blocks[b].Roles.Has(Unreachable)
}

// BlockOf returns the index of the block that holds the instruction with an index, or -1.
func (g *Graph) BlockOf(instruction int) int {
	b := sort.Search(len(g.Blocks), func(b int) bool { return int(g.Blocks[b].Last) >= instruction })
	if b == len(g.Blocks) || int(g.Blocks[b].First) > instruction {
		return -1
	}
	return b
}

// EndsInCall reports whether at most no-ops follow a call at the end of a block.
func (g *Graph) EndsInCall(b *Block) bool {
	i := b.Last
	for i > b.First && g.Instructions[i].Marks.Has(isa.Padding) {
		i--
	}
	return g.Instructions[i].Flow.IsCall()
}

// Block is a run of instructions that is entered at its first only. A call
// ends one only if it does not return or has a landing pad.
type Block struct {
	Range
	// First and Last are indexes in Graph.Instructions.
	First, Last int32
	// Dispatch is, for a block that ends in a resolved indirect jump, an index in Graph.Tables or AnyLabel.
	// For any other it is NoDispatch.
	Dispatch int32
	Exit     Exit
	Roles    Roles

	edges, edgesEnd uint32
}

// The values of Block.Dispatch that are no table's index.
const (
	NoDispatch = jumptable.NoDispatch
	// AnyLabel is a jump to an address that the program has kept: any of Graph.Labels.
	AnyLabel = jumptable.AnyLabel
)

// Edge leads to a block.
type Edge struct {
	// To is an index in Graph.Blocks.
	To   int32
	Kind EdgeKind
}

// EdgeKind says why control takes an edge.
type EdgeKind uint8

// The kinds of edge.
const (
	FallThrough EdgeKind = iota
	// Taken is that of a conditional branch.
	Taken
	Jump
	// Case goes through a jump table.
	Case
	// Goto is a computed goto.
	Goto
	// Exception goes from a call to its landing pad.
	Exception
)

func (k EdgeKind) String() string {
	return [...]string{"fall-through", "taken", "jump", "case", "goto", "exception"}[k]
}

// IsStray reports whether a block starts a run of code that no known path leads to, so that an unknown one may.
// What follows a call that does not return, or ends in a trap, is merely dead code.
func (g *Graph) IsStray(index int) bool {
	if index == 0 {
		return false
	}
	block, before := &g.Blocks[index], &g.Blocks[index-1]
	return block.Roles == Unreachable && !before.Roles.Has(Unreachable) && before.Exit != NoReturn && block.Exit != Traps
}
