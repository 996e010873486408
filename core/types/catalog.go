package types

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// Entry is one distinct type.
type Entry struct {
	// Name is qualified. It is empty for a type that has none, not even a typedef's.
	Name string
	Size uint64
	// DIE is the first definition.
	DIE dwarf.DIE
	// Definitions counts how often the type is defined, over all units.
	Definitions int

	typedef bool
	hash    uint64
	// unit is the position of the DIE's unit among all, for a stable order.
	unit int
}

// Catalog lists each distinct struct, class, union and enum of a file once. Threads may share it.
type Catalog struct {
	// Entries is sorted by name, and then by place in the file.
	Entries []Entry
	// Damage says which units could not be read to their end, or have types past a limit.
	Damage []error

	env  work.Env
	abi  ABI
	list []*dwarf.Unit
	// scopes holds the entries of each unit that enclose some type, in file order.
	scopes   map[*dwarf.Unit]func() []scope
	measures func() []Measure
	typedefs func() []typedef
	seed     maphash.Seed
	// tooDeep has the size of each record, by its DIE, that is known to nest deeper than MaxDepth.
	tooDeep sync.Map
}

// entryFootprint is the memory that an entry takes with a typical name.
const entryFootprint = 256

// Collect reads every unit of a file and of its companions.
func Collect(file *dwarf.File, abi ABI, env work.Env) *Catalog {
	c := &Catalog{env: env, abi: abi, list: file.AllUnits(), seed: maphash.MakeSeed()}
	c.scopes = make(map[*dwarf.Unit]func() []scope, len(c.list))
	for _, u := range c.list {
		c.scopes[u] = work.Once(func() []scope { return indexScopes(u) })
	}
	scanners := make([]scanner, env.Workers())
	for i := range scanners {
		scanners[i].catalog, scanners[i].seed, scanners[i].found = c, c.seed, map[uint64]*Entry{}
	}
	damage := make([]error, len(c.list))
	env.Each("finding types", len(c.list), func(worker, i int) { damage[i] = scanners[worker].scan(i) })
	c.Damage = slices.DeleteFunc(damage, func(err error) bool { return err == nil })
	c.measures, c.typedefs = work.Once(c.measureAll), work.Once(c.collectTypedefs)
	c.merge(scanners)
	return c
}

func (c *Catalog) merge(scanners []scanner) {
	all := scanners[0].found
	for i := 1; i < len(scanners); i++ {
		for hash, e := range scanners[i].found {
			if other := all[hash]; other != nil {
				if other.unit < e.unit {
					e, other = other, e
				}
				e.Definitions += other.Definitions
			}
			all[hash] = e
		}
	}
	c.env.Budget.Need("the list of types", uint64(len(all))*entryFootprint)
	sorted := slices.SortedFunc(maps.Values(all), func(a, b *Entry) int {
		byPlace := cmp.Or(cmp.Compare(a.unit, b.unit), cmp.Compare(a.DIE.Offset, b.DIE.Offset))
		return cmp.Or(strings.Compare(a.Name, b.Name), byPlace, cmp.Compare(a.Size, b.Size))
	})
	c.Entries = make([]Entry, len(sorted))
	for i, e := range sorted {
		c.Entries[i] = *e
	}
}

// scanner collects the types of one thread's units, which come in rising order.
type scanner struct {
	hasher
	found map[uint64]*Entry
	unit  int
}

func (s *scanner) scan(unit int) (pastLimit error) {
	s.startUnit()
	s.unit = unit
	w := s.catalog.list[unit].Walk()
	for w.Next() {
		switch {
		case w.Tag == dwarf.TagTypedef:
			if target := typeOf(w.DIE); hasLayout(target) && recordName(target) == "" && isDefinition(target) {
				s.note(s.catalog.qualified(w.DIE), target, s.definition(target, true), true)
			}
		case w.Tag == dwarf.TagEnumerationType:
			if isDefinition(w.DIE) && w.Name() != "" {
				s.note(s.catalog.qualified(w.DIE), w.DIE, s.enumerators(w.DIE), false)
			}
			w.SkipChildren()
		case !IsRecord(w.Tag) || !isDefinition(w.DIE):
		case w.Depth >= MaxDepth && pastLimit == nil:
			pastLimit = fmt.Errorf("%s: types whose scopes nest deeper than the limit, %d, are left out", w.Where(), MaxDepth)
		case w.Depth < MaxDepth:
			hash, nests := s.body(w.DIE)
			if s.note(s.catalog.qualified(w.DIE), w.DIE, hash, false); !nests {
				w.SkipChildren()
			}
		}
	}
	return cmp.Or(w.Err(), pastLimit)
}

func (s *scanner) note(name string, d dwarf.DIE, body uint64, typedef bool) {
	hash := mix(body, s.text(name))
	e := s.found[hash]
	if e == nil {
		size, _ := recordSize(d)
		e = &Entry{Name: name, Size: size, DIE: d, typedef: typedef, hash: hash, unit: s.unit}
		s.found[hash] = e
	}
	e.Definitions++
}

// define finds the definition of a type that a unit only declares. A compiler may define a class in just one unit: the one
// that has its vtable or its constructor.
func (c *Catalog) define(d dwarf.DIE) (dwarf.DIE, bool) {
	if isDefinition(d) {
		return d, true
	}
	name := c.qualified(d)
	first, _ := slices.BinarySearchFunc(c.Entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	for ; name != "" && first < len(c.Entries) && c.Entries[first].Name == name; first++ {
		if definition := c.Entries[first].DIE; isPlainEnum(definition) == isPlainEnum(d) {
			return definition, true
		}
	}
	return d, false
}
