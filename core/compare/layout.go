package compare

import (
	"bytes"
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
)

// areComparable reports whether the output is whole, and is laid out as a rewrite of the original would be.
func areComparable(original, output *program.Program, out *finding.Collector) bool {
	before, after := original.ELF, output.ELF
	if before.Machine != after.Machine || before.WordSize != after.WordSize || before.Order != after.Order || before.Type != after.Type {
		kind := func(f *elf.File) string {
			return fmt.Sprintf("a %d-bit %s file for %s", 8*f.WordSize, f.TypeName(), elf.MachineName(f.Machine))
		}
		out.Addf(unrelated, "", output.Name, "is %s, and %s is %s", kind(after), original.Name, kind(before))
		return false
	}
	if damage := firstDamage(after); damage != "" && firstDamage(before) == "" {
		out.Addf(incomplete, "", output.Name, "%s, which is not so in %s", damage, original.Name)
		return false
	}
	kept, all := 0, 0
	for _, s := range before.Loaded() {
		if isProgramData(s) && !s.Inferred && !s.IsTLS() && s.StoredSize > 0 {
			if all++; keepsPlace(s, after) {
				kept++
			}
		}
	}
	isRelated := kept == all || 2*kept >= all && keepsCode(before, after)
	if !isRelated {
		out.Addf(unrelated, "", output.Name, "is not a rewrite of %s: it has only %d of that file's %d sections of data at the same address and size", original.Name, kept, all)
	}
	return isRelated
}

// keepsCode reports whether the output has a section with the place and size of the original's .text, or has no sections to tell by.
func keepsCode(before, after *elf.File) bool {
	text := before.Section(".text")
	return text == nil || slices.ContainsFunc(after.Loaded(), func(s *elf.Section) bool {
		return s.Inferred || s.IsCode() && s.Addr == text.Addr && s.StoredSize == text.StoredSize
	})
}

// firstDamage describes what shows a file to be half-written, or returns "".
func firstDamage(f *elf.File) string {
	if f.IsDebugFile() {
		return "its code is missing, as in a separate debug file"
	}
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == abi.PT_LOAD && s.FileSize > 0 && (s.Offset > f.Source.Size() || s.FileSize > f.Source.Size()-s.Offset) {
			return fmt.Sprintf("segment %d has %#x bytes at offset %#x, and the file ends at %#x", i, s.FileSize, s.Offset, f.Source.Size())
		}
	}
	if len(f.Damage) > 0 {
		return "its headers are damaged (" + f.Damage[0].Error() + ")"
	}
	for i := range f.Sections {
		if _, err := f.Sections[i].Readable(); err != nil {
			return fmt.Sprintf("the header of section %d describes bytes that the file does not have", i)
		}
	}
	for _, s := range f.Loaded() {
		if offset, _, ok := f.FileRange(s.Addr); s.IsCode() && s.StoredSize > 0 && (!ok || offset != s.Offset) {
			return fmt.Sprintf("no segment loads %s at its address, %#x", s.Label, s.Addr)
		}
	}
	return ""
}

func keepsPlace(s *elf.Section, in *elf.File) bool {
	other := in.SectionAt(s.Addr)
	return other != nil && (other.Inferred || other.Addr == s.Addr && other.StoredSize == s.StoredSize)
}

// isAnotherProgram tells two builds with the same data layout apart: most code differs, and its section has another size.
func (c *comparison) isAnotherProgram(out *finding.Collector) bool {
	var matched, all uint64
	for i, o := range c.atHome {
		if all += c.code.Functions[i].Size(); o.status != NotVerified {
			matched += c.code.Functions[i].Size()
		}
	}
	if 2*matched >= all || keepsCode(c.old.ELF, c.new.ELF) {
		return false
	}
	out.Addf(unrelated, "", c.new.Name, "is not a rewrite of %s: only %d of that file's %d bytes of code are found in it", c.old.Name, matched, all)
	return true
}

// isProgramData tells the program's own data from code, and from the tables that a tool may rebuild or move.
func isProgramData(s *elf.Section) bool {
	return s != nil && s.IsLoaded() && !s.IsCode() && !holdsUnwinding(s) && s.Name != ".interp" &&
		(s.Type == abi.SHT_PROGBITS || s.Type == abi.SHT_NOBITS || isCalledByLoader(s)) && !(s.Inferred && s.Flags&abi.SHF_WRITE == 0)
}

func (c *comparison) surveySections() {
	c.hasAbsolutes = c.old.ELF.Type == abi.ET_EXEC
	c.ownMemory = c.findOwnMemory()
	c.mayInsert, c.sameLSDAs = c.machine != nil && len(c.ownMemory) > 0, true
	for _, s := range c.old.ELF.Loaded() {
		if s.IsCode() {
			c.codeSections = append(c.codeSections, s)
		} else if r := span(s.Addr, s.StoredSize); strings.HasPrefix(s.Name, ".gcc_except_table") {
			c.sameLSDAs = c.sameLSDAs && bytes.Equal(c.old.bytes(r), c.new.bytes(r))
		}
	}
}

// movedWithSection returns where an address is now, if it lies in one of the loader's tables and that has been moved.
func (c *comparison) movedWithSection(old uint64) uint64 {
	if s := c.old.ELF.SectionAt(old); s != nil && !s.IsCode() && !isProgramData(s) {
		if moved := c.new.ELF.Section(s.Name); moved != nil {
			return moved.Addr + old - s.Addr
		}
	}
	return old
}

// explained returns the jump tables of the functions that were walked, in order.
func (c *comparison) explained() (all []flow.Range) {
	for _, o := range c.atHome {
		if o.details != nil {
			all = append(all, o.explained...)
		}
	}
	return disjoint(all)
}

func disjoint(ranges []flow.Range) []flow.Range {
	slices.SortFunc(ranges, func(a, b flow.Range) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(ranges); i++ {
		ranges[i].End = max(ranges[i].End, ranges[i-1].End)
	}
	return ranges
}

func covers(ranges []flow.Range, address uint64) bool {
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].End > address })
	return i < len(ranges) && ranges[i].Start <= address
}

// checkData reports the bytes of data that differ, and that no pointer or table accounts for.
func (c *comparison) checkData(out *finding.Collector) {
	tables := c.explained()
	var others []flow.Range
	for i := range c.pointers {
		if l := &c.pointers[i]; l.size != 0 && l.new != l.old && !covers(tables, l.at) {
			others = append(others, span(l.at, uint64(l.size)))
		}
	}
	known := disjoint(append(others, tables...))
	for _, s := range c.old.ELF.Loaded() {
		if s.IsCode() && c.sameCode || isProgramData(s) && !(s.IsTLS() && s.Type == abi.SHT_NOBITS) {
			c.checkSection(s, known, out)
		}
	}
}

func (c *comparison) checkSection(s *elf.Section, known []flow.Range, out *finding.Collector) {
	const chunk = 256
	var zeros [chunk]byte
	whole, size := span(s.Addr, s.StoredSize), uint64(c.old.ELF.WordSize)
	before, after := c.old.bytes(whole), c.new.bytes(whole)
	padded := func(stored []byte, at int) []byte {
		if stored = stored[min(at, len(stored)):]; len(stored) >= chunk {
			return stored[:chunk]
		}
		return append(slices.Clone(stored), zeros[len(stored):]...)
	}
	known = known[sort.Search(len(known), func(i int) bool { return known[i].End > s.Addr }):]
	var next uint64
	for at := 0; at < max(len(before), len(after)); at += chunk {
		was, is := padded(before, at), padded(after, at)
		if bytes.Equal(was, is) {
			continue
		}
		for i := range was {
			address := s.Addr + uint64(at+i)
			if was[i] == is[i] || address < next {
				continue
			}
			for len(known) > 0 && known[0].End <= address {
				known = known[1:]
			}
			if len(known) > 0 && known[0].Start <= address || c.isFilled(address) || c.namesMovedTable(address&^(size-1)) {
				continue
			}
			next = address + size
			shown := span(address, min(size, whole.End-address))
			out.Add(changedData, s.Label, func() finding.Place {
				return c.place(address, "holds % x, where the original has % x", c.new.bytes(shown), c.old.bytes(shown))
			})
		}
	}
}

// isFilled reports whether the loader overwrites a byte of the original.
func (c *comparison) isFilled(address uint64) bool {
	for r := range c.old.Relocations().DynamicBetween(address-min(address, uint64(c.old.ELF.WordSize)-1), address+1) {
		if r.Type.Field != nil && address < r.Addr()+uint64(r.Type.Field.Size) {
			return true
		}
	}
	return false
}

// namesMovedTable reports whether a word follows one of the loader's tables, as the first of the GOT follows .dynamic.
func (c *comparison) namesMovedTable(slot uint64) bool {
	was, _ := c.old.number(slot, uint8(c.old.ELF.WordSize), false)
	is, _ := c.new.number(slot, uint8(c.old.ELF.WordSize), false)
	return is != was && is == c.movedWithSection(was)
}
