package view

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// SymbolsRequest asks for the dynamic symbols and then the others.
type SymbolsRequest struct {
	SymbolFilter
	Naming
	Page
}

// SymbolFilter narrows the list of symbols.
type SymbolFilter struct {
	Table string `json:"table,omitempty" placeholder:"SECTION" help:"Only this table: .dynsym or .symtab."`
	Name  string `json:"name,omitempty" placeholder:"TEXT" help:"Only symbols whose name, as stored or as shown with its version, contains this."`
}

// Symbol is a row of the list of symbols.
type Symbol struct {
	Table string `json:"table"`
	Index int    `json:"index"`
	Name  string `json:"name"`
	// Version has its "@", or "@@" for the default version.
	Version string `json:"version,omitempty"`
	// Library is the file of which the version is needed.
	Library    string      `json:"library,omitempty"`
	Value      elf.Address `json:"value"`
	Size       uint64      `json:"size"`
	Type       string      `json:"type"`
	Binding    string      `json:"binding"`
	Visibility string      `json:"visibility"`
	// Section is a section's label, or UNDEF, ABS or COMMON.
	Section string `json:"section"`
}

// Symbols lists symbols.
func Symbols(p *program.Program, request *SymbolsRequest) (_ *List[Symbol], err error) {
	defer work.Catch(&err)()
	var tables symbolTables
	for _, t := range []*elf.SymbolTable{p.ELF.DynamicSymbols(), p.ELF.Symbols()} {
		if t != nil && (request.Table == "" || sameSection(t.Section, request.Table)) {
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 && request.Table != "" {
		return nil, fmt.Errorf("the file has no symbol table named %q", request.Table)
	}
	total, number := tables.len(), func(row int) int { return row }
	if request.Name != "" {
		matches := matchingSymbols(p, tables, request)
		total, number = len(matches), func(row int) int { return int(matches[row]) }
	}
	list := newList(request.Page, total, func(from, to int, yield func(*Symbol)) {
		var row Symbol
		for ; from < to; from++ {
			table, index := tables.locate(number(from))
			row.fill(table, index, request.Naming)
			yield(&row)
		}
	})
	noteHeaders(&list.Problems, p.ELF)
	if len(tables) == 0 {
		list.Notef("the file has no symbols")
	}
	for _, t := range tables {
		list.Note(t.Damage...)
		list.Note(t.Versions().Damage...)
	}
	return list, nil
}

// sameSection compares a section with a name that was typed, with or without its dot.
func sameSection(s *elf.Section, typed string) bool {
	return s.Label == typed || s.Name == typed || s.Name == "."+typed
}

func noteHeaders(problems *Problems, f *elf.File) {
	for _, damage := range f.Damage {
		problems.Note(damage)
	}
}

type symbolTables []*elf.SymbolTable

func (tables symbolTables) len() (total int) {
	for _, t := range tables {
		total += t.Len()
	}
	return total
}

func (tables symbolTables) locate(row int) (*elf.SymbolTable, int) {
	if row < tables[0].Len() {
		return tables[0], row
	}
	return tables[1], row - tables[0].Len()
}

func matchingSymbols(p *program.Program, tables symbolTables, request *SymbolsRequest) []uint32 {
	key := SymbolsRequest{SymbolFilter: request.SymbolFilter, Naming: request.Naming}
	return program.Remember(p, key, func() []uint32 {
		contains := naming.WithVersions(key.Name, key.containing(key.Name))
		return p.Env.Filter(tables.len(), func(from, to int, matches []uint32) []uint32 {
			for row := from; row < to; row++ {
				if table, index := tables.locate(row); contains(table, index) {
					matches = append(matches, uint32(row))
				}
			}
			return matches
		})
	})
}

func (row *Symbol) fill(table *elf.SymbolTable, index int, spelling Naming) {
	s := table.At(index)
	*row = Symbol{
		Table: table.Section.Label, Index: index, Name: spelling.spell(table.Name(&s)), Version: table.Versions().Suffix(index),
		Value: table.Address(&s), Size: s.Size, Type: s.TypeName(), Binding: s.BindingName(), Visibility: s.VisibilityName(),
	}
	if number, _ := table.Versions().Index(index); row.Version != "" {
		row.Library = table.Versions().Numbered(number).Library
	}
	switch {
	case s.Section != nil && uint32(s.Section.Index) == s.SectionIndex && !s.Section.Inferred:
		row.Section = s.Section.Label
	case s.IsUndefined():
		row.Section = "UNDEF"
	case s.IsAbsolute():
		row.Section = "ABS"
	case s.Reserved && s.SectionIndex == uint32(abi.SHN_COMMON):
		row.Section = "COMMON"
	default:
		row.Section = fmt.Sprintf("#%d", s.SectionIndex)
	}
}
