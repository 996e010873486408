package passes

import (
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// ReorderBlocks orders a function's blocks so that its hot edges fall through or are short, by the ext-TSP score.
func ReorderBlocks(counts *profile.Counts) Pass {
	return func(_ int, f *ir.Function) error {
		if !f.HasCounts {
			return nil
		}
		nodes := make([]order.Node, len(f.Graph.Blocks))
		for i := range nodes {
			nodes[i] = order.Node{Size: f.Graph.Blocks[i].Size(), Count: f.Blocks[i].Count}
		}
		copy(f.Order, order.Blocks(nodes, counts.Functions[f.Graph.Function.Index].Edges))
		return nil
	}
}
