package elfout

import (
	abi "debug/elf"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
)

// makeRoomForHeaders lets the program headers grow where they are. GNU strip and eu-strip lay a file out again
// on the assumption that they follow the file header, and break one that has them anywhere else.
// The tables after them give way: only the dynamic table and other program headers say where those are.
func makeRoomForHeaders(l *Layout, newSegments int) error {
	const lowestMappable = 64 << 10
	file := l.in.ELF
	first := file.Segment(abi.PT_LOAD)
	if first.Offset != 0 || file.SegmentTable.Offset != uint64(file.HeaderSize()) {
		return errors.New("its program headers are not at the start of its first segment")
	}
	endWith := func(count int) uint64 {
		return uint64(file.HeaderSize()) + uint64(len(l.segments)+count)*file.SegmentHeaderSize()
	}
	clearsFor := func(count int) bool { return evictUpTo(l, endWith(count), true) || evictUpTo(l, endWith(count), false) }
	if clearsFor(newSegments) {
		return nil
	} else if shift := elf.AlignUp(endWith(newSegments), l.pageSize); l.in.IsFixed && first.Addr >= shift+lowestMappable {
		growDownwards(l, shift)
		return nil
	}
	fitting := newSegments - 1
	for fitting > 0 && !clearsFor(fitting) {
		fitting--
	}
	return doWithoutHeaders(l, newSegments-fitting)
}

// evictUpTo clears the file up to an offset, if it can. With slide, the interpreter's name and the
// notes only move up, and so stay in the first page, where a core dump keeps the build id.
func evictUpTo(l *Layout, end uint64, slide bool) bool {
	file := l.in.ELF
	first := file.Segment(abi.PT_LOAD)
	var evicted []*elf.Section
	slid := map[*elf.Section]uint64{}
	for _, s := range file.Loaded() {
		// Notes that share a program header have to stay together.
		followsNote := len(evicted) > 0 && evicted[len(evicted)-1].Type == abi.SHT_NOTE && s.Type == abi.SHT_NOTE
		isSmall := s.Type == abi.SHT_NOTE || s.Name == ".interp"
		switch {
		case !s.HasBytes() && !s.IsTLS() && s.Addr-first.Addr < end: // patchelf puts zeroed sections there
			return false
		case !s.HasBytes() || s.Offset >= end && !followsNote:
		case isSmall && slide:
			slid[s] = elf.AlignUp(end, s.Align)
			end = slid[s] + s.StoredSize
		case isSmall || isFoundByTag(file, s):
			evicted = append(evicted, s)
		default:
			return false
		}
	}
	if end > first.FileSize && !growFirstSegment(l, end) {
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

// growFirstSegment extends the first segment into the padding that follows it, and reports whether there is enough.
func growFirstSegment(l *Layout, size uint64) bool {
	first := &l.segments[l.in.ELF.Segment(abi.PT_LOAD).Index]
	isInTheWay := func(s elf.Segment) bool {
		return s.Type == abi.PT_LOAD && s.Index != first.Index && (s.Offset < size || s.Addr&^(l.pageSize-1) < first.Addr+size)
	}
	if first.MemorySize != first.FileSize || size > l.size || slices.ContainsFunc(l.segments, isInTheWay) {
		return false
	}
	first.FileSize, first.MemorySize = size, size
	return true
}

// isFoundByTag reports whether a section is a table that the loader finds by a tag of its own, and reads by itself.
func isFoundByTag(file *elf.File, s *elf.Section) bool {
	spansMore := func(t elf.DynamicTable) bool {
		return t.Addr < s.End() && s.Addr < t.Addr+t.Size && (t.Addr != s.Addr || t.Size > s.StoredSize)
	}
	return !slices.ContainsFunc(file.DynamicTables(), spansMore) &&
		slices.ContainsFunc(file.Dynamic().Entries, func(e elf.DynamicEntry) bool { return taggedSection(file, e) == s })
}

// growDownwards puts new headers below the old, for a static executable, whose code knows where its first tables are.
// Its C library may look for the headers by __ehdr_start, so the old file header stays, as a section, and leads back to them.
func growDownwards(l *Layout, shift uint64) {
	first := l.in.ELF.Segment(abi.PT_LOAD)
	for i := range l.segments {
		if s := &l.segments[i]; s.Index == first.Index {
			s.Addr, s.PhysicalAddr, s.FileSize, s.MemorySize = s.Addr-shift, s.PhysicalAddr-shift, s.FileSize+shift, s.MemorySize+shift
		} else if s.MemorySize > 0 {
			s.Offset += shift
		}
	}
	header := NewSection(oldPrefix+".header", abi.SHF_ALLOC, 8)
	header.Addr, header.Size = first.Addr, uint64(l.in.ELF.HeaderSize())
	l.loaded, l.size, l.shift = slices.Insert(l.loaded, 0, header), l.size+shift, shift
	for _, s := range l.loaded {
		s.Offset += shift
	}
}

// doWithoutHeaders saves some program headers where code or constants follow them closely, as after GNU ld's --rosegment. The
// notes give up theirs, and stay as sections. Before that of the build id has to go, the new tables join the new code's segment.
func doWithoutHeaders(l *Layout, needed int) error {
	before := len(l.segments)
	notes, _ := l.in.ELF.Notes()
	dropNotes := func(mayHoldID bool) {
		l.segments = slices.DeleteFunc(l.segments, func(s elf.Segment) bool {
			holdsID := slices.ContainsFunc(notes, func(n elf.Note) bool { return isBuildID(n) && n.Section.Addr-s.Addr < s.MemorySize })
			if s.Type != abi.PT_NOTE || needed == 0 || holdsID && !mayHoldID {
				return false
			}
			needed--
			return true
		})
	}
	if dropNotes(false); needed > 0 && !isExecuteOnly(l.in.ELF) {
		l.sharesSegment, needed = true, needed-1
	}
	if dropNotes(true); needed > 0 {
		return errors.New("nothing that follows its program headers can move to make room for more, and too few of them can be spared")
	}
	if len(l.segments) < before {
		l.Notes = append(l.Notes,
			"there is no room for more program headers, so some PT_NOTE headers were reused; those notes are now only sections")
	}
	return nil
}

// followSections moves the segments that only point at sections along with those.
func followSections(l *Layout) {
	for i := range l.segments {
		segment := &l.segments[i]
		if segment.Type != abi.PT_INTERP && segment.Type != abi.PT_NOTE && segment.Type != abi.PT_GNU_PROPERTY {
			continue
		}
		if members := l.in.ELF.SectionsIn(segment); len(members) > 0 {
			first, last := l.sectionFor[members[0].Index], l.sectionFor[members[len(members)-1].Index]
			segment.Offset, segment.Addr, segment.PhysicalAddr = first.Offset, first.Addr, first.Addr
			segment.FileSize = last.Addr + last.Size - first.Addr
			segment.MemorySize = segment.FileSize
		}
	}
}
