package report

import (
	"encoding/hex"
	"strconv"

	"github.com/elfwright/elfwright/core/view"
)

// bytesColumn has room for ten bytes, which few instructions exceed.
const bytesColumn = 22

// InstructionRows prints a disassembly under a heading for each section and function.
func InstructionRows() Printer[view.Instruction] {
	var section string
	return func(b []byte, row *view.Instruction) []byte {
		if row.Section != section {
			if section != "" {
				b = append(b, '\n')
			}
			section = row.Section
			b = Appendf(b, "Section %s:\n", section)
		}
		if row.Heading != nil {
			b = appendHeading(b, row.Heading)
		}
		if row.Source != nil {
			b = appendSourceLine(b, row.Source)
		}
		start := len(b)
		b = append(appendHex(append(b, "  "...), row.Address.Number(), 0), ':')
		b = pad(b, start, 11)
		start = len(b)
		b = pad(hex.AppendEncode(b, row.Bytes), start, bytesColumn)
		b = append(appendText(b, row.Text), '\n')
		for i := range row.Relocations {
			b = appendInlineRelocation(b, &row.Relocations[i])
		}
		if row.Access != "" {
			b = Appendf(append(b, spaces[:11+bytesColumn+2]...), "CO-RE %s\n", row.Access)
		}
		return b
	}
}

func appendHeading(b []byte, h *view.Heading) []byte {
	b = append(appendText(append(b, '\n'), h.Name), ":\n"...)
	if h.PartOf != "" {
		b = Appendf(b, "    part of %s\n", h.PartOf)
	}
	for _, alias := range h.Aliases {
		b = Appendf(b, "    alias   %s\n", alias)
	}
	if h.Calls != nil {
		b = appendFunctionLinks(appendFunctionLinks(b, "caller", h.Calls.Callers), "callee", h.Calls.Callees)
	}
	return b
}

func appendSourceLine(b []byte, s *view.SourceLine) []byte {
	b = strconv.AppendUint(append(appendText(append(b, "; "...), s.File), ':'), uint64(s.Line), 10)
	if s.Text != "" {
		b = appendText(append(b, "  "...), s.Text)
	} else if s.NotFound {
		b = append(b, "  (not in the source directory)"...)
	}
	return append(b, '\n')
}

func appendInlineRelocation(b []byte, r *view.Relocation) []byte {
	b = append(appendHex(append(b, spaces[:11+bytesColumn+2]...), r.Address.Number(), 0), ": "...)
	if b = append(b, r.Type...); r.Symbol != "" {
		b = appendText(append(b, ' '), r.Symbol)
	}
	if r.Addend != nil && *r.Addend != 0 {
		if r.Symbol == "" {
			b = append(b, ' ')
		}
		b = appendOffset(b, int64(*r.Addend))
	}
	return append(b, '\n')
}
