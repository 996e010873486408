package elfrules

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
)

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
		if entry.NamesString() && !hasString(dynamic, entry.Value) {
			c.Addf(badDynamic, "", f.TagName(entry.Tag), "there is no terminated string at offset %#x in the %#x bytes of DT_STRTAB",
				entry.Value, namesSize)
		}
		if !f.IsFamiliar() {
			continue
		}
		if entry.Tag == abi.DT_INIT || entry.Tag == abi.DT_FINI {
			checkCodePointer(f, f.TagName(entry.Tag), entry.Value, c)
		}
		kind, isTable := tableOfTag(entry.Tag)
		if !isTable {
			continue
		}
		if f.LoadSegment(entry.Value, 0) == nil {
			c.Addf(badDynamic, "", f.TagName(entry.Tag), "it is %#x, which no segment maps", entry.Value)
		} else if s := f.SectionAt(entry.Value); s != nil && !s.Inferred && (s.Addr != entry.Value || s.Type != kind) &&
			f.SectionOfType(kind) != nil {
			c.Addf(badDynamic, "", f.TagName(entry.Tag), "it is %#x, which is %s, not the start of a %s section", entry.Value,
				f.SectionLocation(entry.Value), elf.SectionTypeName(f.Machine, kind))
		}
	}
}

func hasString(dynamic *elf.Dynamic, offset uint64) bool {
	_, ok := dynamic.String(offset)
	return ok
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
