package walk

import (
	"github.com/elfwright/elfwright/core/compare/internal/equivalence"
	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// match pairs two instructions if they do the same, and follows what they refer to.
func (r *run) match(was *flow.Instruction, is *isa.Instruction) step {
	if was.Flow != is.Flow || was.Use != is.Use {
		return differs
	}
	before, after, p := r.BytesOf(r.i), r.text[:is.Len], pair{r.i, r.at}
	if was.Flow == isa.Branch {
		return r.matchBranch(was, is, before, after)
	}
	likeness := equivalence.Likeness(r.Machine, is, before, after)
	if likeness == isa.Different || (likeness == isa.OtherNumbers || r.HasAbsolutes) && !r.matchNumbers(p, before, after) {
		return differs
	}
	if ref, found := r.operands.ComputedLoad(was, r.at); found {
		r.Open = append(r.Open, ref)
	}
	switch ref := (image.Reference{Old: was.Target, New: is.Target, At: r.at, Kind: image.ByOperand}); was.Use {
	case isa.Destination:
		r.call(was, is)
	case isa.Page:
		r.pages = append(r.pages, p)
	case isa.Address, isa.Memory:
		r.followOperand(ref, was.Address, was.Use, r.edge)
	}
	return r.pass(was, is)
}

// pass pairs two instructions that do the same, checks what becomes of an exception in them, and goes on after them.
func (r *run) pass(was *flow.Instruction, is *isa.Instruction) step {
	p := pair{r.i, r.at}
	if r.addPair(p); r.ChecksPads && was.Marks.Has(isa.Untracked) && !is.Marks.Has(isa.Untracked) {
		r.Faults = append(r.Faults, fault.Contrast(r.Files, fault.LostPad, "notrack", was.Address, p.new))
	}
	if was.Flow.IsCall() {
		r.afterCall = r.at + uint64(is.Len)
	}
	if was.Flow.IsCall() || r.Faulting {
		faults := len(r.Faults)
		if pad := r.frames.Handlers(was, r.at, uint64(is.Len), &r.Faults); pad.Old != 0 {
			r.addEdge(pad, r.edge)
		} else if len(r.Faults) > faults && was.Flow == isa.Call && !r.Reaches(was.Target, is.Target) {
			return differs // With another callee and another handler it is some other call, so the fault is in what led here.
		}
	}
	if !was.Flow.Continues() && (was.Flow != isa.Trap || r.Stops[r.i]) {
		return ends
	}
	r.skipNew(is.Len)
	return r.advance()
}

func (r *run) matchBranch(was *flow.Instruction, is *isa.Instruction, before, after []byte) step {
	oldTest, oldNegated := r.Machine.Test(before)
	newTest, newNegated := r.Machine.Test(after)
	p := pair{r.i, r.at}
	if oldTest != newTest && !r.diagnosis.forgives(p) {
		return differs
	}
	taken := image.Reference{Old: was.Target, New: is.Target, At: r.at, Kind: image.ByBranch}
	passed := image.Reference{Old: was.End(), New: r.at + uint64(is.Len), At: r.at, Kind: image.ByFallThrough}
	if oldNegated != newNegated {
		taken.Old, passed.Old = passed.Old, taken.Old
	}
	r.addPair(p)
	for _, ref := range [...]image.Reference{passed, taken} {
		if !r.IsNowhere(ref.Old) && (ref.Old != was.End() || r.FallsThrough(r.i)) {
			r.addEdge(ref, r.edge)
		}
	}
	return ends
}

func (r *run) call(was *flow.Instruction, is *isa.Instruction) {
	ref := image.Reference{Old: was.Target, New: is.Target, At: r.at, Kind: image.ByCall}
	switch {
	case was.Target-was.Address <= uint64(was.Len) && is.Target-r.at == was.Target-was.Address: // It calls itself, or the next instruction.
		if r.at != was.Address && r.operands.ReadsOwnAddress(was) {
			r.operands.Doubt(ref, fault.ComputesWithAddress)
		}
	case was.Target != r.Func.Entry() && r.Holds(was.Target):
		r.addEdge(ref, r.edge)
	case !r.Reaches(ref.Old, ref.New):
		r.operands.Refer(ref)
	}
}

// matchNumbers accepts constants that are the same, or are corresponding addresses or parts of them.
func (r *run) matchNumbers(p pair, before, after []byte) bool {
	was, is := r.Machine.Numbers(before), r.Machine.Numbers(after)
	if _, mayBeLow := r.Machine.LowPart(before); mayBeLow && was != is && r.CompletesPage(p.index) {
		return true // completePages checks the whole address.
	}
	for k := range was {
		if ref, ok := r.operands.Absolute(&r.Graph.Instructions[p.index], was[k], is[k]); ok {
			ref.At = p.new
			r.followOperand(ref, r.was, isa.Address, r.edge)
		} else if was[k] != is[k] && !r.diagnosis.forgives(p) {
			return false
		}
	}
	return true
}

// applyRules tries the equivalence rules on instructions that do not match.
func (r *run) applyRules(was *flow.Instruction) step {
	if was.Flow == isa.Branch {
		if _, isInserted := r.sequences.Read(r.at); isInserted {
			return differs // The branch may yet follow the inserted code.
		}
	}
	for _, rule := range r.rules {
		switch s, applies := rule.Apply(equivalence.Site{Files: r.Files, Body: &r.Body, Index: r.i, At: r.at}); {
		case !applies:
		case s.Outcome == equivalence.OldSkips:
			return r.advance()
		case s.Outcome == equivalence.OldJumps:
			return r.moveTo(s.Old)
		case s.Outcome == equivalence.NewJumps:
			return r.newJump(s.New)
		case s.Outcome == equivalence.SameTransfer:
			r.followOperand(image.Reference{Old: s.Old, New: s.New, At: r.at, Kind: image.ByOperand}, r.was, isa.Memory, r.edge)
			r.paired, r.plain = r.paired+1, 0
			return r.pass(was, new(r.New.Decode(r.at)))
		default:
			return r.passOperand(s)
		}
	}
	return differs
}

// passOperand passes instructions that do the same with one address, and follows that.
func (r *run) passOperand(s equivalence.Step) step {
	r.addPair(pair{r.i, r.at})
	from := r.was
	for r.Graph.Instructions[r.i].End() < r.was+uint64(s.OldLen) && !r.Stops[r.i] {
		if r.i++; r.TakesLabel(s.Old, r.addressOf(r.i)) {
			from = r.addressOf(r.i)
		}
	}
	r.followOperand(image.Reference{Old: s.Old, New: s.New, At: r.at, Kind: image.ByOperand}, from, s.Use, r.edge)
	r.skipNew(s.NewLen)
	r.paired, r.plain = r.paired+1, 0
	return r.advance()
}
