package original

import (
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// IsDead reports whether no path from an instruction reads a register before it is overwritten.
// Only what the ABI lets any call change can be dead: the flags, and the registers of veneers.
func (b *Body) IsDead(register isa.Register, from int32) bool {
	return b.blockAt[from] != image.None && b.liveness.IsDead(register, b.blockAt[from], from, &b.Fuel)
}

// convention gives the rules of the calling convention to the search for live registers.
type convention struct{ *Body }

func (c convention) Need(i int32, register isa.Register) isa.Need {
	need := c.files.Machine.Needs(c.TextOf(i), register)
	if need == isa.Ignores && c.Graph.Instructions[i].Flow.IsCall() {
		return isa.Overwrites
	}
	return need
}

func (c convention) IsLiveOnExit(block *flow.Block, _ isa.Register) bool {
	return !c.obeysConvention(block)
}

// obeysConvention reports whether a block leaves the function, if at all, in a way that the calling convention covers.
func (b *Body) obeysConvention(block *flow.Block) bool {
	return block.Exit != flow.Unresolved && !(block.Exit == flow.RunsOn && b.runsOff[b.Graph.Instructions[block.Last].Address]) &&
		(block.Exit != flow.TailCall || b.files.IsCallee(b.Graph.Instructions[block.Last].Target))
}
