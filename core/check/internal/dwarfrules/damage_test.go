package dwarfrules

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/program"
)

// victim is a little-endian file whose bytes a test damages. What it reads comes from an intact copy.
type victim struct {
	*testing.T
	p    *program.Program
	data []byte
}

func newVictim(t *testing.T, original []byte) *victim {
	return &victim{t, open(t, "", slices.Clone(original), program.Surroundings{}), slices.Clone(original)}
}

func (v *victim) section(name string) []byte {
	s := v.p.ELF.Section(name)
	return v.data[s.Offset:][:s.StoredSize]
}

func (v *victim) put(section string, at uint64, size int, value uint64) {
	v.p.ELF.Order.Put(v.section(section)[at:][:size], value)
}

func (v *victim) add(section string, at uint64, size int, delta int64) {
	v.put(section, at, size, v.p.ELF.Order.Uint(v.section(section)[at:][:size])+uint64(delta))
}

// die returns the first DIE that has a tag, a name (or any, for "") and some attributes.
func (v *victim) die(tag dwarf.Tag, name string, attrs ...dwarf.Attr) dwarf.DIE {
	for _, u := range v.p.DWARF().Units() {
		for w := u.Walk(); w.Next(); {
			if w.Tag == tag && (name == "" || w.Name() == name) &&
				!slices.ContainsFunc(attrs, func(a dwarf.Attr) bool { return !w.Has(a) }) {
				return w.DIE
			}
		}
	}
	v.Fatalf("there is no %v %q with %v", tag, name, attrs)
	return dwarf.DIE{}
}

func (v *victim) raw(d dwarf.DIE, attr dwarf.Attr) uint64 {
	value, _ := d.Find(attr)
	return value.Raw
}

// set stores a number, which it finds as the byte whose top bit changes nothing but that bit of the value.
func (v *victim) set(d dwarf.DIE, attr dwarf.Attr, number uint64) {
	old, _ := d.Find(attr)
	size := map[dwarf.Form]int{dwarf.FormAddr: 8, dwarf.FormData8: 8, dwarf.FormData4: 4, dwarf.FormRef4: 4, dwarf.FormStrp: 4,
		dwarf.FormSecOffset: 4}[old.Form]
	info := d.Unit.File.Data(dwarf.Info)
	for at := d.Offset + 1; at < d.Unit.End; at++ {
		info[at] ^= 0x40
		changed, _ := d.Find(attr)
		if info[at] ^= 0x40; changed.Raw == old.Raw^0x40 {
			v.put(".debug_info", uint64(at), max(size, 1), number)
			return
		}
	}
	v.Fatalf("%v is not stored in %v", attr, mention(d))
}

func (v *victim) shift(d dwarf.DIE, attr dwarf.Attr, delta int64) {
	v.set(d, attr, v.raw(d, attr)+uint64(delta))
}

func (v *victim) point(d dwarf.DIE, attr dwarf.Attr, target dwarf.DIE) {
	v.set(d, attr, uint64(target.Offset-d.Unit.Offset))
}

// abbreviation returns the bytes of a DIE's abbreviation from its tag on. Each attribute and form is taken to be one byte.
func (v *victim) abbreviation(d dwarf.DIE) []byte {
	table := v.section(".debug_abbrev")[d.Unit.AbbrevOffset:]
	for at := range table {
		if slices.Equal(table[at:at+2], []byte{byte(d.Code), byte(d.Tag)}) && table[at+3] == byte(d.Specs[0].Attr) {
			return table[at+1:]
		}
	}
	return nil
}

func (v *victim) function(name string) dwarf.DIE {
	return v.die(dwarf.TagSubprogram, name, dwarf.AttrLowPC)
}

func (v *victim) member(name string) dwarf.DIE { return v.die(dwarf.TagMember, name) }

// firstAddress returns the offset in .debug_line of the first DW_LNE_set_address's operand.
func (v *victim) firstAddress() uint64 {
	table, _ := v.p.DWARF().Units()[0].LineTable()
	rows, lines := table.Rows(), v.section(".debug_line")
	at := uint64(rows.Pos())
	for !slices.Equal(lines[at:at+3], []byte{0, 9, 2}) {
		at++
	}
	return at + 3
}
