package types

import (
	"cmp"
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
func (r *record) inherit() {
	hasPointer := false
	for _, m := range r.members {
		if m.role == VirtualBase {
			r.addVirtual(virtualBase{member: m, key: spell(r, m.typ).String()})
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
	if word := r.typ.WordSize(); r.dynamic && !hasPointer {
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
	var end, dataEnd uint64
	r.baseAlign = 1
	for i := range r.members {
		m := &r.members[i]
		if r.baseAlign = max(r.baseAlign, m.align); m.width == 0 && m.record != nil {
			r.baseSize = max(r.baseSize, m.bit/8+m.size)
		} else {
			end, dataEnd = max(end, (m.end()+7)/8), max(dataEnd, (m.bit+m.dataWidth()+7)/8)
		}
	}
	r.empty = end == 0 && len(r.variants) == 0 && !r.dynamic
	if r.baseSize = max(r.baseSize, end); r.empty {
		r.baseSize = 0
	} else if !r.complex {
		r.baseSize = r.size
	}
	if len(r.virtuals) == 0 {
		r.baseAlign = r.align
		return
	}
	r.baseAlign = min(r.baseAlign, r.align)
	// Under [[no_unique_address]], which DWARF does not record, a virtual base may lie in the last member's tail padding.
	for _, start := range slices.Compact([]uint64{end, dataEnd}) {
		if placed, ok := b.packVirtualBases(r, start); ok {
			r.members = r.fixExtents(append(r.members, placed...))
			return
		}
	}
	end = dataEnd
	r.problems = append(r.problems, fmt.Sprintf("the offsets of the virtual bases are unknown; they start at %d or later", end))
	for _, v := range r.virtuals {
		if m := v.member; !v.primary {
			m.bit, m.width, m.record, m.placed, m.uncertain = 8*end, 8*(max(r.size, end)-end), nil, true, true
			r.members = append(r.members, m)
		}
	}
	// An empty member may lie past the end of the data.
	slices.SortStableFunc(r.members, func(a, b member) int { return cmp.Compare(a.bit, b.bit) })
}

// packVirtualBases tries an empty base at offset 0, and otherwise puts each after the data so far.
func (b *Builder) packVirtualBases(r *record, end uint64) (placed []member, ok bool) {
	taken := emptyParts{at: map[emptyPart]bool{}}
	for i := range r.members {
		taken.claim(&r.members[i])
	}
	size := r.baseSize
	for i := range r.virtuals {
		v := &r.virtuals[i]
		if v.record == nil {
			return nil, false
		} else if v.primary {
			continue
		}
		m := v.at(0)
		if !v.record.empty || taken.clashes(&m) {
			for m = v.at(alignUp(end, v.align)); taken.clashes(&m); {
				m.bit += 8 * v.align
			}
		}
		if taken.claim(&m); v.record.empty {
			size = max(size, m.bit/8+v.size)
		} else {
			end = m.end() / 8
		}
		placed, r.align = append(placed, m), max(r.align, v.align)
	}
	b.steps += taken.steps
	return placed, taken.steps <= maxEmptySteps && alignUp(max(size, end), r.align) == r.size
}

// emptyParts tracks the empty subobjects of a class: two of one type may not share an address.
type emptyParts struct {
	at    map[emptyPart]bool
	steps int
}

type emptyPart struct {
	class string
	bit   uint64
}

// maxEmptySteps bounds the subobjects visited for one class, whose number can double at each level.
const maxEmptySteps = 1 << 16

func (e *emptyParts) visit(m *member, origin uint64, each func(emptyPart)) {
	if e.steps++; m.record == nil || e.steps > maxEmptySteps {
		return
	}
	if origin += m.bit; m.record.empty {
		each(emptyPart{m.record.typ.QualifiedName(), origin})
	}
	for i := range m.record.members {
		if inner := &m.record.members[i]; m.role == Member || inner.role != VirtualBase || inner.width > 0 && inner.bit == 0 {
			e.visit(inner, origin, each)
		}
	}
}

func (e *emptyParts) claim(m *member) { e.visit(m, 0, func(p emptyPart) { e.at[p] = true }) }

func (e *emptyParts) clashes(m *member) (clash bool) {
	e.visit(m, 0, func(p emptyPart) { clash = clash || e.at[p] })
	return clash
}
