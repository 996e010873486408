package elfout

import (
	abi "debug/elf"
	"hash/crc32"
	"hash/fnv"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
)

// Image is the bytes of the output, while they are being written.
type Image struct {
	Bytes  []byte
	in     *input.File
	layout *Layout
}

// Code is the sections that hold new code. Start is nil unless code was added beside the functions.
type Code struct{ Text, Start *Section }

// Allocate finishes a layout with the symbol table and the other sections that are not loaded. It returns
// an image that holds the input's bytes, the contents of every section that has any, and traps where the new code will be.
func (l *Layout) Allocate(m *place.Map, code Code) *Image {
	l.placeUnloaded(m, code)
	image := &Image{make([]byte, l.size), l.in, l}
	image.copySegments(flow.Range{Start: code.Text.Addr, End: code.Text.Addr + code.Text.Size})
	image.copySections()
	return image
}

func (l *Layout) placeUnloaded(m *place.Map, code Code) {
	numberSections(l)
	writeSymbols(l, m, code)
	for _, s := range l.unloaded {
		if s.Offset = elf.AlignUp(l.size, min(s.Addralign, minPageSize)); s.Type != abi.SHT_NOBITS {
			l.size = s.Offset + s.Size
		}
	}
	l.size = elf.AlignUp(l.size, 8) + uint64(1+len(l.loaded)+len(l.unloaded))*l.in.ELF.SectionHeaderSize()
	l.in.ELF.Env.Budget.Need("the output", l.size)
}

// numberSections gives each section its index, and makes the table of their names.
// The input's table is used again unless the symbols' names are in it too.
func numberSections(l *Layout) {
	file := l.file
	old := file.SectionByIndex(file.NamesIndex)
	if old != nil && !old.IsLoaded() && (file.Symbols() == nil || file.Symbols().Section.Linked() != old) {
		l.sectionNames = l.sectionFor[old.Index]
	}
	if l.sectionNames == nil {
		l.sectionNames = NewSection(".shstrtab", 0, 1)
		l.sectionNames.Type, l.unloaded = abi.SHT_STRTAB, append(l.unloaded, l.sectionNames)
	}
	names := []byte{0}
	for i, s := range slices.Concat(l.loaded, l.unloaded) {
		s.index, names = uint32(i+1), append(append(names, s.Name...), 0)
	}
	l.sectionNames.setContents(names)
}

// copySegments shares the work among the threads, since touching fresh memory is most of the cost.
func (m *Image) copySegments(newCode flow.Range) {
	const run = 1 << 20
	var jobs []func()
	for _, s := range m.in.ELF.Segments {
		for at, end := s.Offset, s.Offset+s.FileSize; s.Type == abi.PT_LOAD && at < end; at += run {
			jobs = append(jobs, func() { copy(m.Bytes[m.layout.shift+at:], m.in.ELF.Source.Slice(at, min(run, end-at))) })
		}
	}
	for at := newCode.Start; at < newCode.End; at += run {
		jobs = append(jobs, func() { m.FillWithTraps(flow.Range{Start: at, End: min(at+run, newCode.End)}) })
	}
	m.in.ELF.Env.Together("copying", jobs...)
}

func (m *Image) copySections() {
	sections := slices.Concat(m.layout.loaded, m.layout.unloaded)
	for _, s := range sections {
		if s.old != nil && s.old.IsLoaded() && s.Addr != s.old.Addr {
			clear(m.Bytes[m.layout.shift+s.old.Offset:][:s.old.StoredSize])
		}
	}
	m.in.ELF.Env.Each("", len(sections), func(_, i int) {
		at := sections[i].Offset
		for _, piece := range sections[i].contents {
			at += uint64(copy(m.Bytes[min(at, m.layout.size):], piece))
		}
		sections[i].contents = nil
	})
}

// Memory returns the output's bytes from an address to the end of the file.
func (m *Image) Memory(address uint64) []byte {
	for i := len(m.layout.segments) - 1; ; i-- {
		if s := &m.layout.segments[i]; s.Type == abi.PT_LOAD && address-s.Addr < s.FileSize {
			return m.Bytes[s.Offset+address-s.Addr:]
		}
	}
}

// contentsOf returns the output's bytes from where one of the input's sections now starts.
func (m *Image) contentsOf(old *elf.Section) []byte {
	return m.Bytes[m.layout.sectionFor[old.Index].Offset:]
}

// FillWithTraps writes trapping instructions over a range of memory.
func (m *Image) FillWithTraps(r flow.Range) {
	if r.Start >= r.End {
		return
	}
	code := m.Memory(r.Start)[:r.Size()]
	for filled := copy(code, m.in.Idioms.Trap); filled < len(code); filled *= 2 {
		copy(code[filled:], code[:filled])
	}
}

// NoteData returns the output's copy of the data of one of the input's notes, or nil if that is in no section.
func (m *Image) NoteData(n elf.Note) []byte {
	if n.Section == nil {
		return nil
	}
	return m.contentsOf(n.Section)[n.Offset:][:len(n.Data)]
}

// MoveNoteOffsets keeps the notes right that hold the distance from themselves to some data. Crashpad finds its settings by one.
func (m *Image) MoveNoteOffsets() {
	notes, _ := m.in.ELF.Notes()
	for _, n := range notes {
		if order := m.in.ELF.Order; n.HoldsOffset() && n.Section != nil {
			order.Put(m.NoteData(n), order.Uint(n.Data)+n.Section.Addr-m.layout.sectionFor[n.Section.Index].Addr)
		}
	}
}

func isBuildID(n elf.Note) bool {
	return n.Owner == "GNU" && n.Type == elf.NoteBuildID && n.Section != nil
}

// RenewBuildID mixes the old id, which stands for the input, with checksums of the new code and tables.
// Processors compute those at many times the speed of a cryptographic hash, which an id does not need.
func (m *Image) RenewBuildID(code Code) {
	const run = 16 << 10
	notes, _ := m.in.ELF.Notes()
	for _, n := range notes {
		if !isBuildID(n) {
			continue
		}
		id, hash := m.NoteData(n), fnv.New128a()
		hash.Write(id)
		for added := range slices.Chunk(m.Bytes[code.Text.Offset:m.layout.loadedSize], run) {
			hash.Write(m.in.ELF.Order.Append(nil, 4, uint64(crc32.ChecksumIEEE(added))))
		}
		for filled := 0; filled < len(id); filled += copy(id[filled:], hash.Sum(nil)) {
			hash.Write(hash.Sum(nil))
		}
	}
}
