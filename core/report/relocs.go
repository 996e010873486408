package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

// RelocationRows prints relocations under a heading for each table. The target
// is left out where it is the symbol itself, which halves the output for C++.
func RelocationRows() Printer[view.Relocation] {
	var table string
	var addressWidth int
	place, symbol, target := escapedName{escape: Text}, escapedName{escape: Text}, escapedName{escape: Text}
	return func(b []byte, row *view.Relocation) []byte {
		if row.Table != table {
			if table != "" {
				b = append(b, '\n')
			}
			table = row.Table
			if addressWidth = 12; row.Address.Section != nil {
				addressWidth = min(len(row.Address.Section.Label)+12, 48)
			}
			b = append(appendText(b, table), " ("+string(row.Kind)+", "+string(row.Format)+"):\n"...)
			b = append(appendColumn(b, "Address", addressWidth), "Type                      Place                       Symbol+addend -> target\n"...)
		}
		b = pad(appendAddress(b, row.Address), len(b), addressWidth)
		b = pad(append(b, row.Type...), len(b), 26)
		b = pad(place.append(b, &row.Place), len(b), 28)
		if b = append(b, symbol.of(row.Symbol)...); row.Version != "" {
			b = appendText(b, row.Version)
		}
		if row.Addend != nil && (*row.Addend != 0 || row.Symbol == "") {
			b = appendOffset(b, int64(*row.Addend))
		}
		if to := &row.Target; to.Name != "" && (to.Name != row.Symbol || !isAddend(to.Offset, row.Addend)) {
			b = target.append(append(b, " -> "...), to)
		}
		return append(b, '\n')
	}
}

// isAddend reports whether "symbol+addend" already shows a target's offset.
func isAddend(offset int64, addend *view.SignedHex) bool {
	return offset == 0 || addend != nil && offset == int64(*addend)
}

// RelocCounts prints the census of relocations.
func RelocCounts(out Output, counts *view.RelocCounts) {
	var b []byte
	appendTypes := func(types []view.TypeCount) {
		for _, t := range types {
			b = append(append(appendNumber(b, uint64(t.Count), 10), t.Type...), '\n')
		}
	}
	for _, t := range counts.Tables {
		b = Appendf(b, "%s (%s, %s): %d\n", t.Table, string(t.Kind), string(t.Format), t.Count)
		appendTypes(t.Types)
		b = append(b, '\n')
	}
	b = Appendf(b, "All tables: %d\n", counts.Total)
	appendTypes(counts.Types)
	out.Put(b)
}

// ExplanationRows prints each relocation as a paragraph.
func ExplanationRows() Printer[view.Explanation] {
	separator := ""
	return func(b []byte, x *view.Explanation) []byte {
		r := &x.Relocation
		b = Appendf(append(b, separator...), "%s[%d]: %s (%s, %s)\n", r.Table, r.Index, r.Type, string(r.Kind), string(r.Format))
		separator = "\n"
		line := func(label, text string) {
			if text != "" {
				b = Appendf(b, "  %-8s %s\n", label, text)
			}
		}
		line("Place", withAddress(r.Place, &r.Address))
		line("There", x.Holder)
		line("Symbol", r.Symbol+r.Version)
		line("Target", withAddress(r.Target, r.TargetAddress))
		line("Formula", x.Formula)
		for _, t := range x.Terms {
			line("", strings.TrimSuffix(t.Letter+" = "+t.Value, " = ")+": "+t.Meaning)
		}
		line("Value", x.Worked)
		line("Field", x.Field)
		line("Stored", fmt.Sprintf("% x", []byte(x.Before)))
		line("Computed", fmt.Sprintf("% x", []byte(x.After)))
		for _, remark := range x.Remarks {
			line("Note", remark)
		}
		return b
	}
}

func withAddress(name elf.Location, address *elf.Address) string {
	if address == nil || address.String() == name.String() {
		return name.String()
	}
	return name.String() + ", at " + address.String()
}

// Resolved writes the copy of an object.
func Resolved(out Output, copied *view.Resolved) {
	// An object may have a million small sections.
	buffered := bufio.NewWriterSize(out.Writer, 1<<16)
	for _, piece := range copied.Pieces {
		Output{Writer: buffered}.Put(piece)
	}
	if err := buffered.Flush(); err != nil {
		work.Abort(err)
	}
}
