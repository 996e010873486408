package unwind

import (
	"cmp"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Add describes the code of an FDE. As an assembler does, it passes over one with a row that the format cannot hold.
func (f *SFrame) Add(fde *FDE) {
	class := sizeClass(int64(fde.End-fde.Start) / 2) // starts are unsigned
	version, old := f.header[sframeVersion], f.rows
	added := sframeFunction{start: fde.Start, size: uint32(fde.End - fde.Start), firstRow: uint32(len(old)),
		attributes: make([]byte, sframeAttributes[version])}
	if added.attributes[0] = class; fde.CIE.KeyB {
		added.attributes[0] |= sframeKeyB
	}
	if version == 3 {
		f.rows = append(append(f.rows, 0, 0), added.attributes...)
	}
	var rows Rows
	var last []byte
	for rows.Reset(fde); rows.Next(); {
		rules, ok := f.digest(&rows.Row, uint16(fde.CIE.ReturnRegister))
		if !ok || version == 3 && added.rowCount == math.MaxUint16 {
			f.rows = old
			return
		} else if !slices.Equal(rules, last) {
			f.rows = append(cursor.LittleEndian.Append(f.rows, 1<<class, rows.Row.Start-fde.Start), rules...)
			last, added.rowCount = rules, added.rowCount+1
		}
	}
	if version == 3 {
		cursor.LittleEndian.Put(f.rows[added.firstRow:][:2], uint64(added.rowCount))
	}
	f.functions, f.rowCount = append(f.functions, added), f.rowCount+added.rowCount
}

// Remove drops the functions whose start passes a test. Their rows stay in the section, where nothing leads to them.
func (f *SFrame) Remove(test func(start uint64) bool) {
	f.functions = slices.DeleteFunc(f.functions, func(function sframeFunction) bool {
		isRemoved := test(function.start)
		if isRemoved {
			f.rowCount -= function.rowCount
		}
		return isRemoved
	})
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
		rules[0] |= sframeFromStack
	}
	if row.Signing != Unsigned {
		rules[0] |= sframeSigned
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
	for _, function := range f.functions {
		base := address
		if b[sframeFlags]&sframeFromField != 0 {
			base += uint64(len(b))
		}
		b = put(cursor.LittleEndian.Append(b, f.startSize(), function.start-base), function.size, function.firstRow)
		if b[sframeVersion] < 3 {
			b = append(put(b, function.rowCount), function.attributes...)
		}
	}
	put(b[:sframeCounts], count, f.rowCount, uint32(len(f.rows)), 0, uint32(len(b)-len(f.header)))
	return append(b, f.rows...)
}
