package specimen

import (
	"math/rand/v2"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite"
)

// Shuffle plans a random order, split and profile for a function, and returns its source of chance for further use.
func Shuffle(g *flow.Graph, plan *rewrite.Plan, seed uint64) *rand.Rand {
	random := rand.New(rand.NewPCG(seed, g.Function.Entry()))
	plan.Order, plan.Cold = append(plan.Order, 0), random.IntN(len(g.Blocks))
	for _, block := range random.Perm(len(g.Blocks) - 1) {
		plan.Order = append(plan.Order, int32(block+1))
	}
	for range g.Blocks {
		plan.Counts = append(plan.Counts, 1<<random.IntN(20))
	}
	return random
}
