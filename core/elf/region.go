package elf

import (
	"fmt"
	"strings"
)

// Region is the part of a file that a user names in a filter.
type Region struct {
	Extents []Extent
	// Names holds the symbols meant, for those that have no address here.
	Names map[string]bool
}

// Extent is a range of flat addresses or, with a Section, of offsets in one that is not loaded.
type Extent struct {
	Section    *Section
	Start, End uint64
}

// Holds takes a flat address and no section, or an offset in a section that is not loaded.
func (g *Region) Holds(section *Section, at uint64) bool {
	for _, s := range g.Extents {
		if s.Section == section && s.Start <= at && at < s.End {
			return true
		}
	}
	return false
}

// ExtentAt returns the extent of some bytes, and of at least one, at a place.
func ExtentAt(a Address, size uint64) Extent {
	if a.Section != nil && a.Section.IsLoaded() {
		a = Address{Value: a.Section.Addr + a.Value}
	}
	return Extent{a.Section, a.Value, a.Value + max(size, 1)}
}

// ParseRegion reads a section's or a symbol's name, an address, NAME+OFFSET or
// START..END. A name wins over a number that is spelt the same, such as "add".
func (f *File) ParseRegion(text string) (*Region, error) {
	text = strings.TrimSpace(text)
	if s, err := f.FindSection(text); err == nil {
		return &Region{Extents: []Extent{ExtentAt(s.Address(0), s.Size())}}, nil
	}
	if g := f.symbolRegion(text); len(g.Names) > 0 {
		return g, nil
	}
	first, last, isRange := strings.Cut(text, "..")
	g, err := f.parsePoint(first)
	if err != nil || !isRange {
		return g, err
	}
	end, err := f.parsePoint(last)
	if err != nil {
		return nil, err
	}
	from, to := g.Extents[0], end.Extents[0]
	if from.Section != to.Section || to.Start < from.Start {
		return nil, fmt.Errorf("%q ends before it starts, or in another section", text)
	}
	return &Region{Extents: []Extent{{from.Section, from.Start, to.Start}}}, nil
}

func (f *File) parsePoint(text string) (*Region, error) {
	place, err := f.ParsePlace(text)
	if err == nil {
		return &Region{Extents: []Extent{ExtentAt(place, 1)}}, nil
	}
	plus := strings.LastIndexByte(text, '+')
	offset, notNumber := ParseHex(text[plus+1:])
	if notNumber != nil {
		return nil, fmt.Errorf("%q is no section, symbol or address of this file", text)
	} else if plus < 0 {
		return nil, err
	}
	g := &Region{Extents: f.symbolRegion(strings.TrimSpace(text[:plus])).Extents}
	if len(g.Extents) == 0 {
		return nil, err
	}
	for i := range g.Extents {
		s := &g.Extents[i]
		s.Start, s.End = s.Start+offset, s.Start+offset+1
	}
	return g, nil
}

// symbolRegion covers every symbol with a name.
func (f *File) symbolRegion(name string) *Region {
	g := &Region{Names: map[string]bool{}}
	for _, table := range []*SymbolTable{f.Symbols(), f.DynamicSymbols()} {
		for _, index := range table.Search(NewNameSearch(name).Equals) {
			s := table.At(int(index))
			g.Names[table.Name(&s)] = true
			if s.Section != nil && (f.IsObject() || !s.Section.IsTLS()) {
				g.Extents = append(g.Extents, ExtentAt(s.Section.Address(f.CodeAddress(&s)-s.Section.Addr), s.Size))
			}
		}
	}
	return g
}

// Search returns the indexes of the symbols whose names pass a test, which it runs on all threads.
func (t *SymbolTable) Search(matches func(name string) bool) []uint32 {
	return t.Select(func(t *SymbolTable, index int) bool { return matches(t.NameAt(index)) })
}

// Select is Search for a test that needs more than the name.
func (t *SymbolTable) Select(matches func(t *SymbolTable, index int) bool) []uint32 {
	if t.Len() == 0 {
		return nil
	}
	return t.Section.file.Env.Filter(t.Len(), func(from, to int, found []uint32) []uint32 {
		for index := from; index < to; index++ {
			if matches(t, index) {
				found = append(found, uint32(index))
			}
		}
		return found
	})
}
