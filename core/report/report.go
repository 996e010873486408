// Package report renders replies. Text from a file is escaped here, at the point of output.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

// Format is a way to render a reply.
type Format string

// The formats. Bytes is that of a reply that is itself a file.
const (
	PlainText Format = "text"
	JSON      Format = "json"
	Markdown  Format = "markdown"
	SARIF     Format = "sarif"
	Baseline  Format = "baseline"
	SVG       Format = "svg"
	DOT       Format = "dot"
	Bytes     Format = "bytes"
)

// Output is where a reply goes. A failed write aborts the request.
type Output struct {
	Writer io.Writer
	Env    work.Env
}

// Coloured is a writer that shows a terminal's colours.
type Coloured struct{ io.Writer }

// paint wraps our own text in a select-graphic-rendition code, if the output shows colours.
func (o Output) paint(b []byte, code string, text []byte) []byte {
	if _, ok := o.Writer.(Coloured); ok {
		return fmt.Appendf(b, "\x1b[%sm%s\x1b[0m", code, text)
	}
	return append(b, text...)
}

// Put writes bytes as they are.
func (o Output) Put(b []byte) {
	if _, err := o.Writer.Write(b); err != nil {
		work.Abort(err)
	}
}

// AppendJSON adds a value as compact JSON.
func AppendJSON(b []byte, value any) []byte {
	buf := bytes.NewBuffer(b)
	if err := json.NewEncoder(buf).Encode(value); err != nil {
		work.Abort(fmt.Errorf("%w: %w", work.ErrInternal, err))
	}
	return buf.Bytes()[:buf.Len()-1]
}

// WriteJSON writes a whole reply.
func WriteJSON[Reply any](out Output, reply Reply) { out.Put(append(AppendJSON(nil, reply), '\n')) }

// Printer adds one row to b. It may remember the row before, to print a heading when a group changes.
type Printer[Row any] func(b []byte, row *Row) []byte

// usualRowSize spares the buffer of a short list most of its growing.
const usualRowSize = 96

// WriteRows writes a list's rows on all threads, in order. Each piece gets a new
// printer, which first sees the row before the piece, so that the pieces join seamlessly.
func WriteRows[Row any](out Output, rows view.Rows[Row], newPrinter func() Printer[Row]) {
	// A piece of 1,024 rows stays in the processor's cache; a short list of large rows is still shared out.
	size := min(max((rows.To-rows.From)/(8*out.Env.Workers()), 16), 1024)
	if out.Env.Workers() == 1 {
		size = 1024
	}
	out.Env.Stream(out.Writer, "", (rows.To-rows.From+size-1)/size, func(_, piece int, b []byte) []byte {
		from, printRow := rows.From+piece*size, newPrinter()
		b = slices.Grow(b, usualRowSize*min(size, rows.To-from))
		if piece > 0 {
			rows.Each(from-1, from, func(row *Row) { b = printRow(b, row)[:0] })
		}
		rows.Each(from, min(from+size, rows.To), func(row *Row) { b = printRow(b, row) })
		return b
	})
}

// WriteListJSON writes a list with one row on each line.
func WriteListJSON[Row any](out Output, list *view.List[Row]) { writeListJSON(out, []byte("{"), list) }

// writeListJSON goes on from the start of an object, which may have fields of its own.
func writeListJSON[Row any](out Output, start []byte, list *view.List[Row]) {
	out.Put(fmt.Appendf(start, `"total":%d,"offset":%d,"rows":[`, list.Total, list.Offset))
	WriteRows(out, list.Rows, func() Printer[Row] {
		separator, printRow := "\n", func(b []byte, row *Row) []byte { return AppendJSON(b, row) }
		if quicker, ok := any(relocationJSON).(func() Printer[Row]); ok {
			printRow = quicker()
		}
		return func(b []byte, row *Row) []byte {
			b, separator = append(b, separator...), ",\n"
			return printRow(b, row)
		}
	})
	tail := []byte("\n]")
	if problems := list.Messages(); len(problems) > 0 {
		tail = AppendJSON(append(tail, `,"problems":`...), problems)
	}
	out.Put(append(tail, "}\n"...))
}
