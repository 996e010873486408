package types

import (
	"fmt"
	"slices"
)

// DWARF gives a virtual base's offset as a program that reads the vtable. The
// offsets in a complete object are worked out here, by section 2.4 of the
// Itanium C++ ABI, and believed only if they add up to the class's size.

// maxVirtualBases bounds the distinct virtual bases of one class, as the C++ standard's annex B allows.
const maxVirtualBases = 1024

// inheritance is how a class behaves as a base.
type inheritance struct {
	// baseSize and baseAlign leave the virtual bases out, and baseSize any tail padding that a derived class may reuse.
	baseSize, baseAlign uint64
	baseDataSize        uint64
	// dynamic means that the class has a vtable pointer.
	dynamic bool
	// virtuals holds the direct and indirect virtual bases, each once, in inheritance-graph order.
	virtuals []virtualBase
}

type virtualBase struct {
	member
	// key identifies the class, whichever unit defines it.
	key string
	// primary means that it shares its vtable pointer, and so its place, with a class that derives from it.
	primary bool
}

// inherit moves the virtual bases out of the members, except for one that lends the class its vtable pointer.
func (b *Builder) inherit(r *record) {
	hasPointer := false
	for _, m := range r.members {
		if m.role == VirtualBase {
			r.addVirtual(virtualBase{member: m, key: b.spell(r, m.typ).String()})
		}
		if m.record != nil && (m.role == Base || m.role == VirtualBase) {
			for _, v := range m.record.virtuals {
				v.indirect = true
				r.addVirtual(v)
			}
		}
		hasPointer = hasPointer || m.role == VTable || m.role == Base && (m.record == nil || m.record.dynamic)
	}
	r.members = slices.DeleteFunc(r.members, func(m member) bool { return m.role == VirtualBase })
	r.dynamic = hasPointer || len(r.virtuals) > 0
	if word := uint64(r.die.Unit.AddressSize); r.dynamic && !hasPointer {
		if v := r.choosePrimary(word); v != nil {
			v.primary = true
			r.members = append(r.members, v.at(0))
		}
	}
}

func (r *record) addVirtual(v virtualBase) {
	if i := slices.IndexFunc(r.virtuals, func(other virtualBase) bool { return other.key == v.key }); i >= 0 {
		r.virtuals[i].primary = r.virtuals[i].primary || v.primary
		r.virtuals[i].indirect = r.virtuals[i].indirect && v.indirect
	} else if len(r.virtuals) < maxVirtualBases {
		r.virtuals = append(r.virtuals, v)
	}
}

// choosePrimary takes the first virtual base that is nothing but a vtable pointer, preferring one that no other base has taken.
func (r *record) choosePrimary(word uint64) (chosen *virtualBase) {
	for i := range r.virtuals {
		v := &r.virtuals[i]
		if v.record != nil && v.record.dynamic && v.record.baseSize == word && (chosen == nil || chosen.primary && !v.primary) {
			chosen = v
		}
	}
	return chosen
}

func (v *virtualBase) at(offset uint64) member {
	m := v.member
	m.bit, m.width, m.placed = 8*offset, 8*v.record.baseSize, true
	return m
}

func (b *Builder) placeVirtualBases(r *record) {
	var end uint64
	r.baseAlign = 1
	for i := range r.members {
		end, r.baseAlign = max(end, (r.members[i].end()+7)/8), max(r.baseAlign, r.members[i].align)
	}
	if r.baseSize = end; !r.complex {
		r.baseSize = r.size
	}
	if len(r.virtuals) == 0 {
		r.baseAlign = r.align
		return
	}
	r.baseAlign = min(r.baseAlign, r.align)
	if placed, ok := r.packVirtualBases(end); ok {
		r.members = r.settle(append(r.members, placed...))
		return
	}
	r.problems = append(r.problems, fmt.Sprintf("the virtual bases lie somewhere from offset %d on", end))
	for _, v := range r.virtuals {
		if m := v.member; !v.primary {
			m.bit, m.width, m.record, m.placed, m.uncertain = 8*end, 8*(max(r.size, end)-end), nil, true, true
			r.members = append(r.members, m)
		}
	}
}

func (r *record) packVirtualBases(end uint64) (placed []member, ok bool) {
	for i := range r.virtuals {
		switch v := &r.virtuals[i]; {
		case v.record == nil:
			return nil, false
		case v.primary:
		case v.record.empty:
			placed = append(placed, v.at(0))
		default:
			offset := alignUp(end, v.record.baseAlign)
			placed, end = append(placed, v.at(offset)), offset+v.record.baseSize
			r.align = max(r.align, v.record.baseAlign)
		}
	}
	return placed, alignUp(end, r.align) == r.size
}
