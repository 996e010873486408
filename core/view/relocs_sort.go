package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
)

// sortRows orders row numbers, stably, by the key of each position.
func sortRows(rows []uint32, keyAt func(i int) uint64) {
	keys := make([]uint64, len(rows))
	for i := range keys {
		keys[i] = keyAt(i)
	}
	radix.Sort(keys, rows)
}

// sortFootprint is what sorting takes for each row: two keys and two numbers.
const sortFootprint = 24

// sortedRelocations is chooseRelocations in the order that a request wants.
func sortedRelocations(p *program.Program, request *RelocsRequest) (*chosenRelocations, error) {
	chosen, err := chooseRelocations(p, request.RelocFilter)
	if err != nil || request.Sort == "" || request.Sort == "table" {
		return chosen, err
	}
	if !slices.Contains([]string{"place", "target", "type", "symbol"}, request.Sort) {
		return nil, fmt.Errorf("the order is %q, and must be table, place, target, type or symbol", request.Sort)
	}
	need := sortFootprint * uint64(chosen.len())
	if err := p.Env.Budget.Reserve("sorting the relocations", need); err != nil {
		return nil, err
	}
	defer p.Env.Budget.Release(need)
	type key struct {
		RelocFilter
		order string
	}
	sorted := program.Remember(p, key{request.RelocFilter, request.Sort}, func() []uint32 { return chosen.sortedBy(p, request.Sort) })
	return &chosenRelocations{Sequence: chosen.Sequence, matches: sorted, filtered: true}, nil
}

func (c *chosenRelocations) sortedBy(p *program.Program, order string) []uint32 {
	const rowsPerJob = 1 << 14
	keyOf := c.sortKey(order)
	rows, keys := make([]uint32, c.len()), make([]uint64, c.len())
	p.Env.Each("sorting", (len(rows)+rowsPerJob-1)/rowsPerJob, func(_, job int) {
		at := job * rowsPerJob
		c.each(at, min(at+rowsPerJob, len(rows)), func(r *reloc.Relocation) {
			rows[at], keys[at] = uint32(at), keyOf(r)
			at++
		})
	})
	copy(rows, c.matches)
	radix.Sort(keys, rows)
	return rows
}

// unsorted is the key of a row that lacks what is sorted by.
const unsorted = math.MaxUint64

func (c *chosenRelocations) sortKey(order string) func(*reloc.Relocation) uint64 {
	switch order {
	case "place":
		return func(r *reloc.Relocation) uint64 {
			if r.Section != nil && !r.Section.IsLoaded() {
				return unsorted
			}
			return r.Addr()
		}
	case "target":
		return func(r *reloc.Relocation) uint64 {
			if addr, ok := r.Target(); ok {
				return addr
			}
			return unsorted
		}
	case "type":
		return func(r *reloc.Relocation) uint64 { return uint64(r.Entry.Type) }
	}
	ranks := c.rankSymbols()
	return func(r *reloc.Relocation) uint64 {
		if !r.HasSymbol {
			return unsorted
		}
		return uint64(ranks[r.Table][r.Entry.Symbol])
	}
}

// rankSymbols numbers the names of the symbols that the rows use, in their order. Each table's ranks are indexed like its symbols.
func (c *chosenRelocations) rankSymbols() map[*reloc.Table][]uint32 {
	type used struct {
		name string
		rank *uint32
	}
	ranks := map[*reloc.Table][]uint32{}
	for i, t := range c.Tables {
		if i > 0 && t.Symbols() == c.Tables[i-1].Symbols() {
			ranks[t] = ranks[c.Tables[i-1]]
		} else {
			ranks[t] = make([]uint32, t.Symbols().Len())
		}
	}
	var all []used
	c.each(0, c.len(), func(r *reloc.Relocation) {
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
