package naming

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// Symbol is a symbol by its index.
type Symbol struct {
	Table *elf.SymbolTable
	Index int
}

// SymbolsCalled returns the different things that a name may mean. Definitions hide imports.
func SymbolsCalled(tables []*elf.SymbolTable, name string) (entries []Symbol) {
	for _, table := range tables {
		for _, index := range table.Select(WithVersions(name, elf.NewNameSearch(name).Equals)) {
			entries = append(entries, Symbol{table, int(index)})
		}
	}
	isImport := func(e Symbol) bool { return new(e.Table.At(e.Index)).IsUndefined() }
	if definitions := slices.DeleteFunc(slices.Clone(entries), isImport); len(definitions) > 0 {
		return distinctSymbols(definitions)
	}
	return distinctSymbols(entries)
}

// SymbolsContaining returns symbols whose names contain a text, the shortest first. It takes at most limit from each table.
func SymbolsContaining(tables []*elf.SymbolTable, text string, limit int) []Symbol {
	var entries []Symbol
	for _, table := range tables {
		matches := table.Select(WithVersions(text, elf.NewNameSearch(text).Contains))
		lengths := make([]uint64, len(matches))
		for i, index := range matches {
			lengths[i] = uint64(len(table.NameAt(int(index))))
		}
		radix.Sort(lengths, matches)
		for _, index := range matches[:min(len(matches), limit)] {
			entries = append(entries, Symbol{table, int(index)})
		}
	}
	entries = distinctSymbols(entries)
	slices.SortStableFunc(entries, func(a, b Symbol) int { return len(a.Name()) - len(b.Name()) })
	return entries
}

// distinctSymbols drops the symbols that repeat an earlier one, as .symtab repeats .dynsym, and those that name no thing.
func distinctSymbols(entries []Symbol) []Symbol {
	type identity struct {
		name    string
		section uint32
		value   uint64
	}
	firstIn := map[identity]*elf.SymbolTable{}
	return slices.DeleteFunc(entries, func(e Symbol) bool {
		s := e.Table.At(e.Index)
		key := identity{elf.Demangle(e.Name()), s.SectionIndex, s.Value}
		first, isRepeated := firstIn[key]
		if !isRepeated {
			firstIn[key] = e.Table
		}
		isOtherVersion := s.IsUndefined() && first == e.Table
		return isRepeated && !isOtherVersion || key.name == "" || s.Type() == abi.STT_SECTION || s.Type() == abi.STT_FILE
	})
}

// Name is without any version.
func (e Symbol) Name() string {
	name, _, _ := strings.Cut(e.Table.NameAt(e.Index), "@")
	return name
}

// IsIn reports whether a symbol is the file's own, and not one of its debug file's.
func (e Symbol) IsIn(f *elf.File) bool {
	i := e.Table.Section.Index
	return i < len(f.Sections) && e.Table.Section == &f.Sections[i]
}

// Place is a symbol's section in a file, whose debug file may hold the symbol, and its offset there.
// The value of a thread-local symbol counts from the TLS segment.
func (e Symbol) Place(f *elf.File) (elf.Address, bool) {
	s := e.Table.At(e.Index)
	if s.Section != nil && !e.IsIn(f) {
		s.Section, _ = f.FindSection(s.Section.Label) // which is nil if stripping removed it
	}
	if s.Section == nil {
		return elf.Address{}, false
	}
	address := f.CodeAddress(&s)
	if tls := f.Segment(abi.PT_TLS); tls != nil && s.Type() == abi.STT_TLS {
		address += tls.Addr
	}
	return elf.Address{Section: s.Section, Value: address - s.Section.Addr}, address-s.Section.Addr <= s.Section.Size()
}

// Detail gives a symbol's version, its address and, for a local one, its source file.
func (e Symbol) Detail() string {
	s := e.Table.At(e.Index)
	detail := e.Table.Versions().Suffix(e.Index)
	if !s.IsUndefined() {
		detail += " at " + e.Table.Address(&s).String()
	}
	for i := e.Index - 1; i > 0 && s.Binding() == abi.STB_LOCAL; i-- {
		if file := e.Table.At(i); file.Type() == abi.STT_FILE {
			if name := e.Table.Name(&file); name != "" {
				detail += ", from " + name
			}
			break
		}
	}
	return strings.TrimSpace(detail)
}

// WithVersions makes a test of names into one of symbols, whose versions count as part of their names. Text may name
// a default version with one "@" or with two.
func WithVersions(text string, contains func(name string) bool) func(*elf.SymbolTable, int) bool {
	if !strings.Contains(text, "@") {
		return func(table *elf.SymbolTable, index int) bool { return contains(table.NameAt(index)) }
	}
	return func(table *elf.SymbolTable, index int) bool {
		name := table.NameAt(index) + table.Versions().Suffix(index)
		return contains(name) || strings.Contains(name, "@@") && contains(strings.Replace(name, "@@", "@", 1))
	}
}
