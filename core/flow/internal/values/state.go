package values

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

// State is what is known on entering a block. It stores only the known values, so it shrinks in place where paths meet.
type State struct {
	// cells holds the registers, and then the stack slots.
	cells     []cell
	registers uint8
	// changes counts the joins that have lost something.
	changes uint8
	// from is the one instruction that leads here, or Several.
	from int32
	pathFacts
}

// Several stands for a predecessor when there is more than one.
const Several = -1

// maxChanges is how often a state may change before a growing index is widened to Unbounded, which ends the analysis of a loop.
const maxChanges = 2

// IsReached reports whether any path has been saved in the state.
func (s *State) IsReached() bool { return s.cells != nil }

// FreeStates lets the memory of every saved state be used again.
func (m *Interpreter) FreeStates() { m.arena = m.arena[:0] }

// Save copies the current values to a state.
func (m *Interpreter) Save(s *State) {
	used := m.used &^ (1<<isa.Scratch | 1<<isa.Scratch2)
	count := bits.OnesCount64(used)
	if need := count + len(m.slots); need > cap(s.cells) {
		if need > cap(m.arena)-len(m.arena) {
			m.arena = make([]cell, 0, max(2*cap(m.arena), 1024))
		}
		end := len(m.arena) + need
		s.cells, m.arena = m.arena[len(m.arena):end:end], m.arena[:end]
	}
	s.cells, s.registers, s.pathFacts = s.cells[:0], uint8(count), m.pathFacts
	for ; used != 0; used &= used - 1 {
		r := bits.TrailingZeros64(used)
		s.cells = append(s.cells, cell{uint64(r), m.registers[r]})
	}
	s.cells = append(s.cells, m.slots...)
}

// Restore loads a state. If that lacks the stack pointer, the instruction's index gives it a frame unlike any other.
func (m *Interpreter) Restore(s *State, instruction int32) {
	for ; m.used != 0; m.used &= m.used - 1 {
		m.registers[bits.TrailingZeros64(m.used)] = Value{}
	}
	m.set(isa.Stack, unknownStack(1<<31+uint64(instruction)))
	for i := range s.cells[:s.registers] {
		m.set(isa.Register(s.cells[i].place), s.cells[i].Value)
	}
	m.slots, m.pathFacts = append(m.slots[:0], s.cells[s.registers:]...), s.pathFacts
}

// Forget starts a path, at an instruction with some index, on which nothing is known.
func (m *Interpreter) Forget(instruction int32) { m.Restore(&State{}, instruction) }

// EnterFunction starts a path with what is known when a function is called.
func (m *Interpreter) EnterFunction() {
	m.Forget(0)
	m.set(isa.Stack, Value{Kind: StackAddress})
	if toc := m.Image.Arch.Properties().TOC; toc != 0 && m.Image.Descriptors != nil {
		base := Value{Kind: Constant, HasAddress: true} // an object's offsets are relocated as though it were 0
		if !m.Image.File.IsObject() {
			base.Base, _ = m.Image.Relocations.Pointer(m.Image.Descriptors.Addr + uint64(m.Image.File.WordSize))
		}
		m.set(toc, base)
	}
}

// MergeInto adds the current path, which comes from the instruction with some index, to a state. It reports whether the
// state changed. While a state has one predecessor, the new values replace the old, since they are a later view of the same path.
func (m *Interpreter) MergeInto(s *State, from int32) (changed bool) {
	if !s.IsReached() || s.from == from && from != Several {
		m.Save(s)
		if s.from = from; from != Several {
			return true
		}
		s.from = 0 // so that joinInto reports a change
	}
	return m.joinInto(s)
}

// joinInto keeps of a state only what also holds on the current path, and reports whether it changed.
func (m *Interpreter) joinInto(s *State) (changed bool) {
	changed = s.from != Several
	kept, registers := s.cells[:0], uint8(0)
	for i, c := range s.cells {
		var other Value
		if i < int(s.registers) {
			other = m.registers[c.place]
		} else if at := slices.IndexFunc(m.slots, func(slot cell) bool { return slot.place == c.place }); at >= 0 {
			other = m.slots[at].Value
		}
		joined := join(c.Value, other)
		if s.changes >= maxChanges && joined.Max > c.Max && (other.Bound != ByCheck || s.changes >= 4*maxChanges) {
			joined.Bound, joined.Max = Unbounded, 0
		}
		if changed = changed || joined != c.Value; joined.survivesJoin() {
			kept = append(kept, cell{c.place, joined})
			if i < int(s.registers) {
				registers++
			}
		}
	}
	s.cells, s.registers, s.from, s.pathFacts = kept, registers, Several, pathFacts{}
	if changed && s.changes < 0xff {
		s.changes++
	}
	return changed
}
