package rewrite

import (
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

// path is one way out of a block.
type path struct {
	destination
	// old is an address in the input that has the unwinding state of the way.
	old uint64
	// block, place and index select the inserts.
	block, index int32
	place        Place
}

// stub is a path that is laid out at the end of a fragment.
type stub struct {
	node int32
	path
	// isPad means that an indirect jump leads to it.
	isPad bool
}

// pathBy returns the way along a block's edge of one of some kinds.
func (b *builder) pathBy(block int32, kind, other flow.EdgeKind) (path, bool) {
	for i, edge := range b.g.Edges(&b.g.Blocks[block]) {
		if edge.Kind == kind || edge.Kind == other {
			return b.pathTo(edge.To, block, int32(i)), true
		}
	}
	return path{}, false
}

func (b *builder) pathTo(to, block, edge int32) path {
	return path{destination{node: to}, b.g.Blocks[to].Start, block, edge, OnEdge}
}

// taken returns the way of the jump or branch that ends a block.
func (b *builder) taken(block int32) path {
	if p, ok := b.pathBy(block, flow.Taken, flow.Jump); ok {
		return p
	}
	last := &b.g.Instructions[b.g.Blocks[block].Last]
	return path{b.beyond(last.Target), last.Address, block, 0, OnExit}
}

// beyond returns the destination for an address that is not in the function.
func (b *builder) beyond(address uint64) destination {
	if b.holds(address-1) && b.code.IsVacant(address) {
		return destination{nowhere, address}
	}
	return destination{outside, address}
}

// continuation returns the way past a block's last instruction. Where the graph has none, that is only a belief, which
// a retpoline or hand-written code may belie. So the way still leads to what followed, unless the unwinding state rules that out.
func (b *builder) continuation(index int32) path {
	if p, ok := b.pathBy(index, flow.FallThrough, flow.FallThrough); ok {
		return p
	}
	block := &b.g.Blocks[index]
	p := path{destination{nowhere, block.End}, b.g.Instructions[block.Last].Address, index, none, OnEdge}
	if block.Exit != flow.NoReturn {
		if next := b.nextPart(block.End); b.code.HasFrame(next) && !b.holds(next) {
			p.node = outside
		}
		return p
	}
	if next := b.pastNops(block.End); b.holds(next) {
		if after := b.blockAt(next); after > 0 && !b.g.Blocks[after].Roles.Has(flow.LandingPad) && b.sameFrame(p.old, next) {
			p.node = after
		}
	} else if row := b.rowAt(p.old); row != none && b.rows[row].CFA != b.body.cie.Initial.CFA {
		p.address = 0
	}
	return p
}

// pastNops returns the first address from one on that starts a block or a function, or is no no-op.
func (b *builder) pastNops(address uint64) uint64 {
	for b.blockAt(address) < 0 && b.code.Starting(address) == none {
		text := b.code.Bytes(flow.Range{Start: address, End: address + lineSize})
		if len(text) == 0 {
			break
		}
		in := b.encoder.Decode(text, address)
		if in.Flow != isa.Next || !in.Marks.Has(isa.Padding) {
			break
		}
		address += uint64(in.Len)
	}
	return address
}

// runOn returns the function that control would run into from the end of this one's code, or else nowhere.
// With a signed return address it could only crash there.
func (b *builder) runOn(p path) destination {
	if row := b.rowAt(p.old); p.address != 0 && (row == none || b.rows[row].Signing == unwind.Unsigned) {
		if next := b.pastNops(p.address); b.code.Starting(next) != none && !b.holds(next) {
			return destination{outside, next}
		}
	}
	return p.destination
}

// follow emits a path in line.
func (b *builder) follow(p path, next int32) {
	b.emitInserts(b.insertsAt(p.block, p.place, p.index), p.old)
	if p.node == nowhere {
		p.destination = b.runOn(p)
	}
	if p.node == nowhere {
		b.addIdiom(b.idioms.Trap, p.old)
	} else if p.node == outside || p.node != next {
		b.add(item{kind: branch, old: p.old, forms: b.jumpForms, target: p.destination}, nil)
	}
}

func (b *builder) emitBranch(block, next int32) {
	last := &b.g.Instructions[b.g.Blocks[block].Last]
	code := b.bytesAt(last.Address)[:last.Len]
	it := item{kind: branch, old: last.Address, oldSize: uint32(last.Len), forms: b.encoder.Forms(code)}
	taken, other := b.taken(block), b.continuation(block)
	if it.inverted = it.forms.Invertible && b.isBetterInLine(taken.node, other.node, next); it.inverted {
		taken, other = other, taken
	}
	it.target = b.reach(taken, it.forms)
	b.add(it, code)
	b.follow(other, next)
}

// isBetterInLine reports whether a branch's target should follow it, and its other successor become its target.
func (b *builder) isBetterInLine(taken, other, next int32) bool {
	switch counts := b.plan.Counts; {
	case taken < 0 || other < 0 || other == next:
		return false
	case taken == next:
		return true
	default:
		return len(counts) > 0 && counts[other] > counts[taken]
	}
}

// reach returns what a conditional branch aims at to take a path. Where the long form would make the
// path that stays in line a taken one, a branch to the other fragment goes through a stub.
func (b *builder) reach(p path, forms isa.Forms) destination {
	if p.node == nowhere || len(b.insertsAt(p.block, p.place, p.index)) > 0 {
		return destination{node: b.addStub(p, false)}
	}
	if p.node < 0 || forms.Aim == 0 || b.nodes[p.node].fragment == b.current {
		return p.destination
	}
	if b.nodes[p.node].via == 0 {
		via := b.addStub(p, false)
		b.nodes[p.node].via = via
	}
	return destination{node: b.nodes[p.node].via}
}

func (b *builder) addStub(p path, isPad bool) int32 {
	b.stubs = append(b.stubs, stub{b.newNode(), p, isPad})
	return b.stubs[len(b.stubs)-1].node
}

func (b *builder) emitStub(s stub) {
	if b.mark(s.node); s.isPad {
		b.addIdiom(b.idioms.JumpPad, s.old)
	}
	b.follow(s.path, outside)
}
