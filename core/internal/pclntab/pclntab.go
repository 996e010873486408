// Package pclntab reads the table of functions, lines and inlined calls that every Go program keeps, stripped or not.
// The standard library's debug/gosym cannot read the inlined calls.
package pclntab

import (
	"cmp"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

// The table's first word, by the release of Go that introduced the format.
const (
	go12  = 0xfffffffb
	go116 = 0xfffffffa
	go118 = 0xfffffff0
	go120 = 0xfffffff1
)

// Table is a program's table. Threads may share it.
type Table struct {
	// Damage says why the table has no functions.
	Damage error

	file        *elf.File
	relocations *reloc.Set
	// data is at address, and may run on past the table's end.
	data    []byte
	address uint64
	magic   uint32
	// word is the size of a pointer, and quantum that of the smallest instruction.
	word, quantum uint64
	count         int
	// text is the address that functions' entries count from, and module that of the runtime's moduledata, since Go 1.18.
	text, module uint64
	// These are the offsets of the table's parts in data. Before Go 1.16, most parts count from the start of the table.
	names, units, files, pcValues, list, records uint64
	// funcdata returns the address that offsets of inline trees count from, since Go 1.18, or 0 if it is not found.
	funcdata func() uint64
}

// Find returns the table, or nil if the file is no linked Go program.
func Find(f *elf.File, relocations *reloc.Set) *Table {
	data, address := locate(f)
	if !isHeader(f, data) {
		return nil
	}
	t := &Table{
		file: f, relocations: relocations, data: data, address: address,
		magic: f.Order.U32(data), word: uint64(f.WordSize), quantum: uint64(data[6]),
	}
	t.funcdata = work.Once(t.findFuncdata)
	if t.Damage = t.readHeader(); t.Damage != nil {
		t.count = 0
	}
	return t
}

func (t *Table) readHeader() error {
	header := t.cursorAt(8)
	next := func() uint64 { return header.Uint(int(t.word)) }
	count := next()
	if t.magic == go12 {
		t.list = header.Pos()
	} else {
		next() // the number of files
		if t.hasOffsets() {
			t.text = t.pointer(t.address + header.Pos())
			next()
		}
		t.names, t.units, t.files, t.pcValues, t.list = next(), next(), next(), next(), next()
		t.records = t.list
	}
	// The list has an entry and the offset of a record for each function, and then the end of the last function.
	header.MoveTo(t.list)
	if header.Err() != nil {
		return fmt.Errorf("the Go function table is damaged: %w", header.Err())
	} else if fields := uint64(header.Left()) / t.fieldSize(); count >= (fields+1)/2 {
		return fmt.Errorf("the Go function table claims %d functions, and has only %d bytes for them", count, header.Left())
	}
	t.count = int(count)
	if t.magic == go12 {
		t.files = t.u32(t.list + (2*count+1)*t.word)
	} else if t.hasOffsets() {
		return t.readModule()
	}
	return nil
}

// hasOffsets reports whether the table refers to code and to inline trees by 32-bit offsets. Older formats have pointers.
func (t *Table) hasOffsets() bool { return t.magic == go118 || t.magic == go120 }

func (t *Table) fieldSize() uint64 {
	if t.hasOffsets() {
		return 4
	}
	return t.word
}

func (t *Table) cursorAt(offset uint64) cursor.Cursor {
	r := cursor.New(".gopclntab", t.data, t.file.Order)
	r.MoveTo(offset)
	return r
}

// u32 returns 0 for an offset outside the table.
func (t *Table) u32(offset uint64) uint64 {
	if offset > uint64(len(t.data)-4) {
		return 0
	}
	return uint64(t.file.Order.U32(t.data[offset:]))
}

func (t *Table) stringAt(offset uint64) string {
	s, _ := cursor.StringAt(t.data, offset)
	t.file.Env.Meter.Spend(len(s))
	return s
}

// pointer applies any dynamic relocation, and returns 0 for a word that is not known.
func (t *Table) pointer(address uint64) uint64 {
	if value, ok := t.relocations.Pointer(address); ok {
		return value
	}
	return 0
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
	isKnown := magic == go12 || magic == go116 || magic == go118 || magic == go120
	return isKnown && data[4] == 0 && data[5] == 0 && (quantum == 1 || quantum == 2 || quantum == 4) && int(data[7]) == f.WordSize
}
