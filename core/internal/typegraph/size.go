package typegraph

import (
	"cmp"
	"math/bits"

	"github.com/elfwright/elfwright/core/dwarf"
)

// Storage is what one type says of its size: it is Size bytes, if Sized, and else Count objects of the type Inner.
type Storage struct {
	Size  uint64
	Sized bool
	Count uint64
	// Bounds has Computed or Unbounded if a dimension of an array has.
	Bounds ItemFlags
	Inner  *Type
}

// Storage looks at no more of other types than it must.
func (t *Type) Storage() Storage {
	s := Storage{Size: t.Size, Sized: t.Is(Sized), Count: 1, Inner: t.graph.void()}
	pointerSize := cmp.Or(t.graph.PointerSize, t.WordSize())
	switch {
	case t.Kind == Array:
		s.addDimensions(t)
	case t.Kind.IsAlias():
		s.Inner = t.Target()
	case t.Kind == MemberPointer:
		// A pointer to a member function also holds an adjustment of this.
		if s.Size, s.Sized = pointerSize, true; t.Target().Underlying().Kind == Function {
			s.Size *= 2
		}
	case s.Sized:
	case (t.Kind == Unspecified || t.Kind == Function) && t.Language() == dwarf.Zig:
		s.Sized = true // void, and the types that exist only in the compiler
	case t.Kind.IsPointer() || t.Kind == Unspecified:
		s.Size, s.Sized = pointerSize, true
	case t.Kind == Enum || t.Kind == Subrange:
		s.Inner = t.Target()
	}
	return s
}

func (s *Storage) addDimensions(array *Type) {
	s.Inner = array.Target()
	for _, dimension := range array.Items() {
		s.Count, s.Bounds = Product(s.Count, dimension.Value), s.Bounds|dimension.Flags
	}
	if s.Sized || !array.DIE.Valid() {
		return
	}
	// Ada packs arrays. A stride that is not a constant leaves the size open.
	v, ok := array.DIE.Find(dwarf.AttrBitStride)
	unit := uint64(1)
	if !ok {
		v, ok = array.DIE.Find(dwarf.AttrByteStride)
		unit = 8
	}
	if stride, isConstant := v.Constant(); ok && isConstant && s.Bounds == 0 {
		s.Size, s.Sized = (Product(s.Count, Product(stride, unit))+7)/8, true
	} else if ok {
		s.Bounds |= Computed
	}
}

// Product stays above MaxSize once it is there, in bits too.
func Product(a, b uint64) uint64 {
	const tooLarge = 16 * MaxSize
	if high, low := bits.Mul64(a, b); high == 0 {
		return min(low, tooLarge)
	}
	return tooLarge
}

// RecordSize takes the size of Zig's packed struct from the integer that holds it.
func (t *Type) RecordSize() (size uint64, isConstant bool) {
	if !t.Is(Sized) {
		t = t.Target().Underlying()
	}
	return t.Size, t.Is(Sized)
}

// LeastSize returns the bytes that a type takes at least, which is 0 if the types that it leads to do not say.
// It also returns the record that the type is, or is an array of, or else void.
func (t *Type) LeastSize() (size uint64, record *Type) {
	count, record := uint64(1), t.graph.void()
	for step := 1; t.Kind != Void && step <= MaxDepth; step++ {
		t.graph.Meter.SpendStep(step)
		s := t.Storage()
		if s.Sized && Product(count, s.Size) <= MaxSize {
			if t.Kind.IsRecord() {
				record = t
			}
			return count * s.Size, record
		} else if s.Sized || s.Bounds&Computed != 0 {
			break
		}
		t, count = s.Inner, Product(count, s.Count)
	}
	return 0, record
}
