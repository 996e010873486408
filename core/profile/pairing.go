package profile

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// pairing finds the blocks of an outline in a graph, much as Heckel's diff pairs lines. Blocks with a hash or a callee that
// occurs once on each side are anchors. Pairs then spread from those, to neighbours in address order and along edges.
type pairing struct {
	code  *flow.Code
	graph *flow.Graph
	old   *outline
	// starts has the address of each of the profile's symbols.
	starts []uint64
	// hashes and lastOf are indexed like Graph.Blocks. lastOf is the last block of those that the outline takes for one with it.
	hashes []uint16
	lastOf []int32

	newOf, oldOf []int32
	// isSure marks the old blocks that look like their counterpart, and were not just paired by where they lie in the graph.
	isSure []bool
	// pending holds the old blocks from which pairs have yet to spread.
	pending []int32
}

const unpaired = -1

func pairBlocks(code *flow.Code, g *flow.Graph, old *outline, starts []uint64) *pairing {
	p := &pairing{
		code: code, graph: g, old: old, starts: starts, hashes: make([]uint16, len(g.Blocks)), lastOf: make([]int32, len(g.Blocks)),
		newOf: slices.Repeat([]int32{unpaired}, len(old.blocks)), oldOf: slices.Repeat([]int32{unpaired}, len(g.Blocks)),
		isSure: make([]bool, len(old.blocks)),
	}
	continues := Continuations(g, nil)
	for b := len(g.Blocks) - 1; b >= 0; b-- {
		p.hashes[b], p.lastOf[b] = blockHash(code, g, &g.Blocks[b]), int32(b)
		if !old.isWhole && b+1 < len(g.Blocks) && continues[b+1] && fallsThrough(g, int32(b)) {
			p.lastOf[b] = p.lastOf[b+1]
		}
	}
	if p.pairUnmoved() {
		return p
	}
	for o := range int32(len(old.blocks)) {
		if p.oldAddress(o) == g.Function.Entry() {
			p.pair(o, 0)
		}
	}
	// Each anchor that is paired may leave another as the only one of its kind.
	for range 2 {
		p.pairUnique(p.hashKeys())
		p.pairUnique(p.calleeKeys())
		p.spread()
	}
	p.guessByEdges()
	return p
}

// oldAddress is where an old block would lie if its function had not changed.
func (p *pairing) oldAddress(o int32) uint64 {
	return p.starts[p.old.blocks[o].Symbol] + uint64(p.old.blocks[o].Offset)
}

func (p *pairing) hasChanged() bool {
	for o, n := range p.newOf {
		if p.old.blocks[o].weight > 0 && (n == unpaired || n != p.blockStartingAt(p.oldAddress(int32(o)))) {
			return true
		}
	}
	return false
}

// pairUnmoved pairs every block by its offset, if they all agree.
func (p *pairing) pairUnmoved() bool {
	for o := range int32(len(p.old.blocks)) {
		if n := p.blockStartingAt(p.oldAddress(o)); n == unpaired || !p.agree(o, n) {
			return false
		}
	}
	for o := range int32(len(p.old.blocks)) {
		p.pair(o, p.blockStartingAt(p.oldAddress(o)))
	}
	return true
}

// blockStartingAt allows for no-ops at a block's start, which BOLT drops.
func (p *pairing) blockStartingAt(address uint64) int32 {
	f := fitting{graph: p.graph}
	if _, b := f.locate(address); b >= 0 && f.skipsOnlyPadding(p.graph.Blocks[b].Start, address) {
		return b
	}
	return unpaired
}

// agree reports whether nothing that the outline knows of a block speaks against a new one.
func (p *pairing) agree(o, n int32) bool {
	old, first, last := &p.old.blocks[o], &p.graph.Blocks[n], &p.graph.Blocks[p.lastOf[n]]
	switch {
	case old.hash != 0:
		return old.hash == p.hashes[n]
	case old.lastAt != 0:
		return p.graph.Instructions[last.Last].Address-first.Start == uint64(old.lastAt-1)
	case old.instructions != 0:
		// BOLT leaves out no-ops, and may add a jump or take in the one that follows.
		instructions := p.graph.Instructions[first.First : last.Last+1]
		difference := int(old.instructions) - len(instructions)
		return difference <= 1 && difference+countPadding(instructions) >= -1
	}
	return true
}

func countPadding(instructions []flow.Instruction) (n int) {
	for i := range instructions {
		if instructions[i].Marks.Has(isa.Padding) {
			n++
		}
	}
	return n
}

func (p *pairing) areFree(o, n int32) bool {
	return o >= 0 && int(o) < len(p.newOf) && n >= 0 && int(n) < len(p.oldOf) && p.newOf[o] == unpaired && p.oldOf[n] == unpaired
}

func (p *pairing) pair(o, n int32) {
	if p.areFree(o, n) {
		p.newOf[o], p.oldOf[n], p.isSure[o], p.pending = n, o, p.agree(o, n), append(p.pending, o)
	}
}

func (p *pairing) pairIfAlike(o, n int32) {
	if p.areFree(o, n) && p.agree(o, n) {
		p.pair(o, n)
	}
}

// keyedBlock is a block with one of its hashes or callees.
type keyedBlock struct{ key, block int32 }

func (p *pairing) hashKeys() (old, current []keyedBlock) {
	for o, block := range p.old.blocks {
		if block.hash != 0 {
			old = append(old, keyedBlock{int32(block.hash), int32(o)})
		}
	}
	for n, hash := range p.hashes {
		current = append(current, keyedBlock{int32(hash), int32(n)})
	}
	return old, current
}

func (p *pairing) calleeKeys() (old, current []keyedBlock) {
	for o, block := range p.old.blocks {
		for _, call := range block.calls {
			old = append(old, keyedBlock{call.callee, int32(o)})
		}
	}
	first := int32(0)
	for n := range int32(len(p.graph.Blocks)) {
		if p.lastOf[first] < n {
			first = n
		}
		for _, in := range p.graph.InstructionsOf(&p.graph.Blocks[n]) {
			if in.Flow == isa.Next || in.Use != isa.Destination {
				continue
			}
			if callee, _ := p.code.At(in.Target); callee != nil && callee != p.graph.Function {
				current = append(current, keyedBlock{int32(callee.Index), first})
			}
		}
	}
	return old, current
}

// pairUnique pairs the blocks that are, on both sides, the only unpaired ones with some key.
func (p *pairing) pairUnique(old, current []keyedBlock) {
	only := func(keyed []keyedBlock, counterpart []int32) map[int32]int32 {
		blocks := map[int32]int32{}
		for _, k := range keyed {
			if earlier, seen := blocks[k.key]; counterpart[k.block] == unpaired && !seen {
				blocks[k.key] = k.block
			} else if counterpart[k.block] == unpaired && earlier != k.block {
				blocks[k.key] = unpaired
			}
		}
		return blocks
	}
	oldWith, newWith := only(old, p.newOf), only(current, p.oldOf)
	for _, k := range old {
		if n, found := newWith[k.key]; found && oldWith[k.key] == k.block && p.areFree(k.block, n) {
			p.pair(k.block, n)
			p.isSure[k.block] = true
		}
	}
}

func (p *pairing) spread() {
	for ; len(p.pending) > 0; p.pending = p.pending[1:] {
		o := p.pending[0]
		n := p.newOf[o]
		shift := p.graph.Blocks[n].Start - p.oldAddress(o)
		for _, step := range [...]int32{1, -1} {
			if next := o + step; p.old.isWhole {
				p.pairIfAlike(next, n+step)
			} else if next >= 0 && int(next) < len(p.newOf) {
				p.pairIfAlike(next, p.blockStartingAt(p.oldAddress(next)+shift))
			}
		}
		successors := p.successors(n)
		for _, e := range p.old.blocks[o].edges {
			p.pairSuccessor(e.to, successors)
		}
	}
}

// successors returns those of a block that are not paired. A jump with very many is passed over, to keep the work linear.
func (p *pairing) successors(n int32) (blocks []int32) {
	const most = 64
	if edges := p.graph.Edges(&p.graph.Blocks[p.lastOf[n]]); len(edges) <= most {
		for _, e := range edges {
			if p.oldOf[e.To] == unpaired && e.Kind != flow.Exception {
				blocks = append(blocks, e.To)
			}
		}
	}
	return blocks
}

// pairSuccessor pairs an old block with the only one of some candidates that it agrees with.
func (p *pairing) pairSuccessor(o int32, candidates []int32) {
	found := int32(unpaired)
	for _, n := range candidates {
		if !p.areFree(o, n) || !p.agree(o, n) {
			continue
		} else if found != unpaired {
			return
		}
		found = n
	}
	p.pair(o, found)
}

// guessByEdges pairs blocks that have changed themselves: a fall-through with a fall-through, and a branch's target with a branch's target.
func (p *pairing) guessByEdges() {
	for o := range int32(len(p.old.blocks)) {
		if p.newOf[o] == unpaired {
			continue
		}
		edges := p.graph.Edges(&p.graph.Blocks[p.lastOf[p.newOf[o]]])
		for _, old := range p.old.blocks[o].edges {
			for _, e := range edges[:min(len(edges), 2)] {
				if e.Kind <= flow.Jump && (e.Kind == flow.FallThrough) == p.fellThrough(o, old.to) {
					p.pair(old.to, e.To)
				}
			}
		}
		p.spread()
	}
}

// fellThrough reports whether an old block directly followed another.
func (p *pairing) fellThrough(from, to int32) bool {
	const branchSizes = 1<<2 | 1<<4 | 1<<6
	source, target := &p.old.blocks[from], &p.old.blocks[to]
	if to != from+1 || p.old.isWhole || source.lastAt == 0 {
		return to == from+1
	}
	return uint64(branchSizes)>>(target.Offset-source.Offset-(source.lastAt-1))&1 != 0
}

// forgetGuesses keeps the entry's count, since the function ran as often however it has changed.
func (p *pairing) forgetGuesses() {
	for o, n := range p.newOf {
		if n > 0 && !p.isSure[o] {
			p.newOf[o], p.oldOf[n] = unpaired, unpaired
		}
	}
}
