package elf

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Section types that debug/elf lacks.
const (
	TypeRELR        abi.SectionType = 19
	TypeCREL        abi.SectionType = 0x40000014
	TypeAndroidREL  abi.SectionType = 0x60000001
	TypeAndroidRELA abi.SectionType = 0x60000002
	TypeAndroidRELR abi.SectionType = 0x6fffff00
	// TypeAuthRELR has this number on AArch64 only.
	TypeAuthRELR abi.SectionType = 0x70000004
)

// Section is a section header, and the way to its contents.
type Section struct {
	Index int
	Name  string
	// Label is the name, with "#index" added where that alone would be ambiguous.
	Label string
	Type  abi.SectionType
	Flags abi.SectionFlag
	// Addr is the address in the flat space that analyses use. In an object it is
	// private, and 0 only for a section that is not loaded.
	Addr uint64
	// Base is the address as the user knows it: sh_addr, or the one given to Load.
	Base uint64
	// Offset and StoredSize locate the bytes in the file. StoredSize is sh_size,
	// which for a loaded section is also its size in memory.
	Offset, StoredSize uint64
	Link, Info         uint32
	Align, EntrySize   uint64
	// Inferred marks a section that has no header in the file.
	Inferred bool

	file             *File
	nameOffset       uint32
	standsForSegment bool
	// isSurplus marks a section past maxOverlap.
	isSurplus bool
	// enclosing is a section whose addresses take in all of this one's: an overlay, or damage.
	enclosing *Section
	data      work.Lazy[sectionData]
	symbols   work.Lazy[SymbolTable]
	// peeked is the block that Peek last read from, and peeks counts its moves to another.
	peeked, peeks atomic.Uint32
	// isMap marks BPF's jump tables, which have no flag though the loader makes maps of them.
	isMap bool
}

type sectionData struct {
	bytes []byte
	err   error
}

// IsLoaded reports whether the section is part of the program's memory.
func (s *Section) IsLoaded() bool { return s.Flags&abi.SHF_ALLOC != 0 || s.isMap }

// IsCode reports whether the section holds instructions.
func (s *Section) IsCode() bool { return s.Flags&abi.SHF_EXECINSTR != 0 }

// IsTLS reports whether the section is a template for thread-local storage.
func (s *Section) IsTLS() bool { return s.Flags&abi.SHF_TLS != 0 }

// IsDebug reports whether the section holds debug information, under any of its spellings.
func (s *Section) IsDebug() bool {
	return !s.IsLoaded() && (strings.HasPrefix(s.Name, ".debug") || strings.HasPrefix(s.Name, ".zdebug") ||
		strings.HasPrefix(s.Name, ".gnu.debuglto_.debug"))
}

// HasBytes reports whether the file stores the section's contents.
func (s *Section) HasBytes() bool { return s.Type != abi.SHT_NOBITS && s.Type != abi.SHT_NULL }

// End is the flat address just past a loaded section.
func (s *Section) End() uint64 { return s.Addr + s.StoredSize }

// Contains reports whether a range of flat addresses lies within the section.
func (s *Section) Contains(addr, size uint64) bool { return within(addr, size, s.Addr, s.StoredSize) }

// Data returns the contents, decompressed but not relocated, and keeps them.
// With an error it still returns what is readable. Never write to the result.
func (s *Section) Data() ([]byte, error) {
	data := s.data.Get(func() *sectionData {
		bytes, err := s.read()
		return &sectionData{bytes, err}
	})
	return data.bytes, data.err
}

// Bytes is Data for callers that can do with less; `check` reports the damage once.
func (s *Section) Bytes() []byte {
	data, _ := s.Data()
	return data
}

// Peek returns what is readable of a few bytes. If the source is read in blocks, it fetches only the block that holds them, so
// that a page of rows does not read the whole section. Once those blocks add up to the section's size, it reads it all.
func (s *Section) Peek(offset, length uint64) []byte {
	from := s.file.Source
	if s.data.Made() != nil || !source.Copies(from) || s.IsCompressed() || s.hasPeekedEnough(offset) {
		data := s.Bytes()
		data = data[min(offset, uint64(len(data))):]
		return data[:min(length, uint64(len(data)))]
	}
	if size, _ := s.Readable(); offset < size {
		return from.Slice(s.Offset+offset, min(length, size-offset))
	}
	return nil
}

func (s *Section) hasPeekedEnough(offset uint64) bool {
	block := uint32(offset/source.BlockSize) + 1
	return s.peeked.Swap(block) != block && uint64(s.peeks.Add(1)) > s.StoredSize/source.BlockSize
}

func (s *Section) read() ([]byte, error) {
	size, err := s.Readable()
	if size == 0 {
		return nil, err
	}
	if s.IsCompressed() {
		data, inflateErr := s.decompress(s.file.Source.Slice(s.Offset, size))
		return data, cmp.Or(err, inflateErr)
	}
	if source.Copies(s.file.Source) {
		s.file.Env.Budget.Need("reading "+s.Label, size)
	}
	return s.file.Source.Slice(s.Offset, size), err
}

// Readable returns how many stored bytes lie within the file, with an error if not all do.
func (s *Section) Readable() (uint64, error) {
	if !s.HasBytes() || s.StoredSize == 0 {
		return 0, nil
	}
	if s.isSurplus {
		return 0, s.file.surplus(s.Label)
	}
	if end := s.file.Source.Size(); s.Offset > end || s.StoredSize > end-s.Offset {
		return end - min(s.Offset, end),
			Damagef(s.Label, "%#x bytes at offset %#x run past the end of the file, %#x", s.StoredSize, s.Offset, end)
	}
	return s.StoredSize, nil
}

// Linked returns the section that sh_link names, or nil.
func (s *Section) Linked() *Section { return s.file.SectionByIndex(s.Link) }

// SectionHeaderSize is the size of one section header.
func (h *Header) SectionHeaderSize() uint64 { return 16 + 6*uint64(h.WordSize) }

func (f *File) decodeSection(s *Section, header []byte) {
	order := f.Order
	s.file, s.nameOffset, s.Type = f, order.U32(header), abi.SectionType(order.U32(header[4:]))
	if f.WordSize == 8 {
		b := header[:64]
		s.Flags, s.Base, s.Offset, s.StoredSize = abi.SectionFlag(order.U64(b[8:])), order.U64(b[16:]), order.U64(b[24:]), order.U64(b[32:])
		s.Link, s.Info, s.Align, s.EntrySize = order.U32(b[40:]), order.U32(b[44:]), order.U64(b[48:]), order.U64(b[56:])
	} else {
		word := func(offset int) uint64 { return uint64(order.U32(header[offset:])) }
		s.Flags, s.Base, s.Offset, s.StoredSize = abi.SectionFlag(word(8)), word(12), word(16), word(20)
		s.Link, s.Info, s.Align, s.EntrySize = uint32(word(24)), uint32(word(28)), word(32), word(36)
	}
	if s.IsLoaded() {
		s.Addr = s.Base
	}
}

// maxOverlap bounds how often the sections may hold the file's bytes. No two may share any, and
// thousands that name one table would cost the square of the file's size.
const maxOverlap = 16

func (f *File) surplus(where string) error {
	return Damagef(where, "it is not read: with those before it, it holds more than the limit, %d times the file's %d bytes", maxOverlap,
		f.Source.Size())
}

func (f *File) readSections() {
	size := f.SectionHeaderSize()
	entries, count := f.headerEntries("section headers", f.SectionTable, size, maxSections)
	if count == 0 {
		return
	}
	f.Env.Budget.Need("the section table", uint64(count)*uint64(unsafe.Sizeof(Section{})))
	f.Sections = slices.Grow(f.Sections, count)[:count]
	clear(f.Sections)
	held, mayHold := uint64(0), maxOverlap*f.Source.Size()
	for i := range f.Sections {
		s := &f.Sections[i]
		f.decodeSection(s, entries[uint64(i)*size:])
		readable, _ := s.Readable()
		held += readable
		s.Index, s.isSurplus = i, held > mayHold && uint32(i) != f.NamesIndex
	}
	f.nameSections()
}

func (f *File) nameSections() {
	table := f.SectionByIndex(f.NamesIndex)
	if table == nil {
		if f.NamesIndex != 0 {
			f.damagef("ELF header", "the sections' names are in section %d, but there are %d sections", f.NamesIndex, len(f.Sections))
		}
		return
	}
	table.Label = "the section name table"
	names, err := table.Data()
	f.Env.Meter.Earn(len(names))
	for i := 1; i < len(f.Sections); i++ {
		s := &f.Sections[i]
		var ok bool
		if s.Name, ok = f.nameAt(names, s.nameOffset); !ok && err == nil {
			f.damagef(fmt.Sprintf("section %d", i), "its name is at offset %#x, but the name table ends at %#x", s.nameOffset, len(names))
		}
	}
}

// nameAt reads a string table, and charges for what it scans.
func (f *File) nameAt(table []byte, offset uint32) (string, bool) {
	name, ok := cursor.StringAt(table, uint64(offset))
	if f.Env.Meter.Spend(len(name)); !ok {
		f.Env.Meter.Spend(len(table) - int(offset))
	}
	return name, ok
}

func (f *File) indexSections() {
	f.labelSections()
	if f.IsObject() {
		f.placeSections()
		return
	}
	for i := range f.Sections {
		// .tbss has an address but occupies nothing, and inferred tables lie inside their segment.
		s := &f.Sections[i]
		if s.IsLoaded() && s.StoredSize > 0 && (s.HasBytes() || !s.IsTLS()) && (!s.Inferred || s.standsForSegment) {
			f.loaded = append(f.loaded, s)
		}
	}
	slices.SortStableFunc(f.loaded, func(a, b *Section) int { return cmp.Compare(a.Addr, b.Addr) })
	var furthest *Section
	for _, s := range f.loaded {
		if furthest != nil && furthest.Contains(s.Addr, s.StoredSize) {
			s.enclosing = furthest
		} else {
			furthest = s
		}
	}
}

// SectionByIndex returns a section by number, or nil for 0 and for numbers out of range.
func (f *File) SectionByIndex(index uint32) *Section {
	if index == 0 || uint64(index) >= uint64(len(f.Sections)) {
		return nil
	}
	return &f.Sections[index]
}

// SectionOfType returns the first section of a type, or nil.
func (f *File) SectionOfType(kind abi.SectionType) *Section {
	for i := 1; i < len(f.Sections); i++ {
		if f.Sections[i].Type == kind {
			return &f.Sections[i]
		}
	}
	return nil
}

// Loaded returns the sections that occupy memory, in address order.
func (f *File) Loaded() []*Section { return f.loaded }

// SectionAt returns the loaded section that holds a flat address, or nil.
func (f *File) SectionAt(addr uint64) *Section {
	switch s := f.sectionFrom(addr); {
	case s == nil || addr-s.Addr < s.StoredSize:
		return s
	case s.enclosing != nil && addr-s.enclosing.Addr < s.enclosing.StoredSize:
		return s.enclosing
	}
	return nil
}

// sectionFrom returns the last loaded section that starts at or before an address.
func (f *File) sectionFrom(addr uint64) *Section {
	after := sort.Search(len(f.loaded), func(i int) bool { return f.loaded[i].Addr > addr })
	if after == 0 {
		return nil
	}
	return f.loaded[after-1]
}

// Memory returns the stored bytes from a flat address to the end of its section, or nil.
func (f *File) Memory(addr uint64) []byte {
	if s := f.SectionAt(addr); s != nil {
		if data := s.Bytes(); addr-s.Addr < uint64(len(data)) {
			return data[addr-s.Addr:]
		}
	}
	return nil
}
