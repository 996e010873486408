package report

import (
	"encoding/binary"
	"strconv"
	"unsafe"

	"github.com/elfwright/elfwright/core/view"
)

// relocationJSON writes what AppendJSON would, in a quarter of the time. No other list has millions of rows that
// each repeat long names, which are escaped here once for all the rows that share them.
func relocationJSON() Printer[view.Relocation] {
	fresh := escapedName{escape: insideJSON}
	table, section, place, symbol, target := fresh, fresh, fresh, fresh, fresh
	return func(b []byte, row *view.Relocation) []byte {
		b = append(append(b, `{"table":"`...), table.of(row.Table)...)
		b = append(append(b, `","format":"`...), row.Format...)
		b = append(append(b, `","kind":"`...), row.Kind...)
		b = strconv.AppendInt(append(b, `","index":`...), int64(row.Index), 10)
		b = appendHex(append(b, `,"offset":"0x`...), uint64(row.Offset), 0)
		b = section.appendAddress(append(b, `","address":"`...), row.Address)
		b = place.append(append(b, `","place":"`...), &row.Place)
		b = append(append(b, `","type":"`...), row.Type...)
		if b = append(append(b, `","symbol":"`...), symbol.of(row.Symbol)...); row.Version != "" {
			b = append(append(b, `","version":"`...), insideJSON(row.Version)...)
		}
		switch b = append(b, `","addend":`...); {
		case row.Addend == nil:
			b = append(b, "null"...)
		case *row.Addend < 0:
			b = append(appendOffset(append(b, '"'), int64(*row.Addend)), '"')
		default:
			b = append(appendHex(append(b, `"0x`...), uint64(*row.Addend), 0), '"')
		}
		if isSameString(row.Target.Name, row.Symbol) {
			target = symbol
		}
		if b = append(target.append(append(b, `,"target":"`...), &row.Target), `","targetAddress":`...); row.TargetAddress == nil {
			return append(b, "null}"...)
		}
		return append(section.appendAddress(append(b, '"'), *row.TargetAddress), `"}`...)
	}
}

// insideJSON returns text as it stands between the quotes of a JSON string.
func insideJSON(text string) string {
	if isPlain(text) && !hasMarkup(text) {
		return text
	}
	quoted := AppendJSON(nil, text)
	return string(quoted[1 : len(quoted)-1])
}

// hasMarkup looks for any of " & < > \ in ASCII, eight bytes at a time.
func hasMarkup(text string) bool {
	var tail [8]byte
	data := unsafe.Slice(unsafe.StringData(text), len(text))
	if len(data) < len(tail) {
		copy(tail[:], data)
		data = tail[:]
	}
	// Taking one from a byte that has become 0 sets its high bit. The first two tests each find two characters.
	marksOf := func(word uint64) uint64 {
		return ((word | 4*ones) ^ '&'*ones - ones) | ((word | 2*ones) ^ '>'*ones - ones) | (word ^ '\\'*ones - ones)
	}
	marks := marksOf(binary.LittleEndian.Uint64(data[len(data)-8:]))
	for ; len(data) >= 8; data = data[8:] {
		marks |= marksOf(binary.LittleEndian.Uint64(data))
	}
	return marks&highs != 0
}
