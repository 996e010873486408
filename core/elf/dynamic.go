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

	// The gABI's own tags, which are small numbers, have an array and a bit each. A map of the few others stays small and quick.
	generic    [TagRELREntry + 1]uint64
	hasGeneric uint64
	others     map[abi.DynTag]uint64
	names      []byte
}

// noDynamic is the table of every object, and is never written.
var noDynamic Dynamic

// Dynamic returns the dynamic table, which is read on first use.
func (f *File) Dynamic() *Dynamic { return f.dynamic.Get(f.readDynamic) }

// Value returns a tag's value. Of repeated tags, the loader takes the last.
func (d *Dynamic) Value(tag abi.DynTag) (uint64, bool) {
	if uint64(tag) < uint64(len(d.generic)) {
		return d.generic[tag], d.hasGeneric>>tag&1 != 0
	}
	v, ok := d.others[tag]
	return v, ok
}

// valueOrZero is Value for a tag whose absence means 0.
func (d *Dynamic) valueOrZero(tag abi.DynTag) uint64 {
	v, _ := d.Value(tag)
	return v
}

func (d *Dynamic) add(entry DynamicEntry) {
	if d.Entries = append(d.Entries, entry); uint64(entry.Tag) < uint64(len(d.generic)) {
		d.generic[entry.Tag] = entry.Value
		d.hasGeneric |= 1 << entry.Tag
	} else {
		d.others[entry.Tag] = entry.Value
	}
}

// Has reports whether a tag is present.
func (d *Dynamic) Has(tag abi.DynTag) bool {
	_, ok := d.Value(tag)
	return ok
}

// HasFlag reports whether a tag such as DT_FLAGS has a bit set.
func (d *Dynamic) HasFlag(tag abi.DynTag, bit uint64) bool { return d.valueOrZero(tag)&bit != 0 }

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
	s := f.Segment(abi.PT_DYNAMIC)
	if s == nil || s.FileSize == 0 || f.IsDebugFile() {
		return &noDynamic
	}
	d := new(Dynamic)
	if !source.Holds(f.Source, s.Offset, s.FileSize) {
		d.Damage = append(d.Damage, Damagef("PT_DYNAMIC", "%#x bytes at offset %#x run past the end of the file, %#x", s.FileSize, s.Offset,
			f.Source.Size()))
	}
	c := cursor.New("PT_DYNAMIC", f.clipped(s.Offset, s.FileSize), f.Order)
	const usualEntries = 40
	d.Entries, d.others = make([]DynamicEntry, 0, usualEntries), map[abi.DynTag]uint64{}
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
		d.add(entry)
	}
	if d.Has(abi.DT_STRTAB) {
		d.names = f.mapped(d.valueOrZero(abi.DT_STRTAB), d.valueOrZero(abi.DT_STRSZ))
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
