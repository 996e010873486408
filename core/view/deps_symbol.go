package view

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/loader"
)

// SymbolUses is who needs a symbol and who provides it.
type SymbolUses struct {
	Name string `json:"name"`
	// Definitions is in the order in which the loader searches.
	Definitions []SymbolDefinition `json:"definitions"`
	References  []SymbolReference  `json:"references"`
}

// SymbolDefinition is an exported symbol.
type SymbolDefinition struct {
	File    string `json:"file"`
	Symbol  string `json:"symbol"`
	Type    string `json:"type"`
	Binding string `json:"binding"`
	Size    uint64 `json:"size"`
	// InterposedBy is the file whose definition is found first, if it is another.
	InterposedBy string `json:"interposedBy,omitempty"`
}

// SymbolReference is a file whose relocations name the symbol.
type SymbolReference struct {
	File   string `json:"file"`
	Symbol string `json:"symbol"`
	// BoundTo is the file whose definition it gets, or "".
	BoundTo string `json:"boundTo,omitempty"`
	Weak    bool   `json:"weak,omitempty"`
	// Copied means that the variable is copied into the program, whose copy then interposes.
	Copied bool `json:"copied,omitempty"`
}

func addSymbolUses(uses *SymbolUses, space *loader.Space, scope *loader.Scope, request *DepsRequest) *SymbolUses {
	if uses == nil {
		uses = &SymbolUses{request.Symbol, []SymbolDefinition{}, []SymbolReference{}}
	}
	name, version, _ := strings.Cut(strings.TrimSpace(request.Symbol), "@")
	search := elf.NewNameSearch(name)
	hasVersion := func(label string) bool {
		return version == "" || strings.HasSuffix(label, "@"+strings.TrimPrefix(version, "@"))
	}
	refer := func(reference SymbolReference, to loader.Definition) {
		if to.Object != nil {
			reference.BoundTo = to.Object.Path
		}
		if !slices.Contains(uses.References, reference) {
			uses.References = append(uses.References, reference)
		}
	}
	for _, o := range space.Objects {
		for _, wanted := range o.Imports() {
			if search.Equals(wanted.Name) && hasVersion(wanted.Label()) {
				reference := SymbolReference{File: o.Path, Symbol: request.spell(wanted.Label())}
				reference.Weak, reference.Copied = wanted.Has(loader.Weak), wanted.Has(loader.Copied)
				refer(reference, scope.Lookup(o, &wanted))
			}
		}
	}
	for _, d := range scope.Definitions(search.Equals) {
		if !hasVersion(d.Label()) {
			continue
		}
		symbol := d.Symbol()
		row := SymbolDefinition{d.Object.Path, request.spell(d.Label()), symbol.TypeName(), symbol.BindingName(), symbol.Size, ""}
		if first := scope.First(d).Object; first != nil && first != d.Object {
			row.InterposedBy = first.Path
		}
		if !slices.Contains(uses.Definitions, row) {
			uses.Definitions = append(uses.Definitions, row)
		}
		if own := scope.OwnReference(d); own.Object != nil {
			refer(SymbolReference{File: row.File, Symbol: row.Symbol}, own)
		}
	}
	return uses
}
