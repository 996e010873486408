package dwarf

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// appendLength adds room for an initial length, which SetLength fills in.
func (e Encoding) appendLength(b []byte) []byte {
	if e.OffsetSize == 8 {
		b = append(b, 0xff, 0xff, 0xff, 0xff)
	}
	return e.AppendOffset(b, 0)
}

// SetLength sets the initial length at the start of b to a size that includes the field itself.
func (e Encoding) SetLength(b []byte, size int) {
	field := b[e.lengthSize()-int(e.OffsetSize) : e.lengthSize()]
	e.Order.Put(field, uint64(size-e.lengthSize()))
}

func (e Encoding) lengthSize() int { return 2*int(e.OffsetSize) - 4 }

// AppendOffset adds an offset into a section.
func (e Encoding) AppendOffset(b []byte, offset uint64) []byte {
	return e.Order.Append(b, int(e.OffsetSize), offset)
}

// AppendAddress adds an address.
func (e Encoding) AppendAddress(b []byte, address uint64) []byte {
	return e.Order.Append(b, int(e.AddressSize), address)
}

// Append adds the abbreviation as .debug_abbrev holds it.
func (a *Abbrev) Append(b []byte) []byte {
	b = append(binary.AppendUvarint(binary.AppendUvarint(b, a.Code), uint64(a.Tag)), 0)
	if a.HasChildren {
		b[len(b)-1] = 1
	}
	for _, s := range a.Specs {
		if b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(s.Attr)), uint64(s.Form)); s.Form == FormImplicitConst {
			b = cursor.AppendSLEB(b, int64(s.constant))
		}
	}
	return append(b, 0, 0)
}

// Bounds overwrites buf with the offset of each value of an entry that is readable, and then that of its end.
func (d DIE) Bounds(buf []int) []int {
	pos := d.valuesStart()
	buf = append(buf[:0], pos)
	for i := range d.Specs {
		if size := d.Specs[i].size; size != sizeVaries {
			pos += int(size)
		} else {
			pos = d.Unit.skipValues(d.Unit.data, pos, d.Specs[i:i+1])
		}
		buf = append(buf, pos)
	}
	return buf
}

// Store overwrites a field that holds a number in some form, and reports whether the new one fits.
// A LEB128 number is padded to the field's size.
func (e Encoding) Store(field []byte, form Form, number uint64) bool {
	width := 8
	if form.size(e) == sizeVaries {
		width = 7
	}
	if form == FormSdata || len(field) == 0 || number>>(width*len(field)) != 0 {
		return false
	}
	if width == 8 {
		e.Order.Put(field, number)
		return true
	}
	for i := range field {
		field[i] = byte(number>>(7*i)) | 0x80
	}
	field[len(field)-1] &= 0x7f
	return true
}

// HeaderFields returns where the unit's header has its type, in version 5, and the offset of its abbreviations.
func (u *Unit) HeaderFields() (unitType, abbrevs int) {
	afterVersion := int(u.Offset) + u.lengthSize() + 2
	if u.Version >= 5 {
		return afterVersion, afterVersion + 2
	}
	return 0, afterVersion
}

// AddressPlace returns the offset in .debug_addr of an entry that IndexedAddress can read.
func (u *Unit) AddressPlace(index uint64) uint64 {
	return u.Info().tables[Addr].base + index*uint64(u.AddressSize)
}

// AppendAddressesHeader adds the header of a table of .debug_addr.
func (e Encoding) AppendAddressesHeader(b []byte, count uint64) []byte {
	start := len(b)
	b = append(e.Order.Append(e.appendLength(b), 2, 5), e.AddressSize, 0)
	e.SetLength(b[start:], len(b)-start+int(count)*int(e.AddressSize))
	return b
}

// AppendAranges adds the unit's set to .debug_aranges.
func (u *Unit) AppendAranges(b []byte, ranges []Range) []byte {
	start := len(b)
	b = append(u.AppendOffset(u.Order.Append(u.appendLength(b), 2, 2), uint64(u.Offset)), u.AddressSize, 0)
	b = append(b, make([]byte, (start-len(b))&(2*int(u.AddressSize)-1))...)
	for _, r := range ranges {
		b = u.AppendAddress(u.AppendAddress(b, r.Low), r.High-r.Low)
	}
	b = u.AppendAddress(u.AppendAddress(b, 0), 0)
	u.SetLength(b[start:], len(b)-start)
	return b
}

// AppendListsHeader adds the header of a table of .debug_rnglists or .debug_loclists, without its offsets.
// Its length covers those, and size bytes of lists.
func (e Encoding) AppendListsHeader(b []byte, offsets, size int) []byte {
	start := len(b)
	b = e.Order.Append(append(e.Order.Append(e.appendLength(b), 2, 5), e.AddressSize, 0), 4, uint64(offsets))
	e.SetLength(b[start:], len(b)-start+offsets*int(e.OffsetSize)+size)
	return b
}

// ListEntry is one entry of a range list or a location list.
type ListEntry struct {
	Range
	Expression []byte
	// Default marks the location that holds wherever no other does. It has no range.
	Default bool
}

// ListWriter encodes the range lists or the location lists of a unit. They use no entry of .debug_addr.
type ListWriter struct {
	Encoding
	Locations bool
	// Base is the unit's base address. Without HasBase each list sets its own.
	Base    uint64
	HasBase bool
}

// farOffset is the offset from which a new base is shorter than counting from the last.
const farOffset = 1 << 21

// Append adds a list.
func (w *ListWriter) Append(b []byte, entries []ListEntry) []byte {
	if w.Version < 5 {
		return w.appendPairs(b, entries)
	}
	shift := byte(1)
	if w.Locations {
		shift = 0
	}
	base, hasBase := w.Base, w.HasBase
	for i := range entries {
		e := &entries[i]
		isNear := hasBase && e.Low-base < farOffset
		switch {
		case e.Default:
			b = append(b, entryDefault)
		case e.Dead || e.High < e.Low:
			b = w.AppendAddress(w.AppendAddress(append(b, entryStartEnd-shift), e.Low), e.High)
		case !isNear && i+1 == len(entries):
			b = binary.AppendUvarint(w.AppendAddress(append(b, entryStartLength-shift), e.Low), e.High-e.Low)
		default:
			if !isNear {
				b, base, hasBase = w.AppendAddress(append(b, entryBaseAddress-shift), e.Low), e.Low, true
			}
			b = binary.AppendUvarint(binary.AppendUvarint(append(b, entryOffsetPair), e.Low-base), e.High-base)
		}
		if w.Locations {
			b = append(binary.AppendUvarint(b, uint64(len(e.Expression))), e.Expression...)
		}
	}
	return append(b, entryEnd)
}

// appendPairs writes a list of version 4, in which two zeros are the end and all ones select a base.
func (w *ListWriter) appendPairs(b []byte, entries []ListEntry) []byte {
	base, hasBase := w.Base, w.HasBase
	for i := range entries {
		e := entries[i]
		if e.Low == w.MaxAddress() || e.Low|e.High == 0 {
			e.Low, e.High = 1, 1
		}
		if !hasBase || e.Low < base || e.High <= base && base != 0 {
			b, base, hasBase = w.AppendAddress(w.AppendAddress(b, w.MaxAddress()), 0), 0, true
		}
		if b = w.AppendAddress(w.AppendAddress(b, e.Low-base), e.High-base); w.Locations {
			b = append(w.Order.Append(b, 2, uint64(len(e.Expression))), e.Expression...)
		}
	}
	return w.AppendAddress(w.AppendAddress(b, 0), 0)
}

// RowWriter encodes sequences of rows with the parameters of a table's header.
type RowWriter struct {
	Table *LineTable
	// Program is appended to.
	Program []byte
	// Last is the last row of the sequence, if that IsOpen.
	Last   Row
	IsOpen bool
}

// Add writes a row. Within a sequence addresses must not fall.
func (w *RowWriter) Add(r Row) {
	t, last := w.Table, &w.Last
	if !w.IsOpen {
		*last, w.IsOpen = Row{Address: r.Address, File: 1, Line: 1, IsStmt: t.defaultIsStmt}, true
		w.setAddress(r.Address)
	}
	w.setRegisters(&r)
	operations, lines := w.operationsTo(r.Address), int64(r.Line)-int64(last.Line)
	first, span := int64(t.lineBase), min(int64(t.lineRange), 256-int64(t.opcodeBase))
	if lines != 0 && (lines < first || lines >= first+span) {
		w.Program, lines = cursor.AppendSLEB(append(w.Program, lineAdvanceLine), lines), 0
	}
	hasSpecial := lines >= first && lines < first+span
	special := uint64(lines-first) + uint64(t.opcodeBase)
	if operations > 0 && (!hasSpecial || operations > 255 || special+operations*uint64(t.lineRange) > 255) {
		w.Program, operations = binary.AppendUvarint(append(w.Program, lineAdvancePC), operations), 0
	}
	if hasSpecial {
		w.Program = append(w.Program, byte(special+operations*uint64(t.lineRange)))
	} else {
		w.Program = append(w.Program, lineCopy)
	}
	*last = r
}

func (w *RowWriter) setRegisters(r *Row) {
	b, last := w.Program, &w.Last
	if r.File != last.File {
		b = binary.AppendUvarint(append(b, lineSetFile), uint64(r.File))
	}
	if r.Column != last.Column {
		b = binary.AppendUvarint(append(b, lineSetColumn), uint64(r.Column))
	}
	if r.Discriminator != 0 {
		start := len(b)
		b = binary.AppendUvarint(append(b, lineExtended, 0, lineSetDiscriminator), uint64(r.Discriminator))
		b[start+1] = byte(len(b) - start - 2)
	}
	if r.IsStmt != last.IsStmt {
		b = append(b, lineNegateStmt)
	}
	if r.BasicBlock {
		b = append(b, lineSetBasicBlock)
	}
	if r.PrologueEnd && w.Table.opcodeBase > lineSetPrologueEnd {
		b = append(b, lineSetPrologueEnd)
	}
	if r.EpilogueBegin {
		b = append(b, lineSetEpilogueBegin)
	}
	w.Program = b
}

func (w *RowWriter) setAddress(address uint64) {
	w.Program = w.Table.AppendAddress(append(w.Program, lineExtended, 1+w.Table.AddressSize, lineSetAddress), address)
}

// operationsTo returns the advance that leads to an address. If none does, it sets the address.
func (w *RowWriter) operationsTo(address uint64) uint64 {
	distance, size := address-w.Last.Address, uint64(w.Table.instructionSize)
	if size == 1 {
		return distance * uint64(w.Table.operations)
	} else if distance%size != 0 {
		w.setAddress(address)
		return 0
	}
	return distance / size * uint64(w.Table.operations)
}

// End closes the sequence, if one is open, at the address after its code.
func (w *RowWriter) End(address uint64) {
	if !w.IsOpen {
		return
	}
	if operations := w.operationsTo(address); operations > 0 {
		w.Program = binary.AppendUvarint(append(w.Program, lineAdvancePC), operations)
	}
	w.Program, w.IsOpen = append(w.Program, lineExtended, 1, lineEndSequence), false
}
