// Package layout compares all that is not code: whether two files are related at all, their data, and their segments.
package layout

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// AreComparable reports whether the output is whole, and is laid out as a rewrite of the original would be.
func AreComparable(original, output *program.Program, out *finding.Collector) bool {
	before, after := original.ELF, output.ELF
	if before.Machine != after.Machine || before.WordSize != after.WordSize || before.Order != after.Order || before.Type != after.Type {
		kind := func(f *elf.File) string {
			return fmt.Sprintf("a %d-bit %s file for %s", 8*f.WordSize, f.TypeName(), elf.MachineName(f.Machine))
		}
		out.Addf(fault.Unrelated, "", output.Name, "is %s, and %s is %s", kind(after), original.Name, kind(before))
		return false
	}
	if damage := firstDamage(after); damage != "" && firstDamage(before) == "" {
		out.Addf(fault.Incomplete, "", output.Name, "%s, which is not so in %s", damage, original.Name)
		return false
	}
	kept, all := 0, 0
	for _, s := range before.Loaded() {
		if image.IsProgramData(s) && !s.Inferred && !s.IsTLS() && s.StoredSize > 0 {
			if all++; keepsPlace(s, after) {
				kept++
			}
		}
	}
	isRelated := kept == all || 2*kept >= all && keepsCode(before, after)
	if !isRelated {
		out.Addf(fault.Unrelated, "", output.Name,
			"is not a rewrite of %s: it has only %d of that file's %d sections of data at the same address and size",
			original.Name, kept, all)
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
		s, size := &f.Segments[i], f.Source.Size()
		if s.Type == abi.PT_LOAD && s.FileSize > 0 && (s.Offset > size || s.FileSize > size-s.Offset) {
			return fmt.Sprintf("segment %d has %#x bytes at offset %#x, and the file ends at %#x", i, s.FileSize, s.Offset, size)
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

// wasLinkedAgain reports whether two files differ, and have different build ids and the same number of segments.
// A rewriter that gives its output a new id also adds segments. BOLT changes only the id's last bit.
func wasLinkedAgain(c *image.Files) bool {
	was, is := c.Old.ELF.BuildID(), c.New.ELF.BuildID()
	if len(was) == 0 || len(is) == 0 || bytes.Equal(was[:len(was)-1], is[:len(is)-1]) || len(c.Old.Loads) != len(c.New.Loads) {
		return false
	}
	return slices.ContainsFunc(c.Old.ELF.Loaded(), func(s *elf.Section) bool {
		return (s.IsCode() || image.IsProgramData(s)) && !c.Keeps(image.Span(s.Addr, s.StoredSize))
	})
}

// IsAnotherBuild tells apart two builds whose data has the same layout, by their ids or by how much of the code the walks could follow.
func IsAnotherBuild(c *image.Files, isFollowed func(function int) bool, out *finding.Collector) bool {
	if wasLinkedAgain(c) {
		out.Addf(fault.Unrelated, "", c.New.Name, "is not a rewrite of %s, but another build: its build id is %x, and that file's is %x",
			c.Old.Name, c.New.ELF.BuildID(), c.Old.ELF.BuildID())
		return true
	}
	var followed, all uint64
	for i := range c.Code.Functions {
		if all += c.Code.Functions[i].Size(); isFollowed(i) {
			followed += c.Code.Functions[i].Size()
		}
	}
	if 2*followed >= all || keepsCode(c.Old.ELF, c.New.ELF) {
		return false
	}
	out.Addf(fault.Unrelated, "", c.New.Name, "is not a rewrite of %s: only %d of that file's %d bytes of code are found in it",
		c.Old.Name, followed, all)
	return true
}
