// Package order arranges blocks and functions so that what runs together lies together.
//
// Both algorithms keep chains of nodes, and greedily join the pair that gains
// most. Scores are integers and every tie is broken, so each host gives the same order.
package order

import (
	"cmp"
	"container/heap"
	"math/bits"
	"slices"
)

// Node is a block or a function.
type Node struct {
	// Size is in bytes. Count is how often a block ran, or how much work a function did.
	Size, Count uint64
}

// Edge is a branch, a fall-through or a call. Edges may repeat.
type Edge struct {
	// From and To are indexes of nodes.
	From, To int32
	Count    uint64
	// Offset is where in its function a call is made. Blocks ignores it.
	Offset uint64
	// Indirect marks a jump that can never become a fall-through. Functions ignores it.
	Indirect bool
}

// chain is a run of nodes that will stay together.
type chain struct {
	nodes       []int32
	size, count uint64
	// inner holds the edges with both ends in the chain.
	inner []Edge
	links []*link
	// changed is the number of the last change to the chain, among those to all chains.
	changed int
}

// link is all the edges between two chains.
type link struct {
	ends  [2]int32
	edges []Edge
	best  join
	// rated is the number of changes that had been made when best was found.
	rated int
	// serial breaks ties. slot is the place in the queue, or -1.
	serial, slot int
}

// join is a way to make one chain of two: host is cut before a node, and guest is put among the pieces.
type join struct {
	gain        int64
	host, guest int32
	cut         int
	arrangement arrangement
}

// arrangement is the order of a join's three pieces: the host's head, the host's tail and the guest.
type arrangement uint8

const (
	headGuestTail arrangement = iota
	guestTailHead
	tailHeadGuest
)

// joiner holds the chains while they grow.
type joiner struct {
	nodes  []Node
	chains []chain
	// chainOf, rank and offset say where each node is: in which chain, after how many nodes and bytes.
	chainOf, rank []int32
	offset        []uint64
	links         map[uint64]*link
	queue         queue
	changes       int
	// maxNodes bounds a chain, and with it the cost of one join.
	maxNodes int
	rate     func(*link) join
}

const (
	none = -1
	// countBits bounds the sum of all counts, which leaves room to multiply them by scores.
	countBits = 32
	maxSize   = 1 << 30
	// eagerLinks is the most links of a chain that are rated again after each join. A chain with more has them rated only
	// when they reach the top of the queue, since a function with thousands of callers would otherwise take quadratic time.
	eagerLinks = 24
)

// newJoiner starts with chains in which each node is followed by its next, or with one chain for each node if next is nil.
func newJoiner(nodes []Node, edges []Edge, next []int32, maxNodes int) *joiner {
	n := len(nodes)
	j := &joiner{
		nodes: make([]Node, n), chains: make([]chain, n), chainOf: make([]int32, n), rank: make([]int32, n),
		offset: make([]uint64, n), maxNodes: maxNodes,
	}
	scale := scaleFor(nodes, edges)
	for i, node := range nodes {
		j.nodes[i] = Node{min(max(node.Size, 1), maxSize), scale(node.Count)}
	}
	j.startChains(next)
	j.linkEdges(edges, scale)
	return j
}

func (j *joiner) startChains(next []int32) {
	follows := make([]bool, len(j.nodes))
	for _, node := range next {
		if node != none {
			follows[node] = true
		}
	}
	all := make([]int32, 0, len(j.nodes))
	for head := range int32(len(j.nodes)) {
		if follows[head] {
			continue
		}
		start := len(all)
		all = append(all, head)
		for node := head; next != nil && next[node] != none; node = next[node] {
			all = append(all, next[node])
		}
		j.setNodes(head, all[start:len(all):len(all)])
	}
}

// setNodes gives a chain its nodes, and tells each of them where it is.
func (j *joiner) setNodes(index int32, nodes []int32) {
	c := &j.chains[index]
	j.changes++
	c.nodes, c.size, c.count, c.changed = nodes, 0, 0, j.changes
	for rank, node := range nodes {
		j.chainOf[node], j.rank[node], j.offset[node] = index, int32(rank), c.size
		c.size, c.count = c.size+j.nodes[node].Size, c.count+j.nodes[node].Count
	}
}

// linkEdges makes the links. To save allocations, their slices start as parts of a few shared arrays.
func (j *joiner) linkEdges(edges []Edge, scale func(uint64) uint64) {
	const usualLinks = 4
	links, first, ofChains := make([]link, 0, len(edges)), make([]Edge, len(edges)), make([]*link, usualLinks*len(j.chains))
	j.links = make(map[uint64]*link, len(edges))
	for i := range j.chains {
		j.chains[i].links = ofChains[usualLinks*i:][:0:usualLinks]
	}
	for i, e := range edges {
		if e.Count == 0 || e.From == e.To {
			continue
		}
		e.Count = scale(e.Count)
		from, to := j.chainOf[e.From], j.chainOf[e.To]
		if from == to {
			j.chains[from].inner = append(j.chains[from].inner, e)
			continue
		}
		l := j.links[pair(from, to)]
		if l == nil {
			links = append(links, link{edges: first[i : i : i+1], serial: len(links), slot: -1})
			l = &links[len(links)-1]
			j.attach(l, from, to)
			j.chains[to].links = append(j.chains[to].links, l)
		}
		l.edges = append(l.edges, e)
	}
}

// scaleFor returns a function that shifts counts down until their sum fits in countBits. It turns no count into 0.
func scaleFor(nodes []Node, edges []Edge) func(uint64) uint64 {
	var high, low, carry uint64
	for _, n := range nodes {
		low, carry = bits.Add64(low, n.Count, 0)
		high += carry
	}
	for _, e := range edges {
		low, carry = bits.Add64(low, e.Count, 0)
		high += carry
	}
	shift := max(bits.Len64(low)-countBits, 0)
	if high != 0 {
		shift = 64 + bits.Len64(high) - countBits
	}
	return func(count uint64) uint64 { return max(count>>shift, min(count, 1)) }
}

// pair is the key of the link between two chains.
func pair(a, b int32) uint64 { return uint64(min(a, b))<<32 | uint64(max(a, b)) }

// attach gives a link to a chain. The chain at its other end has it already.
func (j *joiner) attach(l *link, to, other int32) {
	l.ends = [2]int32{min(to, other), max(to, other)}
	j.links[pair(to, other)] = l
	j.chains[to].links = append(j.chains[to].links, l)
}

// run joins chains until nothing gains.
func (j *joiner) run() {
	for i := range j.chains {
		for _, l := range j.chains[i].links {
			if l.ends[0] == int32(i) {
				j.rerate(l)
			}
		}
	}
	for len(j.queue) > 0 {
		l := j.queue[0]
		if l.rated < max(j.chains[l.ends[0]].changed, j.chains[l.ends[1]].changed) {
			// The gain is out of date. The link goes back in the queue only if it has lost an eighth, which bounds how often it can.
			promised := l.best.gain
			if j.rerate(l); l.slot < 0 || l.best.gain < promised-promised/8 {
				continue
			}
		}
		j.apply(l)
	}
}

func (j *joiner) rerate(l *link) {
	l.best, l.rated = join{}, j.changes
	if len(j.chains[l.ends[0]].nodes)+len(j.chains[l.ends[1]].nodes) <= j.maxNodes {
		l.best = j.rate(l)
	}
	j.queue.update(l)
}

func (j *joiner) apply(l *link) {
	how, edges := l.best, l.edges
	host, guest := &j.chains[how.host], &j.chains[how.guest]
	var nodes []int32
	switch head, tail := host.nodes[:how.cut], host.nodes[how.cut:]; how.arrangement {
	case headGuestTail:
		nodes = slices.Insert(host.nodes, how.cut, guest.nodes...)
	case guestTailHead:
		nodes = slices.Concat(guest.nodes, tail, head)
	case tailHeadGuest:
		nodes = slices.Concat(tail, head, guest.nodes)
	}
	j.drop(l)

	keep, gone := how.host, how.guest
	if len(host.links) < len(guest.links) {
		keep, gone = gone, keep
	}
	c, old := &j.chains[keep], j.chains[gone]
	j.setNodes(keep, nodes)
	if len(c.inner) < len(old.inner) {
		c.inner, old.inner = old.inner, c.inner
	}
	c.inner = append(append(c.inner, old.inner...), edges...)
	j.chains[gone] = chain{}
	j.inherit(keep, gone, old.links)
	if len(c.links) <= 2*eagerLinks {
		c.links = slices.DeleteFunc(c.links, func(l *link) bool { return l.edges == nil })
	}
	if len(c.links) <= eagerLinks {
		for _, l := range c.links {
			j.rerate(l)
		}
	}
}

// inherit moves the links of a chain that is gone to the one that took it in.
func (j *joiner) inherit(keep, gone int32, links []*link) {
	for _, l := range links {
		if l.edges == nil {
			continue
		}
		other := l.ends[0] + l.ends[1] - gone
		if twin := j.links[pair(keep, other)]; twin != nil {
			twin.edges = append(twin.edges, l.edges...)
			twin.best.gain += l.best.gain
			j.queue.update(twin)
			j.drop(l)
		} else {
			delete(j.links, pair(gone, other))
			j.attach(l, keep, other)
		}
	}
}

func (j *joiner) drop(l *link) {
	delete(j.links, pair(l.ends[0], l.ends[1]))
	l.edges, l.best = nil, join{}
	j.queue.update(l)
}

// byDensity returns the nodes of all chains, those with the most count for each byte first.
// The chain that holds the node lead, if that is not none, comes before all.
func (j *joiner) byDensity(lead int32) []int32 {
	order := make([]int32, 0, len(j.nodes))
	var rest []*chain
	for i := range j.chains {
		if c := &j.chains[i]; len(c.nodes) > 0 && c.nodes[0] == lead {
			order = append(order, c.nodes...)
		} else if len(c.nodes) > 0 {
			rest = append(rest, c)
		}
	}
	slices.SortFunc(rest, func(a, b *chain) int {
		aHigh, aLow := bits.Mul64(a.count, b.size)
		bHigh, bLow := bits.Mul64(b.count, a.size)
		return cmp.Or(cmp.Compare(bHigh, aHigh), cmp.Compare(bLow, aLow), cmp.Compare(a.nodes[0], b.nodes[0]))
	})
	for _, c := range rest {
		order = append(order, c.nodes...)
	}
	return order
}

// queue holds the links that gain, the best first.
type queue []*link

// update puts a link where its gain belongs.
func (q *queue) update(l *link) {
	switch gains := l.best.gain > 0; {
	case gains && l.slot < 0:
		heap.Push(q, l)
	case gains:
		heap.Fix(q, l.slot)
	case l.slot >= 0:
		heap.Remove(q, l.slot)
	}
}

func (q *queue) Len() int { return len(*q) }

func (q *queue) Less(i, k int) bool {
	a, b := (*q)[i], (*q)[k]
	return a.best.gain > b.best.gain || a.best.gain == b.best.gain && a.serial < b.serial
}

func (q *queue) Swap(i, k int) {
	s := *q
	s[i], s[k] = s[k], s[i]
	s[i].slot, s[k].slot = i, k
}

func (q *queue) Push(l any) {
	l.(*link).slot = len(*q)
	*q = append(*q, l.(*link))
}

func (q *queue) Pop() any {
	l := (*q)[len(*q)-1]
	*q, l.slot = (*q)[:len(*q)-1], -1
	return l
}
