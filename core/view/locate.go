package view

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

// LocateRequest asks where something is: a name or an address, or else an entry of a table.
type LocateRequest struct {
	// At is a section, a symbol, an address, or either kind of name and an offset.
	At string `json:"at,omitempty"`
	// ThroughPLT takes a stub of the PLT for its function, if the file defines that.
	ThroughPLT bool `json:"throughPLT,omitempty"`
	// Table and Row name a symbol or a relocation. For a relocation, Part is "symbol" or "target".
	Table string `json:"table,omitempty"`
	Row   int    `json:"row,omitempty"`
	Part  string `json:"part,omitempty"`
}

// Spot is a place in a file.
type Spot struct {
	// Kind is "code" within a function, "die" within a unit of DWARF, "bytes" elsewhere in the file, "zeros" in a
	// section that takes no room there, "symbol" for an entry of a symbol table, and "several" for an ambiguous name.
	Kind    string      `json:"kind"`
	Address elf.Address `json:"address"`
	// Offset counts in Section, or in the file if no section holds the place. For a symbol, Row counts in Section.
	Section   string       `json:"section,omitempty"`
	Offset    Hex          `json:"offset"`
	Row       int          `json:"row,omitempty"`
	Namesakes []Completion `json:"namesakes,omitempty"`
}

// Locate finds a place.
func Locate(p *program.Program, request *LocateRequest) (_ *Spot, err error) {
	defer work.Catch(&err)()
	if request.Table != "" {
		return locateEntry(p, request)
	}
	f, text := p.ELF, strings.TrimSpace(request.At)
	// What is plainly an address is spared the search of all symbols.
	if place, err := f.ParsePlace(text); err == nil && strings.Contains(text, "0x") {
		if definitions := definitionsBehindStub(p, place, request.ThroughPLT); len(definitions) > 0 {
			return spotOfNamesakes(p, definitions)
		}
		if s, err := f.FindSection(text[:max(strings.LastIndexByte(text, '+'), 0)]); err == nil && place.Section == nil {
			place = elf.Address{Section: s, Value: place.Value - s.Addr}
		}
		return spotOf(p, place)
	}
	if s, err := f.FindSection(text); err == nil {
		return spotIn(s, 0), nil
	}
	if named := showable(f, naming.SymbolsCalled(p.SymbolTables(), text)); len(named) > 0 {
		return spotOfNamesakes(p, named)
	}
	g, err := p.ELF.ParseRegion(text)
	if err != nil {
		return nil, err
	}
	return spotAt(p, g.Extents[0])
}

func locateEntry(p *program.Program, request *LocateRequest) (*Spot, error) {
	section, err := p.ELF.FindSection(request.Table)
	if err == nil && request.Part == "" {
		if table := section.SymbolTable(); request.Row >= 0 && request.Row < table.Len() {
			return spotOfSymbol(p, naming.Symbol{Table: table, Index: request.Row})
		}
	}
	for _, table := range p.Relocations().Tables {
		if table.Section.Label == request.Table && request.Row >= 0 && request.Row < table.Len() {
			return locateInRelocation(p, new(table.At(request.Row)), request.Part == "target")
		}
	}
	return nil, fmt.Errorf("the file has no symbol or relocation %s[%d]", request.Table, request.Row)
}

func locateInRelocation(p *program.Program, r *reloc.Relocation, isTarget bool) (*Spot, error) {
	entry := naming.Symbol{Table: r.Table.Symbols(), Index: int(r.Entry.Symbol)}
	place, isPlaced := elf.Address{}, false
	if r.HasSymbol {
		place, isPlaced = entry.Place(p.ELF)
	}
	address, isInMemory := r.Target()
	switch {
	case isTarget && isInMemory && (!p.ELF.IsObject() || r.StaysInSection()):
		return spotAt(p, elf.Extent{Start: address})
	case isTarget && isPlaced && place.Value+uint64(r.Displacement()) <= place.Section.Size():
		return spotOf(p, elf.Address{Section: place.Section, Value: place.Value + uint64(r.Displacement())})
	case r.HasSymbol:
		return rowOfSymbol(entry), nil
	}
	return nil, fmt.Errorf("%s has no symbol", r.Name())
}

// definitionsBehindStub returns the functions of the file that a stub of its PLT may lead to.
func definitionsBehindStub(p *program.Program, place elf.Address, isWanted bool) []naming.Symbol {
	if !isWanted || place.Section != nil || p.CanDecode() != nil {
		return nil
	}
	stub, _ := p.Code().At(place.Value)
	if stub == nil || stub.Parts[0].Origin != flow.FromPLT || stub.Entry() != place.Value {
		return nil
	}
	name, _, _ := strings.Cut(p.Code().Name(stub), "@")
	table := p.ELF.DynamicSymbols()
	var definitions []naming.Symbol
	for _, index := range table.Search(func(other string) bool { return other == name }) {
		if s := table.At(int(index)); s.Section != nil {
			definitions = append(definitions, naming.Symbol{Table: table, Index: int(index)})
		}
	}
	return definitions
}

func spotOfNamesakes(p *program.Program, entries []naming.Symbol) (*Spot, error) {
	if len(entries) == 1 {
		return spotOfSymbol(p, entries[0])
	}
	spot := &Spot{Kind: "several"}
	for _, entry := range entries[:min(len(entries), maxNamesakes)] {
		c := completionOf(p.ELF, entry, Naming{Demangle: true})
		c.Detail = entry.Detail()
		spot.Namesakes = append(spot.Namesakes, c)
	}
	return spot, nil
}

// maxNamesakes is as long as a page makes any list that is not a table.
const maxNamesakes = 2000

// spotOf keeps to the section that a place names, where an address would not: .tbss shares its addresses with the next.
func spotOf(p *program.Program, place elf.Address) (*Spot, error) {
	if s := place.Section; s != nil && s.IsLoaded() && !s.IsCode() {
		return spotIn(s, place.Value), nil
	}
	return spotAt(p, elf.ExtentAt(place, 1))
}

func spotIn(s *elf.Section, offset uint64) *Spot {
	spot := &Spot{Kind: "bytes", Address: s.Address(offset), Section: s.Label, Offset: Hex(offset)}
	if !s.HasBytes() {
		spot.Kind = "zeros"
	}
	return spot
}

func spotAt(p *program.Program, at elf.Extent) (*Spot, error) {
	f := p.ELF
	if s := at.Section; s != nil {
		spot := spotIn(s, at.Start)
		if s.IsDebug() && (strings.Contains(s.Name, "debug_info") || strings.Contains(s.Name, "debug_types")) {
			if _, err := findDIE(p.DWARF(), spot.Address.String()); err == nil {
				spot.Kind = "die"
			}
		}
		return spot, nil
	}
	s := f.SectionAt(at.Start)
	if s == nil {
		offset, size, ok := f.FileRange(at.Start)
		if !ok || size == 0 {
			return nil, fmt.Errorf("nothing of this file is at %s", f.Address(at.Start))
		}
		return &Spot{Kind: "bytes", Address: f.Address(at.Start), Offset: Hex(offset)}, nil
	}
	spot := spotIn(s, at.Start-s.Addr)
	if s.IsCode() && p.CanDecode() == nil {
		if function, _ := p.Code().At(at.Start); function != nil {
			spot.Kind = "code"
		}
	}
	return spot, nil
}

func rowOfSymbol(e naming.Symbol) *Spot {
	return &Spot{Kind: "symbol", Section: e.Table.Section.Label, Row: e.Index}
}

// spotOfSymbol is the symbol's place or, if it has none in this file, its row.
func spotOfSymbol(p *program.Program, e naming.Symbol) (*Spot, error) {
	if place, ok := e.Place(p.ELF); ok {
		return spotOf(p, place)
	}
	return rowOfSymbol(e), nil
}
