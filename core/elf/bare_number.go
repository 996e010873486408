package elf

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// sectionsByNumber finds the sections of an object that a bare number may lie in, without a pass over all of them.
type sectionsByNumber struct {
	// placed has the sections with a load address, and atZero the others, longest first.
	placed, atZero []*Section
	// earliest has, for each prefix of atZero, its first two sections in the order of the file.
	earliest [][]*Section
}

func indexByNumber(loaded []*Section, isCode bool) (x sectionsByNumber) {
	for _, s := range loaded {
		if s.IsCode() == isCode && s.Base != 0 {
			x.placed = append(x.placed, s)
		} else if s.IsCode() == isCode {
			x.atZero = append(x.atZero, s)
		}
	}
	slices.SortFunc(x.atZero, func(a, b *Section) int { return cmp.Compare(b.StoredSize, a.StoredSize) })
	x.earliest = make([][]*Section, 1, len(x.atZero)+1)
	for i, s := range x.atZero {
		x.earliest = append(x.earliest, earliestTwo(x.earliest[i], s))
	}
	return x
}

func earliestTwo(known []*Section, s *Section) []*Section {
	all := append(slices.Clone(known), s)
	slices.SortFunc(all, func(a, b *Section) int { return cmp.Compare(a.Index, b.Index) })
	return all[:min(len(all), 2)]
}

// holding counts the sections that hold a number, and returns the first two.
func (x *sectionsByNumber) holding(number uint64) (count int, first []*Section) {
	count = sort.Search(len(x.atZero), func(i int) bool { return x.atZero[i].StoredSize <= number })
	first = x.earliest[count]
	for _, s := range x.placed {
		if number-s.Base < s.StoredSize {
			count, first = count+1, earliestTwo(first, s)
		}
	}
	return count, first
}

// placeNumber finds the one section of an object that a bare number can mean. Code comes first.
func (f *File) placeNumber(number uint64) (Address, error) {
	for _, x := range f.byNumber.Get(func() *[2]sectionsByNumber {
		return &[2]sectionsByNumber{indexByNumber(f.loaded, true), indexByNumber(f.loaded, false)}
	}) {
		count, first := x.holding(number)
		in := func(i int) Address { return Address{first[i], number - first[i].Base} }
		if count == 1 {
			return in(0), nil
		} else if count > 1 {
			return Address{}, fmt.Errorf("%d sections of this object hold address %#x: write one, such as %s or %s", count, number, in(0),
				in(1))
		}
	}
	return Address{}, fmt.Errorf("no section of this object holds address %#x: write SECTION+OFFSET", number)
}
