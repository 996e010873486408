package reloc

import (
	abi "debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// A PIC jump table holds distances from its own start. No type says that, so the
// assembler writes a PC-relative relocation and adds the entry's offset in the
// table to the addend. Symbol plus addend then misses the target by that much.

// span is a range of offsets in a section.
type span struct{ start, end uint64 }

const distanceSize = 4

func holdsDistances(section *elf.Section) bool { return strings.HasPrefix(section.Name, ".rodata") }

func isDistance(t *Type) bool { return t.Formula == pcRelative && t.Field.Size == distanceSize }

// findDistanceTables finds those tables, by section. One is a run of PC-relative words whose start the code refers to through a
// section symbol or a local label.
func (s *Set) findDistanceTables() map[*elf.Section][]span {
	starts := map[*elf.Section][]uint64{}
	for _, t := range s.Tables {
		if t.Target != nil && t.Target.IsCode() {
			s.collectAnonymousData(t, starts)
		}
	}
	tables := map[*elf.Section][]span{}
	for section, offsets := range starts {
		slices.Sort(offsets)
		var runs []span
		for _, t := range s.For(section) {
			runs = appendRuns(runs, t, offsets)
		}
		slices.SortFunc(runs, func(a, b span) int { return int(a.start - b.start) })
		tables[section] = runs
	}
	return tables
}

func (s *Set) collectAnonymousData(t *Table, starts map[*elf.Section][]uint64) {
	c := t.read()
	r := Relocation{Index: -1} // a fresh page faults twice if it is read before it is written
	for index := range c.count {
		// Most entries are calls, which are passed over without looking at their symbols.
		if s.Machine.Type(t.entry(c, index).Type, true).Operand != Symbol {
			continue
		}
		t.resolve(c, index, &r)
		section := r.Symbol.Section
		if section == nil || r.Symbol.Type() != abi.STT_SECTION || len(s.For(section)) == 0 || !holdsDistances(section) {
			continue
		}
		starts[section] = append(starts[section], tableNamedBy(&r))
	}
}

// tableNamedBy is Displacement without reading the code: an instruction that forms a table's address ends with
// its field. For one with an immediate, which names other data, the result is up to four bytes too low.
func tableNamedBy(r *Relocation) uint64 {
	if r.Table.set.Machine.lead != nil && r.Type.Origin == FromPlace && r.HasAddend {
		return uint64(r.Addend + int64(r.Type.Field.Size))
	}
	return uint64(r.Displacement())
}

// appendRuns relies on a table's entries being neighbours, as assemblers write them and linkers keep them.
func appendRuns(runs []span, t *Table, starts []uint64) []span {
	c, next := t.read(), 0
	for index := range c.count {
		e := t.entry(c, index)
		if !isDistance(t.set.Machine.Type(e.Type, false)) {
			continue
		}
		offset := e.Offset
		if t.Kind == Kept {
			offset -= t.Target.Base
		}
		if next > 0 && starts[next-1] >= offset || next < len(starts) && starts[next] < offset {
			next, _ = slices.BinarySearch(starts, offset)
		}
		last := len(runs) - 1
		continues := last >= 0 && runs[last].end == offset
		// A reference to whatever follows a table can look like one to its last entry, since its addend is up to four bytes low.
		isLast := func() bool {
			return index+1 == c.count || t.entry(c, index+1).Offset != e.Offset+distanceSize
		}
		if next < len(starts) && starts[next] == offset && !(continues && isLast()) {
			runs = append(runs, span{offset, offset + distanceSize})
		} else if continues {
			runs[last].end += distanceSize
		}
	}
	return runs
}

// Prepare makes, side by side, the indexes that naming every target will need.
func (s *Set) Prepare() {
	s.File.Env.Together("", func() { s.File.SymbolIndex() }, func() { s.distanceTables() })
}

// offsetInTable returns how far the place is into a table of distances from the table's start, or 0.
func (r *Relocation) offsetInTable() uint64 {
	if r.Table.Kind == Dynamic || r.Section == nil || !isDistance(r.Type) {
		return 0
	}
	if r.runSection != r.Section || r.Offset < r.run.start || r.Offset >= r.run.end {
		if !holdsDistances(r.Section) {
			return 0
		}
		runs := r.Table.set.distanceTables()[r.Section]
		at := sort.Search(len(runs), func(i int) bool { return runs[i].end > r.Offset })
		if at == len(runs) || runs[at].start > r.Offset {
			return 0
		}
		r.run, r.runSection = runs[at], r.Section
	}
	return r.Offset - r.run.start
}
