package flow

import (
	"sort"

	"github.com/elfwright/elfwright/core/isa"
)

// Instruction is an instruction at its place. In an object its Target is what its relocation
// says, and 0 if that names a symbol which is defined elsewhere.
type Instruction = isa.Located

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
	main := g.Function.Parts[0].Range
	inMain := main.Contains(address)
	i := sort.Search(len(g.Instructions), func(i int) bool {
		if in := &g.Instructions[i]; main.Contains(in.Address) == inMain {
			return in.End() > address
		}
		return inMain
	})
	if i == len(g.Instructions) || address-g.Instructions[i].Address >= uint64(g.Instructions[i].Len) {
		return -1
	}
	return i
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
	NoDispatch = -1
	// AnyLabel is a jump to an address that the program has kept: any of Graph.Labels.
	AnyLabel = -2
)

// Exit says how control leaves a block other than by its edges.
type Exit uint8

// The exits. A conditional one has an edge as well.
const (
	Stays Exit = iota
	Returns
	// TailCall is a jump to a known place outside the function.
	TailCall
	// IndirectTailCall is a jump through a function pointer.
	IndirectTailCall
	// NoReturn is a call that does not come back.
	NoReturn
	Traps
	// Unresolved is an indirect jump whose targets are not known.
	Unresolved
	// RunsOn continues past the end of the function's code.
	RunsOn
)

func (e Exit) String() string {
	return [...]string{"", "return", "tail call", "indirect tail call", "no return", "trap", "unresolved", "runs on"}[e]
}

// Roles are the ways in which a block is entered, apart from branches.
type Roles uint8

const (
	// Entry is the function's address, or a further function symbol inside it.
	Entry Roles = 1 << iota
	LandingPad
	// Labelled is one of Graph.Labels.
	Labelled
	// Unreachable means that no known path leads here from an entry.
	Unreachable
)

// Has reports whether any of the given roles is set.
func (r Roles) Has(roles Roles) bool { return r&roles != 0 }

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

// Table is a jump table or a table of labels. Entry i leads to Base + entry<<Scale.
type Table struct {
	Address uint64
	// Base is 0 for a table of pointers.
	Base             uint64
	EntrySize, Scale uint8
	Signed           bool
	SizedBy          Sizing
	// HoldsLabels tells the array of a computed goto from the table of a switch.
	HoldsLabels bool
	// Targets has one address for each entry. Compilers point the entries of
	// impossible cases at the end of a part, and a table of pointers may have holes of 0.
	Targets []uint64
	// Referrers are the addresses of the instructions that form Address or Base, and those that read an entry.
	Referrers []uint64
}

// Range is where the table's entries lie.
func (t *Table) Range() Range {
	return Range{t.Address, t.Address + uint64(len(t.Targets))*uint64(t.EntrySize)}
}

// Sizing says how a table's length is known.
type Sizing uint8

// The sizings, from the least trusted up.
const (
	// ByContents is a guess: the table runs as far as its entries are plausible and nothing else starts.
	ByContents Sizing = iota
	// ByMask means that the index has too few bits to go further.
	ByMask
	ByBoundsCheck
	BySymbol
)

func (s Sizing) String() string { return [...]string{"contents", "mask", "bounds check", "symbol"}[s] }

// Label is one taking of an address inside a function.
type Label struct {
	Address uint64
	// From is the word of data that holds the address, or the instruction that forms it.
	From uint64
}

// Doubt is a reason for which a function is not understood.
type Doubt struct {
	Reason Reason
	// At is the instruction or the table entry in question, and Target where it leads, if that is the trouble.
	At, Target uint64
}

// Reason is a kind of Doubt.
type Reason uint8

// The reasons.
const (
	UnresolvedJump Reason = iota
	InvalidInstruction
	// IntoInstruction is a branch, a table entry or a landing pad that leads to the middle of an instruction.
	IntoInstruction
	// OverPrefix is the harmless case of that: the rest of the instruction is one too, as after "lock".
	OverPrefix
	// IntoData leads to what is known not to be code.
	IntoData
	RunsOffEnd
	// StrayCode is unreachable code beside a jump whose targets were guessed, and so perhaps one of them.
	StrayCode
	// DamagedExceptionTable leaves landing pads unknown.
	DamagedExceptionTable
	// ForeignLandingPad lies in code that is not known to be part of the function.
	ForeignLandingPad
	TooLarge
	// NoCode is for a function whose bytes the file lacks, as a separate debug file does.
	NoCode
)

func (r Reason) String() string {
	return [...]string{
		"an indirect jump is not resolved", "an instruction is invalid", "control goes to the middle of an instruction",
		"a branch skips an instruction's prefix", "control goes to data", "control runs past the end",
		"a jump may have further targets", "the exception table is damaged",
		"a landing pad is outside the function", "it is larger than the limit, 16 MiB", "the file does not hold its code",
	}[r]
}
