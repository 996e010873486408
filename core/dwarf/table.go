package dwarf

import (
	"iter"
	"sort"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
)

// table is a unit's array of string offsets, addresses or list offsets.
type table struct {
	base    uint64
	hasBase bool
	// entries is filled on first use, since its section may never be needed.
	entries work.Lazy[tableEntries]
}

type tableEntries struct {
	data []byte
	base uint64
	err  error
}

// TableError returns what is wrong with the header of the unit's part of
// StrOffsets, Addr, RngLists or LocLists, if the unit names one.
func (u *Unit) TableError(s Section) error {
	if t := &u.Info().tables[s]; t.hasBase {
		return u.entries(s, t).err
	}
	return nil
}

// StringOffsets yields the entries of the unit's part of .debug_str_offsets, each after its own offset.
// Only from version 5 does a part have an end, so before that it yields none.
func (u *Unit) StringOffsets() iter.Seq2[uint64, StringOffset] {
	return func(yield func(uint64, StringOffset) bool) {
		if u.Version < 5 {
			return
		}
		t, size := u.entries(StrOffsets, &u.Info().tables[StrOffsets]), int(u.OffsetSize)
		start := t.base
		if u.row != nil {
			start += u.row.Parts[StrOffsets].Offset
		}
		for at := 0; at+size <= len(t.data); at += size {
			if !yield(start+uint64(at), StringOffset(u.Order.Uint(t.data[at:at+size]))) {
				return
			}
		}
		u.File.decoded(len(t.data))
	}
}

// TableLength returns how many entries the unit's part of StrOffsets or Addr has.
func (u *Unit) TableLength(s Section) uint64 {
	return uint64(len(u.entries(s, &u.Info().tables[s]).data)) / u.entrySize(s)
}

func (u *Unit) entries(s Section, t *table) *tableEntries {
	if entries := t.entries.Made(); entries != nil {
		return entries
	}
	return t.entries.Get(func() *tableEntries { return new(u.readTable(s, t)) })
}

func (u *Unit) entrySize(s Section) uint64 {
	if s == Addr {
		return uint64(u.AddressSize)
	}
	return uint64(u.OffsetSize)
}

func (u *Unit) indexed(s Section, t *table, index uint64) (uint64, error) {
	entries, size := u.entries(s, t), u.entrySize(s)
	if index < uint64(len(entries.data)) && (index+1)*size <= uint64(len(entries.data)) {
		switch entry := entries.data[index*size:]; size {
		case 4:
			return uint64(u.Order.U32(entry)), nil
		case 8:
			return u.Order.U64(entry), nil
		default:
			return uint64(u.Order.U16(entry)), nil
		}
	}
	if entries.err != nil {
		return 0, entries.err
	}
	return 0, u.File.errorf(s, entries.base, "index %d is past the table's %d entries", index, uint64(len(entries.data))/size)
}

// readTable follows DWARF 5, sections 7.26 to 7.29. A base points just past a
// header; a split unit has no base, and uses the first header. The GNU tables of version 4 have none.
func (u *Unit) readTable(s Section, t *table) tableEntries {
	if u.Version < 5 {
		c := u.cursorAt(s, t.base)
		return tableEntries{c.Rest(), t.base, c.Err()}
	}
	headerSize := uint64(2 * u.OffsetSize)
	if s == RngLists || s == LocLists {
		headerSize += 4
	}
	base := t.base
	if u.File.Split {
		base = headerSize
	} else if !t.hasBase {
		return tableEntries{err: u.errorf(int(u.First), "the unit uses an index into %v, but gives no base for it", s)}
	} else if base < headerSize {
		return tableEntries{err: u.File.errorf(s, base, "the unit's base leaves no room for a header of %d bytes", headerSize)}
	}
	first := base
	if s == Addr {
		first = u.File.addressTableAround(base)
	}
	outer := u.cursorAt(s, first-min(headerSize, first))
	c, offsetSize := initialLength(&outer)
	if offsetSize != u.OffsetSize {
		c.Failf("the table has %d-byte offsets, and its unit %d-byte ones", offsetSize, u.OffsetSize)
	}
	data := u.readTableBody(s, &c)
	if (base-first)%u.entrySize(s) != 0 {
		c.Failf("the unit's base, %#x, is within an entry", base)
	}
	return tableEntries{data[min(base-first, uint64(len(data))):], base, c.Err()}
}

// addressTableAround returns where the entries start of the table that holds a base:
// Go's linker writes one table, and gives each unit a base within it.
func (f *File) addressTableAround(base uint64) uint64 {
	tables := f.addressTables()
	i := sort.Search(len(tables), func(i int) bool { return tables[i].Offset > base }) - 1
	if i >= 0 && base-tables[i].Offset <= tables[i].Size {
		return tables[i].Offset
	}
	return base
}

func (f *File) findAddressTables() (tables []Extent) {
	for outer := f.cursor(Addr); outer.Left() > 0; {
		c, _ := initialLength(&outer)
		if c.U16() != 5 {
			break
		}
		c.U16()
		tables = append(tables, Extent{c.Pos(), uint64(c.Left())})
	}
	return tables
}

func (u *Unit) readTableBody(s Section, c *cursor.Cursor) []byte {
	if version := c.U16(); version != 5 {
		c.Failf("the table's version is %d, not 5", version)
	}
	addressSize, segmentSize := c.U8(), c.U8()
	if s != StrOffsets && (addressSize != u.AddressSize || segmentSize != 0) {
		c.Failf("the table's address and segment sizes are %d and %d, not %d and 0", addressSize, segmentSize, u.AddressSize)
	}
	if s == RngLists || s == LocLists {
		return c.Bytes(uint64(c.U32()) * u.entrySize(s))
	}
	data := c.Rest()
	if uint64(len(data))%u.entrySize(s) != 0 {
		c.Failf("the table's %d bytes are no multiple of an entry's %d", len(data), u.entrySize(s))
	}
	return data
}
