package tables

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/flow"
)

// place is the entries of one of the function's tables, or its base.
type place struct {
	flow.Range
	table  int32
	isBase bool
	// reach is the furthest End of this and the places before it, since tables may overlap.
	reach uint64
}

// places is in address order. It keeps the work on a function's tables linear, however many it has.
type places []place

func (p *places) reset(tables []flow.Table) {
	all := (*p)[:0]
	for i := range tables {
		t := &tables[i]
		if all = append(all, place{Range: t.Range(), table: int32(i)}); t.Base != 0 && !t.Range().Contains(t.Base) {
			all = append(all, place{Range: image.Span(t.Base, 1), table: int32(i), isBase: true})
		}
	}
	slices.SortStableFunc(all, func(a, b place) int { return cmp.Compare(a.Start, b.Start) })
	var reach uint64
	for i := range all {
		reach = max(reach, all[i].End)
		all[i].reach = reach
	}
	*p = all
}

// near returns a few places, among which are all that overlap a range.
func (p places) near(r flow.Range) places {
	if len(p) == 0 {
		return nil
	}
	rest := p[sort.Search(len(p), func(i int) bool { return p[i].reach > r.Start }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Start >= r.End })]
}

// log is a list of facts about tables that can be cut back, and can be read for one table.
type log[T comparable] struct {
	all []T
	// tables has the table of each fact. byTable is indexed by 1 more than that, to make room for image.None.
	tables  []int32
	byTable [][]T
}

func (l *log[T]) reset(tables int) {
	l.cut(0)
	l.byTable = original.Resize(l.byTable, tables+1)
}

func (l *log[T]) of(table int32) []T { return l.byTable[table+1] }

// add reports whether a fact is new.
func (l *log[T]) add(table int32, fact T) bool {
	if slices.Contains(l.of(table), fact) {
		return false
	}
	l.all, l.tables, l.byTable[table+1] = append(l.all, fact), append(l.tables, table), append(l.of(table), fact)
	return true
}

func (l *log[T]) cut(length int) {
	for _, table := range l.tables[length:] {
		l.byTable[table+1] = l.of(table)[:len(l.of(table))-1]
	}
	l.all, l.tables = l.all[:length], l.tables[:length]
}
