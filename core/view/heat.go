package view

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
)

const maxHeat = 5

// heatOf grades a count: 0 for none, maxHeat for the hottest, and one less each time that the count is about eight times smaller.
func heatOf(count, hottest uint64) int {
	if count == 0 {
		return 0
	}
	return max(1, maxHeat-(bits.Len64(hottest)-bits.Len64(count))/3)
}

// HotCode is a picture of where the profiles' weight lies. Each cell is a heat from 0 to 5.
type HotCode struct {
	CellSize uint64 `json:"cellSize"`
	// Before and After cover the old functions, from the first to the last. Added covers the new hot code.
	Before []int `json:"before"`
	After  []int `json:"after"`
	Added  []int `json:"added"`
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
		heats[i] = heatOf(weight, hottest)
	}
	return heats
}

func drawHotCode(p *program.Program, result *rewrite.Optimized) HotCode {
	const cellsInOldCode, smallestCell = 1024, 16
	functions, parts := p.Code().Functions, p.Code().Parts()
	old, added := flow.Range{Start: parts[0].Start, End: parts[len(parts)-1].End}, flow.Range{}
	for _, moved := range result.Moved {
		if old.Contains(moved.Hot.Start) {
			continue
		} else if added.End == 0 {
			added = moved.Hot
		}
		added = flow.Range{Start: min(added.Start, moved.Hot.Start), End: max(added.End, moved.Hot.End)}
	}
	cellSize := max(smallestCell, uint64(1)<<bits.Len64(max(old.Size(), added.Size())/cellsInOldCode))
	before, after, fresh := newStrip(old, cellSize), newStrip(old, cellSize), newStrip(added, cellSize)
	weight := result.Counts.Weight
	for _, moved := range result.Moved {
		before.spread(functions[moved.Function].Parts[0].Range, weight(moved.Function))
		if old.Contains(moved.Hot.Start) {
			after.spread(flow.Range{Start: moved.Hot.Start, End: min(moved.Hot.End, old.End)}, weight(moved.Function))
		} else {
			fresh.spread(moved.Hot, weight(moved.Function))
		}
	}
	for _, left := range result.Left {
		before.spread(functions[left.Function].Parts[0].Range, weight(left.Function))
		after.spread(functions[left.Function].Parts[0].Range, weight(left.Function))
	}
	hottest := slices.Max(slices.Concat(before.cells, after.cells, fresh.cells, []uint64{0}))
	return HotCode{cellSize, before.grade(hottest), after.grade(hottest), fresh.grade(hottest)}
}
