// Package equivalence says when different instructions do the same.
//
// The walk accepts a changed instruction only if Likeness finds it to be another encoding of the same one, or by one of Rules.
// Each rule is local: it looks at one place in each file, and leaves every address that it meets for the walk to check.
package equivalence

import (
	"bytes"
	"math/bits"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Likeness compares two instructions apart from their PC-relative fields and their encodings. in is either of the two, decoded.
func Likeness(machine isa.Matcher, in *isa.Instruction, a, b []byte) isa.Likeness {
	from, to := 0, 0
	if (in.Position|in.Width)%8 == 0 && len(a) == len(b) {
		from, to = int(in.Position/8), int(in.Position/8+in.Width/8)
	}
	if bytes.Equal(a[:from], b[:from]) && bytes.Equal(a[to:], b[to:]) { // Most pairs need no closer look.
		return isa.Same
	}
	return machine.Match(a, b)
}

// Site is a place where the two files have different instructions.
type Site struct {
	*image.Files
	Body *original.Body
	// Index is the original's instruction, and At the address of the output's.
	Index int32
	At    uint64
}

func (s *Site) instruction() *flow.Instruction { return &s.Body.Graph.Instructions[s.Index] }

func idiom(c *image.Files, m *image.Image, address uint64) isa.Idiom {
	return c.Machine.Idiom(m.Text(address), address)
}

// Outcome is how the walk goes on after a rule has applied.
type Outcome uint8

const (
	// OldSkips passes the original's instruction.
	OldSkips Outcome = iota
	// OldJumps sends the original to Step.Old.
	OldJumps
	// NewJumps sends the output to Step.New.
	NewJumps
	// SameOperand passes instructions on both sides, which do the same if Step.New is the counterpart of Step.Old.
	SameOperand
	// SameTransfer passes a call or a jump on each side. Both go where one slot leads, if Step.New is the counterpart of Step.Old.
	SameTransfer
)

// Step is the result of a rule.
type Step struct {
	Outcome  Outcome
	Old, New uint64
	// For SameOperand, Use is what is done with the address, and OldLen and NewLen count the bytes that are passed.
	Use            isa.Use
	OldLen, NewLen uint8
}

// Rule is one equivalence.
type Rule struct {
	Name  string
	Apply func(Site) (Step, bool)
}

// Rules are tried in order. Each needs a case that it accepts, and a near miss, in this package's test.
func Rules() []Rule {
	return []Rule{
		{"impossible branch", impossibleBranch},
		{"redundant branch", redundantBranch},
		{"added veneer", addedVeneer},
		{"removed veneer", removedVeneer},
		{"relaxed address", relaxedAddress},
		{"bypassed PLT", bypassedPLT},
	}
}

// impossibleBranch drops a branch that a compiler has aimed past the end of the function, for what cannot happen.
func impossibleBranch(s Site) (Step, bool) {
	in := s.instruction()
	if in.Flow != isa.Branch {
		return Step{}, false
	}
	leavesFrameBehind := s.Body.Holds(in.Target-1) && !s.Body.Holds(in.Target) && s.Code.HasFrame(in.Address)
	return Step{Outcome: OldSkips}, leavesFrameBehind || s.Body.IsNowhere(in.Target)
}

// redundantBranch takes a branch for a jump if both its ways come to one instruction, or if it cannot fall through.
func redundantBranch(s Site) (Step, bool) {
	in := s.instruction()
	applies := in.Flow == isa.Branch && (s.Old.SameTarget(in.Target, in.End()) || !s.Body.FallsThrough(s.Index))
	return Step{Outcome: OldJumps, Old: in.Target}, applies
}

// addedVeneer takes a veneer in the output for a jump, if the register that it overwrites is dead.
func addedVeneer(s Site) (Step, bool) {
	veneer := idiom(s.Files, s.New, s.At)
	applies := veneer.Use == isa.Destination && s.Body.IsDead(isa.Register(bits.TrailingZeros64(veneer.Scratch)), s.Index)
	return Step{Outcome: NewJumps, New: veneer.Target}, applies
}

// removedVeneer takes a veneer in the original for a jump.
func removedVeneer(s Site) (Step, bool) {
	veneer := idiom(s.Files, s.Old, s.instruction().Address)
	return Step{Outcome: OldJumps, Old: veneer.Target}, veneer.Use == isa.Destination
}

// relaxedAddress equates the ways to form or to read one address, such as ADR and ADRP with ADD, into one register.
func relaxedAddress(s Site) (Step, bool) {
	was, is := idiom(s.Files, s.Old, s.instruction().Address), idiom(s.Files, s.New, s.At)
	applies := (was.Use == isa.Address || was.Use == isa.Memory) && was.Use == is.Use && was.Action == is.Action
	return Step{SameOperand, was.Target, is.Target, was.Use, was.Len, is.Len}, applies
}

// bypassedPLT equates a call or a jump to a stub that only jumps through a slot with the same through the slot itself.
func bypassedPLT(s Site) (Step, bool) {
	in := s.instruction()
	now, flow := s.Machine.ThroughSlot(s.New.Text(s.At), s.At)
	if (in.Flow != isa.Call || flow != isa.IndirectCall) && (in.Flow != isa.Jump || flow != isa.IndirectJump) {
		return Step{}, false
	}
	stub := s.Old.FinalTarget(in.Target)
	old, flow := s.Machine.ThroughSlot(s.Old.Text(stub), stub)
	return Step{Outcome: SameTransfer, Old: old, New: now}, flow == isa.IndirectJump
}
