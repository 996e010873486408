package program

import (
	abi "debug/elf"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/elf"
)

// NamedSymbol is one of the symbols that have a name.
type NamedSymbol struct {
	// Address is flat.
	Address, Size uint64
}

type symbolsByName map[string][]NamedSymbol

// SymbolsNamed returns the symbols that have a name, which is without any version.
// A stripped Go program has those of its function table.
func (p *Program) SymbolsNamed(name string) []NamedSymbol {
	// An index of all the names costs as much as a dozen searches for one.
	const searchesBeforeIndexing = 12
	type searches struct{ atomic.Int64 }
	if once(p, func() *searches { return new(searches) }).Add(1) <= searchesBeforeIndexing {
		return p.indexSymbolNames(name)[name]
	}
	return once(p, func() symbolsByName { return p.indexSymbolNames("") })[name]
}

// indexSymbolNames takes only the names that start with a prefix.
func (p *Program) indexSymbolNames(prefix string) symbolsByName {
	byName := symbolsByName{}
	add := func(name string, s NamedSymbol) {
		if known := byName[name]; len(known) == 0 || known[len(known)-1].Address != s.Address && known[0].Address != s.Address {
			byName[name] = append(known, s)
		}
	}
	table := p.ELF.SymbolIndex().Table
	var s elf.Symbol
	for i := range table.Len() {
		if table.Read(i, &s); hasAddress(&s) && strings.HasPrefix(table.Name(&s), prefix) {
			name, _, _ := strings.Cut(table.Name(&s), "@")
			add(name, NamedSymbol{p.ELF.CodeAddress(&s), s.Size})
		}
	}
	if p.ELF.Symbols().Len() == 0 {
		for f := range p.GoTable().Functions() {
			if strings.HasPrefix(f.Name, prefix) {
				add(f.Name, NamedSymbol{f.Entry, f.End - f.Entry})
			}
		}
	}
	return byName
}

func hasAddress(s *elf.Symbol) bool {
	return s.Section != nil && s.Section.IsLoaded() && s.NameOffset != 0 && s.Type() != abi.STT_TLS
}

// WithKernelSize returns those of some symbols for which Linux prints a size in "name+offset/size". The kernel
// keeps no sizes and measures to the next symbol, so padding counts. A symbol's own size is accepted too.
func (p *Program) WithKernelSize(symbols []NamedSymbol, size uint64) []NamedSymbol {
	const searchCost = 64
	p.Env.Meter.Spend(len(symbols) * searchCost)
	starts := once(p, p.sortSymbolStarts)
	var exact, possible []NamedSymbol
	for _, s := range symbols {
		next, _ := slices.BinarySearch(starts, s.Address+1)
		section := p.ELF.SectionAt(s.Address)
		endsSection := section != nil && (next == len(starts) || starts[next] >= section.End())
		if size == s.Size || !endsSection && next < len(starts) && size == starts[next]-s.Address {
			exact = append(exact, s)
		} else if endsSection && size >= section.End()-s.Address {
			possible = append(possible, s) // what follows a section of a module is up to the kernel's loader
		}
	}
	if len(exact) == 0 {
		return possible
	}
	return exact
}

type symbolStarts []uint64

func (p *Program) sortSymbolStarts() (starts symbolStarts) {
	table := p.ELF.SymbolIndex().Table
	for i := range table.Len() {
		if s := table.At(i); hasAddress(&s) && !elf.IsMarker(table.Name(&s)) {
			starts = append(starts, p.ELF.CodeAddress(&s))
		}
	}
	slices.Sort(starts)
	return starts
}
