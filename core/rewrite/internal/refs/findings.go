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

	operands      []Operand
	pointers      []Pointer
	inner         []flow.Label
	keptAddresses []int
	pins          []Pin
}

// collectEach runs jobs in parallel, and merges their findings.
func (s *Survey) collectEach(stage string, n int, job func(index int, found *findings)) {
	all := make([]findings, n)
	s.in.ELF.Env.Each(stage, n, func(_, index int) {
		all[index] = findings{in: s.in, constraints: s.Functions}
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
	for _, f := range found.keptAddresses {
		s.Functions[f].KeepsAddress = true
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
	found.keptAddresses = append(found.keptAddresses, function)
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
		found.pin(f, "its end is used by "+in.Code.Describe(from))
	}
}
