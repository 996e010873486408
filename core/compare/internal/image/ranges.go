package image

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
)

const (
	// None is the index of nothing.
	None = -1
	// Unknown stands for an address that was not found.
	Unknown = ^uint64(0)
	// PageSize is the unit of an isa.Page field.
	PageSize = 4096
)

func Span(start, size uint64) flow.Range { return flow.Range{Start: start, End: start + size} }

// Ranges is a set of addresses. Both the starts and the ends of its ranges rise.
type Ranges []flow.Range

// Union makes a set of some ranges, in their own memory.
func Union(ranges []flow.Range) Ranges {
	slices.SortFunc(ranges, func(a, b flow.Range) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(ranges); i++ {
		ranges[i].End = max(ranges[i].End, ranges[i-1].End)
	}
	return ranges
}

// From drops the ranges that end at or before an address.
func (r Ranges) From(address uint64) Ranges {
	return r[sort.Search(len(r), func(i int) bool { return r[i].End > address }):]
}

func (r Ranges) Overlaps(other flow.Range) bool {
	rest := r.From(other.Start)
	return len(rest) > 0 && rest[0].Start < other.End
}

func (r Ranges) Covers(address uint64) bool { return r.Overlaps(Span(address, 1)) }
