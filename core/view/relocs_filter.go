package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
)

// RelocFilter narrows the list of relocations. A row must pass every part.
type RelocFilter struct {
	Table  string `json:"table,omitempty" placeholder:"NAME" help:"Only this table, or tables of this kind (static, kept, dynamic) or format (REL, RELA, RELR, CREL, Android)."`
	Type   string `json:"type,omitempty" placeholder:"TYPE,..." help:"Only these types, with or without their R_MACHINE_ prefix."`
	Symbol string `json:"symbol,omitempty" placeholder:"TEXT" help:"Only relocations whose symbol's name, mangled or not, contains this."`
	Place  string `json:"place,omitempty" placeholder:"WHERE" help:"Only relocations in this function, object or section, at this address, or in START..END."`
	Target string `json:"target,omitempty" placeholder:"WHERE" help:"Only relocations that point here. It takes the same forms as --place."`
	Row    *int   `json:"row,omitempty" placeholder:"N" help:"Only the entry with this index in its table."`
}

func chooseRelocations(p *program.Program, filter RelocFilter) (*reloc.Selection, error) {
	tables, err := chooseTables(p.Relocations(), filter.Table)
	if err != nil {
		return nil, err
	}
	chosen := &reloc.Selection{Sequence: reloc.NewSequence(tables)}
	if filter == (RelocFilter{Table: filter.Table}) {
		return chosen, nil
	}
	sieve, err := filter.sieve(p, tables)
	if err != nil {
		return nil, err
	}
	place, err := findRegion(p, filter.Place)
	if err != nil {
		return nil, fmt.Errorf("place: %w", err)
	}
	target, err := findRegion(p, filter.Target)
	if err != nil {
		return nil, fmt.Errorf("target: %w", err)
	}
	chosen.Filtered = true
	chosen.Matches = program.Remember(p, filter, func() []uint32 { return chosen.Matching(sieve, place, target, p.Env) })
	return chosen, nil
}

// sortFootprint is what sorting takes for each row: two keys and two numbers.
const sortFootprint = 24

// sortedRelocations is chooseRelocations in the order that a request wants.
func sortedRelocations(p *program.Program, request *RelocsRequest) (*reloc.Selection, error) {
	chosen, err := chooseRelocations(p, request.RelocFilter)
	if err != nil || request.Sort == "" || request.Sort == "table" {
		return chosen, err
	}
	if !slices.Contains(reloc.Orders(), request.Sort) {
		return nil, fmt.Errorf("the order is %q, and must be table, place, target, type or symbol", request.Sort)
	}
	need := sortFootprint * uint64(chosen.Count())
	if err := p.Env.Budget.Reserve("sorting the relocations", need); err != nil {
		return nil, err
	}
	defer p.Env.Budget.Release(need)
	type key struct {
		RelocFilter
		order string
	}
	sorted := program.Remember(p, key{request.RelocFilter, request.Sort}, func() []uint32 { return chosen.Sorted(request.Sort, p.Env) })
	return &reloc.Selection{Sequence: chosen.Sequence, Matches: sorted, Filtered: true}, nil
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

// findRegion is elf.File.ParseRegion, remembered for the next page of a list. It returns nil for an empty text.
func findRegion(p *program.Program, text string) (*elf.Region, error) {
	type key string
	type result struct {
		region *elf.Region
		err    error
	}
	if text == "" {
		return nil, nil
	}
	found := program.Remember(p, key(text), func() (r result) {
		r.region, r.err = p.ELF.ParseRegion(text)
		return r
	})
	return found.region, found.err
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
				contains := naming.WithVersions(text, elf.NewNameSearch(text).Contains)
				for _, index := range symbols.Select(contains) {
					passes[index] = true
				}
				return passes
			})
		}
	}
	return matching
}
