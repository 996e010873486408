package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
)

// RelocFilter narrows the list of relocations. A row must pass every part.
type RelocFilter struct {
	Table  string `json:"table,omitempty" placeholder:"NAME" help:"Only this table, or tables of this kind (static, kept, dynamic) or format (REL, RELA, RELR, CREL, Android)."`
	Type   string `json:"type,omitempty" placeholder:"TYPE,..." help:"Only these types, with or without their R_MACHINE_ prefix."`
	Symbol string `json:"symbol,omitempty" placeholder:"TEXT" help:"Only relocations whose symbol's name, mangled or not, contains this."`
	Place  string `json:"place,omitempty" placeholder:"WHERE" help:"Only places in this function, object or section, at this address, or in START..END."`
	Target string `json:"target,omitempty" placeholder:"WHERE" help:"Only what points here; written as a place is."`
	Row    *int   `json:"row,omitempty" placeholder:"N" help:"Only the entry with this index in its table."`
}

// chosenRelocations is the rows that passed a filter.
type chosenRelocations struct {
	reloc.Sequence
	// matches is used if filtered; otherwise every row of the sequence is chosen.
	matches  []uint32
	filtered bool
}

func (c *chosenRelocations) len() int {
	if c.filtered {
		return len(c.matches)
	}
	return c.Len()
}

func (c *chosenRelocations) each(from, to int, yield func(*reloc.Relocation)) {
	if !c.filtered {
		for _, r := range c.Rows(from, to) {
			yield(r)
		}
		return
	}
	var r reloc.Relocation
	for _, row := range c.matches[from:to] {
		table, index := c.Locate(int(row))
		r = table.At(index)
		yield(&r)
	}
}

func chooseRelocations(p *program.Program, filter RelocFilter) (*chosenRelocations, error) {
	tables, err := chooseTables(p.Relocations(), filter.Table)
	if err != nil {
		return nil, err
	}
	chosen := &chosenRelocations{Sequence: reloc.NewSequence(tables)}
	if filter == (RelocFilter{Table: filter.Table}) {
		return chosen, nil
	}
	sieve, err := filter.sieve(p, tables)
	if err != nil {
		return nil, err
	}
	tests, err := filter.tests(p)
	if err != nil {
		return nil, err
	}
	chosen.filtered = true
	chosen.matches = program.Remember(p, filter, func() []uint32 {
		return selectRows(p.Env, chosen.Len(), func(from, to int, matches []uint32) []uint32 {
			chosen.Sift(from, to, sieve, func(row int, r *reloc.Relocation) {
				for _, passes := range tests {
					if !passes(r) {
						return
					}
				}
				matches = append(matches, uint32(row))
			})
			return matches
		})
	})
	return chosen, nil
}

func chooseTables(set *reloc.Set, typed string) ([]*reloc.Table, error) {
	if typed = strings.TrimSpace(typed); typed == "" {
		return set.Tables, nil
	}
	tables := slices.DeleteFunc(slices.Clone(set.Tables), func(t *reloc.Table) bool {
		return !sameSection(t.Section, typed) && !strings.EqualFold(string(t.Kind), typed) && !strings.EqualFold(string(t.Format), typed)
	})
	if len(tables) == 0 {
		var names []string
		for _, t := range set.Tables[:min(len(set.Tables), 10)] {
			names = append(names, t.Section.Label)
		}
		return nil, fmt.Errorf("no relocation table is %q; the file has %d, such as: %s", typed, len(set.Tables), strings.Join(names, " "))
	}
	return tables, nil
}

func (filter RelocFilter) sieve(p *program.Program, tables []*reloc.Table) (sieve reloc.Sieve, err error) {
	sieve.Index = filter.Row
	if filter.Symbol != "" {
		sieve.Symbols = symbolsNamed(p, tables, strings.TrimSpace(filter.Symbol))
	}
	if filter.Type != "" {
		sieve.Types, err = p.Relocations().Machine.ParseTypes(filter.Type)
	}
	return sieve, err
}

type relocTest func(*reloc.Relocation) bool

func (filter RelocFilter) tests(p *program.Program) (tests []relocTest, err error) {
	if filter.Place != "" {
		region, err := findRegion(p, filter.Place)
		if err != nil {
			return nil, fmt.Errorf("place: %w", err)
		}
		tests = append(tests, func(r *reloc.Relocation) bool {
			if r.Section != nil && !r.Section.IsLoaded() {
				return region.holds(r.Section, r.Offset)
			}
			return region.holds(nil, r.Addr())
		})
	}
	if filter.Target != "" {
		region, err := findRegion(p, filter.Target)
		if err != nil {
			return nil, fmt.Errorf("target: %w", err)
		}
		tests = append(tests, region.isTargetOf)
	}
	return tests, nil
}

func (g *region) isTargetOf(r *reloc.Relocation) bool {
	if least, most, ok := r.TargetBounds(); ok &&
		!slices.ContainsFunc(g.stretches, func(s stretch) bool { return s.start <= most && least < s.end }) {
		return false
	}
	if addr, ok := r.Target(); ok {
		return g.holds(nil, addr)
	}
	if s := r.Symbol.Section; s != nil && !s.IsLoaded() {
		return g.holds(s, r.Symbol.Value+uint64(r.Addend))
	}
	return r.HasSymbol && len(g.names) > 0 && g.names[r.SymbolName()]
}

// symbolsNamed judges each symbol once, however many relocations use it.
func symbolsNamed(p *program.Program, tables []*reloc.Table, text string) map[*elf.SymbolTable][]bool {
	type key struct {
		table *elf.SymbolTable
		text  string
	}
	matching := map[*elf.SymbolTable][]bool{}
	for _, t := range tables {
		if symbols := t.Symbols(); matching[symbols] == nil {
			matching[symbols] = program.Remember(p, key{symbols, text}, func() []bool {
				passes := make([]bool, symbols.Len())
				contains := withVersions(text, elf.NewNameSearch(text).Contains)
				for _, index := range selectSymbols(p, symbols, contains) {
					passes[index] = true
				}
				return passes
			})
		}
	}
	return matching
}

func searchSymbols(p *program.Program, table *elf.SymbolTable, matches func(name string) bool) []uint32 {
	return selectSymbols(p, table, func(table *elf.SymbolTable, index int) bool { return matches(table.NameAt(index)) })
}

func selectSymbols(p *program.Program, table *elf.SymbolTable, matches func(*elf.SymbolTable, int) bool) []uint32 {
	return selectRows(p.Env, table.Len(), func(from, to int, found []uint32) []uint32 {
		for index := from; index < to; index++ {
			if matches(table, index) {
				found = append(found, uint32(index))
			}
		}
		return found
	})
}
