package ir

import (
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Table is a jump table or a table of labels, to be written again.
type Table struct {
	TableFormat
	// Dispatcher is the first block that jumps through the table, or None.
	Dispatcher int32
	// Cases starts with the dispatcher's edges, in the graph's order. Ways out of the function follow.
	Cases []Case
	// Entries holds an index in Cases for each entry, or None for one that stays as it is.
	Entries []int32
}

// TableAlignment is that of each copy of a table.
const TableAlignment = 8

// TableFormat says where a table lies, and how its entries are encoded.
type TableFormat struct {
	// Address is that of the input's table. It is written in place unless IsCopy is set.
	Address uint64
	// CopyOffset is the place of a copy among the function's copies.
	CopyOffset uint64
	IsCopy     bool
	// An entry of EntrySize bytes holds a distance, shifted right by Scale.
	EntrySize, Scale uint8
	IsSigned         bool
	// The distance is measured from Base plus BaseAddend. For OwnTables, that is the table's own start.
	Base       Base
	BaseAddend uint64
}

// HoldsAddresses reports whether the entries are plain pointers.
func (t *TableFormat) HoldsAddresses() bool { return t.Base == Input && t.BaseAddend == 0 }

// IsMeasuredFromCode reports whether the base moves with the function.
func (t *TableFormat) IsMeasuredFromCode() bool { return t.Base >= OwnBlock }

// Fits reports whether an entry can hold a distance.
func (t *TableFormat) Fits(distance int64) bool {
	entry, width := distance>>t.Scale, 8*int(t.EntrySize)
	if t.IsSigned {
		return cursor.SignExtend(uint64(entry), width) == entry
	}
	return width == 64 || entry>>width == 0
}

// CopyEnd returns the offset at which the next copy can start, given the number of entries in this one.
func (t *TableFormat) CopyEnd(entries int) uint64 {
	return elf.AlignUp(t.CopyOffset+uint64(entries)*uint64(t.EntrySize), TableAlignment)
}

// Case is where some entries of a table lead.
type Case struct {
	Edge
	// NeedsPad means that a stub which stands for the case must start with a landing pad.
	NeedsPad bool
}

// Anchor is a place in the new code, other than the start of a block, from which tables are measured.
//
// Either it is an instruction that takes its own address, or it follows a dispatcher. The second kind serves
// tables whose entries are too short to reach every case in a new layout, as on AArch64: each case that is out of reach
// gets a stub beside the anchor. Every case took at least as much room as its stub does, so all the stubs are within reach.
type Anchor struct {
	// After is the dispatcher that it follows, or None.
	After int32
}
