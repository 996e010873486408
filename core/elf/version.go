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
	// Index is the number by which symbols name it.
	Index uint16
	// Hash is stored beside the name. Loaders compare it first.
	Hash uint32
	// IsBase marks the definition that only repeats the file's own name, and IsWeak a need that may go unmet.
	IsBase, IsWeak bool

	suffix string
}

// Versions is the GNU versioning of a dynamic symbol table.
type Versions struct {
	// All has the definitions and then the needs, in the file's order.
	All    []Version
	Damage []error

	order   cursor.Order
	symbols []byte
	// positions has, for each version number, its place in All counted from 1.
	positions []uint32
}

const (
	versionHidden            = 0x8000
	versionBase, versionWeak = 1, 2
)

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

// Numbered returns the version that has a number, or an empty one.
func (v *Versions) Numbered(index uint16) *Version {
	if !v.Has(index) {
		return new(Version)
	}
	return &v.All[v.positions[index]-1]
}

// Has reports whether the file defines or needs a version with a number.
func (v *Versions) Has(index uint16) bool {
	return int(index) < len(v.positions) && v.positions[index] != 0
}

// Suffix returns "@version", "@@version" for a default one, or "".
func (v *Versions) Suffix(symbol int) string {
	index, hidden := v.Index(symbol)
	if index < 2 {
		return ""
	}
	version := v.Numbered(index)
	if version.suffix != "" && (hidden || version.Library != "") {
		return version.suffix[1:]
	}
	return version.suffix
}

// IsPresent reports whether the symbols have version numbers at all.
func (v *Versions) IsPresent() bool { return v.symbols != nil }

func (v *Versions) add(version Version, flags uint16) {
	version.IsBase, version.IsWeak, version.suffix = flags&versionBase != 0, flags&versionWeak != 0, "@@"+version.Name
	v.All = append(v.All, version)
	if more := int(version.Index) + 1 - len(v.positions); more > 0 {
		v.positions = append(v.positions, make([]uint32, more)...)
	}
	v.positions[version.Index] = uint32(len(v.All))
}

func (t *SymbolTable) readVersions() *Versions {
	f := t.file
	v := &Versions{order: f.Order}
	indexes := f.SectionOfType(abi.SHT_GNU_VERSYM)
	if t.Section.Type != abi.SHT_DYNSYM || indexes == nil {
		return v
	}
	const usualCount = 8
	v.All, v.positions = make([]Version, 0, usualCount), make([]uint32, 0, 4*usualCount)
	if v.symbols = indexes.Bytes(); len(v.symbols)/2 < t.count {
		v.Damage = append(v.Damage, Damagef(indexes.Label, "it has %d entries for %d symbols", len(v.symbols)/2, t.count))
	}
	v.readChain(f.SectionOfType(abi.SHT_GNU_VERDEF), func(c *cursor.Cursor) {
		start := c.Pos()
		_, flags, index, _, hash := c.U16(), c.U16(), c.U16(), c.U16(), c.U32()
		c.MoveTo(start + uint64(c.U32()))
		v.add(Version{Name: t.versionName(c), Index: index, Hash: hash}, flags)
	}, 16)
	v.readChain(f.SectionOfType(abi.SHT_GNU_VERNEED), func(c *cursor.Cursor) {
		start := c.Pos()
		c.U16() // vn_version
		count, library := c.U16(), t.versionName(c)
		next := start + uint64(c.U32())
		for ; count > 0 && c.Err() == nil; count-- {
			c.MoveTo(next)
			hash, flags, index := c.U32(), c.U16(), c.U16()&^versionHidden
			if v.Has(index) && index != 0 {
				c.Failf("version number %d is used twice", index)
			}
			v.add(Version{Name: t.versionName(c), Library: library, Index: index, Hash: hash}, flags)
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
