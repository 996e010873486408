package unwind

import (
	"cmp"
	"slices"

	"github.com/elfwright/elfwright/core/cursor"
)

// SFrame is a stack tracer's digest of call-frame information: for each function, rows
// that give the CFA, the return address and the frame pointer. These are its versions 1 and 2.
type SFrame struct {
	// header includes the auxiliary header.
	header    []byte
	functions []sframeFunction
	rows      []byte
	rowCount  uint32
	// stack and frame are DWARF register numbers.
	stack, frame uint16
}

type sframeFunction struct {
	start                    uint64
	size, firstRow, rowCount uint32
	// rest is the info byte and, in version 2, a repeat size and padding.
	rest []byte
}

// The fields of the header, by offset, and the flags that matter.
const (
	sframeVersion, sframeFlags, sframeFixedReturn, sframeCounts = 2, 3, 6, 8

	sframeSorted, sframeFromField = 1, 4
)

// ReadSFrame reads a little-endian .sframe for x86-64 or AArch64.
func ReadSFrame(s Section) (*SFrame, error) {
	const magic, forAArch64, forAMD64 = 0xdee2, 2, 3
	c := cursor.New(s.Name, s.Data, cursor.LittleEndian)
	isMagic, version, flags, machine := c.U16() == magic, c.U8(), c.U8(), c.U8()
	if !isMagic || version != 1 && version != 2 || machine != forAArch64 && machine != forAMD64 {
		c.Failf("it has version %d and ABI %d, and versions 1 and 2 are known for ABIs 2 and 3", version, machine)
	}
	c.U16()
	extra, count, rowCount, rowsSize, functionsAt, rowsAt := c.U8(), c.U32(), c.U32(), c.U32(), c.U32(), c.U32()
	c.Bytes(uint64(extra))
	end := c.Pos()
	f := &SFrame{header: s.Data[:end], rowCount: rowCount, stack: 7, frame: 6}
	if machine == forAArch64 {
		f.stack, f.frame = 31, 29
	}
	c.MoveTo(end + uint64(rowsAt))
	f.rows = slices.Clone(c.Bytes(uint64(rowsSize)))
	for c.MoveTo(end + uint64(functionsAt)); count > 0 && c.Err() == nil; count-- {
		base := s.Address
		if flags&sframeFromField != 0 {
			base += c.Pos()
		}
		f.functions = append(f.functions, sframeFunction{base + uint64(c.Int(4)), c.U32(), c.U32(), c.U32(), c.Bytes(f.restSize())})
	}
	return f, c.Err()
}

func (f *SFrame) restSize() uint64 {
	if f.header[sframeVersion] == 1 {
		return 1
	}
	return 4
}

// Add describes the code of an FDE. As an assembler does, it passes over one with a row that the format cannot hold.
func (f *SFrame) Add(fde *FDE) {
	const keyB = 1 << 5
	class := sizeClass(int64(fde.End-fde.Start) / 2) // starts are unsigned
	added := sframeFunction{fde.Start, uint32(fde.End - fde.Start), uint32(len(f.rows)), 0, make([]byte, f.restSize())}
	if added.rest[0] = class; fde.CIE.KeyB {
		added.rest[0] |= keyB
	}
	var rows Rows
	var last []byte
	for rows.Reset(fde); rows.Next(); {
		rules, ok := f.digest(&rows.Row, uint16(fde.CIE.ReturnRegister))
		if !ok {
			f.rows = f.rows[:added.firstRow]
			return
		} else if !slices.Equal(rules, last) {
			f.rows = append(cursor.LittleEndian.Append(f.rows, 1<<class, rows.Row.Start-fde.Start), rules...)
			last, added.rowCount = rules, added.rowCount+1
		}
	}
	f.functions, f.rowCount = append(f.functions, added), f.rowCount+added.rowCount
}

// sizeClass returns 0, 1 or 2 for a signed number that needs 1, 2 or 4 bytes.
func sizeClass(n int64) byte {
	if n == int64(int8(n)) {
		return 0
	} else if n == int64(int16(n)) {
		return 1
	}
	return 2
}

// digest returns a row's info byte and its offsets: the CFA's, the return address's unless that is fixed, and the frame pointer's.
func (f *SFrame) digest(row *Row, returnRegister uint16) (rules []byte, ok bool) {
	const fromStack, isSigned = 1, 1 << 7
	offsets, returns, frame := []int64{row.CFA.Offset}, row.Rule(returnRegister), row.Rule(f.frame)
	isFixed := f.header[sframeFixedReturn] != 0
	if !isFixed && returns.Kind == AtOffset {
		offsets = append(offsets, returns.Offset)
	}
	if frame.Kind == AtOffset {
		offsets = append(offsets, frame.Offset)
	}
	isPlain := func(rule Rule) bool { return rule.Kind == AtOffset || rule.Kind == Unspecified }
	if row.CFA.Kind != InRegister || row.CFA.From != f.stack && row.CFA.From != f.frame ||
		!isPlain(returns) || !isPlain(frame) || frame.Kind == AtOffset && returns.Kind != AtOffset {
		return nil, false
	}
	class := max(sizeClass(slices.Min(offsets)), sizeClass(slices.Max(offsets)))
	rules = []byte{byte(len(offsets))<<1 | class<<5}
	if row.CFA.From == f.stack {
		rules[0] |= fromStack
	}
	if row.Signing != Unsigned {
		rules[0] |= isSigned
	}
	for _, offset := range offsets {
		rules = cursor.LittleEndian.Append(rules, 1<<class, uint64(offset))
	}
	return rules, true
}

// Encode returns the section for an address.
func (f *SFrame) Encode(address uint64) []byte {
	slices.SortStableFunc(f.functions, func(x, y sframeFunction) int { return cmp.Compare(x.start, y.start) })
	put := func(b []byte, words ...uint32) []byte {
		for _, word := range words {
			b = cursor.LittleEndian.Append(b, 4, uint64(word))
		}
		return b
	}
	b, count := slices.Clone(f.header), uint32(len(f.functions))
	b[sframeFlags] |= sframeSorted
	put(b[:sframeCounts], count, f.rowCount, uint32(len(f.rows)), 0, count*(16+uint32(f.restSize())))
	for _, function := range f.functions {
		base := address
		if b[sframeFlags]&sframeFromField != 0 {
			base += uint64(len(b))
		}
		b = append(put(b, uint32(function.start-base), function.size, function.firstRow, function.rowCount), function.rest...)
	}
	return append(b, f.rows...)
}
