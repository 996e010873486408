package graph

import "slices"

// skyline knows how far down the drawing is filled at each x. It is a segment tree over the
// positions that are in use.
type skyline struct {
	xs []int
	// whole is the depth that all of a tree node's range has reached, and part the depth that some
	// of it has.
	whole, part []int
}

func newSkyline(xs []int) *skyline {
	slices.Sort(xs)
	xs = slices.Compact(xs)
	return &skyline{xs, make([]int, 2*len(xs)), make([]int, 2*len(xs))}
}

// span is a range of leaves, both ends included.
type span struct{ first, last int }

// span finds two positions that were given to newSkyline.
func (s *skyline) span(left, right int) span {
	first, _ := slices.BinarySearch(s.xs, left)
	last, _ := slices.BinarySearch(s.xs, right)
	return span{first + len(s.xs), last + len(s.xs)}
}

// depth returns the lowest filled y in a span.
func (s *skyline) depth(in span) (y int) {
	for l, r := in.first, in.last+1; l < r; l, r = (l+1)/2, r/2 {
		y = max(y, s.part[l]*(l&1), s.part[r-1]*(r&1))
	}
	for l, r := in.first, in.last; r > 0; l, r = l/2, r/2 {
		y = max(y, s.whole[l], s.whole[r])
	}
	return y
}

// fill marks a span as filled down to y.
func (s *skyline) fill(in span, y int) {
	cover := func(i int) { s.whole[i], s.part[i] = max(s.whole[i], y), max(s.part[i], y) }
	for l, r := in.first, in.last+1; l < r; l, r = (l+1)/2, r/2 {
		if l&1 == 1 {
			cover(l)
		}
		if r&1 == 1 {
			cover(r - 1)
		}
	}
	for l, r := in.first, in.last; r > 0; l, r = l/2, r/2 {
		s.part[l], s.part[r] = max(s.part[l], y), max(s.part[r], y)
	}
}
