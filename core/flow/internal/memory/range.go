package memory

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/internal/radix"
)

// Range is the flat addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Between returns the range from start up to end.
func Between(start, end uint64) Range { return Range{start, end} }

// ByteAt returns the range of one byte.
func ByteAt(address uint64) Range { return Range{address, address + 1} }

// Contains reports whether an address lies in the range.
func (r Range) Contains(address uint64) bool { return address-r.Start < r.End-r.Start }

// Size is the number of bytes in the range.
func (r Range) Size() uint64 { return r.End - r.Start }

// Union sorts ranges in place and joins those that overlap or touch.
func Union(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// EachOutside yields the pieces of a range that lie in none of the holes, which are sorted and disjoint.
func EachOutside(r Range, holes []Range, yield func(Range)) {
	if len(holes) > 0 {
		holes = holes[sort.Search(len(holes), func(i int) bool { return holes[i].End > r.Start }):]
	}
	for ; len(holes) > 0 && holes[0].Start < r.End; holes = holes[1:] {
		if r.Start < holes[0].Start {
			yield(Range{r.Start, holes[0].Start})
		}
		r.Start = holes[0].End
	}
	if r.Start < r.End {
		yield(r)
	}
}

// SortedSet sorts addresses in place and removes duplicates.
func SortedSet(addresses []uint64) []uint64 {
	radix.Sort(addresses, make([]uint32, len(addresses)))
	return slices.Compact(addresses)
}

// Label is one place where an address is taken.
type Label struct {
	Address uint64
	// From is the word of data that holds the address, or the instruction that computes it.
	From uint64
}

// Compare orders labels by Address, and then by From.
func (l Label) Compare(other Label) int {
	return cmp.Or(cmp.Compare(l.Address, other.Address), cmp.Compare(l.From, other.From))
}

// SortLabels sorts labels in place and removes duplicates.
func SortLabels(labels []Label) []Label {
	slices.SortFunc(labels, Label.Compare)
	return slices.Compact(labels)
}

// LabelsIn returns the sorted labels whose Address lies in a range.
func LabelsIn(sorted []Label, r Range) []Label {
	first := sort.Search(len(sorted), func(i int) bool { return sorted[i].Address >= r.Start })
	end := first
	for end < len(sorted) && r.Contains(sorted[end].Address) {
		end++
	}
	return sorted[first:end]
}
