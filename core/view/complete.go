package view

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/naming"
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
	entries := showable(f, naming.SymbolsContaining(p.SymbolTables(), text, maxCompletions))
	for i, entry := range entries {
		c := completionOf(f, entry, request.Naming)
		isNamesake := func(other naming.Symbol) bool { return other != entries[i] && other.Name() == entry.Name() }
		if slices.ContainsFunc(entries, isNamesake) {
			c.Detail = entry.Detail()
		}
		found = append(found, c)
	}
	return ListOf(request.Page, found[:min(len(found), maxCompletions)]), nil
}

// showable drops the symbols of a debug file that name no place in the program, since no view has their rows.
func showable(f *elf.File, entries []naming.Symbol) []naming.Symbol {
	return slices.DeleteFunc(entries, func(e naming.Symbol) bool {
		_, isPlaced := e.Place(f)
		return !isPlaced && !e.IsIn(f)
	})
}

func completionOf(f *elf.File, e naming.Symbol, spelling Naming) Completion {
	c := Completion{Name: spelling.spell(e.Name()), Kind: "symbol", Table: e.Table.Section.Label, Row: e.Index}
	if place, _ := e.Place(f); !e.IsIn(f) {
		c.At, c.Table, c.Row = place.String(), "", 0
	}
	switch s := e.Table.At(e.Index); {
	case s.IsUndefined():
		c.Kind = "import"
	case s.IsFunction():
		c.Kind = "function"
	}
	return c
}
