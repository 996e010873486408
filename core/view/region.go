package view

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
)

// region is the part of a file that a user names in a filter.
type region struct {
	stretches []stretch
	// names holds the symbols meant, for those that have no address here.
	names map[string]bool
}

// stretch is flat addresses or, with a section, offsets in one that is not loaded.
type stretch struct {
	section    *elf.Section
	start, end uint64
}

func (g *region) holds(section *elf.Section, at uint64) bool {
	for _, s := range g.stretches {
		if s.section == section && s.start <= at && at < s.end {
			return true
		}
	}
	return false
}

func stretchFrom(a elf.Address, size uint64) stretch {
	if a.Section != nil && a.Section.IsLoaded() {
		a = elf.Address{Value: a.Section.Addr + a.Value}
	}
	return stretch{a.Section, a.Value, a.Value + max(size, 1)}
}

// findRegion reads a section's or a symbol's name, an address, NAME+OFFSET or
// START..END. A name wins over a number that is spelt the same, such as "add".
func findRegion(p *program.Program, text string) (*region, error) {
	type key string
	type result struct {
		region *region
		err    error
	}
	found := program.Remember(p, key(text), func() (r result) {
		r.region, r.err = parseRegion(p, strings.TrimSpace(text))
		return r
	})
	return found.region, found.err
}

func parseRegion(p *program.Program, text string) (*region, error) {
	if s, err := p.ELF.FindSection(text); err == nil {
		return &region{stretches: []stretch{stretchFrom(s.Address(0), s.Size())}}, nil
	}
	if g := symbolRegion(p, text); len(g.names) > 0 {
		return g, nil
	}
	first, last, isRange := strings.Cut(text, "..")
	g, err := parsePoint(p, first)
	if err != nil || !isRange {
		return g, err
	}
	end, err := parsePoint(p, last)
	if err != nil {
		return nil, err
	}
	from, to := g.stretches[0], end.stretches[0]
	if from.section != to.section || to.start < from.start {
		return nil, fmt.Errorf("%q ends before it starts, or in another section", text)
	}
	return &region{stretches: []stretch{{from.section, from.start, to.start}}}, nil
}

func parsePoint(p *program.Program, text string) (*region, error) {
	place, err := p.ELF.ParsePlace(text)
	if err == nil {
		return &region{stretches: []stretch{stretchFrom(place, 1)}}, nil
	}
	plus := strings.LastIndexByte(text, '+')
	offset, notNumber := elf.ParseHex(text[plus+1:])
	if notNumber != nil {
		return nil, fmt.Errorf("%q is no section, symbol or address of this file", text)
	} else if plus < 0 {
		return nil, err
	}
	g := &region{stretches: symbolRegion(p, strings.TrimSpace(text[:plus])).stretches}
	if len(g.stretches) == 0 {
		return nil, err
	}
	for i := range g.stretches {
		s := &g.stretches[i]
		s.start, s.end = s.start+offset, s.start+offset+1
	}
	return g, nil
}

// symbolRegion covers every symbol with a name.
func symbolRegion(p *program.Program, name string) *region {
	g := &region{names: map[string]bool{}}
	for _, table := range []*elf.SymbolTable{p.ELF.Symbols(), p.ELF.DynamicSymbols()} {
		for _, index := range searchSymbols(p, table, elf.NewNameSearch(name).Equals) {
			s := table.At(int(index))
			g.names[table.Name(&s)] = true
			if s.Section != nil && (p.ELF.IsObject() || !s.Section.IsTLS()) {
				g.stretches = append(g.stretches, stretchFrom(s.Section.Address(p.ELF.CodeAddress(&s)-s.Section.Addr), s.Size))
			}
		}
	}
	return g
}
