package passes

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// Measurement is what a function's order of blocks costs on a profile's run.
type Measurement struct {
	// TakenBranches adds up the direct edges that do not lead to the next block.
	TakenBranches uint64
	// HotSize is the size, in the input, of the blocks that are not cold. It is 0 for a function that was not measured.
	HotSize uint64
	// IsReordered means that those blocks are not in the input's order.
	IsReordered bool
}

// Measure changes nothing. It records each function's cost at its place in the list of passes, by the function's index.
func Measure(counts *profile.Counts, into []Measurement) Pass {
	return func(_ int, f *ir.Function) error {
		if !f.HasCounts {
			return nil
		}
		g, m := f.Graph, &into[f.Graph.Function.Index]
		m.IsReordered = !slices.IsSorted(f.Order[:len(f.Order)-f.Cold])
		position := make([]int, len(f.Blocks))
		for i, block := range f.Order {
			if position[block] = i; i < len(f.Order)-f.Cold {
				m.HotSize += f.Size(block)
			}
		}
		for _, edge := range counts.Functions[g.Function.Index].Edges {
			from := &g.Blocks[edge.From]
			isDirect := from.Dispatch == flow.NoDispatch && !slices.Contains(g.Edges(from), flow.Edge{To: edge.To, Kind: flow.Exception})
			if isDirect && position[edge.To] != position[edge.From]+1 {
				m.TakenBranches += edge.Count
			}
		}
		return nil
	}
}
