// Package unwind reads call-frame information: .eh_frame, its index, .debug_frame,
// .ARM.exidx, .sframe, and the exception tables (LSDAs) that they point to. It knows
// nothing of ELF: it is given bytes, with any relocations applied, and their addresses.
//
// The formats are those of DWARF 5 section 6.4, the Linux Standard Base and the Itanium C++ ABI.
package unwind

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/work"
)

// Section is a run of bytes and the address of the first.
type Section struct {
	Name    string
	Data    []byte
	Address uint64
}

// Target is what the tables do not say about their file.
type Target struct {
	Order cursor.Order
	// AddressSize is 4 or 8.
	AddressSize int
	Machine     Machine
	// DataBase is what DW_EH_PE_datarel is measured from: the GOT on i386, else 0.
	DataBase uint64
	// CodeStart is the lowest address of code. Linkers leave the .debug_frame
	// entries of discarded functions at 0 or at a bare addend, which is below it.
	CodeStart uint64
	// StartsAtZero is set if address 0 is in code. It reports whether the function there may have a size.
	StartsAtZero func(size uint64) bool
	// CodeBase is added to the addresses in .debug_frame, for an object that gives bare offsets in its only code section.
	CodeBase uint64
	Meter    *work.Meter
	// AwaitsLinker reports whether a relocation of an object will fill the word at an address. It is optional.
	AwaitsLinker func(address uint64) bool
	// SectionAt returns the loaded bytes around an address, for reading LSDAs. It may be called from any thread.
	SectionAt func(address uint64) (Section, bool)
}

// CIE is a common information entry: what a group of FDEs share.
type CIE struct {
	// Offset is the entry's place in its section.
	Offset         uint64
	Version        uint8
	Augmentation   string
	CodeAlignment  uint64
	DataAlignment  int64
	ReturnRegister uint64

	AddressEncoding     Encoding
	LSDAEncoding        Encoding
	PersonalityEncoding Encoding
	Personality         Pointer
	// Signal marks frames that were interrupted rather than called (S).
	Signal bool
	// KeyB means that AArch64 return addresses are signed with key B, not A (B).
	KeyB bool
	// TaggedStack marks frames whose stack has memory tags to clear (G).
	TaggedStack bool

	// Initial is the state in which each FDE starts.
	Initial Row

	table       *Table
	addressSize int
	segmentSize uint8
	// sized means that entries give the length of their augmentation data (z).
	sized bool
}

// FDE is a frame description entry: the rows of one range of code.
type FDE struct {
	CIE *CIE
	// Offset is the entry's place in its section.
	Offset uint64
	// Start and End bound the code.
	Start, End uint64
	// LSDA is the address of the exception table, or 0.
	LSDA uint64
	// Dead marks what a linker left of a discarded function. Its addresses mean nothing.
	Dead bool

	program, limit uint64
}

// Table is the section that the entry is in.
func (f *FDE) Table() *Table { return f.CIE.table }

// Instructions returns the entry's call-frame program, with its padding.
func (f *FDE) Instructions() []byte { return f.Table().Data[f.program:f.limit] }

// Size is the number of bytes that the entry takes in its section.
func (f *FDE) Size() uint64 { return f.limit - f.Offset }

// Table is one .eh_frame or .debug_frame, or a translation of another format. It never changes, so threads may share it.
type Table struct {
	Section
	Target Target
	// Debug tells .debug_frame from .eh_frame.
	Debug bool
	// IsARM marks a translation of .ARM.exidx, whose LSDAs name types in their own way.
	IsARM bool
	// CIEs and FDEs are the readable entries, in the section's order.
	CIEs []*CIE
	FDEs []FDE
	// ByAddress holds the indexes of the FDEs that cover code (neither dead nor empty), by rising Start.
	ByAddress []uint32
	// Terminator is the offset of the first zero length word, or the section's size.
	// An unwinder that has no index stops there; this reader carries on.
	Terminator uint64
	// Damage has a *cursor.Error for each entry that could not be read.
	Damage []error

	// lsdas holds the address of every LSDA, sorted: one ends where the next begins.
	lsdas []uint64
	// coversZero means that an FDE at address 0 has been taken for live.
	coversZero bool
}

// Find returns the FDE that covers an address, or nil. Of overlapping FDEs it
// tries the one that starts last, as an unwinder's binary search does.
func (t *Table) Find(address uint64) *FDE {
	if i := t.startingAfter(address); i > 0 {
		if f := &t.FDEs[t.ByAddress[i-1]]; address < f.End {
			return f
		}
	}
	return nil
}

// Within returns the part of ByAddress whose FDEs cover any of [start, end).
func (t *Table) Within(start, end uint64) []uint32 {
	if end <= start {
		return nil
	}
	first := t.startingAfter(start)
	after := first
	for first > 0 && t.FDEs[t.ByAddress[first-1]].End > start {
		first--
	}
	t.Target.Meter.Spend((after - first) * work.DecodeCost)
	return t.ByAddress[first:t.startingAfter(end-1)]
}

func (t *Table) startingAfter(address uint64) int {
	return sort.Search(len(t.ByAddress), func(i int) bool { return t.FDEs[t.ByAddress[i]].Start > address })
}

// IndexAt returns the index in FDEs of the entry at an offset in the section.
func (t *Table) IndexAt(offset uint64) (int, bool) {
	i := sort.Search(len(t.FDEs), func(i int) bool { return t.FDEs[i].Offset >= offset })
	return i, i < len(t.FDEs) && t.FDEs[i].Offset == offset
}

func (t *Table) sortByAddress() {
	starts := make([]uint64, 0, len(t.FDEs))
	t.ByAddress = make([]uint32, 0, len(t.FDEs))
	for i := range t.FDEs {
		f := &t.FDEs[i]
		if !f.Dead && f.Start < f.End {
			starts, t.ByAddress = append(starts, f.Start), append(t.ByAddress, uint32(i))
		}
		if !f.Dead && f.LSDA != 0 { // that of an empty part still ends the one before
			t.lsdas = append(t.lsdas, f.LSDA)
		}
	}
	radix.Sort(starts, t.ByAddress)
	slices.Sort(t.lsdas)
}
