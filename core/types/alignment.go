package types

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// DWARF records an alignment that the source raises, but not packing. So a record's offsets and size bound its alignment from above,
// and its gaps from below. Where the bounds differ, the upper one is shown as assumed.

// inferAlignment sets the record's alignment to the upper bound.
func (r *record) inferAlignment() {
	natural := uint64(1)
	for i := range r.members {
		natural, r.vague = max(natural, r.members[i].align), r.vague || r.members[i].vague
	}
	r.align = r.largestAlignment()
	r.packed = r.align < natural
	if stated := r.typ.Align.Bytes(); stated != 0 {
		r.align, r.vague = stated, false
	} else if r.packed {
		r.findPackedMembers()
	}
}

// largestAlignment starts from the largest alignment of any member, and lowers it until every offset and the size are multiples of it.
func (r *record) largestAlignment() uint64 {
	natural, limit := uint64(1), uint64(MaxSize)
	for i := range r.members {
		m := &r.members[i]
		if natural = max(natural, m.align); r.roomFor(m) < m.align {
			limit = min(limit, r.roomFor(m))
		}
	}
	return min(natural, limit)
}

// roomFor returns the largest alignment, up to its own, that a member's offset and the record's size allow it.
func (r *record) roomFor(m *member) uint64 {
	align := m.align
	// D does not round up the size of a class's instance.
	if r.size != 0 && r.typ.Language() != dwarf.D {
		align = min(align, r.size&-r.size)
	}
	if offset := m.bit / 8; m.placed && !m.bitField && offset != 0 {
		align = min(align, offset&-offset)
	}
	return align
}

// findPackedMembers is for a record with a misaligned member. If its gaps show that the record itself is not packed that tightly,
// the member's type must be.
func (r *record) findPackedMembers() {
	members, natural := slices.Clone(r.members), uint64(1)
	for i := range members {
		m := &members[i]
		if room := r.roomFor(m); !m.placed || room < m.align-m.doubt {
			return
		} else if room < m.align {
			m.align, m.hasPackedType = room, true
		}
		natural = max(natural, m.align)
	}
	sorted := slices.Clone(members)
	sortByOffset(sorted)
	if least := leastAlignment(findGaps(sorted, r.size)); r.align < least && least <= natural {
		r.members, r.align, r.packed = members, natural, false
	}
}

// leastAlignment returns the smallest alignment that would leave some gaps. It passes over those that no alignment explains.
func leastAlignment(gaps []gap) uint64 {
	least := uint64(1)
	for _, g := range gaps {
		if needed := uint64(1) << bits.Len64(g.width/8); (g.bit+g.width)/8%needed == 0 {
			least = max(least, needed)
		}
	}
	return least
}

// provenAlignment returns the lower bound of a finished record's alignment.
func (r *record) provenAlignment() uint64 {
	if r.typ.Align.Bytes() != 0 || languageOf(r.typ) == Go { // Go cannot pack a struct
		return r.align
	}
	return leastAlignment(r.gaps())
}

// findPackedTypes returns the alignments of the types, by their hashes, that only their use in another type shows to be packed.
func (c *Catalog) findPackedTypes() map[uint64]uint64 {
	type evidence struct{ hash, align uint64 }
	found := make([][]evidence, len(c.Entries))
	c.eachEntry("finding packed types", func(b *Builder, i int) {
		r := b.begin(&c.Entries[i])
		for j := 0; r != nil && j < len(r.members); j++ {
			if m := &r.members[j]; m.hasPackedType {
				c.env.Meter.Spend(b.graph.Len())
				found[i] = append(found[i], evidence{c.hashOf(innermostElement(m.typ)), m.align})
			}
		}
	})
	alignments := map[uint64]uint64{}
	for _, e := range slices.Concat(found...) {
		if known, ok := alignments[e.hash]; !ok || e.align < known {
			alignments[e.hash] = e.align
		}
	}
	return alignments
}

// innermostElement looks through arrays and the typedefs of arrays.
func innermostElement(t *typegraph.Type) *typegraph.Type {
	for i := 0; i < MaxDepth && t.Underlying().Kind == typegraph.Array; i++ {
		t = t.Underlying().Target()
	}
	return t
}

func (b *Builder) describeAlignment(l *Layout, e *Entry, r *record) {
	if l.Packed = r.packed; r.vague {
		return
	}
	// BTF does not even record an alignment that the source raises.
	l.Align, l.AlignAssumed = r.align, r.provenAlign != r.align || b.catalog.source.Table != nil
	if r.provenAlign < r.align {
		if align, ok := b.catalog.packedTypes()[e.hash]; ok && align < r.align {
			l.Align, l.Packed = align, true
		}
	}
}
