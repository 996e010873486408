package asm

import (
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// stub is an edge that gets code of its own, away from the block that it leaves.
type stub struct {
	label int32
	edge  ir.Edge
	// needsPad means that an indirect jump leads to it.
	needsPad bool
}

// emitEdge emits an edge in line: its inserted code and, unless its target comes next, a jump.
func (e *emitter) emitEdge(edge *ir.Edge, next int32) {
	e.emitSnippets(edge.Code, edge.Frame)
	if edge.To == ir.PastEnd && edge.Address == 0 {
		e.emitIdiom(e.in.Idioms.Trap, edge.Frame)
	} else if edge.To < 0 || edge.To != next {
		e.add(item{kind: branch, old: edge.Frame, forms: e.in.Jump, target: destination{edge.To, edge.Address}}, nil)
	}
}

func (e *emitter) emitBranch(b *ir.Block, next int32) {
	last := &e.f.Graph.Instructions[b.Last]
	code := e.f.BytesAt(last.Address)[:last.Len]
	it := item{kind: branch, old: last.Address, oldSize: uint32(last.Len), forms: e.in.Machine.Forms(code)}
	taken, other := &b.Taken, &b.Next
	if it.isInverted = it.forms.Invertible && e.isBetterInverted(taken.To, other.To, next); it.isInverted {
		taken, other = other, taken
	}
	it.target = e.branchTarget(taken, it.forms)
	e.add(it, code)
	e.emitEdge(other, next)
}

// isBetterInverted reports whether a branch's two successors should change places: so that the one
// which comes next needs no jump or, if neither does, so that the hotter one takes only one.
func (e *emitter) isBetterInverted(taken, other, next int32) bool {
	switch {
	case taken < 0 || other < 0 || other == next:
		return false
	case taken == next:
		return true
	}
	return e.f.HasCounts && e.f.Blocks[other].Count > e.f.Blocks[taken].Count
}

// branchTarget returns what a conditional branch leads to in order to take an edge. On some machines the long form of a branch
// is its opposite over a jump, which would make the usual path a taken one. There, a branch to the other fragment goes through a stub.
func (e *emitter) branchTarget(edge *ir.Edge, forms isa.Forms) destination {
	if edge.To == ir.PastEnd || len(edge.Code) > 0 {
		return destination{label: e.addStub(*edge, false)}
	} else if edge.To < 0 || forms.Aim == 0 || e.labels[edge.To].fragment == e.fragment {
		return destination{edge.To, edge.Address}
	}
	if e.labels[edge.To].stub == 0 {
		label := e.addStub(*edge, false)
		e.labels[edge.To].stub = label
	}
	return destination{label: e.labels[edge.To].stub}
}

// addStub queues a stub for the end of the fragment, and returns its label.
func (e *emitter) addStub(edge ir.Edge, needsPad bool) int32 {
	e.stubs = append(e.stubs, stub{e.newLabel(), edge, needsPad})
	return e.stubs[len(e.stubs)-1].label
}

func (e *emitter) emitStub(s stub) {
	if e.bind(s.label); s.needsPad {
		e.emitIdiom(e.in.Idioms.JumpPad, s.edge.Frame)
	}
	e.emitEdge(&s.edge, ir.None)
}

// addLandingPadStubs gives a fragment a stub for each landing pad that it uses and that lies in the other one. Its exception table then
// needs no explicit base, which only some personality routines read. A pad at the very start needs one too: an offset of 0 means no pad.
func (e *emitter) addLandingPadStubs(blocks []int32) {
	f := e.f
	if e.landingPadStubs[e.fragment] = nil; f.Frames.Handlers == nil || f.Cold == 0 || e.in.Program.ReadsPadBase(f.Frames.CIE) {
		return
	}
	stubs := map[int32]int32{}
	for _, block := range blocks {
		end := f.Graph.Instructions[f.Blocks[block].Last].End()
		for _, site := range f.Frames.CallSitesFrom(f.Start(block)) {
			if site.Start >= end {
				break
			} else if site.LandingPad == 0 {
				continue
			}
			if pad := f.BlockAt(site.LandingPad); stubs[pad] == 0 && (e.labels[pad].fragment != e.fragment || pad == blocks[0]) {
				stubs[pad] = e.addStub(f.EdgeTo(pad), f.StartsWithPad(pad, isa.JumpPad))
			}
		}
	}
	e.landingPadStubs[e.fragment] = stubs
}
