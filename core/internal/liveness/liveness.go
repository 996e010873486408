// Package liveness says whether a function still needs the value of a register, or of the flags, at some instruction.
//
// It answers one question at a time, by a search forwards, since most are answered within a few instructions.
package liveness

import (
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Rules are what the graph does not tell about a function.
type Rules interface {
	// Need says what the instruction with an index does with a register. For a call, that includes what the callee does.
	Need(instruction int32, register isa.Register) isa.Need
	// IsLiveOnExit reports whether a register may be read after control has left the function from a block.
	IsLiveOnExit(block *flow.Block, register isa.Register) bool
}

// Analysis answers for one function at a time, and reuses its memory. It is for one thread.
//
// Its nodes are the blocks and then the jump tables, whose edges many blocks may share.
type Analysis struct {
	graph *flow.Graph
	rules Rules
	// dead has a bit for each register that is known to be dead on entering a node, or that the present search assumes to be.
	dead []uint64
	// entered lists the nodes of the present search.
	entered []int32
}

// Reset starts on another function.
func (a *Analysis) Reset(g *flow.Graph, rules Rules) { a.graph, a.rules, a.dead = g, rules, a.dead[:0] }

// IsDead reports whether no path from an instruction of a block reads a register before it overwrites it.
// It takes one unit of fuel for each instruction that it reads. If that runs out, the register counts as live.
func (a *Analysis) IsDead(register isa.Register, block, instruction int32, fuel *int) bool {
	blocks := a.graph.Blocks
	a.entered = a.entered[:0]
	isDead := a.search(register, &blocks[block], instruction, fuel)
	for next := 0; isDead && next < len(a.entered); next++ {
		if node := a.entered[next]; int(node) < len(blocks) {
			isDead = a.search(register, &blocks[node], blocks[node].First, fuel)
		}
	}
	if !isDead {
		for _, node := range a.entered {
			a.dead[node] &^= 1 << register
		}
	}
	return isDead
}

// search reports whether the rest of a block does not read a register. If the value outlasts the block, its successors are entered.
func (a *Analysis) search(register isa.Register, block *flow.Block, from int32, fuel *int) bool {
	for i := from; i <= block.Last; i++ {
		if *fuel--; *fuel < 0 {
			return false
		} else if need := a.rules.Need(i, register); need != isa.Ignores {
			return need == isa.Overwrites
		}
	}
	if block.Dispatch == flow.NoDispatch || a.enter(int32(len(a.graph.Blocks))+block.Dispatch-flow.AnyLabel, register) {
		for _, edge := range a.graph.Edges(block) {
			a.enter(edge.To, register)
		}
	}
	return !a.rules.IsLiveOnExit(block, register)
}

// enter adds a node to the search, unless the register is known or assumed to be dead there.
func (a *Analysis) enter(node int32, register isa.Register) bool {
	if len(a.dead) == 0 {
		a.dead = append(a.dead, make([]uint64, len(a.graph.Blocks)+len(a.graph.Tables)-flow.AnyLabel)...)
	}
	if a.dead[node]>>register&1 != 0 {
		return false
	}
	a.dead[node], a.entered = a.dead[node]|1<<register, append(a.entered, node)
	return true
}
