package lift

import (
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/unwind"
)

// connectBlocks gives each block its terminator and its edges.
func connectBlocks(s subject) {
	g := s.Graph
	for i := range s.Blocks {
		b, old := &s.Blocks[i], &g.Blocks[i]
		b.IsPrefixed = len(g.Doubts) > 0 && i > 0 && ir.SkipsPrefix(g, &g.Blocks[i-1])
		switch last := &g.Instructions[b.Last]; {
		case last.Flow == isa.Jump:
			b.End = ir.Jump
		case last.Flow == isa.Branch:
			b.End = ir.Branch
		case last.Flow.Continues() || last.Marks.Has(isa.Resumes) && old.Exit != flow.Traps:
			b.End = ir.Continue
		case last.Flow == isa.Trap:
			b.End = ir.Trap
		case old.Dispatch >= 0:
			b.End, b.Table = ir.Dispatch, old.Dispatch
		}
		if b.End == ir.Jump || b.End == ir.Branch {
			b.Taken.To, b.Taken.Address, b.Taken.Frame = takenWay(s, old)
		}
		if b.End == ir.Continue || b.End == ir.Trap || b.End == ir.Branch {
			b.Next.To, b.Next.Address, b.Next.Frame = nextWay(s, old)
		}
	}
}

// takenEdge returns the block to which a block's jump or branch leads, or ir.None.
func takenEdge(g *flow.Graph, block *flow.Block) int32 {
	for _, edge := range g.Edges(block) {
		if edge.Kind == flow.Taken || edge.Kind == flow.Jump {
			return edge.To
		}
	}
	return ir.None
}

// takenWay returns the fields of the edge for the jump or the branch that ends a block.
func takenWay(s subject, block *flow.Block) (to int32, address, frame uint64) {
	if to := takenEdge(s.Graph, block); to != ir.None {
		return to, 0, s.Graph.Blocks[to].Start
	}
	last := &s.Graph.Instructions[block.Last]
	e := exitTo(s, last.Target, last.Address)
	return e.To, e.Address, e.Frame
}

// exitTo returns the edge from an instruction to an address that is not in the function.
func exitTo(s subject, target, from uint64) ir.Edge {
	if s.Holds(target-1) && s.in.Code.IsVacant(target) {
		return ir.Edge{To: ir.PastEnd, Address: runsInto(s, target, from), Frame: from}
	}
	return ir.Edge{To: ir.Outside, Address: target, Frame: from}
}

// nextWay returns the fields of the edge past a block's last instruction. That the graph has no such edge is only a belief:
// a call may return after all, as through a retpoline, and a signal handler may step over a trap.
// So the new code still leads to what followed, unless the unwinding state rules that out.
func nextWay(s subject, block *flow.Block) (to int32, address, frame uint64) {
	for _, edge := range s.Graph.Edges(block) {
		if edge.Kind == flow.FallThrough {
			return edge.To, 0, s.Graph.Blocks[edge.To].Start
		}
	}
	last := s.Graph.Instructions[block.Last].Address
	if block.Exit != flow.NoReturn && block.Exit != flow.Traps {
		if next := s.in.NextPart(block.End); s.in.Code.HasFrame(next) && !s.Holds(next) {
			return ir.Outside, block.End, last
		}
	} else if next := pastNops(s, block.End); s.Holds(next) {
		after := s.BlockAt(next)
		if after > 0 && !s.Graph.Blocks[after].Roles.Has(flow.LandingPad) && isSameFrame(&s.Frames, last, next) {
			return after, 0, last
		}
	} else if s.Frames.HasFrameAt(last) {
		return ir.PastEnd, 0, last
	}
	return ir.PastEnd, runsInto(s, block.End, last), last
}

// runsInto returns the function that control would run into from an address, or 0.
// If the return address is signed at the instruction that it comes from, it could only crash there.
func runsInto(s subject, address, from uint64) uint64 {
	if row := s.Frames.RowAt(from); row != ir.None && s.Frames.Rows[row].Signing != unwind.Unsigned {
		return 0
	}
	if next := pastNops(s, address); s.in.Code.Starting(next) != ir.None && !s.Holds(next) {
		return next
	}
	return 0
}

// pastNops returns the first address from one on that starts a block or a function, or holds something other than a no-op.
func pastNops(s subject, address uint64) uint64 {
	const longestInstruction = 16
	for s.BlockAt(address) == ir.None && s.in.Code.Starting(address) == ir.None {
		text := s.in.Code.Bytes(flow.Range{Start: address, End: address + longestInstruction})
		if len(text) == 0 {
			break
		}
		in := s.in.Machine.Decode(text, address)
		if in.Flow != isa.Next || !in.Marks.Has(isa.Padding) {
			break
		}
		address += uint64(in.Len)
	}
	return address
}

func isSameFrame(frames *ir.Frames, x, y uint64) bool {
	i, k := frames.RowAt(x), frames.RowAt(y)
	if i == k || i == ir.None || k == ir.None {
		return i == k
	}
	return frames.Rows[i].CFA == frames.Rows[k].CFA && frames.Rows[i].Signing == frames.Rows[k].Signing
}
