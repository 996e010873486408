package elf

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
)

// Dynamic tags that debug/elf lacks.
const (
	TagRELRSize        abi.DynTag = 35
	TagRELR            abi.DynTag = 36
	TagRELREntry       abi.DynTag = 37
	TagCREL            abi.DynTag = 0x40000026
	TagAndroidREL      abi.DynTag = 0x6000000f
	TagAndroidRELSize  abi.DynTag = 0x60000010
	TagAndroidRELA     abi.DynTag = 0x60000011
	TagAndroidRELASize abi.DynTag = 0x60000012
	TagAndroidRELR     abi.DynTag = 0x6fffe000
	TagAndroidRELRSize abi.DynTag = 0x6fffe001
	// The next two have these numbers on AArch64 only.
	TagAuthRELRSize abi.DynTag = 0x70000011
	TagAuthRELR     abi.DynTag = 0x70000012
)

// DynamicEntry is one tag and its value.
type DynamicEntry struct {
	Tag   abi.DynTag
	Value uint64
}

// Dynamic is the dynamic table as the loader sees it, through PT_DYNAMIC. It is empty in a static file.
type Dynamic struct {
	// Entries ends before DT_NULL.
	Entries []DynamicEntry
	Damage  []error

	values map[abi.DynTag]uint64
	names  []byte
}

// Dynamic returns the dynamic table, which is read on first use.
func (f *File) Dynamic() *Dynamic { return f.dynamic.Get(f.readDynamic) }

// Value returns a tag's value. Of repeated tags, the loader takes the last.
func (d *Dynamic) Value(tag abi.DynTag) (uint64, bool) {
	v, ok := d.values[tag]
	return v, ok
}

// Has reports whether a tag is present.
func (d *Dynamic) Has(tag abi.DynTag) bool {
	_, ok := d.values[tag]
	return ok
}

// HasFlag reports whether a tag such as DT_FLAGS has a bit set.
func (d *Dynamic) HasFlag(tag abi.DynTag, bit uint64) bool { return d.values[tag]&bit != 0 }

// String returns the string at an offset in DT_STRTAB.
func (d *Dynamic) String(offset uint64) (string, bool) { return cursor.StringAt(d.names, offset) }

// NamesString reports whether the entry's value is an offset in DT_STRTAB.
func (e DynamicEntry) NamesString() bool {
	switch e.Tag {
	case abi.DT_NEEDED, abi.DT_SONAME, abi.DT_RPATH, abi.DT_RUNPATH, abi.DT_AUXILIARY, abi.DT_FILTER, abi.DT_AUDIT, abi.DT_DEPAUDIT,
		abi.DT_CONFIG:
		return true
	}
	return false
}

func (f *File) readDynamic() *Dynamic {
	d := &Dynamic{values: map[abi.DynTag]uint64{}}
	s := f.Segment(abi.PT_DYNAMIC)
	if s == nil || s.FileSize == 0 || f.IsDebugFile() {
		return d
	}
	if !source.Holds(f.Source, s.Offset, s.FileSize) {
		d.Damage = append(d.Damage, Damagef("PT_DYNAMIC", "%#x bytes at offset %#x run past the end of the file, %#x", s.FileSize, s.Offset,
			f.Source.Size()))
	}
	c := cursor.New("PT_DYNAMIC", f.clipped(s.Offset, s.FileSize), f.Order)
	for {
		if c.Left() < 2*f.WordSize {
			if len(d.Damage) == 0 {
				d.Damage = append(d.Damage, Damagef("PT_DYNAMIC", "its %d entries end without DT_NULL", len(d.Entries)))
			}
			break
		}
		entry := DynamicEntry{abi.DynTag(c.Uint(f.WordSize)), c.Uint(f.WordSize)}
		if entry.Tag == abi.DT_NULL {
			break
		}
		d.Entries, d.values[entry.Tag] = append(d.Entries, entry), entry.Value
	}
	if d.Has(abi.DT_STRTAB) {
		d.names = f.mapped(d.values[abi.DT_STRTAB], d.values[abi.DT_STRSZ])
	}
	return d
}

// clipped returns as much of a range as the file holds.
func (f *File) clipped(offset, size uint64) []byte {
	if offset >= f.Source.Size() {
		return nil
	}
	return f.Source.Slice(offset, min(size, f.Source.Size()-offset))
}

// mapped returns up to size bytes of the memory that the segments describe.
func (f *File) mapped(addr, size uint64) []byte {
	offset, stored, _ := f.FileRange(addr)
	return f.clipped(offset, min(size, stored))
}
