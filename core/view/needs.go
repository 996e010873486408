package view

import (
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/hardening"
	"github.com/elfwright/elfwright/core/loader"
)

// Needs is what a linked file asks of the system that it runs on, and how it is protected there.
type Needs struct {
	Requires []Requirement `json:"requires,omitempty"`
	// ISALevel is the level of the instruction set that the file declares, as in "x86-64-v3".
	ISALevel  string                 `json:"isaLevel,omitempty"`
	Versions  []SymbolVersion        `json:"versions,omitempty"`
	Hardening []hardening.Protection `json:"hardening,omitempty"`
}

// Requirement is the oldest release of glibc, or of GCC's libstdc++, that has all the versions which a file needs.
type Requirement struct {
	Library string `json:"library"`
	Release string `json:"release"`
	// Versions are those that no older release has, and Symbols those that need them.
	Versions []string `json:"versions"`
	Symbols  []string `json:"symbols"`
}

// SymbolVersion is a version that the file defines or needs.
type SymbolVersion struct {
	Name string `json:"name"`
	// Library is the file of which it is needed; "" if this file defines it.
	Library string `json:"library,omitempty"`
	Weak    bool   `json:"weak,omitempty"`
	// Symbols counts those that have it.
	Symbols int `json:"symbols"`
}

func describeNeeds(f *elf.File) Needs {
	needs := Needs{ISALevel: f.ISALevel(), Hardening: hardening.Table(f)}
	symbols := f.DynamicSymbols()
	if symbols == nil {
		return needs
	}
	for _, r := range loader.Requirements(f) {
		names := []string{}
		for _, name := range r.Symbols {
			names = append(names, elf.Demangle(name))
		}
		needs.Requires = append(needs.Requires, Requirement{r.Library, r.Release, r.Versions, names})
	}
	versions, counts := symbols.Versions(), map[uint16]int{}
	for i := 1; i < symbols.Len() && len(versions.All) > 0; i++ {
		index, _ := versions.Index(i)
		counts[index]++
	}
	for _, version := range versions.All {
		if !version.IsBase {
			needs.Versions = append(needs.Versions, SymbolVersion{version.Name, version.Library, version.IsWeak, counts[version.Index]})
		}
	}
	return needs
}
