// Package lookahead reads the next few instructions of the original, to see what the program does with an address or with the flags.
//
// A pointer to a counterpart is right only if the program does no more than go there. The signs that it does more
// are found without a graph, since a rewriter has probably missed whatever the graph misses.
package lookahead

import (
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// maxInstructions is how far a value is followed.
const maxInstructions = 24

// Scanner is for one thread.
type Scanner struct {
	*pairing.Pairs
	effects isa.Effects
}

// eachAhead yields the original's instructions from an address on, for as long as one follows the other.
func (s *Scanner) eachAhead(address uint64, yield func(code []byte, in *flow.Instruction) bool) {
	in := flow.Instruction{Address: address}
	for code, n := s.Old.Text(address), 0; len(code) > 0 && n < maxInstructions; n++ {
		if in.Instruction = s.Machine.Decode(code, in.Address); !yield(code[:in.Len], &in) || !in.Flow.Continues() {
			return
		}
		code, in.Address = code[in.Len:], in.End()
	}
}

// ComputesWith reports whether the original adds to the address that an instruction forms, measures from it or reads near it.
func (s *Scanner) ComputesWith(at uint64) bool {
	in := s.Old.Decode(at)
	steps := s.StepsAt(at)
	if in.Use == isa.Page || len(steps) == 0 || steps[0].Operation != isa.Sum || steps[0].Value >= isa.Stack {
		return false
	}
	return s.computesFrom(at+uint64(in.Len), 1<<steps[0].Value)
}

// StepsAt returns the effects of an instruction of the original. They last until the next call of any method.
func (s *Scanner) StepsAt(at uint64) []isa.Step {
	s.Machine.Effects(s.Old.Text(at), at, &s.effects)
	return s.effects.Steps()
}

// ComputedLoad finds the reference of an instruction that loads the address of a changed function, as from the GOT,
// if the program then computes with that address. The instruction's counterpart is at now.
func (s *Scanner) ComputedLoad(in *flow.Instruction, now uint64) (r image.Reference, found bool) {
	if s.SameCode || in.Flow != isa.Next || in.Use != isa.Memory && in.Use != isa.Page {
		return r, false
	}
	from, slot := in.Address, in.Target
	if in.Use == isa.Page {
		if from, slot = s.completionOf(in); from == image.Unknown {
			return r, false
		}
	}
	r.Old, _ = s.Old.Pointer(slot)
	f := s.Code.Starting(r.Old)
	if f == image.None {
		return r, false
	}
	r.New, _ = s.New.Pointer(slot)
	r.At, r.Kind, r.Computed = now, image.ByOperand, true
	return r, s.MayDiffer(&s.Code.Functions[f], r) && s.computesWithLoaded(from)
}

// completionOf returns the first instruction that completes a Page, or unknown, and the whole address.
func (s *Scanner) completionOf(page *flow.Instruction) (at, address uint64) {
	e := &s.effects
	if s.Machine.Effects(s.Old.Text(page.Address), page.Address, e); len(e.Steps()) == 0 { // No segment lets it run.
		return image.Unknown, 0
	}
	at, holder := image.Unknown, e.Steps()[0].Value
	s.eachAhead(page.End(), func(code []byte, in *flow.Instruction) bool {
		if base, ok := s.Machine.LowPart(code); ok && base == holder {
			at, address = in.Address, page.Target+s.Machine.Numbers(code)[0]
		}
		return at == image.Unknown
	})
	return at, address
}

func (s *Scanner) computesWithLoaded(at uint64) bool {
	code, e := s.Old.Text(at), &s.effects
	s.Machine.Effects(code, at, e)
	if len(e.Steps()) == 0 || e.Steps()[0].Operation != isa.Load {
		return false
	}
	holders, found := follow(e.Steps()[1:], 1<<e.Steps()[0].Value)
	return found || s.computesFrom(at+uint64(s.Machine.Decode(code, at).Len), holders)
}

// computesFrom looks for a sum, a distance, a load or a store that is based on one of some registers.
func (s *Scanner) computesFrom(address, holders uint64) (found bool) {
	e := &s.effects
	s.eachAhead(address, func(code []byte, in *flow.Instruction) bool {
		s.Machine.Effects(code, in.Address, e)
		holders, found = follow(e.Steps(), holders)
		holders &^= e.Clobbers
		return !found && holders != 0
	})
	return found
}

// follow returns the registers that hold an address after some steps, and whether any of those computes with it.
func follow(steps []isa.Step, holders uint64) (_ uint64, found bool) {
	for _, s := range steps {
		isCopy := s.Operation == isa.Sum && s.Index == isa.Zero && s.Constant == 0 || s.Operation == isa.Extend && s.Size >= 4
		switch {
		case isCopy && holders>>s.Base&1 != 0:
			holders |= 1 << s.Value
		case (s.Operation <= isa.Store || s.Operation == isa.Subtract) && (holders>>s.Base|holders>>s.Index)&1 != 0:
			found = true
		case s.Operation != isa.Store && s.Operation != isa.Compare && s.Operation != isa.Transfer:
			holders &^= 1 << s.Value
		}
	}
	return holders, found
}

// ReadsOwnAddress reports whether a call of the next instruction is made for its return address,
// and is not what a linker leaves of the call of an undefined weak symbol.
func (s *Scanner) ReadsOwnAddress(call *flow.Instruction) (found bool) {
	if s.Convention.Link == isa.Stack {
		return call.Target == call.End()
	}
	e := &s.effects
	s.eachAhead(call.End(), func(code []byte, in *flow.Instruction) bool {
		s.Machine.Effects(code, in.Address, e)
		for _, step := range e.Steps() {
			if found = step.Base == s.Convention.Link || step.Index == s.Convention.Link; found || step.Value == s.Convention.Link {
				return false
			}
		}
		return e.Clobbers>>s.Convention.Link&1 == 0
	})
	return found
}

// ReadsFlags reports whether code reads the flags at a place where the ABI leaves them undefined, as assembly may.
// After an instruction that sets only some, such as "dec", the code is taken to read only those.
func (s *Scanner) ReadsFlags(address uint64) bool {
	need, e := isa.Ignores, &s.effects
	s.eachAhead(address, func(code []byte, in *flow.Instruction) bool {
		if need = s.Machine.Needs(code, isa.StatusFlags); need != isa.Ignores {
			return false
		}
		s.Machine.Effects(code, in.Address, e)
		return !e.ChangesFlags
	})
	return need == isa.Reads
}

// LeadsToChanged returns a function that code outside all functions refers to, and that is no longer as it was. Otherwise it returns nil.
func (s *Scanner) LeadsToChanged(old uint64) (changed *flow.Function) {
	if s.Machine == nil || s.SameCode {
		return nil
	}
	s.eachAhead(old, func(_ []byte, in *flow.Instruction) bool {
		f, _ := s.Code.At(in.Target)
		if in.Use != isa.NoField && f != nil && !s.Counterparts[f.Index].Intact && (in.Target != f.Entry() || !s.Enters(f, in.Target)) {
			changed = f
		}
		return changed == nil
	})
	return changed
}
