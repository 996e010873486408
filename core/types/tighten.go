package types

import (
	"slices"

	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// maxReordered bounds the members of a type whose order is searched, which takes quadratic time.
const maxReordered = 2048

// A member that is aligned to this much or more is being kept off its neighbours' cache line on purpose.
const deliberateAlign = 32

// piece is a unit of reordering: one member, or adjacent bit-fields, which must stay together.
type piece []member

// place puts a piece at or after a bit, by the rules that C compilers share, and returns its end.
// With move it also records the members' new places.
func (p piece) place(bit uint64, move bool) uint64 {
	for i := range p {
		m := &p[i]
		unit := 8 * m.align
		if !m.bitField || m.aligned != 0 || bit%unit+m.width > 8*m.size {
			bit = alignUp(bit, unit)
		}
		if move {
			m.bit = bit
		}
		bit += m.width
	}
	return bit
}

func (p piece) width() (bits uint64) {
	for i := range p {
		bits += p[i].width
	}
	return bits
}

// tighten returns the members in an order that makes the type smaller, with the new size, or nil.
func (b *Builder) tighten(r *record, unused Unused) ([]member, uint64) {
	if !r.mayGain(unused) || !r.mayReorder() {
		return nil, 0
	}
	head, pieces, tail := r.cut()
	var start uint64
	for i := range head {
		start = max(start, head[i].end())
	}
	// If these rules do not give the layout that the compiler gave, something
	// that DWARF does not show is at work: an unnamed bit-field, or a pragma.
	isSameSize := r.arrange(start, pieces, tail) == r.size
	if !isSameSize || !samePlaces(slices.Concat(head, slices.Concat(pieces...), tail), r.members) {
		return nil, 0
	}
	var best []member
	bestSize := r.size
	for _, fillGaps := range []bool{true, false} {
		order := chooseOrder(start, pieces, fillGaps)
		if size := r.arrange(start, order, tail); size < bestSize {
			best, bestSize = slices.Concat(head, slices.Concat(order...), tail), size
		}
	}
	return best, bestSize
}

// mayGain is false for Rust, whose compiler has chosen the order.
func (r *record) mayGain(unused Unused) bool {
	return unused.Waste >= r.align && languageOf(r.typ) != Rust && r.typ.Kind != typegraph.Union
}

func (r *record) mayReorder() bool {
	if r.packed || r.vague || len(r.variants)+len(r.virtuals)+len(r.problems) > 0 || len(r.members) > maxReordered {
		return false
	}
	for i := range r.members {
		// A member of no size marks a place, as the start of a group that is copied or cleared together.
		m := &r.members[i]
		if m.aligned >= deliberateAlign || m.role == Member && m.width == 0 && i < len(r.members)-1 {
			return false
		}
	}
	return true
}

// cut copies the members into those that stay first, those that may move, and one that stays last.
// A struct that comes first may be a header that pointers are cast to, and
// an array of at most one element that comes last may run on past the end.
func (r *record) cut() (head []member, pieces []piece, tail piece) {
	rest := slices.Clone(r.members)
	fixed := 0
	for i := range rest {
		if m := &rest[i]; m.role != Member || i == 0 && m.record != nil && !r.complex {
			fixed = i + 1
		}
	}
	head, rest = rest[:fixed], rest[fixed:]
	if last := len(rest) - 1; last >= 0 && runsOn(&rest[last]) {
		rest, tail = rest[:last], rest[last:]
	}
	for len(rest) > 0 {
		n := 1
		for rest[0].bitField && n < len(rest) && rest[n].bitField {
			n++
		}
		pieces, rest = append(pieces, rest[:n]), rest[n:]
	}
	return head, pieces, tail
}

func runsOn(m *member) bool {
	for range MaxDepth {
		if m.width == 0 {
			return true
		} else if m.record == nil || len(m.record.members) == 0 {
			break
		}
		m = &m.record.members[len(m.record.members)-1]
	}
	array := m.typ.Underlying()
	return array.Kind == typegraph.Array && len(array.Items()) > 0 && array.Items()[0].Value <= 1
}

func (r *record) arrange(bit uint64, pieces []piece, tail piece) (size uint64) {
	for _, p := range pieces {
		bit = p.place(bit, true)
	}
	return alignUp(tail.place(bit, true), 8*r.align) / 8
}

func samePlaces(a, b []member) bool {
	return slices.EqualFunc(a, b, func(x, y member) bool { return x.bit == y.bit })
}

// chooseOrder takes the most aligned piece next; with fillGaps, the most aligned of those that leave the smallest gap.
// Members that are constructed keep their order among themselves.
func chooseOrder(bit uint64, pieces []piece, fillGaps bool) []piece {
	rest := slices.Clone(pieces)
	order := make([]piece, 0, len(rest))
	for len(rest) > 0 {
		best, bestGap, sawComplex := -1, uint64(0), false
		for i, p := range rest {
			if p[0].complex && sawComplex {
				continue
			}
			sawComplex = sawComplex || p[0].complex
			var gap uint64
			if fillGaps {
				gap = p.place(bit, false) - bit - p.width()
			}
			if best < 0 || gap < bestGap || gap == bestGap && p.rank() > rest[best].rank() {
				best, bestGap = i, gap
			}
		}
		bit = rest[best].place(bit, false)
		order = append(order, rest[best])
		rest = slices.Delete(rest, best, best+1)
	}
	return order
}

// rank is the alignment that the offset after a piece still has, if the piece itself is aligned.
func (p piece) rank() uint64 {
	if !p[0].bitField {
		return p[0].align
	}
	bytes := max((p.width()+7)/8, 1)
	return min(p[0].align, bytes&-bytes)
}
