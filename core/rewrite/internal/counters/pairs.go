package counters

import (
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// pairs counts which pooled jump went to which block. Each jump stores its number, from 1. Each target has a
// row of counters: it adds to the one with that number, and stores 0. The row's sum is the block's count.
//
// Threads would mix up the numbers in one word of memory, so atomic counters pass them below the stack instead.
type pairs struct {
	// pooled lists the blocks that end in such a jump.
	pooled []int32
	// origins has, for each target, the indexes in pooled of the jumps that may lead there; and rows has its first counter.
	origins   map[int32][]int32
	rows      map[int32]profile.Value
	isTooMany bool
}

const (
	// maxJumps is what the 16 bits of a number can tell apart.
	maxJumps = 1<<16 - 1
	// maxPairs bounds a function's jumps times their targets. CPython's interpreter has some 60,000.
	maxPairs = 1 << 20
	// pairsSlack follows the counters, so that no number in a damaged file leads a store outside them.
	pairsSlack = (maxJumps + 1) * profile.CounterSize
)

// jumpNumber is how a function's jumps tell their targets which of them it was.
type jumpNumber struct {
	word address
	// tag is added to a number below the stack, where a signal or an earlier call may have left anything.
	// What is not the tag plus at most last is taken for 0.
	tag  uint32
	last uint16
}

// goldenRatio is the multiplier of Fibonacci hashing.
const goldenRatio = 0x9e3779b1

// tagFor gives each function a tag that is unlike small numbers, and unlike those of its neighbours.
func tagFor(entry uint64) uint32 {
	return 1<<31 | uint32(entry)*goldenRatio>>2
}

// tagDepth is how far below the stack pointer that number lies: past the red zone, and all that a counter saves.
const tagDepth = 192

// countPairs places the rows, unless there is only one jump, or there are too many.
func (p *planner) countPairs() {
	g := p.graph
	p.pooled, p.origins, p.rows = p.pooled[:0], nil, nil
	edges := 0
	for b := range g.Blocks {
		if p.isPooled(&g.Blocks[b]) {
			p.pooled, edges = append(p.pooled, int32(b)), edges+len(g.Edges(&g.Blocks[b]))
		}
	}
	if p.isTooMany = len(p.pooled) > maxJumps || edges > maxPairs; len(p.pooled) == 0 || p.isTooMany {
		return
	}
	p.origins = map[int32][]int32{}
	for jump, b := range p.pooled {
		for _, e := range g.Edges(&g.Blocks[b]) {
			p.origins[e.To] = append(p.origins[e.To], int32(jump))
		}
	}
	if len(p.pooled) == 1 {
		return
	} else if len(p.pooled)*len(p.origins) > maxPairs {
		p.origins, p.isTooMany = nil, true
		return
	}
	_, word := p.describer.Counter()
	number := jumpNumber{own(word), tagFor(g.Function.Entry()), uint16(len(p.pooled))}
	p.rows = map[int32]profile.Value{}
	for b := range int32(len(g.Blocks)) {
		if p.origins[b] != nil && !p.isBarred(g.Blocks[b].First) {
			p.addRow(b, number)
		}
	}
	for jump, b := range p.pooled {
		at := p.atStart(ir.Point{Place: ir.Before, Block: b}, g.Blocks[b].Last)
		p.insert(at, ir.Snippet{Sequence: p.machine.leaveBy(number, uint16(jump+1))})
	}
}

func own(offset uint64) address { return address{ir.OwnData, offset} }

func (p *planner) addRow(b int32, number jumpNumber) {
	first, offset := p.describer.Counter()
	p.terms = append(p.terms[:0], first)
	for range p.pooled {
		value, _ := p.describer.Counter()
		p.terms = append(p.terms, value)
	}
	p.rows[b], p.values[p.firstArc[b]] = first, p.describer.Sum(p.terms, nil)
	p.insert(ir.Point{Place: ir.AtStart, Block: b}, ir.Snippet{Sequence: p.machine.arrive(number, own(offset))})
}

// describePairs says which jumps account for the arrivals at a block.
func (p *planner) describePairs(b, arrival int32, all profile.Value) {
	for _, jump := range p.origins[b] {
		if first, hasRow := p.rows[b]; hasRow {
			p.describer.Pair(jump, arrival, first+1+profile.Value(jump))
		} else if len(p.pooled) == 1 {
			p.describer.Pair(jump, arrival, all)
		}
	}
}
