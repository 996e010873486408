package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/view"
)

// JSONLines is one JSON value on each line, for a reader that cannot wait for the end.
const JSONLines Format = "jsonl"

func writeAddresses(out Output, reply *view.Addresses, printRow Printer[view.AddressInfo]) {
	WriteRows(out, view.ListOf(view.Page{}, reply.Rows).Rows, func() Printer[view.AddressInfo] { return printRow })
}

// AddressLines writes each answer as a line of JSON.
func AddressLines(out Output, reply *view.Addresses) {
	writeAddresses(out, reply, func(b []byte, a *view.AddressInfo) []byte { return append(AppendJSON(b, a), '\n') })
}

// Addresses writes each answer as a heading, a line for each frame, and an empty line, which a coprocess reads up to.
func Addresses(out Output, reply *view.Addresses) { writeAddresses(out, reply, appendAddressInfo) }

func appendAddressInfo(b []byte, a *view.AddressInfo) []byte {
	if a.Error != "" {
		return Appendf(b, "%s  error: %s\n\n", a.Query, a.Error)
	}
	switch b = append(appendAddress(b, *a.Address), "  "...); {
	case a.Symbol != "":
		b = appendText(b, a.Symbol)
	case a.Section != "":
		b = appendText(append(b, "in "...), a.Section)
	default:
		b = append(b, "nothing is loaded here"...)
	}
	if len(a.Others) > 0 {
		b = appendText(append(b, " (the same code is also "...), strings.Join(a.Others, ", "))
		if more := a.OtherCount - len(a.Others); more > 0 {
			b = Appendf(b, " and %d more", more)
		}
		b = append(b, ')')
	}
	b = append(b, '\n')
	for i := range a.Frames {
		b = appendSourceFrame(b, &a.Frames[i])
	}
	return append(b, '\n')
}

func appendSourceFrame(b []byte, f *program.SourceFrame) []byte {
	b = appendText(append(b, "  "...), cmp.Or(f.Function, "??"))
	if f.File != "" || f.Line != 0 {
		b = appendText(append(b, " at "...), cmp.Or(f.File, "??"))
		b = strconv.AppendUint(append(b, ':'), uint64(f.Line), 10)
	}
	if f.Column != 0 {
		b = strconv.AppendUint(append(b, ':'), uint64(f.Column), 10)
	}
	if f.Discriminator != 0 {
		b = append(strconv.AppendUint(append(b, " (discriminator "...), uint64(f.Discriminator), 10), ')')
	}
	if f.Inlined {
		b = append(b, " (inlined)"...)
	}
	return append(b, '\n')
}
