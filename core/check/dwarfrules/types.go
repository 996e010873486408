package dwarfrules

import (
	"fmt"
	"math/bits"

	"github.com/elfwright/elfwright/core/cursor"
	"github.com/elfwright/elfwright/core/dwarf"
)

// maxTypeSteps bounds each search through types. Chains of typedefs in C++ libraries reach about 30.
const maxTypeSteps = 256

// bitPosition is a place in a struct, for a message.
type bitPosition uint64

func (p bitPosition) String() string {
	if p%8 == 0 {
		return fmt.Sprintf("byte %d", p/8)
	}
	return fmt.Sprintf("byte %d, bit %d", p/8, p%8)
}

// holdsByValue reports whether a type's objects are, or are made of, those of its DW_AT_type.
func holdsByValue(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType,
		dwarf.TagArrayType, dwarf.TagEnumerationType, dwarf.TagTemplateAlias, dwarf.TagImmutableType, dwarf.TagSharedType:
		return true
	}
	return false
}

func isAggregate(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructureType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType
}

// shape is what the member rules need of a type.
type shape struct {
	// bits is the least size that the type can have, and 0 if that is unknown.
	bits uint64
	// aggregate is the struct or union that the type is, or is an array of.
	aggregate dwarf.DIE
}

// shapeCache is direct-mapped: a kernel's eight million members name few types at a time.
type shapeCache [4096]struct {
	of dwarf.DIE
	shape
}

func (c *shapeCache) get(d dwarf.DIE) *shape {
	entry := &c[uint64(d.Offset)%uint64(len(c))]
	if entry.of != d {
		entry.of, entry.shape = d, shapeOf(d)
	}
	return &entry.shape
}

func shapeOf(d dwarf.DIE) shape {
	count := uint64(8)
	for range maxTypeSteps {
		if size, ok := d.Constant(dwarf.AttrByteSize); ok {
			if !isAggregate(d.Tag) {
				d = dwarf.DIE{}
			}
			return shape{product(count, size), d}
		}
		link := dwarf.AttrType
		switch {
		case d.Tag == dwarf.TagPointerType || d.Tag == dwarf.TagReferenceType || d.Tag == dwarf.TagRvalueReferenceType:
			return shape{bits: product(count, leastPointerSize(d.Unit))}
		case d.Tag == dwarf.TagArrayType:
			count = product(count, elementCount(d))
		case d.Has(dwarf.AttrSignature):
			link = dwarf.AttrSignature
		case !holdsByValue(d.Tag):
			return shape{}
		}
		var ok bool
		if d, ok = d.Follow(link); !ok {
			break
		}
	}
	return shape{}
}

// leastPointerSize is for a pointer that states no size. clang gives MSP430 4-byte addresses and 2-byte pointers.
func leastPointerSize(u *dwarf.Unit) uint64 {
	if u.AddressSize <= 4 {
		return 2
	}
	return 8
}

// product is 0, which stands for unknown, on overflow.
func product(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 && low < 1<<62 {
		return low
	}
	return 0
}

// elementCount is 0 if unknown. Where the lower bound is left to the language, it takes the 0 of C.
func elementCount(array dwarf.DIE) uint64 {
	total, dimensions := uint64(1), 0
	for dimension := range array.Children() {
		count, ok := dimension.Constant(dwarf.AttrCount)
		if upper, bounded := dimension.Constant(dwarf.AttrUpperBound); !ok && bounded && upper != 1<<32-1 {
			lower, _ := dimension.Constant(dwarf.AttrLowerBound)
			count = upper - lower + 1
		} else if !ok {
			count = 0
		}
		if total, dimensions = product(total, count), dimensions+1; dimensions > maxTypeSteps {
			return 0
		}
	}
	if dimensions == 0 || array.Has(dwarf.AttrByteStride) || array.Has(dwarf.AttrBitStride) {
		return 0
	}
	return total
}

// memberBits returns the bits that the current member occupies, if they are constant.
func (in *inspector) memberBits(typeBits uint64) (r dwarf.Range, ok bool) {
	f := &in.facts
	start, ok := f.dataBitOffset.Constant()
	if !ok {
		start, ok = in.MemberOffset(f.memberOffset)
		start *= 8
	}
	size, isBitField := f.bitSize.Constant()
	if !isBitField {
		size = typeBits
	} else if f.bitOffset.Form != 0 {
		// Before version 4 a bit-field counted from the top of its storage unit, and could start outside it.
		if bytes, ok := f.byteSize.Constant(); ok {
			typeBits = 8 * bytes
		}
		if ok = ok && typeBits > 0; in.Order == cursor.BigEndian {
			start += f.bitOffset.Raw
		} else {
			start += typeBits - f.bitOffset.Raw - size
		}
	}
	return dwarf.Range{Low: start, High: start + size}, ok || f.memberOffset.Form == 0 && in.parent().die.Tag == dwarf.TagUnionType && !isBitField
}

func (in *inspector) checkMember(depth int) {
	parent, f := in.parent(), &in.facts
	if !parent.sized || parent.depth != depth-1 || !isAggregate(parent.die.Tag) || f.isDeclaration || !f.valueType.Valid() || in.layout == layoutUnknown {
		return
	}
	of := *in.shapes.get(f.valueType)
	r, ok := in.memberBits(of.bits)
	if !ok {
		return
	}
	if of.aggregate.Valid() && r.Low == 0 && of.bits >= parent.bits && in.contains(of.aggregate, parent.die) {
		in.fault(typeCycle, "through it, %v contains itself", mention(parent.die))
		return
	}
	// Under [[no_unique_address]], which DWARF does not record, a class may lend its padding or take no room.
	if of.aggregate.Valid() && in.layout == layoutShared {
		r.High = r.Low
	}
	if r.High > parent.bits || r.High < r.Low {
		in.fault(memberOverrun, "it ends at %v, and %v has %d bytes", bitPosition(r.High), mention(parent.die), parent.bits/8)
	} else if r.Low < r.High && parent.die.Tag != dwarf.TagUnionType {
		in.claims = append(in.claims, claim{r, in.die})
	}
}

// contains searches the members that fill a whole aggregate. Any other cycle has a member that overruns.
func (in *inspector) contains(outer, inner dwarf.DIE) bool {
	for range maxTypeSteps {
		if outer == inner {
			return true
		}
		size, next, looked := in.shapes.get(outer).bits, dwarf.DIE{}, 0
		for member := range outer.Children() {
			if t, ok := member.Follow(dwarf.AttrType); ok && member.Tag == dwarf.TagMember && !member.Flag(dwarf.AttrDeclaration) {
				if of := in.shapes.get(t); of.bits >= size {
					next = of.aggregate
				}
				if outer.Tag != dwarf.TagUnionType {
					break
				}
			}
			if looked++; next.Valid() || looked > maxTypeSteps {
				break
			}
		}
		if outer = next; !outer.Valid() {
			break
		}
	}
	return false
}

func (in *inspector) checkTypeCycle() {
	d, ok := in.facts.valueType, true
	for step := 0; ok && step < maxTypeSteps && holdsByValue(d.Tag); step++ {
		if d == in.die {
			in.fault(typeCycle, "its DW_AT_type leads back to it, in a cycle of %d", step+1)
			return
		}
		d, ok = d.Follow(dwarf.AttrType)
	}
}

func (in *inspector) checkOriginCycle(d dwarf.DIE) {
	for step, ok := 0, true; ok && step < maxTypeSteps; step++ {
		if d == in.die {
			in.fault(typeCycle, "its origin leads back to it, in a cycle of %d", step+1)
			return
		}
		d, ok = d.Origin()
	}
}

// layoutRule says how far a language's members can be compared.
type layoutRule uint8

const (
	// layoutUnknown is for languages whose sizes and offsets may be settled at run time.
	layoutUnknown layoutRule = iota
	layoutShared
	layoutExclusive
)

func layoutOf(language uint64) layoutRule {
	switch name, _ := dwarf.AttrLanguage.ValueName(language); name {
	case "DW_LANG_C", "DW_LANG_C89", "DW_LANG_C99", "DW_LANG_C11", "DW_LANG_C17", "DW_LANG_Go", "DW_LANG_Rust":
		return layoutExclusive
	// dwz's partial units name no language.
	case "", "DW_LANG_C_plus_plus", "DW_LANG_C_plus_plus_03", "DW_LANG_C_plus_plus_11", "DW_LANG_C_plus_plus_14", "DW_LANG_C_plus_plus_17", "DW_LANG_C_plus_plus_20":
		return layoutShared
	}
	return layoutUnknown
}
