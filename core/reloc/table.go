package reloc

import (
	abi "debug/elf"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Format is a table's encoding.
type Format string

// The encodings.
const (
	REL     Format = "REL"
	RELA    Format = "RELA"
	RELR    Format = "RELR"
	CREL    Format = "CREL"
	Android Format = "Android"
)

// Kind says who applies a table.
type Kind string

const (
	// Static relocations wait in an object for the linker.
	Static Kind = "static"
	// Kept relocations were applied by the linker and left in its output (--emit-relocs).
	Kept Kind = "kept"
	// Dynamic relocations are applied at load time.
	Dynamic Kind = "dynamic"
)

// Entry is a relocation as its table stores it.
type Entry struct {
	// Offset is r_offset: an offset in the section for an object, otherwise an address.
	Offset uint64
	// Addend is 0 in a table without addends.
	Addend       int64
	Symbol, Type uint32
}

// Table is one relocation table. It is read on first use.
type Table struct {
	Section *elf.Section
	Format  Format
	Kind    Kind
	// Target is the section that a static or kept table applies to; nil if sh_info is damaged.
	Target *elf.Section

	set      *Set
	outline  work.Lazy[contents]
	contents work.Lazy[contents]
}

type contents struct {
	count int
	// stored holds REL and RELA entries, which are read in place; decoded holds all others.
	stored    []byte
	entrySize int
	decoded   []Entry
	// firstOfWord holds, for each word of a RELR table, the index of its first entry.
	firstOfWord []uint32
	hasAddends  bool
	// isPlainRELA marks the layout of nearly all large tables: 64 bits, little-endian, not MIPS.
	isPlainRELA bool
	symbols     *elf.SymbolTable
	damage      error
}

func formatOf(f *elf.File, kind abi.SectionType) Format {
	switch kind {
	case abi.SHT_REL:
		return REL
	case abi.SHT_RELA:
		return RELA
	case elf.TypeRELR, elf.TypeAndroidRELR:
		return RELR
	case elf.TypeAuthRELR:
		if f.Machine == abi.EM_AARCH64 {
			return RELR
		}
	case elf.TypeCREL:
		return CREL
	case elf.TypeAndroidREL, elf.TypeAndroidRELA:
		if f.MayBeAndroid() {
			return Android
		}
	}
	return ""
}

func newTable(set *Set, s *elf.Section, format Format) *Table {
	t := &Table{Section: s, Format: format, Kind: Dynamic, set: set}
	if set.File.IsObject() {
		t.Kind = Static
	} else if !s.IsLoaded() {
		t.Kind = Kept
	}
	if t.Kind != Dynamic {
		t.Target = set.File.SectionByIndex(s.Info)
	}
	return t
}

// EntrySize is the size of one stored entry, or 0 for a format whose entries vary.
func (t *Table) EntrySize() int {
	switch t.Format {
	case REL:
		return 2 * t.set.File.WordSize
	case RELA:
		return 3 * t.set.File.WordSize
	case RELR:
		return t.set.File.WordSize
	}
	return 0
}

func (t *Table) read() *contents { return t.contents.Get(t.readContents) }

func (t *Table) readContents() *contents {
	data, err := t.Section.Data()
	c := t.describe(len(data), err)
	if t.Format == REL || t.Format == RELA {
		c.stored = data
		return c
	}
	if err := t.unpack(data, c); c.damage == nil {
		c.damage = err
	}
	c.count = len(c.decoded)
	return c
}

// describe gives all that the size of a table's data tells.
func (t *Table) describe(size int, damage error) *contents {
	c := &contents{entrySize: t.EntrySize(), symbols: t.Section.Linked().SymbolTable(), damage: damage}
	// The loader takes the symbols from DT_SYMTAB, so tools such as Android's relocation_packer leave sh_link 0.
	if t.Kind == Dynamic && t.Section.Link == 0 {
		c.symbols = t.set.File.DynamicSymbols()
	}
	if c.entrySize > 0 && size%c.entrySize != 0 && damage == nil {
		c.damage = elf.Damagef(t.Section.Label, "its size, %d, is no multiple of an entry's, %d", size, c.entrySize)
	}
	if t.Format == REL || t.Format == RELA {
		c.count, c.hasAddends = size/c.entrySize, t.Format == RELA
		c.isPlainRELA = c.entrySize == 24 && t.set.File.Order == cursor.LittleEndian && !t.set.swapsInfo
	}
	return c
}

// header is read without the entries, where their number follows from the section's size. A page then
// shows the first rows of a kernel's relocations without reading the other 300 MB.
func (t *Table) header() *contents { return t.outline.Get(t.readHeader) }

func (t *Table) readHeader() *contents {
	if t.Format != REL && t.Format != RELA || t.Section.IsCompressed() || !source.Copies(t.set.File.Source) {
		return t.read()
	}
	size, damage := t.Section.Readable()
	return t.describe(int(size), damage)
}

// Len is the number of readable relocations.
func (t *Table) Len() int { return t.header().count }

// Damage says why the table could not be read whole, or is nil.
func (t *Table) Damage() error { return t.header().damage }

// HasAddends reports whether addends are in the table rather than at the places.
func (t *Table) HasAddends() bool { return t.header().hasAddends }

// Symbols returns the symbol table that entries count in, which may be nil.
func (t *Table) Symbols() *elf.SymbolTable { return t.header().symbols }

// Entry returns the entry with an index below Len.
func (t *Table) Entry(index int) Entry { return t.entry(t.read(), index) }

// Name names an entry, as in ".rela.text[28]".
func (t *Table) Name(index int) string { return fmt.Sprintf("%s[%d]", t.Section.Label, index) }

func (t *Table) entry(c *contents, index int) (e Entry) {
	if c.stored == nil {
		return c.decoded[index]
	}
	if c.isPlainRELA {
		return plainEntry(c.stored, index)
	}
	f, b := t.set.File, c.stored[index*c.entrySize:]
	var info uint64
	if f.WordSize == 8 {
		e.Offset, info = f.Order.U64(b), f.Order.U64(b[8:])
		if c.hasAddends {
			e.Addend = int64(f.Order.U64(b[16:]))
		}
		// MIPS64 stores the symbol as a word and then four bytes, whatever the byte order.
		if t.set.swapsInfo {
			info = info<<32 | uint64(bits.ReverseBytes32(uint32(info>>32)))
		}
	} else {
		e.Offset, info = uint64(f.Order.U32(b)), uint64(f.Order.U32(b[4:]))
		if c.hasAddends {
			e.Addend = int64(int32(f.Order.U32(b[8:])))
		}
	}
	e.Symbol, e.Type = splitInfo(info, f.WordSize)
	return e
}

// plainEntry reads a table whose contents are isPlainRELA.
func plainEntry(stored []byte, index int) Entry {
	b, little := (*[24]byte)(stored[index*24:]), binary.LittleEndian
	return Entry{little.Uint64(b[:]), int64(little.Uint64(b[16:])), little.Uint32(b[12:]), little.Uint32(b[8:])}
}

func splitInfo(info uint64, wordSize int) (symbol, kind uint32) {
	if wordSize == 8 {
		return uint32(info >> 32), uint32(info)
	}
	return uint32(info) >> 8, uint32(info) & 0xff
}
