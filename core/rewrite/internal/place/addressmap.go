package place

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
)

// Piece is a run of a new body, and where it came from.
type Piece struct {
	// Old is the input's instructions that the piece stands for. For added code (a jump, padding, a counter)
	// it is empty, and lies at the start of the instruction whose state the piece has.
	Old, New flow.Range
	// IsCopy means that the two correspond byte by byte. Otherwise Old is one instruction at most.
	IsCopy bool
}

// Pieces returns the new code from end to end, the hot fragment first. It is empty unless the assembler kept the map.
func (f *Function) Pieces() []Piece {
	pieces := make([]Piece, 0, f.MaxPieces())
	for p := range f.Body.Pieces() {
		start := f.Address(p.Position)
		pieces = append(pieces, Piece{p.Old, flow.Range{Start: start, End: start + uint64(p.Size)}, p.IsCopy})
	}
	return pieces
}

// AddressMap is the pieces of one function that stand for instructions, in the input's order.
type AddressMap []Piece

// AddressMap prepares a function for looking addresses up.
func (f *Function) AddressMap() AddressMap {
	pieces := slices.DeleteFunc(f.Pieces(), func(p Piece) bool { return p.Old.Size() == 0 })
	slices.SortFunc(pieces, func(x, y Piece) int { return cmp.Compare(x.Old.Start, y.Old.Start) })
	return pieces
}

// Address returns the new address of an instruction. It is false for one that was dropped.
func (m AddressMap) Address(old uint64) (uint64, bool) {
	i := sort.Search(len(m), func(i int) bool { return m[i].Old.End > old })
	if i == len(m) || !m[i].Old.Contains(old) {
		return 0, false
	} else if !m[i].IsCopy {
		return m[i].New.Start, true
	}
	return m[i].New.Start + old - m[i].Old.Start, true
}
