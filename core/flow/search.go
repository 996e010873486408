package flow

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/isa"
)

// maxFiller is the longest gap between parts that is taken for alignment without being read.
const maxFiller = 64

// crossing is a call, a jump or a formed address that leaves the stretch of code that holds it.
type crossing struct {
	from, to uint64
	flow     isa.Flow
}

// searchCode gives each part without a size its end, and adds the functions that
// no table lists. It decodes the whole file only if the symbols leave code unnamed.
func (c *Code) searchCode(parts, labels []Part) ([]Part, []crossing) {
	parts = c.measureAll(parts, labels, nil)
	if c.Arch == nil || c.File.IsDebugFile() || c.symbolsSuffice(parts) {
		return parts, nil
	}
	c.locator = newLocator(parts)
	crossings := c.sweep(parts)
	for i := range parts {
		if parts[i].Measured {
			parts[i].End = parts[i].Start
		}
	}
	var called, jumpedTo, pointedAt []uint64
	note := func(list *[]uint64, target uint64) {
		if i := c.atOrBefore(target); i == none || target >= parts[i].End && target != parts[i].Start {
			*list = append(*list, target)
		}
	}
	for _, x := range crossings {
		switch x.flow {
		case isa.Call:
			note(&called, x.to)
		case isa.Next:
			note(&pointedAt, x.to)
		default:
			note(&jumpedTo, x.to)
		}
	}
	c.EachPointer(func(_, target uint64) {
		if c.codeSection(target) != nil {
			note(&pointedAt, target)
		}
	})
	pointedAt = sortedSet(pointedAt)
	labels = withParts(labels, sortedSet(append(jumpedTo, pointedAt...)), FromReference)
	return c.measureAll(withParts(parts, sortedSet(called), FromCall), labels, pointedAt), crossings
}

func sortedSet(addresses []uint64) []uint64 {
	radix.Sort(addresses, make([]uint32, len(addresses)))
	return slices.Compact(addresses)
}

// withParts adds an empty part for each sorted address that has none.
func withParts(parts []Part, addresses []uint64, origin Origin) []Part {
	if len(addresses) == 0 {
		return parts
	}
	all := make([]Part, 0, len(parts)+len(addresses))
	for _, address := range addresses {
		for ; len(parts) > 0 && parts[0].Start <= address; parts = parts[1:] {
			all = append(all, parts[0])
		}
		if len(all) == 0 || all[len(all)-1].Start != address {
			all = append(all, Part{Range: Range{address, address}, Origin: origin})
		}
	}
	return append(all, parts...)
}

// symbolsSuffice reports whether every part has a name, and the parts leave no room for others.
func (c *Code) symbolsSuffice(parts []Part) bool {
	hasTable := c.File.Symbols().Len() > 0 || slices.ContainsFunc(parts, func(p Part) bool { return p.Origin == FromGo })
	if !hasTable || slices.ContainsFunc(parts, func(p Part) bool { return p.Name == "" }) {
		return false
	}
	suffice := true
	c.eachStretch(len(parts), func(i int) Range { return parts[i].Range }, func(r Range, isPart bool) {
		if suffice && !isPart && r.Size() > maxFiller {
			c.scan(r, func(in *Instruction) bool {
				suffice = in.Marks.Has(isa.Padding) || c.skipZeros(Range{in.Address, r.End}) == r.End
				return suffice && in.Marks.Has(isa.Padding)
			})
		}
	})
	return suffice
}

// Stretches returns, in order, the parts and the gaps that together make up the sections of code.
func (c *Code) Stretches() []Range {
	all := make([]Range, 0, len(c.parts)+len(c.parts)/2)
	c.eachStretch(len(c.parts), func(i int) Range { return c.parts[i].Range }, func(r Range, _ bool) { all = append(all, r) })
	return all
}

// eachStretch yields the parts and the gaps that together make up the sections of code.
func (c *Code) eachStretch(count int, part func(int) Range, yield func(r Range, isPart bool)) {
	next := 0
	for _, s := range c.File.Loaded() {
		if !isCode(s) {
			continue
		}
		at := s.Addr
		for ; next < count && part(next).Start < s.End(); next++ {
			r := part(next)
			if at < r.Start {
				yield(Range{at, r.Start}, false)
			}
			yield(r, true)
			at = r.End
		}
		if at < s.End() {
			yield(Range{at, s.End()}, false)
		}
	}
}

// sweep decodes all code and marks the parts that are called. It returns, in the order of their sources,
// the other crossings that may show a new part or join two.
func (c *Code) sweep(parts []Part) []crossing {
	stretches, isGap := make([]Range, 0, 2*len(parts)), make([]bool, 0, 2*len(parts))
	c.eachStretch(len(parts), func(i int) Range { return parts[i].Range }, func(r Range, isPart bool) {
		stretches, isGap = append(stretches, r), append(isGap, !isPart)
	})
	found := make([][]crossing, (len(stretches)+functionsPerJob-1)/functionsPerJob)
	isCalled := make([]atomic.Bool, len(parts))
	c.File.Env.Each("finding functions", len(found), func(_, job int) {
		for i := job * functionsPerJob; i < min((job+1)*functionsPerJob, len(stretches)); i++ {
			c.eachCrossing(stretches[i], isGap[i], func(x crossing) {
				to := c.atOrBefore(x.to)
				if to != none && c.starts[to] == x.to && x.flow == isa.Call {
					if !isCalled[to].Load() && (isGap[i] || stretches[i].Start != x.to) {
						isCalled[to].Store(true)
					}
				} else if c.codeSection(x.to) != nil {
					found[job] = append(found[job], x)
				}
			})
		}
	})
	for i := range parts {
		parts[i].isCalled = isCalled[i].Load()
	}
	return slices.Concat(found...)
}

func (c *Code) eachCrossing(r Range, isGap bool, yield func(crossing)) {
	if isGap {
		r.Start = c.skipZeros(r)
	}
	c.Decode(r, func(run []Instruction) bool {
		for i := range run {
			if in := &run[i]; in.Use == isa.Destination || in.Use == isa.Address {
				if !r.Contains(in.Target) || isGap && in.Flow != isa.Branch || in.Flow == isa.Call && in.Target != in.End() {
					yield(crossing{in.Address, in.Target, in.Flow})
				}
			}
		}
		return true
	})
	if c.evaluator != nil && c.Arch.Properties().Alignment > 1 { // addresses there take two instructions
		c.evaluator.Addresses(c.Bytes(r), r.Start, func(target uint64) {
			if !r.Contains(target) {
				yield(crossing{r.Start, target, isa.Next})
			}
		})
	}
}

// functionsPerJob keeps the jobs of a pass over all code short, but worth starting.
const functionsPerJob = 128

// skipZeros returns the first aligned address of a range that is past its leading zeros.
func (c *Code) skipZeros(r Range) uint64 {
	for i, b := range c.Bytes(r) {
		if b != 0 {
			return max(r.Start, (r.Start+uint64(i))&^(c.Arch.Properties().Alignment-1))
		}
	}
	return r.End
}

// measureAll ends the parts that have no size, and makes a part of each label that then lies in a gap and reads as code.
// It may reuse the memory of parts.
func (c *Code) measureAll(parts, labels []Part, pointedAt []uint64) []Part {
	all := parts[:0]
	if len(labels) > 0 {
		all = make([]Part, 0, len(parts)+len(labels))
	}
	var covered uint64
	for len(parts)+len(labels) > 0 {
		var s Part
		if len(labels) == 0 || len(parts) > 0 && parts[0].Start <= labels[0].Start {
			s, parts = parts[0], parts[1:]
		} else if s, labels = labels[0], labels[1:]; s.Start < covered {
			continue
		}
		if s.Size() == 0 {
			section := c.codeSection(s.Start)
			if section == nil {
				continue
			}
			limit := section.End()
			if len(parts) > 0 {
				limit = min(limit, parts[0].Start)
			}
			end, isValid := c.measure(Range{s.Start, limit}, pointedAt)
			if s.End, s.Measured = end, true; !isValid && s.Origin >= FromCall || end == s.Start {
				covered = end // or each label in a table would be tried over the rest of it
				continue
			}
		}
		if s.Name == "" || s.Origin > FromSymbol {
			for _, n := range c.namesIn(Range{s.Start, s.Start + 1}) {
				if s.Name = cmp.Or(s.Name, n.text); n.isCallable() && n.origin != FromGo {
					s.Origin = FromSymbol
				}
			}
		}
		if s.Origin >= FromCall && s.Size() <= maxStubSize && c.lacksSections() {
			c.nameStub(&s)
		}
		all, covered = append(all, s), s.End
	}
	return all
}

// functionAlignment is what compilers align most functions to.
const functionAlignment = 16

// measure finds where the code at the start of a range ends, and reports whether all of it is valid. That is after an
// instruction that does not continue and that no branch passes. A jump may be a tail call, and the cases of a switch
// reach an unknown distance, so those give way where a function seems to start: after filler, or where a pointer leads.
func (c *Code) measure(r Range, pointedAt []uint64) (end uint64, isValid bool) {
	if c.Arch == nil || c.File.IsDebugFile() {
		return r.End, true
	}
	if data := c.DataIn(Range{r.Start, r.Start + 1}); len(data) > 0 || r.Start%c.Arch.Properties().Alignment != 0 {
		return r.Start, false
	}
	end, isValid = r.Start, true
	var branchesTo, jumpsTo uint64
	var recent [6]uint64
	count := 0
	last, afterFiller := isa.Next, false
	c.scan(r, func(in *Instruction) bool {
		mayHaveEnded := (!last.Continues() || last.IsCall()) && in.Address > branchesTo
		if in.Marks.Has(isa.Padding) && (in.Flow != isa.Trap || last != isa.Next || in.Address == r.Start) {
			afterFiller = in.Flow == isa.Trap
			return true
		}
		if mayHaveEnded && !last.IsCall() && in.Address > jumpsTo {
			return false
		} else if mayHaveEnded && in.Address%functionAlignment == 0 {
			if _, isPointedAt := slices.BinarySearch(pointedAt, in.Address); isPointedAt || afterFiller {
				return false
			}
		}
		switch {
		case in.Flow == isa.Invalid || c.leadsNowhere(in):
			isValid = mayHaveEnded
			return false
		case in.Flow == isa.Branch && r.Contains(in.Target):
			branchesTo = max(branchesTo, in.Target)
		case in.Flow == isa.Jump && r.Contains(in.Target) && in.Address > r.Start+maxThunk:
			jumpsTo = max(jumpsTo, in.Target)
		case in.Flow == isa.IndirectJump && !c.jumpsToGlobal(Range{max(r.Start, recent[count%len(recent)]), in.End()}):
			jumpsTo = r.End
		}
		end, last, afterFiller = in.End(), in.Flow, false
		recent[count%len(recent)] = in.Address
		count++
		return true
	})
	return end, isValid && end > r.Start
}

// leadsNowhere reports whether an instruction branches out of all code, as data that is decoded soon does.
func (c *Code) leadsNowhere(in *Instruction) bool {
	return in.Use == isa.Destination && in.Flow != isa.Call && in.Target != 0 && c.codeSection(in.Target) == nil && c.codeSection(in.Target-1) == nil
}

// jumpsToGlobal reports whether a few instructions end in a jump to a constant, or through a global pointer.
func (c *Code) jumpsToGlobal(r Range) bool {
	destination := c.destinationOf(r)
	return destination.kind == constant || destination.bound == fixed
}

// maxThunk is how far into a function an unconditional jump is taken for a tail call: past a landing pad.
const maxThunk = 4
