package elfrules

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
)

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
	isFamiliar, needsOrder, versions := f.IsFamiliar(), isConsumed(f), table.Versions()
	var s elf.Symbol
	for i := range table.Len() {
		table.Read(i, &s)
		flag := func(rule *finding.Rule, format string, args ...any) {
			c.Add(rule, label, func() finding.Place {
				row := i
				return finding.Place{
					Where: fmt.Sprintf("%s[%d] %s", label, i, table.NameAt(i)), Detail: fmt.Sprintf(format, args...),
					Link: finding.Link{Section: label, Row: &row},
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
			if f.NeedsDynamicLoader() {
				flag(symbolOutside, "it is said to be in section %d, but its address, %#x, is in section %d, %s",
					s.SectionIndex, s.Value, s.Section.Index, s.Section.Label)
			}
		case s.Section == nil && !s.Reserved && !s.IsUndefined() && len(f.Damage) == 0:
			rule := badSymbols
			if table.Section.Type == abi.SHT_DYNSYM { // whose sections loaders ignore
				rule = symbolOutside
			}
			flag(rule, "it is in section %d; the sections are 1 to %d", s.SectionIndex, len(f.Sections)-1)
		case isFamiliar && isOutside(f, &s):
			flag(symbolOutside, "it has %#x bytes at %s, but %s is %s to %s", s.Size, table.Address(&s), s.Section.Label,
				s.Section.Address(0), s.Section.Address(s.Section.StoredSize))
		}
		if local := s.Binding() == abi.STB_LOCAL; local != (uint32(i) < table.Section.Info) && i > 0 && needsOrder {
			flag(symbolOrder, "it is %s, and sh_info says that the first %d symbols are the local ones", s.BindingName(),
				table.Section.Info)
		}
		if index, _ := versions.Index(i); index >= 2 && !versions.Has(index) && len(versions.Damage) == 0 {
			flag(badSymbols, "it has version number %d, which the file neither defines nor needs", index)
		}
	}
}

func isOutside(f *elf.File, s *elf.Symbol) bool {
	// On machines with function descriptors, a function's symbol is in .opd and its size is that of the code.
	takesMemory := s.Size > 0 && (s.IsFunction() || s.Type() == abi.STT_OBJECT)
	if !takesMemory || s.Section == nil || !s.Section.IsLoaded() || s.Section.Name == ".opd" {
		return false
	}
	return !s.Section.Contains(f.CodeAddress(s), s.Size)
}
