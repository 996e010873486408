package flow

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/work"
)

// shape is how a table is read.
type shape struct {
	address, base uint64
	size, scale   uint8
	signed        bool
}

// candidate is a table that some value was read from. Targets holds as many entries as any reading has needed.
type candidate struct {
	Table
	// stored is the bytes from its start to the end of its section.
	stored []byte
	state  state
	// spread is how many targets the state has been carried to.
	spread int
	// published is its index in Graph.Tables, once it has one.
	published int32
	// plausible is how many entries are known to lead to code, and exhausted that the next does not.
	plausible int
	exhausted bool
	// damagedLength and refusedLength are what isWhole last accepted in spite of some entries, and last refused.
	damagedLength, refusedLength int
	// unshared is how many entries are known to be this table's own.
	unshared int
	// guess is the length by contents, once it is known; else -1.
	guess int
}

// maxTotalEntries bounds all the tables of one function, which may overlap.
const maxTotalEntries = 4 * maxEntries

// candidateFor returns the table that a value comes from, with enough of its targets read; or none.
func (s *solver) candidateFor(v value) int32 {
	isPointer := !v.anchored && v.origin == 0 && v.shift == 0 && (int(v.size) == s.code.File.WordSize || v.size == 4 && s.code.absolute.Size() > 0)
	if v.kind != entry || !isPointer && !v.anchored || s.fuel < 0 {
		return none
	}
	if v.bound == fixed {
		// gcc reads a constant case's entry directly. Such a table is measured from its own start.
		if v.base-v.origin >= maxEntries || (v.base-v.origin)%uint64(v.size) != 0 || s.holds(v.origin) || isPointer {
			return none
		}
		v.base = v.origin
	}
	// Where the first cases cannot happen, gcc leaves them out of a table and folds their count into the load.
	const mostLeftOut = 256
	if skipped := (v.origin - v.base) / 4; v.size == 4 && v.origin-v.base == 4*skipped && skipped <= mostLeftOut && s.code.codeSection(v.origin) == nil {
		v.base, v.max = v.origin, v.max-min(v.max, uint32(skipped))
	}
	key := shape{v.base, v.origin, v.size, v.shift, v.signed && v.size < 8}
	i, known := s.byShape[key]
	if !known {
		if s.byShape == nil {
			s.byShape = map[shape]int32{}
		}
		i = int32(len(s.candidates))
		s.byShape[key] = i
		s.candidates = append(s.candidates, candidate{guess: -1, stored: s.code.bytesFrom(v.base), Table: Table{Address: v.base, Base: v.origin, EntrySize: v.size, Scale: v.shift, Signed: key.signed}})
	}
	c := &s.candidates[i]
	before := max(c.plausible, len(c.Targets))
	count, _ := s.length(c, v)
	read := max(c.plausible, count, before) - before
	s.code.File.Env.Meter.Spend(read * work.DecodeCost)
	if s.entries += read; s.entries > maxTotalEntries {
		s.fuel = -1
		return none
	}
	for c.Targets = slices.Grow(c.Targets, max(count-len(c.Targets), 0)); len(c.Targets) < count; {
		target, _ := s.target(c, len(c.Targets))
		c.Targets = append(c.Targets, target)
	}
	if count == 0 || isPointer && !slices.ContainsFunc(c.Targets, s.isInner) { // a table of functions
		return none
	}
	return i
}

// isInner reports whether an address is an instruction of the function other than its first.
func (s *solver) isInner(address uint64) bool {
	return address != s.Function.Entry() && s.find(address) != none
}

// length returns the number of entries that a reading of a table can reach, and how that is known.
func (s *solver) length(c *candidate, v value) (int, Sizing) {
	bounded := int(v.max) + 1
	if count := s.code.symbolLength(&c.Table); count > 0 && s.isWhole(c, count) {
		return count, BySymbol
	}
	if v.bound == byCheck && s.isWhole(c, bounded) {
		if count := s.beforeOthers(c, bounded); count < bounded {
			return count, ByContents
		}
		return bounded, ByBoundsCheck
	}
	if c.guess < 0 {
		c.guess = s.guessLength(c)
	}
	if v.bound == byMask && bounded <= c.guess {
		return bounded, ByMask
	} else if v.bound == byCheck {
		return min(bounded, c.guess), ByContents
	}
	return c.guess, ByContents
}

// isWhole reports whether a table can have a length that its symbol or its bounds check gives. The check may be of
// something else, if the switch has none. An entry that leads astray is therefore damage only if others like it do not follow.
func (s *solver) isWhole(c *candidate, count int) bool {
	first := s.countPlausible(c, count)
	if first == count || count == c.damagedLength {
		return true
	} else if count == c.refusedLength {
		return false
	}
	astray := 0
	for i := range count {
		target, ok := s.target(c, i)
		if !s.isOwnTarget(&c.Table, target) {
			astray++
		}
		lastIsLost := i == count-1 && !s.holds(target) && !s.holds(target-1)
		if !ok || astray > max(1, count/4) || count < 3 || lastIsLost || c.EntrySize < 4 && i == count-1 && s.find(target) == none || i > 0 && s.startsOther(&c.Table, i) {
			c.refusedLength = count
			return false
		}
	}
	c.damagedLength = count
	return true
}

// beforeOthers cuts a table where something else starts, which a check that is looser than the table can
// reach. It does not if the rest leads to code that nothing else does.
func (s *solver) beforeOthers(c *candidate, count int) int {
	if c.Base == 0 || count <= c.unshared {
		return count
	}
	cut := 1
	for ; cut < count; cut++ {
		target, _ := s.target(c, cut)
		// A word of the next function's table, read as one of ours, is short by its distance from our start.
		mayBeOthers := c.Base != c.Address || !s.holds(target+uint64(cut)*uint64(c.EntrySize))
		if mayBeOthers && s.startsOther(&c.Table, cut) {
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
func (s *solver) hasOwnCases(c *candidate, from, to int) bool {
	known := map[uint64]bool{}
	for i := range to {
		target, _ := s.target(c, i)
		if at := s.find(target); i < from {
			known[target] = true
		} else if at > 0 && s.links[at-1].stops && !s.links[at].leader && !known[target] && !s.Instructions[at].Marks.Has(isa.Padding) {
			return true
		}
	}
	return false
}

// symbolLength returns the length of the array that starts at a table's address, or 0.
func (c *Code) symbolLength(t *Table) int {
	if t.Base == t.Address || t.Scale != 0 { // a compiler's own, which has no symbol; and the index takes time to make
		return 0
	}
	index := c.File.SymbolIndex()
	if cover, ok := index.Find(t.Address); ok && cover.Addr == t.Address {
		if symbol := index.Table.At(cover.Index); !symbol.IsFunction() {
			if count := symbol.Size / uint64(t.EntrySize); count <= maxEntries {
				return int(count)
			}
		}
	}
	return 0
}

// TableEntry returns where an entry of a table leads. It fails past the end of the section.
func (c *Code) TableEntry(t *Table, i int) (target uint64, ok bool) {
	return c.entryIn(c.bytesFrom(t.Address), t, i)
}

// entryIn is TableEntry, given the bytes from the table's start on.
func (c *Code) entryIn(stored []byte, t *Table, i int) (target uint64, ok bool) {
	size := int(t.EntrySize)
	if (i+1)*size > len(stored) {
		return 0, false
	}
	distance := c.File.Order.Uint(stored[i*size:][:size])
	if t.Base == 0 && size == c.File.WordSize {
		p := c.pointer(t.Address + uint64(i*size))
		return p.Address, p.Address != 0 || p.Name == "" && distance == 0
	} else if t.Signed {
		distance = uint64(cursor.SignExtend(distance, 8*size))
	}
	return c.File.Word(t.Base + distance<<t.Scale), true
}

func (s *solver) target(c *candidate, i int) (target uint64, ok bool) {
	return s.code.entryIn(c.stored, &c.Table, i)
}

// countPlausible returns how many of a table's first entries, up to a limit, lead to code or nowhere.
func (s *solver) countPlausible(c *candidate, limit int) int {
	for !c.exhausted && c.plausible < limit {
		target, ok := s.target(c, c.plausible)
		if c.exhausted = !ok || !s.isOwnTarget(&c.Table, target) && !s.isForeignTarget(&c.Table, target); !c.exhausted {
			c.plausible++
		}
	}
	return min(c.plausible, limit)
}

func (s *solver) isOwnTarget(t *Table, target uint64) bool {
	return s.find(target) != none || !s.holds(target) && s.holds(target-1) || t.Base == 0 && target == 0
}

// isForeignTarget allows for a cold part that is not known as such. Short entries cannot reach one.
func (s *solver) isForeignTarget(t *Table, target uint64) bool {
	f, part := s.code.At(target)
	if t.EntrySize < 4 || f == nil || f == s.Function {
		return false
	} else if part.Start != target && part != s.framed && s.code.HasFrame(part.Start) {
		s.framed = part
	}
	return part.Start == target || part == s.framed
}

// guessLength takes entries while they lead into the function and no other object seems to start.
func (s *solver) guessLength(c *candidate) (count int) {
	for i := range maxEntries + 1 {
		target, _ := s.target(c, i)
		if s.countPlausible(c, i+1) <= i || i > 0 && s.startsOther(&c.Table, i) {
			break
		} else if i == maxEntries {
			return 0
		}
		if !s.isOwnTarget(&c.Table, target) {
			if _, part := s.code.At(target); c.Base != c.Address || part.Start != target {
				break
			}
		}
		if target != 0 && (c.Base != 0 || s.holds(target)) {
			count = i + 1
		} else if i-count > maxHole {
			break
		}
	}
	return count
}

// maxHole is the longest run of null pointers in a table that nothing else sizes.
const maxHole = 256

// startsOther reports whether the place of an entry is the start of something else. Code also forms addresses
// just before an array, to index it from 1, so an entry that is plausible for good reason needs to be another table's.
func (s *solver) startsOther(t *Table, i int) bool {
	at := t.Address + uint64(i)*uint64(t.EntrySize)
	if t.Base == 0 {
		return false
	}
	if t.Base == t.Address {
		other := Table{Address: at, Base: at, EntrySize: t.EntrySize, Signed: t.Signed}
		target, _ := s.code.TableEntry(&other, 0)
		if s.code.codeSection(target) == nil && s.code.codeSection(target-1) == nil {
			return false
		}
	}
	_, found := slices.BinarySearch(s.code.addressed(), at)
	if !found && t.Base != t.Address {
		cover, isNamed := s.code.File.SymbolIndex().Find(at)
		return isNamed && cover.Addr == at
	}
	return found
}

// Addressed returns, in order, the addresses that code forms from its own position. The code must be that of an isa.Evaluator.
func (c *Code) Addressed() []uint64 { return c.addressed() }

func (c *Code) findAddressed() []uint64 {
	const partsPerJob = 16 * functionsPerJob
	found := make([][]uint64, (len(c.parts)+partsPerJob-1)/partsPerJob)
	c.File.Env.Each("", len(found), func(_, job int) {
		var targets []uint64
		note := func(target uint64) { targets = append(targets, target) }
		for _, part := range c.parts[job*partsPerJob : min((job+1)*partsPerJob, len(c.parts))] {
			c.evaluator.Addresses(c.Bytes(part.Range), part.Start, note)
		}
		found[job] = targets
	})
	all := slices.Clone(sortedSet(slices.Concat(found...)))
	c.File.Env.Budget.Need("listing the addresses that code forms", 8*uint64(len(all)))
	return all
}

// holdsLabels reports whether a table is an array in the program's source. A compiler's own has no symbol, holds pointers
// only at a fixed address, and measures from itself, in whole instructions, or from an instruction that takes its own address.
func (s *solver) holdsLabels(t *Table) bool {
	if t.Base == 0 {
		return s.code.File.Type == abi.ET_DYN || s.code.symbolLength(t) > 0
	}
	base := s.find(t.Base)
	return !s.code.Arch.Properties().SectionTables && t.Base != t.Address && t.Scale == 0 && (base == none || s.Instructions[base].Target != t.Base || s.Instructions[base].Use != isa.Address)
}
