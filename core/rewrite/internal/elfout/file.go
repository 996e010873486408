// Package elfout builds the output file: its segments, sections, symbols and the loader's tables.
//
// The file is the input's loaded bytes, then new segments for code, tables and zeroed data, and then all that is not loaded.
// It is made in two steps. A Layout reserves every range, and Layout.Allocate then gives an Image, into which the contents are written.
package elfout

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/unwind"
)

// oldPrefix goes before the name of a section that has been superseded, and to which the program may still refer.
const oldPrefix = ".elfwright.old"

const minPageSize = 4096

// Layout is the plan of the output.
type Layout struct {
	// Notes tell the user what was dropped, or will not work as before.
	Notes []string

	in *input.File
	// file is the input, or its separate debug file.
	file     *elf.File
	segments []elf.Segment
	// loaded and unloaded are the sections, in the order of their headers.
	loaded, unloaded []*Section
	// sectionFor leads from the index of a section of the input to that of the output, or to nil if it is dropped.
	sectionFor   []*Section
	sectionNames *Section
	// debugLink is nil unless the output has a separate debug file.
	debugLink *Section
	// evicted are the sections that have given their place to the program headers.
	evicted []*Section
	// sharesSegment means that there is no program header to spare for the new tables, so they follow the new code in its segment.
	sharesSegment bool
	// shift is how much further into the file the input's bytes lie.
	shift uint64
	// size and end are the file's size and the end of its memory so far. loadedSize is where the last segment ends in the file.
	size, end, loadedSize uint64
	pageSize              uint64
}

// Section is a section of the output.
type Section struct {
	abi.SectionHeader
	index uint32
	// old is nil for one that is added.
	old *elf.Section
	// contents is joined and stored. It is nil for a section that is written in place.
	contents [][]byte
}

// NewSection returns a section of program data.
func NewSection(name string, flags abi.SectionFlag, alignment uint64, contents ...[]byte) *Section {
	s := &Section{SectionHeader: abi.SectionHeader{Name: name, Type: abi.SHT_PROGBITS, Flags: flags, Addralign: alignment}}
	s.setContents(contents...)
	return s
}

// copyOf returns a section with the header of an old one.
func copyOf(old *elf.Section) *Section {
	return &Section{old: old, SectionHeader: abi.SectionHeader{
		Name: old.Name, Type: old.Type, Flags: old.Flags, Addr: old.Addr, Offset: old.Offset, Size: old.StoredSize,
		Link: old.Link, Info: old.Info, Addralign: old.Align, Entsize: old.EntrySize,
	}}
}

func (s *Section) setContents(pieces ...[]byte) {
	s.contents, s.Size = pieces, 0
	for _, piece := range pieces {
		s.Size += uint64(len(piece))
	}
}

// NewLayout starts a layout with the input's sections, less those that would be stale,
// and makes room for the program headers of the new segments. hasData asks for one more, for AddZeroedData.
func NewLayout(in *input.File, hasData bool) (*Layout, error) {
	l := &Layout{in: in, file: in.ELF, segments: slices.Clone(in.ELF.Segments), pageSize: minPageSize}
	for _, s := range l.segments {
		if s.Type == abi.PT_LOAD {
			l.size, l.end, l.pageSize = max(l.size, s.Offset+s.FileSize), max(l.end, s.Addr+s.MemorySize), max(l.pageSize, s.Align)
		}
	}
	if l.keepSections(); mayBeInterpreter(in) {
		l.storeZeroedData()
	}
	newSegments := 2
	if hasData {
		newSegments++
	}
	if in.Frames != nil && in.ELF.Segment(abi.PT_GNU_EH_FRAME) == nil {
		newSegments++
	}
	return l, makeRoomForHeaders(l, newSegments)
}

// isStale reports whether a section that is not loaded describes the old code, and is of a kind that nothing updates.
func isStale(s *elf.Section) bool {
	return slices.ContainsFunc([]string{
		".stab", ".llvm_bb_addr_map", ".llvm_addrsig", ".stack_sizes", ".pseudo_probe", ".llvm.call-graph-profile",
	}, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) })
}

func (l *Layout) keepSections() {
	file := l.in.ELF
	isRelocations := map[*elf.Section]bool{}
	for _, t := range l.in.Relocations.Tables {
		isRelocations[t.Section] = true
	}
	var stale []string
	l.sectionFor = make([]*Section, len(file.Sections))
	for i := 1; i < len(file.Sections); i++ {
		old := &file.Sections[i]
		s := copyOf(old)
		switch {
		case old.IsLoaded():
			if l.loaded = append(l.loaded, s); old.Linked() != nil && !old.Linked().IsLoaded() {
				s.Link = 0 // GNU ld links a static program's .rela.plt to .symtab, which llvm-strip refuses
			}
		case isStale(old):
			stale = append(stale, old.Name)
			continue
		case isRelocations[old]:
			continue
		default:
			if l.unloaded = append(l.unloaded, s); old.HasBytes() {
				s.contents = [][]byte{file.Source.Slice(old.Offset, old.StoredSize)}
			}
		}
		l.sectionFor[i] = s
	}
	if len(stale) > 0 {
		l.Notes = append(l.Notes, "dropped, since they describe the old code: "+strings.Join(stale, " "))
	}
}

// mayBeInterpreter reports whether the kernel could load a file as another's dynamic loader: it is a library that starts by itself.
func mayBeInterpreter(in *input.File) bool {
	return !in.IsExecutable() && in.ELF.Entry != 0 && in.ELF.Interpreter() == "" && !in.ELF.Dynamic().Has(abi.DT_NEEDED)
}

// storeZeroedData puts the zeros of the last segment into the file. When Linux before 6.7 loads an interpreter, it zeroes
// memory only at the end of its last segment, and that is about to be a new one. The sections change type, or strip would undo this.
func (l *Layout) storeZeroedData() {
	const largest = 16 << 20 // the loaders of glibc, musl and bionic have less than a hundredth of this
	last := &l.segments[l.lastLoad()]
	if last.Offset+last.FileSize != l.size || last.MemorySize-last.FileSize > largest {
		return
	}
	// glibc's loader allocates from the rest of the last page, which it expects to be zero too.
	last.FileSize, l.size = last.MemorySize, elf.AlignUp(last.Offset+last.MemorySize, l.pageSize)
	for _, s := range l.loaded {
		if s.Type == abi.SHT_NOBITS && !s.old.IsTLS() && last.Contains(s.Addr, s.Size) {
			s.Type, s.Offset = abi.SHT_PROGBITS, last.Offset+s.Addr-last.Addr
		}
	}
}

// End is the address after all that has been laid out so far.
func (l *Layout) End() uint64 { return l.end }

// openSegment starts a segment on a new page. Its offset and its address agree modulo the page size, so the file needs no padding.
func (l *Layout) openSegment(flags abi.ProgFlag, alignment uint64) {
	pageSize := max(l.pageSize, alignment)
	l.size = elf.AlignUp(l.size, alignment)
	l.end = elf.AlignUp(l.end, pageSize) + l.size%pageSize
	segment := elf.Segment{Type: abi.PT_LOAD, Flags: flags, Offset: l.size, Addr: l.end, PhysicalAddr: l.end, Align: pageSize}
	l.segments = slices.Insert(l.segments, l.lastLoad()+1, segment)
}

func (l *Layout) lastLoad() int {
	last := len(l.segments) - 1
	for l.segments[last].Type != abi.PT_LOAD {
		last--
	}
	return last
}

func isExecuteOnly(f *elf.File) bool {
	return slices.ContainsFunc(f.Segments, func(s elf.Segment) bool { return s.Type == abi.PT_LOAD && s.Flags == abi.PF_X })
}

// OpenCodeSegment starts the segment of the new code, which may be read only if the old code may be.
func (l *Layout) OpenCodeSegment(alignment uint64) {
	if isExecuteOnly(l.in.ELF) {
		l.openSegment(abi.PF_X, alignment)
	} else {
		l.openSegment(abi.PF_R|abi.PF_X, alignment)
	}
	l.padPastZeroedData(alignment)
}

// padPastZeroedData keeps the new code away from the file offsets that .bss would have if it were stored. perf looks symbols up by
// file offset, those of variables too, so it would give their names to the code. The padding is a section, or strip would remove it.
func (l *Layout) padPastZeroedData(alignment uint64) {
	const largest = 32 << 20
	var size uint64
	for _, s := range l.segments {
		if end := s.Offset + s.MemorySize; s.Type == abi.PT_LOAD && end > l.size {
			size = max(size, end-l.size)
		}
	}
	if size > largest {
		l.Notes = append(l.Notes, fmt.Sprintf(
			"perf may name the new code after variables in .bss: preventing that takes %d bytes of padding, and the limit is %d", size, largest))
	} else if size > 0 {
		l.Append(NewSection(".elfwright.bss_padding", abi.SHF_ALLOC, 1, make([]byte, elf.AlignUp(size, alignment))))
	}
}

// OpenTableSegment starts the read-only segment. The loader's tables that have lost their places come first.
func (l *Layout) OpenTableSegment(words Words) {
	if !l.sharesSegment {
		l.openSegment(abi.PF_R, 16)
	}
	for _, s := range slices.Concat(l.evicted, repackAndroid(l, words)) {
		l.Append(s)
	}
}

// CloseTableSegment ends the read-only segment. It gets a byte of padding if it is empty, since strip would drop it. That of an interpreter
// is padded to the end of a page, since Linux before 6.7 writes zeros to the rest of the last page, and fails if it is read-only.
func (l *Layout) CloseTableSegment() {
	padding := uint64(0)
	if l.segments[l.lastLoad()].MemorySize == 0 {
		padding = 1
	}
	if mayBeInterpreter(l.in) {
		padding = elf.AlignUp(l.end+padding, l.pageSize) - l.end
	}
	if padding > 0 {
		l.Append(NewSection(".elfwright.padding", abi.SHF_ALLOC, 1, make([]byte, padding)))
	}
	followSections(l)
	l.loadedSize = l.size
}

// Append puts a section at the end of the open segment.
func (l *Layout) Append(s *Section) { l.AppendAt(s, l.end) }

// AppendAt is Append, at the first suitable address from one on.
func (l *Layout) AppendAt(s *Section, from uint64) {
	segment := &l.segments[l.lastLoad()]
	s.Addr = elf.AlignUp(from, s.Addralign)
	s.Offset, l.end = segment.Offset+s.Addr-segment.Addr, s.Addr+s.Size
	if segment.MemorySize = l.end - segment.Addr; s.Type != abi.SHT_NOBITS {
		segment.FileSize, l.size = segment.MemorySize, s.Offset+s.Size
	}
	l.loaded = append(slices.DeleteFunc(l.loaded, func(other *Section) bool { return other == s }), s)
}

// Supersede appends a table in the place of any section of its name, and of any segment of a type, which may be PT_NULL.
// A table without data only hides those. The old section stays, since a static program registers its .eh_frame by address.
func (l *Layout) Supersede(table unwind.Section, kind abi.ProgType) {
	s := NewSection(table.Name, abi.SHF_ALLOC, 4, table.Data)
	if old := l.in.ELF.Section(table.Name); old != nil && old.IsLoaded() {
		superseded := l.sectionFor[old.Index]
		s.Type, superseded.Type, superseded.Name = old.Type, abi.SHT_PROGBITS, oldPrefix+old.Name
	}
	if s.Size > 0 {
		l.AppendAt(s, table.Address)
	}
	if kind == abi.PT_NULL {
		return
	}
	if l.segments = slices.DeleteFunc(l.segments, func(s elf.Segment) bool { return s.Type == kind }); s.Size > 0 {
		l.segments = append(l.segments, elf.Segment{
			Type: kind, Flags: abi.PF_R, Offset: s.Offset, Addr: s.Addr, PhysicalAddr: s.Addr,
			FileSize: s.Size, MemorySize: s.Size, Align: 4,
		})
	}
}

// AddZeroedData adds a writable segment of one section that takes no room in the file, and returns its address.
func (l *Layout) AddZeroedData(name string, size, alignment uint64) uint64 {
	data := NewSection(name, abi.SHF_ALLOC|abi.SHF_WRITE, max(alignment, 1))
	data.Type, data.Size = abi.SHT_NOBITS, size
	l.openSegment(abi.PF_R|abi.PF_W, 1)
	l.Append(data)
	return data.Addr
}

// maxSpan is the reach of x86-64's PC-relative fields, and on any machine that of .eh_frame_hdr's.
const maxSpan = 1 << 31

// CheckSpan fails if the end of the layout is too far from the start of the file.
func (l *Layout) CheckSpan() error {
	if span := l.end - l.in.Base(); span > maxSpan {
		return fmt.Errorf("with the new code, which follows .bss, it would span %d bytes of memory, and the limit is %d", span, maxSpan)
	}
	return nil
}

// Replace gives one of the input's sections that is not loaded new contents.
func (l *Layout) Replace(old *elf.Section, pieces [][]byte) {
	l.sectionFor[old.Index].setContents(pieces...)
}

// Drop leaves out one of the input's sections that is not loaded.
func (l *Layout) Drop(old *elf.Section) {
	l.sectionFor[old.Index] = nil
	l.unloaded = slices.DeleteFunc(l.unloaded, func(s *Section) bool { return s.old == old })
}

// AddUnloaded adds a section that is not loaded.
func (l *Layout) AddUnloaded(name string, pieces ...[]byte) {
	l.unloaded = append(l.unloaded, NewSection(name, 0, 1, pieces...))
}
