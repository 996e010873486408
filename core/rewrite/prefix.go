package rewrite

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// SkipsPrefix reports whether a block ends in a branch over the prefix of the next instruction, as glibc's
// allocator skips "lock" while there is one thread. The two stay together, and nothing can be inserted between them.
func SkipsPrefix(g *flow.Graph, block *flow.Block) bool {
	edges := g.Edges(block)
	return len(edges) >= 2 && edges[0].To == edges[1].To && edges[1].Kind == flow.Taken && g.Instructions[block.Last].Target == block.End+1
}

// isPrefixSkip reports whether the instruction at an address is such a branch.
func (b *builder) isPrefixSkip(address uint64) bool {
	block := b.g.BlockOf(b.g.InstructionAt(address))
	return block >= 0 && b.g.Instructions[b.g.Blocks[block].Last].Address == address && SkipsPrefix(b.g, &b.g.Blocks[block])
}

func (b *builder) isPrefixed(block int32) bool {
	return len(b.g.Doubts) > 0 && block > 0 && SkipsPrefix(b.g, &b.g.Blocks[block-1])
}

// keepPrefixes puts each block whose prefix is skipped right after its branch.
func (b *builder) keepPrefixes() error {
	if len(b.g.Doubts) == 0 {
		return nil
	}
	planned := slices.Clone(b.plan.Order)
	b.plan.Order, b.plan.Cold = b.plan.Order[:0], 0
	for _, first := range slices.DeleteFunc(planned, b.isPrefixed) {
		for block := first; block == first || b.isPrefixed(block); block++ {
			b.plan.Order, b.nodes[block].fragment = append(b.plan.Order, block), b.nodes[first].fragment
			if b.nodes[first].fragment == cold {
				b.plan.Cold++
			}
			if block != first && len(b.insertsAt(block, AtStart, 0))+len(b.insertsAt(block, Before, b.g.Blocks[block].First))+len(b.insertsFor(block-1, OnEdge, 0)) > 0 {
				return b.failAt("its plan inserts code between a branch and the prefix that it skips", b.g.Blocks[block].Start)
			}
		}
	}
	return nil
}
