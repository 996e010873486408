package reloc

import (
	"cmp"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/work"
)

// Selection is some rows of a Sequence, in some order.
type Selection struct {
	Sequence
	// Matches is used if Filtered; otherwise every row of the sequence is selected.
	Matches  []uint32
	Filtered bool
}

// Matching returns the rows that pass a sieve, and that lie in one region and refer to another. Either region may be nil.
func (s *Selection) Matching(sieve Sieve, place, target *elf.Region, env work.Env) []uint32 {
	return env.Filter(s.Len(), func(from, to int, matches []uint32) []uint32 {
		s.sift(from, to, sieve, func(row int, r *Relocation) {
			if (place == nil || r.liesIn(place)) && (target == nil || r.refersTo(target)) {
				matches = append(matches, uint32(row))
			}
		})
		return matches
	})
}

func (r *Relocation) liesIn(region *elf.Region) bool {
	if r.Section != nil && !r.Section.IsLoaded() {
		return region.Holds(r.Section, r.Offset)
	}
	return region.Holds(nil, r.Addr())
}

func (r *Relocation) refersTo(region *elf.Region) bool {
	least, most, isBounded := r.TargetBounds() // a quick test, which does not read the code
	if isBounded && !slices.ContainsFunc(region.Extents, func(e elf.Extent) bool { return e.Start <= most && least < e.End }) {
		return false
	}
	if addr, ok := r.Target(); ok {
		return region.Holds(nil, addr)
	}
	if s := r.Symbol.Section; s != nil && !s.IsLoaded() {
		return region.Holds(s, r.Symbol.Value+uint64(r.Addend))
	}
	return r.HasSymbol && len(region.Names) > 0 && region.Names[r.SymbolName()]
}

// Count is the number of rows that are selected.
func (s *Selection) Count() int {
	if s.Filtered {
		return len(s.Matches)
	}
	return s.Len()
}

// Each yields a range of the selected rows. The value is reused.
func (s *Selection) Each(from, to int, yield func(*Relocation)) {
	if !s.Filtered {
		for _, r := range s.Rows(from, to) {
			yield(r)
		}
		return
	}
	var r Relocation
	for _, row := range s.Matches[from:to] {
		table, index := s.Locate(int(row))
		r = table.At(index)
		yield(&r)
	}
}

// Orders lists what Sorted can sort by.
func Orders() []string { return []string{"place", "target", "type", "symbol"} }

// Sorted returns the selected rows in one of Orders. Equal ones keep their order.
func (s *Selection) Sorted(order string, env work.Env) []uint32 {
	const rowsPerJob = 1 << 14
	keyOf := s.sortKey(order)
	rows, keys := make([]uint32, s.Count()), make([]uint64, s.Count())
	env.Each("sorting", (len(rows)+rowsPerJob-1)/rowsPerJob, func(_, job int) {
		at := job * rowsPerJob
		s.Each(at, min(at+rowsPerJob, len(rows)), func(r *Relocation) {
			rows[at], keys[at] = uint32(at), keyOf(r)
			at++
		})
	})
	copy(rows, s.Matches)
	radix.Sort(keys, rows)
	return rows
}

// unsorted is the key of a row that lacks what is sorted by.
const unsorted = math.MaxUint64

func (s *Selection) sortKey(order string) func(*Relocation) uint64 {
	switch order {
	case "place":
		return func(r *Relocation) uint64 {
			if r.Section != nil && !r.Section.IsLoaded() {
				return unsorted
			}
			return r.Addr()
		}
	case "target":
		return func(r *Relocation) uint64 {
			if addr, ok := r.Target(); ok {
				return addr
			}
			return unsorted
		}
	case "type":
		return func(r *Relocation) uint64 { return uint64(r.Entry.Type) }
	}
	ranks := s.rankSymbols()
	return func(r *Relocation) uint64 {
		if !r.HasSymbol {
			return unsorted
		}
		return uint64(ranks[r.Table][r.Entry.Symbol])
	}
}

// rankSymbols numbers the names of the symbols that the rows use, in their order. Each table's ranks are indexed like its symbols.
func (s *Selection) rankSymbols() map[*Table][]uint32 {
	type used struct {
		name string
		rank *uint32
	}
	ranks := map[*Table][]uint32{}
	for i, t := range s.Tables {
		if i > 0 && t.Symbols() == s.Tables[i-1].Symbols() {
			ranks[t] = ranks[s.Tables[i-1]]
		} else {
			ranks[t] = make([]uint32, t.Symbols().Len())
		}
	}
	var all []used
	s.Each(0, s.Count(), func(r *Relocation) {
		if own := ranks[r.Table]; r.HasSymbol && own[r.Entry.Symbol] == 0 {
			own[r.Entry.Symbol], all = 1, append(all, used{r.SymbolName(), &own[r.Entry.Symbol]})
		}
	})
	slices.SortFunc(all, func(a, b used) int { return cmp.Compare(a.name, b.name) })
	for i := 1; i < len(all); i++ {
		if *all[i].rank = *all[i-1].rank; all[i].name != all[i-1].name {
			*all[i].rank++
		}
	}
	return ranks
}
