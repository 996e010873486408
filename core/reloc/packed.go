package reloc

import (
	"math/bits"
	"unsafe"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// unpack decodes a RELR, CREL or Android table, as far as it is readable.
func (t *Table) unpack(data []byte, into *contents) error {
	if len(data) == 0 {
		return nil
	}
	c := cursor.New(t.Section.Label, data, t.set.File.Order)
	switch t.Format {
	case RELR:
		into.decoded, into.firstOfWord = t.unpackRELR(&c)
	case CREL:
		into.decoded, into.hasAddends = t.unpackCREL(&c)
	default:
		into.hasAddends = t.Section.Type == elf.TypeAndroidRELA
		into.decoded = t.unpackAndroid(&c, into.hasAddends)
	}
	return c.Err()
}

// room makes space for the number of entries that a table claims. Each entry patches at least a byte of the file, or takes a
// byte of its table, so a larger claim is refused.
func (t *Table) room(c *cursor.Cursor, count, limit uint64) []Entry {
	if count > limit {
		c.Failf("it claims %d relocations, and has room for at most %d", count, limit)
		return nil
	}
	t.set.File.Env.Budget.Need("unpacking "+t.Section.Label, count*uint64(unsafe.Sizeof(Entry{})))
	return make([]Entry, 0, count)
}

// A RELR table lists the words to which the load bias is added. An even entry is
// an address. An odd one is a bitmap of the words that follow, from bit 1 up.
func (t *Table) unpackRELR(c *cursor.Cursor) (entries []Entry, firstOfWord []uint32) {
	f := t.set.File
	word, kind := uint64(f.WordSize), t.set.Machine.relative
	if t.Section.Type == elf.TypeAuthRELR {
		kind = t.set.Machine.authRelative
	}
	var count uint64
	for ahead := *c; ahead.Left() >= f.WordSize; {
		if entry := ahead.Uint(f.WordSize); entry&1 == 0 {
			count++
		} else {
			count += uint64(bits.OnesCount64(entry >> 1))
		}
	}
	entries = t.room(c, count, f.Source.Size())
	var next uint64
	for c.Left() >= f.WordSize {
		firstOfWord = append(firstOfWord, uint32(len(entries)))
		entry := c.Uint(f.WordSize)
		if entry&1 == 0 {
			entries, next = append(entries, Entry{Offset: entry, Type: kind}), entry+word
			continue
		}
		for bitmap := entry >> 1; bitmap != 0; bitmap &= bitmap - 1 {
			entries = append(entries, Entry{Offset: f.Word(next + word*uint64(bits.TrailingZeros64(bitmap))), Type: kind})
		}
		next += word * (8*word - 1)
	}
	return entries, firstOfWord
}

// A CREL table stores differences from the previous entry. Its header holds the
// count, whether there are addends, and a shift for the offsets; each entry's
// first byte has a flag for each member that changes, below the offset's low bits.
func (t *Table) unpackCREL(c *cursor.Cursor) (entries []Entry, hasAddends bool) {
	f, header := t.set.File, c.ULEB()
	hasAddends = header&4 != 0
	count, shift, flagBits := header>>3, header&3, 2+header>>2&1
	entries = t.room(c, min(count, uint64(c.Left())), count)
	var e Entry
	var offset uint64
	for ; count > 0; count-- {
		first := uint64(c.U8())
		offset += first & 0x7f >> flagBits
		if first >= 0x80 {
			offset += c.ULEB() << (7 - flagBits)
		}
		if first&1 != 0 {
			e.Symbol += uint32(c.SLEB())
		}
		if first&2 != 0 {
			e.Type += uint32(c.SLEB())
		}
		if first&4 != 0 && hasAddends {
			e.Addend = cursor.SignExtend(uint64(e.Addend+c.SLEB()), 8*f.WordSize)
		}
		if c.Err() != nil {
			break
		}
		e.Offset = f.Word(offset << shift)
		entries = append(entries, e)
	}
	return entries, hasAddends
}

// The flags of a group in Android's format: what its entries share.
const (
	sharesInfo = 1 << iota
	sharesStride
	sharesAddend
	groupHasAddends
)

// Android's "APS2" is a stream of SLEB128 numbers: a count, a first offset, then groups.
func (t *Table) unpackAndroid(c *cursor.Cursor, hasAddends bool) []Entry {
	f := t.set.File
	if magic := c.Bytes(4); string(magic) != "APS2" {
		c.Failf("it starts with %q, and a packed table starts with \"APS2\"", magic)
	}
	count := uint64(c.SLEB())
	entries := t.room(c, count, f.Source.Size())
	offset, addend := uint64(c.SLEB()), int64(0)
	for uint64(len(entries)) < count && c.Err() == nil {
		size, flags := uint64(c.SLEB()), c.SLEB()
		if left := count - uint64(len(entries)); size > left {
			c.Failf("a group has %d relocations, and only %d are left", size, left)
		} else if flags&groupHasAddends != 0 && !hasAddends {
			c.Failf("a group has addends, which a REL table cannot")
		}
		// field reads a value either once for the group or once for each entry.
		field := func(shared bool) func() int64 {
			if !shared {
				return c.SLEB
			}
			value := c.SLEB()
			return func() int64 { return value }
		}
		stride, info := field(flags&sharesStride != 0), field(flags&sharesInfo != 0)
		if flags&groupHasAddends == 0 {
			addend = 0
		} else if flags&sharesAddend != 0 {
			addend += c.SLEB()
		}
		for ; size > 0; size-- {
			offset += uint64(stride())
			symbol, kind := splitInfo(uint64(info()), f.WordSize)
			if flags&(groupHasAddends|sharesAddend) == groupHasAddends {
				addend += c.SLEB()
			}
			if c.Err() != nil {
				break
			}
			entries = append(entries, Entry{f.Word(offset), cursor.SignExtend(uint64(addend), 8*f.WordSize), symbol, kind})
		}
	}
	return entries
}
