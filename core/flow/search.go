package flow

import (
	"cmp"
	"slices"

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
func (c *Code) searchCode(parts, labels []seed) ([]seed, []crossing) {
	parts = c.measureAll(parts, labels)
	if c.Arch == nil || c.File.IsDebugFile() || c.symbolsSuffice(parts) {
		return parts, nil
	}
	crossings := c.sweep(parts)
	for i := range parts {
		if parts[i].Measured {
			parts[i].End = parts[i].Start
		}
	}
	known := parts
	for _, x := range crossings {
		if i := seedAtOrBefore(known, x.to); i >= 0 && (x.to < known[i].End || x.to == known[i].Start) {
			continue
		}
		if x.flow == isa.Call {
			parts = append(parts, seed{Part: Part{Range: Range{x.to, x.to}, Origin: FromCall}})
		} else {
			labels = append(labels, seed{Part: Part{Range: Range{x.to, x.to}, Origin: FromReference}})
		}
	}
	c.EachPointer(func(_, target uint64) {
		if c.codeSection(target) != nil {
			labels = append(labels, seed{Part: Part{Range: Range{target, target}, Origin: FromReference}})
		}
	})
	return c.measureAll(sortSeeds(parts), sortSeeds(labels)), crossings
}

func sortSeeds(seeds []seed) []seed {
	slices.SortStableFunc(seeds, func(a, b seed) int { return cmp.Compare(a.Start, b.Start) })
	return slices.CompactFunc(seeds, func(a, b seed) bool { return a.Start == b.Start })
}

func seedAtOrBefore(sorted []seed, address uint64) int {
	low, high := 0, len(sorted)
	for low < high {
		if middle := int(uint(low+high) / 2); sorted[middle].Start <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}

// symbolsSuffice reports whether every part has a name, and the parts leave no room for others.
func (c *Code) symbolsSuffice(parts []seed) bool {
	if c.File.Symbols().Len() == 0 || slices.ContainsFunc(parts, func(s seed) bool { return s.Name == "" }) {
		return false
	}
	suffice := true
	c.eachStretch(parts, func(r Range, isPart bool) {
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
func (c *Code) Stretches() (all []Range) {
	parts := make([]seed, len(c.parts))
	for i, part := range c.parts {
		parts[i].Part = *part
	}
	c.eachStretch(parts, func(r Range, _ bool) { all = append(all, r) })
	return all
}

// eachStretch yields the parts and the gaps that together make up the sections of code.
func (c *Code) eachStretch(parts []seed, yield func(r Range, isPart bool)) {
	for _, s := range c.File.Loaded() {
		if !s.IsCode() {
			continue
		}
		at := s.Addr
		for ; len(parts) > 0 && parts[0].Start < s.End(); parts = parts[1:] {
			if at < parts[0].Start {
				yield(Range{at, parts[0].Start}, false)
			}
			yield(parts[0].Range, true)
			at = parts[0].End
		}
		if at < s.End() {
			yield(Range{at, s.End()}, false)
		}
	}
}

// sweep decodes all code, and returns the crossings that lead to code, in the order of their sources.
func (c *Code) sweep(parts []seed) []crossing {
	var stretches []Range
	var isGap []bool
	c.eachStretch(parts, func(r Range, isPart bool) { stretches, isGap = append(stretches, r), append(isGap, !isPart) })
	found := make([][]crossing, (len(stretches)+functionsPerJob-1)/functionsPerJob)
	c.File.Env.Each("finding functions", len(found), func(_, job int) {
		for i := job * functionsPerJob; i < min((job+1)*functionsPerJob, len(stretches)); i++ {
			r := stretches[i]
			if isGap[i] {
				r.Start = c.skipZeros(r)
			}
			c.scan(r, func(in *Instruction) bool {
				leaves := isGap[i] || in.Flow == isa.Call && in.Target != in.End() || !r.Contains(in.Target)
				if (in.Use == isa.Destination || in.Use == isa.Address) && leaves && c.codeSection(in.Target) != nil {
					found[job] = append(found[job], crossing{in.Address, in.Target, in.Flow})
				}
				return true
			})
			if c.evaluator != nil && c.Arch.Properties().Alignment > 1 { // addresses there take two instructions
				c.evaluator.Addresses(c.Bytes(r), r.Start, func(target uint64) {
					if !r.Contains(target) && c.codeSection(target) != nil {
						found[job] = append(found[job], crossing{r.Start, target, isa.Next})
					}
				})
			}
		}
	})
	return slices.Concat(found...)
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
func (c *Code) measureAll(parts, labels []seed) []seed {
	all := make([]seed, 0, len(parts)+len(labels))
	var covered uint64
	for len(parts)+len(labels) > 0 {
		var s seed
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
			end, isCode := c.measure(Range{s.Start, limit})
			if s.End, s.Measured = end, true; !isCode && s.Origin >= FromCall || end == s.Start {
				covered = end // or each label in a table would be tried over the rest of it
				continue
			}
		}
		if s.Name != "" && s.Origin > FromSymbol {
			s.Origin = FromSymbol
		}
		all, covered = append(all, s), s.End
	}
	return all
}

// measure finds where the code at the start of a range ends: at the first instruction
// that does not continue and that no branch passes. It also reports whether all of that was valid.
func (c *Code) measure(r Range) (end uint64, isCode bool) {
	if c.Arch == nil || c.File.IsDebugFile() {
		return r.End, true
	}
	if data := c.DataIn(Range{r.Start, r.Start + 1}); len(data) > 0 || r.Start%c.Arch.Properties().Alignment != 0 {
		return r.Start, false
	}
	end, isCode = r.Start, true
	furthest, mayHaveCases := r.Start, false
	c.scan(r, func(in *Instruction) bool {
		if in.Flow == isa.Invalid {
			isCode = mayHaveCases
			return false
		}
		if !in.Marks.Has(isa.Padding) || in.Flow == isa.Trap && end == in.Address {
			end = in.End()
		}
		if (in.Flow == isa.Branch || in.Flow == isa.Jump && in.Address > r.Start+maxThunk) && r.Contains(in.Target) {
			furthest = max(furthest, in.Target)
		}
		// The cases of a switch follow its jump, and no branch shows how far they reach.
		mayHaveCases = mayHaveCases || in.Flow == isa.IndirectJump && in.Use == isa.NoField && in.End() <= furthest && c.skipsCode(in, furthest)
		return in.Flow.Continues() || in.End() <= furthest || mayHaveCases
	})
	return end, isCode && end > r.Start
}

// maxThunk is how far into a function an unconditional jump is taken for a tail call: past a landing pad.
const maxThunk = 4

// skipsCode reports whether something other than padding lies between a jump and the furthest branch target.
func (c *Code) skipsCode(jump *Instruction, furthest uint64) (found bool) {
	c.scan(Range{jump.End(), furthest}, func(in *Instruction) bool {
		found = !in.Marks.Has(isa.Padding)
		return !found
	})
	return found
}
