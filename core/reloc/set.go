// Package reloc reads relocations in every format, and applies, explains and
// verifies them from one definition of each type.
package reloc

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
)

// Set is all the relocations of one file. It is safe for use by several threads.
type Set struct {
	File    *elf.File
	Machine *Machine
	// Tables is in section order. A table that only the dynamic tags describe comes last.
	Tables []*Table

	swapsInfo bool
	// patched is indexed by section number.
	patched []*patchedSection

	dynamicIndex  work.Lazy[placeIndex]
	knownLayout   work.Lazy[layout]
	knownLinkage  work.Lazy[linkage]
	distanceSpans work.Lazy[map[*elf.Section][]span]
}

func (s *Set) dynamic() *placeIndex {
	return s.dynamicIndex.Get(func() *placeIndex { return newPlaceIndex(s.File, s.OfKind(Dynamic)) })
}

func (s *Set) layout() *layout   { return s.knownLayout.Get(s.readLayout) }
func (s *Set) linkage() *linkage { return s.knownLinkage.Get(s.readLinkage) }

func (s *Set) distanceTables() map[*elf.Section][]span {
	return *s.distanceSpans.Get(func() *map[*elf.Section][]span { return new(s.findDistanceTables()) })
}

// patchedSection is a section that has static or kept relocations.
type patchedSection struct {
	tables  []*Table
	index   work.Lazy[placeIndex]
	applied work.Lazy[appliedSection]
}

type appliedSection struct {
	data []byte
	// skipped is the first relocation that could not be applied, or nil.
	skipped *Relocation
}

// Read finds a file's tables, without reading them.
func Read(f *elf.File, m *Machine) *Set {
	s := &Set{File: f, Machine: m, patched: make([]*patchedSection, len(f.Sections))}
	clear(s.patched) // a fresh page faults twice if it is read before it is written
	s.swapsInfo = f.Machine == abi.EM_MIPS && f.Order == cursor.LittleEndian
	for i := 1; i < len(f.Sections); i++ {
		if format := formatOf(f, f.Sections[i].Type); format != "" {
			s.add(newTable(s, &f.Sections[i], format))
		}
	}
	for _, tagged := range f.DynamicTables() {
		if tagged.Size > 0 && !slices.ContainsFunc(s.Tables, func(t *Table) bool { return t.Overlaps(tagged) }) {
			section := &elf.Section{}
			f.Infer(section, f.TagName(tagged.Tag), tagged.Type, tagged.Addr, tagged.Size)
			s.add(newTable(s, section, formatOf(f, tagged.Type)))
		}
	}
	return s
}

func (s *Set) add(t *Table) {
	s.Tables = append(s.Tables, t)
	if t.Target == nil {
		return
	}
	if p := s.patchesOf(t.Target); p != nil {
		p.tables = append(p.tables, t)
	} else {
		s.patched[t.Target.Index] = &patchedSection{tables: []*Table{t}}
	}
}

// patchesOf returns nil for a section that has no relocations, which includes nil and any that is not in the file's table.
func (s *Set) patchesOf(section *elf.Section) *patchedSection {
	if section == nil || s.File.SectionByIndex(uint32(section.Index)) != section {
		return nil
	}
	return s.patched[section.Index]
}

// Overlaps reports whether the table is all or part of what some dynamic tags describe.
func (t *Table) Overlaps(tagged elf.DynamicTable) bool {
	return t.Kind == Dynamic && t.Section.Addr < tagged.Addr+tagged.Size && tagged.Addr < t.Section.End()
}

// OfKind returns the static, the kept or the dynamic tables.
func (s *Set) OfKind(kind Kind) []*Table {
	return slices.DeleteFunc(slices.Clone(s.Tables), func(t *Table) bool { return t.Kind != kind })
}

// For returns the static or kept tables of a section.
func (s *Set) For(section *elf.Section) []*Table {
	if p := s.patchesOf(section); p != nil {
		return p.tables
	}
	return nil
}

// Contents returns a section as an analysis should read it: decompressed and, in
// an object, relocated on the private addresses. What could not be applied, such
// as a reference to the GOT, stays as it was; `check` reports that, and damage.
func (s *Set) Contents(section *elf.Section) []byte {
	if applied := s.applied(section); applied != nil {
		return applied.data
	}
	return section.Bytes()
}

// Unapplied returns the first relocation that Contents had to leave, or nil.
func (s *Set) Unapplied(section *elf.Section) *Relocation {
	if applied := s.applied(section); applied != nil {
		return applied.skipped
	}
	return nil
}

func (s *Set) applied(section *elf.Section) *appliedSection {
	p := s.patchesOf(section)
	if p == nil || !s.File.IsObject() {
		return nil
	}
	return p.applied.Get(func() *appliedSection {
		data, skipped := s.Apply(section, Private)
		return &appliedSection{data, skipped}
	})
}

// Unrecognised describes each section that is named like a relocation table but has a type that we cannot read.
func (s *Set) Unrecognised() (damage []error) {
	for i := range s.File.Sections {
		section := &s.File.Sections[i]
		named := slices.ContainsFunc([]string{".rel.", ".rela.", ".relr.", ".crel."},
			func(prefix string) bool { return strings.HasPrefix(section.Name, prefix) })
		if named && section.HasBytes() && section.StoredSize > 0 && formatOf(s.File, section.Type) == "" {
			damage = append(damage, elf.Damagef(section.Label,
				"it is named like a relocation table, but its type, %s, is no known format of one",
				elf.SectionTypeName(s.File.Machine, section.Type)))
		}
	}
	return damage
}
