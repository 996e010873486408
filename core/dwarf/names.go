package dwarf

import (
	"unicode"
	"unicode/utf8"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// NameIndex is one index of .debug_names (DWARF 5, section 6.1.1). Names are numbered from 0 here, and from 1 in the file.
type NameIndex struct {
	Encoding
	File   *File
	Offset uint64
	// CompileUnits and TypeUnits are offsets of headers; ForeignUnits are the signatures of type units in split files.
	CompileUnits, TypeUnits []DIEOffset
	ForeignUnits            []uint64
	Buckets, Names          int
	// Abbrevs gives DW_IDX_ codes in the place of attributes.
	Abbrevs []Abbrev

	byCode                            map[uint64]*Abbrev
	buckets, hashes, strings, entries []byte
	pool                              []byte
	poolOffset                        uint64
}

// The DW_IDX_ codes.
const (
	IndexCompileUnit Attr = iota + 1
	IndexTypeUnit
	IndexDIEOffset
	IndexParent
	IndexTypeHash
)

// NameIndexes returns the readable indexes, and the damage in the others.
func (f *File) NameIndexes() (indexes []*NameIndex, damage []error) {
	for outer := f.cursor(Names); f.hasHeader(Names, &outer, &damage); {
		x := &NameIndex{File: f, Offset: outer.Pos()}
		c, offsetSize := initialLength(&outer)
		x.Encoding = Encoding{Order: f.Order, OffsetSize: offsetSize, Version: c.U16()}
		if err := x.read(&c); err != nil {
			damage = append(damage, err)
		} else {
			indexes = append(indexes, x)
		}
	}
	return indexes, damage
}

func (x *NameIndex) read(c *cursor.Cursor) error {
	if x.Version != 5 {
		c.Failf("the index's version is %d, not 5", x.Version)
	}
	c.U16()
	count := func() uint64 { return uint64(c.U32()) }
	compile, local, foreign, buckets, names, abbrevSize := count(), count(), count(), count(), count(), count()
	c.Bytes((count() + 3) &^ 3) // augmentation
	size := uint64(x.OffsetSize)
	x.CompileUnits, x.TypeUnits = readArray[DIEOffset](c, compile, size), readArray[DIEOffset](c, local, size)
	x.ForeignUnits = readArray[uint64](c, foreign, 8)
	if x.buckets = c.Bytes(4 * buckets); buckets > 0 {
		x.hashes = c.Bytes(4 * names)
	}
	x.strings, x.entries = c.Bytes(size*names), c.Bytes(size*names)
	abbrevs := c.Sub(abbrevSize)
	x.Buckets, x.Names, x.pool, x.poolOffset = int(buckets), int(names), c.Rest(), c.Pos()
	x.readAbbrevs(&abbrevs)
	return abbrevs.Err()
}

func readArray[T ~uint64](c *cursor.Cursor, count, size uint64) []T {
	array := c.Sub(count * size)
	all := make([]T, uint64(array.Left())/size)
	for i := range all {
		all[i] = T(array.Uint(int(size)))
	}
	return all
}

func (x *NameIndex) readAbbrevs(c *cursor.Cursor) {
	for code := c.ULEB(); code != 0; code = c.ULEB() {
		a := Abbrev{Code: code, Tag: Tag(c.ULEB())}
		a.readSpecs(c, x.Encoding, nil)
		x.Abbrevs = append(x.Abbrevs, a)
	}
	x.byCode = map[uint64]*Abbrev{}
	for i := range x.Abbrevs {
		a := &x.Abbrevs[i]
		if x.byCode[a.Code] != nil {
			c.Failf("the index has two abbreviations with the code %d", a.Code)
		}
		x.byCode[a.Code] = a
	}
}

// Bucket returns the number of a bucket's first name, unchecked, or -1 if the bucket is empty.
func (x *NameIndex) Bucket(bucket int) int { return int(x.Order.U32(x.buckets[4*bucket:])) - 1 }

// Hash returns the stored hash of a name. Only an index with buckets has them.
func (x *NameIndex) Hash(name int) uint32 { return x.Order.U32(x.hashes[4*name:]) }

func (x *NameIndex) offsetAt(array []byte, i int) uint64 {
	return x.Order.Uint(array[i*int(x.OffsetSize):][:x.OffsetSize])
}

// Name returns the text of a name.
func (x *NameIndex) Name(name int) (string, error) {
	return x.File.StringAt(Str, StringOffset(x.offsetAt(x.strings, name)))
}

// NameEntry is one DIE that has a name.
type NameEntry struct {
	// Offset is the entry's own, in .debug_names.
	Offset uint64
	Tag    Tag
	// CompileUnit counts in CompileUnits, and TypeUnit in TypeUnits and then ForeignUnits. Each is -1 if absent.
	CompileUnit, TypeUnit int64
	// DIE counts from the unit's header.
	DIE uint64
	// Parent is the Offset of the parent's entry, or 0.
	Parent uint64
}

// Entries appends the entries of a name to buf.
func (x *NameIndex) Entries(name int, buf []NameEntry) ([]NameEntry, error) {
	start := x.poolOffset + x.offsetAt(x.entries, name)
	for at := start; ; {
		entry, next, err := x.EntryAt(at)
		if err != nil || entry.Offset == 0 {
			x.File.decoded(int(at - start))
			return buf, err
		}
		buf, at = append(buf, entry), next
	}
}

// EntryAt reads one entry. The end of a list is the zero entry.
func (x *NameIndex) EntryAt(offset uint64) (entry NameEntry, next uint64, err error) {
	if offset-x.poolOffset >= uint64(len(x.pool)) {
		return entry, 0, x.File.errorf(Names, offset, "the entry is outside its index, which ends at %#x", x.poolOffset+uint64(len(x.pool)))
	}
	code, pos := uleb(x.pool, int(offset-x.poolOffset))
	if code == 0 {
		return entry, 0, nil
	}
	a := x.byCode[code]
	if a == nil {
		return entry, 0, x.File.errorf(Names, offset, "abbreviation %d is not among the index's %d", code, len(x.Abbrevs))
	}
	entry = NameEntry{Offset: offset, Tag: a.Tag, CompileUnit: -1, TypeUnit: -1}
	for i := range a.Specs {
		var v Value
		if pos = x.readValue(x.pool, pos, &a.Specs[i], &v); pos == unreadable {
			return entry, 0, x.File.errorf(Names, offset, "the entry has a %v that is unknown or runs past the index", v.Form)
		}
		switch {
		case v.Attr == IndexCompileUnit:
			entry.CompileUnit = int64(v.Raw)
		case v.Attr == IndexTypeUnit:
			entry.TypeUnit = int64(v.Raw)
		case v.Attr == IndexDIEOffset:
			entry.DIE = v.Raw
		case v.Attr == IndexParent && v.Form != FormFlagPresent:
			entry.Parent = x.poolOffset + v.Raw
		}
	}
	next = x.poolOffset + uint64(pos)
	x.File.Meter.Spend(int(next - offset))
	return entry, next, nil
}

// HashName is the DJB hash of a name after simple case folding (DWARF 5, section 6.1.1.4.5).
func HashName(name string) uint32 {
	hash := uint32(5381)
	for i := 0; i < len(name); {
		if name[i] < utf8.RuneSelf {
			hash = hash*33 + uint32(foldASCII(name[i]))
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(name[i:])
		for _, b := range utf8.AppendRune(make([]byte, 0, utf8.UTFMax), unicode.ToLower(unicode.ToUpper(r))) {
			hash = hash*33 + uint32(b)
		}
		i += size
	}
	return hash
}

func foldASCII(b byte) byte {
	if b-'A' < 26 {
		return b | 0x20
	}
	return b
}
