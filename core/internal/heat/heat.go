// Package heat grades a profile's counts for pictures, and shows where its weight lies before and after a rewrite.
package heat

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

const maxHeat = 5

// Grade grades a count: 0 for none, maxHeat for the hottest, and one less each time that the count is about eight times smaller.
func Grade(count, hottest uint64) int {
	if count == 0 {
		return 0
	}
	return max(1, maxHeat-(bits.Len64(hottest)-bits.Len64(count))/3)
}

// strip adds up weights along a range of addresses.
type strip struct {
	start, cellSize uint64
	cells           []uint64
}

func newStrip(r flow.Range, cellSize uint64) strip {
	return strip{r.Start, cellSize, make([]uint64, (r.Size()+cellSize-1)/cellSize)}
}

func (s strip) spread(r flow.Range, weight uint64) {
	if r.Size() == 0 {
		return
	}
	cells := s.cells[(r.Start-s.start)/s.cellSize : (r.End-1-s.start)/s.cellSize+1]
	for i := range cells {
		cells[i] += max(weight/uint64(len(cells)), 1)
	}
}

func (s strip) grade(hottest uint64) []int {
	heats := make([]int, len(s.cells))
	for i, weight := range s.cells {
		heats[i] = Grade(weight, hottest)
	}
	return heats
}

// Body is the hot code of a function, where it was and where it is. Both are the same for a function that was left.
type Body struct {
	Old, New flow.Range
	Weight   uint64
}

// Map cuts code into cells of equal size, and grades each.
type Map struct {
	CellSize uint64
	// Before and After cover the old code. Added covers the bodies that have left it.
	Before, After, Added []int
}

// NewMap spreads the weight of each body over its cells. old is the range of all the original's functions.
func NewMap(old flow.Range, bodies []Body) Map {
	const cellsInOldCode, smallestCell = 1024, 16
	var added flow.Range
	for _, b := range bodies {
		if old.Contains(b.New.Start) {
			continue
		} else if added.End == 0 {
			added = b.New
		}
		added = flow.Range{Start: min(added.Start, b.New.Start), End: max(added.End, b.New.End)}
	}
	cellSize := max(smallestCell, uint64(1)<<bits.Len64(max(old.Size(), added.Size())/cellsInOldCode))
	before, after, fresh := newStrip(old, cellSize), newStrip(old, cellSize), newStrip(added, cellSize)
	for _, b := range bodies {
		before.spread(b.Old, b.Weight)
		if old.Contains(b.New.Start) {
			after.spread(flow.Range{Start: b.New.Start, End: min(b.New.End, old.End)}, b.Weight)
		} else {
			fresh.spread(b.New, b.Weight)
		}
	}
	hottest := slices.Max(slices.Concat(before.cells, after.cells, fresh.cells, []uint64{0}))
	return Map{cellSize, before.grade(hottest), after.grade(hottest), fresh.grade(hottest)}
}
