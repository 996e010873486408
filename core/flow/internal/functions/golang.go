package functions

import (
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/internal/pclntab"
)

// goSeeds lists the functions of a stripped Go program, which has no FDEs either.
func goSeeds(image *memory.Image) (seeds []seed) {
	if image.File.Symbols().Len() > 0 {
		return nil
	}
	table := pclntab.Find(image.File, image.Relocations)
	for f := range table.Functions() {
		if section := image.CodeSection(f.Entry); section != nil {
			size := min(table.CodeSize(f), section.End()-f.Entry)
			image.File.Env.Meter.Spend(int(size))
			seeds = append(seeds, seed{address: f.Entry, size: size, name: f.Name, origin: FromGo})
		}
	}
	return seeds
}
