// Package elfrules checks the structure of an ELF file.
package elfrules

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// Check examines headers, sections, segments, symbols, the dynamic table and notes.
func Check(p *program.Program, c *finding.Collector) {
	f := p.ELF
	for _, damage := range f.Damage {
		Report(c, badHeader, "", damage)
	}
	checkSections(f, c)
	// A separate debug file keeps its program's segments, but not their bytes.
	if !f.IsObject() && !f.IsDebugFile() {
		checkSegments(f, c)
		checkDynamic(f, c)
	}
	symbols := 0
	for _, table := range []*elf.SymbolTable{f.DynamicSymbols(), f.Symbols()} {
		if table != nil {
			checkSymbols(f, table, c)
			symbols += table.Len()
		}
	}
	_, damage := f.Notes()
	for _, err := range damage {
		Report(c, badNote, "", err)
	}
	sections := len(f.Sections)
	if f.Sections[0].Inferred {
		sections = 0
	}
	c.Examined("elf", fmt.Sprintf("%s, %s, %s", finding.Count(len(f.Segments), "segment"), finding.Count(sections, "section"), finding.Count(symbols, "symbol")))
}

func checkSymbols(f *elf.File, table *elf.SymbolTable, c *finding.Collector) {
	label, names := table.Section.Label, table.Names()
	if isCut(table.Section) || isCut(table.Section.Linked()) {
		return // reported as elf/truncated
	}
	for _, err := range append(table.Versions().Damage, table.Damage...) {
		Report(c, badSymbols, label, err)
	}
	if len(names) > 0 && names[len(names)-1] != 0 {
		c.Addf(badSymbols, label, table.Section.Linked().Label, "its last byte is %#x, and a string table ends with 0", names[len(names)-1])
	}
	for i := range table.Len() {
		s := table.At(i)
		flag := func(rule *finding.Rule, format string, args ...any) {
			c.Add(rule, label, func() finding.Place {
				row := i
				return finding.Place{
					Where: fmt.Sprintf("%s[%d] %s", label, i, table.NameAt(i)), Detail: fmt.Sprintf(format, args...), Link: finding.Link{Section: label, Row: &row},
				}
			})
		}
		if names != nil && uint64(s.NameOffset) >= uint64(len(names)) {
			flag(badSymbols, "its name is at offset %#x, but the string table ends at %#x", s.NameOffset, len(names))
		}
		switch {
		case table.Section.Inferred:
			continue
		case s.Reserved && s.SectionIndex == uint32(abi.SHN_XINDEX):
			flag(badSymbols, "its section index is SHN_XINDEX, but no SHT_SYMTAB_SHNDX entry holds the real one")
		case table.Section.Type == abi.SHT_DYNSYM && s.Section != nil && uint32(s.Section.Index) != s.SectionIndex && s.Size > 0:
			flag(symbolOutside, "it is said to be in section %d, but its address, %#x, is in section %d, %s", s.SectionIndex, s.Value, s.Section.Index, s.Section.Label)
		case s.Section == nil && !s.Reserved && !s.IsUndefined() && len(f.Damage) == 0:
			flag(badSymbols, "it is in section %d; the sections are 1 to %d", s.SectionIndex, len(f.Sections)-1)
		case isOutside(f, &s):
			flag(symbolOutside, "it has %#x bytes at %s, but %s is %s to %s", s.Size, table.Address(&s), s.Section.Label, s.Section.Address(0), s.Section.Address(s.Section.StoredSize))
		}
		if local := s.Binding() == abi.STB_LOCAL; local != (uint32(i) < table.Section.Info) && i > 0 {
			flag(symbolOrder, "it is %s, and sh_info says that the first %d symbols are the local ones", s.BindingName(), table.Section.Info)
		}
		if index, _ := table.Versions().Index(i); index >= 2 && table.Versions().Suffix(i) == "" && len(table.Versions().Damage) == 0 {
			flag(badSymbols, "it has version number %d, which the file neither defines nor needs", index)
		}
	}
}

func isOutside(f *elf.File, s *elf.Symbol) bool {
	// On machines with function descriptors, a function's symbol is in .opd and its size is that of the code.
	if s.Section == nil || s.Size == 0 || !s.Section.IsLoaded() || s.Section.Name == ".opd" || !s.IsFunction() && s.Type() != abi.STT_OBJECT {
		return false
	}
	return !s.Section.Contains(f.CodeAddress(s), s.Size)
}

func checkDynamic(f *elf.File, c *finding.Collector) {
	dynamic := f.Dynamic()
	if segment := f.Segment(abi.PT_DYNAMIC); segment == nil || segmentIsCut(f, segment) {
		return
	}
	for _, err := range dynamic.Damage {
		Report(c, badDynamic, "", err)
	}
	namesSize, _ := dynamic.Value(abi.DT_STRSZ)
	for _, entry := range dynamic.Entries {
		name := elf.TagName(f.Machine, entry.Tag)
		if _, ok := dynamic.String(entry.Value); entry.NamesString() && !ok {
			c.Addf(badDynamic, "", name, "no string ends after offset %#x in the %#x bytes of DT_STRTAB", entry.Value, namesSize)
		}
		if entry.Tag == abi.DT_INIT || entry.Tag == abi.DT_FINI {
			checkCodePointer(f, name, entry.Value, c)
		}
		kind, isTable := tableOfTag(entry.Tag)
		if !isTable {
			continue
		}
		if f.LoadSegment(entry.Value, 0) == nil {
			c.Addf(badDynamic, "", name, "it is %#x, which no segment maps", entry.Value)
		} else if s := f.SectionAt(entry.Value); s != nil && !s.Inferred && (s.Addr != entry.Value || s.Type != kind) && f.SectionOfType(kind) != nil {
			c.Addf(badDynamic, "", name, "it is %#x, which is %s, not the start of a %s section", entry.Value, f.SectionLocation(entry.Value), elf.SectionTypeName(f.Machine, kind))
		}
	}
}

func tableOfTag(tag abi.DynTag) (abi.SectionType, bool) {
	switch tag {
	case abi.DT_STRTAB:
		return abi.SHT_STRTAB, true
	case abi.DT_SYMTAB:
		return abi.SHT_DYNSYM, true
	case abi.DT_HASH:
		return abi.SHT_HASH, true
	case abi.DT_GNU_HASH:
		return abi.SHT_GNU_HASH, true
	case abi.DT_VERSYM:
		return abi.SHT_GNU_VERSYM, true
	case abi.DT_VERDEF:
		return abi.SHT_GNU_VERDEF, true
	case abi.DT_VERNEED:
		return abi.SHT_GNU_VERNEED, true
	}
	return 0, false
}
