package original

import (
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// liveness is the memory of IsDead. Its nodes are the blocks, and then the dispatches, whose edges many blocks may share.
type liveness struct {
	// dead has a bit for each register that is known to be dead on entering a node, or is assumed to be by the search under way.
	dead []uint64
	// entered lists the nodes of the search.
	entered []int32
}

// enter adds a node to the search, unless it has been seen.
func (l *liveness) enter(node int32, register isa.Register) bool {
	if l.dead[node]>>register&1 != 0 {
		return false
	}
	l.dead[node], l.entered = l.dead[node]|1<<register, append(l.entered, node)
	return true
}

// IsDead reports whether no path from an instruction reads a register before it is overwritten.
// Only what the ABI lets any call change can be dead: the flags, and the registers of veneers.
func (b *Body) IsDead(register isa.Register, from int32) bool {
	l, blocks := &b.liveness, int32(len(b.Graph.Blocks))
	if len(l.dead) == 0 {
		l.dead = append(l.dead, make([]uint64, int(blocks)+len(b.Graph.Tables)-flow.AnyLabel)...)
	}
	l.entered = l.entered[:0]
	isDead := b.ignoresFrom(register, from)
	for next := 0; isDead && next < len(l.entered); next++ {
		isDead = l.entered[next] >= blocks || b.ignoresFrom(register, b.Graph.Blocks[l.entered[next]].First)
	}
	if !isDead {
		for _, node := range l.entered {
			l.dead[node] &^= 1 << register
		}
	}
	return isDead
}

// ignoresFrom reports whether the rest of a block does not read a register. If the value lasts, the successors join the search.
func (b *Body) ignoresFrom(register isa.Register, i int32) bool {
	if b.blockAt[i] == image.None {
		return false
	}
	block := &b.Graph.Blocks[b.blockAt[i]]
	for ; i <= block.Last; i++ {
		b.Fuel--
		if need := b.files.Machine.Needs(b.TextOf(i), register); need != isa.Ignores || b.Graph.Instructions[i].Flow.IsCall() {
			return need != isa.Reads
		}
	}
	if block.Dispatch == flow.NoDispatch || b.liveness.enter(int32(len(b.Graph.Blocks))+block.Dispatch-flow.AnyLabel, register) {
		for _, edge := range b.Graph.Edges(block) {
			b.liveness.enter(edge.To, register)
		}
	}
	return b.Fuel >= 0 && b.obeysConvention(block)
}

// obeysConvention reports whether a block leaves the function, if at all, in a way that the calling convention covers.
func (b *Body) obeysConvention(block *flow.Block) bool {
	return block.Exit != flow.Unresolved && !(block.Exit == flow.RunsOn && b.runsOff[b.Graph.Instructions[block.Last].Address]) &&
		(block.Exit != flow.TailCall || b.files.IsCallee(b.Graph.Instructions[block.Last].Target))
}
