package relocrules

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/reloc"
)

// image is the memory that the loader maps.
type image struct {
	start, end uint64
	// textRelocations means that the loader makes every segment writable while it relocates.
	textRelocations bool
}

func imageOf(f *elf.File) image {
	m := image{start: ^uint64(0)}
	m.textRelocations = f.Dynamic().Has(abi.DT_TEXTREL) || f.Dynamic().HasFlag(abi.DT_FLAGS, uint64(abi.DF_TEXTREL))
	for _, s := range f.Segments {
		if s.Type == abi.PT_LOAD {
			m.start, m.end = min(m.start, s.Addr), max(m.end, s.Addr+s.MemorySize)
		}
	}
	return m
}

func (a *auditor) checkDynamic(r *reloc.Relocation, c *finding.Collector) {
	size, table := uint64(1), r.Table.Section.Label
	switch {
	case r.Type.Operand == reloc.Marker:
		return
	case r.Type.Operand == reloc.Copied:
		size = r.Symbol.Size
	case r.Type.Field != nil:
		size = uint64(r.Type.Field.Span(nil))
	}
	switch segment := a.file.LoadSegment(r.Entry.Offset, size); {
	case segment == nil:
		flag(c, unmapped, table, r, func() string {
			return fmt.Sprintf("%s writes %s at %#x, which no segment maps; the image is %#x to %#x", r.Type.Name,
				finding.Count(int(size), "byte"), r.Entry.Offset, a.start, a.end)
		})
		return
	case segment.Flags&abi.PF_W == 0 && a.loaderProtects(r):
		rule := readOnly
		if a.textRelocations {
			rule = textRelocation
		}
		flag(c, rule, table, r, func() string {
			return fmt.Sprintf("%s is in segment %d, which is not writable", a.summary(r), segment.Index)
		})
	}
	if r.IsRelative() && r.HasAddend {
		a.checkRelativeTarget(r, c)
	}
}

// loaderProtects is false for kernels and firmware, which relocate themselves before any page is read-only.
// A static program applies only the relocations of its IFUNCs.
func (a *auditor) loaderProtects(r *reloc.Relocation) bool {
	return a.file.NeedsDynamicLoader() || a.file.HasLoader() && r.Type.Operand == reloc.Resolver
}

// isPhysical reports whether an address is where firmware's segment is stored, as opposed to where it runs.
func (a *auditor) isPhysical(address uint64) bool {
	return !a.file.NeedsDynamicLoader() && a.file.PhysicalSegment(address) != nil
}

// biasReach is how far outside the image a pointer may lie and still be taken for an array's address less a constant index.
const biasReach = 1 << 20

func (a *auditor) checkRelativeTarget(r *reloc.Relocation, c *finding.Collector) {
	target, _ := r.Target()
	var rule *finding.Rule
	switch size := a.end - a.start; {
	case r.Type.Operand == reloc.Resolver:
		// Where functions have descriptors, a resolver's address is that of data.
		if s := a.file.LoadSegment(target, 1); s == nil || s.Flags&abi.PF_X == 0 && a.file.Section(".opd") == nil {
			rule = wildTarget
		}
	case (target-a.start)<<8>>8 <= size: // the top byte may be a tag
	case target-a.start <= size+a.set.Machine.TableBias() || a.isPhysical(target):
	case a.file.WordSize == 8 && target-a.start-1<<31 <= size:
		// To test whether an address is within 2 GiB of another, as a JIT does, LLVM keeps a constant with that distance added.
	case a.file.Word(target-a.start+biasReach) <= size+2*biasReach:
		rule = nearTarget
	default:
		rule = wildTarget
	}
	if rule != nil {
		flag(c, rule, r.Table.Section.Label, r, func() string {
			if r.Type.Operand == reloc.Resolver {
				return fmt.Sprintf("%s calls %#x, which is in no executable segment", a.summary(r), target)
			}
			return fmt.Sprintf("%s points to %#x; the image is %#x to %#x", a.summary(r), target, a.start, a.end)
		})
	} else if r.Table.Format == reloc.RELR {
		a.checkInterior(r, target, c)
	}
}

func (a *auditor) checkInterior(r *reloc.Relocation, target uint64, c *finding.Collector) {
	if s := a.file.SectionAt(target); s == nil || !s.IsCode() {
		return
	}
	index := a.file.SymbolIndex()
	cover, ok := index.Find(target)
	if !ok || target&^1 == cover.Addr { // the low bit may mark Thumb code
		return
	}
	if symbol := index.Table.At(cover.Index); symbol.IsFunction() && symbol.Size > 0 {
		flag(c, relrInterior, "", r, func() string {
			return fmt.Sprintf("%s points to %s", a.summary(r), a.file.Describe(target))
		})
	}
}

// checkTags compares the loader's view of the tables with the section headers'.
func (a *auditor) checkTags(c *finding.Collector) {
	dynamic, tagged := a.file.Dynamic(), a.file.DynamicTables()
	if len(dynamic.Entries) == 0 || len(dynamic.Damage) > 0 || !a.file.HasLoader() {
		return
	}
	for _, t := range tagged {
		a.checkTagged(t, c)
	}
	for _, t := range a.set.OfKind(reloc.Dynamic) {
		if t.Section.StoredSize > 0 && !slices.ContainsFunc(tagged, t.Overlaps) && t.Section.Name != ".rela.iplt" {
			c.Addf(tagsDisagree, "", t.Section.Label, "no dynamic tag names this table of %s at %#x", finding.Count(t.Len(), "relocation"),
				t.Section.Addr)
		}
	}
	word := uint64(a.file.WordSize)
	for _, entry := range []struct {
		tag  abi.DynTag
		size uint64
	}{{abi.DT_RELENT, 2 * word}, {abi.DT_RELAENT, 3 * word}, {elf.TagRELREntry, word}} {
		if size, ok := dynamic.Value(entry.tag); ok && size != entry.size {
			c.Addf(tagsDisagree, "", a.tagName(entry.tag), "it is %d, and an entry has %d bytes", size, entry.size)
		}
	}
	kind, _ := dynamic.Value(abi.DT_PLTREL)
	if dynamic.Has(abi.DT_JMPREL) && !slices.Contains([]abi.DynTag{abi.DT_REL, abi.DT_RELA, elf.TagCREL}, abi.DynTag(kind)) {
		c.Addf(tagsDisagree, "", "DT_PLTREL", "it is %d, and must be 7 (DT_RELA) or 17 (DT_REL)", kind)
	}
	a.checkRelativeCount(abi.DT_RELA, abi.DT_RELACOUNT, c)
	a.checkRelativeCount(abi.DT_REL, abi.DT_RELCOUNT, c)
	a.checkRELRVersion(c)
}

func (a *auditor) tagName(tag abi.DynTag) string { return a.file.TagName(tag) }

func (a *auditor) checkTagged(tagged elf.DynamicTable, c *finding.Collector) {
	name := a.tagName(tagged.Tag)
	if tagged.SizeTag == abi.DT_NULL {
		return
	} else if !a.file.Dynamic().Has(tagged.SizeTag) {
		c.Addf(tagsDisagree, "", name, "it is %#x, but there is no %s", tagged.Addr, a.tagName(tagged.SizeTag))
		return
	}
	if _, stored, _ := a.file.FileRange(tagged.Addr); stored < tagged.Size {
		c.Addf(tagsDisagree, "", name, "it gives %#x bytes at %#x, and the segments map only %#x from the file there", tagged.Size,
			tagged.Addr, stored)
		return
	}
	next := tagged.Addr
	var sections []string
	for _, t := range a.set.Tables {
		if s := t.Section; t.Overlaps(tagged) && s.StoredSize > 0 {
			if s.Inferred && a.file.Sections[0].Inferred {
				return // there are no section headers to compare with
			} else if s.Inferred {
				continue
			}
			sections = append(sections,
				fmt.Sprintf("%s is %s, %#x to %#x", s.Label, elf.SectionTypeName(a.file.Machine, s.Type), s.Addr, s.End()))
			if s.Addr == next && s.Type == tagged.Type {
				next = s.End()
			}
		}
	}
	if len(sections) == 0 {
		sections = []string{"no relocation section is there"}
	}
	if next != tagged.Addr+tagged.Size {
		c.Addf(tagsDisagree, "", name, "with %s it gives a %s table at %#x to %#x, but %s", a.tagName(tagged.SizeTag),
			elf.SectionTypeName(a.file.Machine, tagged.Type), tagged.Addr, tagged.Addr+tagged.Size, strings.Join(sections, "; "))
	}
}

// checkRelativeCount checks DT_RELACOUNT or DT_RELCOUNT. glibc applies that many entries as relative ones without reading their types.
func (a *auditor) checkRelativeCount(tableTag, countTag abi.DynTag, c *finding.Collector) {
	all := a.file.DynamicTables()
	at := slices.IndexFunc(all, func(t elf.DynamicTable) bool { return t.Tag == tableTag })
	if at < 0 || !a.file.NeedsDynamicLoader() {
		return
	}
	parts := slices.DeleteFunc(a.set.OfKind(reloc.Dynamic), func(t *reloc.Table) bool { return !t.Overlaps(all[at]) })
	slices.SortFunc(parts, func(x, y *reloc.Table) int { return cmp.Compare(x.Section.Addr, y.Section.Addr) })
	table := reloc.NewSequence(parts)
	count, _ := a.file.Dynamic().Value(countTag)
	if table.Len() > 0 && count > uint64(table.Len()) {
		c.Addf(tagsDisagree, "", a.tagName(countTag), "it is %d, but the table of %s has %d entries", count, a.tagName(tableTag),
			table.Len())
		return
	}
	for _, r := range table.Rows(0, int(min(count, uint64(table.Len())))) {
		// PA-RISC has no relative type, and counts the entries without a symbol.
		isRelative := r.Type.Operand == reloc.ImageBase || r.IsRelative() || a.file.Machine == abi.EM_PARISC && !r.HasSymbol
		if !isRelative && r.Entry.Type != 0 && r.Type.IsKnown() {
			c.Addf(tagsDisagree, "", a.tagName(countTag), "it says that the first %d entries are relative, but %s is %s", count, r.Name(),
				r.Type.Name)
			return
		}
	}
}

func (a *auditor) checkRELRVersion(c *finding.Collector) {
	symbols := a.file.DynamicSymbols()
	if !a.file.Dynamic().Has(elf.TagRELR) || symbols == nil {
		return
	}
	usesGlibc := false
	for _, version := range symbols.Versions().All {
		if version.Name == "GLIBC_ABI_DT_RELR" {
			return
		}
		usesGlibc = usesGlibc || version.Library == "libc.so.6"
	}
	if usesGlibc {
		c.Addf(relrWithoutVersion, "", "DT_RELR", "the file needs versions from libc.so.6, but not GLIBC_ABI_DT_RELR")
	}
}
