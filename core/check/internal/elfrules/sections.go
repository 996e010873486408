package elfrules

import (
	"cmp"
	abi "debug/elf"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

func isCut(s *elf.Section) bool {
	if s == nil {
		return false
	}
	_, err := s.Readable()
	return err != nil
}

func checkHeaderTables(f *elf.File, c *finding.Collector) {
	end := func(t elf.HeaderTable) uint64 { return t.Offset + t.Count*t.EntrySize }
	segments, sections := f.SegmentTable, f.SectionTable
	if len(f.Damage) == 0 && max(segments.Offset, sections.Offset) < min(end(segments), end(sections)) {
		c.Addf(headersOverlap, "", "program headers", "they are at offsets %#x to %#x, and the section headers at %#x to %#x",
			segments.Offset, end(segments), sections.Offset, end(sections))
	}
}

func checkSections(f *elf.File, c *finding.Collector) {
	var compressed []*elf.Section
	stored := make([]*elf.Section, 0, len(f.Sections))
	for i := 1; i < len(f.Sections); i++ {
		s := &f.Sections[i]
		if s.Inferred || s.Type == abi.SHT_NULL {
			continue
		}
		checkSectionHeader(f, s, c)
		if size, err := s.Readable(); err != nil && source.Holds(f.Source, s.Offset, s.StoredSize) {
			Report(c, sectionOverlap, "", err)
		} else if err != nil {
			Report(c, truncated, "", err)
		} else if size > 0 {
			if stored = append(stored, s); s.IsCompressed() {
				compressed = append(compressed, s)
			}
		}
	}
	if len(compressed) > 0 {
		checkCompressed(f, compressed, c)
	}
	slices.SortStableFunc(stored, func(a, b *elf.Section) int { return cmp.Compare(a.Offset, b.Offset) })
	findOverlaps(stored, func(s *elf.Section) uint64 { return s.Offset }, sectionOverlap, "file offsets", c)
	// Firmware has overlays and banks, which share addresses by design.
	if f.HasLoader() {
		findOverlaps(slices.DeleteFunc(slices.Clone(f.Loaded()), func(s *elf.Section) bool { return s.Inferred }),
			func(s *elf.Section) uint64 { return s.Addr }, addressOverlap, "addresses", c)
	}
}

func checkCompressed(f *elf.File, compressed []*elf.Section, c *finding.Collector) {
	c.Each(f.Env, "decompressing", len(compressed), func(_, i int, c *finding.Collector) {
		_, err := compressed[i].Data()
		if _, over := errors.AsType[*work.OverBudget](err); over {
			c.Addf(tooLarge, "", compressed[i].Label, "%v", err)
		} else if errors.Is(err, errors.ErrUnsupported) {
			Report(c, unknownExtension, "", err)
		} else {
			Report(c, badCompression, "", err)
		}
	})
}

func checkSectionHeader(f *elf.File, s *elf.Section, c *finding.Collector) {
	// Nothing aligns the unloaded sections of firmware again, and Arm's linker gives .symtab the alignment 3.
	if s.Align&(s.Align-1) != 0 && (s.IsLoaded() || isConsumed(f)) {
		c.Addf(badSection, "", s.Label, "its alignment, %#x, is not a power of two", s.Align)
	}
	count := f.SectionTable.Count
	// Solaris gives sh_link special values from 0xff00 under SHF_LINK_ORDER.
	if uint64(s.Link) >= count && s.Flags&abi.SHF_LINK_ORDER == 0 {
		c.Addf(badSection, "", s.Label, "its sh_link is %d; the sections are 1 to %d", s.Link, count-1)
	}
	if s.Type != abi.SHT_GROUP {
		return
	}
	members := cursor.New(s.Label, s.Bytes(), f.Order)
	for members.U32(); members.Left() >= 4; { // the first word holds flags
		if member := members.U32(); member == 0 || uint64(member) >= count {
			c.Addf(badSection, "", s.Label, "the group holds section %d; the sections are 1 to %d", member, count-1)
		}
	}
}

// findOverlaps takes sections in order of their starts.
func findOverlaps(sections []*elf.Section, start func(*elf.Section) uint64, rule *finding.Rule, space string, c *finding.Collector) {
	var furthest *elf.Section
	end := func(s *elf.Section) uint64 { return start(s) + s.StoredSize }
	for _, s := range sections {
		if furthest != nil && start(s) < end(furthest) {
			c.Addf(rule, "", s.Label, "it has %s %#x to %#x, and %s has %#x to %#x", space, start(s), end(s), furthest.Label,
				start(furthest), end(furthest))
		}
		if furthest == nil || end(s) > end(furthest) {
			furthest = s
		}
	}
}

// isConsumed reports whether a linker or a loader will read the file, so that its tables must be as they expect.
func isConsumed(f *elf.File) bool { return f.IsObject() && f.IsFamiliar() || f.HasLoader() }
