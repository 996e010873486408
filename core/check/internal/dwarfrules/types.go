package dwarfrules

import (
	"fmt"
	"math/bits"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// maxSearched bounds the search for a struct within itself, in depth and in the members of each.
const maxSearched = 256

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
	return typegraph.KindOf(tag).IsAlias() || tag == dwarf.TagArrayType || tag == dwarf.TagEnumerationType
}

// shape is what the member rules need of a type.
type shape struct {
	// bits is the least size that the type can have, and 0 if that is unknown.
	bits uint64
	// aggregate is the struct or union that the type is, or is an array of.
	aggregate dwarf.DIE
}

// shapeCache is direct-mapped: a kernel's eight million members name few types at a time.
type shapeCache []struct {
	of dwarf.DIE
	shape
}

// newShapeCache has a power of two of entries, and few for a small object: an archive has thousands of those.
func newShapeCache(dies int) shapeCache {
	const most, diesPerType = 4096, 16
	return make(shapeCache, min(1<<bits.Len(uint(dies/diesPerType)), most))
}

func (in *inspector) shapeOf(d dwarf.DIE) *shape {
	entry := &in.shapes[uint64(d.Offset)&uint64(len(in.shapes)-1)]
	if entry.of != d {
		if in.types.IsLarge() {
			in.types.Reset()
		}
		size, aggregate := in.types.Of(d).LeastSize()
		entry.of, entry.shape = d, shape{8 * size, aggregate.DIE}
	}
	return &entry.shape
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
	startsUnion := f.memberOffset.Form == 0 && in.parent().die.Tag == dwarf.TagUnionType && !isBitField
	return dwarf.Range{Low: start, High: start + size}, ok || startsUnion
}

func (in *inspector) checkMember(depth int) {
	parent, f := in.parent(), &in.facts
	isInSizedRecord := parent.sized && parent.depth == depth-1 && typegraph.KindOf(parent.die.Tag).IsRecord()
	if !isInSizedRecord || f.isDeclaration || !f.valueType.Valid() || !in.comparesMembers() {
		return
	}
	of := *in.shapeOf(f.valueType)
	r, ok := in.memberBits(of.bits)
	if !ok {
		return
	}
	if of.aggregate.Valid() && r.Low == 0 && of.bits >= parent.bits && in.contains(of.aggregate, parent.die) {
		in.fault(typeCycle, "through it, %v contains itself", mention(parent.die))
		return
	}
	// Under [[no_unique_address]], which DWARF does not record, a class may lend its padding or take no room.
	if of.aggregate.Valid() && in.language == dwarf.CPP {
		r.High = r.Low
	}
	// rustc describes the slice that ends a type such as Path as one element, which the size leaves out.
	if in.language == dwarf.Rust {
		r.High = min(r.High, max(r.Low, parent.bits))
	}
	if r.High > parent.bits || r.High < r.Low {
		in.fault(memberOverrun, "it ends at %v, and %v has %d bytes", bitPosition(r.High), mention(parent.die), parent.bits/8)
	} else if r.Low < r.High && parent.die.Tag != dwarf.TagUnionType {
		in.claims = append(in.claims, claim{r, in.die})
	}
}

// contains looks for an aggregate within itself. It follows only members that fill their whole parent, because any other cycle
// has a member that overruns its parent, and that is reported already.
func (in *inspector) contains(outer, inner dwarf.DIE) bool {
	for step := 1; step <= maxSearched; step++ {
		in.env.Meter.SpendStep(step)
		if outer == inner {
			return true
		}
		size, next, looked := in.shapeOf(outer).bits, dwarf.DIE{}, 0
		for member := range outer.Children() {
			if t, ok := member.Follow(dwarf.AttrType); ok && member.Tag == dwarf.TagMember && !member.Flag(dwarf.AttrDeclaration) {
				if of := in.shapeOf(t); of.bits >= size {
					next = of.aggregate
				}
				if outer.Tag != dwarf.TagUnionType {
					break
				}
			}
			if looked++; next.Valid() || looked > maxSearched {
				break
			}
		}
		if outer = next; !outer.Valid() {
			break
		}
	}
	return false
}

// checkChain follows links from the current DIE, of which the first leads to d.
func (in *inspector) checkChain(link string, d dwarf.DIE, next func(dwarf.DIE) (dwarf.DIE, bool)) {
	for step, ok := 1, true; ok; step++ {
		if in.env.Meter.SpendStep(step); step > typegraph.MaxDepth {
			in.fault(tooCostly, "its %s starts a chain of more than the limit, %d references, which may be a cycle",
				link, typegraph.MaxDepth)
			return
		} else if d == in.die {
			in.fault(typeCycle, "its %s leads back to it, in a cycle of %d", link, step)
			return
		}
		d, ok = next(d)
	}
}

func heldType(d dwarf.DIE) (dwarf.DIE, bool) {
	if !holdsByValue(d.Tag) {
		return d, false
	}
	return d.Follow(dwarf.AttrType)
}

// comparesMembers is false for the languages whose sizes and offsets may be computed at run time.
func (u *unit) comparesMembers() bool {
	return u.language == dwarf.C || u.language == dwarf.CPP || u.language == dwarf.Go || u.language == dwarf.Rust
}
