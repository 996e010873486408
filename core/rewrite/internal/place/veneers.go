package place

import (
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// Group is functions that all reach each other's fragments, and one island of veneers, with a plain jump. Most files need just one.
type Group struct {
	// Start is the address of the island.
	Start      uint64
	islandSize uint64
	functions  []*Function
	// veneers are what the island holds, and offsets leads to the place of each.
	veneers []Veneer
	offsets map[Veneer]uint64
}

// Veneer is a short piece of code on the way to a callee, which is named by its address in the input.
type Veneer struct {
	Callee uint64
	// IsPad means that it is a landing pad and a plain jump. The indirect jump of another veneer needs that if the callee has no pad.
	IsPad bool
}

func (m *Map) divideIntoGroups() {
	size := 0
	for _, f := range m.Order {
		if size += len(f.Code) + int(f.Alignment); len(m.Groups) == 0 || size > m.in.Machine.IslandSpacing() {
			m.Groups, size = append(m.Groups, &Group{offsets: map[Veneer]uint64{}}), len(f.Code)
		}
		f.group = m.Groups[len(m.Groups)-1]
		f.group.functions = append(f.group.functions, f)
	}
}

func (g *Group) address(v Veneer) uint64 { return g.Start + g.offsets[v] }

func (m *Map) sizeOf(v Veneer) uint64 {
	if v.IsPad {
		return uint64(len(m.in.Idioms.CallPad)) + uint64(m.in.Jump.Long)
	}
	return uint64(m.in.Machine.VeneerSize())
}

// addVeneers adds one for each call that does not reach its callee, and reports whether any was missing.
func (m *Map) addVeneers() (added bool) {
	reaches := m.in.Machine.Reaches
	if reaches(m.in.Base(), m.Code.End) {
		return false
	}
	add := func(g *Group, v Veneer) {
		if g == nil {
			return
		} else if _, exists := g.offsets[v]; !exists {
			g.veneers, g.offsets[v], added = append(g.veneers, v), g.islandSize, true
			g.islandSize += m.sizeOf(v)
		}
	}
	for _, f := range m.Order {
		for fixup := range f.Fixups.All() {
			from, callee := f.Address(fixup.Offset), fixup.Addend
			if fixup.Base == ir.Callee && m.Code.Contains(from) && !reaches(from, m.Entry(callee)) {
				add(f.group, Veneer{callee, false})
				add(m.groupForPad(callee), Veneer{callee, true})
			}
		}
		// The trampoline at the old entry may be a veneer too.
		if entry := f.Function.Entry(); !reaches(entry+uint64(len(m.in.Idioms.CallPad)), f.At[asm.Hot]) || !reaches(entry, f.At[asm.Hot]) {
			add(m.groupForPad(entry), Veneer{entry, true})
		}
	}
	return added
}

// groupForPad returns the group whose island has to hold a landing pad for a veneer to a callee, or nil if it needs none.
// For a callee that stays, that is the group nearest to the old code.
func (m *Map) groupForPad(callee uint64) *Group {
	text := m.in.Code.Bytes(flow.Range{Start: callee, End: callee + maxTrampoline})
	if !m.in.NeedsLandingPads || len(text) == 0 || m.in.Machine.Decode(text, callee).Marks.Has(isa.CallPad|isa.JumpPad) {
		return nil
	} else if f := m.Starting(callee); f != nil && f.Way != asm.InPlace {
		return f.group
	}
	return m.Groups[0]
}

// CallTarget returns what a call, at an address in a function, has to name in order to get to an address of the input.
func (m *Map) CallTarget(f *Function, from, callee uint64) uint64 {
	if target := m.Entry(callee); m.in.Machine.Reaches(from, target) {
		return target
	} else if !m.Code.Contains(from) { // code that is in place reaches no island, but it does reach the callee's trampoline
		return callee
	}
	return f.group.address(Veneer{callee, false})
}

// firstInstruction returns where the code of a callee now starts, behind any trampoline.
func (m *Map) firstInstruction(callee uint64) uint64 {
	if f := m.Starting(callee); f != nil {
		return f.At[asm.Hot]
	}
	return callee
}

// appendVeneer appends code that gets from any address to the target for a callee. It fails if the callee's landing pad is too far from it.
func (m *Map) appendVeneer(b []byte, address, callee, target uint64) (_ []byte, ok bool) {
	if g := m.groupForPad(callee); g != nil {
		pad := g.address(Veneer{callee, true})
		if !m.in.Machine.Reaches(pad+uint64(len(m.in.Idioms.CallPad)), m.firstInstruction(callee)) {
			return b, false
		}
		target = pad
	}
	return m.in.Machine.AppendVeneer(b, address, target)
}

func (m *Map) appendJump(b []byte, address, target uint64) (_ []byte, ok bool) {
	first := len(b)
	b = m.in.Machine.AppendBranch(b, nil, false, true)
	return b, m.in.Machine.Retarget(b[first:], address, target)
}

// Veneers yields every veneer, and where it lies.
func (m *Map) Veneers() iter.Seq2[Veneer, flow.Range] {
	return func(yield func(Veneer, flow.Range) bool) {
		for _, g := range m.Groups {
			for _, v := range g.veneers {
				if !yield(v, flow.Range{Start: g.address(v), End: g.address(v) + m.sizeOf(v)}) {
					return
				}
			}
		}
	}
}

// WriteVeneers writes the islands into the output's memory, and pins the callers of any veneer that cannot work.
func (m *Map) WriteVeneers(memory func(address uint64) []byte) (pins []refs.Pin) {
	for _, g := range m.Groups {
		for _, v := range g.veneers {
			code, pad := memory(g.address(v))[:0], m.in.Idioms.CallPad
			if v.IsPad { // if this jump does not reach, appendVeneer fails for all that need the pad
				m.appendJump(append(code, pad...), g.address(v)+uint64(len(pad)), m.firstInstruction(v.Callee))
			} else if _, ok := m.appendVeneer(code, g.address(v), v.Callee, m.Entry(v.Callee)); !ok {
				pins = append(pins, m.pinCallers(g, v.Callee)...)
			}
		}
	}
	return pins
}

func (m *Map) pinCallers(g *Group, callee uint64) (pins []refs.Pin) {
	isCall := func(fixup ir.Fixup) bool { return fixup.Base == ir.Callee && fixup.Addend == callee }
	reason := "it calls " + m.in.Code.Describe(callee) + ", which has no landing pad and is out of every veneer's reach"
	for _, f := range g.functions {
		if slices.ContainsFunc(slices.Collect(f.Fixups.All()), isCall) {
			pins = append(pins, f.Pin(reason))
		}
	}
	return pins
}
