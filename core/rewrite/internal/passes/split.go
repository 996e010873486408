package passes

import (
	"slices"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// SplitCold moves the blocks that never ran to the cold fragment, unless they take less room than longer branches to them would.
func SplitCold(counts *profile.Counts) Pass {
	const worthSplitting = 8
	return func(_ int, f *ir.Function) error {
		if !f.HasCounts {
			return nil
		}
		ran := make([]bool, len(f.Blocks))
		for i := range f.Blocks {
			ran[i] = i == 0 || f.Blocks[i].Count > 0
		}
		for _, edge := range counts.Functions[f.Graph.Function.Index].Edges {
			if edge.Count > 0 {
				ran[edge.From], ran[edge.To] = true, true
			}
		}
		var cold []int32
		var size uint64
		for _, block := range f.Order {
			if !ran[block] {
				cold, size = append(cold, block), size+f.Size(block)
			}
		}
		if size >= worthSplitting {
			f.Order, f.Cold = append(slices.DeleteFunc(f.Order, func(block int32) bool { return !ran[block] }), cold...), len(cold)
		}
		return nil
	}
}
