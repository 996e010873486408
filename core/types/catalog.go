package types

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// ABI is what layouts depend on that DWARF does not say.
type ABI struct {
	// ScalarAlign is the most that a number is aligned to: 4 on i386, 8 on s390x, 16 on most 64-bit machines.
	ScalarAlign uint64
}

// Entry is one distinct type.
type Entry struct {
	// Name is qualified. It is empty for a type that has none, not even a typedef's.
	Name string
	Size uint64
	// DIE is the first definition.
	DIE dwarf.DIE
	// Definitions counts those of all units.
	Definitions int

	typedef bool
	// unit is the position of the DIE's unit among all, for a stable order.
	unit int
}

// Catalog lists each distinct struct, class, union and data-carrying enum of a file once. Threads may share it.
type Catalog struct {
	// Entries is sorted by name, and then by place in the file.
	Entries []Entry
	// Damage says which units could not be read to their end.
	Damage []error

	env      work.Env
	abi      ABI
	list     []*dwarf.Unit
	units    map[*dwarf.Unit]*unitNames
	measures func() []Measure
}

// entryFootprint is the memory that an entry takes with a typical name.
const entryFootprint = 256

// Collect reads every unit of a file and of its companions.
func Collect(file *dwarf.File, abi ABI, env work.Env) *Catalog {
	c := &Catalog{env: env, abi: abi, list: file.AllUnits()}
	env.Each("", len(c.list), func(_, i int) { c.list[i].Info() })
	c.units = nameUnits(c.list)
	seed := maphash.MakeSeed()
	scanners := make([]scanner, env.Workers())
	for i := range scanners {
		scanners[i].catalog, scanners[i].seed, scanners[i].found = c, seed, map[uint64]*Entry{}
	}
	damage := make([]error, len(c.list))
	env.Each("finding types", len(c.list), func(worker, i int) { damage[i] = scanners[worker].scan(i) })
	c.Damage = slices.DeleteFunc(damage, func(err error) bool { return err == nil })
	c.measures = sync.OnceValue(c.measureAll)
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
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.unit, b.unit), cmp.Compare(a.DIE.Offset, b.DIE.Offset), cmp.Compare(a.Size, b.Size))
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

func (s *scanner) scan(unit int) error {
	s.startUnit()
	s.unit = unit
	w := s.catalog.list[unit].Walk()
	for w.Next() {
		switch {
		case w.Tag == dwarf.TagTypedef:
			if target := typeOf(w.DIE); isUnnamedRecord(target) && isDefinition(target) {
				s.note(s.catalog.qualified(w.DIE), target, s.unnamed(target), true)
			}
		case isRecord(w.Tag) && w.Depth < MaxDepth && isDefinition(w.DIE):
			hash, nests := s.body(w.DIE)
			if s.note(s.catalog.qualified(w.DIE), w.DIE, hash, false); !nests {
				w.SkipChildren()
			}
		}
	}
	return w.Err()
}

func (s *scanner) note(name string, d dwarf.DIE, body uint64, typedef bool) {
	hash := mix(body, s.text(name))
	e := s.found[hash]
	if e == nil {
		size, _ := d.Constant(dwarf.AttrByteSize)
		e = &Entry{Name: name, Size: size, DIE: d, typedef: typedef, unit: s.unit}
		s.found[hash] = e
	}
	e.Definitions++
}

// named returns the range of Entries that have a name.
func (c *Catalog) named(name string) (first, end int) {
	first, _ = slices.BinarySearchFunc(c.Entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	for end = first; end < len(c.Entries) && c.Entries[end].Name == name; {
		end++
	}
	return first, end
}

// define finds what a unit only declares. Compilers describe a class once, beside its vtable or its constructor.
func (c *Catalog) define(d dwarf.DIE) (dwarf.DIE, bool) {
	if isDefinition(d) {
		return d, true
	}
	name := c.qualified(d)
	if first, end := c.named(name); name != "" && first < end {
		return c.Entries[first].DIE, true
	}
	return d, false
}

// Find returns the indexes of the entries that a user means by a name. In
// order of preference that is a whole name, a typedef's whole name, a name
// without some scopes or its template arguments, or such a name of a typedef.
func (c *Catalog) Find(name string) []int {
	name = strings.TrimSpace(name)
	for _, prefix := range []string{"struct ", "class ", "union ", "enum ", "::"} {
		name = strings.TrimSpace(strings.TrimPrefix(name, prefix))
	}
	if name == "" {
		return nil
	}
	wanted := strings.ReplaceAll(name, " ", "")
	var found [2][]int // by closeness
	for i := range c.Entries {
		if closeness, ok := matchName(c.Entries[i].Name, wanted); ok {
			found[closeness] = append(found[closeness], i)
		}
	}
	if len(found[0]) > 0 {
		return found[0]
	}
	aliased := c.findTypedefs(wanted)
	for _, list := range [][]int{aliased[0], found[1]} {
		if len(list) > 0 {
			return list
		}
	}
	return aliased[1]
}

// matchName ignores spaces, where compilers and people differ. Closeness is 0 for the whole name.
func matchName(name, wanted string) (closeness int, ok bool) {
	if bareName(name) != bareName(wanted) && !strings.Contains(bareName(name), " ") {
		return 0, false
	}
	name = strings.ReplaceAll(name, " ", "")
	if name == wanted {
		return 0, true
	}
	// Inline namespaces are part of a name that nobody types.
	for _, inline := range []string{"__cxx11::", "__1::", "(anonymousnamespace)::"} {
		name, wanted = strings.ReplaceAll(name, inline, ""), strings.ReplaceAll(wanted, inline, "")
	}
	if !strings.HasSuffix(wanted, ">") && !strings.HasSuffix(wanted, "]") {
		_, end := bareRange(name)
		name = name[:end]
	}
	scopes, ok := strings.CutSuffix(name, wanted)
	return 1, ok && (scopes == "" || strings.ContainsAny(scopes[len(scopes)-1:], ":./"))
}

// findTypedefs walks the file again: typedefs far outnumber types, and few searches need them.
func (c *Catalog) findTypedefs(wanted string) (found [2][]int) {
	bare := bareName(wanted)
	matches := make([][2][]dwarf.DIE, len(c.list))
	c.env.Each("finding typedefs", len(c.list), func(_, i int) {
		for w := c.list[i].Walk(); w.Next(); {
			if w.Tag != dwarf.TagTypedef || bareName(w.Text(dwarf.AttrName)) != bare {
				continue
			}
			if closeness, ok := matchName(c.qualified(w.DIE), wanted); ok {
				matches[i][closeness] = append(matches[i][closeness], w.DIE)
			}
		}
	})
	for closeness := range found {
		names := map[string]bool{}
		for i := range matches {
			for _, typedef := range matches[i][closeness] {
				names[c.layoutName(typedef)] = true
			}
		}
		for i := range c.Entries {
			if name := c.Entries[i].Name; name != "" && names[name] {
				found[closeness] = append(found[closeness], i)
			}
		}
	}
	return found
}

// layoutName is the name under which a type's layout is listed, or "" if it has none.
func (c *Catalog) layoutName(d dwarf.DIE) string {
	var typedef dwarf.DIE
	for i := 0; i < MaxDepth && d.Valid() && isAlias(d.Tag); i++ {
		typedef, d = d, typeOf(d)
	}
	switch {
	case !d.Valid() || !isRecord(d.Tag):
		return ""
	case typedef.Valid() && isUnnamedRecord(d):
		return c.qualified(typedef)
	}
	return c.qualified(d)
}
