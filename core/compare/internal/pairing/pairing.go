// Package pairing proposes a counterpart in the output for each function of the original.
//
// It goes by hints, by symbols and by trampolines at old entries. It proves nothing: the walk tests each proposal.
package pairing

import (
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
)

// Hint is what a rewriter says of one function. Package compare describes the fields.
type Hint struct {
	Old, New          uint64
	ResumesAfterTraps bool
}

// Counterpart is where a function is taken to be in the output.
type Counterpart struct {
	Entry uint64
	// Named means that a hint, or a symbol with a unique name, gives Entry.
	Named bool
	// Intact means that the bytes at the old place are as they were.
	Intact bool
	// Forwards means that the old entry is a trampoline to Entry.
	Forwards bool
	// Gone means that there is no code at Entry.
	Gone bool
	// ResumesAfterTraps is from a hint.
	ResumesAfterTraps bool
}

// Pairs is the two files, with a counterpart for each function.
type Pairs struct {
	*image.Files
	// Counterparts is indexed like Code.Functions.
	Counterparts []Counterpart
	// SameCode means that no function has moved or changed.
	SameCode bool
}

// Find pairs the functions. A hint for an address at which no function starts is ignored.
func Find(c *image.Files, hints []Hint) *Pairs {
	p := &Pairs{Files: c, Counterparts: make([]Counterpart, len(c.Code.Functions)), SameCode: true}
	for i := range p.Counterparts {
		p.Counterparts[i].Entry = c.Code.Functions[i].Entry()
	}
	if c.Machine != nil {
		p.pairSymbols()
		for _, hint := range hints {
			if f := c.Code.Starting(hint.Old); f != image.None {
				p.Counterparts[f] = Counterpart{Entry: hint.New, Named: hint.New != hint.Old, ResumesAfterTraps: hint.ResumesAfterTraps}
			}
		}
	}
	c.Each("pairing functions", len(p.Counterparts), func(_, i int) { p.inspect(&c.Code.Functions[i], &p.Counterparts[i]) })
	for i, counterpart := range p.Counterparts {
		p.SameCode = p.SameCode && counterpart.Intact && counterpart.Entry == c.Code.Functions[i].Entry()
	}
	return p
}

// inspect looks at what has become of a function's old bytes.
func (p *Pairs) inspect(f *flow.Function, c *Counterpart) {
	if c.Intact = !slices.ContainsFunc(f.Parts, func(part flow.Part) bool { return !p.Keeps(part.Range) }); !c.Intact {
		if body, isJump := p.New.JumpAt(f.Entry()); isJump && c.Entry == f.Entry() && p.isTrampoline(f, body) {
			c.Entry, c.Named = body, false
		}
		c.Forwards = c.Entry != f.Entry() && p.New.SameTarget(f.Entry(), c.Entry)
	}
	c.Gone = (!c.Intact || c.Entry != f.Entry()) && p.New.Traps(c.Entry) && !p.Old.Traps(f.Entry())
}

// isTrampoline tells a jump that a rewriter has put at a function's entry from one with which the function always began.
func (p *Pairs) isTrampoline(f *flow.Function, body uint64) bool {
	if f.Parts[0].Contains(body) {
		return false
	}
	_, wasJump := p.Old.JumpAt(f.Entry())
	return !wasJump || p.Old.LoadAt(body) == nil && p.New.FDE(body) != nil && p.New.FDE(f.Entry()) == nil
}

// Move gives a function another counterpart, to which the walk has found a reference.
func (p *Pairs) Move(f *flow.Function, entry uint64) {
	c := &p.Counterparts[f.Index]
	c.Entry, c.Forwards, c.Gone, p.SameCode = entry, p.New.SameTarget(f.Entry(), entry), false, false
}

// Enters reports whether an address of the output is the entry of a function's counterpart, or the trampoline to it.
func (p *Pairs) Enters(f *flow.Function, address uint64) bool {
	c := &p.Counterparts[f.Index]
	return !c.Gone && (address == c.Entry || c.Forwards && address == f.Entry())
}

// Reaches reports whether a call of now does what a call of old did, if the counterparts are right.
// Either side may pass through veneers, and through functions that only jump.
func (p *Pairs) Reaches(old, now uint64) bool {
	for i, isJump := 0, true; i < image.MaxJumps && isJump; i++ {
		f := p.Code.Starting(old)
		if f == image.None {
			return false
		} else if c := &p.Counterparts[f]; !c.Gone && (now == c.Entry || c.Forwards && now == old || p.New.SameTarget(now, c.Entry)) {
			return true
		}
		old, isJump = p.Old.JumpAt(old)
	}
	return false
}

// MayDiffer reports whether the bytes near a reference's target in f may be others than in the original.
func (p *Pairs) MayDiffer(f *flow.Function, r image.Reference) bool {
	c := &p.Counterparts[f.Index]
	return r.New != r.Old || !c.Intact || r.Old == f.Entry() && c.Entry != r.Old
}
