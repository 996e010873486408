package dwarfrules

import (
	"cmp"
	"math"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
)

// rangeSet holds live ranges that are in order and do not touch.
type rangeSet []dwarf.Range

// sortLive drops dead, empty and inverted ranges and sorts the rest, in place.
func sortLive(ranges []dwarf.Range) []dwarf.Range {
	live, sorted := ranges[:0], true
	for _, r := range ranges {
		if !r.Dead && r.Low < r.High {
			sorted = sorted && (len(live) == 0 || live[len(live)-1].Low < r.Low)
			live = append(live, r)
		}
	}
	if !sorted {
		slices.SortFunc(live, compareRanges)
	}
	return live
}

func compareRanges(a, b dwarf.Range) int {
	if a.Low != b.Low {
		return cmp.Compare(a.Low, b.Low)
	}
	return cmp.Compare(a.High, b.High)
}

func (s rangeSet) covers(r dwarf.Range) bool {
	i := s.firstAfter(r.Low)
	return i < len(s) && s[i].Low <= r.Low && r.High <= s[i].High
}

// firstAfter finds the first range that ends above an address.
func (s rangeSet) firstAfter(address uint64) int {
	i, end := 0, len(s)
	for i < end {
		if middle := (i + end) / 2; s[middle].High > address {
			end = middle
		} else {
			i = middle + 1
		}
	}
	return i
}

// claim is some addresses or bits, and the DIE that they belong to.
type claim struct {
	dwarf.Range
	die dwarf.DIE
}

// areDisjoint is a fast test for the usual case, which at most sorts plain integers. If it returns false, the ranges may still
// be disjoint.
func areDisjoint(claims []claim) bool {
	inOrder, low, high := true, ^uint64(0), uint64(0)
	for i := range claims {
		inOrder = inOrder && claims[i].Low >= high
		low, high = min(low, claims[i].Low), max(high, claims[i].High)
	}
	if inOrder || high-low > math.MaxUint32 {
		return inOrder
	}
	packed := slices.Grow(make([]uint64, 0, 128), len(claims))
	for i := range claims {
		packed = append(packed, (claims[i].Low-low)<<32|(claims[i].High-low))
	}
	slices.Sort(packed)
	for i := 1; i < len(packed); i++ {
		if packed[i]>>32 < packed[i-1]&math.MaxUint32 {
			return false
		}
	}
	return true
}

// eachOverlap sorts claims, and reports each that starts within an earlier one.
func eachOverlap(claims []claim, report func(earlier, later claim)) {
	if areDisjoint(claims) {
		return
	}
	slices.SortFunc(claims, func(a, b claim) int {
		if a.Low != b.Low {
			return cmp.Compare(a.Low, b.Low)
		}
		return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(a.die.Offset, b.die.Offset))
	})
	furthest := claims[0]
	for _, c := range claims[1:] {
		if c.Low < furthest.High {
			report(furthest, c)
		}
		if c.High > furthest.High {
			furthest = c
		}
	}
}
