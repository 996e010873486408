package encode

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/work"
)

// record is a BTF record before it has an ID. Names are hashes.
type record struct {
	name uint64
	size uint32
	// extra is an integer's encoding, an array's length, or a declaration tag's component.
	extra uint32
	kind  btf.Kind
	flag  bool
}

// item is a member, an enumerator or a parameter.
type item struct {
	name uint64
	// value is a member's offset in bits, or an enumerator's value.
	value uint64
	// typ is the number of a node.
	typ   uint32
	width uint32
}

// node is a distinct type. Node 0 is void.
type node struct {
	record
	hash         uint64
	target       uint32
	first, count uint32
	// isTag marks the stand-in through which every other node refers to a named struct, union or enum.
	isTag bool
}

// graph holds each distinct node once, after all the nodes that it refers to.
type graph struct {
	nodes  []node
	items  []item
	byHash index
	// texts has the names, by their hashes.
	texts     []string
	textIndex index
}

func newGraph() *graph { return &graph{nodes: make([]node, 1), texts: make([]string, 1)} }

func (g *graph) itemsOf(n *node) []item { return g.items[n.first:][:n.count] }

// add takes the items from the end of g.items.
func (g *graph) add(n node) uint32 {
	n.first = uint32(len(g.items)) - n.count
	g.nodes = append(grown(g.nodes, 1), n)
	g.byHash.put(n.hash, uint32(len(g.nodes)-1))
	return uint32(len(g.nodes) - 1)
}

// grown doubles a full slice. append adds only a quarter to a large one, and so copies it five times over.
func grown[T any](s []T, more int) []T {
	if len(s)+more > cap(s) {
		return slices.Grow(s, len(s)+more)
	}
	return s
}

func (g *graph) addText(hash uint64, text string) {
	if hash != 0 && g.textIndex.get(hash) == 0 {
		g.textIndex.put(hash, uint32(len(g.texts)))
		g.texts = append(grown(g.texts, 1), text)
	}
}

func (g *graph) text(hash uint64) string { return g.texts[g.textIndex.get(hash)] }

func (g *graph) absorbTexts(other *graph) {
	for _, slot := range other.textIndex.slots {
		if slot.value != 0 {
			g.addText(slot.hash, other.texts[slot.value])
		}
	}
}

// absorbNodes adds the nodes that g lacks, and returns the number in g of each of the other's.
func (g *graph) absorbNodes(other *graph) []uint32 {
	numbers := make([]uint32, len(other.nodes))
	for i := 1; i < len(other.nodes); i++ {
		n := other.nodes[i]
		if numbers[i] = g.byHash.get(n.hash); numbers[i] == 0 {
			for _, it := range other.itemsOf(&n) {
				it.typ = numbers[it.typ]
				g.items = append(grown(g.items, 1), it)
			}
			n.target = numbers[n.target]
			numbers[i] = g.add(n)
		}
	}
	return numbers
}

// mergeGraphs joins the workers' graphs, and renumbers the results to match.
func mergeGraphs(readers []*reader, results []unitResult, env work.Env) (merged *graph) {
	numbers := make([][]uint32, len(readers))
	for worker, r := range readers {
		if r != nil && merged == nil {
			merged = r.graph
		} else if r != nil {
			env.Together("", func() { numbers[worker] = merged.absorbNodes(r.graph) }, func() { merged.absorbTexts(r.graph) })
		}
	}
	for i := range results {
		if u := &results[i]; numbers[u.worker] != nil {
			u.renumber(numbers[u.worker])
		}
	}
	return merged
}

func (u *unitResult) renumber(numbers []uint32) {
	for i, n := range u.types {
		u.types[i] = numbers[n]
	}
	for i, d := range u.definitions {
		u.definitions[i] = definition{tag: numbers[d.tag], body: numbers[d.body]}
	}
	for i := range u.functions {
		u.functions[i].prototype = numbers[u.functions[i].prototype]
	}
	for i := range u.variables {
		u.variables[i].typ = numbers[u.variables[i].typ]
	}
}

// index maps hashes to numbers other than 0. Its keys need no further hashing, which makes it twice as fast as a Go map.
type index struct {
	slots []indexSlot
	count int
}

type indexSlot struct {
	hash  uint64
	value uint32
}

func (x *index) get(hash uint64) uint32 {
	if len(x.slots) == 0 {
		return 0
	}
	return x.find(hash).value
}

func (x *index) find(hash uint64) *indexSlot {
	for i := hash >> 32; ; i++ {
		if slot := &x.slots[i&uint64(len(x.slots)-1)]; slot.hash == hash || slot.value == 0 {
			return slot
		}
	}
}

// put adds a hash that the index lacks.
func (x *index) put(hash uint64, value uint32) {
	if x.count++; 3*x.count > 2*len(x.slots) {
		x.resize(2 * len(x.slots))
	}
	*x.find(hash) = indexSlot{hash, value}
}

// resize gives the index at least some number of slots.
func (x *index) resize(count int) {
	old := x.slots
	x.slots = make([]indexSlot, 1<<bits.Len(uint(max(count, 1<<10)-1)))
	clear(x.slots) // a fresh page that is read before it is written faults twice, and stops every processor the second time
	for _, slot := range old {
		if slot.value != 0 {
			*x.find(slot.hash) = slot
		}
	}
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0xa0761d6478bd642f, b^0xe7037ed1a0b428db)
	return high ^ low
}
