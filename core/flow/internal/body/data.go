package body

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// mayHaveDecodedData reports whether the linear sweep has probably run through data that no symbol marks.
func (b *Reader) mayHaveDecodedData() bool {
	for _, i := range b.Notable {
		switch in := &b.Instructions[i]; {
		case in.Flow == isa.Invalid:
			return true
		case in.Use == isa.NoField || in.Use == isa.Page || !b.Holds(in.Target):
		case in.Use == isa.Memory || b.Starting(in.Target) == None:
			return true
		}
	}
	return false
}

// The states of a byte while data is told from code.
const (
	unseen = iota
	startsInstruction
	insideInstruction
	// readAsData is unseen, and an instruction reads it.
	readAsData
)

// findUnmarkedData adds to Data by recursive traversal. It follows branches from the entries, and then
// decides for each gap between the instructions that they reach how much of it is code.
func (b *Reader) findUnmarkedData() {
	seen := make(map[*functions.Part][]byte, len(b.Function.Parts))
	for i := range b.Function.Parts {
		seen[&b.Function.Parts[i]] = make([]byte, b.Function.Parts[i].Size())
	}
	b.followBranches(func(address uint64) []byte {
		if _, part := b.Index.At(address); seen[part] != nil {
			return seen[part][address-part.Start:]
		}
		return nil
	})
	for i := range b.Function.Parts {
		part := &b.Function.Parts[i]
		states := seen[part]
		for start := 0; start < len(states); start++ {
			end := start
			for end < len(states) && states[end] != startsInstruction && states[end] != insideInstruction {
				end++
			}
			gap := memory.Between(part.Start+uint64(start), part.Start+uint64(end))
			if gap.Start = b.endOfCode(gap, states[start:end]); gap.Start < gap.End {
				b.Data = append(b.Data, gap)
			}
			start = end
		}
	}
}

// followBranches marks the instructions that are reached without any table. It takes the fall-through
// path first, so that where two instructions overlap, the one that a bad branch leads to is dropped.
func (b *Reader) followBranches(statesFrom func(address uint64) []byte) {
	queue := append([]uint64{b.Function.Entry()}, b.Index.SecondaryEntries(b.Function)...)
	b.eachCallSite(func(site *unwind.CallSite) { queue = append(queue, site.LandingPad) })
	mayJumpToLabels := slices.ContainsFunc(b.Instructions, func(in isa.Located) bool { return in.Flow == isa.IndirectJump })
	for next := 0; next < len(queue); next++ {
		start, states := queue[next], statesFrom(queue[next])
		expected := start
		b.image.Scan(memory.Between(start, start+uint64(len(states))), func(in *isa.Located) bool {
			own := states[in.Address-start:][:in.Len]
			if in.Address != expected || slices.Contains(own, startsInstruction) || slices.Contains(own, insideInstruction) {
				return false
			}
			for i := range own {
				own[i] = insideInstruction
			}
			own[0], expected = startsInstruction, in.End()
			if target := statesFrom(in.Target); in.Use == isa.Destination && target != nil {
				queue = append(queue, in.Target)
			} else if (in.Use == isa.Memory || in.Use == isa.Address && !mayJumpToLabels) && target != nil && target[0] == unseen {
				target[0] = readAsData
			}
			if in.Flow == isa.IndirectJump && b.image.Arch.Properties().InlineTables {
				queue = b.appendInlineCases(queue, in.End(), statesFrom)
			}
			return in.Flow.Continues() && (!in.Flow.IsCall() || b.returns.MayReturn(in))
		})
	}
}

// appendInlineCases marks the jump table at an address as data, and queues its targets. The table ends at the first word
// that does not lead into the function: an instruction, read as an offset, is far too large.
func (b *Reader) appendInlineCases(queue []uint64, start uint64, statesFrom func(address uint64) []byte) []uint64 {
	const size = 4
	stored, states := b.image.BytesFrom(start), statesFrom(start)
	for i := 0; (i+1)*size <= min(len(states), len(stored)) && states[i*size] == unseen; i++ {
		target := b.image.File.Word(start + uint64(int32(b.image.File.Order.U32(stored[i*size:]))))
		if target == start || target%size != 0 || !b.Holds(target) {
			break
		}
		states[i*size], queue = readAsData, append(queue, target)
	}
	return queue
}

// endOfCode returns the end of a gap if all of it decodes as code, and otherwise the end of its last whole block.
func (b *Reader) endOfCode(gap memory.Range, states []byte) uint64 {
	end, isCode := gap.Start, true
	b.image.Scan(gap, func(in *isa.Located) bool {
		isLoaded := slices.Contains(states[in.Address-gap.Start:][:in.Len], readAsData)
		isCode = in.Flow != isa.Invalid && !b.image.BranchesOutOfCode(in) && !isLoaded
		if isCode && !in.Flow.Continues() {
			end = in.End()
		}
		return isCode
	})
	if isCode {
		return gap.End
	}
	return end
}
