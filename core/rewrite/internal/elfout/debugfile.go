package elfout

import (
	abi "debug/elf"
	"hash/crc32"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
)

const (
	debugLinkSection = ".gnu_debuglink"
	checksumSize     = 4
)

// AddDebugLink makes the output name a separate debug file. Image.WriteDebugFile fills in its checksum.
func (l *Layout) AddDebugLink(name string) {
	link := append([]byte(name), make([]byte, elf.AlignUp(uint64(len(name))+1, checksumSize)-uint64(len(name))+checksumSize)...)
	if old := l.in.ELF.Section(debugLinkSection); old != nil && !old.IsLoaded() {
		l.Drop(old)
	}
	l.debugLink = NewSection(debugLinkSection, 0, checksumSize, link)
	l.unloaded = append(l.unloaded, l.debugLink)
}

// DebugLayout starts the layout of the output's separate debug file, from that of the input's. As after
// `objcopy --only-keep-debug`, it has the output's segments and loaded sections, of which only the notes have contents.
func (m *Image) DebugLayout(old *elf.File) *Layout {
	l := &Layout{in: m.in, file: old, segments: slices.Clone(m.layout.segments), sectionFor: make([]*Section, len(old.Sections))}
	l.size = uint64(old.HeaderSize()) + uint64(len(l.segments))*old.SegmentHeaderSize()
	for _, section := range m.layout.loaded {
		s := &Section{SectionHeader: section.SectionHeader}
		s.Flags, s.Link, s.Info, s.Offset = s.Flags&^abi.SHF_INFO_LINK, 0, 0, l.size
		if s.Type == abi.SHT_NOTE {
			s.setContents(m.Bytes[section.Offset:][:section.Size])
			s.Offset = elf.AlignUp(l.size, min(s.Addralign, minPageSize))
			l.size = s.Offset + s.Size
		} else {
			s.Type = abi.SHT_NOBITS
		}
		if l.loaded = append(l.loaded, s); section.old != nil {
			if same := old.Section(section.old.Name); same != nil && same.IsLoaded() {
				l.sectionFor[same.Index] = s
			}
		}
	}
	for i := range l.segments {
		l.emptySegment(&l.segments[i])
	}
	for i := 1; i < len(old.Sections); i++ {
		s := &old.Sections[i]
		isRelocations := s.Type == abi.SHT_RELA || s.Type == abi.SHT_REL
		if !s.IsLoaded() && s.HasBytes() && !isStale(s) && !isRelocations && s.Name != debugLinkSection {
			l.sectionFor[i] = copyOf(s)
			l.sectionFor[i].contents = [][]byte{old.Source.Slice(s.Offset, s.StoredSize)}
			l.unloaded = append(l.unloaded, l.sectionFor[i])
		}
	}
	return l
}

// emptySegment leaves a segment its place in memory. In the debug file, only the headers and the notes are in any.
func (l *Layout) emptySegment(segment *elf.Segment) {
	first := slices.IndexFunc(l.loaded, func(s *Section) bool { return s.Type == abi.SHT_NOTE && s.Addr == segment.Addr })
	if (segment.Type == abi.PT_NOTE || segment.Type == abi.PT_GNU_PROPERTY) && first >= 0 {
		segment.Offset = l.loaded[first].Offset
	} else if segment.Type == abi.PT_LOAD && segment.Offset == 0 {
		segment.FileSize = min(segment.FileSize, l.size)
	} else {
		segment.Offset, segment.FileSize = segment.Addr%max(segment.Align, 1), 0
	}
}

// WriteDebugFile finishes a layout that DebugLayout has started, and gives the output's link its checksum.
func (m *Image) WriteDebugFile(l *Layout, moves *place.Map, code Code, entry uint64) []byte {
	l.placeUnloaded(moves, code)
	debug := &Image{make([]byte, l.size), m.in, l}
	debug.copySections()
	debug.WriteHeaders(entry)
	link := m.layout.debugLink
	m.in.ELF.Order.Put(m.Bytes[link.Offset+link.Size-checksumSize:][:checksumSize], uint64(crc32.ChecksumIEEE(debug.Bytes)))
	return debug.Bytes
}
