package header

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/internal/typegraph"
)

func (p *printer) putBody(t *typegraph.Type, indent int) {
	if t.Kind.IsRecord() {
		p.putMembers(t, indent)
	} else if t.Kind == typegraph.Enum && len(t.Items()) > 0 {
		p.putEnumerators(t, indent)
	}
}

func (p *printer) putEnumerators(t *typegraph.Type, indent int) {
	p.put(" {")
	for i, it := range t.Items() {
		name, value := it.Name, it.Value
		if p.isRenamed[t.ID] && p.ofEnumerator[enumerator{t.ID, i}] != "" {
			name = p.ofEnumerator[enumerator{t.ID, i}]
		}
		p.startLine(indent + 1)
		p.put(name)
		p.put(" = ")
		switch {
		case t.IsSigned() && value == 1<<63: // C has no literal for it
			p.put("-9223372036854775807LL - 1")
		case t.IsSigned():
			p.b = strconv.AppendInt(p.b, int64(value), 10)
		case value >= 1<<63:
			p.putNumber(value)
			p.put("ULL")
		default: // older BTF has no sign, and gives -1 all 32 bits whatever the size
			p.putNumber(value & (1<<(8*min(t.Size, 8)) - 1))
		}
		p.put(",")
	}
	p.startLine(indent)
	p.put("}")
	if size := t.Size; size == 1 || size == 2 || size == 8 {
		p.put(" __attribute__((mode(" + [...]string{1: "QI", 2: "HI", 8: "DI"}[size] + ")))")
	}
}

func (p *printer) putMembers(t *typegraph.Type, indent int) {
	isPacked := p.aligner.IsPacked(t)
	var end uint64 // in bits
	p.put(" {")
	for _, m := range t.Items() {
		if t.Kind == typegraph.Struct && (isPacked || m.Width != 0 || !p.arrivesAt(end, m.Value, m.Type())) {
			p.pad(end, m.Value, indent+1)
		}
		p.putMember(&m, indent+1)
		width := uint64(m.Width)
		if size, _ := m.Type().LeastSize(); width == 0 {
			width = 8 * size
		}
		end = max(end, m.Value+width)
	}
	switch size := 8 * t.Size; {
	case end >= size || p.arrivesAt(end, size, t):
	case t.Kind == typegraph.Struct:
		p.pad(end, size, indent+1)
	default:
		p.startLine(indent + 1)
		p.put("struct {")
		p.pad(0, size, indent+2)
		p.startLine(indent + 1)
		p.put("};")
	}
	if len(t.Items()) > 0 || t.Size > 0 {
		p.startLine(indent)
	}
	if p.put("}"); isPacked {
		p.put(" __attribute__((packed))")
	}
}

func (p *printer) putMember(m *typegraph.Item, indent int) {
	p.startLine(indent)
	if body := embeddedBody(m); body != nil {
		p.put(body.Kind.Keyword())
		p.putMembers(body, indent)
	} else if m.Name == "" && m.Width == 0 {
		p.declare(m.Type(), "__unnamed_at_"+strconv.FormatUint(m.Value, 10), indent)
	} else {
		p.declare(m.Type(), identifier(m.Name, ""), indent)
	}
	if m.Width != 0 {
		p.put(": ")
		p.putNumber(uint64(m.Width))
	}
	p.put(";")
}

// arrivesAt reports whether aligning for a type leads from one bit to another. Compilers differ on numbers that are wider than
// a pointer, so no more than a pointer's alignment is relied on.
func (p *printer) arrivesAt(from, to uint64, t *typegraph.Type) bool {
	unit := 8 * min(p.aligner.Of(t), p.graph.PointerSize)
	return (from+unit-1)/unit*unit == to
}

// pad fills a gap with unnamed bit-fields, which add no member and no alignment. None crosses a unit of its own type.
func (p *printer) pad(from, to uint64, indent int) {
	// Beyond this many bits, an array takes the place of thousands of lines.
	const longGap = 8 << 13
	for from < to {
		p.startLine(indent)
		if to-from > longGap && from%8 == 0 {
			p.put("char __padding_at_" + strconv.FormatUint(from/8, 10) + "[" + strconv.FormatUint((to-from)/8, 10) + "];")
			from += (to - from) &^ 7
			continue
		}
		unit := uint64(8)
		for unit < 8*p.graph.PointerSize && from%(2*unit) == 0 && from+2*unit <= to {
			unit *= 2
		}
		width := min(unit-from%unit, to-from)
		p.put([...]string{"char", "short", "int", "long"}[bits.TrailingZeros64(unit/8)] + ": ")
		p.putNumber(width)
		p.put(";")
		from += width
	}
}

// putNumberType keeps a type's name if C has it, with that size on BPF too. Otherwise it writes one of the same size and sign.
func (p *printer) putNumberType(t *typegraph.Type) {
	name, size := t.Name, t.Size
	if p.sizeInC(name) == size && size > 0 {
		p.put(name)
		return
	}
	if bits.OnesCount64(size) != 1 || size > 16 {
		p.put("struct { unsigned char bytes[" + strconv.FormatUint(size, 10) + "]; } __attribute__((aligned(")
		p.putNumber(p.aligner.Of(t))
		p.put(")))")
		return
	}
	if t.IsSigned() {
		p.put("signed ")
	} else {
		p.put("unsigned ")
	}
	p.put([...]string{"char", "short", "int", "long long", "__int128"}[bits.TrailingZeros64(size)])
}

// sizeInC returns 0 for a name that is not one of C's numbers, and for long double, which is narrower on BPF than elsewhere.
func (p *printer) sizeInC(name string) uint64 {
	switch name {
	case "char", "signed char", "unsigned char", "_Bool":
		return 1
	case "short", "short int", "unsigned short", "short unsigned int":
		return 2
	case "int", "unsigned int", "float":
		return 4
	case "long", "long int", "unsigned long", "long unsigned int":
		return p.graph.PointerSize
	case "long long", "long long int", "unsigned long long", "long long unsigned int", "double":
		return 8
	}
	if strings.TrimPrefix(strings.TrimSuffix(name, " unsigned"), "unsigned ") == "__int128" {
		return 16
	}
	return 0
}
