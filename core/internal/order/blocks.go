package order

import (
	"cmp"
	"slices"
)

// The extended-TSP score of Newell and Pupyrev, "Improved Basic Block Reordering": a fall-through
// earns its count, and a short jump a tenth of that, less as it gets longer.
const (
	forwardReach  = 1024
	backwardReach = 640
	// nearScore is a multiple of both reaches, so that no score is rounded.
	nearScore        = 5120
	fallThroughScore = 10 * nearScore
	// jumpSaved is earned on top by a block's only successor: the jump is not just untaken, but gone.
	jumpSaved = fallThroughScore / 20
)

const (
	maxBlockChain = 1024
	// cutEffort bounds the edges that are scored to find the best cut of one chain.
	cutEffort = 4096
)

// Blocks returns the indexes of a function's blocks in their best order. Block 0 stays first.
// Blocks with no count, on themselves or on an edge, come last and keep their order.
func Blocks(nodes []Node, edges []Edge) []int32 {
	// Most blocks never ran, so the others are numbered anew.
	const cold, hot = 0, 1
	number := make([]int32, len(nodes))
	for _, e := range edges {
		number[e.From], number[e.To] = hot, hot
	}
	order, hotNodes := make([]int32, 0, len(nodes)), make([]Node, 0, min(len(nodes), len(edges)+1))
	var rest []int32
	for i, node := range nodes {
		if number[i] == cold && node.Count == 0 && i > 0 {
			rest = append(rest, int32(i))
		} else {
			number[i], order, hotNodes = int32(len(order)), append(order, int32(i)), append(hotNodes, node)
		}
	}
	if len(order) > 2 {
		edges = slices.Clone(edges)
		for i := range edges {
			edges[i].From, edges[i].To = number[edges[i].From], number[edges[i].To]
		}
		arranged := arrangeBlocks(hotNodes, edges)
		for i, node := range arranged {
			arranged[i] = order[node]
		}
		copy(order, arranged)
	}
	return append(order, rest...)
}

func arrangeBlocks(nodes []Node, edges []Edge) []int32 {
	b := &blockJoiner{
		joiner: newJoiner(nodes, edges, obviousFallThroughs(len(nodes), edges), maxBlockChain),
		exits:  make([]int32, len(nodes)), rotations: make([]rotation, len(nodes)),
	}
	for _, e := range edges {
		b.exits[e.From]++
	}
	b.rate = func(l *link) (best join) {
		b.tryCuts(&best, l, l.ends[0], l.ends[1])
		b.tryCuts(&best, l, l.ends[1], l.ends[0])
		return best
	}
	b.run()
	b.concatenate(edges)
	return b.byDensity(0)
}

// obviousFallThroughs returns, for each block, the successor that should follow it, or none. That is so where one edge is both
// the hottest out of its source and the hottest into its target. Rating would choose nearly all of those, at many times the cost.
func obviousFallThroughs(blocks int, edges []Edge) (next []int32) {
	hottestOut, hottestIn := make([]uint64, blocks), make([]uint64, blocks)
	for _, e := range edges {
		if e.From != e.To {
			hottestOut[e.From], hottestIn[e.To] = max(hottestOut[e.From], e.Count), max(hottestIn[e.To], e.Count)
		}
	}
	edges = slices.DeleteFunc(slices.Clone(edges), func(e Edge) bool {
		return e.Indirect || e.To == 0 || e.Count == 0 || e.Count < hottestOut[e.From] || e.Count < hottestIn[e.To]
	})
	// The coldest edge of a loop comes last, and is left out.
	slices.SortStableFunc(edges, func(x, y Edge) int { return cmp.Compare(y.Count, x.Count) })
	next, hasPrevious := slices.Repeat([]int32{none}, blocks), make([]bool, blocks)
	// otherEnd and length are kept up to date for the two ends of each chain.
	otherEnd, length := make([]int32, blocks), slices.Repeat([]int32{1}, blocks)
	for i := range otherEnd {
		otherEnd[i] = int32(i)
	}
	for _, e := range edges {
		head, tail, joined := otherEnd[e.From], otherEnd[e.To], length[e.From]+length[e.To]
		if next[e.From] == none && !hasPrevious[e.To] && head != e.To && joined <= maxBlockChain {
			next[e.From], hasPrevious[e.To] = e.To, true
			otherEnd[head], otherEnd[tail], length[head], length[tail] = tail, head, joined, joined
		}
	}
	return next
}

// concatenate joins, end to end, the chains that have grown too long to be rated.
func (b *blockJoiner) concatenate(edges []Edge) {
	if len(b.nodes) <= maxBlockChain {
		return
	}
	edges = slices.Clone(edges)
	slices.SortStableFunc(edges, func(x, y Edge) int { return cmp.Compare(y.Count, x.Count) })
	for _, e := range edges {
		// Only the two ends of a chain are kept up to date in chainOf.
		from, to := &b.chains[b.chainOf[e.From]], &b.chains[b.chainOf[e.To]]
		if e.Count == 0 || e.Indirect || e.To == 0 || from == to || len(from.nodes) == 0 || len(to.nodes) == 0 ||
			from.nodes[len(from.nodes)-1] != e.From || to.nodes[0] != e.To {
			continue
		}
		b.chainOf[to.nodes[len(to.nodes)-1]] = b.chainOf[e.From]
		from.nodes, from.size, from.count = append(from.nodes, to.nodes...), from.size+to.size, from.count+to.count
		*to = chain{}
	}
}

type blockJoiner struct {
	*joiner
	exits []int32
	// rotations is indexed by the node before which a chain is cut.
	rotations []rotation
}

// rotation is what a chain's own edges gain if its tail goes before its head. That is the same for every guest.
type rotation struct {
	gain int64
	// changed is that of the chain, when the gain was found.
	changed int
}

func (b *blockJoiner) tryCuts(best *join, l *link, hostIndex, guestIndex int32) {
	host, guest := &b.chains[hostIndex], &b.chains[guestIndex]
	effort := 0
	try := func(cut int, arrangement arrangement) {
		how := join{host: hostIndex, guest: guestIndex, cut: cut, arrangement: arrangement}
		if effort += len(l.edges) + len(host.inner); b.keepsEntry(how) {
			if how.gain = b.gain(how, l.edges, best.gain); how.gain > best.gain {
				*best = how
			}
		}
	}
	try(len(host.nodes), headGuestTail)
	// A chain is cut only where that makes a fall-through. Trying every place gains a ten-thousandth, in twice the time.
	for _, e := range l.edges {
		switch {
		case effort >= cutEffort:
			return
		case e.Indirect:
		case e.To == guest.nodes[0] && int(b.rank[e.From])+1 < len(host.nodes):
			try(int(b.rank[e.From])+1, headGuestTail)
			try(int(b.rank[e.From])+1, tailHeadGuest)
		case e.From == guest.nodes[len(guest.nodes)-1] && b.rank[e.To] > 0:
			try(int(b.rank[e.To]), headGuestTail)
			try(int(b.rank[e.To]), guestTailHead)
		}
	}
}

func (b *blockJoiner) keepsEntry(how join) bool {
	switch b.chainOf[0] {
	case how.host:
		return how.arrangement == headGuestTail
	case how.guest:
		return how.arrangement == guestTailHead
	}
	return true
}

// gain is what a join adds to the score. It need not be exact where that is at most toBeat.
func (b *blockJoiner) gain(how join, between []Edge, toBeat int64) (gain int64) {
	host, guestSize := &b.chains[how.host], b.chains[how.guest].size
	headSize := host.size
	if how.cut < len(host.nodes) {
		headSize = b.offset[host.nodes[how.cut]]
	}
	tailSize := host.size - headSize
	var headAt, tailAt, guestAt uint64
	switch how.arrangement {
	case headGuestTail:
		guestAt, tailAt = headSize, headSize+guestSize
	case guestTailHead:
		tailAt, headAt = guestSize, guestSize+tailSize
	case tailHeadGuest:
		headAt, guestAt = tailSize, host.size
	}
	place := func(node int32) uint64 {
		if offset := b.offset[node]; b.chainOf[node] != how.host {
			return guestAt + offset
		} else if offset < headSize {
			return headAt + offset
		}
		return tailAt + b.offset[node] - headSize
	}
	for i := range between {
		e := &between[i]
		gain += b.score(e, place(e.From), place(e.To))
	}
	switch {
	case how.cut == len(host.nodes), how.arrangement == headGuestTail && gain <= toBeat: // pushing its pieces apart gains the host nothing
		return gain
	case how.arrangement == headGuestTail:
		return gain + b.cutGain(host, headSize, headAt, tailAt)
	}
	t := &b.rotations[host.nodes[how.cut]]
	if t.changed != host.changed {
		*t = rotation{b.cutGain(host, headSize, headAt, tailAt), host.changed}
	}
	return gain + t.gain
}

// cutGain is what a chain's own edges gain if its head and its tail go to two offsets.
func (b *blockJoiner) cutGain(c *chain, headSize, headAt, tailAt uint64) (gain int64) {
	for i := range c.inner {
		switch e := &c.inner[i]; {
		case b.offset[e.From] < headSize == (b.offset[e.To] < headSize):
		case b.offset[e.From] < headSize:
			gain += b.score(e, headAt+b.offset[e.From], tailAt+b.offset[e.To]-headSize) - b.score(e, b.offset[e.From], b.offset[e.To])
		default:
			gain += b.score(e, tailAt+b.offset[e.From]-headSize, headAt+b.offset[e.To]) - b.score(e, b.offset[e.From], b.offset[e.To])
		}
	}
	return gain
}

// score rates an edge whose blocks start at two offsets.
func (b *blockJoiner) score(e *Edge, from, to uint64) int64 {
	var each uint64
	switch end := from + b.nodes[e.From].Size; {
	case end == to && !e.Indirect && b.exits[e.From] == 1:
		each = fallThroughScore + jumpSaved
	case end == to && !e.Indirect:
		each = fallThroughScore
	case to-end < forwardReach:
		each = nearScore - (to-end)*(nearScore/forwardReach)
	case end-to < backwardReach:
		each = nearScore - (end-to)*(nearScore/backwardReach)
	}
	return int64(each * e.Count)
}
