package jumptable

import (
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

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
func (t *Table) Range() memory.Range {
	return memory.Between(t.Address, t.Address+uint64(len(t.Targets))*uint64(t.EntrySize))
}

// Sizing says how a table's length is known.
type Sizing uint8

// The sizings, from the least trusted up.
const (
	// ByContents is a guess: the table runs as far as its entries are plausible and nothing else starts.
	ByContents Sizing = iota
	// ByMask means that the index has too few bits to reach more entries.
	ByMask
	ByBoundsCheck
	BySymbol
)

func (s Sizing) String() string { return [...]string{"contents", "mask", "bounds check", "symbol"}[s] }

// Target returns where entry i leads. It fails past the end of the section.
func Target(image *memory.Image, t *Table, i int) (target uint64, ok bool) {
	return targetIn(image, image.BytesFrom(t.Address), t, i)
}

// targetIn is Target, given the bytes from the table's start on.
func targetIn(image *memory.Image, stored []byte, t *Table, i int) (target uint64, ok bool) {
	size := int(t.EntrySize)
	if (i+1)*size > len(stored) {
		return 0, false
	}
	offset := image.File.Order.Uint(stored[i*size:][:size])
	if t.Base == 0 && size == image.File.WordSize {
		p := image.PointerAt(t.Address + uint64(i*size))
		return p.Address, p.Address != 0 || p.Name == "" && offset == 0
	} else if t.Signed {
		offset = uint64(cursor.SignExtend(offset, 8*size))
	}
	return image.File.Word(t.Base + offset<<t.Scale), true
}

// entryAddress returns where entry i lies.
func (t *Table) entryAddress(i int) uint64 { return t.Address + uint64(i)*uint64(t.EntrySize) }
