package rewrite

// Plan is what a caller wants done with one function. It arrives empty, and
// is reused once the caller returns, as is whatever its slices point to.
type Plan struct {
	// Leave, if not "", is the reason for which the function is to stay where it is.
	Leave string
	// Order lists every block once, and starts with 0. Empty means the input's order.
	Order []int32
	// Cold is the number of blocks at the end of Order that go with the cold code.
	Cold int
	// Counts is empty, or says how often each block runs. Hot loops are aligned by it,
	// and a branch neither of whose successors follows it aims at the hotter one.
	Counts []uint64
	// Inserts may come in any order. Those for one place keep theirs.
	Inserts []Insert
}

// Insert adds code to a function.
type Insert struct {
	Place Place
	// Block is an index in Graph.Blocks.
	Block int32
	// Index is, for OnEdge, an index in the block's Graph.Edges, and for Before, one in Graph.Instructions.
	Index    int32
	Sequence *Sequence
	// Addend is added to the target of each of the sequence's fix-ups, so that one sequence serves many counters.
	Addend uint64
}

// Place says when inserted code runs.
type Place uint8

const (
	// AtStart runs whenever the block does, after any landing pad that opens it.
	AtStart Place = iota
	// OnEntry runs when the function is called, and not when a branch leads back to its first block.
	OnEntry
	// Before runs just before one instruction of the block, such as a call or the branch that ends it.
	Before
	// OnEdge runs when control takes an edge of any kind but Goto and Exception.
	// Blocks with the same Dispatch share their edges, and so whatever is inserted on them.
	OnEdge
	// OnExit runs when the branch that ends the block leaves the function, as a conditional tail call does.
	OnExit
)

// Sequence is code that is copied as it is. Control enters at its start and leaves at its end.
type Sequence struct {
	Code   []byte
	Fixups []Fixup
	// Stack lists, by rising offset, where the stack pointer moves. It must end where it began.
	Stack []StackStep
}

// StackStep says that from an offset in a sequence on, the stack pointer is Depth bytes lower than at its start.
type StackStep struct{ Offset, Depth uint32 }

// Fixup aims an instruction at an address that is only known once the file is laid out.
type Fixup struct {
	// Offset is that of the instruction's first byte.
	Offset uint32
	Field  Field
	// The target is Base plus Addend.
	Base   Base
	Addend uint64
}

// Field is the part of an instruction that a fix-up sets.
type Field uint8

const (
	// Relative is the PC-relative field: that of a branch, a RIP-relative operand, ADR or ADRP.
	Relative Field = iota
	// Low is the offset in its page that an ADD, a load or a store adds to what an ADRP has formed.
	Low
	// absolute32 and absolute64 hold the address itself. Their offset is that of the number.
	absolute32
	absolute64
)

// Base is what a fix-up's target is measured from.
type Base uint8

const (
	// OwnData is the function's share of the zeroed data: see Additions.DataOf.
	OwnData Base = iota
	// AddedData, AddedCode and AddedConstants are the starts of the parts of Additions.
	AddedData
	AddedCode
	AddedConstants
	// Resume is what the start-up hook has displaced. The hook ends with a jump to it.
	Resume
	// Input makes the addend an address in the input, which stays as it is.
	Input
	// callee is Input for the target of a call or a jump, which follows a function to its new body.
	callee
	// pointer is Input for an address that the program keeps, which follows only if all others do.
	pointer
	// ownCode makes the addend a position in the function's new body.
	ownCode
	// ownTables makes it an offset in the function's copies of its jump tables.
	ownTables
)

// Layout is what a caller decides for the file as a whole.
type Layout struct {
	// Order lists indexes in Code.Functions. Planned functions that it lacks follow, in the input's order.
	Order []int
	Additions
}

// Additions are what an instrumented program needs beside its functions.
type Additions struct {
	// Code is placed in the section .elfwright.start, without call-frame information.
	Code Sequence
	// Hooks makes the start of Code run before the file's initialisers: see Rewriter.HooksEntry. It may
	// be reached by an indirect call or jump, and must leave the stack and the argument registers as they were.
	Hooks bool
	// Constants are placed, aligned to 16, in the read-only section .elfwright.rodata.
	Constants []byte
	// DataSize zeroed bytes, aligned to DataAlignment, make up the section .elfwright.bss and a segment of their own.
	DataSize, DataAlignment uint64
	// DataOf gives, by index in Code.Functions, the offset of each function's OwnData in those bytes.
	DataOf []uint64
}
