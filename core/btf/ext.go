package btf

import (
	"fmt"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Ext is .BTF.ext, which ties the instructions of a BPF object to functions, source lines and CO-RE relocations.
type Ext struct {
	Functions   []FuncInfo
	Lines       []LineInfo
	Relocations []Relocation
	// Damage says what could not be read.
	Damage []error
}

// Place is an instruction: the name of a section, and an offset in bytes.
type Place struct {
	Section string
	Offset  uint32
}

// FuncInfo marks the start of a function.
type FuncInfo struct {
	Place
	Type ID
}

// LineInfo gives the source of the instructions from its place on. File and Text are offsets of strings.
type LineInfo struct {
	Place
	File, Text, Line, Column uint32
}

// Relocation asks the loader to replace a constant in an instruction with a fact about the running kernel's types.
type Relocation struct {
	Place
	Type ID
	// Access is the offset of a string such as "0:1:2", which leads from Type to a field or an enumerator.
	Access uint32
	Kind   uint32
}

// ParseExt reads .BTF.ext, whose strings are the table's.
func ParseExt(data []byte, t *Table) *Ext {
	const name = ".BTF.ext"
	ext := &Ext{}
	if order, ok := OrderOf(data); !ok || order != t.Order {
		ext.Damage = []error{fmt.Errorf("%s starts with % x, not with the magic number of the .BTF beside it", name,
			data[:min(len(data), 2)])}
		return ext
	}
	whole := cursor.New(name, data, t.Order)
	header := whole
	header.MoveTo(4)
	headerSize := uint64(header.U32())
	// Each part has the size of its records, and then a list of records for each section.
	readPart := func(leastWords uint32, add func(Place, *cursor.Cursor)) {
		if header.Pos() >= headerSize || header.Err() != nil {
			return // an older header ends before the relocations
		}
		offset, size := uint64(header.U32()), uint64(header.U32())
		if size == 0 {
			return
		}
		rest := whole
		rest.MoveTo(headerSize + offset)
		part := rest.Sub(size)
		recordSize := part.U32()
		if recordSize < 4*leastWords || recordSize%4 != 0 {
			part.Failf("records of %d bytes must have a multiple of 4, and at least %d", recordSize, 4*leastWords)
		}
		for part.Left() > 0 {
			section, count := t.String(part.U32()), part.U32()
			for range count {
				record := part.Sub(uint64(recordSize))
				if part.Err() != nil {
					break
				}
				add(Place{section, record.U32()}, &record)
			}
		}
		ext.note(rest.Err(), part.Err())
	}
	readPart(2, func(p Place, c *cursor.Cursor) { ext.Functions = append(ext.Functions, FuncInfo{p, ID(c.U32())}) })
	readPart(4, func(p Place, c *cursor.Cursor) {
		const columnBits = 10
		file, text, position := c.U32(), c.U32(), c.U32()
		ext.Lines = append(ext.Lines, LineInfo{p, file, text, position >> columnBits, position & (1<<columnBits - 1)})
	})
	readPart(4, func(p Place, c *cursor.Cursor) {
		ext.Relocations = append(ext.Relocations, Relocation{p, ID(c.U32()), c.U32(), c.U32()})
	})
	ext.note(header.Err())
	return ext
}

// note records the first of some errors, from which the others follow.
func (e *Ext) note(errs ...error) {
	for _, err := range errs {
		if err != nil {
			e.Damage = append(e.Damage, err)
			return
		}
	}
}
