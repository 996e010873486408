package asm

import (
	"math"

	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

func (l *listing) resetTables(f *ir.Function) {
	l.cases = l.cases[:0]
	for i := range f.Tables {
		cases := make([]tableCase, len(f.Tables[i].Cases))
		for k := range cases {
			cases[k].label = f.Tables[i].Cases[k].To
		}
		l.cases = append(l.cases, cases)
	}
}

// dispatcherOfAnchor returns the block after which a table's anchor lies, or ir.None if it has no such anchor.
func dispatcherOfAnchor(f *ir.Function, t *ir.Table) int32 {
	if t.Base != ir.OwnAnchor {
		return ir.None
	}
	return f.Anchors[t.BaseAddend].After
}

// emitDispatch follows a jump through a table with what its cases need.
func (e *emitter) emitDispatch(block, next int32) {
	index := e.f.Blocks[block].Table
	t := &e.f.Tables[index]
	if after := dispatcherOfAnchor(e.f, t); after == block {
		e.emitAnchor(block, t.BaseAddend, next)
	} else if after == ir.None && t.Dispatcher == block {
		e.labelCases(int(index))
	}
}

// labelCases gives each case of a table its label: that of its block, or that of a stub
// if it has inserted code, leaves the function or is out of an entry's reach.
func (e *emitter) labelCases(table int) {
	for i := range e.cases[table] {
		c, state := &e.f.Tables[table].Cases[i], &e.cases[table][i]
		if state.label = c.To; c.To < 0 || len(c.Code) > 0 || state.isFar {
			state.label = e.addStub(c.Edge, c.NeedsPad)
		}
	}
}

// emitAnchor emits an anchor that follows its dispatcher, and around it the stubs of all the tables that are measured from it.
func (e *emitter) emitAnchor(dispatcher int32, anchor uint64, next int32) {
	first, reachAhead := len(e.stubs), math.MaxInt
	for i := e.f.Blocks[dispatcher].Table; int(i) < len(e.f.Tables); i++ {
		if t := &e.f.Tables[i]; t.Base == ir.OwnAnchor && t.BaseAddend == anchor {
			if e.labelCases(int(i)); t.IsSigned && t.EntrySize == 1 {
				reachAhead = min(reachAhead, 128<<t.Scale)
			}
		}
	}
	near, size := append([]stub(nil), e.stubs[first:]...), int(e.in.Jump.Short)
	e.stubs = e.stubs[:first]
	for i := range near {
		s := &near[i]
		// Inserted code would push other stubs out of reach, so it goes to the end of the fragment, and this stub only jumps there.
		if len(s.edge.Code) > 0 {
			s.edge = ir.Edge{To: e.addStub(s.edge, false), Frame: s.edge.Frame}
		}
		if s.needsPad {
			size = int(e.in.Jump.Short) + len(e.in.Idioms.JumpPad)
		}
	}
	behind := max(len(near)-reachAhead/size, 0)
	for _, s := range near[:behind] {
		e.emitStub(s)
	}
	e.bind(e.labelOf(ir.OwnAnchor, anchor))
	for _, s := range near[behind:] {
		e.emitStub(s)
	}
	if len(near) == 0 && next == ir.None { // the anchor needs an instruction to lie at
		e.emitIdiom(e.in.Idioms.Trap, e.f.Graph.Instructions[e.f.Blocks[dispatcher].Last].Address)
	}
}

// tablesFit reports whether each entry that is measured from the code reaches its case.
// It marks the cases that are out of reach, or with markAll every case, so that they get stubs beside their anchor.
func tablesFit(f *ir.Function, l *listing, markAll bool) bool {
	fit := true
	for i := range f.Tables {
		t := &f.Tables[i]
		hasStubs := dispatcherOfAnchor(f, t) != ir.None
		if isWide := t.EntrySize >= 4 && (t.IsSigned || !hasStubs); isWide || !t.IsMeasuredFromCode() {
			continue
		}
		base := l.labelOf(t.Base, t.BaseAddend)
		for _, entry := range t.Entries {
			if entry == ir.None {
				continue
			}
			c := &l.cases[i][entry]
			distance := int64(l.positionOf(c.label)) - int64(l.positionOf(base))
			reaches := l.labels[c.label].fragment == l.labels[base].fragment && t.Fits(distance)
			fit, c.isFar = fit && reaches, c.isFar || hasStubs && (!reaches || markAll)
		}
	}
	return fit
}

// encodeTables turns the labels of tables into positions. The entries of a table of pointers that is
// written in place are slots too, since they may have dynamic relocations.
func encodeTables(f *ir.Function, l *listing) (tables []Table, slots []Slot) {
	for i := range f.Tables {
		t := Table{f.Tables[i].TableFormat, f.Tables[i].Entries}
		for k, entry := range t.Targets {
			if entry == ir.None {
				continue
			}
			position := l.positionOf(l.cases[i][entry].label)
			if t.Targets[k] = int32(position); t.HoldsAddresses() && !t.IsCopy {
				slots = append(slots, Slot{t.Address + uint64(k)*uint64(t.EntrySize), position})
			}
		}
		if t.IsMeasuredFromCode() {
			t.Base, t.BaseAddend = ir.OwnCode, uint64(l.positionOf(l.labelOf(t.Base, t.BaseAddend)))
		}
		tables = append(tables, t)
	}
	for _, label := range f.Labels {
		slots = append(slots, Slot{label.Word, l.positionOf(label.Block)})
	}
	return tables, slots
}
