// Package pclntab finds the table of functions and lines that every Go program keeps, stripped or not.
package pclntab

import (
	"cmp"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
)

// The table's first word, by the release of Go that introduced the format.
const (
	Go12  = 0xfffffffb
	Go116 = 0xfffffffa
	Go118 = 0xfffffff0
	Go120 = 0xfffffff1
)

// Table is a program's table.
type Table struct {
	// Data may run on past the table's end.
	Data  []byte
	Magic uint32
	// Functions is the header's count, which may be damaged.
	Functions uint64
	// Text is the address that offsets count from, since Go 1.18.
	Text uint64
}

// Find returns the table, or nil if the file is no linked Go program.
func Find(f *elf.File, relocations *reloc.Set) *Table {
	data, address := locate(f)
	if !isHeader(f, data) {
		return nil
	}
	t := &Table{Data: data, Magic: f.Order.U32(data), Functions: f.Order.Uint(data[8 : 8+f.WordSize])}
	if t.Magic == Go12 || t.Magic == Go116 {
		return t
	}
	// Go 1.26 moved the address of the text from the header to the description of the module.
	const wordInHeader, wordInModule = 2, 22
	word := uint64(f.WordSize)
	t.Text, _ = relocations.Pointer(address + 8 + wordInHeader*word)
	if module := f.Section(".go.module"); t.Text == 0 && module != nil {
		t.Text, _ = relocations.Pointer(module.Addr + wordInModule*word)
	}
	if t.Text == 0 {
		return nil
	}
	return t
}

func locate(f *elf.File) (data []byte, address uint64) {
	if s := cmp.Or(f.Section(".gopclntab"), f.Section(".data.rel.ro.gopclntab")); s != nil {
		return s.Bytes(), s.Addr
	}
	// An external linker merges the section of a PIE into .data.rel.ro.
	if s := f.Section(".data.rel.ro"); s != nil && f.Section(".go.buildinfo") != nil {
		data = s.Bytes()
		for at := 0; at < len(data); at += f.WordSize {
			if isHeader(f, data[at:]) {
				return data[at:], s.Addr + uint64(at)
			}
		}
	}
	return nil, 0
}

// isHeader looks for a magic number, two zero bytes, the size of the smallest instruction and that of a pointer.
func isHeader(f *elf.File, data []byte) bool {
	if len(data) < 8+f.WordSize {
		return false
	}
	magic, quantum := f.Order.U32(data), data[6]
	isKnown := magic == Go12 || magic == Go116 || magic == Go118 || magic == Go120
	return isKnown && data[4] == 0 && data[5] == 0 && (quantum == 1 || quantum == 2 || quantum == 4) && int(data[7]) == f.WordSize
}
