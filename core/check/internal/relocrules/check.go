// Package relocrules audits relocations, and finds those that trip other tools.
package relocrules

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/check/internal/divide"
	"github.com/elfwright/elfwright/core/check/internal/elfrules"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
)

type auditor struct {
	file *elf.File
	set  *reloc.Set
	image
	// sorted reports whether a kept relocation lies in a table that was sorted after linking.
	sorted func(*reloc.Relocation) bool
}

// Check examines every table and every entry.
func Check(p *program.Program, c *finding.Collector) {
	a := &auditor{file: p.ELF, set: p.Relocations(), image: imageOf(p.ELF), sorted: sortedTables(p.ELF)}
	for _, err := range a.set.Unrecognised() {
		elfrules.Report(c, unknownTable, "", err)
	}
	a.checkTags(c)
	for _, t := range a.set.Tables {
		a.checkTable(t, c)
	}
	all := reloc.NewSequence(a.set.Tables)
	const rowsPerJob = 1 << 13
	jobs := (all.Len() + rowsPerJob - 1) / rowsPerJob
	divide.Each(p, c, "auditing relocations", jobs, func(_, job int, c *finding.Collector) (nothing struct{}) {
		for r := range all.Screened(job*rowsPerJob, min((job+1)*rowsPerJob, all.Len())) {
			a.checkEntry(r, c)
		}
		return nothing
	})
	a.checkNeighbours(c)
	a.checkKeptAreWhole(c)
	if all.Len() > 0 {
		examined := finding.Count(all.Len(), "relocation") + " in " + finding.Count(len(all.Tables), "table")
		c.Examined("reloc", examined)
		c.Examined("hazard", examined)
	}
}

// flag records a fault of one entry. describe runs only for the first few.
func flag(c *finding.Collector, rule *finding.Rule, cause string, r *reloc.Relocation, describe func() string) {
	c.Add(rule, cause, func() finding.Place {
		index := r.Index
		return finding.Place{Where: r.Name(), Detail: describe(),
			Link: finding.Link{Section: r.Table.Section.Label, Row: &index, Address: r.Place().String()}}
	})
}

// summary names a relocation in a message: its type, place and symbol.
func (a *auditor) summary(r *reloc.Relocation) string {
	text := r.Type.Name + " at " + r.Place().String()
	if name := a.file.Describe(r.Addr()); (r.Section == nil || r.Section.IsLoaded()) && name != r.Place().String() {
		text += " (" + name + ")"
	}
	if r.HasSymbol {
		text += " against " + elf.Location{Name: r.SymbolName(), Offset: r.Addend}.String()
	}
	return text
}

func (a *auditor) checkTable(t *reloc.Table, c *finding.Collector) {
	s := t.Section
	// Bytes past the end of the file are the elf family's to report.
	if _, cut := s.Readable(); cut == nil {
		elfrules.Report(c, badTable, "", t.Damage())
	}
	if size := uint64(t.EntrySize()); size != 0 && !s.Inferred && s.EntrySize != size && s.EntrySize != 0 {
		c.Addf(badTable, "", s.Label, "sh_entsize is %d, and a %s entry has %d bytes", s.EntrySize, t.Format, size)
	}
	if t.Kind != reloc.Dynamic && t.Target == nil && t.Len() > 0 {
		c.Addf(badTable, "", s.Label, "it applies to section %d; the sections are 1 to %d", s.Info, len(a.file.Sections)-1)
	}
	if data := s.Bytes(); t.Format == reloc.RELR && t.Len() > 0 {
		if first := a.file.Order.Uint(data[:a.file.WordSize]); first&1 != 0 {
			c.Addf(malformedRELR, "", s.Label+"+0x0", "the first word, %#x, is a bitmap, and must be an even address", first)
		}
	}
}

func (a *auditor) checkEntry(r *reloc.Relocation, c *finding.Collector) {
	if r.Entry.Type == 0 && r.Table.Kind != reloc.Static {
		return // linkers cancel an entry by clearing its type alone
	}
	if r.BadSymbol() {
		flag(c, badSymbol, "", r, func() string {
			limit := fmt.Sprintf("sh_link, %d, names no symbol table", r.Table.Section.Link)
			if symbols := r.Table.Symbols(); symbols != nil {
				limit = fmt.Sprintf("%s has %d symbols", symbols.Section.Label, symbols.Len())
			}
			return fmt.Sprintf("%s has symbol index %d (%#[2]x), but %s", a.summary(r), r.Entry.Symbol, limit)
		})
		return
	}
	if r.Type.Operand == reloc.Uncomputed && !r.Type.IsKnown() {
		a.flagUnknown(r, c)
		return
	}
	if r.Entry.Symbol == 0 && r.Type.Operand.NeedsSymbol() && r.Table.Kind != reloc.Kept {
		flag(c, missingSymbol, r.Table.Section.Label, r, func() string { return a.summary(r) + " has symbol 0" })
	}
	switch {
	case r.Table.Kind == reloc.Dynamic:
		a.checkDynamic(r, c)
	case isInMergedTable(r) && r.Stored() == nil:
		a.flagLeftBehind(r, c)
	case isInMergedTable(r):
		a.checkKept(r, c)
	case r.Section == nil || !a.checkPlace(r, c):
	case r.Table.Kind == reloc.Kept:
		a.checkKept(r, c)
	default:
		a.checkStatic(r, c)
	}
}

func (a *auditor) flagUnknown(r *reloc.Relocation, c *finding.Collector) {
	rule, cause, format := foreignType, "", "type %[2]d of the machine %[1]s is not known"
	if a.set.Machine.KnowsEveryType() {
		rule, cause, format = unknownType, r.Type.Name, "%s has no relocation type %d"
	}
	flag(c, rule, cause, r, func() string { return fmt.Sprintf(format, elf.MachineName(a.file.Machine), r.Entry.Type) })
}

// checkPlace reports whether a static or kept relocation's field is within its section.
func (a *auditor) checkPlace(r *reloc.Relocation, c *finding.Collector) bool {
	if r.Stored() != nil {
		return true
	}
	size, span := r.Section.Size(), uint64(0)
	if data := r.Section.Bytes(); r.Type.Field != nil {
		span = uint64(r.Type.Field.Span(data[min(r.Offset, uint64(len(data))):]))
	} else if r.Type.Operand != reloc.Marker {
		span = 1
	}
	if r.Offset <= size && span <= size-r.Offset {
		// The bytes of a separate debug file's code are elsewhere; a cut file is the elf family's to report.
		return r.Type.Field == nil
	}
	flag(c, badPlace, r.Table.Section.Label, r, func() string {
		return fmt.Sprintf("%s writes %s at %s (offset %#x), but %s is %s to %s (size %#x)", r.Type.Name, finding.Count(int(span), "byte"),
			r.Place(), int64(r.Offset), r.Section.Label, r.Section.Address(0), r.Section.Address(size), size)
	})
	return false
}

func (a *auditor) checkStatic(r *reloc.Relocation, c *finding.Collector) {
	s := r.Section
	if (s.IsDebug() || s.Name == ".eh_frame" || strings.HasPrefix(s.Name, ".gcc_except_table")) && !a.set.CanApply(r) {
		flag(c, unapplied, r.Type.Name+" in "+s.Name, r, func() string { return a.summary(r) + " was not applied" })
	}
	if r.Type.Field == nil || r.Type.Combine != reloc.Replace || a.set.Machine.Composes() {
		return
	}
	a.checkNames(r, c)
	value, known := a.set.Value(r, reloc.Shown)
	field, home := r.Type.Field, r.Symbol.Section
	if !known || field.Fits(value) && field.Aligned(value) {
		return
	}
	// Only what no linker can change is judged: a distance within a section, or addresses that are fixed.
	placed := func(s *elf.Section) bool { return s != nil && (s.Base != 0 || !s.IsLoaded()) }
	fixed := (placed(home) || r.Symbol.IsAbsolute() || !r.HasSymbol) && (r.Type.Origin == reloc.Absolute || placed(s)) ||
		home == s && r.Type.Origin == reloc.FromPlace
	canUseVeneer := r.Type.Operand == reloc.Procedure && field.Instruction
	overflows := fixed && !field.Fits(value) && !canUseVeneer
	alignmentIsFinal := fixed || home != nil && home.Align >= uint64(field.Align)
	if overflows || alignmentIsFinal && !field.Aligned(value) {
		a.flagValue(r, value, c)
	}
}

// flagValue reports a value that its field cannot hold.
func (a *auditor) flagValue(r *reloc.Relocation, value int64, c *finding.Collector) {
	field := r.Type.Field
	if !field.Aligned(value) {
		flag(c, misaligned, r.Type.Name, r, func() string {
			return fmt.Sprintf("%s is %#x, which is not a multiple of %d", a.summary(r), value, field.Align)
		})
		return
	}
	flag(c, overflow, r.Type.Name, r, func() string {
		least, most := field.Limits()
		return fmt.Sprintf("%s is %#x, and the field holds %#x to %#x", a.summary(r), value, least, most)
	})
}

// checkNames finds string offsets that are wrong in place, in the kinds of table that common tools skip.
func (a *auditor) checkNames(r *reloc.Relocation, c *finding.Collector) {
	oftenSkipped := r.Table.Format == reloc.CREL || a.set.Machine.IsOftenUnapplied()
	if !oftenSkipped || r.Symbol.Section == nil || r.Symbol.Section.Name != ".debug_str" {
		return
	}
	value, _ := a.set.Value(r, reloc.Shown)
	if stored := a.set.Machine.Load(r.Type.Field, r.Stored()); stored != value {
		flag(c, namesNeedRelocations, "", r, func() string {
			return fmt.Sprintf("%s holds string offset %#x, and %#x once it is relocated", r.Place(), stored, value)
		})
	}
}

// checkNeighbours finds fields that are relocated twice.
func (a *auditor) checkNeighbours(c *finding.Collector) {
	if a.set.Machine.Composes() {
		return
	}
	groups := []*elf.Section{nil} // nil stands for the dynamic relocations
	for i := range a.file.Sections {
		if s := &a.file.Sections[i]; len(a.set.For(s)) > 0 {
			groups = append(groups, s)
		}
	}
	c.Each(a.file.Env, "", len(groups), func(_, i int, c *finding.Collector) {
		for first, second := range a.set.Neighbours(groups[i]) {
			if rule := clash(first, second); rule != nil && !isInMergedTable(second) {
				flag(c, rule, "", second, func() string {
					return fmt.Sprintf("%s, and %s is %s", a.summary(second), first.Name(), a.summary(first))
				})
			}
		}
	})
}

func clash(first, second *reloc.Relocation) *finding.Rule {
	switch {
	case first.BadSymbol() || second.BadSymbol() || first.Table.Kind != reloc.Dynamic && (first.Stored() == nil || second.Stored() == nil):
		return nil // reported already
	case first.Entry.Offset != second.Entry.Offset:
		return overlap
	case second.Type.Combine != reloc.Replace || first.Type.Combine == reloc.Subtract:
		return nil
	case first.Type == second.Type && sameTarget(first, second) && (second.Table.HasAddends() || !second.Type.Operand.TakesAddend()):
		return duplicate
	}
	return conflict
}

func sameTarget(a, b *reloc.Relocation) bool {
	first, firstKnown := a.Target()
	second, secondKnown := b.Target()
	return firstKnown && secondKnown && first == second || a.Entry.Symbol == b.Entry.Symbol && a.Addend == b.Addend
}
