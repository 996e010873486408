package flow

import (
	"slices"

	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/work"
)

func (b *Builder) formBlocks() {
	b.cutBlocks()
	b.addEdges()
	b.markUnreachable()
	b.doubtExits()
}

func (b *Builder) cutBlocks() {
	fallenInto := false
	for i := int32(0); int(i) < len(b.links); i++ {
		if !fallenInto && !b.links[i].leader && b.Instructions[i].Marks.Has(isa.Padding) {
			continue
		}
		first := i
		for !b.endsBlock(i) {
			i++
		}
		b.links[first].block, fallenInto = int32(len(b.Blocks)), !b.links[i].stops
		b.Blocks = append(b.Blocks, Block{
			Range: Range{b.Instructions[first].Address, b.Instructions[i].End()}, First: first, Last: i,
			Dispatch: NoDispatch, Exit: b.links[i].exit, Roles: b.links[first].roles | Unreachable,
		})
	}
}

func (b *Builder) endsBlock(i int32) bool {
	l := &b.links[i]
	return l.stops || l.pad != none || b.Instructions[i].Flow > isa.IndirectCall || b.links[i+1].leader
}

func (b *Builder) addEdges() {
	dispatches := b.addDispatchEdges()
	for i := range b.Blocks {
		block := &b.Blocks[i]
		l, flow := &b.links[block.Last], b.Instructions[block.Last].Flow
		if flow == isa.IndirectJump && l.to != NoDispatch {
			block.Dispatch = l.to
			block.edges, block.edgesEnd = dispatches[l.to-AnyLabel], dispatches[l.to-AnyLabel+1]
			continue
		}
		block.edges = uint32(len(b.edges))
		if !l.stops {
			b.edges = append(b.edges, Edge{int32(i + 1), FallThrough})
		}
		if l.to != none && flow == isa.Jump {
			b.edges = append(b.edges, Edge{b.links[l.to].block, Jump})
		} else if l.to != none {
			b.edges = append(b.edges, Edge{b.links[l.to].block, Taken})
		}
		if l.pad != none {
			b.edges = append(b.edges, Edge{b.links[l.pad].block, Exception})
		}
		block.edgesEnd = uint32(len(b.edges))
	}
}

// addDispatchEdges stores the edges of each dispatch once, however many jumps
// use it. Those of dispatch d start at the result's index d-AnyLabel.
func (b *Builder) addDispatchEdges() (starts []uint32) {
	if len(b.Tables)+len(b.Labels) == 0 {
		return nil
	}
	add := func(kind EdgeKind, targets ...uint64) {
		first := len(b.edges)
		for _, target := range targets {
			if i := b.find(target); i != none {
				b.edges = append(b.edges, Edge{b.links[i].block, kind})
			}
		}
		slices.SortFunc(b.edges[first:], func(x, y Edge) int { return int(x.To - y.To) })
		b.edges = b.edges[:first+len(slices.Compact(b.edges[first:]))]
		starts = append(starts, uint32(first))
	}
	labels := make([]uint64, len(b.Labels))
	for i, label := range b.Labels {
		labels[i] = label.Address
	}
	add(Goto, labels...)
	add(Goto) // NoDispatch
	for i := range b.Tables {
		if t := &b.Tables[i]; t.HoldsLabels {
			add(Goto, t.Targets...)
		} else {
			add(Case, t.Targets...)
		}
	}
	return append(starts, uint32(len(b.edges)))
}

func (b *Builder) markUnreachable() {
	pending := b.pending[:0]
	reach := func(i int32) {
		if block := &b.Blocks[i]; block.Roles.Has(Unreachable) {
			block.Roles &^= Unreachable
			pending = append(pending, i)
		}
	}
	for i := range b.Blocks {
		if b.Blocks[i].Roles.Has(Entry) {
			reach(int32(i))
		}
	}
	followed := cleared(b.followed, len(b.Tables)-AnyLabel)
	for len(pending) > 0 {
		block := &b.Blocks[pending[len(pending)-1]]
		pending = pending[:len(pending)-1]
		if followed[block.Dispatch-AnyLabel] {
			continue
		}
		followed[block.Dispatch-AnyLabel] = block.Dispatch != NoDispatch
		for _, edge := range b.Edges(block) {
			reach(edge.To)
		}
	}
	b.pending, b.followed = pending, followed
}

// doubtExits records what is wrong with the ends of blocks. Nothing is wrong with code that never runs.
func (b *Builder) doubtExits() {
	b.Doubts = slices.DeleteFunc(b.Doubts, func(d Doubt) bool {
		if d.Reason != IntoInstruction && d.Reason != IntoData {
			return false
		}
		i := b.find(d.At)
		return i != none && !b.IsReached(int(i))
	})
	for i := range b.Blocks {
		block := &b.Blocks[i]
		last := &b.Instructions[block.Last]
		if block.Exit == IndirectTailCall && last.Use == isa.NoField && b.solver.mayBeSwitch(block.Last) && b.hasStrayCode() {
			block.Exit = Unresolved
		}
		switch {
		case block.Exit == Unresolved:
			b.doubt(UnresolvedJump, last.Address, 0)
		case block.Roles.Has(Unreachable):
		case last.Flow == isa.Invalid:
			b.doubt(InvalidInstruction, last.Address, 0)
		case block.Exit == RunsOn && b.EndsInCall(block) && !b.callsAndGoesOn(last):
			block.Exit = NoReturn
		case (block.Exit == RunsOn || last.Flow == isa.Branch && b.links[block.Last].stops) && !b.endsForGood(last):
			b.doubt(RunsOffEnd, last.Address, last.End())
		}
	}
	if !slices.ContainsFunc(b.Doubts, func(d Doubt) bool { return d.Reason != OverPrefix }) && b.hasGuessedDispatch() && b.hasStrayCode() {
		b.doubt(StrayCode, b.Blocks[b.solver.stray].Start, 0)
	}
}

// hasGuessedDispatch reports whether a jump may have more targets than were found.
func (b *Builder) hasGuessedDispatch() bool {
	return slices.ContainsFunc(b.solver.jumps, func(j jump) bool { return j.toLabels }) ||
		slices.ContainsFunc(b.Tables, func(t Table) bool { return t.SizedBy == ByContents })
}

// endsForGood reports whether code that runs off its end is what __builtin_unreachable leaves. That has a frame, which
// the next function does not take over. Hand-written code that runs on has no frame, or shares it with what follows.
func (b *Builder) endsForGood(last *Instruction) bool {
	next, _ := b.code.At(last.End())
	isColdOrVacant := next != nil && next.Entry() != last.End() || b.code.IsVacant(last.End())
	return b.code.HasFrame(last.Address) && (isColdOrVacant || next != nil && !b.code.HasFrame(last.End()))
}

// HasFrame reports whether the CFI has the stack in use at an address.
func (c *Code) HasFrame(address uint64) bool {
	fde := c.FDE(address)
	if fde == nil {
		return false
	}
	c.File.Env.Meter.Spend(work.DecodeCost * len(fde.Instructions()))
	var rows unwind.Rows
	rows.Reset(fde)
	row := rows.At(address)
	return row != nil && row.CFA != fde.CIE.Initial.CFA
}

// hasStrayCode reports whether there is unreachable code that could be the case of a switch which was not
// recognised. What follows a call that does not return, or is no more than a trap or a jump, is merely dead.
func (b *Builder) hasStrayCode() bool {
	if b.solver.stray == 0 {
		b.solver.stray = -1
		for i := 1; i < len(b.Blocks); i++ {
			block, before := &b.Blocks[i], &b.Blocks[i-1]
			if block.Roles == Unreachable && !before.Roles.Has(Unreachable) && before.Exit != NoReturn && block.Exit != Traps {
				b.solver.stray = i
				break
			}
		}
	}
	return b.solver.stray > 0
}
