package dwarfrules

import (
	"cmp"
	"slices"
	"sort"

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

// merged joins sorted ranges, in place.
func merged(sorted []dwarf.Range) rangeSet {
	set := sorted[:0]
	for _, r := range sorted {
		if last := len(set) - 1; last >= 0 && r.Low <= set[last].High {
			set[last].High = max(set[last].High, r.High)
		} else {
			set = append(set, r)
		}
	}
	return set
}

func (s rangeSet) covers(r dwarf.Range) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].High > r.Low })
	return i < len(s) && s[i].Low <= r.Low && r.High <= s[i].High
}

// claim is some addresses or bits, and the DIE that they belong to.
type claim struct {
	dwarf.Range
	die dwarf.DIE
}

// eachOverlap sorts claims, and reports each that starts within an earlier one.
func eachOverlap(claims []claim, report func(earlier, later claim)) {
	disjoint := true
	for i := 1; i < len(claims) && disjoint; i++ {
		disjoint = claims[i-1].High <= claims[i].Low
	}
	if disjoint {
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
