package rewrite

import (
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
)

// The sections that are added.
const (
	codeName       = ".elfwright.text"
	startName      = ".elfwright.start"
	tablesName     = ".elfwright.tables"
	constantsName  = ".elfwright.rodata"
	exceptionsName = ".elfwright.gcc_except_table"
	dataName       = ".elfwright.bss"
	// oldPrefix goes before the name of a section that has been superseded, and to which the program may still refer.
	oldPrefix = ".elfwright.old"

	maxNewSections = 64
	loadType       = abi.PT_LOAD
)

// image is the output file. Every range is reserved before any is written.
// It is the input's loaded bytes, segments for new code, tables and zeroed data, and then all that is not loaded.
type image struct {
	bytes    []byte
	segments []elf.Segment
	// loaded and unloaded are the sections, in the order of their headers.
	loaded, unloaded []*section
	// sectionFor leads from the index of a section of the input to its new self, or to nil if it is dropped.
	sectionFor             []*section
	text, start, constants *section
	names                  *section
	// evicted are the sections that have given their place to the program headers.
	evicted []*section
	// sharesSegment means that the new tables are in the segment of the new code.
	sharesSegment bool
	// shift is how much further into the file the input's bytes lie.
	shift uint64
	// size and end are the file's size and the end of its memory so far. loadedSize is where the last segment ends.
	size, end, loadedSize uint64
	pageSize              uint64
}

// section is a section of the output.
type section struct {
	abi.SectionHeader
	index uint32
	// old is nil for one that is added.
	old *elf.Section
	// contents is joined and stored. It is nil for a section that is written in place.
	contents [][]byte
}

func (s *section) setContents(pieces ...[]byte) {
	s.contents, s.Size = pieces, 0
	for _, piece := range pieces {
		s.Size += uint64(len(piece))
	}
}

func newSection(name string, flags abi.SectionFlag, alignment uint64, contents []byte) *section {
	s := &section{SectionHeader: abi.SectionHeader{Name: name, Type: abi.SHT_PROGBITS, Flags: flags, Addralign: alignment}}
	s.setContents(contents)
	return s
}

// memory returns the output's bytes from an address to the end of the file.
func (m *image) memory(address uint64) []byte {
	for i := len(m.segments) - 1; ; i-- {
		if s := &m.segments[i]; s.Type == loadType && address-s.Addr < s.FileSize {
			return m.bytes[s.Offset+address-s.Addr:]
		}
	}
}

// keepSections lists the input's sections, without those that would be stale.
func (l *link) keepSections() error {
	l.segments, l.sectionFor, l.pageSize = slices.Clone(l.file.Segments), make([]*section, len(l.file.Sections)), pageSize
	for _, s := range l.segments {
		if s.Type == loadType {
			l.size, l.end, l.pageSize = max(l.size, s.Offset+s.FileSize), max(l.end, s.Addr+s.MemorySize), max(l.pageSize, s.Align)
		}
	}
	isRelocations := map[*elf.Section]bool{}
	for _, t := range l.relocations.Tables {
		isRelocations[t.Section] = true
	}
	for i := 1; i < len(l.file.Sections); i++ {
		old := &l.file.Sections[i]
		s := &section{old: old, SectionHeader: abi.SectionHeader{
			Name: old.Name, Type: old.Type, Flags: old.Flags, Addr: old.Addr, Offset: old.Offset, Size: old.StoredSize,
			Link: old.Link, Info: old.Info, Addralign: old.Align, Entsize: old.EntrySize,
		}}
		switch {
		case old.IsLoaded():
			if l.loaded = append(l.loaded, s); old.Linked() != nil && !old.Linked().IsLoaded() {
				s.Link = 0 // GNU ld links a static program's .rela.plt to .symtab, which llvm-strip refuses
			}
		case isStale(old) || isRelocations[old]:
			continue
		default:
			if l.unloaded = append(l.unloaded, s); old.HasBytes() {
				s.contents = [][]byte{l.file.Source.Slice(old.Offset, old.StoredSize)}
			}
		}
		l.sectionFor[i] = s
	}
	return nil
}

// openSegment starts a segment on a new page. Its offset and its address agree modulo the page size, so the file needs no padding.
func (l *link) openSegment(flags abi.ProgFlag, alignment uint64) {
	l.size = elf.AlignUp(l.size, alignment)
	l.end = elf.AlignUp(l.end, l.pageSize) + l.size%l.pageSize
	at := len(l.segments)
	for l.segments[at-1].Type != loadType {
		at--
	}
	l.segments = slices.Insert(l.segments, at, elf.Segment{Type: loadType, Flags: flags, Offset: l.size, Addr: l.end, PhysicalAddr: l.end, Align: l.pageSize})
}

func (l *link) lastSegment() *elf.Segment {
	for i := len(l.segments) - 1; ; i-- {
		if l.segments[i].Type == loadType {
			return &l.segments[i]
		}
	}
}

// append puts a section at the end of the open segment.
func (l *link) append(s *section) {
	segment := l.lastSegment()
	s.Addr = elf.AlignUp(l.end, s.Addralign)
	s.Offset, l.end = segment.Offset+s.Addr-segment.Addr, s.Addr+s.Size
	if segment.MemorySize = l.end - segment.Addr; s.Type != abi.SHT_NOBITS {
		segment.FileSize, l.size = segment.MemorySize, s.Offset+s.Size
	}
	l.loaded = append(slices.DeleteFunc(l.loaded, func(other *section) bool { return other == s }), s)
}

func (l *link) isExecuteOnly() bool {
	return slices.ContainsFunc(l.file.Segments, func(s elf.Segment) bool { return s.Type == loadType && s.Flags == abi.PF_X })
}

func (l *link) addCode() error {
	const flags = abi.SHF_ALLOC | abi.SHF_EXECINSTR
	access := abi.PF_R | abi.PF_X
	if l.isExecuteOnly() {
		access = abi.PF_X
	}
	l.openSegment(access, lineSize)
	if code := l.addedCode(); code != nil {
		l.start = newSection(startName, flags, blockAlignment, code)
		for l.hasHazard(code, l.end) {
			l.end += blockAlignment
		}
		l.append(l.start)
		l.added[AddedCode], l.added[Resume] = l.start.Addr, l.start.Addr+uint64(len(l.layout.Code.Code))
	}
	l.text = newSection(codeName, flags, lineSize, nil)
	start := elf.AlignUp(l.end, lineSize)
	l.text.Size = max(l.placeCode(start)-start, uint64(len(l.idioms.Trap)))
	l.append(l.text)
	l.decideFates()
	return nil
}

func (l *link) addTables() error {
	if !l.sharesSegment {
		l.openSegment(abi.PF_R, blockAlignment)
	}
	for _, s := range slices.Concat(l.evicted, l.repack()) {
		l.append(s)
	}
	if len(l.layout.Constants) > 0 {
		l.constants = newSection(constantsName, abi.SHF_ALLOC, blockAlignment, l.layout.Constants)
		l.append(l.constants)
		l.added[AddedConstants] = l.constants.Addr
	}
	tables := newSection(tablesName, abi.SHF_ALLOC, tableAlignment, nil)
	for _, b := range l.placed {
		b.copies = elf.AlignUp(l.end, tableAlignment) + tables.Size
		tables.Size += b.copiesSize()
	}
	if tables.Size > 0 {
		l.append(tables)
	}
	if err := l.checkSpan(); err != nil {
		return err
	} else if l.frames != nil {
		if err := l.addUnwinding(); err != nil {
			return fmt.Errorf("cannot be rewritten: %w", err)
		}
	}
	if l.lastSegment().MemorySize == 0 {
		l.append(newSection(constantsName, abi.SHF_ALLOC, 1, []byte{0}))
	}
	l.followSections()
	return nil
}

func (l *link) addData() error {
	if l.loadedSize = l.size; l.layout.DataSize == 0 {
		return nil
	}
	data := newSection(dataName, abi.SHF_ALLOC|abi.SHF_WRITE, max(l.layout.DataAlignment, 1), nil)
	data.Type, data.Size = abi.SHT_NOBITS, l.layout.DataSize
	l.openSegment(abi.PF_R|abi.PF_W, 1)
	l.append(data)
	l.added[AddedData] = data.Addr
	return l.checkSpan()
}

// maxSpan is the reach of x86-64's PC-relative fields, and on any machine that of .eh_frame_hdr's.
const maxSpan = 1 << 31

func (l *link) checkSpan() error {
	if span := l.end - l.file.Segment(loadType).Addr; span > maxSpan {
		return fmt.Errorf("cannot be rewritten: with the new code, which follows .bss, it would span %d bytes of memory, and the limit is %d", span, maxSpan)
	}
	return nil
}

// addUnloaded numbers the sections, and puts those that are not loaded at the end of the file.
func (l *link) addUnloaded() error {
	l.updateDebug()
	if old := l.file.SectionByIndex(l.file.NamesIndex); old != nil && !old.IsLoaded() && (l.file.Symbols() == nil || l.file.Symbols().Section.Linked() != old) {
		l.names = l.sectionFor[old.Index]
	}
	if l.names == nil {
		l.names = newSection(".shstrtab", 0, 1, nil)
		l.names.Type, l.unloaded = abi.SHT_STRTAB, append(l.unloaded, l.names)
	}
	names := []byte{0}
	for i, s := range slices.Concat(l.loaded, l.unloaded) {
		s.index, names = uint32(i+1), append(append(names, s.Name...), 0)
	}
	l.names.setContents(names)
	l.writeSymbols()
	for _, s := range l.unloaded {
		if s.Offset = elf.AlignUp(l.size, min(s.Addralign, pageSize)); s.Type != abi.SHT_NOBITS {
			l.size = s.Offset + s.Size
		}
	}
	l.size = elf.AlignUp(l.size, 8) + uint64(1+len(l.loaded)+len(l.unloaded))*l.file.SectionHeaderSize()
	return nil
}

// copyContents allocates the file, and fills in all that is known as bytes.
func (l *link) copyContents() error {
	l.file.Env.Budget.Need("the output", l.size)
	l.bytes = make([]byte, l.size)
	// Touching fresh memory is most of the cost, so the threads share it.
	const run = 1 << 20
	var jobs []func()
	for _, s := range l.file.Segments {
		for at, end := s.Offset, s.Offset+s.FileSize; s.Type == loadType && at < end; at += run {
			jobs = append(jobs, func() { copy(l.bytes[l.shift+at:], l.file.Source.Slice(at, min(run, end-at))) })
		}
	}
	for at, end := l.text.Addr, l.text.Addr+l.text.Size; at < end; at += run {
		jobs = append(jobs, func() { l.fill(flow.Range{Start: at, End: min(at+run, end)}) })
	}
	l.file.Env.Together("copying", jobs...)
	sections := slices.Concat(l.loaded, l.unloaded)
	for _, s := range sections {
		if s.old != nil && s.old.IsLoaded() && s.Addr != s.old.Addr {
			clear(l.bytes[l.shift+s.old.Offset:][:s.old.StoredSize])
		}
	}
	l.file.Env.Each("", len(sections), func(_, i int) {
		at := sections[i].Offset
		for _, piece := range sections[i].contents {
			at += uint64(copy(l.bytes[min(at, l.size):], piece))
		}
		sections[i].contents = nil
	})
	if l.constants != nil { // they need not be held twice
		l.layout.Constants = l.bytes[l.constants.Offset:][:l.constants.Size]
	}
	return nil
}
