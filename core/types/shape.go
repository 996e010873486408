package types

import (
	"math/bits"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// shape is what the layout of a type needs to know of a member's type.
type shape struct {
	size, align uint64
	// doubt is how much smaller align is if the type is packed.
	doubt uint64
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
	graph     *typegraph.Graph
	records   map[*typegraph.Type]*record
	depth     int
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
	return &Builder{catalog: c, cacheLine: cacheLine, graph: c.source.NewGraph(), records: map[*typegraph.Type]*record{}}
}

// maxDescent is twice MaxDepth, so that a descent which is cut short proves MaxDepth
// types too deep at once. A long chain of nested structs then takes linear time.
const maxDescent = 2 * MaxDepth

// tooDeepShape stands for any type that nests deeper than MaxDepth. It does not depend on how far a descent has gone.
func tooDeepShape(size uint64, known bool) shape {
	return shape{size: size, align: 1, known: known, vague: true, height: MaxDepth + 1}
}

func (b *Builder) shapeOf(t *typegraph.Type) shape {
	if t.Kind == typegraph.Void || b.depth >= maxDescent {
		b.cut = b.cut || t.Kind != typegraph.Void
		return unknownShape
	}
	b.steps++
	b.depth++
	s := b.naturalShape(t)
	b.depth--
	if s.height++; s.height > MaxDepth {
		s = tooDeepShape(s.size, s.known)
	}
	if align := t.Align.Bytes(); align != 0 {
		s.align, s.doubt, s.vague = align, 0, false
	}
	if s.size > MaxSize {
		return unknownShape
	}
	return s
}

func (b *Builder) naturalShape(t *typegraph.Type) shape {
	if t.Kind.IsRecord() {
		return b.recordShape(t)
	}
	storage := t.Storage()
	unit := storage.Size
	switch {
	case t.Kind == typegraph.Array:
		return arrayShape(t, storage, b.shapeOf(storage.Inner))
	case t.Kind == typegraph.Atomic:
		return atomicShape(b.shapeOf(storage.Inner), t)
	case t.Kind.IsAlias() || !storage.Sized:
		return b.shapeOf(storage.Inner)
	case t.Encoding == dwarf.EncodingComplex || t.Encoding == dwarf.EncodingComplexInteger:
		unit /= 2
	case t.Kind == typegraph.MemberPointer:
		unit = min(unit, t.WordSize())
	case t.Kind == typegraph.String:
		unit = 1
	case t.Kind == typegraph.Set: // each Pascal compiler aligns these in its own way
		return shape{size: storage.Size, align: 1, known: true, vague: true}
	case unit > 8 && !b.catalog.abi.WideBitInt && strings.Contains(t.Name, "_BitInt"):
		unit = 8
	}
	return shape{size: storage.Size, align: max(min(unit&-unit, b.catalog.abi.ScalarAlign), 1), known: true}
}

func (b *Builder) recordShape(t *typegraph.Type) shape {
	if _, isRemembered := b.records[t]; !isRemembered {
		if size, ok := b.catalog.tooDeep.Load(t.Place); ok {
			return tooDeepShape(size.(uint64), true)
		}
	}
	r := b.recordOf(t)
	if r == nil {
		return unknownShape
	}
	if r.height >= MaxDepth {
		b.catalog.tooDeep.Store(t.Place, r.size)
		b.learnt = true
	}
	return shape{
		size: r.size, align: r.align, doubt: r.align - min(r.align, r.provenAlign), known: true, vague: r.vague, height: r.height,
		complex: r.complex, record: r,
	}
}

// atomicShape aligns a small value to its size. clang first rounds that up to a power of two; gcc does not.
func atomicShape(s shape, t *typegraph.Type) shape {
	const widest = 16
	if s.size == 0 || s.size > widest {
		return s
	}
	if t.IsFromClang() {
		s.size = 1 << bits.Len64(s.size-1)
	}
	if typegraph.IsAlignment(s.size) {
		s.align, s.doubt = s.size, 0
	}
	return s
}

// arrayShape starts from the shape of an element.
func arrayShape(t *typegraph.Type, array typegraph.Storage, s shape) shape {
	isComputed := array.Bounds&typegraph.Computed != 0
	s.record, s.size, s.flexible = nil, typegraph.Product(s.size, array.Count), s.flexible || array.Bounds == typegraph.Unbounded
	s.vague = s.vague || isComputed // Fortran keeps a descriptor in the array's place
	if s.known = (s.known || array.Count == 0) && !isComputed; array.Sized {
		s.size, s.known = array.Size, true
	}
	if t.Is(typegraph.Vector) && typegraph.IsAlignment(s.size) {
		s.align, s.doubt = s.size, 0
	}
	return s
}

func alignUp(n, align uint64) uint64 { return (n + align - 1) / align * align }
