package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/view"
)

// TypeSummaryRows prints one line for each type.
func TypeSummaryRows() Printer[view.TypeSummary] {
	heading := "      Size Members Holes  In holes  Padding   Saving Kind   Name\n"
	return func(b []byte, t *view.TypeSummary) []byte {
		b, heading = append(b, heading...), ""
		b = appendNumber(appendNumber(appendNumber(b, t.Size, 10), uint64(t.Members), 7), uint64(t.Holes), 5)
		b = appendNumber(appendNumber(b, t.HoleBytes, 9), t.Padding, 8)
		name := cmp.Or(t.Name, "(unnamed, at "+t.DIE+")")
		if t.Limit == "" {
			b = appendNumber(b, t.Saving, 8)
		} else {
			b, name = append(b, "       ? "...), name+"  ("+t.Limit+")"
		}
		return append(appendText(appendColumn(b, string(t.Kind), 7), name), '\n')
	}
}

// LayoutRows prints each type as a declaration in its language, with offsets and sizes in comments.
func LayoutRows() Printer[types.Layout] {
	separator := ""
	return func(b []byte, l *types.Layout) []byte {
		d := declaration{Layout: l, b: append(b, separator...), nextLine: l.CacheLine}
		separator = "\n"
		d.write()
		return d.b
	}
}

// The columns at which a member's name and its comment start, unless what comes before is longer.
const (
	nameColumn    = 32
	commentColumn = 60
)

type declaration struct {
	*types.Layout
	b []byte
	// lineStart is where the current line of text starts in b.
	lineStart int
	// nextLine is the offset of the first cache line that has not been announced.
	nextLine uint64
}

func (d *declaration) put(text string)  { d.b = append(d.b, text...) }
func (d *declaration) text(text string) { d.b = appendText(d.b, text) }
func (d *declaration) number(n uint64)  { d.b = strconv.AppendUint(d.b, n, 10) }
func (d *declaration) tab(column int)   { d.b = pad(d.b, d.lineStart, column) }

func (d *declaration) count(n uint64, noun string) {
	d.number(n)
	if d.put(" "); n != 1 {
		noun += "s"
	}
	d.put(noun)
}

func (d *declaration) indent(depth int) {
	d.lineStart = len(d.b)
	d.put(spaces[:min(4*depth, len(spaces))])
}

func (d *declaration) write() {
	if d.File != "" {
		d.b = Appendf(d.b, "/* %s:%d */\n", d.File, d.Line)
	}
	d.indent(0)
	d.open()
	if len(d.Enumerators) == 0 {
		d.tab(commentColumn)
		d.put("/*  offset    size */")
	}
	d.put("\n")
	if len(d.Variants) == 0 {
		d.fields(d.Fields, 1)
	}
	for _, e := range d.Enumerators {
		d.b = Appendf(d.b, "    %s = %s,\n", e.Name, e.Value)
	}
	for i := range d.Variants {
		d.variant(&d.Variants[i])
	}
	d.put("\n")
	d.summary()
	d.put("}")
	if d.Typedef && d.Language != types.Go {
		d.put(" ")
		d.text(d.Name)
	}
	if d.Language != types.Rust && d.Language != types.Go {
		d.put(";")
	}
	d.put("\n")
}

func (d *declaration) open() {
	switch {
	case d.Language == types.Go:
		d.b = Appendf(d.b, "type %s struct {", d.Name)
		return
	case d.Typedef:
		d.put("typedef " + string(d.Kind))
	case d.Name == "":
		d.put(string(d.Kind))
	default:
		d.put(string(d.Kind) + " ")
		d.text(d.Name)
	}
	separator := " : "
	for i := range d.Fields {
		if f := &d.Fields[i]; f.Role == types.Base || f.Role == types.VirtualBase && !f.Indirect {
			if d.put(separator); f.Role == types.VirtualBase {
				d.put("virtual ")
			}
			d.text(f.Type)
			separator = ", "
		}
	}
	d.put(" {")
}

func (d *declaration) variant(v *types.Variant) {
	d.indent(1)
	if d.text(v.Name); v.Name != "" {
		d.put(" ")
	}
	if d.put("{"); len(d.Variants) > 1 {
		d.tab(commentColumn)
		d.put("/* discriminant: " + cmp.Or(v.Value, "any other") + " */")
	}
	d.put("\n")
	d.nextLine = d.CacheLine
	d.fields(v.Fields, 2)
	d.put("    },\n")
}

func (d *declaration) fields(fields []types.Field, depth int) {
	for i := range fields {
		f := &fields[i]
		if f.Offset >= d.nextLine && !f.IsGap() {
			d.announceCacheLine(f.Offset, depth)
		}
		switch d.indent(depth); {
		case f.IsGap():
			d.gap(f)
			continue
		case f.Role == types.Member:
			d.member(f, depth)
		default:
			d.implicit(f)
		}
		d.place(f)
	}
}

func (d *declaration) announceCacheLine(offset uint64, depth int) {
	line := offset / d.CacheLine
	d.nextLine = (line + 1) * d.CacheLine
	d.indent(depth)
	d.put("/* --- cache line ")
	d.number(line)
	d.put(", from offset ")
	d.number(line * d.CacheLine)
	d.put(" --- */\n")
}

func (d *declaration) gap(f *types.Field) {
	if f.Role == types.Hole {
		d.put("/* hole: ")
	} else {
		d.put("/* padding: ")
	}
	if f.Bits != 0 {
		d.count(f.Bits, "bit")
	} else {
		d.count(f.Size, "byte")
	}
	d.put(" */\n")
}

// implicit writes what takes up bytes without being declared as a member.
func (d *declaration) implicit(f *types.Field) {
	switch f.Role {
	case types.Base:
		d.b = Appendf(d.b, "/* base %s */", f.Type)
	case types.VirtualBase:
		d.b = Appendf(d.b, "/* virtual base %s */", f.Type)
	case types.Discriminant:
		d.b = Appendf(d.b, "/* discriminant: %s */", f.Type)
	case types.Hidden:
		d.put("/* hidden fields */")
	default:
		d.put("/* vtable pointer */")
	}
}

func (d *declaration) member(f *types.Field, depth int) {
	switch {
	case d.Language == types.Rust:
		format := "%s: %s,"
		if f.Flexible {
			format = "%s: [%s],"
		}
		d.b = Appendf(d.b, format, strings.TrimPrefix(f.Name, "__"), f.Type)
		return
	case d.Language == types.Go:
		d.text(f.Name)
		d.tab(nameColumn)
		d.text(f.Type)
		return
	case len(f.Inline) > 0:
		d.text(strings.TrimSuffix(f.Specifier, "...}"))
		d.put("\n")
		d.fields(f.Inline, depth+1)
		d.indent(depth)
		if d.put("}"); f.Declarator != "" {
			d.put(" ")
		}
	default:
		d.text(strings.TrimPrefix(f.Specifier, d.Name+"::"))
		d.tab(nameColumn)
	}
	if d.text(f.Declarator); f.Bits != 0 {
		d.put(":")
		d.number(f.Bits)
	}
	if f.Aligned != 0 {
		d.b = Appendf(d.b, " __attribute__((aligned(%d)))", f.Aligned)
	}
	d.put(";")
}

// place writes "offset size", or for a bit-field "byte:bit width".
func (d *declaration) place(f *types.Field) {
	d.tab(commentColumn)
	if d.put("/*"); f.Bits != 0 {
		d.b = appendNumber(d.b, f.Offset, 6)
		d.b[len(d.b)-1] = ':'
		d.number(f.Bit)
		d.b = appendNumber(append(d.b, ' '), f.Bits, 6)
		d.b[len(d.b)-1] = 'b'
		d.put(" ")
	} else {
		d.b = appendNumber(appendNumber(d.b, f.Offset, 8), f.Size, 7)
	}
	if f.TailPadding != 0 && len(f.Inline) == 0 {
		d.put(" ends in ")
		d.count(f.TailPadding, "byte")
		d.put(" of padding ")
	}
	if f.Straddles {
		d.put(" straddles cache lines ")
	}
	if f.Inferred {
		d.put(" in a complete object ")
	}
	if f.Uncertain {
		d.put(" at most ")
	}
	d.put("*/\n")
}

func (d *declaration) summary() {
	if d.Unsized {
		d.b = Appendf(d.b, "    /* problem: %s */\n", d.Problems[0])
		return
	}
	if d.b = Appendf(d.b, "    /* size: %d, ", d.Size); d.AlignAssumed {
		d.b = Appendf(d.b, "align: %d (assumed), ", d.Align)
	} else if d.Align != 0 {
		d.b = Appendf(d.b, "align: %d, ", d.Align)
	}
	d.b = Appendf(d.b, "members: %d, cache lines: %d", d.Members, d.CacheLines)
	if d.Packed {
		d.put(", packed")
	}
	d.put(" */\n")
	if d.Waste+d.SpareBits > 0 {
		d.b = Appendf(d.b, "    /* holes: %d, bytes in holes: %d, padding: %d", d.Holes, d.HoleBytes, d.Padding)
		if d.SpareBits > 0 {
			d.b = Appendf(d.b, ", spare bits: %d", d.SpareBits)
		}
		d.put(" */\n")
	}
	if d.Suggestion != nil {
		d.suggestion()
	}
	for _, problem := range d.Problems {
		d.b = Appendf(d.b, "    /* problem: %s */\n", problem)
	}
}

func (d *declaration) suggestion() {
	const width = 100
	d.indent(1)
	d.b = Appendf(d.b, "/* size %d, saving %d, in the order:", d.Suggestion.Size, d.Size-d.Suggestion.Size)
	separator := ""
	for _, f := range d.Suggestion.Fields {
		if f.Role != types.Member {
			continue
		}
		name := f.Name
		if name == "" {
			name = strings.TrimSuffix(f.Specifier, "...}") + firstName(f.Inline) + "...}"
		}
		if d.put(separator); len(d.b)-d.lineStart+len(name) > width {
			d.put("\n")
			d.indent(1)
			d.put("  ")
		}
		d.put(" ")
		d.text(name)
		separator = ","
	}
	d.put(" */\n")
}

// firstName tells an unnamed member from others of its kind.
func firstName(fields []types.Field) string {
	for len(fields) > 0 && fields[0].Name == "" {
		fields = fields[0].Inline
	}
	if len(fields) == 0 {
		return ""
	}
	return fields[0].Name
}
