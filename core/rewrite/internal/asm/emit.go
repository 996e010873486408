package asm

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// emitter lists a function's code in its new order.
type emitter struct {
	listing
	in *input.File
	f  *ir.Function
	// fragment is the one that is being listed, and stubs are to follow its blocks.
	fragment Fragment
	stubs    []stub
}

func (e *emitter) emit(f *ir.Function) {
	e.f, e.items, e.text, e.fixups = f, e.items[:0], e.text[:0], e.fixups[:0]
	e.labels = e.labels[:len(f.Blocks)+len(f.Anchors)]
	for i := range e.labels {
		e.labels[i].stub = 0
	}
	hot := len(f.Order) - f.Cold
	for fragment, blocks := range [...][]int32{f.Order[:hot], f.Order[hot:]} {
		e.fragment, e.firstCold, e.stubs = Fragment(fragment), len(e.items), e.stubs[:0]
		for i, block := range blocks {
			next := int32(ir.None)
			if i+1 < len(blocks) {
				next = blocks[i+1]
			}
			if i > 0 && e.isWorthAligning(block, blocks[i-1]) {
				e.add(item{kind: padding, old: f.Start(block)}, nil)
			}
			e.emitBlock(block, next)
		}
		e.addLandingPadStubs(blocks)
		for _, s := range e.stubs {
			e.emitStub(s)
		}
	}
}

// isWorthAligning picks the blocks that run often, and that the code before them hardly ever runs into.
func (e *emitter) isWorthAligning(block, previous int32) bool {
	const rarely, often = 32, 64
	blocks := e.f.Blocks
	if !e.alignsLoops || e.fragment != Hot || blocks[block].IsPrefixed {
		return false
	}
	return blocks[block].Count/rarely > blocks[previous].Count && blocks[block].Count/often > blocks[0].Count
}

// bind puts a label at the next item.
func (e *emitter) bind(label int32) {
	e.labels[label].item, e.labels[label].fragment = int32(len(e.items)), e.fragment
}

func (e *emitter) emitIdiom(code string, old uint64) {
	e.add(item{kind: added, old: old}, []byte(code))
}

func (e *emitter) emitSnippets(snippets []ir.Snippet, old uint64) {
	for _, s := range snippets {
		e.emitSnippet(s, old, 0)
	}
}

func (e *emitter) emitSnippet(s ir.Snippet, old uint64, oldSize uint8) {
	e.add(item{kind: added, old: old, oldSize: uint32(oldSize), sequence: s.Sequence}, s.Code)
	for _, f := range s.Fixups {
		f.Addend += s.Addend
		e.addFixup(f)
	}
}

func (e *emitter) emitBlock(index, next int32) {
	b := &e.f.Blocks[index]
	first, last := e.emitStart(index), &e.f.Graph.Instructions[b.Last]
	if b.End != ir.Jump && b.End != ir.Branch {
		e.emitInstructions(b, first, b.Last+1)
	} else {
		e.emitInstructions(b, first, b.Last)
		for i := range b.Edits {
			if edit := &b.Edits[i]; edit.Instruction == b.Last {
				e.emitSnippet(edit.Snippet, last.Address, 0)
			}
		}
	}
	switch {
	case b.End == ir.Continue:
		e.emitEdge(&b.Next, next)
	case b.End == ir.Trap:
		if b.Next.To >= 0 || b.Next.Address != 0 { // otherwise the edge would only be another trap
			e.emitEdge(&b.Next, next)
		}
	case b.End == ir.Dispatch:
		e.emitDispatch(index, next)
	case b.End == ir.Jump:
		items := len(e.items)
		if e.emitEdge(&b.Taken, next); len(e.items) > items {
			e.items[len(e.items)-1].old, e.items[len(e.items)-1].oldSize = last.Address, uint32(last.Len)
		}
	case e.f.SkipsPrefix(b):
		e.copyRun(b.Last, b.Last+1, false)
	case b.End == ir.Branch:
		e.emitBranch(b, next)
	}
}

// emitStart binds a block's label, and emits the code that was inserted at its start. A landing pad has to stay the
// first instruction, so it may be emitted here. The result is the first instruction that is still to be emitted.
func (e *emitter) emitStart(index int32) int32 {
	f, b := e.f, &e.f.Blocks[index]
	if len(b.AtStart) == 0 && (index != 0 || len(f.OnEntry) == 0) {
		e.bind(index)
		return b.First
	}
	first, old, hasPad := b.First, f.Start(index), f.StartsWithPad(index, isa.CallPad|isa.JumpPad)
	if index == 0 && len(f.OnEntry) > 0 {
		if hasPad {
			e.emitIdiom(e.in.Idioms.CallPad, old)
		}
		e.emitSnippets(f.OnEntry, old)
	}
	e.bind(index)
	if hasPad && len(b.AtStart) > 0 {
		e.emitInstructions(b, first, first+1)
		if afterPad := f.Graph.Instructions[first].End(); f.Holds(afterPad) {
			old = afterPad
		}
		first++
	}
	e.emitSnippets(b.AtStart, old)
	return first
}

// emitInstructions emits some instructions of a block, in as few items as their edits allow.
func (e *emitter) emitInstructions(b *ir.Block, first, end int32) {
	instructions, kept := e.f.Graph.Instructions, end
	for kept > first && end > b.Last && e.isAlignment(&instructions[kept-1]) {
		kept--
	}
	redirects, edits := e.f.RedirectsFrom(first), b.Edits
	for len(edits) > 0 && edits[0].Instruction < first {
		edits = edits[1:]
	}
	// The instructions from run on are still to be copied. isOpen means that they can be added to the last item.
	run, isOpen := first, false
	for i := first; i < end; i++ {
		in := &instructions[i]
		for ; len(edits) > 0 && edits[0].Instruction == i; edits = edits[1:] {
			e.copyRun(run, min(i, kept), isOpen)
			if run, isOpen = i, false; edits[0].Replaces {
				e.emitSnippet(edits[0].Snippet, in.Address, in.Len)
				run++
			} else {
				e.emitSnippet(edits[0].Snippet, in.Address, 0)
			}
		}
		own := 0
		for own < len(redirects) && redirects[own].Instruction == i {
			own++
		}
		if (own > 0 || in.Use != isa.NoField) && run <= i {
			isOpen = e.emitWithFixups(i, redirects[:own], e.copyRun(run, i, isOpen))
			run, redirects = i+1, redirects[own:]
		}
	}
	e.copyRun(run, kept, isOpen)
}

// isAlignment reports whether an instruction at the end of a block is a no-op that nothing needs.
func (e *emitter) isAlignment(in *flow.Instruction) bool {
	return in.Flow == isa.Next && in.Marks.Has(isa.Padding) && !slices.Contains(e.f.Probes, in.Address)
}

// copyRun copies instructions, onto the last item if that is open, and reports whether one is open afterwards.
func (e *emitter) copyRun(first, end int32, isOpen bool) bool {
	if first >= end {
		return isOpen
	}
	start := e.f.Graph.Instructions[first].Address
	size := uint32(e.f.Graph.Instructions[end-1].End() - start)
	if !isOpen {
		e.add(item{kind: copied, old: start}, nil)
	}
	it := &e.items[len(e.items)-1]
	e.text = append(e.text, e.f.BytesAt(start)[:size]...)
	it.to, it.oldSize = it.to+size, it.oldSize+size
	return true
}

// emitWithFixups emits an instruction that names an address, and reports whether it leaves a copied item open.
func (e *emitter) emitWithFixups(i int32, redirects []ir.Redirect, isOpen bool) bool {
	in := &e.f.Graph.Instructions[i]
	target, isNear := ir.Fixup{Base: ir.Input, Addend: in.Target}, false
	if in.Use == isa.Destination {
		target.Base = ir.Callee
	} else if in.Use == isa.Address {
		target.Base = ir.Pointer
	}
	for _, r := range redirects {
		if r.Field != ir.Relative {
			continue
		} else if r.IsAnchor {
			e.bind(e.labelOf(r.Base, r.Addend))
			isOpen = false
		}
		target, isNear = r.Fixup, r.Base >= ir.OwnBlock && e.isNear(e.labelOf(r.Base, r.Addend))
	}
	if isShort := (in.Use == isa.Address || in.Use == isa.Memory) && in.Width < 32; isShort && !isNear && e.emitPair(in, target) {
		return false
	}
	e.copyRun(i, i+1, isOpen)
	offset := e.items[len(e.items)-1].oldSize - uint32(in.Len)
	if target.Offset = offset; in.Use != isa.NoField && !e.f.IsIdleCall(in) {
		e.addFixup(target)
	}
	for _, r := range redirects {
		if r.Offset += offset; r.Field != ir.Relative {
			e.addFixup(r.Fixup)
		}
	}
	return true
}

// emitPair replaces an instruction with a short field by two that reach any address, if the machine has such a pair.
func (e *emitter) emitPair(in *flow.Instruction, target ir.Fixup) bool {
	var pair [8]byte
	code, ok := e.in.Machine.AppendPaged(pair[:0], e.f.BytesAt(in.Address), in.Target)
	if ok {
		e.add(item{kind: added, old: in.Address, oldSize: uint32(in.Len)}, code)
		e.addFixup(target)
		target.Offset, target.Field = uint32(len(code)/2), ir.Low
		e.addFixup(target)
	}
	return ok
}

// isNear reports whether a label is surely within the megabyte that the shortest address field spans.
func (e *emitter) isNear(label int32) bool {
	const smallFunction, fewSnippets = 128 << 10, 8 << 10
	return e.labels[label].fragment == e.fragment && e.f.Graph.Function.Size() < smallFunction && e.f.Snippets < fewSnippets
}
