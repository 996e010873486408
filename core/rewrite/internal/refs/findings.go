package refs

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// findings are what one job of the survey has found. Jobs run side by side, so they only
// read the constraints, and what they find is merged into the survey afterwards, in their order.
type findings struct {
	in          *input.File
	constraints []Constraints
	places      *places

	operands []Operand
	pointers []Pointer
	inner    []flow.Label
	changes  []change
	pins     []Pin
	gathered
}

// change sets one of a function's constraints.
type change struct {
	function int
	apply    func(*Constraints)
}

// gathered is what the early steps of the survey find for the sweep of the data.
type gathered struct {
	taken takenAddresses
	// distances are the words that a kept relocation marks as distances to code.
	distances []uint64
}

// collectEach runs jobs in parallel, and merges their findings.
func (s *Survey) collectEach(stage string, n int, job func(index int, found *findings)) {
	all := make([]findings, n)
	s.in.ELF.Env.Each(stage, n, func(_, index int) {
		all[index] = findings{in: s.in, constraints: s.Functions, places: s.places}
		job(index, &all[index])
	})
	pointers, inner := 0, 0
	for i := range all {
		pointers, inner = pointers+len(all[i].pointers), inner+len(all[i].inner)
	}
	s.Pointers, s.Inner = slices.Grow(s.Pointers, pointers), slices.Grow(s.Inner, inner)
	for i := range all {
		s.merge(&all[i])
	}
}

func (s *Survey) collect(job func(found *findings)) {
	s.collectEach("", 1, func(_ int, found *findings) { job(found) })
}

func (s *Survey) merge(found *findings) {
	if len(found.operands) > 0 {
		s.Operands = append(s.Operands, slices.Clone(found.operands))
	}
	s.Pointers, s.Inner = append(s.Pointers, found.pointers...), append(s.Inner, found.inner...)
	for _, c := range found.changes {
		c.apply(&s.Functions[c.function])
	}
	if g := s.gathered; g != nil {
		g.taken.addresses = append(g.taken.addresses, found.taken.addresses...)
		g.taken.dispatchers = append(g.taken.dispatchers, found.taken.dispatchers...)
		g.distances = append(g.distances, found.distances...)
	}
	for _, pin := range found.pins {
		s.Pin(pin.Function, pin.Reason)
	}
}

// wantedAt returns the function that holds an address, if it is one to move.
func (found *findings) wantedAt(address uint64) *flow.Function {
	if f, _ := found.in.Code.At(address); f != nil && found.constraints[f.Index].IsWanted {
		return f
	}
	return nil
}

// keepAddress notes that something which cannot be patched holds an address. That matters if a function starts there.
func (found *findings) keepAddress(address uint64) {
	if f := found.in.Code.Starting(address); f != none && found.constraints[f].IsWanted {
		found.keepAddressOf(f)
	}
}

func (found *findings) keepAddressOf(function int) {
	found.constrain(function, func(c *Constraints) { c.KeepsAddress = true })
}

func (found *findings) constrain(function int, apply func(*Constraints)) {
	found.changes = append(found.changes, change{function, apply})
}

// noteUnpatched notes an operand that will go on naming a function's old entry.
func (found *findings) noteUnpatched(operand Operand) {
	if operand.TakesAddress {
		found.keepAddressOf(int(operand.Function))
	} else {
		found.constrain(int(operand.Function), func(c *Constraints) { c.NeedsTrampoline = true })
	}
}

// noteListed notes a word of unknown purpose that names an address in the code.
func (found *findings) noteListed(address, word uint64) {
	if f := found.wantedAt(address); f != nil && f.Entry() == address {
		found.constrain(f.Index, func(c *Constraints) { c.KeepsAddress, c.IsListed = true, true })
	} else if f != nil {
		found.inner = append(found.inner, flow.Label{Address: address, From: word})
	}
}

// notePossibleAddress notes a number as a taken address, if it lies in the file's memory, or at its end, and in no function.
func (found *findings) notePossibleAddress(number uint64) {
	if found.in.ELF.LoadSegment(number-1, 1) != nil || found.in.ELF.LoadSegment(number, 1) != nil {
		if f, _ := found.in.Code.At(number); f == nil || IsGuessed(f) {
			found.taken.add(number, noDispatcher)
		}
	}
}

func (found *findings) pin(f *flow.Function, reason string) {
	found.pins = append(found.pins, Pin{f.Index, reason})
}

// pinIfEnd pins a function whose end is named, unless known code or data starts there.
// A runtime that names the end copies the function, or asks whether an address lies in it.
func (found *findings) pinIfEnd(address, from uint64) {
	in := found.in
	if next, _ := in.Code.At(address); next != nil && (next.Entry() != address || next.Parts[0].Origin != flow.FromReference) {
		return
	}
	f := found.wantedAt(address - 1)
	if f != nil && !IsGuessed(f) && !in.IsData(address) && in.ELF.SectionAt(address) == in.ELF.SectionAt(address-1) {
		found.pin(f, "its end address is used by "+in.Code.Describe(from))
	}
}
