// Package elf reads ELF files lazily, of either class and byte order, and reads
// on past damage. It takes its constants from debug/elf, imported as abi.
package elf

import (
	abi "debug/elf"
	"errors"
	"fmt"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Magic starts every ELF file.
const Magic = "\x7fELF"

// Header is the file header, with extended counts already read from section 0.
type Header struct {
	// WordSize is 4 or 8, from the class. It is independent of the machine: x32 has 4.
	WordSize   int
	Order      cursor.Order
	OSABI      abi.OSABI
	ABIVersion uint8
	Type       abi.Type
	Machine    abi.Machine
	Entry      uint64
	Flags      uint32

	SegmentTable, SectionTable HeaderTable
	// NamesIndex is the section that holds the sections' names.
	NamesIndex uint32
}

// HeaderTable locates the program headers or the section headers.
type HeaderTable struct {
	Offset, EntrySize, Count uint64
}

// File is an open ELF file. It is safe for use by several threads.
type File struct {
	Header
	Source source.Source
	Env    work.Env

	Segments []Segment
	// Sections is indexed by section number. A file without usable section
	// headers has sections inferred from its segments and dynamic table.
	Sections []Section
	// Damage lists what is wrong with the header and the two header tables.
	Damage []*Damage

	// loaded holds the sections that occupy memory, in address order.
	loaded []*Section
	// loadSegments is in address order too. Of those up to each, furthestSegments has the one that ends last.
	loadSegments, furthestSegments []*Segment
	// byName is a hash table of sections' indexes, with open addressing.
	byName []uint32

	dynamic              work.Lazy[Dynamic]
	symbolIndex          work.Lazy[SymbolIndex]
	debugSections        work.Lazy[DebugSections]
	hasLoader, isSolaris work.Lazy[bool]
	// byNumber has the code sections of an object, and then the others.
	byNumber work.Lazy[[2]sectionsByNumber]
}

// Damage is a fault in the file's structure.
type Damage struct {
	Where, Detail string
	// Unsupported means that the file uses an extension that we do not know, and may well be sound.
	Unsupported bool
}

// Is makes an unsupported extension match errors.ErrUnsupported.
func (d *Damage) Is(target error) bool { return d.Unsupported && target == errors.ErrUnsupported }

func (d *Damage) Error() string { return d.Where + ": " + d.Detail }

// Damagef describes a fault at a place.
func Damagef(where, format string, args ...any) *Damage {
	return &Damage{Where: where, Detail: fmt.Sprintf(format, args...)}
}

func (f *File) damagef(where, format string, args ...any) {
	f.Damage = append(f.Damage, Damagef(where, format, args...))
}

// Open reads the headers. It fails only if the file header itself is unusable.
func Open(src source.Source, env work.Env) (*File, error) { return OpenReusing(src, env, nil) }

// OpenReusing is Open, but may take over the tables of a file that is no longer used, which may be nil. They are half of all that
// a small member of an archive allocates.
func OpenReusing(src source.Source, env work.Env, spare *File) (*File, error) {
	f := &File{Source: src, Env: env}
	if spare != nil {
		f.Sections, f.loaded, f.byName = spare.Sections[:0], spare.loaded[:0], spare.byName[:0]
	}
	if err := f.readHeader(); err != nil {
		return nil, err
	}
	f.readExtendedCounts()
	f.readSegments()
	f.indexSegments()
	f.readSections()
	if len(f.Sections) == 0 {
		f.inferSections()
	}
	f.indexSections()
	return f, nil
}

func (f *File) readHeader() error {
	head := source.Head(f.Source, 64)
	if len(head) < len(Magic) || string(head[:len(Magic)]) != Magic {
		return &NotELF{Describe(f.Source)}
	}
	if len(head) < abi.EI_NIDENT {
		return Damagef("ELF header", "the file is cut short: it has %d bytes, and a header needs at least 52", len(head))
	}
	class, data := head[abi.EI_CLASS], head[abi.EI_DATA]
	if class != 1 && class != 2 {
		return Damagef("ELF header", "the class at offset 4 is %d; it must be 1 (32 bits) or 2 (64 bits)", class)
	}
	if data != 1 && data != 2 {
		return Damagef("ELF header", "the byte order at offset 5 is %d; it must be 1 (little-endian) or 2 (big-endian)", data)
	}
	f.WordSize, f.Order = 4*int(class), data == 2
	if len(head) < f.HeaderSize() {
		return Damagef("ELF header", "the file is cut short: it has %d bytes, and the header needs %d", len(head), f.HeaderSize())
	}
	f.OSABI, f.ABIVersion = abi.OSABI(head[abi.EI_OSABI]), head[abi.EI_ABIVERSION]

	c := cursor.New("ELF header", head, f.Order)
	c.MoveTo(abi.EI_NIDENT)
	f.Type, f.Machine = abi.Type(c.U16()), abi.Machine(c.U16())
	if version := c.U32(); version != 1 {
		f.damagef("ELF header", "e_version is %d; the only version is 1", version)
	}
	f.Entry, f.SegmentTable.Offset, f.SectionTable.Offset = c.Uint(f.WordSize), c.Uint(f.WordSize), c.Uint(f.WordSize)
	f.Flags = c.U32()
	c.U16() // e_ehsize, which nothing depends on
	f.SegmentTable.EntrySize, f.SegmentTable.Count = c.Uint(2), c.Uint(2)
	f.SectionTable.EntrySize, f.SectionTable.Count = c.Uint(2), c.Uint(2)
	f.NamesIndex = uint32(c.U16())
	return nil
}

// HeaderSize is the size of the file header.
func (h *Header) HeaderSize() int { return 40 + 3*h.WordSize }

// IsObject reports whether the file is relocatable.
func (h *Header) IsObject() bool { return h.Type == abi.ET_REL }

// Word cuts a value to the width of an address.
func (h *Header) Word(v uint64) uint64 {
	if h.WordSize == 4 {
		return uint64(uint32(v))
	}
	return v
}

// readExtendedCounts follows counts that do not fit the header into section 0.
func (f *File) readExtendedCounts() {
	const manySegments = 0xffff // PN_XNUM
	if f.SectionTable.Offset == 0 || !source.Holds(f.Source, f.SectionTable.Offset, f.SectionHeaderSize()) {
		return
	}
	var first Section
	f.decodeSection(&first, f.Source.Slice(f.SectionTable.Offset, f.SectionHeaderSize()))
	if f.SectionTable.Count == 0 {
		f.SectionTable.Count = first.StoredSize
	}
	if f.NamesIndex == uint32(abi.SHN_XINDEX) {
		f.NamesIndex = first.Link
	}
	if f.SegmentTable.Count == manySegments && first.Info != 0 {
		f.SegmentTable.Count = uint64(first.Info)
	}
}

const (
	// maxSections is eight times what the largest real objects have: LTO output with a section for each function.
	maxSections = 1 << 23
	// maxSegments allows for a core dump, which has one for each mapping. Linux allows 65,530, and some raise that to a million.
	maxSegments = 1 << 20
)

// headerEntries returns the entries of a header table that lie within the file.
func (f *File) headerEntries(name string, table HeaderTable, entrySize, limit uint64) (entries []byte, count int) {
	switch {
	case table.Offset == 0 && table.Count > 0:
		f.damagef(name, "there are %d, but their offset is 0", table.Count)
		return nil, 0
	case table.Offset == 0 || table.Count == 0 && table.Offset <= f.Source.Size():
		return nil, 0
	case table.EntrySize != entrySize:
		f.damagef(name, "the entry size is %d; this class has %d", table.EntrySize, entrySize)
	}
	present := (f.Source.Size() - min(table.Offset, f.Source.Size())) / entrySize
	if present < max(table.Count, 1) {
		f.damagef(name, "%d entries of %d bytes at offset %#x run past the end of the file, %#x; %d are readable",
			table.Count, entrySize, table.Offset, f.Source.Size(), present)
	}
	if present = min(present, table.Count); present > limit {
		f.damagef(name, "there are %d, and the limit is %d", present, limit)
		return nil, 0
	} else if present == 0 {
		return nil, 0
	}
	return f.Source.Slice(table.Offset, present*entrySize), int(present)
}

// IsDebugFile reports whether the file is a separate debug file: it describes
// the memory of a program, but holds none of its code.
func (f *File) IsDebugFile() bool {
	hollow := false
	for _, s := range f.loaded {
		if s.IsCode() && s.Type != abi.SHT_NOBITS {
			return false
		}
		hollow = hollow || s.Type == abi.SHT_NOBITS && (s.IsCode() || s.Name == ".dynamic")
	}
	return hollow
}

// IsKernel reports whether the file is a linked Linux kernel, which no loader maps.
func (f *File) IsKernel() bool { return !f.IsObject() && f.Section("__ex_table") != nil }
