package rewrite

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
)

// A function may have tens of thousands of blocks, tables or parts, so each is found by a search.

// partFrom returns the index of the first part, after the main one, that ends past an address. It may be their number.
func (b *builder) partFrom(address uint64) int {
	others := b.g.Function.Parts[1:]
	return 1 + sort.Search(len(others), func(i int) bool { return others[i].End > address })
}

func (b *builder) overlaps(r flow.Range) bool {
	parts := b.g.Function.Parts
	if parts[0].Start < r.End && r.Start < parts[0].End {
		return true
	}
	i := b.partFrom(r.Start)
	return i < len(parts) && parts[i].Start < r.End
}

func (b *builder) holds(address uint64) bool {
	return b.g.Function.Parts[0].Contains(address) || len(b.parts) > 1 && b.overlaps(flow.Range{Start: address, End: address + 1})
}

func (b *builder) holdsCode(address uint64) bool {
	return b.holds(address) && (len(b.g.Data) == 0 || b.g.InstructionAt(address) >= 0)
}

// bytesAt returns the function's bytes from an address, which is in it, to the end of the part.
func (b *builder) bytesAt(address uint64) []byte {
	i := 0
	if !b.g.Function.Parts[0].Contains(address) {
		i = b.partFrom(address)
	}
	return b.parts[i][address-b.g.Function.Parts[i].Start:]
}

// blockAt returns the block that starts at an address, or -1.
func (b *builder) blockAt(address uint64) int32 {
	blocks, main := b.g.Blocks, b.g.Function.Parts[0].Range
	inMain := main.Contains(address)
	low, high := 0, len(blocks)
	for low < high {
		middle := (low + high) / 2
		if start := blocks[middle].Start; main.Contains(start) == inMain && start < address || main.Contains(start) && !inMain {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low < len(blocks) && blocks[low].Start == address {
		return int32(low)
	}
	return -1
}

// tableSpan is where a table lies. Guessed ones may overlap.
type tableSpan struct {
	flow.Range
	table int
	// furthest is the greatest end of this span and those that start before it.
	furthest uint64
}

func (b *builder) indexTables() {
	b.tableSpans = b.tableSpans[:0]
	for i := range b.g.Tables {
		b.tableSpans = append(b.tableSpans, tableSpan{Range: b.g.Tables[i].Range(), table: i})
	}
	slices.SortStableFunc(b.tableSpans, func(x, y tableSpan) int { return cmp.Compare(x.Start, y.Start) })
	var furthest uint64
	for i := range b.tableSpans {
		furthest = max(furthest, b.tableSpans[i].End)
		b.tableSpans[i].furthest = furthest
	}
}

// findTable returns the last to start of the tables that overlap a range and pass a test, which may be nil; or none.
func (b *builder) findTable(r flow.Range, suits func(*table) bool) int {
	spans := b.tableSpans
	for i := sort.Search(len(spans), func(i int) bool { return spans[i].Start >= r.End }) - 1; i >= 0 && spans[i].furthest > r.Start; i-- {
		if spans[i].End > r.Start && (suits == nil || suits(&b.body.tables[spans[i].table])) {
			return spans[i].table
		}
	}
	return none
}

func (b *builder) isInTable(address uint64) bool {
	return b.findTable(flow.Range{Start: address, End: address + 1}, nil) != none
}

// movesWithin reports whether a range has any of the function's code or of its copied tables.
func (b *builder) movesWithin(r flow.Range) bool {
	return b.overlaps(r) || b.findTable(r, func(t *table) bool { return t.isCopy }) != none
}
