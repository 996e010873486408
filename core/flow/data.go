package flow

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// eachOutside yields the runs of a range that sorted, disjoint holes leave.
func eachOutside(r Range, holes []Range, yield func(Range)) {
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

// looksMixed reports whether decoding from end to end has probably run through data that no symbol marks.
func (b *Builder) looksMixed() bool {
	for _, i := range b.notable {
		switch in := &b.Instructions[i]; {
		case in.Flow == isa.Invalid:
			return true
		case in.Use == isa.NoField || in.Use == isa.Page || !b.holds(in.Target):
		case in.Use == isa.Memory || b.find(in.Target) == none:
			return true
		}
	}
	return false
}

// The states of a byte while data is told from code.
const (
	unseen = iota
	opensInstruction
	insideInstruction
	// readAsData is unseen, and an instruction reads it.
	readAsData
)

// separateData follows branches from the entries, and then decides for each gap
// between the instructions that they reach how much of it is code.
func (b *Builder) separateData() {
	seen := make(map[*Part][]byte, len(b.Function.Parts))
	for i := range b.Function.Parts {
		seen[&b.Function.Parts[i]] = make([]byte, b.Function.Parts[i].Size())
	}
	b.followBranches(func(address uint64) []byte {
		if _, part := b.code.At(address); seen[part] != nil {
			return seen[part][address-part.Start:]
		}
		return nil
	})
	for i := range b.Function.Parts {
		part := &b.Function.Parts[i]
		states := seen[part]
		for start := 0; start < len(states); start++ {
			end := start
			for end < len(states) && states[end] != opensInstruction && states[end] != insideInstruction {
				end++
			}
			gap := Range{part.Start + uint64(start), part.Start + uint64(end)}
			if gap.Start = b.endOfCode(gap, states[start:end]); gap.Start < gap.End {
				b.Data = append(b.Data, gap)
			}
			start = end
		}
	}
	b.decode()
}

// followBranches marks the instructions that are reached without any table. It takes the straight
// path first, so that of two that overlap, the one which a stray branch leads to loses.
func (b *Builder) followBranches(statesFrom func(address uint64) []byte) {
	queue := []uint64{b.Function.Entry()}
	for _, n := range b.code.namesIn(b.Function.Parts[0].Range) {
		if n.isCallable() {
			queue = append(queue, n.address)
		}
	}
	b.eachCallSite(func(site *unwind.CallSite) { queue = append(queue, site.LandingPad) })
	mayJumpToLabels := slices.ContainsFunc(b.Instructions, func(in Instruction) bool { return in.Flow == isa.IndirectJump })
	for next := 0; next < len(queue); next++ {
		start, states := queue[next], statesFrom(queue[next])
		expected := start
		b.code.scan(Range{start, start + uint64(len(states))}, func(in *Instruction) bool {
			own := states[in.Address-start:][:in.Len]
			if in.Address != expected || slices.Contains(own, opensInstruction) || slices.Contains(own, insideInstruction) {
				return false
			}
			for i := range own {
				own[i] = insideInstruction
			}
			own[0], expected = opensInstruction, in.End()
			if target := statesFrom(in.Target); in.Use == isa.Destination && target != nil {
				queue = append(queue, in.Target)
			} else if (in.Use == isa.Memory || in.Use == isa.Address && !mayJumpToLabels) && target != nil && target[0] == unseen {
				target[0] = readAsData
			}
			if in.Flow == isa.IndirectJump && b.code.Arch.Properties().InlineTables {
				queue = b.appendInlineCases(queue, in.End(), statesFrom)
			}
			return in.Flow.Continues() && (!in.Flow.IsCall() || b.code.returnsTo(in))
		})
	}
}

// appendInlineCases marks the table at an address as data. It ends at the first word that does not lead
// into the function: an instruction, read as a distance, is far too long.
func (b *Builder) appendInlineCases(queue []uint64, start uint64, statesFrom func(address uint64) []byte) []uint64 {
	const size = 4
	table, states := Table{Address: start, Base: start, EntrySize: size, Signed: true}, statesFrom(start)
	for i := 0; (i+1)*size <= len(states) && states[i*size] == unseen; i++ {
		target, ok := b.code.TableEntry(&table, i)
		if !ok || target == start || target%size != 0 || !b.holds(target) {
			break
		}
		states[i*size], queue = readAsData, append(queue, target)
	}
	return queue
}

// endOfCode returns the end of a gap if it all reads as code, and otherwise the end of its last whole block.
func (b *Builder) endOfCode(gap Range, states []byte) uint64 {
	end, isWhole := gap.Start, true
	b.code.scan(gap, func(in *Instruction) bool {
		isWhole = in.Flow != isa.Invalid && !b.code.leadsNowhere(in) && !slices.Contains(states[in.Address-gap.Start:][:in.Len], readAsData)
		if isWhole && !in.Flow.Continues() {
			end = in.End()
		}
		return isWhole
	})
	if isWhole {
		return gap.End
	}
	return end
}

// markTablesAsData adds to Data the tables that were decoded as instructions, and reports whether there were any.
func (s *solver) markTablesAsData() (found bool) {
	for _, j := range s.jumps {
		table := &j.destination
		if table.kind != entry || table.bound == fixed || !s.holds(table.base) || s.InstructionAt(table.base) < 0 {
			continue
		}
		count := uint64(table.max) + 1
		if table.bound != byCheck && j.table == none {
			continue
		} else if table.bound != byCheck {
			count = uint64(len(s.candidates[j.table].Targets))
		}
		s.Data, found = append(s.Data, Range{table.base, table.base + count*uint64(table.size)}), true
	}
	return found
}
