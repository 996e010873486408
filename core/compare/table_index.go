package compare

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
)

// tablePlace is the entries of one of the function's tables, or its base.
type tablePlace struct {
	flow.Range
	table  int32
	isBase bool
	// reach is the furthest End of this and the places before it, since tables may overlap.
	reach uint64
}

// tableIndex keeps the work on a function's tables linear, however many it has.
type tableIndex struct {
	// places is in address order.
	places []tablePlace
	// bound and copies hold, at 1 more than a table's index, its part of the trail's bindings and read.
	bound  [][]binding
	copies [][]tableCopy
}

func (x *tableIndex) reset(tables []flow.Table) {
	x.places, x.bound, x.copies = x.places[:0], emptied(x.bound, len(tables)+1), emptied(x.copies, len(tables)+1)
	for i := range tables {
		t := &tables[i]
		if x.places = append(x.places, tablePlace{Range: t.Range(), table: int32(i)}); t.Base != 0 && !t.Range().Contains(t.Base) {
			x.places = append(x.places, tablePlace{Range: span(t.Base, 1), table: int32(i), isBase: true})
		}
	}
	slices.SortStableFunc(x.places, func(a, b tablePlace) int { return cmp.Compare(a.Start, b.Start) })
	var reach uint64
	for i := range x.places {
		reach = max(reach, x.places[i].End)
		x.places[i].reach = reach
	}
}

// emptied returns n empty lists, which reuse the memory of some.
func emptied[T any](lists [][]T, n int) [][]T {
	lists = slices.Grow(lists[:0], n)[:n]
	for i := range lists {
		lists[i] = lists[i][:0]
	}
	return lists
}

// overlapping returns a few places, among which are all that overlap a range.
func (x *tableIndex) overlapping(r flow.Range) []tablePlace {
	if len(x.places) == 0 {
		return nil
	}
	rest := x.places[sort.Search(len(x.places), func(i int) bool { return x.places[i].reach > r.Start }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Start >= r.End })]
}

// isInTable reports whether one of the function's tables holds an address.
func (w *walker) isInTable(address uint64) bool {
	return slices.ContainsFunc(w.tables.overlapping(span(address, 1)), func(p tablePlace) bool { return !p.isBase && p.Contains(address) })
}

func (w *walker) addBinding(b binding) {
	if own := &w.tables.bound[b.table+1]; !slices.Contains(*own, b) {
		w.bindings, *own = append(w.bindings, b), append(*own, b)
	}
}

// addCopy reports whether a table has yet to be read in some way.
func (w *walker) addCopy(copied tableCopy) bool {
	own := &w.tables.copies[copied.table+1]
	if slices.Contains(*own, copied) {
		return false
	}
	w.read, *own = append(w.read, copied), append(*own, copied)
	return true
}

// undoTables takes back the bindings and the readings after a mark.
func (w *walker) undoTables(m mark) {
	for _, b := range w.bindings[m.bindings:] {
		own := &w.tables.bound[b.table+1]
		*own = (*own)[:len(*own)-1]
	}
	for _, copied := range w.read[m.read:] {
		own := &w.tables.copies[copied.table+1]
		*own = (*own)[:len(*own)-1]
	}
}
