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

// section is one of the copy's.
type section struct {
	elf.SectionHeader
	data []byte
}

// Object applies the relocations of the debug sections, with every section at 0
// or at its load address, and decompresses them. Their tables are left empty, so that a reader that
// does apply relocations does not do so twice, and no section's number changes.
func Object(set *reloc.Set) (*Copy, error) {
	if err := refusal(set); err != nil {
		return nil, err
	}
	f, copied := set.File, &Copy{}
	sections := make([]section, len(f.Sections))
	var debug []*elf.Section
	for i := range f.Sections {
		s := &f.Sections[i]
		size, err := s.Readable()
		if err != nil {
			return nil, err
		}
		sections[i].SectionHeader = s.Header()
		if s.IsDebug() && (len(set.For(s)) > 0 || s.IsCompressed()) {
			debug, copied.Applied = append(debug, s), copied.Applied+reloc.NewSequence(set.For(s)).Len()
		} else if size > 0 {
			sections[i].data = slices.Clip(f.Source.Slice(s.Offset, size))
		}
	}
	failures := make([]error, len(debug))
	f.Env.Each("applying relocations", len(debug), func(_, i int) { failures[i] = apply(set, debug[i], &sections[debug[i].Index]) })
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	for _, s := range debug {
		emptyTables(set, s, sections)
		if rest, ok := strings.CutPrefix(s.Name, ".zdebug"); ok {
			sections[s.Index].NameOffset = sections[f.NamesIndex].addName(".debug" + rest)
		}
	}
	var err error
	copied.Pieces, err = layOut(f, sections)
	return copied, err
}

func refusal(set *reloc.Set) error {
	switch f := set.File; {
	case !f.IsObject():
		return errors.New("this file is linked, so its debug relocations have been applied; resolve is for relocatable objects")
	case len(f.Damage) > 0:
		return f.Damage[0]
	case f.Sections[0].Inferred:
		return errors.New("the object has no sections")
	case len(f.Segments) > 0:
		return errors.New("the object has program headers, which would be wrong in the copy")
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
func apply(set *reloc.Set, s *elf.Section, copied *section) error {
	_, err := s.Data()
	for _, t := range set.For(s) {
		err = cmp.Or(err, t.Damage())
	}
	data, skipped := set.Apply(s, reloc.Shown)
	set.File.Env.Budget.Release(uint64(len(data))) // the reply does not stay with the open file
	if err == nil && skipped != nil {
		err = elf.Damagef(skipped.Name(), "%s at %s cannot be applied; `check` says why", skipped.Type.Name, skipped.Place())
	}
	if copied.data = data; s.IsCompressed() {
		compression, _ := s.Compression()
		copied.Flags, copied.Align, copied.Size = copied.Flags&^abi.SHF_COMPRESSED, compression.Align, uint64(len(data))
	}
	return err
}

func emptyTables(set *reloc.Set, s *elf.Section, sections []section) {
	for _, t := range set.For(s) {
		table := &sections[t.Section.Index]
		table.data, table.Size, table.Flags = nil, 0, table.Flags&^abi.SHF_COMPRESSED
		if t.EntrySize() == 0 { // even an empty CREL table has a header
			table.Type, table.EntrySize = abi.SHT_RELA, 3*uint64(set.File.WordSize)
		}
	}
}

func (names *section) addName(name string) (offset uint32) {
	offset = uint32(len(names.data))
	names.data = append(append(names.data, name...), 0)
	names.Size = uint64(len(names.data))
	return offset
}

// layOut returns the pieces of a file that has its header, its section headers and then the sections.
func layOut(f *elf.File, sections []section) ([][]byte, error) {
	const maxAlign = 64 // only a linker cares for more, and it goes by sh_addralign
	var padding [maxAlign]byte
	head := slices.Clone(f.Source.Slice(0, uint64(f.HeaderSize())))
	f.Order.Put(head[24+2*f.WordSize:][:f.WordSize], uint64(len(head))) // e_shoff
	pieces, end := [][]byte{nil}, uint64(len(head))+uint64(len(sections))*f.SectionHeaderSize()
	for _, s := range sections {
		if s.Type != abi.SHT_NULL {
			s.Offset = elf.AlignUp(end, min(s.Align, maxAlign))
			pieces, end = append(pieces, padding[:s.Offset-end], s.data), s.Offset+uint64(len(s.data))
		}
		head = f.AppendSectionHeader(head, s.SectionHeader)
	}
	if end != f.Word(end) {
		return nil, fmt.Errorf("the copy would have %d bytes, and a 32-bit file holds at most 4 GiB", end)
	}
	pieces[0] = head
	return pieces, nil
}
