package dwarfrules

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
)

func (c *checker) checkAranges(out *finding.Collector) {
	f := c.debug.File
	sets, damage := f.Aranges()
	for _, err := range damage {
		reportDamage(out, badAranges, f, dwarf.Aranges, err)
	}
	listed := make([][]dwarf.Range, len(f.Units()))
	hasSet := make([]bool, len(f.Units()))
	for _, set := range sets {
		u := f.UnitAt(dwarf.Info, set.Unit)
		if u == nil || u.Offset != set.Unit {
			if !c.hasLostUnits {
				faultIn(out, badAranges, f, dwarf.Aranges, set.Offset, "the set is for offset %#x of .debug_info, where no unit starts",
					set.Unit)
			}
			continue
		}
		ranges := sortLive(set.Ranges)
		c.checkArangeSet(reporter{c.state(u), out}, set.Offset, ranges)
		listed[u.Index], hasSet[u.Index] = append(listed[u.Index], ranges...), true
	}
	if len(sets) == 0 || len(damage) > 0 || !c.comparesAddresses {
		return
	}
	for i, u := range f.Units() {
		r := reporter{c.state(u), out}
		if !hasSet[i] && len(r.code) > 0 {
			r.at(partialAranges, u.Offset, "the unit %q has code, but no entry in .debug_aranges", u.Info().Name)
			continue
		}
		set := rangeSet(dwarf.Merged(sortLive(listed[i])))
		for _, code := range r.code {
			if c.hasUnrelaxedSize(r.unit) {
				code.High = code.Low + 1
			}
			if !c.coversAllButPadding(set, code) && !c.mayBeDead(code.Low) {
				r.at(badAranges, u.Offset, ".debug_aranges lacks some of the unit's range %v", c.span(code))
			}
		}
	}
}

// hasUnrelaxedSize allows for GNU as, which gives a unit the size that its code had before the linker shortened it.
func (c *checker) hasUnrelaxedSize(u *unit) bool {
	return u.language == dwarf.Assembly && (c.elf.Machine == abi.EM_RISCV || c.elf.Machine == abi.EM_LOONGARCH)
}

// coversAllButPadding allows for Free Pascal, which gives the unit one range and lists each function by itself.
func (c *checker) coversAllButPadding(set rangeSet, code dwarf.Range) bool {
	at := code.Low
	for _, r := range set[set.firstAfter(at):] {
		if r.Low >= code.High {
			break
		} else if r.Low > at && !c.isPadding(at, r.Low) {
			return false
		}
		at = r.High
	}
	return at >= code.High || at > code.Low && c.isPadding(at, code.High)
}

func (c *checker) isPadding(start, end uint64) bool {
	s, index := c.elf.SectionAt(start), c.elf.SymbolIndex()
	cover, ok := index.Find(start)
	return s != nil && end-start < min(s.Align, end&-end) && (!ok || index.Table.At(cover.Index).Size <= start-cover.Addr)
}

func (c *checker) checkArangeSet(r reporter, offset uint64, ranges []dwarf.Range) {
	for _, listed := range ranges {
		// clang lists variables too.
		s := c.elf.SectionAt(listed.Low)
		isLiveCode := s != nil && s.IsCode() && listed.Low >= r.deadEnd && !c.mayBeDead(listed.Low)
		if c.comparesAddresses && r.hasCode && isLiveCode && !r.code.covers(listed) {
			r.inSection(badAranges, dwarf.Aranges, offset, "the range %v is not within those of the unit at %#x", c.span(listed), r.Offset)
		}
	}
}
