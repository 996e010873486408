package report

import (
	"strconv"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/view"
)

const (
	offsetColumn = len("0x00000000 ")
	// maxIndent keeps the output linear in the input, however deep the tree is.
	maxIndent = 24
)

// DIERows prints the tree, under a heading for each unit.
func DIERows() Printer[view.DIE] {
	var unit *dwarf.Unit
	return func(b []byte, row *view.DIE) []byte {
		if row.ID.Unit != unit {
			if unit != nil {
				b = append(b, '\n')
			}
			unit = row.ID.Unit
			b = appendUnitHeading(b, row)
		}
		indent := 2 * min(row.Depth, maxIndent)
		b = appendHex(append(b, "0x"...), uint64(row.ID.Offset), 8)
		b = append(append(b, spaces[:indent+1]...), row.Tag...)
		if row.Depth > maxIndent {
			b = Appendf(b, " (depth %d)", row.Depth)
		}
		b = append(b, '\n')
		for i := range row.Attributes {
			b = appendAttribute(b, &row.Attributes[i], unit, spaces[:offsetColumn+indent+2])
		}
		return b
	}
}

func appendUnitHeading(b []byte, row *view.DIE) []byte {
	h, u := row.Header, row.ID.Unit
	if h == nil {
		return Appendf(b, "%s: in the unit %s\n", u.Where(u.Offset), u.Info().Name)
	}
	b = Appendf(b, "%s: %s unit, DWARF %d, %d-bit offsets, %d-bit addresses, %d bytes, abbreviations at %v",
		h.Where, h.Type, h.Version, 8*h.OffsetSize, 8*h.AddressSize, h.Size, h.Abbreviations)
	if h.Signature != 0 {
		b = Appendf(b, ", id %v", h.Signature)
	}
	return append(b, '\n')
}

func appendAttribute(b []byte, a *view.DIEAttribute, unit *dwarf.Unit, indent string) []byte {
	b = append(b, indent...)
	b = pad(append(b, a.Name...), len(b), 23)
	if target := a.Target.Unit; target != nil {
		if target.File == unit.File && target.Section == unit.Section {
			b = appendHex(append(b, "0x"...), uint64(a.Target.Offset), 8)
		} else {
			b = appendText(b, target.Where(a.Target.Offset))
		}
		if a.Value != "" {
			b = append(b, ' ')
		}
	}
	b = appendText(b, a.Value)
	for i := range a.Entries {
		e := &a.Entries[i]
		b = append(append(append(b, '\n'), indent...), "  "...)
		switch {
		case e.Default:
			b = append(b, "elsewhere"...)
		case e.Dead:
			b = append(b, "discarded"...)
		default:
			b = append(appendAddress(append(appendAddress(append(b, '['), e.Low), ", "...), e.High), ')')
		}
		if e.Expression != "" {
			b = appendText(append(b, ' '), e.Expression)
		}
	}
	if a.Problem != "" {
		b = Appendf(b, " <%s>", a.Problem)
	}
	return append(b, '\n')
}

// LineRows prints rows under a heading for each table.
func LineRows() Printer[view.LineRow] {
	const none = ^view.Hex(0)
	table, section, file := none, escapedName{escape: Text}, escapedName{escape: Text}
	return func(b []byte, row *view.LineRow) []byte {
		if row.Table != table {
			if table != none {
				b = append(b, '\n')
			}
			table = row.Table
			b = Appendf(b, ".debug_line+%v: %s\nAddress               Line Column Source\n", table, row.Unit)
		}
		if b = pad(section.appendAddress(b, row.Address), len(b), 19); row.EndSequence {
			return append(b, "               end of sequence\n"...)
		}
		b = append(appendNumber(appendNumber(b, uint64(row.Line), 7), uint64(row.Column), 6), file.of(row.File)...)
		flag := func(set bool, name string) {
			if set {
				b = append(b, name...)
			}
		}
		flag(row.Statement, " stmt")
		flag(row.BasicBlock, " basic_block")
		flag(row.PrologueEnd, " prologue_end")
		flag(row.EpilogueBegin, " epilogue_begin")
		flag(row.Dead, " discarded")
		if row.Discriminator != 0 {
			b = strconv.AppendUint(append(b, " discriminator "...), uint64(row.Discriminator), 10)
		}
		return append(b, '\n')
	}
}
