package flow

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/jumptable"
	"github.com/elfwright/elfwright/core/isa"
)

// judgeExits completes the doubts, now that it is known which blocks can be reached. Nothing is wrong with code that never runs.
func (b *Builder) judgeExits(resolved *jumptable.Result) {
	b.Doubts = slices.DeleteFunc(b.Doubts, func(d Doubt) bool {
		if d.Reason != IntoInstruction && d.Reason != IntoData {
			return false
		}
		i := b.body.Starting(d.At)
		return i != body.None && !b.IsReached(int(i))
	})
	stray := 0 // the result of findStrayBlock, once it is needed
	hasStrayCode := func() bool {
		if stray == 0 {
			stray = b.findStrayBlock()
		}
		return stray > 0
	}
	hasGuessedTargets := slices.ContainsFunc(b.Tables, func(t Table) bool { return t.SizedBy == ByContents })
	jumps := resolved.Jumps
	for i := range b.Blocks {
		block := &b.Blocks[i]
		if last := &b.Instructions[block.Last]; last.Flow == isa.IndirectJump {
			if block.Exit == IndirectTailCall && last.Use == isa.NoField && jumps[0].MayBeSwitch && hasStrayCode() {
				block.Exit = Unresolved
			}
			hasGuessedTargets, jumps = hasGuessedTargets || jumps[0].MayBeGoto, jumps[1:]
		}
		b.judgeExit(block, resolved.WhyUnresolved)
	}
	if hasGuessedTargets && !slices.ContainsFunc(b.Doubts, func(d Doubt) bool { return d.Reason != OverPrefix }) && hasStrayCode() {
		b.Doubts = append(b.Doubts, Doubt{Reason: StrayCode, At: b.Blocks[stray].Start})
	}
}

func (b *Builder) judgeExit(block *Block, whyUnresolved Reason) {
	switch last := &b.Instructions[block.Last]; {
	case block.Exit == Unresolved:
		b.Doubts = append(b.Doubts, Doubt{Reason: whyUnresolved, At: last.Address})
	case block.Roles.Has(Unreachable):
	case last.Flow == isa.Invalid:
		b.Doubts = append(b.Doubts, Doubt{Reason: InvalidInstruction, At: last.Address})
	case block.Exit == RunsOn && b.EndsInCall(block) && !b.code.returns.ReturnsIntoNextFunction(last):
		block.Exit = NoReturn
	case (block.Exit == RunsOn || last.Flow == isa.Branch && b.body.Links[block.Last].Stops) && !b.isUnreachableEnd(last):
		b.Doubts = append(b.Doubts, Doubt{Reason: RunsOffEnd, At: last.Address, Target: last.End()})
	}
}

// isUnreachableEnd reports whether code that runs off its end is what __builtin_unreachable leaves. That has a frame, which
// the next function does not take over. Hand-written code that runs on has no frame, or shares it with what follows.
func (b *Builder) isUnreachableEnd(last *Instruction) bool {
	next, _ := b.code.At(last.End())
	isColdOrVacant := next != nil && next.Entry() != last.End() || b.code.IsVacant(last.End())
	return b.code.HasFrame(last.Address) && (isColdOrVacant || next != nil && !b.code.HasFrame(last.End()))
}

// findStrayBlock returns the first unreachable block that could be the case of a switch which was not recognised, or -1.
func (b *Builder) findStrayBlock() int {
	for i := 1; i < len(b.Blocks); i++ {
		if b.IsStray(i) {
			return i
		}
	}
	return -1
}
