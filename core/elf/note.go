package elf

import (
	abi "debug/elf"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Types of the notes whose owner is "GNU".
const (
	NoteABITag   = 1
	NoteBuildID  = 3
	NoteProperty = 5
)

// Note is one entry of a note section or segment.
type Note struct {
	// Where is the section or segment that holds it.
	Where string
	Owner string
	Type  uint32
	Data  []byte
	// Offset is that of Data in Section, which is nil for a note that only a segment holds.
	Section *Section
	Offset  uint64
}

// HoldsOffset reports whether a note's data is the distance from there to something else in memory.
func (n Note) HoldsOffset() bool {
	const crashpadInfo = 0x4f464e49
	return n.Owner == "Crashpad" && n.Type == crashpadInfo && (len(n.Data) == 4 || len(n.Data) == 8)
}

// Notes returns every readable note, and the damage that ended any list of them.
func (f *File) Notes() (notes []Note, damage []error) {
	read := func(in *Section, where string, data []byte, align uint64) {
		if align != 8 {
			align = 4
		}
		c := cursor.New(where, data, f.Order)
		padded := func(size uint32) []byte {
			field := c.Bytes(uint64(size))
			c.Bytes(min(AlignUp(c.Pos(), align)-c.Pos(), uint64(c.Left())))
			return field
		}
		for c.Left() > 0 {
			nameSize, dataSize, kind := c.U32(), c.U32(), c.U32()
			note := Note{Where: where, Owner: strings.TrimRight(cursor.Borrow(padded(nameSize)), "\x00"), Type: kind, Section: in}
			note.Offset = c.Pos()
			note.Data = padded(dataSize)
			if c.Err() != nil {
				damage = append(damage, c.Err())
			} else if nameSize != 0 || dataSize != 0 || kind != 0 {
				notes = append(notes, note)
			}
		}
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Type == abi.SHT_NOTE {
			read(s, s.Label, s.Bytes(), s.Align)
		}
	}
	if f.SectionOfType(abi.SHT_NOTE) == nil {
		var held uint64
		for _, s := range f.Segments {
			if s.Type != abi.PT_NOTE {
				continue
			}
			where, data := fmt.Sprintf("segment %d", s.Index), f.clipped(s.Offset, s.FileSize)
			if held += uint64(len(data)); held > maxOverlap*f.Source.Size() {
				return notes, append(damage, f.surplus(where))
			}
			read(nil, where, data, s.Align)
		}
	}
	return notes, damage
}

// BuildID returns the GNU build id, or nil.
func (f *File) BuildID() []byte {
	notes, _ := f.Notes()
	for _, n := range notes {
		if n.Owner == "GNU" && n.Type == NoteBuildID {
			return n.Data
		}
	}
	return nil
}

// Property is one entry of a GNU property note.
type Property struct {
	Type uint32
	// Value is the data, if that is one 32-bit word, as every feature set is.
	Value uint32
}

// The properties that list control-flow protection. Bit 0 is IBT or BTI; bit 1 is the shadow stack or PAC.
const (
	PropertyAArch64Features = 0xc0000000
	PropertyX86Features     = 0xc0000002
)

// Properties returns the entries of a note, if it is a GNU property note.
func (f *File) Properties(n Note) (properties []Property) {
	if n.Owner != "GNU" || n.Type != NoteProperty {
		return nil
	}
	for c := cursor.New(n.Where, n.Data, f.Order); c.Left() >= 8; {
		p, size := Property{Type: c.U32()}, uint64(c.U32())
		if data := c.Bytes(min(AlignUp(size, uint64(f.WordSize)), uint64(c.Left()))); size == 4 && len(data) >= 4 {
			p.Value = f.Order.U32(data)
		}
		properties = append(properties, p)
	}
	return properties
}

// Property returns the value of a GNU property, or 0.
func (f *File) Property(kind uint32) uint32 {
	notes, _ := f.Notes()
	for _, n := range notes {
		for _, p := range f.Properties(n) {
			if p.Type == kind {
				return p.Value
			}
		}
	}
	return 0
}
