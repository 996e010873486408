package rewrite

import (
	abi "debug/elf"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
)

// makeRoomForSegments lets the program headers grow where they are. GNU strip and eu-strip lay a file out again
// on the assumption that they follow the file header, and break one that has them anywhere else.
// The tables after them give way: only the dynamic table and other program headers say where those are.
func (l *link) makeRoomForSegments() error {
	count := len(l.segments) + 2
	if l.layout.DataSize > 0 {
		count++
	}
	if l.frames != nil && l.file.Segment(abi.PT_GNU_EH_FRAME) == nil {
		count++
	}
	first, end := l.file.Segment(loadType), uint64(l.file.HeaderSize())+uint64(count)*l.file.SegmentHeaderSize()
	if first.Offset != 0 || l.file.SegmentTable.Offset != uint64(l.file.HeaderSize()) {
		return errors.New("cannot be rewritten: its program headers are not at the start of its first segment")
	}
	if l.evict(end, true) || l.evict(end, false) {
		return nil
	}
	const lowestMappable = 64 << 10
	if l.shift = elf.AlignUp(end, l.pageSize); !l.isFixed || first.Addr < l.shift+lowestMappable {
		l.shift = 0
		return l.spareSegments(count - len(l.segments))
	}
	l.growDownwards(first)
	return nil
}

// spareSegments does without more program headers where code follows them, as after GNU ld's --rosegment. The notes
// give up theirs, and stay as sections. Before that of the build id has to go, the new tables join the new code.
func (l *link) spareSegments(needed int) error {
	notes, _ := l.file.Notes()
	dropNotes := func(mayHoldID bool) {
		l.segments = slices.DeleteFunc(l.segments, func(s elf.Segment) bool {
			holdsID := slices.ContainsFunc(notes, func(n elf.Note) bool {
				return n.Owner == "GNU" && n.Type == elf.NoteBuildID && n.Section != nil && n.Section.Addr-s.Addr < s.MemorySize
			})
			if s.Type != abi.PT_NOTE || needed == 0 || holdsID && !mayHoldID {
				return false
			}
			needed--
			return true
		})
	}
	if dropNotes(false); needed > 0 && !l.isExecuteOnly() {
		l.sharesSegment, needed = true, needed-1
	}
	if dropNotes(true); needed > 0 {
		return errors.New("cannot be rewritten: nothing that follows its program headers can move to make room for more, and too few of them can be spared")
	}
	l.notes = append(l.notes, "code follows the program headers, so some notes have given theirs to the new segments, and are now only sections")
	return nil
}

// evict clears the file up to an offset, if it can. With slide, the interpreter's name and the
// notes only move up, and so stay in the first page, where a core dump keeps the build id.
func (l *link) evict(end uint64, slide bool) bool {
	first := l.file.Segment(loadType)
	var evicted []*elf.Section
	slid := map[*elf.Section]uint64{}
	for _, s := range l.file.Loaded() {
		followsNote := len(evicted) > 0 && evicted[len(evicted)-1].Type == abi.SHT_NOTE && s.Type == abi.SHT_NOTE
		isSmall := s.Type == abi.SHT_NOTE || s.Name == ".interp"
		switch {
		case !s.HasBytes() || s.Offset >= end && !followsNote:
		case isSmall && slide:
			slid[s] = elf.AlignUp(end, s.Align)
			end = slid[s] + s.StoredSize
		case isSmall || l.isTagged(s):
			evicted = append(evicted, s)
		default:
			return false
		}
	}
	if end > first.FileSize {
		return false
	}
	for _, old := range evicted {
		s := l.sectionFor[old.Index]
		s.contents, l.evicted = [][]byte{old.Bytes()}, append(l.evicted, s)
	}
	for old, offset := range slid {
		s := l.sectionFor[old.Index]
		s.contents, s.Offset, s.Addr = [][]byte{old.Bytes()}, offset, first.Addr+offset
	}
	return true
}

// taggedSection returns the loader's table that an entry of the dynamic table points to, or nil.
func (l *link) taggedSection(e elf.DynamicEntry) *elf.Section {
	tags := []abi.DynTag{
		abi.DT_SYMTAB, abi.DT_STRTAB, abi.DT_HASH, abi.DT_GNU_HASH, abi.DT_VERSYM, abi.DT_VERDEF, abi.DT_VERNEED,
		abi.DT_RELA, abi.DT_JMPREL, elf.TagRELR, elf.TagAndroidRELA, elf.TagAndroidRELR,
	}
	if s := l.file.SectionAt(e.Value); slices.Contains(tags, e.Tag) && s != nil && s.Addr == e.Value {
		return s
	}
	return nil
}

// isTagged reports whether a section is a table that the loader finds by its own tag, and reads by itself.
func (l *link) isTagged(s *elf.Section) bool {
	spansMore := func(t elf.DynamicTable) bool {
		return t.Addr < s.End() && s.Addr < t.Addr+t.Size && (t.Addr != s.Addr || t.Size > s.StoredSize)
	}
	return !slices.ContainsFunc(l.file.DynamicTables(), spansMore) &&
		slices.ContainsFunc(l.file.Dynamic().Entries, func(e elf.DynamicEntry) bool { return l.taggedSection(e) == s })
}

// growDownwards puts new headers below the old, for a static executable, whose code knows where its first tables are.
// Its C library may look for them by __ehdr_start, so the old file header stays, as a section, and leads back to them.
func (l *link) growDownwards(first *elf.Segment) {
	for i := range l.segments {
		switch s := &l.segments[i]; {
		case s.Index == first.Index:
			s.Addr, s.PhysicalAddr, s.FileSize, s.MemorySize = s.Addr-l.shift, s.PhysicalAddr-l.shift, s.FileSize+l.shift, s.MemorySize+l.shift
		case s.MemorySize > 0:
			s.Offset += l.shift
		}
	}
	headers := newSection(oldPrefix+".header", abi.SHF_ALLOC, 8, nil)
	headers.Addr, headers.Size = first.Addr, uint64(l.file.HeaderSize())
	l.loaded, l.size = slices.Insert(l.loaded, 0, headers), l.size+l.shift
	for _, s := range l.loaded {
		s.Offset += l.shift
	}
}

// followSections moves the segments that only point at sections along with those.
func (l *link) followSections() {
	for i := range l.segments {
		segment := &l.segments[i]
		if segment.Type != abi.PT_INTERP && segment.Type != abi.PT_NOTE && segment.Type != abi.PT_GNU_PROPERTY {
			continue
		}
		if members := l.file.SectionsIn(segment); len(members) > 0 {
			first, last := l.sectionFor[members[0].Index], l.sectionFor[members[len(members)-1].Index]
			segment.Offset, segment.Addr, segment.PhysicalAddr = first.Offset, first.Addr, first.Addr
			segment.FileSize = last.Addr + last.Size - first.Addr
			segment.MemorySize = segment.FileSize
		}
	}
}

// put appends numbers, each after its size.
func (l *link) put(b []byte, sizesAndValues ...uint64) []byte {
	for pair := range slices.Chunk(sizesAndValues, 2) {
		b = l.file.Order.Append(b, int(pair[0]), pair[1])
	}
	return b
}

func (l *link) writeHeaders() error {
	const entryOffset, segmentTableOffset = 24, 32
	f, sections := l.file, slices.Concat(l.loaded, l.unloaded)
	sectionTable, entry := l.size-uint64(1+len(sections))*f.SectionHeaderSize(), l.pointerTo(f.Entry)
	if l.layout.Hooks && l.HooksEntry() {
		entry = l.added[AddedCode]
	}
	b := l.put(append(l.bytes[:0], f.Source.Slice(0, entryOffset)...),
		8, entry, 8, f.SegmentTable.Offset, 8, sectionTable, 4, uint64(f.Flags), 2, uint64(f.HeaderSize()),
		2, f.SegmentHeaderSize(), 2, uint64(len(l.segments)), 2, f.SectionHeaderSize(), 2, uint64(1+len(sections)), 2, uint64(l.names.index))
	if l.shift != 0 {
		copy(l.bytes[l.shift:], b)
		f.Order.Put(l.bytes[l.shift+segmentTableOffset:][:8], f.SegmentTable.Offset-l.shift)
	}
	for _, s := range l.segments {
		if s.Type == abi.PT_PHDR {
			s.Offset, s.Addr, s.FileSize = f.SegmentTable.Offset, s.Addr-l.shift, uint64(len(l.segments))*f.SegmentHeaderSize()
			s.PhysicalAddr, s.MemorySize = s.Addr, s.FileSize
		}
		b = l.put(b, 4, uint64(s.Type), 4, uint64(s.Flags), 8, s.Offset, 8, s.Addr, 8, s.PhysicalAddr, 8, s.FileSize, 8, s.MemorySize, 8, s.Align)
	}
	b, name := l.bytes[sectionTable+f.SectionHeaderSize():][:0], 1
	for _, s := range sections {
		info := s.Info
		if s.Flags&abi.SHF_INFO_LINK != 0 || s.Type == abi.SHT_RELA || s.Type == abi.SHT_REL {
			info = l.newIndex(info)
		}
		b = l.put(b, 4, uint64(name), 4, uint64(s.Type), 8, uint64(s.Flags), 8, s.Addr, 8, s.Offset, 8, s.Size,
			4, uint64(l.newIndex(s.Link)), 4, uint64(info), 8, s.Addralign, 8, s.Entsize)
		name += len(s.Name) + 1
	}
	return nil
}

func (l *link) newIndex(old uint32) uint32 {
	if int(old) < len(l.sectionFor) && l.sectionFor[old] != nil {
		return l.sectionFor[old].index
	}
	return 0
}
