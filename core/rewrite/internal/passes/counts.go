package passes

import (
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// AttachCounts gives each block its count from a profile. The assembler aligns hot loops and chooses the sense of branches by them.
func AttachCounts(counts *profile.Counts) Pass {
	return func(_ int, f *ir.Function) error {
		if own := counts.Functions[f.Graph.Function.Index]; own != nil {
			f.HasCounts = true
			for i, count := range own.Blocks {
				f.Blocks[i].Count = count
			}
		}
		return nil
	}
}
