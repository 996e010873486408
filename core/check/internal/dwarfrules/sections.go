package dwarfrules

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

var uncheckedWithout = map[program.CompanionKind]string{
	program.DebugFile:     "all the debug information",
	program.AlternateFile: "the types and names that it holds",
	program.SplitFile:     "the unit's types, functions and variables",
}

func (c *checker) checkCompanions(out *finding.Collector) {
	for _, m := range c.debug.Missing() {
		c.lacksCompanion = true
		rule := missingCompanion
		if m.Mismatch != nil {
			rule = staleCompanion
		}
		out.Addf(rule, string(m.Kind), m.Where, "%v, so %s went unchecked", m, uncheckedWithout[m.Kind])
	}
	if c.debug.Split {
		out.Addf(missingCompanion, "skeleton", c.debug.SectionName(dwarf.Info),
			"this is a .dwo or .dwp file, so addresses, lists and file numbers were not checked: check the program instead")
	}
}

// checkSections finds what could not be read or relocated, so that the dwarf family by itself never passes such a file.
func (c *checker) checkSections(f *dwarf.File, out *finding.Collector) {
	holder := c.debug.HolderOf(f)
	for kind := range dwarf.SectionCount {
		report := func(isUnknown bool, offset uint64, format string, args ...any) {
			rule := unreadableSection
			if isUnknown {
				rule, c.hasUnknownValues = unknownExtension, true
			}
			faultIn(out, rule, f, kind, offset, format, args...)
		}
		for _, s := range holder.DebugSections(f.SectionName(kind)) {
			if _, err := s.Data(); err != nil {
				c.hasLostUnits = true
				report(errors.Is(err, errors.ErrUnsupported) || errors.As(err, new(*work.OverBudget)), 0, "%v", err)
				continue
			}
			if !holder.ELF.IsObject() {
				continue
			}
			set := holder.Relocations()
			for _, table := range set.For(s) {
				if err := table.Damage(); err != nil {
					report(false, 0, "%v", err)
				}
				if set.Unapplied(s) == nil {
					continue
				}
				for r := range table.All() {
					if !set.CanApply(r) {
						isUnknown := r.Type.Operand == reloc.Uncomputed && !r.BadSymbol()
						report(isUnknown, s.JoinedOffset()+r.Entry.Offset, "%s (%s) cannot be applied", r.Name(), r.Type.Name)
					}
				}
			}
		}
	}
}

// checkRelocations reports whether the values that relocations complete are lost.
// That one cause would trip most other rules, so they do not run.
func (c *checker) checkRelocations(out *finding.Collector) (lost bool) {
	collapsed, first := 0, dwarf.DIE{}
	for _, u := range c.units {
		if d := u.CollapsedName(); d.Valid() {
			if collapsed++; !first.Valid() {
				first = d
			}
		}
	}
	if c.elf.IsObject() {
		for _, kind := range []dwarf.Section{dwarf.Info, dwarf.StrOffsets, dwarf.Addr, dwarf.Line} {
			sections := c.debug.Holder.DebugSections(kind.String())
			switch {
			case len(sections) == 0 || slices.ContainsFunc(sections, c.debug.Holder.IsRelocated):
			case collapsed > 0:
				faultIn(out, lostRelocations, c.debug.File, kind, 0, "the section has no relocations, and every name reads %.*q",
					maxNameLength, first.Name())
				return true
			case !c.debug.Unrelocated && slices.ContainsFunc(c.debug.Units(), func(u *dwarf.Unit) bool { return hasAddresses(u, kind) }):
				faultIn(out, lostRelocations, c.debug.File, kind, 0,
					"the section has addresses and no relocations, though other debug sections have theirs")
				lost = true
			}
		}
	}
	if collapsed > 0 && !lost {
		out.AddMany(collapsedNames, producerName(first.Unit.Info().Producer), collapsed, func() finding.Place {
			return place(first.Unit.File, first.Unit.Section, uint64(first.Offset),
				describe(first)+": every string of the unit is this one")
		})
	}
	return lost || collapsed > 0
}

// hasAddresses reports whether a unit keeps addresses of code in a section. Offsets
// into other debug sections may be right without relocations, as they are for BPF.
func hasAddresses(u *dwarf.Unit, kind dwarf.Section) bool {
	if t, _ := u.LineTable(); kind == dwarf.Line && t != nil {
		rows := t.Rows()
		return rows.Next() && !rows.EndSequence
	}
	for w := u.Walk(); (kind == dwarf.Info || kind == dwarf.Addr) && w.Next(); {
		if low, ok := w.Find(dwarf.AttrLowPC); ok && w.Has(dwarf.AttrHighPC) {
			return (low.Form == dwarf.FormAddr) == (kind == dwarf.Info)
		}
	}
	return false
}
