package jumptable

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/isa"
)

// length returns the number of entries that a reading of a table can reach, and how that is known.
func (s *tableSet) length(c *candidate, v values.Value) (int, Sizing) {
	bounded := int(v.Max) + 1
	if count := s.symbolLength(&c.Table); count > 0 && s.canHaveLength(c, count) {
		return count, BySymbol
	}
	if v.Bound == values.ByCheck && s.canHaveLength(c, bounded) {
		if count := s.lengthBeforeOtherObject(c, bounded); count < bounded {
			return count, ByContents
		}
		return bounded, ByBoundsCheck
	}
	if c.guess < 0 {
		c.guess = s.guessLength(c)
	}
	if v.Bound == values.ByMask && bounded <= c.guess {
		return bounded, ByMask
	} else if v.Bound == values.ByCheck {
		return min(bounded, c.guess), ByContents
	}
	return c.guess, ByContents
}

// canHaveLength reports whether a table can have the length that its symbol or a bounds check gives. If the switch has no check
// of its own, the one that was found is of something else, and reaches past the table. A few bad entries among good ones
// are therefore taken for damage, and many, or a bad last one, for the end of the table.
func (s *tableSet) canHaveLength(c *candidate, count int) bool {
	first := s.countPlausible(c, count)
	if first == count || count == c.acceptedLength {
		return true
	} else if count == c.refusedLength {
		return false
	}
	bad := 0
	for i := range count {
		target, ok := s.target(c, i)
		if !s.isOwnTarget(&c.Table, target) {
			bad++
		}
		isBadLast := i == count-1 && (!s.Holds(target) && !s.Holds(target-1) || c.EntrySize < 4 && s.Starting(target) == none)
		if !ok || bad > max(1, count/4) || count < 3 || isBadLast || i > 0 && s.startsOtherObject(&c.Table, i) {
			c.refusedLength = count
			return false
		}
	}
	c.acceptedLength = count
	return true
}

// lengthBeforeOtherObject shortens a table to where another object starts, because a bounds check may allow more indexes than the
// table has entries. It keeps the length if the later entries lead to code that nothing else reaches.
func (s *tableSet) lengthBeforeOtherObject(c *candidate, count int) int {
	if c.Base == 0 || count <= c.unshared {
		return count
	}
	cut := 1
	for ; cut < count; cut++ {
		target, _ := s.target(c, cut)
		// An entry of the next function's table counts from that table's start. Corrected for that, it leads out of this function.
		mayBeOthers := c.Base != c.Address || !s.Holds(target+uint64(cut)*uint64(c.EntrySize))
		if mayBeOthers && s.startsOtherObject(&c.Table, cut) {
			break
		}
	}
	if cut < count && s.hasOwnCases(c, cut, count) {
		cut = count
	}
	c.unshared = max(c.unshared, cut)
	return cut
}

// hasOwnCases reports whether a range of entries leads to code that neither the earlier entries nor anything else does.
func (s *tableSet) hasOwnCases(c *candidate, from, to int) bool {
	known := map[uint64]bool{}
	for i := range to {
		target, _ := s.target(c, i)
		if at := s.Starting(target); i < from {
			known[target] = true
		} else if at > 0 && s.Links[at-1].Stops && !s.Links[at].Leader && !known[target] && !s.Instructions[at].Marks.Has(isa.Padding) {
			return true
		}
	}
	return false
}

// symbolLength returns the length of the array that starts at a table's address, or 0.
func (s *tableSet) symbolLength(t *Table) int {
	if t.Base == t.Address || t.Scale != 0 { // a compiler's own table has no symbol, and the symbol index is costly to build
		return 0
	}
	index := s.image.File.SymbolIndex()
	if cover, ok := index.Find(t.Address); ok && cover.Addr == t.Address {
		if symbol := index.Table.At(cover.Index); !symbol.IsFunction() {
			if count := symbol.Size / uint64(t.EntrySize); count <= values.MaxEntries {
				return int(count)
			}
		}
	}
	return 0
}

func (s *tableSet) target(c *candidate, i int) (target uint64, ok bool) {
	return targetIn(s.image, c.stored, &c.Table, i)
}

// countPlausible returns how many of a table's first entries, up to a limit, lead to code or nowhere.
func (s *tableSet) countPlausible(c *candidate, limit int) int {
	for !c.exhausted && c.plausible < limit {
		target, ok := s.target(c, c.plausible)
		if c.exhausted = !ok || !s.isOwnTarget(&c.Table, target) && !s.isForeignTarget(&c.Table, target); !c.exhausted {
			c.plausible++
		}
	}
	return min(c.plausible, limit)
}

func (s *tableSet) isOwnTarget(t *Table, target uint64) bool {
	return s.Starting(target) != none || !s.Holds(target) && s.Holds(target-1) || t.Base == 0 && target == 0
}

// isForeignTarget reports whether a target in another function could be in a cold part that was not joined to this one.
// Entries of one or two bytes cannot reach a cold part.
func (s *tableSet) isForeignTarget(t *Table, target uint64) bool {
	f, part := s.Index.At(target)
	if t.EntrySize < 4 || f == nil || f == s.Function {
		return false
	} else if part.Start != target && part != s.framed && s.image.HasFrame(part.Start) {
		s.framed = part
	}
	return part.Start == target || part == s.framed
}

// guessLength takes entries while they lead into the function and no other object seems to start.
func (s *tableSet) guessLength(c *candidate) (count int) {
	for i := range values.MaxEntries + 1 {
		target, _ := s.target(c, i)
		if s.countPlausible(c, i+1) <= i || i > 0 && s.startsOtherObject(&c.Table, i) {
			break
		} else if i == values.MaxEntries {
			s.hasTooLong = true
			return 0
		}
		if !s.isOwnTarget(&c.Table, target) {
			if _, part := s.Index.At(target); c.Base != c.Address || part.Start != target {
				break
			}
		}
		if target != 0 && (c.Base != 0 || s.Holds(target)) {
			count = i + 1
		} else if i-count > maxHole {
			break
		}
	}
	return count
}

// maxHole is the longest run of null pointers in a table that nothing else sizes.
const maxHole = 256

// startsOtherObject reports whether another object starts where entry i lies: code computes that address, or a symbol names it.
// Code also computes addresses just before an array, to index it from 1. So within a table of offsets from its own start,
// the address counts only if the word there is also a valid first entry of such a table.
func (s *tableSet) startsOtherObject(t *Table, i int) bool {
	at := t.entryAddress(i)
	if t.Base == 0 {
		return false
	}
	if t.Base == t.Address {
		other := Table{Address: at, Base: at, EntrySize: t.EntrySize, Signed: t.Signed}
		target, _ := Target(s.image, &other, 0)
		if !s.image.IsInOrJustAfterCode(target) {
			return false
		}
	}
	_, found := slices.BinarySearch(s.references.Addressed(), at)
	if !found && t.Base != t.Address {
		cover, isNamed := s.image.File.SymbolIndex().Find(at)
		return isNamed && cover.Addr == at
	}
	return found
}

// holdsLabels reports whether a table is an array of labels in the program's source, and not the table of a switch.
// A compiler's own table has no symbol, and holds pointers only in position-dependent code. Its offsets count from the
// table, from the section, in whole instructions, or from an instruction that takes its own address.
func (s *tableSet) holdsLabels(t *Table) bool {
	if t.Base == 0 {
		return s.image.File.Type == abi.ET_DYN || s.symbolLength(t) > 0
	}
	base := s.Starting(t.Base)
	takesOwnAddress := base != none && s.Instructions[base].Target == t.Base && s.Instructions[base].Use == isa.Address
	return !s.image.Arch.Properties().SectionTables && t.Base != t.Address && t.Scale == 0 && !takesOwnAddress
}
