package types

import (
	"cmp"
	"math/bits"

	"github.com/elfwright/elfwright/core/dwarf"
)

// MaxSize bounds sizes and offsets, so that one in bits is exact in JavaScript.
const MaxSize = 1 << 50

// ABI is what layouts depend on that DWARF does not say.
type ABI struct {
	// ScalarAlign is the most that a number is aligned to: 4 on i386, 8 on s390x, 16 on most 64-bit machines.
	ScalarAlign uint64
	// WideBitInt means that a _BitInt is aligned as any number is. Most ABIs make a long one of 64-bit words.
	WideBitInt bool
	// PointerSize is 0 where it is the size of an address in DWARF. clang gives MSP430 longer addresses than pointers.
	PointerSize uint64
}

// storage is what one entry says of a type's size: it is size bytes, if sized, and else count objects of the type inner.
type storage struct {
	size  uint64
	sized bool
	count uint64
	bound bound
	inner dwarf.DIE
}

type bound uint8

const (
	fixedBound bound = iota
	noBound
	computedBound
)

func (abi ABI) storageOf(d dwarf.DIE) storage {
	s, word := storage{count: 1}, cmp.Or(abi.PointerSize, uint64(d.Unit.AddressSize))
	s.size, s.sized = statedSize(d)
	switch {
	case d.Tag == dwarf.TagArrayType:
		s.readArray(d)
	case IsAlias(d.Tag):
		s.inner = typeOf(d)
	case d.Tag == dwarf.TagPtrToMemberType:
		// A pointer to a member function also holds an adjustment of this.
		s.size, s.sized = word, true
		if target := underlying(typeOf(d)); target.Valid() && target.Tag == dwarf.TagSubroutineType {
			s.size *= 2
		}
	case s.sized:
	case (d.Tag == dwarf.TagUnspecifiedType || d.Tag == dwarf.TagSubroutineType) && d.Unit.Language() == dwarf.Zig:
		s.sized = true // void, and the types that exist only in the compiler
	case isPointer(d.Tag) || d.Tag == dwarf.TagUnspecifiedType:
		s.size, s.sized = word, true
	case d.Tag == dwarf.TagEnumerationType || d.Tag == dwarf.TagSubrangeType:
		s.inner = typeOf(d)
	}
	return s
}

// recordSize takes the size of Zig's packed struct from the integer that holds it.
func recordSize(d dwarf.DIE) (uint64, bool) {
	if size, ok := d.Constant(dwarf.AttrByteSize); ok || !d.Has(dwarf.AttrType) {
		return size, ok
	} else if holder := underlying(typeOf(d)); holder.Valid() {
		return holder.Constant(dwarf.AttrByteSize)
	}
	return 0, false
}

func statedSize(d dwarf.DIE) (uint64, bool) {
	if size, ok := d.Constant(dwarf.AttrByteSize); ok {
		return size, true
	}
	width, ok := d.Constant(dwarf.AttrBitSize)
	return (width + 7) / 8, ok
}

func (s *storage) readArray(d dwarf.DIE) {
	s.inner = typeOf(d)
	for dimension := range d.Children() {
		if isDimension(dimension.Tag) {
			count, bound := elementCount(dimension)
			s.count, s.bound = product(s.count, count), max(s.bound, bound)
		}
	}
	// Ada packs arrays. A stride that is not a constant leaves the size open.
	for _, stride := range [...]struct {
		attr dwarf.Attr
		bits uint64
	}{{dwarf.AttrBitStride, 1}, {dwarf.AttrByteStride, 8}} {
		if v, ok := d.Find(stride.attr); !ok || s.sized {
			continue
		} else if step, ok := v.Constant(); ok && s.bound == fixedBound {
			s.size, s.sized = (product(s.count, product(step, stride.bits))+7)/8, true
		} else {
			s.bound = computedBound
		}
	}
}

// product stays above MaxSize once it is there, in bits too.
func product(a, b uint64) uint64 {
	const tooLarge = 16 * MaxSize
	if high, low := bits.Mul64(a, b); high == 0 {
		return min(low, tooLarge)
	}
	return tooLarge
}

func isDimension(tag dwarf.Tag) bool {
	return tag == dwarf.TagSubrangeType || tag == dwarf.TagEnumerationType || tag == dwarf.TagGenericSubrange
}

// elementCount reads one dimension of an array. The count is 0 unless the bound is fixed.
func elementCount(dimension dwarf.DIE) (uint64, bound) {
	if dimension.Tag != dwarf.TagSubrangeType {
		return 0, computedBound
	}
	if v, ok := dimension.Find(dwarf.AttrCount); ok {
		count, constant := v.Constant()
		if !constant {
			return 0, computedBound
		} else if int64(count) == -1 {
			return 0, noBound
		}
		return count, fixedBound
	}
	v, ok := dimension.Find(dwarf.AttrUpperBound)
	if !ok {
		return 0, noBound
	}
	upper, constant := v.Constant()
	var lower uint64
	if v, ok := dimension.Find(dwarf.AttrLowerBound); ok && constant {
		lower, constant = v.Constant()
	} else if dimension.Unit.Language() == dwarf.CountsFromOne {
		lower = 1
	}
	if !constant {
		return 0, computedBound
	}
	// g++ gives a zero-length array the upper bound -1, at the width of an address.
	return (upper - lower + 1) & dimension.Unit.MaxAddress(), fixedBound
}

// LeastSize returns the bytes that a type takes at least, which is 0 if the entries that it leads to do not say.
// It also returns the struct, class or union that the type is, or is an array of.
func (abi ABI) LeastSize(d dwarf.DIE) (size uint64, record dwarf.DIE) {
	d, count := bySignature(d), uint64(1)
	for step := 1; d.Valid() && step <= MaxDepth; step++ {
		d.Unit.File.Meter.SpendStep(step)
		s := abi.storageOf(d)
		if !s.sized {
			if d, count = s.inner, product(count, s.count); s.bound == computedBound {
				break
			}
			continue
		}
		if IsRecord(d.Tag) {
			record = d
		}
		if size = product(count, s.size); size <= MaxSize {
			return size, record
		}
		break
	}
	return 0, dwarf.DIE{}
}
