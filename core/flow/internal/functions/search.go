package functions

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/isa"
)

// maxPadding is the longest gap between parts that is taken for alignment without being read.
const maxPadding = 64

// reference is a call, a jump or a computed address (whose flow is isa.Next) that leaves the part or gap that holds it.
type reference struct {
	from, to uint64
	flow     isa.Flow
}

func (r reference) isJump() bool { return r.flow == isa.Jump || r.flow == isa.Branch }

// searcher finds by decoding what the tables of a file do not say.
type searcher struct {
	image *memory.Image
	// index has only its names so far.
	index *Index
	plt   pltReader
}

func canDecode(image *memory.Image) bool { return image.Arch != nil && !image.File.IsDebugFile() }

func isUnnamed(p Part) bool { return p.Name == "" }

// search gives each part without a size its end, and adds the functions that no table lists. It sweeps the whole file
// only if the symbols leave code unnamed, and then also returns the references that it found.
func (s *searcher) search(parts, labels []Part) ([]Part, []reference) {
	parts = s.measureAll(parts, labels, nil)
	if !canDecode(s.image) || s.symbolsSuffice(parts) {
		return parts, nil
	}
	known := newLocator(parts)
	references := s.sweep(parts, &known)
	for i := range parts {
		if parts[i].Measured {
			parts[i].End = parts[i].Start
		}
	}
	var called, jumpedTo, pointedAt []uint64
	note := func(list *[]uint64, target uint64) {
		if i := known.atOrBefore(target); i == none || target >= parts[i].End && target != parts[i].Start {
			*list = append(*list, target)
		}
	}
	for _, ref := range references {
		switch ref.flow {
		case isa.Call:
			note(&called, ref.to)
		case isa.Next:
			note(&pointedAt, ref.to)
		default:
			note(&jumpedTo, ref.to)
		}
	}
	s.image.EachPointer(func(_, target uint64) {
		if s.image.CodeSection(target) != nil {
			note(&pointedAt, target)
		}
	})
	pointedAt = memory.SortedSet(pointedAt)
	labels = withParts(labels, memory.SortedSet(append(jumpedTo, pointedAt...)), FromReference)
	return s.measureAll(withParts(parts, memory.SortedSet(called), FromCall), labels, pointedAt), references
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
			all = append(all, Part{Range: memory.Between(address, address), Origin: origin})
		}
	}
	return append(all, parts...)
}

// symbolsSuffice reports whether every part has a name, and the parts leave no room for others.
func (s *searcher) symbolsSuffice(parts []Part) bool {
	hasTable := s.image.File.Symbols().Len() > 0 || slices.ContainsFunc(parts, func(p Part) bool { return p.Origin == FromGo })
	if !hasTable || slices.ContainsFunc(parts, isUnnamed) {
		return false
	}
	suffice := true
	eachPartAndGap(s.image.File, len(parts), func(i int) memory.Range { return parts[i].Range }, func(r memory.Range, inGap bool) {
		if suffice && inGap && r.Size() > maxPadding {
			s.image.Scan(r, func(in *isa.Located) bool {
				suffice = in.Marks.Has(isa.Padding) || s.skipZeros(memory.Between(in.Address, r.End)) == r.End
				return suffice && in.Marks.Has(isa.Padding)
			})
		}
	})
	return suffice
}

// sweep decodes all code and marks the parts that are called. It returns all other references to code,
// which may reveal a new part or join two, in the order of their sources.
func (s *searcher) sweep(parts []Part, known *locator) []reference {
	ranges, isGap := make([]memory.Range, 0, 2*len(parts)), make([]bool, 0, 2*len(parts))
	eachPartAndGap(s.image.File, len(parts), func(i int) memory.Range { return parts[i].Range }, func(r memory.Range, inGap bool) {
		ranges, isGap = append(ranges, r), append(isGap, inGap)
	})
	found := make([][]reference, (len(ranges)+PerJob-1)/PerJob)
	isCalled := make([]atomic.Bool, len(parts))
	s.image.File.Env.Each("finding functions", len(found), func(_, job int) {
		for i := job * PerJob; i < min((job+1)*PerJob, len(ranges)); i++ {
			s.eachReference(ranges[i], isGap[i], func(ref reference) {
				to := known.atOrBefore(ref.to)
				if to != none && known.starts[to] == ref.to && ref.flow == isa.Call {
					if !isCalled[to].Load() && (isGap[i] || ranges[i].Start != ref.to) {
						isCalled[to].Store(true)
					}
				} else if s.image.CodeSection(ref.to) != nil {
					found[job] = append(found[job], ref)
				}
			})
		}
	})
	for i := range parts {
		parts[i].isCalled = isCalled[i].Load()
	}
	return slices.Concat(found...)
}

func (s *searcher) eachReference(r memory.Range, isGap bool, yield func(reference)) {
	if isGap {
		r.Start = s.skipZeros(r)
	}
	s.image.Decode(r, func(run []isa.Located) bool {
		for i := range run {
			if in := &run[i]; in.Use == isa.Destination || in.Use == isa.Address {
				if !r.Contains(in.Target) || isGap && in.Flow != isa.Branch || in.Flow == isa.Call && in.Target != in.End() {
					yield(reference{in.Address, in.Target, in.Flow})
				}
			}
		}
		return true
	})
	if s.image.Evaluator != nil && s.image.Arch.Properties().Alignment > 1 { // such a machine forms an address with two instructions
		s.image.Evaluator.Addresses(s.image.Bytes(r), r.Start, func(target uint64) {
			if !r.Contains(target) {
				yield(reference{r.Start, target, isa.Next})
			}
		})
	}
}

// skipZeros returns the first aligned address of a range that is past its leading zeros.
func (s *searcher) skipZeros(r memory.Range) uint64 {
	for i, b := range s.image.Bytes(r) {
		if b != 0 {
			return max(r.Start, (r.Start+uint64(i))&^(s.image.Arch.Properties().Alignment-1))
		}
	}
	return r.End
}

// measureAll finds the ends of the parts that have no size. A label that then lies in a gap, and decodes as code, becomes a part.
// It may reuse the memory of parts.
func (s *searcher) measureAll(parts, labels []Part, pointedAt []uint64) []Part {
	all := parts[:0]
	if len(labels) > 0 {
		all = make([]Part, 0, len(parts)+len(labels))
	}
	var covered uint64
	for len(parts)+len(labels) > 0 {
		var part Part
		if len(labels) == 0 || len(parts) > 0 && parts[0].Start <= labels[0].Start {
			part, parts = parts[0], parts[1:]
		} else if part, labels = labels[0], labels[1:]; part.Start < covered {
			continue
		}
		if part.Size() == 0 {
			section := s.image.CodeSection(part.Start)
			if section == nil {
				continue
			}
			limit := section.End()
			if len(parts) > 0 {
				limit = min(limit, parts[0].Start)
			}
			end, isValid := s.measure(memory.Between(part.Start, limit), pointedAt)
			if part.End, part.Measured = end, true; !isValid && part.Origin >= FromCall || end == part.Start {
				covered = end // otherwise each label in a table of data would decode the rest of the table again
				continue
			}
		}
		if part.Name == "" || part.Origin > FromSymbol {
			for _, n := range s.index.namesIn(memory.ByteAt(part.Start)) {
				if part.Name = cmp.Or(part.Name, n.name); n.isCallable() && n.origin != FromGo {
					part.Origin = FromSymbol
				}
			}
		}
		if part.Origin >= FromCall && part.Size() <= maxPLTEntrySize && lacksSectionHeaders(s.image.File) {
			s.plt.name(&part)
		}
		all, covered = append(all, part), part.End
	}
	return all
}

// functionAlignment is what compilers align most functions to.
const functionAlignment = 16

// measure finds where the code at the start of a range ends, and reports whether all of it is valid. It ends after an
// instruction that does not fall through, unless a conditional branch leads beyond. A jump that leads beyond is weaker
// evidence, since it may be a tail call, and so is a switch, whose cases lie at an unknown distance. With only those, the
// code also ends where a function seems to start: at an aligned address that follows trap padding or that a pointer names.
func (s *searcher) measure(r memory.Range, pointedAt []uint64) (end uint64, isValid bool) {
	if !canDecode(s.image) {
		return r.End, true
	}
	if data := s.image.DataIn(memory.ByteAt(r.Start)); len(data) > 0 || r.Start%s.image.Arch.Properties().Alignment != 0 {
		return r.Start, false
	}
	end, isValid = r.Start, true
	var branchesTo, jumpsTo uint64
	var recent [6]uint64
	count := 0
	last, afterTraps := isa.Next, false
	s.image.Scan(r, func(in *isa.Located) bool {
		mayHaveEnded := (!last.Continues() || last.IsCall()) && in.Address > branchesTo
		if mayHaveEnded && !last.IsCall() && in.Address > jumpsTo {
			return false
		}
		if in.Marks.Has(isa.Padding) && (in.Flow != isa.Trap || last != isa.Next || in.Address == r.Start) {
			afterTraps = in.Flow == isa.Trap
			return true
		}
		if mayHaveEnded && in.Address%functionAlignment == 0 {
			if _, isPointedAt := slices.BinarySearch(pointedAt, in.Address); isPointedAt || afterTraps {
				return false
			}
		}
		switch {
		case in.Flow == isa.Invalid || s.image.BranchesOutOfCode(in):
			isValid = mayHaveEnded
			return false
		case in.Flow == isa.Branch && r.Contains(in.Target):
			branchesTo = max(branchesTo, in.Target)
		case in.Flow == isa.Jump && r.Contains(in.Target) && in.Address > r.Start+maxThunk:
			jumpsTo = max(jumpsTo, in.Target)
		case in.Flow == isa.IndirectJump && !s.jumpsToGlobal(memory.Between(max(r.Start, recent[count%len(recent)]), in.End())):
			jumpsTo = r.End
		}
		end, last, afterTraps = in.End(), in.Flow, false
		recent[count%len(recent)] = in.Address
		count++
		return true
	})
	return end, isValid && end > r.Start
}

// jumpsToGlobal reports whether a few instructions end in a jump to a constant, or through a global pointer.
func (s *searcher) jumpsToGlobal(r memory.Range) bool {
	destination := values.JumpDestination(s.image, r)
	return destination.Kind == values.Constant || destination.Bound == values.Fixed
}

// maxThunk is how far into a function an unconditional jump is taken for a tail call. It leaves room for endbr64 or bti.
const maxThunk = 4
