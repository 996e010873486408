package types

import (
	"math/bits"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
)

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
	// steps counts the types and members that the current layout has visited.
	steps int
	// inlined counts the current layout's fields of unnamed types.
	inlined int
	// cut means that a cycle or maxDescent has ended some record early.
	cut bool
	// learnt means that the current layout has added to Catalog.tooDeep.
	learnt bool
}

// NewBuilder returns a builder for cache lines of a size, which must not be 0.
func (c *Catalog) NewBuilder(cacheLine uint64) *Builder {
	return &Builder{catalog: c, cacheLine: cacheLine, records: map[dwarf.DIE]*record{}}
}

// maxDescent is twice MaxDepth, so that a descent which is cut short proves MaxDepth
// types too deep at once. A long chain of nested structs then takes linear time.
const maxDescent = 2 * MaxDepth

// tooDeepShape stands for any type that nests deeper than MaxDepth. It does not depend on how far a descent has gone.
func tooDeepShape(size uint64, known bool) shape {
	return shape{size: size, align: 1, known: known, vague: true, height: MaxDepth + 1}
}

func (b *Builder) shapeOf(d dwarf.DIE) shape {
	if !d.Valid() || b.depth >= maxDescent {
		b.cut = b.cut || d.Valid()
		return unknownShape
	}
	b.steps++
	b.depth++
	s := b.naturalShape(d)
	b.depth--
	if s.height++; s.height > MaxDepth {
		s = tooDeepShape(s.size, s.known)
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
	if IsRecord(d.Tag) {
		return b.recordShape(d)
	}
	storage := b.catalog.abi.storageOf(d)
	switch {
	case d.Tag == dwarf.TagArrayType:
		return arrayShape(d, storage, b.shapeOf(storage.inner))
	case d.Tag == dwarf.TagAtomicType:
		return atomicShape(b.shapeOf(storage.inner), d.Unit)
	case IsAlias(d.Tag) || !storage.sized:
		return b.shapeOf(storage.inner)
	}
	unit := storage.size
	if encoding := encodingOf(d); encoding == encodingComplex || encoding == encodingComplexInteger {
		unit /= 2
	} else if d.Tag == dwarf.TagPtrToMemberType {
		unit = min(unit, uint64(d.Unit.AddressSize))
	} else if d.Tag == dwarf.TagStringType {
		unit = 1
	} else if d.Tag == dwarf.TagSetType { // each Pascal compiler aligns these in its own way
		return shape{size: storage.size, align: 1, known: true, vague: true}
	} else if unit > 8 && !b.catalog.abi.WideBitInt && strings.Contains(d.Name(), "_BitInt") {
		unit = 8
	}
	return shape{size: storage.size, align: max(min(unit&-unit, b.catalog.abi.ScalarAlign), 1), known: true}
}

func (b *Builder) recordShape(d dwarf.DIE) shape {
	if _, isRemembered := b.records[d]; !isRemembered {
		if size, ok := b.catalog.tooDeep.Load(d); ok {
			return tooDeepShape(size.(uint64), true)
		}
	}
	r := b.recordOf(d)
	if r == nil {
		return unknownShape
	}
	if r.height >= MaxDepth {
		b.catalog.tooDeep.Store(d, r.size)
		b.learnt = true
	}
	return shape{size: r.size, align: r.align, known: true, vague: r.vague, height: r.height, complex: r.complex, record: r}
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

// arrayShape starts from the shape of an element.
func arrayShape(d dwarf.DIE, array storage, s shape) shape {
	s.record, s.size, s.flexible = nil, product(s.size, array.count), s.flexible || array.bound == noBound
	s.vague = s.vague || array.bound == computedBound // Fortran keeps a descriptor in the array's place
	if s.known = (s.known || array.count == 0) && array.bound != computedBound; array.sized {
		s.size, s.known = array.size, true
	}
	if d.Flag(dwarf.AttrGNUVector) && isAlignment(s.size) {
		s.align = s.size
	}
	return s
}

func alignUp(n, align uint64) uint64 { return (n + align - 1) / align * align }
