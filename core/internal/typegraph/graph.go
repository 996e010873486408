package typegraph

import (
	"hash/maphash"
	"math/big"
	"slices"
	"sync"
	"unsafe"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// Source is what the graphs of one file share. Threads may share it too.
type Source struct {
	// Table is nil for DWARF, whose entries lead to their own files.
	Table *btf.Table
	// PointerSize is 0 where it is the size of an address in DWARF.
	PointerSize uint64
	Meter       *work.Meter

	seed maphash.Seed
	// scopes has, by unit, a func() []scope.
	scopes sync.Map
}

// FromDWARF is for the types of any entries. pointerSize may be 0; clang gives MSP430 longer addresses than pointers.
func FromDWARF(pointerSize uint64, meter *work.Meter) *Source {
	return &Source{PointerSize: pointerSize, Meter: meter, seed: maphash.MakeSeed()}
}

// FromBTF is for the types of a table. The meter may be nil.
func FromBTF(table *btf.Table, meter *work.Meter) *Source {
	return &Source{Table: table, PointerSize: table.PointerSize, Meter: meter, seed: maphash.MakeSeed()}
}

// Graph holds the types that have been read or referred to. It is for one thread, until Complete has run.
type Graph struct {
	*Source
	// Err is the first damage that was met. What it hides reads as void, or as fewer items.
	Err error

	// types has those in use, and its spare capacity those that Reset has freed.
	types []*Type
	// buckets finds a type by its place. Its length is a power of two.
	buckets []*Type
	// items is the block of memory that the next items go in, and itemCount counts those of all blocks.
	items     []Item
	itemCount int
	// wide has the values of the enumerators of 128 bits, without a sign.
	wide []*big.Int
	// declTags lists the declaration tags that have been read.
	declTags []*Type

	walker dwarf.Walker
	values []dwarf.Value
	// strings is .debug_str of stringsFile.
	strings     string
	stringsFile *dwarf.File
}

const fewestBuckets = 16

// NewGraph returns an empty graph.
func (s *Source) NewGraph() *Graph {
	g := &Graph{Source: s, buckets: make([]*Type, fewestBuckets)}
	g.Reset()
	return g
}

// Reset forgets all types, and keeps their memory for the next.
func (g *Graph) Reset() {
	if len(g.buckets) > max(64*len(g.types), fewestBuckets) { // so that one large unit does not slow all the small ones after it
		g.buckets = g.buckets[:len(g.buckets)/2]
	}
	clear(g.buckets)
	g.types, g.items, g.itemCount, g.wide, g.declTags, g.Err = g.types[:0], g.items[:0], 0, nil, nil, nil
	void := g.add(Void)
	void.target = void
}

func (g *Graph) void() *Type { return g.types[0] }

// Footprint is the memory that the graph's types take.
func (g *Graph) Footprint() int {
	const pointers = 3 * 8
	return len(g.types)*int(unsafe.Sizeof(Type{})+pointers) + g.itemCount*int(unsafe.Sizeof(Item{}))
}

// IsLarge reports whether a caller that goes on reading should reset the graph.
func (g *Graph) IsLarge() bool { return g.Footprint() > 4<<20 }

// Len counts the types, so that a caller can keep facts of its own by Type.Index.
func (g *Graph) Len() int { return len(g.types) }

// At returns the type at a place. The zero place has void.
func (g *Graph) At(p Place) *Type {
	switch {
	case p.DIE.Valid():
		return g.mention(p.DIE.Unit, uint64(p.DIE.Offset)).resolved()
	case p.ID != 0:
		return g.mention(nil, uint64(p.ID)).resolved()
	}
	return g.void()
}

// Complete reads all that the types so far lead to, and returns them all by Index. The graph then changes no more,
// until it is asked about another place.
func (g *Graph) Complete() []*Type {
	for i := 0; i != len(g.types); i++ { // each type may add others
		g.types[i].resolved()
		g.types[i].Items()
	}
	return g.types
}

func (g *Graph) fail(err error) {
	if g.Err == nil {
		g.Err = err
	}
}

// add returns a new type that no place leads to, and that needs no reading.
func (g *Graph) add(kind Kind) *Type {
	index := len(g.types)
	if index == cap(g.types) {
		g.types = slices.Grow(g.types, max(index/2, 8))
	}
	if g.types = g.types[:index+1]; g.types[index] == nil {
		const largestBlock = 512
		spare := g.types[index:min(cap(g.types), index+largestBlock)]
		block := make([]Type, len(spare))
		for i := range spare {
			spare[i] = &block[i]
		}
	}
	t := g.types[index]
	*t = Type{} // a literal with fields would be built on the stack and copied, which takes twice as long
	t.Index, t.Kind, t.Flags, t.graph, t.target = uint32(index), kind, isRead|hasItems, g, g.types[0]
	return t
}

// key is the offset of a type's entry, or its ID.
func (t *Type) key() uint64 { return uint64(t.DIE.Offset) | uint64(t.ID) }

// bucket keeps neighbouring entries in neighbouring buckets. The unit counts, since each .dwo file starts at the same offset.
func (g *Graph) bucket(u *dwarf.Unit, key uint64) **Type {
	if u != nil {
		key = key/8 + uint64(uintptr(unsafe.Pointer(u)))
	}
	return &g.buckets[key&uint64(len(g.buckets)-1)]
}

// mention returns the type at an offset of a unit, or with an ID if the unit is nil. A new one is not read yet.
func (g *Graph) mention(u *dwarf.Unit, key uint64) *Type {
	bucket := g.bucket(u, key)
	for t, step := *bucket, 1; t != nil; t, step = t.next, step+1 {
		if t.key() == key && t.DIE.Unit == u {
			return t
		}
		g.Meter.SpendStep(step)
	}
	t := g.add(Void)
	if t.Flags, t.next, *bucket = 0, *bucket, t; u == nil {
		t.ID = btf.ID(key)
	} else {
		t.DIE.Unit, t.DIE.Offset = u, dwarf.DIEOffset(key)
	}
	if 2*len(g.types) > len(g.buckets) {
		g.rehash()
	}
	return t
}

func (g *Graph) rehash() {
	count := 4 * len(g.buckets)
	g.buckets = slices.Grow(g.buckets[:0], count)[:count]
	clear(g.buckets)
	for _, t := range g.types {
		if t.key() != 0 {
			bucket := g.bucket(t.DIE.Unit, t.key())
			t.next, *bucket = *bucket, t
		}
	}
}

func (g *Graph) resolve(t *Type) *Type {
	if g.fill(t); t.Is(Stub) {
		if g.fill(t.target); t.target.Kind != Void {
			return t.target
		}
	}
	return t
}

func (g *Graph) fill(t *Type) {
	switch {
	case t.Is(isRead):
	case t.DIE.Unit == nil:
		g.readBTF(t)
	default:
		g.readEntry(t)
	}
}

func (g *Graph) fillItems(t *Type) {
	if t.DIE.Unit == nil {
		g.readBTFItems(t)
		return
	}
	g.walker.Restart(t.DIE)
	g.walker.Next()
	g.readChildren(t, &g.walker)
}

// addItem appends a blank item to a type. No other type gets items in between, so each type's are adjacent.
func (g *Graph) addItem(t *Type, role Role) *Item {
	const largestBlock = 1 << 14
	count := len(t.items)
	if len(g.items) == cap(g.items) {
		g.items = append(make([]Item, 0, max(2*count, min(2*cap(g.items), largestBlock), 4)), t.items...)
	}
	g.items, g.itemCount = append(g.items, Item{}), g.itemCount+1
	t.items = g.items[len(g.items)-count-1:]
	it := &t.items[count]
	it.Role, it.typ = role, g.void()
	return it
}
