// Package resolve copies an object with its debug relocations applied, for
// readers that do not apply them.
package resolve

import (
	"cmp"
	abi "debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
)

// Copy is the new file.
type Copy struct {
	// Pieces, joined, are its bytes.
	Pieces  [][]byte
	Applied int
}

type builder struct {
	file    *elf.File
	headers []elf.SectionHeader
	// image is the original's bytes, patched in place. Sections that grow are added after it.
	image []byte
	added [][]byte
	end   uint64
	names []byte
}

// Object applies the relocations of the debug sections, with every section at 0
// or at its load address, and decompresses them. Their tables are left empty, so that a reader that
// does apply relocations does not do so twice, and no section's number changes.
func Object(set *reloc.Set) (*Copy, error) {
	f := set.File
	if err := refusal(set); err != nil {
		return nil, err
	}
	f.Env.Budget.Need("copying the object", f.Source.Size())
	defer f.Env.Budget.Release(f.Source.Size())
	b := &builder{file: f, image: slices.Clone(f.Source.Slice(0, f.Source.Size())), end: f.Source.Size()}
	for i := range f.Sections {
		b.headers = append(b.headers, f.Sections[i].Header())
	}
	copied := &Copy{}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.IsDebug() && (len(set.For(s)) > 0 || s.IsCompressed()) {
			if err := b.apply(set, s); err != nil {
				return nil, err
			}
			copied.Applied += reloc.NewSequence(set.For(s)).Len()
		}
	}
	if b.names != nil {
		b.move(&b.headers[f.NamesIndex], b.names)
	}
	if b.end != f.Word(b.end) {
		return nil, fmt.Errorf("the copy would have %d bytes, and a 32-bit file holds at most 4 GiB", b.end)
	}
	var table []byte
	for _, header := range b.headers {
		table = f.AppendSectionHeader(table, header)
	}
	copy(b.image[f.SectionTable.Offset:], table)
	copied.Pieces = append([][]byte{b.image}, b.added...)
	return copied, nil
}

func refusal(set *reloc.Set) error {
	switch f := set.File; {
	case !f.IsObject():
		return errors.New("this file is linked, so its debug relocations have been applied; resolve is for relocatable objects")
	case len(f.Damage) > 0:
		return f.Damage[0]
	case f.Sections[0].Inferred:
		return errors.New("the object has no sections")
	case len(set.Unrecognised()) > 0:
		return set.Unrecognised()[0]
	}
	for _, t := range set.Tables {
		if t.Target == nil && t.Len() > 0 {
			return elf.Damagef(t.Section.Label, "it applies to section %d, which does not exist", t.Section.Info)
		}
	}
	return nil
}

// apply refuses rather than leave a field wrong in a copy that no longer shows which.
func (b *builder) apply(set *reloc.Set, s *elf.Section) error {
	_, err := s.Data()
	for _, t := range set.For(s) {
		err = cmp.Or(err, t.Damage())
		header := &b.headers[t.Section.Index]
		header.Size, header.Flags = 0, header.Flags&^abi.SHF_COMPRESSED
		if t.EntrySize() == 0 { // even an empty CREL table has a header
			header.Type, header.EntrySize = abi.SHT_RELA, 3*uint64(b.file.WordSize)
		}
	}
	data := set.Apply(s, reloc.Shown, func(r *reloc.Relocation) {
		if err == nil {
			err = elf.Damagef(r.Name(), "%s at %s cannot be applied; `check --only reloc` says why", r.Type.Name, r.Place())
		}
	})
	defer b.file.Env.Budget.Release(uint64(len(data)))
	switch header := &b.headers[s.Index]; {
	case err != nil:
		return err
	case s.IsCompressed():
		compression, _ := s.Compression()
		header.Flags, header.Align = header.Flags&^abi.SHF_COMPRESSED, compression.Align
		b.move(header, data)
		if rest, ok := strings.CutPrefix(s.Name, ".zdebug"); ok {
			b.rename(header, ".debug"+rest)
		}
	case len(data) > 0:
		copy(b.image[s.Offset:], data)
	}
	return nil
}

// move gives a section new contents, at the end of the file.
func (b *builder) move(header *elf.SectionHeader, data []byte) {
	const align = 16
	header.Offset, header.Size = elf.AlignUp(b.end, align), uint64(len(data))
	b.added = append(b.added, make([]byte, header.Offset-b.end), data)
	b.end = header.Offset + header.Size
}

func (b *builder) rename(header *elf.SectionHeader, name string) {
	if b.names == nil {
		b.names = slices.Clone(b.file.Sections[b.file.NamesIndex].Bytes())
	}
	header.NameOffset = uint32(len(b.names))
	b.names = append(append(b.names, name...), 0)
}
