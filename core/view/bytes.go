package view

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

const bytesPerRow = 16

// BytesRequest asks for a dump, 16 bytes to a row.
type BytesRequest struct {
	// Section chooses one section, which is expanded if it is compressed. Without it, the dump is of the whole file.
	Section string `json:"section,omitempty"`
	Naming
	Page
}

// ByteRow is a row of a dump.
type ByteRow struct {
	// Offset counts from the start of what is dumped.
	Offset Hex `json:"offset"`
	// Address and Place tell where the first byte is, if it is in a section.
	Address *elf.Address `json:"address,omitempty"`
	Place   string       `json:"place,omitempty"`
	Bytes   HexBytes     `json:"bytes"`
}

// Bytes dumps a section or the file.
func Bytes(p *program.Program, request *BytesRequest) (_ *List[ByteRow], err error) {
	defer work.Catch(&err)()
	f := p.ELF
	contents, holder := f.Source, holderOfOffset(f)
	var damage error
	if request.Section != "" {
		s, err := f.FindSection(request.Section)
		if err != nil {
			return nil, err
		} else if !s.HasBytes() {
			list := ListOf[ByteRow](request.Page, nil)
			list.Notef("the section %s has no bytes in the file", s.Label)
			return list, nil
		}
		contents, damage = contentsOf(f, s)
		holder = func(offset uint64) (*elf.Section, uint64) { return s, offset }
	}
	list := newList(request.Page, int((contents.Size()+bytesPerRow-1)/bytesPerRow), func(from, to int, yield func(*ByteRow)) {
		names := naming.NewAddresses(f, request.Demangle)
		for at := uint64(from) * bytesPerRow; at < uint64(to)*bytesPerRow; at += bytesPerRow {
			row := ByteRow{Offset: Hex(at), Bytes: contents.Slice(at, min(bytesPerRow, contents.Size()-at))}
			if s, offset := holder(at); s != nil && s.IsLoaded() {
				row.Address, row.Place = new(s.Address(offset)), names.At(s.Addr+offset).String()
			} else if s != nil {
				row.Place = elf.Location{Name: s.Label, Offset: int64(offset)}.String()
			}
			yield(&row)
		}
	})
	list.Note(damage)
	return list, nil
}

// contentsOf reads nothing of a section that is not compressed, so that a page of a huge one costs only that page.
func contentsOf(f *elf.File, s *elf.Section) (source.Source, error) {
	if s.IsCompressed() || !source.Holds(f.Source, s.Offset, s.StoredSize) {
		data, err := s.Data()
		return source.Bytes(data), err
	}
	return source.Window(f.Source, s.Offset, s.StoredSize), nil
}

// holderOfOffset returns a way to find the section, and the offset in it, of an offset in the file.
func holderOfOffset(f *elf.File) func(offset uint64) (*elf.Section, uint64) {
	var stored []*elf.Section
	for i := range f.Sections {
		if s := &f.Sections[i]; s.HasBytes() && s.StoredSize > 0 {
			stored = append(stored, s)
		}
	}
	slices.SortStableFunc(stored, func(a, b *elf.Section) int { return cmp.Compare(a.Offset, b.Offset) })
	return func(offset uint64) (*elf.Section, uint64) {
		at := sort.Search(len(stored), func(i int) bool { return stored[i].Offset > offset }) - 1
		if at < 0 || offset-stored[at].Offset >= stored[at].StoredSize {
			return nil, 0
		}
		return stored[at], offset - stored[at].Offset
	}
}
