package report

import "github.com/elfwright/elfwright/core/view"

// SymbolRows prints symbols under a heading for each table.
func SymbolRows() Printer[view.Symbol] {
	var table string
	return func(b []byte, row *view.Symbol) []byte {
		if row.Table != table {
			if table != "" {
				b = append(b, '\n')
			}
			table = row.Table
			b = append(appendText(b, table), ":\n  Index Value                  Size Type    Binding Visibility Section         Name\n"...)
		}
		b = appendNumber(b, uint64(row.Index), 7)
		b = appendNumber(pad(appendAddress(b, row.Value), len(b), 19), row.Size, 8)
		b = appendColumn(appendColumn(appendColumn(b, row.Type, 8), row.Binding, 8), row.Visibility, 11)
		if b = appendText(appendText(appendColumn(b, row.Section, 16), row.Name), row.Version); row.Library != "" {
			b = append(appendText(append(b, " ("...), row.Library), ')')
		}
		return append(b, '\n')
	}
}

// MemberRows prints the ELF files of an archive.
func MemberRows() Printer[view.Member] {
	heading := "      Size Machine    Kind                 Member\n"
	return func(b []byte, row *view.Member) []byte {
		b, heading = append(b, heading...), ""
		b = appendColumn(appendColumn(appendNumber(b, row.Size, 10), row.Machine, 11), row.Kind, 21)
		return append(appendText(b, row.Name), '\n')
	}
}
