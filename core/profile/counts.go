package profile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/internal/order"
)

// Counts is what profiles say of one binary.
type Counts struct {
	// Functions is indexed like flow.Code.Functions. One that never ran is nil.
	Functions []*FunctionCounts
	// Calls holds calls and tail calls, between indexes of functions.
	Calls []order.Edge
	// Matched is how much of the profiles' Total fits the binary.
	Matched, Total uint64
	// Uncounted lists the functions that have a loop and had no counters, so that their work is not known.
	Uncounted []int
	// Estimated means that some counts were inferred, and not measured.
	Estimated bool
	// Notes say what was not used, and why.
	Notes []string
}

// Weight returns that of the function with an index, or 0 if it never ran.
func (c *Counts) Weight(function int) uint64 {
	if own := c.Functions[function]; own != nil {
		return own.Weight
	}
	return 0
}

// FunctionCounts is what profiles say of one function.
type FunctionCounts struct {
	// Weight estimates the instructions that it ran. It is above 0.
	Weight uint64
	// Blocks is indexed like flow.Graph.Blocks. A block with a count of 0 is cold.
	// Edges joins those blocks. Each edge appears once, and is one of the graph's.
	Blocks []uint64
	Edges  []order.Edge
	// Targets are those of its indirect calls, by instruction and then by falling count. Plain samples give none.
	Targets []CallTarget
}

func (c *Counts) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (c *Counts) addFunction(function int32, f FunctionCounts, calls []order.Edge) {
	if earlier := c.Functions[function]; earlier != nil {
		f.Weight, f.Edges = add(f.Weight, earlier.Weight), combineEdges(append(f.Edges, earlier.Edges...))
		f.Targets = append(f.Targets, earlier.Targets...)
		for i, count := range earlier.Blocks {
			f.Blocks[i] = add(f.Blocks[i], count)
		}
	}
	f.Targets = combineTargets(f.Targets)
	c.Functions[function], c.Calls = &f, append(c.Calls, calls...)
}

// combineEdges sorts edges, and makes one of those that are the same but for their counts.
func combineEdges(edges []order.Edge) []order.Edge {
	return combineEqual(edges, func(a, b order.Edge) int {
		if a.From != b.From {
			return int(a.From - b.From)
		}
		return cmp.Or(int(a.To-b.To), cmp.Compare(a.Offset, b.Offset))
	}, func(sum *order.Edge, e order.Edge) { sum.Count = add(sum.Count, e.Count) })
}

// combineEqual sorts items in place, and adds each to the first that is equal to it.
func combineEqual[T any](items []T, compare func(a, b T) int, addTo func(sum *T, item T)) []T {
	slices.SortFunc(items, compare)
	combined := items[:0]
	for _, item := range items {
		if last := len(combined) - 1; last >= 0 && compare(combined[last], item) == 0 {
			addTo(&combined[last], item)
		} else {
			combined = append(combined, item)
		}
	}
	return combined
}
