package types

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
	"github.com/elfwright/elfwright/core/work"
)

// Entry is one distinct type.
type Entry struct {
	// Name is qualified. It is empty for a type that has none, not even a typedef's.
	Name string
	Size uint64
	// Place is that of the first definition. It has the DIE, or the ID in BTF, and Where spells it.
	typegraph.Place
	// Definitions counts how often the type is defined, over all units.
	Definitions int

	typedef, isEnum bool
	hash            uint64
	// unit is the position of its unit among all, for a stable order.
	unit int
}

// Catalog lists each distinct struct, class, union and enum of a file once. Threads may share it.
type Catalog struct {
	// Entries is sorted by name, and then by place in the file.
	Entries []Entry
	// Damage says which units could not be read to their end, or have types past a limit.
	Damage []error

	env work.Env
	abi ABI
	// units is nil for BTF, which counts as one unit.
	units    []*dwarf.Unit
	source   *typegraph.Source
	measures func() []Measure
	typedefs func() []typedef
	// packedTypes is asked only about a type whose own layout leaves its alignment open.
	packedTypes func() map[uint64]uint64
	// tooDeep has the size of each record, by its place, that is known to nest deeper than MaxDepth.
	tooDeep sync.Map
}

// entryFootprint is the memory that an entry takes with a typical name.
const entryFootprint = 256

// Collect reads every unit of a file and of its companions.
func Collect(file *dwarf.File, abi ABI, env work.Env) *Catalog {
	c := &Catalog{env: env, abi: abi, units: file.AllUnits(), source: typegraph.FromDWARF(abi.PointerSize, env.Meter)}
	c.collect()
	return c
}

// CollectBTF lists the types of a table. For a split one, it also lists those of the base that its types lead to.
func CollectBTF(table *btf.Table, abi ABI, env work.Env) *Catalog {
	env.Meter.Earn(int(table.Footprint()))
	c := &Catalog{env: env, abi: abi, source: typegraph.FromBTF(table, env.Meter)}
	if c.collect(); table.Damage != nil {
		c.Damage = append(c.Damage, table.Damage)
	}
	return c
}

func (c *Catalog) collect() {
	c.measures, c.typedefs, c.packedTypes = work.Once(c.measureAll), work.Once(c.collectTypedefs), work.Once(c.findPackedTypes)
	scanners := make([]scanner, c.env.Workers())
	for i := range scanners {
		scanners[i] = scanner{hasher{catalog: c}, map[uint64]*Entry{}}
	}
	c.Damage = c.eachType("finding types", everyType, func(worker int, u *unitReader, t *typegraph.Type) { scanners[worker].visit(u, t) })
	c.merge(scanners)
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
		byPlace := cmp.Or(cmp.Compare(a.unit, b.unit), cmp.Compare(a.DIE.Offset, b.DIE.Offset), cmp.Compare(a.ID, b.ID))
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
}

func (s *scanner) visit(u *unitReader, t *typegraph.Type) {
	s.follow(u)
	if t.Kind == typegraph.Typedef {
		if target := t.Target(); target.Kind.IsTagged() && target.Name == "" && target.Is(typegraph.Defined) {
			s.note(u.number, t, target)
		}
	} else if t.Is(typegraph.Defined) && (t.Name != "" || t.Kind != typegraph.Enum) {
		s.note(u.number, t, t)
	}
}

// note counts a definition, which is listed under its own name or under a typedef's.
func (s *scanner) note(unit int, named, t *typegraph.Type) {
	name := named.QualifiedName()
	hash := s.definition(name, t)
	e := s.found[hash]
	if e == nil {
		size, _ := t.RecordSize()
		e = &Entry{Name: name, Size: size, Place: t.Place, typedef: named != t, isEnum: t.Kind == typegraph.Enum, hash: hash, unit: unit}
		s.found[hash] = e
	}
	e.Definitions++
}

// define finds the definition of a record that a unit only declares. A compiler may define a class in just one unit: the one
// that has its vtable or its constructor. If records of several sizes have that name, nothing says which is meant.
func (c *Catalog) define(declared *typegraph.Type) (typegraph.Place, bool) {
	name := declared.QualifiedName()
	at, _ := slices.BinarySearchFunc(c.Entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	var found *Entry
	for step := 1; name != "" && at < len(c.Entries) && c.Entries[at].Name == name; at, step = at+1, step+1 {
		c.env.Meter.SpendStep(step)
		if e := &c.Entries[at]; !e.isEnum {
			if found = cmp.Or(found, e); found.Size != e.Size {
				return typegraph.Place{}, false
			}
		}
	}
	if found == nil {
		return typegraph.Place{}, false
	}
	return found.Place, true
}
