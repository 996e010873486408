package types

import (
	"math/bits"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
)

// MaxSize bounds sizes and offsets, so that one in bits is exact in JavaScript.
const MaxSize = 1 << 50

// shape is what the layout of a type needs to know of a member's type.
type shape struct {
	size, align uint64
	// known is false if the size is not in the file.
	known bool
	// vague means that align is only a lower bound, since some part is not known.
	vague    bool
	flexible bool
	// complex means that C++ constructs or destroys such a value, so that its order among the members matters.
	complex bool
	// height counts the types from this one down to its deepest part.
	height int
	// record is set for a struct, class or union, but not for an array of them.
	record *record
}

var unknownShape = shape{align: 1, vague: true}

// Builder makes layouts. It remembers the types of their members, so use one for a batch; it is for one thread.
type Builder struct {
	catalog   *Catalog
	cacheLine uint64
	records   map[dwarf.DIE]*record
	depth     int
	values    []dwarf.Value
	// inlined counts the current layout's fields of unnamed types.
	inlined int
	// cut means that a cycle or MaxDepth has ended some record early.
	cut bool
}

// NewBuilder returns a builder for cache lines of a size, which must not be 0.
func (c *Catalog) NewBuilder(cacheLine uint64) *Builder {
	return &Builder{catalog: c, cacheLine: cacheLine, records: map[dwarf.DIE]*record{}}
}

func (b *Builder) shapeOf(d dwarf.DIE) shape {
	if !d.Valid() || b.depth >= MaxDepth {
		b.cut = b.cut || d.Valid()
		return unknownShape
	}
	b.depth++
	s := b.naturalShape(d)
	b.depth--
	// A remembered record may lead deeper than a fresh descent would have gone.
	if s.height++; s.height > MaxDepth {
		s.vague = true
	}
	if align, ok := d.Constant(dwarf.AttrAlignment); ok && isAlignment(align) {
		s.align, s.vague = align, false
	}
	if s.size > MaxSize {
		return unknownShape
	}
	return s
}

func isAlignment(n uint64) bool { return bits.OnesCount64(n) == 1 && n <= MaxSize }

func (b *Builder) naturalShape(d dwarf.DIE) shape {
	switch {
	case isRecord(d.Tag):
		if r := b.recordOf(d); r != nil {
			return shape{size: r.size, align: r.align, known: true, vague: r.vague, height: r.height, complex: r.complex, record: r}
		}
		return unknownShape
	case d.Tag == dwarf.TagArrayType:
		return b.arrayShape(d)
	case d.Tag == dwarf.TagAtomicType:
		return atomicShape(b.shapeOf(typeOf(d)), d.Unit)
	case isAlias(d.Tag):
		return b.shapeOf(typeOf(d))
	}
	word := uint64(d.Unit.AddressSize)
	size, sized := d.Constant(dwarf.AttrByteSize)
	switch {
	case d.Tag == dwarf.TagPtrToMemberType:
		// A pointer to a member function also holds an adjustment of this.
		if target := underlying(typeOf(d)); target.Valid() && target.Tag == dwarf.TagSubroutineType {
			return shape{size: 2 * word, align: word, known: true}
		}
		size = word
	case sized:
	case isPointer(d.Tag) || d.Tag == dwarf.TagUnspecifiedType:
		size = word
	case d.Tag == dwarf.TagSubroutineType:
		return unknownShape
	default:
		return b.shapeOf(typeOf(d))
	}
	unit := size
	if encoding := encodingOf(d); encoding == encodingComplex || encoding == encodingComplexInteger {
		unit /= 2
	}
	return shape{size: size, align: max(min(unit&-unit, b.catalog.abi.ScalarAlign), 1), known: true}
}

// atomicShape aligns a small value to its size. clang first rounds that up to a power of two; gcc does not.
func atomicShape(s shape, u *dwarf.Unit) shape {
	const widest = 16
	if s.size == 0 || s.size > widest {
		return s
	}
	if strings.Contains(u.Info().Producer, "clang") {
		s.size = 1 << bits.Len64(s.size-1)
	}
	if isAlignment(s.size) {
		s.align = s.size
	}
	return s
}

func (b *Builder) arrayShape(d dwarf.DIE) shape {
	s := b.shapeOf(typeOf(d))
	s.record = nil
	for subrange := range d.Children() {
		if subrange.Tag != dwarf.TagSubrangeType {
			continue
		}
		count, bound := elementCount(subrange)
		overflow, size := bits.Mul64(s.size, count)
		s.size, s.flexible = size, s.flexible || bound == noBound
		s.known = (s.known || count == 0) && overflow == 0 && bound != computedBound
	}
	if size, ok := d.Constant(dwarf.AttrByteSize); ok {
		s.size, s.known = size, true
	}
	if d.Flag(dwarf.AttrGNUVector) && isAlignment(s.size) {
		s.align = s.size
	}
	return s
}

func alignUp(n, align uint64) uint64 { return (n + align - 1) / align * align }
