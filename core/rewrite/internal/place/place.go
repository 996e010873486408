// Package place gives the new code its addresses.
//
// Bodies takes the assembled bodies and an order, and gives a Map: where each fragment lies, the veneers that far
// calls need, what becomes of each old entry, and the address map that leads from the input's instructions to the output's.
package place

import (
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// Map says where all the new code lies. It is safe for use by several threads.
type Map struct {
	// Functions is indexed like flow.Code.Functions, and is nil for a function that stays as it is.
	Functions []*Function
	// Order lists the others as they are laid out.
	Order []*Function
	// Groups divide Order. Code is the range that they cover.
	Groups []*Group
	Code   flow.Range

	in *input.File
}

// Function is a body at its addresses.
type Function struct {
	*asm.Body
	// At holds the address of each fragment, and Copies that of the copied tables.
	At     [2]uint64
	Copies uint64
	// OldCode says what becomes of the code that it leaves behind.
	OldCode OldCode
	// TrampolineEnd is the address after the jump at the old entry, or 0 if there is none.
	TrampolineEnd uint64

	group *Group
}

// Address returns where a position in the body is.
func (f *Function) Address(position uint32) uint64 {
	if position < f.Split {
		return f.At[asm.Hot] + uint64(position)
	}
	return f.At[asm.Cold] + uint64(position-f.Split)
}

// Range returns where a fragment is. That of a function which is not split has an empty cold one.
func (f *Function) Range(fragment asm.Fragment) flow.Range {
	return flow.Range{Start: f.At[fragment], End: f.At[fragment] + uint64(len(f.Bytes(fragment)))}
}

// Extent is Range, but for a hot fragment in place it covers at least all the old part, as the function's symbols and FDE did.
func (f *Function) Extent(fragment asm.Fragment) flow.Range {
	r := f.Range(fragment)
	if f.Way == asm.InPlace && fragment == asm.Hot {
		r.End = max(r.End, f.Function.Parts[0].End)
	}
	return r
}

// Pin returns a reason to leave the function as it was.
func (f *Function) Pin(reason string) refs.Pin {
	return refs.Pin{Function: f.Function.Index, Reason: reason}
}

// Request is what there is to place.
type Request struct {
	Survey *refs.Survey
	// Bodies is indexed like flow.Code.Functions, and is nil for a function that stays as it is.
	Bodies []*asm.Body
	// Order lists indexes of functions. Those that it lacks follow, in the input's order.
	Order []int
	// TrapsOldCode means that what moved code leaves behind will be filled with traps.
	TrapsOldCode bool
}

// Bodies places code from an address on. The map is of use only if no function has to be pinned.
func Bodies(in *input.File, request Request, start uint64) (*Map, []refs.Pin) {
	m := &Map{in: in, Functions: make([]*Function, len(request.Bodies))}
	m.list(request)
	m.divideIntoGroups()
	for {
		// Islands only grow, so this ends.
		if pins := m.assignAddresses(start); !m.addVeneers() {
			return m, append(pins, m.planOldCode(request)...)
		}
	}
}

func (m *Map) list(request Request) {
	count := 0
	for _, body := range request.Bodies {
		if body != nil {
			count++
		}
	}
	all := make([]Function, count)
	m.Order = make([]*Function, 0, count)
	add := func(index int) {
		if body := request.Bodies[index]; body != nil && m.Functions[index] == nil {
			f := &all[len(m.Order)]
			f.Body, m.Functions[index], m.Order = body, f, append(m.Order, f)
		}
	}
	for _, index := range request.Order {
		add(index)
	}
	for index := range request.Bodies {
		add(index)
	}
}

// assignAddresses lays out each group as its island, its hot fragments and its cold ones.
func (m *Map) assignAddresses(start uint64) (pins []refs.Pin) {
	at := start
	for _, g := range m.Groups {
		g.Start, at = at, at+g.islandSize
		for _, fragment := range asm.Fragments() {
			for _, f := range g.functions {
				if f.Way == asm.InPlace && fragment == asm.Hot {
					f.At[fragment] = f.Function.Entry()
					continue
				} else if len(f.Bytes(fragment)) == 0 {
					continue
				}
				var ok bool
				if f.At[fragment], ok = m.firstFit(f, fragment, at); !ok {
					pins = append(pins, f.Pin("it would trigger a CPU erratum at every possible address"))
				}
				if at = f.Range(fragment).End; fragment == asm.Hot {
					at = max(at, f.At[fragment]+uint64(f.Reserved))
				}
			}
		}
		at = elf.AlignUp(at, asm.LoopAlignment)
	}
	m.Code = flow.Range{Start: start, End: at}
	return pins
}

// firstFit returns the first address from one on that suits a fragment.
func (m *Map) firstFit(f *Function, fragment asm.Fragment, from uint64) (_ uint64, ok bool) {
	machine := m.in.Machine
	step, period := uint64(f.Alignment), uint64(machine.ErratumPeriod())
	if fragment == asm.Cold && step != period {
		step = machine.Properties().Alignment
	}
	from = elf.AlignUp(from, step)
	for at := from; at <= from+period; at += step {
		if !machine.TriggersErratum(f.Bytes(fragment), at) {
			return at, true
		}
	}
	return from, false
}

// PlaceCopies gives the copied tables addresses from one on, and returns the room that they take.
func (m *Map) PlaceCopies(start uint64) (size uint64) {
	for _, f := range m.Order {
		f.Copies = start + size
		size += f.CopiesSize()
	}
	return size
}

// Starting returns the moved function whose entry was at an address, or nil.
func (m *Map) Starting(entry uint64) *Function {
	if f := m.in.Code.Starting(entry); f != ir.None {
		return m.Functions[f]
	}
	return nil
}

// Holding returns the moved function whose old code holds an address, or nil.
func (m *Map) Holding(old uint64) *Function {
	if f, _ := m.in.Code.At(old); f != nil {
		return m.Functions[f.Index]
	}
	return nil
}

// Entry returns what a call of an address in the input, or a pointer to it, should lead to.
func (m *Map) Entry(old uint64) uint64 {
	if f := m.Starting(old); f != nil && f.Way == asm.Whole {
		return f.At[asm.Hot]
	}
	return old
}
