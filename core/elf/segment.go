package elf

import (
	"cmp"
	abi "debug/elf"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

// Segment is a program header.
type Segment struct {
	Index                       int
	Type                        abi.ProgType
	Flags                       abi.ProgFlag
	Offset, Addr, PhysicalAddr  uint64
	FileSize, MemorySize, Align uint64
}

// Contains reports whether a range of memory lies within the segment.
func (s *Segment) Contains(addr, size uint64) bool {
	return within(addr, size, s.Addr, s.MemorySize)
}

// within reports whether one range lies in another, without overflowing.
func within(start, size, outerStart, outerSize uint64) bool {
	return start >= outerStart && start-outerStart <= outerSize && size <= outerSize-(start-outerStart)
}

// SegmentHeaderSize is the size of one program header.
func (h *Header) SegmentHeaderSize() uint64 { return 8 + 6*uint64(h.WordSize) }

func (f *File) readSegments() {
	entries, count := f.headerEntries("program headers", f.SegmentTable, f.SegmentHeaderSize(), maxSegments)
	c, word := cursor.New("program headers", entries, f.Order), f.WordSize
	f.Segments = make([]Segment, count)
	for i := range f.Segments {
		s := &f.Segments[i]
		s.Index, s.Type = i, abi.ProgType(c.U32())
		if word == 8 {
			s.Flags = abi.ProgFlag(c.U32())
		}
		s.Offset, s.Addr, s.PhysicalAddr = c.Uint(word), c.Uint(word), c.Uint(word)
		s.FileSize, s.MemorySize = c.Uint(word), c.Uint(word)
		if word == 4 {
			s.Flags = abi.ProgFlag(c.U32())
		}
		s.Align = c.Uint(word)
	}
}

// Segment returns the first segment of a type, or nil.
func (f *File) Segment(kind abi.ProgType) *Segment {
	for i := range f.Segments {
		if f.Segments[i].Type == kind {
			return &f.Segments[i]
		}
	}
	return nil
}

// LoadSegment returns the PT_LOAD that maps a range of memory, or nil.
func (f *File) LoadSegment(addr, size uint64) *Segment {
	after := sort.Search(len(f.loadSegments), func(i int) bool { return f.loadSegments[i].Addr > addr })
	if after == 0 || !f.furthestSegments[after-1].Contains(addr, size) {
		return nil
	}
	return f.furthestSegments[after-1]
}

// FileRange returns where the loader finds an address in the file, and how many
// bytes of its segment the file holds from there on.
func (f *File) FileRange(addr uint64) (offset, size uint64, ok bool) {
	s := f.LoadSegment(addr, 1)
	if s == nil || addr-s.Addr >= s.FileSize {
		return 0, 0, false
	}
	return s.Offset + (addr - s.Addr), s.FileSize - (addr - s.Addr), true
}

// Interpreter returns the path of the dynamic loader, or "".
func (f *File) Interpreter() string {
	s := f.Segment(abi.PT_INTERP)
	if s == nil || !source.Holds(f.Source, s.Offset, s.FileSize) || f.IsDebugFile() {
		return ""
	}
	path, _ := cursor.StringAt(f.Source.Slice(s.Offset, s.FileSize), 0)
	return path
}

func (f *File) indexSegments() {
	for i := range f.Segments {
		if f.Segments[i].Type == abi.PT_LOAD {
			f.loadSegments = append(f.loadSegments, &f.Segments[i])
		}
	}
	slices.SortStableFunc(f.loadSegments, func(a, b *Segment) int { return cmp.Compare(a.Addr, b.Addr) })
	var furthest *Segment
	for _, s := range f.loadSegments {
		if furthest == nil || !furthest.Contains(s.Addr, s.MemorySize) {
			furthest = s
		}
		f.furthestSegments = append(f.furthestSegments, furthest)
	}
}

// SectionsIn returns the sections whose memory lies in a segment.
func (f *File) SectionsIn(segment *Segment) (sections []*Section) {
	from := sort.Search(len(f.loaded), func(i int) bool { return f.loaded[i].Addr >= segment.Addr })
	for _, s := range f.loaded[from:] {
		if !segment.Contains(s.Addr, s.StoredSize) {
			break
		}
		if !s.Inferred && (segment.Type != abi.PT_TLS || s.IsTLS()) {
			sections = append(sections, s)
		}
	}
	if tbss := f.Section(".tbss"); tbss != nil && segment.Type == abi.PT_TLS {
		sections = append(sections, tbss)
	}
	return sections
}
