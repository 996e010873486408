package elf

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Version is a symbol version that the file defines or needs.
type Version struct {
	Name string
	// Library is the file that must provide it; "" if this file defines it.
	Library string

	suffix string
}

// Versions is the GNU versioning of a dynamic symbol table.
type Versions struct {
	ByIndex map[uint16]Version
	Damage  []error

	order   cursor.Order
	symbols []byte
}

const versionHidden = 0x8000

// Versions returns the table's symbol versions, which are empty for .symtab.
func (t *SymbolTable) Versions() *Versions { return t.versions.Get(t.readVersions) }

// Index returns a symbol's version number, which is below 2 if it has no version.
func (v *Versions) Index(symbol int) (index uint16, hidden bool) {
	if 2*symbol+2 > len(v.symbols) {
		return 0, false
	}
	index = v.order.U16(v.symbols[2*symbol:])
	return index &^ versionHidden, index&versionHidden != 0
}

// Suffix returns "@version", "@@version" for a default one, or "".
func (v *Versions) Suffix(symbol int) string {
	index, hidden := v.Index(symbol)
	if index < 2 {
		return ""
	}
	version := v.ByIndex[index]
	if version.suffix != "" && (hidden || version.Library != "") {
		return version.suffix[1:]
	}
	return version.suffix
}

func newVersion(name, library string) Version { return Version{name, library, "@@" + name} }

func (t *SymbolTable) readVersions() *Versions {
	f := t.file
	v := &Versions{ByIndex: map[uint16]Version{}, order: f.Order}
	indexes := f.SectionOfType(abi.SHT_GNU_VERSYM)
	if t.Section.Type != abi.SHT_DYNSYM || indexes == nil {
		return v
	}
	if v.symbols = indexes.Bytes(); len(v.symbols)/2 < t.count {
		v.Damage = append(v.Damage, Damagef(indexes.Label, "it has %d entries for %d symbols", len(v.symbols)/2, t.count))
	}
	v.readChain(f.SectionOfType(abi.SHT_GNU_VERDEF), func(c *cursor.Cursor) {
		start := c.Pos()
		c.Bytes(4) // vd_version, vd_flags
		index := c.U16()
		c.Bytes(6) // vd_cnt, vd_hash
		c.MoveTo(start + uint64(c.U32()))
		v.ByIndex[index] = newVersion(t.versionName(c), "")
	}, 16)
	v.readChain(f.SectionOfType(abi.SHT_GNU_VERNEED), func(c *cursor.Cursor) {
		start := c.Pos()
		c.U16() // vn_version
		count, library := c.U16(), t.versionName(c)
		next := start + uint64(c.U32())
		for ; count > 0 && c.Err() == nil; count-- {
			c.MoveTo(next + 6) // past vna_hash and vna_flags
			index := c.U16() &^ versionHidden
			if _, repeated := v.ByIndex[index]; repeated && index != 0 {
				c.Failf("version number %d is used twice", index)
			}
			v.ByIndex[index] = newVersion(t.versionName(c), library)
			step := c.U32()
			if step == 0 || index == 0 {
				break
			}
			next += uint64(step)
		}
	}, 12)
	return v
}

// readChain visits records that each hold, at nextField, the distance to the next.
func (v *Versions) readChain(s *Section, read func(*cursor.Cursor), nextField uint64) {
	if s == nil {
		return
	}
	c := cursor.New(s.Label, s.Bytes(), v.order)
	for c.Left() > 0 {
		start := c.Pos()
		read(&c)
		c.MoveTo(start + nextField)
		step := c.U32()
		if step == 0 {
			break
		}
		c.MoveTo(start + uint64(step))
	}
	if c.Err() != nil {
		v.Damage = append(v.Damage, c.Err())
	}
}

func (t *SymbolTable) versionName(c *cursor.Cursor) string {
	offset := c.U32()
	name, ok := t.file.nameAt(t.names, offset)
	if !ok {
		c.Failf("a name is at offset %#x, but the string table ends at %#x", offset, len(t.names))
	}
	return name
}
