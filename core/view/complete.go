package view

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// CompleteRequest asks for the names that contain a text.
type CompleteRequest struct {
	Text string `json:"text"`
	Naming
	Page
}

// Completion is a section or a symbol.
type Completion struct {
	Name string `json:"name"`
	// Kind is "section", "function", "symbol" or "import".
	Kind string `json:"kind"`
	// Detail tells it from its namesakes, if it has any.
	Detail string `json:"detail,omitempty"`
	// At, or else Table and Row, are what to give to Locate.
	At    string `json:"at,omitempty"`
	Table string `json:"table,omitempty"`
	Row   int    `json:"row,omitempty"`
}

// maxCompletions is more than anyone reads before typing on.
const maxCompletions = 50

// Complete lists sections and then symbols, the shortest names first, so that a whole name leads its kind.
func Complete(p *program.Program, request *CompleteRequest) (_ *List[Completion], err error) {
	defer work.Catch(&err)()
	f, text := p.ELF, strings.TrimSpace(request.Text)
	var found []Completion
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Name != "" && strings.HasPrefix(s.Label, text) && len(found) < maxCompletions/2 {
			found = append(found, Completion{Name: s.Label, Kind: "section", At: s.Label})
		}
	}
	var entries []symbolEntry
	for _, table := range []*elf.SymbolTable{f.DynamicSymbols(), f.Symbols()} {
		matches := table.Select(withVersions(text, elf.NewNameSearch(text).Contains))
		lengths := make([]uint64, len(matches))
		for i, index := range matches {
			lengths[i] = uint64(len(table.NameAt(int(index))))
		}
		radix.Sort(lengths, matches)
		for _, index := range matches[:min(len(matches), maxCompletions)] {
			entries = append(entries, symbolEntry{table, int(index)})
		}
	}
	entries = distinctSymbols(entries)
	slices.SortStableFunc(entries, func(a, b symbolEntry) int { return len(a.name()) - len(b.name()) })
	for i, entry := range entries {
		c := entry.completion(request.Naming)
		isNamesake := func(other symbolEntry) bool { return other != entries[i] && other.name() == entry.name() }
		if slices.ContainsFunc(entries, isNamesake) {
			c.Detail = entry.detail()
		}
		found = append(found, c)
	}
	return ListOf(request.Page, found[:min(len(found), maxCompletions)]), nil
}

// symbolEntry is a symbol by its index.
type symbolEntry struct {
	table *elf.SymbolTable
	index int
}

// symbolsCalled returns the different things that a name may mean. Definitions hide imports.
func symbolsCalled(p *program.Program, name string) (entries []symbolEntry) {
	for _, table := range []*elf.SymbolTable{p.ELF.DynamicSymbols(), p.ELF.Symbols()} {
		for _, index := range table.Select(withVersions(name, elf.NewNameSearch(name).Equals)) {
			entries = append(entries, symbolEntry{table, int(index)})
		}
	}
	isImport := func(e symbolEntry) bool { return new(e.table.At(e.index)).IsUndefined() }
	if definitions := slices.DeleteFunc(slices.Clone(entries), isImport); len(definitions) > 0 {
		return distinctSymbols(definitions)
	}
	return distinctSymbols(entries)
}

// distinctSymbols drops the symbols that repeat an earlier one, as .symtab repeats .dynsym, and those that name no thing.
func distinctSymbols(entries []symbolEntry) []symbolEntry {
	type identity struct {
		name    string
		section uint32
		value   uint64
	}
	firstIn := map[identity]*elf.SymbolTable{}
	return slices.DeleteFunc(entries, func(e symbolEntry) bool {
		s := e.table.At(e.index)
		key := identity{elf.Demangle(e.name()), s.SectionIndex, s.Value}
		first, isRepeated := firstIn[key]
		if !isRepeated {
			firstIn[key] = e.table
		}
		isOtherVersion := s.IsUndefined() && first == e.table
		return isRepeated && !isOtherVersion || key.name == "" || s.Type() == abi.STT_SECTION || s.Type() == abi.STT_FILE
	})
}

// name is without any version.
func (e symbolEntry) name() string {
	name, _, _ := strings.Cut(e.table.NameAt(e.index), "@")
	return name
}

// place is a symbol's section and its offset there. The value of a thread-local symbol counts from the TLS segment.
func (e symbolEntry) place(f *elf.File) (elf.Address, bool) {
	s := e.table.At(e.index)
	if s.Section == nil {
		return elf.Address{}, false
	}
	address := f.CodeAddress(&s)
	if tls := f.Segment(abi.PT_TLS); tls != nil && s.Type() == abi.STT_TLS {
		address += tls.Addr
	}
	return elf.Address{Section: s.Section, Value: address - s.Section.Addr}, address-s.Section.Addr <= s.Section.Size()
}

func (e symbolEntry) row() *Spot {
	return &Spot{Kind: "symbol", Section: e.table.Section.Label, Row: e.index}
}

// spot is the symbol's place or, if it has none in this file, its row.
func (e symbolEntry) spot(p *program.Program) (*Spot, error) {
	if place, ok := e.place(p.ELF); ok {
		return spotOf(p, place)
	}
	return e.row(), nil
}

func (e symbolEntry) completion(naming Naming) Completion {
	c := Completion{Name: naming.spell(e.name()), Kind: "symbol", Table: e.table.Section.Label, Row: e.index}
	switch s := e.table.At(e.index); {
	case s.IsUndefined():
		c.Kind = "import"
	case s.IsFunction():
		c.Kind = "function"
	}
	return c
}

// detail gives a symbol's version, its address and, for a local one, its source file.
func (e symbolEntry) detail() string {
	s := e.table.At(e.index)
	detail := e.table.Versions().Suffix(e.index)
	if !s.IsUndefined() {
		detail += " at " + e.table.Address(&s).String()
	}
	for i := e.index - 1; i > 0 && s.Binding() == abi.STB_LOCAL; i-- {
		if file := e.table.At(i); file.Type() == abi.STT_FILE {
			if name := e.table.Name(&file); name != "" {
				detail += ", from " + name
			}
			break
		}
	}
	return strings.TrimSpace(detail)
}
