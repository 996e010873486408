package coderules

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// states is the set of states that the return address may be in.
type states uint8

const (
	unsigned states = 1 << iota
	signedA
	signedB
)

func (s states) String() string {
	return map[states]string{unsigned: "not signed", signedA: "signed with key A", signedB: "signed with key B"}[s]
}

func signedWith(keyB bool) states {
	if keyB {
		return signedB
	}
	return signedA
}

// after returns the states that follow an instruction.
func (s states) after(in *flow.Instruction) states {
	switch {
	case in.Marks.Has(isa.Signs):
		return signedWith(in.Marks.Has(isa.KeyB))
	case in.Marks.Has(isa.Authenticates):
		return unsigned
	}
	return s
}

// signing is the memory of the signing check.
type signing struct {
	// before holds the states at the start of each block, and dispatched those that have been propagated through each jump table.
	before, dispatched []states
	// own evaluates the function's CFI in address order, and foreign the CFI at the targets of jumps that leave it.
	own, foreign claims
	// isExactOnlyAtCalls holds for the current function if its CFI is not meant for other instructions.
	isExactOnlyAtCalls bool
}

// claims reads what the CFI says of the return address.
type claims struct {
	rows unwind.Rows
	fde  *unwind.FDE
}

// negateState holds the two opcodes that toggle the state. An FDE with neither byte need not be evaluated.
const negateState = "\x2c\x2d"

// checkSigning computes by data flow whether the return address is signed at each instruction. It checks that signing and
// authenticating are balanced, and that the CFI says the same.
func (k *checker) checkSigning() {
	g := k.graph
	var marks isa.Marks
	for i := range g.Instructions {
		marks |= g.Instructions[i].Marks
	}
	mayToggle := slices.ContainsFunc(g.Function.Parts, func(part flow.Part) bool {
		fde := k.code.FDE(part.Start)
		return fde != nil && bytes.ContainsAny(fde.Instructions(), negateState)
	})
	if marks.Has(isa.Signs) {
		k.Signed++
	}
	if len(g.Blocks) == 0 || !mayToggle && !marks.Has(isa.Signs|isa.Authenticates) {
		return
	}
	// A longjmp authenticates an address that setjmp has signed, and leaves by an indirect jump.
	if marks.Has(isa.Authenticates) && !marks.Has(isa.Signs) && k.stateOnEntry() == unsigned && endsInIndirectJump(g) {
		return
	}
	k.signing.isExactOnlyAtCalls = k.isSynchronous()
	var run mismatch
	wrongKey := map[*unwind.FDE]bool{}
	k.eachState(func(block *flow.Block, in *flow.Instruction, state states) {
		k.compareWithCFI(in, state, &run, wrongKey)
		// Where the CFI drops the signature just before an indirect jump, the code has loaded an unsigned address, as glibc's
		// _dl_runtime_profile does.
		if in.Flow == isa.IndirectJump && run.End == in.End() && run.Start > block.Start && run.actual&unsigned == 0 && !run.hasCall {
			run = mismatch{}
		}
		if !marks.Has(isa.Strips) {
			k.checkBalance(in, state)
		}
		if block.Exit == flow.TailCall && in == &g.Instructions[block.Last] {
			k.checkOutgoingJump(in, state.after(in))
		}
	})
	k.reportMismatch(&run)
}

func endsInIndirectJump(g *flow.Graph) bool {
	return g.Instructions[g.Blocks[len(g.Blocks)-1].Last].Flow == isa.IndirectJump
}

// eachState visits each instruction that some path reaches, with the states that the return address may have before it.
func (k *checker) eachState(visit func(*flow.Block, *flow.Instruction, states)) {
	g := k.graph
	k.propagate(k.stateOnEntry())
	for b := range g.Blocks {
		block, state := &g.Blocks[b], k.signing.before[b]
		for i := block.First; i <= block.Last && state != 0; i++ {
			visit(block, &g.Instructions[i], state)
			state = state.after(&g.Instructions[i])
		}
	}
}

// SigningMismatches gives the true state at each instruction for which the CFI claims another.
func SigningMismatches(code *flow.Code, g *flow.Graph) map[uint64]string {
	k, found := checker{code: code, graph: g}, map[uint64]string{}
	if len(g.Blocks) > 0 {
		k.eachState(func(_ *flow.Block, in *flow.Instruction, state states) {
			if claimed := k.signing.own.at(code, in.Address); claimed != 0 && claimed&state == 0 {
				found[in.Address] = state.lowest().String()
			}
		})
	}
	return found
}

// stateOnEntry is unsigned for a function. For a split-off part whose parent is not known it is whatever the CFI says;
// checkOutgoingJump then compares that with the state at each branch to the part.
func (k *checker) stateOnEntry() states {
	entry := k.graph.Function.Entry()
	mayBePart := func() bool { return k.code.HasFrame(entry) || k.graph.Function.Parts[0].Name == "" }
	if claimed := k.signing.foreign.at(k.code, entry); claimed != 0 && mayBePart() && !k.graph.Instructions[0].Marks.Has(isa.Signs) {
		return claimed
	}
	return unsigned
}

// at returns the state that the CFI gives for an address, or 0 if it gives none.
func (s *claims) at(code *flow.Code, address uint64) states {
	switch row := s.row(code, address); {
	case row == nil || row.Signing == unwind.SigningComputed:
		return 0
	case row.Signing == unwind.Unsigned:
		return unsigned
	}
	return signedWith(s.fde.CIE.KeyB)
}

// propagate fills signing.before. Some edges may never be taken: that after a call which might not return, one to a landing pad
// from an instruction that is not a call, and those of a table whose length is a guess. They count only for blocks that nothing
// else reaches.
func (k *checker) propagate(initial states) {
	g, s := k.graph, &k.signing
	s.before = append(s.before[:0], make([]states, len(g.Blocks))...)
	s.dispatched = append(s.dispatched[:0], make([]states, len(g.Tables)-flow.AnyLabel)...)
	type path struct {
		to    int32
		state states
	}
	sure, doubtful := []path{{0, initial}}, []path(nil)
	for len(sure)+len(doubtful) > 0 {
		var p path
		if last := len(sure) - 1; last >= 0 {
			p, sure = sure[last], sure[:last]
		} else if p, doubtful = doubtful[0], doubtful[1:]; s.before[p.to] != 0 {
			continue
		}
		if p.state&^s.before[p.to] == 0 {
			continue
		}
		s.before[p.to] |= p.state
		block := &g.Blocks[p.to]
		for i := block.First; i <= block.Last; i++ {
			p.state = p.state.after(&g.Instructions[i])
		}
		if passed := &s.dispatched[block.Dispatch-flow.AnyLabel]; block.Dispatch != flow.NoDispatch {
			if p.state&^*passed == 0 {
				continue
			}
			*passed |= p.state
		}
		for _, edge := range g.Edges(block) {
			if mayNeverBeTaken(g, block, edge) {
				doubtful = append(doubtful, path{edge.To, p.state})
			} else {
				sure = append(sure, path{edge.To, p.state})
			}
		}
	}
}

func mayNeverBeTaken(g *flow.Graph, block *flow.Block, edge flow.Edge) bool {
	dependsOnCall := edge.Kind == flow.FallThrough && g.EndsInCall(block) || edge.Kind == flow.Exception && !g.EndsInCall(block)
	return dependsOnCall || block.Dispatch == flow.AnyLabel || isGuessedTable(g, block)
}

// mismatch is a run of instructions over which the CFI has the wrong state.
type mismatch struct {
	flow.Range
	actual  states
	hasCall bool
}

func (k *checker) compareWithCFI(in *flow.Instruction, actual states, run *mismatch, wrongKey map[*unwind.FDE]bool) {
	claimed := k.signing.own.at(k.code, in.Address)
	switch {
	case claimed == 0 || claimed&actual != 0:
	case claimed != unsigned && actual != unsigned:
		if fde := k.signing.own.fde; !wrongKey[fde] {
			wrongKey[fde] = true
			k.report(wrongSigningKey, "", in.Address, func() string {
				return fmt.Sprintf("the return address is %s, but the CIE at offset %#x, with augmentation %q, says that it is %s",
					(actual &^ unsigned).lowest(), fde.CIE.Offset, fde.CIE.Augmentation, claimed)
			})
		}
	default:
		if run.End != in.Address || run.actual != actual {
			k.reportMismatch(run)
			*run = mismatch{Range: flow.Range{Start: in.Address}, actual: actual}
		}
		run.End, run.hasCall = in.End(), run.hasCall || in.Flow.IsCall()
	}
}

func (k *checker) reportMismatch(run *mismatch) {
	if run.actual == 0 || !run.hasCall && k.signing.isExactOnlyAtCalls {
		return
	}
	rule, claim := looseSigningState, "not signed"
	if run.hasCall {
		rule = wrongSigningState
	}
	if run.actual == unsigned {
		claim = "signed"
	}
	k.report(rule, "", run.Start, func() string {
		file := k.code.File
		return fmt.Sprintf("from %s up to %s the return address is %s, but the CFI says that it is %s", file.Address(run.Start),
			file.Address(run.End), run.actual.lowest(), claim)
	})
}

// checkOutgoingJump compares the state at a jump out of the function with the CFI where it leads.
func (k *checker) checkOutgoingJump(jump *flow.Instruction, actual states) {
	if claimed := k.signing.foreign.at(k.code, jump.Target); claimed != 0 && claimed&actual == 0 && k.code.HasFrame(jump.Target) {
		k.report(wrongSigningState, "", jump.Target, func() string {
			return fmt.Sprintf("the branch at %s comes here with the return address %s, but the CFI says that it is %s",
				k.describe(jump.Address), actual.lowest(), claimed)
		})
	} else if actual&unsigned == 0 && k.isTailCall(jump) {
		k.report(unbalancedSigning, "", jump.Address,
			func() string { return fmt.Sprintf("a tail call leaves the return address %s", actual.lowest()) })
	}
}

// isTailCall reports whether a jump surely leads to the entry of another function. In an object, 0 is an undefined one.
func (k *checker) isTailCall(jump *flow.Instruction) bool {
	// A compiler leaves the label of an unreachable block, such as a switch's default, at the function's end.
	if _, part := k.code.At(jump.Address); part != nil && jump.Target == part.End && k.code.HasFrame(jump.Address) {
		return false
	}
	f, _ := k.code.At(jump.Target)
	return jump.Target == 0 || f != nil && f.Entry() == jump.Target && k.isWholeFunction(f)
}

// isWholeFunction reports whether a function is surely not a part of another, and so expects an unsigned return address.
func (k *checker) isWholeFunction(f *flow.Function) bool {
	return f.Parts[0].Origin == flow.FromPLT || f.Parts[0].Name != "" && k.signing.foreign.at(k.code, f.Entry()) == unsigned
}

func (s states) lowest() states { return s & -s }

// checkBalance reports an instruction that cannot work in one of the states that reach it.
func (k *checker) checkBalance(in *flow.Instruction, actual states) {
	expected, action := unsigned, "returns"
	switch {
	case in.Marks.Has(isa.Authenticates):
		expected, action = signedWith(in.Marks.Has(isa.KeyB)), "authenticates with key A"
		if expected == signedB {
			action = "authenticates with key B"
		}
	case in.Marks.Has(isa.Signs):
		action = "signs"
	case in.Flow != isa.Return || in.Marks.Has(isa.OtherRegister):
		return
	}
	if wrong := actual &^ expected; wrong != 0 {
		k.report(unbalancedSigning, "", in.Address, func() string {
			return fmt.Sprintf("it %s on a path where the return address is %s", action, wrong.lowest())
		})
	}
}
