package ir

// Snippet is one use of a sequence. Addend is added to the target of each of its fix-ups, so that one sequence serves many counters.
type Snippet struct {
	*Sequence
	Addend uint64
}

// Sequence is new code, which is copied as it is. Control enters at its start and leaves at its end.
type Sequence struct {
	Code   []byte
	Fixups []Fixup
	// Stack lists, by rising offset, where the stack pointer moves. It must end where it began.
	Stack []StackStep
	// MayFault means that it starts by reading the operand of the instruction after it, and so needs that one's landing pad.
	MayFault bool
}

// StackStep says that from an offset in a sequence on, the stack pointer is Depth bytes lower than at its start.
type StackStep struct{ Offset, Depth uint32 }

// Fixup points an instruction at an address that is only known once the file is laid out.
type Fixup struct {
	// Offset is that of the instruction's first byte or, for an absolute field, that of the number.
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
	// Low is the low part of an address, which an instruction adds to a page.
	Low
	// Absolute32 and Absolute64 hold the address itself.
	Absolute32
	Absolute64
)

// AbsoluteField returns the field for an address of 4 or 8 bytes.
func AbsoluteField(size uint8) Field {
	if size == 4 {
		return Absolute32
	}
	return Absolute64
}

// Base is what a fix-up's target is measured from.
type Base uint8

const (
	// OwnData is the function's share of the zeroed data: see Additions.DataOf.
	OwnData Base = iota
	// AddedData, AddedCode and AddedConstants are the starts of the parts of Additions.
	AddedData
	AddedCode
	AddedConstants
	// HugeStart and HugeEnd bound the huge pages that hold the added code and the hot code: see Additions.HugePageSize.
	HugeStart
	HugeEnd
	// Resume is what the start-up hook has displaced. The hook ends with a jump to it.
	Resume
	// Input makes the addend an address in the input, which stays as it is.
	Input
	// Callee is Input for the target of a call or a jump, which follows a function if that moves.
	Callee
	// Pointer is Input for an address that the program keeps, which follows a function if all other pointers to it do.
	Pointer
	// OwnTables makes the addend an offset in the function's copies of its jump tables.
	OwnTables
	// OwnBlock and OwnAnchor make it an index in Function.Blocks or in Function.Anchors.
	OwnBlock
	OwnAnchor
	// OwnCode makes it a position in the function's new code. The assembler turns the two before it into this.
	OwnCode
)

// Additions are what a rewritten program needs beside its functions.
type Additions struct {
	// Code is placed in the section .elfwright.start, without call-frame information.
	Code Sequence
	// Hooks makes the start of Code run before the file's initialisers. In an executable it replaces the entry point, and finds
	// argc at the stack pointer. In a library it is called. It must leave the stack and the argument registers as they were.
	Hooks bool
	// HugePageSize, if not 0, aligns the new code's segment to that size, and pads it so that the hot code lies in whole pages of it.
	HugePageSize uint64
	// MuslSkipsInit means that on this machine musl never calls DT_INIT, so that a library is hooked through its .init_array.
	MuslSkipsInit bool
	// Constants are placed, aligned to 16, in the read-only section .elfwright.rodata.
	Constants []byte
	// Complete, if it is set, finishes the constants once the code is laid out. entry gives the new address of each function.
	Complete func(constants []byte, entry func(old uint64) uint64)
	// DataSize zeroed bytes, aligned to DataAlignment, make up the section .elfwright.bss and a segment of their own.
	DataSize, DataAlignment uint64
	// DataOf gives, by index in Code.Functions, the offset of each function's OwnData in those bytes.
	DataOf []uint64
}
