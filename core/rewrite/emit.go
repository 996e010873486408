package rewrite

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// emitter is the state of listing a function's items in their new order.
type emitter struct {
	items []item
	// text holds the bytes of the items, and of a branch its old form.
	text []byte
	// pending are fix-ups whose offsets are those in text.
	pending      []pendingFixup
	packedFixups fixups
	stubs        []stub
	// current is the fragment that is being listed, and firstCold the first item of the cold one.
	current   uint8
	firstCold int
	// insertsFrom[i] is the index in the sorted Plan.Inserts of the first for block i or a later one.
	insertsFrom  []int32
	spareInserts []Insert
}

type itemKind uint8

const (
	// copied is a run of the input's instructions, byte for byte but for fix-ups.
	copied itemKind = iota
	// made is any other fixed bytes.
	made
	branch
	// padding aligns the next item.
	padding
)

// item is a piece of new code.
type item struct {
	// old is the address in the input whose unwinding state the item has. oldSize bytes from there
	// are what it stands for: none, if it was added.
	old     uint64
	oldSize uint32
	// from and to bound its bytes in text.
	from, to uint32
	// position, size and gap, the no-ops before it, are set by relax.
	position, size uint32
	gap            uint8
	kind           itemKind
	inverted, long bool
	forms          isa.Forms
	target         destination
	sequence       *Sequence
}

// destination is a node, or else an address outside the function.
type destination struct {
	node    int32
	address uint64
}

const (
	outside = -1
	// nowhere is the place after the end of a function's code, which compilers use for what cannot happen.
	// The destination's address is that place, or 0 if control surely does not go on there.
	nowhere = -2
)

type pendingFixup struct {
	Fixup
	item int32
}

// emit lists the items of both fragments.
func (b *builder) emit() {
	b.items, b.text, b.pending = b.items[:0], b.text[:0], b.pending[:0]
	for i := range b.nodes {
		b.nodes[i].via = 0
	}
	order := b.plan.Order
	for fragment, blocks := range [...][]int32{order[:len(order)-b.plan.Cold], order[len(order)-b.plan.Cold:]} {
		b.current, b.firstCold, b.stubs = uint8(fragment), len(b.items), b.stubs[:0]
		for i, block := range blocks {
			next := int32(outside)
			if i+1 < len(blocks) {
				next = blocks[i+1]
			}
			if i > 0 && b.isWorthAligning(block, blocks[i-1]) {
				b.add(item{kind: padding, old: b.g.Blocks[block].Start}, nil)
			}
			b.emitBlock(block, next)
		}
		b.addPadStubs(blocks)
		for _, s := range b.stubs {
			b.emitStub(s)
		}
	}
}

// isWorthAligning picks the blocks that run often, and that the code before them hardly ever runs into.
func (b *builder) isWorthAligning(block, previous int32) bool {
	const rarely, often = 32, 64
	counts := b.plan.Counts
	return len(counts) > 0 && b.current == hot && counts[block]/rarely > counts[previous] && counts[block]/often > counts[0] && !b.isPrefixed(block)
}

func (b *builder) mark(node int32) {
	b.nodes[node].item, b.nodes[node].fragment = int32(len(b.items)), b.current
}

func (b *builder) add(it item, code []byte) {
	it.from = uint32(len(b.text))
	b.text = append(b.text, code...)
	it.to = uint32(len(b.text))
	b.items = append(b.items, it)
}

func (b *builder) addIdiom(code string, old uint64) { b.add(item{kind: made, old: old}, []byte(code)) }

// fix adds a fix-up, whose offset is that in the last item.
func (b *builder) fix(f Fixup) {
	b.pending = append(b.pending, pendingFixup{f, int32(len(b.items) - 1)})
}

func (b *builder) emitBlock(index, next int32) {
	block := &b.g.Blocks[index]
	first, end, last := block.First, block.Last+1, &b.g.Instructions[block.Last]
	hasPad := b.g.Instructions[first].Marks.Has(isa.CallPad | isa.JumpPad)
	if entry := b.insertsAt(index, OnEntry, 0); len(entry) > 0 {
		if hasPad {
			b.addIdiom(b.idioms.CallPad, block.Start)
		}
		b.emitInserts(entry, block.Start)
	}
	b.mark(index)
	if atStart := b.insertsAt(index, AtStart, 0); len(atStart) > 0 {
		old := block.Start
		if hasPad {
			b.emitInstructions(index, first, first+1)
			if first++; b.holds(b.g.Instructions[first-1].End()) {
				old = b.g.Instructions[first-1].End()
			}
		}
		b.emitInserts(atStart, old)
	}
	if last.Flow != isa.Jump && last.Flow != isa.Branch {
		b.emitInstructions(index, first, end)
		if last.Flow.Continues() || last.Marks.Has(isa.Resumes) && block.Exit != flow.Traps {
			b.follow(b.continuation(index), next)
		} else if block.Dispatch >= 0 {
			b.emitDispatch(index)
		}
		return
	}
	b.emitInstructions(index, first, block.Last)
	b.emitInserts(b.insertsAt(index, Before, block.Last), last.Address)
	if b.isPrefixed(index + 1) {
		b.copyRun(block.Last, end, false)
		return
	} else if last.Flow == isa.Branch {
		b.emitBranch(index, next)
		return
	}
	items := len(b.items)
	if b.follow(b.taken(index), next); len(b.items) > items {
		b.items[len(b.items)-1].old, b.items[len(b.items)-1].oldSize = last.Address, uint32(last.Len)
	}
}

// emitInstructions copies instructions of a block, in as few items as their changes allow.
func (b *builder) emitInstructions(block, first, end int32) {
	instructions, kept := b.g.Instructions, end
	for kept > first && end > b.g.Blocks[block].Last && b.isAlignment(&instructions[kept-1]) {
		kept--
	}
	redirects, inserts := b.redirectsFrom(first), b.insertsFor(block, Before, first)
	// The instructions from run on are still to be copied.
	run, isOpen := first, false
	for i := first; i < end; i++ {
		if len(inserts) > 0 && inserts[0].Index == i {
			b.copyRun(run, min(i, kept), isOpen)
			own := b.insertsAt(block, Before, i)
			b.emitInserts(own, instructions[i].Address)
			run, isOpen, inserts = i, false, inserts[len(own):]
		}
		own := 0
		for own < len(redirects) && redirects[own].instruction == i {
			own++
		}
		if own > 0 || instructions[i].Use != isa.NoField {
			isOpen = b.emitAimed(i, redirects[:own], b.copyRun(run, i, isOpen))
			run, redirects = i+1, redirects[own:]
		}
	}
	b.copyRun(run, kept, isOpen)
}

// isAlignment reports whether an instruction at the end of a block is a no-op that nothing needs.
func (b *builder) isAlignment(in *flow.Instruction) bool {
	if in.Flow != isa.Next || !in.Marks.Has(isa.Padding) {
		return false
	}
	_, isProbe := slices.BinarySearch(b.probes, in.Address)
	return !isProbe
}

// copyRun copies instructions, onto the last item if that is open, and reports whether one is open afterwards.
func (b *builder) copyRun(first, end int32, isOpen bool) bool {
	if first >= end {
		return isOpen
	}
	start := b.g.Instructions[first].Address
	size := uint32(b.g.Instructions[end-1].End() - start)
	if !isOpen {
		b.add(item{kind: copied, old: start}, nil)
	}
	it := &b.items[len(b.items)-1]
	b.text = append(b.text, b.bytesAt(start)[:size]...)
	it.to, it.oldSize = it.to+size, it.oldSize+size
	return true
}

// emitAimed emits an instruction that names an address, and reports whether it leaves a copied item open.
func (b *builder) emitAimed(i int32, redirects []redirect, isOpen bool) bool {
	in := &b.g.Instructions[i]
	aim, isNear := Fixup{Base: Input, Addend: in.Target}, false
	if in.Use == isa.Destination {
		aim.Base = callee
	} else if in.Use == isa.Address {
		aim.Base = pointer
	}
	for _, r := range redirects {
		if r.Field == Relative {
			if r.namesItself {
				b.mark(int32(r.Addend))
				isOpen = false
			}
			aim, isNear = r.Fixup, r.Base == ownCode && b.isNear(int32(r.Addend))
		}
	}
	if (in.Use == isa.Address || in.Use == isa.Memory) && in.Width < 32 && !isNear {
		var pair [8]byte
		if code, ok := b.encoder.AppendPaged(pair[:0], b.bytesAt(in.Address), in.Target); ok {
			b.add(item{kind: made, old: in.Address, oldSize: uint32(in.Len)}, code)
			b.fix(aim)
			aim.Offset, aim.Field = uint32(len(code)/2), Low
			b.fix(aim)
			return false
		}
	}
	b.copyRun(i, i+1, isOpen)
	offset := b.items[len(b.items)-1].oldSize - uint32(in.Len)
	if aim.Offset = offset; in.Use != isa.NoField && !b.isIdleCall(in) {
		b.fix(aim)
	}
	for _, r := range redirects {
		if r.Offset += offset; r.Field != Relative {
			b.fix(r.Fixup)
		}
	}
	return true
}

// isNear reports whether a node is surely within the megabyte that the shortest address field spans.
func (b *builder) isNear(node int32) bool {
	const smallFunction, fewInserts = 128 << 10, 8 << 10
	return b.nodes[node].fragment == b.current && b.g.Function.Size() < smallFunction && len(b.plan.Inserts) < fewInserts
}
