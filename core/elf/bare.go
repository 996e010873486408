package elf

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// OpenBare presents the contents of one section, saved without any ELF header, as a file that has only that section.
// Its readers then need no second way to find it.
func OpenBare(src source.Source, env work.Env, section string, order cursor.Order) *File {
	f := &File{Header: Header{WordSize: 8, Order: order}, Source: src, Env: env, Sections: make([]Section, 2)}
	f.Sections[0].file, f.Sections[0].Inferred = f, true
	s := &f.Sections[1]
	s.file, s.Inferred, s.Index, s.Name, s.Type, s.StoredSize = f, true, 1, section, abi.SHT_PROGBITS, src.Size()
	f.indexSegments()
	f.indexSections()
	return f
}

// IsBare reports whether the file came from OpenBare, so that its header means nothing.
func (f *File) IsBare() bool {
	return len(f.Sections) == 2 && f.Sections[1].Inferred && len(f.Segments) == 0
}
