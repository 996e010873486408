package rewrite

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// fault is why a function stays where it is.
type fault string

func (f fault) Error() string { return string(f) }

func (b *builder) failAt(what string, address uint64) error {
	return fmt.Errorf("%s, at %s", what, b.code.Describe(address))
}

// vet rules out the functions whose graph does not tell all that moving them needs.
func (b *builder) vet() error {
	g := b.g
	for _, doubt := range g.Doubts {
		if doubt.Reason != flow.OverPrefix || !b.isPrefixSkip(doubt.At) {
			return b.failAt(doubt.Reason.String(), doubt.At)
		}
	}
	if len(g.Blocks) == 0 || g.Blocks[0].Start != g.Function.Entry() {
		return fault("it starts with data")
	}
	if b.mayBeKnownByFault() {
		return fault("its address is taken, and a signal handler may know by that when its first instruction faults")
	}
	for i := range g.Blocks {
		if block := &g.Blocks[i]; i > 0 && block.Roles.Has(flow.Entry) {
			return b.failAt("it has a second entry", block.Start)
		} else if i > 0 && block.Roles.Has(flow.Unreachable) && b.endsInCallAndReturn(&g.Blocks[i-1]) {
			return b.failAt("a callee may come back past a return, as __morestack does", block.Start)
		} else if b.isLost(block) {
			return b.failAt("control goes to the middle of an instruction", g.Instructions[block.Last].Address)
		}
	}
	for i := range g.Instructions {
		if in := &g.Instructions[i]; in.Use != isa.NoField || in.Flow == isa.Invalid {
			if fault := b.faultOf(in); fault != "" {
				return b.failAt(fault, in.Address)
			}
		}
	}
	return b.vetParts()
}

// mayBeKnownByFault reports whether a function is hand-written and starts with an access through a pointer, and the
// program may hold its address. The JVM probes memory so: its signal handler compares the program counter with that address.
func (b *builder) mayBeKnownByFault() bool {
	f := b.g.Function
	if !isGuessed(f) || !b.standings[f.Index].isAddressed && !b.standings[f.Index].keepsAddress {
		return false
	}
	var effects isa.Effects
	b.encoder.Effects(b.bytesAt(f.Entry()), f.Entry(), &effects)
	isAccess := func(s isa.Step) bool { return s.Operation == isa.Load || s.Operation == isa.Store }
	isSafe := func(s isa.Step) bool { return s.Base == isa.Stack || s.Base == isa.Position }
	return slices.ContainsFunc(effects.Steps(), isAccess) && !slices.ContainsFunc(effects.Steps(), isSafe)
}

// vetParts doubts a part that has no name, unless it is reached.
func (b *builder) vetParts() error {
	parts := b.g.Function.Parts
	if len(parts) == 1 {
		return nil
	}
	isUsed := make([]bool, len(parts))
	for i := range b.g.Blocks {
		if block := &b.g.Blocks[i]; !parts[0].Contains(block.Start) && !block.Roles.Has(flow.Unreachable) {
			isUsed[b.partFrom(block.Start)] = true
		}
	}
	for i := 1; i < len(parts); i++ {
		if parts[i].Name == "" && !isUsed[i] {
			return b.failAt("nothing in it leads to what seems to be its cold part", parts[i].Start)
		}
	}
	return nil
}

// isLost reports whether a block ends in a branch within the function that is none of its edges.
func (b *builder) isLost(block *flow.Block) bool {
	last := &b.g.Instructions[block.Last]
	return last.Use == isa.Destination && last.Flow != isa.Call && b.holdsCode(last.Target) &&
		!slices.ContainsFunc(b.g.Edges(block), func(e flow.Edge) bool { return e.Kind == flow.Taken || e.Kind == flow.Jump })
}

func (b *builder) endsInCallAndReturn(block *flow.Block) bool {
	return block.Exit == flow.Returns && block.Last > block.First && b.g.Instructions[block.Last-1].Flow.IsCall()
}

func (b *builder) faultOf(in *flow.Instruction) string {
	switch inside := in.Use != isa.Page && b.holdsCode(in.Target); {
	case in.Flow == isa.Invalid:
		return "an instruction is invalid"
	case in.Use != isa.Destination && in.Marks.Has(isa.Authenticates):
		return "its return address is signed with its own address"
	case inside && in.Use == isa.Memory:
		return "it reads its own code"
	case inside && in.Flow == isa.Call && in.Target != b.g.Function.Entry() && !b.isIdleCall(in):
		return "it calls a place inside itself"
	}
	return ""
}

// isIdleCall reports whether an instruction calls itself or the next, which is what linkers make of a call of an undefined
// weak symbol. It is copied as it is. Whether it serves to read its own address is for the check to say.
func (b *builder) isIdleCall(in *flow.Instruction) bool {
	return in.Flow == isa.Call && (in.Target == in.Address || in.Target == in.End()) && b.isInner(in.Target)
}
