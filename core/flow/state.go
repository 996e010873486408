package flow

import (
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

// state is what is known on entering a block or a dispatch. Only what is known is stored,
// so where paths meet it shrinks in place.
type state struct {
	// cells holds the registers, and then the slots.
	cells     []cell
	registers uint8
	// changes counts the meetings that have loosened it.
	changes uint8
	// from is the one instruction that leads here, or several.
	from int32
	facts
}

const several = -1

// maxChanges is how often a state may loosen before growing indexes count as unbounded, which ends a loop's analysis.
const maxChanges = 2

// save copies the machine to a state. It takes any memory that it needs from arena.
func (m *machine) save(s *state, arena *[]cell) {
	used := m.used &^ (1<<isa.Scratch | 1<<isa.Scratch2)
	count := bits.OnesCount64(used)
	if need := count + len(m.slots); need > cap(s.cells) {
		if need > cap(*arena)-len(*arena) {
			*arena = make([]cell, 0, max(2*cap(*arena), 1024))
		}
		end := len(*arena) + need
		s.cells, *arena = (*arena)[len(*arena):end:end], (*arena)[:end]
	}
	s.cells, s.registers, s.facts = s.cells[:0], uint8(count), m.facts
	for ; used != 0; used &= used - 1 {
		r := bits.TrailingZeros64(used)
		s.cells = append(s.cells, cell{uint64(r), m.registers[r]})
	}
	s.cells = append(s.cells, m.slots...)
}

// restore loads a state. number tells its frame from all others, if its stack pointer is not known.
func (m *machine) restore(s *state, number int32) {
	for ; m.used != 0; m.used &= m.used - 1 {
		m.registers[bits.TrailingZeros64(m.used)] = value{}
	}
	m.set(isa.Stack, otherFrame(1<<31+uint64(number)))
	for i := range s.cells[:s.registers] {
		m.set(isa.Register(s.cells[i].place), s.cells[i].value)
	}
	m.slots, m.facts = append(m.slots[:0], s.cells[s.registers:]...), s.facts
}

// enter sets what is known when a function is called.
func (m *machine) enter() {
	m.restore(&state{}, 0)
	m.set(isa.Stack, value{kind: frame})
	if toc := m.code.Arch.Properties().TOC; toc != 0 && m.code.descriptors != nil {
		base := value{kind: constant, anchored: true} // an object's offsets are relocated as though it were 0
		if !m.code.File.IsObject() {
			base.base, _ = m.code.relocations.Pointer(m.code.descriptors.Addr + uint64(m.code.File.WordSize))
		}
		m.set(toc, base)
	}
}

// meet loosens a state so that it also holds on the machine's path, and reports whether it changed.
func (m *machine) meet(s *state) (changed bool) {
	changed = s.from != several
	kept, registers := s.cells[:0], uint8(0)
	for i, c := range s.cells {
		var other value
		if i < int(s.registers) {
			other = m.registers[c.place]
		} else if at := slices.IndexFunc(m.slots, func(slot cell) bool { return slot.place == c.place }); at >= 0 {
			other = m.slots[at].value
		}
		joined := join(c.value, other)
		if s.changes >= maxChanges && joined.max > c.max && (other.bound != byCheck || s.changes >= 4*maxChanges) {
			joined.bound, joined.max = unbounded, 0
		}
		if changed = changed || joined != c.value; joined.lasts() {
			kept = append(kept, cell{c.place, joined})
			if i < int(s.registers) {
				registers++
			}
		}
	}
	s.cells, s.registers, s.from, s.facts = kept, registers, several, facts{}
	if changed && s.changes < 0xff {
		s.changes++
	}
	return changed
}
