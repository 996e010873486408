package elf

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strconv"
)

var nameSeed = maphash.MakeSeed()

// labelSections indexes the sections by name. A map would be a quarter of the time that it takes to open an archive's member.
func (f *File) labelSections() {
	size := 2 << bits.Len(uint(len(f.Sections)))
	f.byName = slices.Grow(f.byName[:0], size)[:size]
	clear(f.byName)
	for i := 1; i < len(f.Sections); i++ {
		s := &f.Sections[i]
		s.Label = s.Name
		slot := f.slotOf(s.Name)
		isRepeated := *slot != 0
		if !isRepeated {
			*slot = uint32(i)
		} else if first := &f.Sections[*slot]; first.Label == first.Name {
			first.Label = first.Name + "#" + strconv.Itoa(first.Index)
		}
		if isRepeated || s.Name == "" {
			s.Label = s.Name + "#" + strconv.Itoa(i)
		}
	}
}

// slotOf returns the slot of byName that has the first section with a name, or the empty one that would.
func (f *File) slotOf(name string) *uint32 {
	for at := maphash.String(nameSeed, name); ; at++ {
		if slot := &f.byName[at&uint64(len(f.byName)-1)]; *slot == 0 || f.Sections[*slot].Name == name {
			return slot
		}
	}
}

// Section returns the first section with a name, or nil.
func (f *File) Section(name string) *Section {
	if len(f.byName) == 0 {
		return nil
	}
	return f.SectionByIndex(*f.slotOf(name))
}
