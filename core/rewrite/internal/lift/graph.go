package lift

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
)

// checkGraph rules out the functions whose graph does not tell all that moving them needs.
func checkGraph(s subject) error {
	g := s.Graph
	for _, doubt := range g.Doubts {
		if doubt.Reason != flow.OverPrefix || !isPrefixSkip(g, doubt.At) {
			return s.FailAt(doubt.Reason.String(), doubt.At)
		}
	}
	if len(g.Blocks) == 0 || g.Blocks[0].Start != s.Entry() {
		return errors.New("it starts with data")
	}
	if mayBeKnownByFault(s) {
		return errors.New("its address is taken, and a signal handler may use that to recognise a fault in its first instruction")
	} else if s.constraints().IsListed && g.Instructions[0].Marks.Has(isa.Padding) {
		return errors.New("a table lists the no-op at its entry, which may be patched")
	}
	for i := range g.Blocks {
		switch block := &g.Blocks[i]; {
		case i > 0 && block.Roles.Has(flow.Entry):
			return s.FailAt("it has a second entry", block.Start)
		case i > 0 && block.Roles.Has(flow.Unreachable) && endsInCallAndReturn(g, &g.Blocks[i-1]):
			return s.FailAt("it calls __morestack or a similar routine, which resumes after the ret that follows the call", block.Start)
		case g.Instructions[block.Last].Flow == isa.Trap && s.Holds(block.End) && !s.HoldsCode(block.End):
			return s.FailAt("data follows a trap, where a signal handler may read it", block.End)
		case branchesToNoBlock(s, block):
			return s.FailAt("a branch goes to the middle of an instruction", g.Instructions[block.Last].Address)
		}
	}
	for i := range g.Instructions {
		if in := &g.Instructions[i]; in.Use != isa.NoField || in.Flow == isa.Invalid {
			if obstacle := obstacleIn(s, in); obstacle != "" {
				return s.FailAt(obstacle, in.Address)
			}
		}
	}
	return checkColdParts(s)
}

// checkStrayCode comes after the checks of labels, which can tell more exactly why no path leads somewhere.
func checkStrayCode(s subject) error {
	for i := range s.Graph.Blocks {
		if mayBeFixUp(s.Graph, i) {
			return s.FailAt("it has code that no known path reaches, which may be the target of an unknown table", s.Graph.Blocks[i].Start)
		}
	}
	return nil
}

// mayBeFixUp reports whether a block is stray and does some work. The code that a fault fix-up or a static key leads to
// looks so, however its table is encoded. Compilers leave no such code, except after a trap.
func mayBeFixUp(g *flow.Graph, index int) bool {
	if !g.IsStray(index) || g.Blocks[index-1].Exit == flow.Traps {
		return false
	}
	works := func(in flow.Instruction) bool {
		return in.Flow <= isa.IndirectCall && !in.Marks.Has(isa.Padding|isa.CallPad|isa.JumpPad)
	}
	return slices.ContainsFunc(g.Instructions[g.Blocks[index].First:g.Blocks[index].Last+1], works)
}

// isPrefixSkip reports whether the instruction at an address is a branch over the prefix of the next one.
func isPrefixSkip(g *flow.Graph, address uint64) bool {
	block := g.BlockOf(g.InstructionAt(address))
	return block >= 0 && g.Instructions[g.Blocks[block].Last].Address == address && ir.SkipsPrefix(g, &g.Blocks[block])
}

// mayBeKnownByFault reports whether a function starts with an access through a pointer, and is either listed in a table or hand-written
// with its address taken. The JVM probes memory so: its signal handler compares the program counter with that address.
func mayBeKnownByFault(s subject) bool {
	c := s.constraints()
	if isHandWritten := refs.IsGuessed(s.Graph.Function); !c.IsListed && !(isHandWritten && (c.IsAddressTaken || c.KeepsAddress)) {
		return false
	}
	var effects isa.Effects
	s.in.Machine.Effects(s.BytesAt(s.Entry()), s.Entry(), &effects)
	isAccess := func(s isa.Step) bool { return s.Operation == isa.Load || s.Operation == isa.Store }
	isSafe := func(s isa.Step) bool { return s.Base == isa.Stack || s.Base == isa.Position }
	return slices.ContainsFunc(effects.Steps(), isAccess) && !slices.ContainsFunc(effects.Steps(), isSafe)
}

// checkColdParts requires that each cold part has a name or is reached, since otherwise it may belong to another function.
func checkColdParts(s subject) error {
	parts := s.Graph.Function.Parts
	if len(parts) == 1 {
		return nil
	}
	isReached := make([]bool, len(parts))
	for i := range s.Graph.Blocks {
		if block := &s.Graph.Blocks[i]; !parts[0].Contains(block.Start) && !block.Roles.Has(flow.Unreachable) {
			isReached[s.ColdPartFrom(block.Start)] = true
		}
	}
	for i := 1; i < len(parts); i++ {
		if parts[i].Name == "" && !isReached[i] {
			return s.FailAt("no branch in it leads to what seems to be its cold part", parts[i].Start)
		}
	}
	return nil
}

// branchesToNoBlock reports whether a block ends in a branch within the function that is none of its edges.
func branchesToNoBlock(s subject, block *flow.Block) bool {
	last := &s.Graph.Instructions[block.Last]
	return last.Use == isa.Destination && last.Flow != isa.Call && s.HoldsCode(last.Target) && takenEdge(s.Graph, block) == ir.None
}

func endsInCallAndReturn(g *flow.Graph, block *flow.Block) bool {
	return block.Exit == flow.Returns && block.Last > block.First && g.Instructions[block.Last-1].Flow.IsCall()
}

// obstacleIn says what keeps an instruction from working at another address, if anything does.
func obstacleIn(s subject, in *flow.Instruction) string {
	switch inside := in.Use != isa.Page && s.HoldsCode(in.Target); {
	case in.Flow == isa.Invalid:
		return "an instruction is invalid"
	case in.Use != isa.Destination && in.Marks.Has(isa.Authenticates):
		return "its return address is signed with its own address"
	case inside && in.Use == isa.Memory:
		return "it reads its own code"
	case inside && in.Flow == isa.Call && in.Target != s.Entry() && !s.IsIdleCall(in):
		return "it calls an address inside itself"
	}
	return ""
}
