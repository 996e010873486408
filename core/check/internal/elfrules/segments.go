package elfrules

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/source"
)

func segmentName(f *elf.File, s *elf.Segment) string {
	return fmt.Sprintf("segment %d (%s)", s.Index, elf.SegmentTypeName(f.Machine, s.Type))
}

func segmentIsCut(f *elf.File, s *elf.Segment) bool {
	return s.FileSize > 0 && s.Type != abi.PT_NULL && !source.Holds(f.Source, s.Offset, s.FileSize)
}

// isQualcommFirmware goes by the first segment, which holds the headers and says so in the vendor's flags.
func isQualcommFirmware(f *elf.File) bool {
	const holdsHeaders = 7 << 24
	return len(f.Segments) >= 2 && f.Segments[0].Type == abi.PT_NULL && f.Segments[0].Flags&holdsHeaders == holdsHeaders
}

// isSplitFirmware recognises the .mdt or .b00 file of Qualcomm's firmware. It holds only the headers, and perhaps the second
// segment, which is the hashes. Linux's mdt_loader reads the others from files of their own.
func isSplitFirmware(f *elf.File) bool {
	if !isQualcommFirmware(f) {
		return false
	}
	return f.Source.Size() == f.Segments[0].FileSize || f.Source.Size() == f.Segments[0].FileSize+f.Segments[1].FileSize
}

// smallestPage is the unit in which any system maps files.
const smallestPage = 0x1000

func checkSegments(f *elf.File, c *finding.Collector) {
	if isSplitFirmware(f) {
		c.Addf(unknownExtension, "", "program headers", "this is the header of Qualcomm firmware, whose segments are in other files")
		return
	}
	mapped := f.HasLoader()
	var previous *elf.Segment
	for i := range f.Segments {
		s := &f.Segments[i]
		name := func() string { return segmentName(f, s) }
		if segmentIsCut(f, s) {
			c.Addf(truncated, "", name(), "%#x bytes at offset %#x run past the end of the file, %#x",
				s.FileSize, s.Offset, f.Source.Size())
		}
		if !f.IsFamiliar() {
			continue
		}
		if s.FileSize > s.MemorySize && (s.Type == abi.PT_LOAD || s.Type == abi.PT_TLS) {
			c.Addf(badSegment, "", name(), "it has %#x bytes in the file, and only %#x in memory", s.FileSize, s.MemorySize)
		}
		if s.Type != abi.PT_LOAD {
			checkInnerSegment(f, s, c)
			continue
		} else if !mapped || s.MemorySize == 0 {
			continue
		}
		if unit := min(max(s.Align, 1), smallestPage); s.FileSize > 0 && s.Addr%unit != s.Offset%unit {
			c.Addf(badSegment, "", name(), "its address, %#x, and its offset, %#x, differ modulo %#x", s.Addr, s.Offset, unit)
		}
		if previous != nil && s.Addr < previous.Addr+previous.MemorySize && f.Segment(abi.PT_DYNAMIC) != nil {
			c.Addf(badSegment, "", name(), "it starts at %#x, before the end of segment %d, %#x", s.Addr, previous.Index,
				previous.Addr+previous.MemorySize)
		}
		previous = s
	}
	if f.Type == abi.ET_CORE || !f.IsFamiliar() || len(f.Segments) < int(f.SegmentTable.Count) {
		return
	}
	if f.Segment(abi.PT_LOAD) == nil && (f.Type == abi.ET_EXEC || f.Type == abi.ET_DYN) {
		c.Addf(badSegment, "", "program headers", "there are %d, and none is PT_LOAD", len(f.Segments))
		return
	}
	if mapped && (f.Type == abi.ET_EXEC || f.Entry != 0 && f.Interpreter() != "") {
		checkCodePointer(f, "e_entry", f.Entry, c)
	}
	for _, s := range f.Loaded() {
		if !s.Inferred {
			checkMapping(f, s, mapped, c)
		}
	}
}

// checkInnerSegment examines a segment that points the loader at something within a loadable one.
func checkInnerSegment(f *elf.File, s *elf.Segment, c *finding.Collector) {
	var section *elf.Section
	switch s.Type {
	case abi.PT_DYNAMIC:
		section = f.SectionOfType(abi.SHT_DYNAMIC)
	case abi.PT_GNU_EH_FRAME:
		section = f.Section(".eh_frame_hdr")
	case abi.PT_PHDR:
		if s.Addr == 0 && !f.NeedsDynamicLoader() { // a linker script has left the headers out of the image
			return
		}
	case abi.PT_TLS:
	default:
		return
	}
	name := func() string { return segmentName(f, s) }
	if offset, stored, _ := f.FileRange(s.Addr); s.FileSize > stored {
		c.Addf(badSegment, "", name(), "it has %#x bytes at %#x, and the loadable segments map only %#x from the file there", s.FileSize,
			s.Addr, stored)
	} else if s.FileSize > 0 && s.Type == abi.PT_PHDR && offset != f.SegmentTable.Offset {
		c.Addf(badSegment, "", name(), "its address, %#x, maps offset %#x, but the program headers are at %#x", s.Addr, offset,
			f.SegmentTable.Offset)
	} else if s.FileSize > 0 && offset != s.Offset {
		c.Addf(badSegment, "", name(), "its offset is %#x, but its address, %#x, maps offset %#x", s.Offset, s.Addr, offset)
	} else if s.FileSize > 0 && section != nil && section.Addr != s.Addr {
		c.Addf(sectionSegment, "", name(), "it is at %#x, but %s is at %#x", s.Addr, section.Label, section.Addr)
	}
}

func checkCodePointer(f *elf.File, name string, addr uint64, c *finding.Collector) {
	// With function descriptors the pointer is to data. A missing _init leaves its tag 0.
	s := f.LoadSegment(addr, 1)
	if s == nil && !f.NeedsDynamicLoader() {
		s = f.PhysicalSegment(addr) // firmware starts before it turns paging on
	}
	if (s == nil || s.Flags&abi.PF_X == 0) && f.Section(".opd") == nil && (addr != 0 || name == "e_entry") {
		c.Addf(badEntry, "", name, "it is %#x, which is in no executable segment", addr)
	}
}

func checkMapping(f *elf.File, s *elf.Section, mapped bool, c *finding.Collector) {
	segment := f.LoadSegment(s.Addr, s.StoredSize)
	if segment == nil && (mapped || s.HasBytes()) {
		c.Addf(sectionSegment, "", s.Label, "it is %#x to %#x, which is not entirely inside one loadable segment", s.Addr, s.End())
	}
	// Without a loader, overlays share addresses and nothing enforces permissions.
	if segment == nil || !mapped {
		return
	}
	name, into := func() string { return segmentName(f, segment) }, s.Addr-segment.Addr
	switch {
	case s.HasBytes() && into+s.StoredSize > segment.FileSize:
		c.Addf(sectionSegment, "", s.Label, "it ends at %#x, but %s is read from the file only up to %#x", s.End(), name(),
			segment.Addr+segment.FileSize)
	case s.HasBytes() && s.Offset != segment.Offset+into:
		c.Addf(sectionSegment, "", s.Label, "its offset is %#x, but %s maps offset %#x at its address, %#x", s.Offset, name(),
			segment.Offset+into, s.Addr)
	case s.IsCode() && segment.Flags&abi.PF_X == 0:
		c.Addf(sectionSegment, "", s.Label, "it is code, but %s is not executable", name())
	case s.Flags&abi.SHF_WRITE != 0 && segment.Flags&abi.PF_W == 0 && f.Dynamic().Has(abi.DT_NEEDED):
		c.Addf(sectionSegment, "", s.Label, "it is writable, but %s is not", name())
	}
}
