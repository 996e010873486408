package view

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// LocateRequest asks what a name or an address stands for.
type LocateRequest struct {
	// At is a section, a symbol, an address, or either kind of name and an offset.
	At string `json:"at"`
}

// Spot is a place in a file.
type Spot struct {
	// Kind is "code" within a function, "die" within a unit of DWARF, "bytes" elsewhere in the file, "zeros" in a
	// section that takes no room there, and "symbol" for one that has no place in this file.
	Kind    string      `json:"kind"`
	Address elf.Address `json:"address"`
	// Offset counts in Section, or in the file if no section holds the place.
	Section string `json:"section,omitempty"`
	Offset  Hex    `json:"offset"`
}

// Locate finds a place. Of several symbols with one name, it takes the first.
func Locate(p *program.Program, request *LocateRequest) (_ *Spot, err error) {
	defer work.Catch(&err)()
	f, text := p.ELF, strings.TrimSpace(request.At)
	// What is plainly an address is spared the search of all symbols.
	if place, err := f.ParsePlace(text); err == nil && strings.Contains(text, "0x") {
		return spotAt(p, stretchFrom(place, 1))
	}
	if s, err := f.FindSection(text); err == nil {
		return spotIn(s, 0), nil
	}
	g, err := findRegion(p, text)
	if err != nil {
		return nil, err
	} else if len(g.stretches) == 0 {
		return &Spot{Kind: "symbol"}, nil
	}
	return spotAt(p, g.stretches[0])
}

func spotIn(s *elf.Section, offset uint64) *Spot {
	spot := &Spot{Kind: "bytes", Address: s.Address(offset), Section: s.Label, Offset: Hex(offset)}
	if !s.HasBytes() {
		spot.Kind = "zeros"
	}
	return spot
}

func spotAt(p *program.Program, at stretch) (*Spot, error) {
	f := p.ELF
	if s := at.section; s != nil {
		spot := spotIn(s, at.start)
		if s.IsDebug() && (strings.Contains(s.Name, "debug_info") || strings.Contains(s.Name, "debug_types")) {
			if _, err := findDIE(p.DWARF(), spot.Address.String()); err == nil {
				spot.Kind = "die"
			}
		}
		return spot, nil
	}
	s := f.SectionAt(at.start)
	if s == nil {
		offset, size, ok := f.FileRange(at.start)
		if !ok || size == 0 {
			return nil, fmt.Errorf("nothing of this file is at %s", f.Address(at.start))
		}
		return &Spot{Kind: "bytes", Address: f.Address(at.start), Offset: Hex(offset)}, nil
	}
	spot := spotIn(s, at.start-s.Addr)
	if s.IsCode() && p.CanDecode() == nil {
		if function, _ := p.Code().At(at.start); function != nil {
			spot.Kind = "code"
		}
	}
	return spot, nil
}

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
	// At is what to give to Locate, where the name alone may not tell it from others.
	At string `json:"at"`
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
			found = append(found, Completion{s.Label, "section", s.Label})
		}
	}
	for _, table := range []*elf.SymbolTable{f.Symbols(), f.DynamicSymbols()} {
		matches := searchSymbols(p, table, elf.NewNameSearch(text).Contains)
		for _, index := range shortestNames(table, matches) {
			s := table.At(int(index))
			c := completionOf(table, &s, request.Naming)
			if c.Name != "" && s.Type() != abi.STT_FILE && s.Type() != abi.STT_SECTION && !slices.Contains(found, c) {
				found = append(found, c)
			}
		}
	}
	return ListOf(request.Page, found[:min(len(found), maxCompletions)]), nil
}

func shortestNames(table *elf.SymbolTable, indexes []uint32) []uint32 {
	sortRows(indexes, func(i int) uint64 { return uint64(len(table.NameAt(int(indexes[i])))) })
	return indexes[:min(len(indexes), maxCompletions)]
}

func completionOf(table *elf.SymbolTable, s *elf.Symbol, naming Naming) Completion {
	name, _, _ := strings.Cut(table.Name(s), "@")
	c := Completion{naming.Spell(name), "symbol", name}
	switch {
	case s.IsUndefined():
		c.Kind = "import"
	case s.IsFunction():
		c.Kind = "function"
	}
	if s.Section != nil && !s.Section.IsTLS() {
		c.At = table.Address(s).String()
	}
	return c
}
