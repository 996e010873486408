package walk

import (
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/compare/internal/operand"
	"github.com/elfwright/elfwright/core/compare/internal/tables"
	"github.com/elfwright/elfwright/core/flow"
)

// pair is an instruction of the original's graph, and the address of its counterpart.
type pair struct {
	index int32
	new   uint64
}

// edge is a reference inside the function, from which a run of paired instructions starts.
type edge struct {
	image.Reference
	// parent is the edge whose run found this one, or image.None.
	parent int32
	// jumps counts the edges just before it whose runs were nothing but a jump.
	jumps uint16
}

// mismatch is an edge whose run came to instructions that differ, at old and new.
type mismatch struct {
	edge     int32
	old, new uint64
}

// insertion is a sequence that only the output has.
type insertion struct {
	flow.Range
	// before is the original's instruction that follows it.
	before int32
	moves  []inserted.StackMove
}

// trail is all that a walk has found. Its lists only grow, so cutting them back undoes a run.
type trail struct {
	operand.Results
	tables     *tables.Tracker
	pairs      []pair
	edges      []edge
	mismatches []mismatch
	// stale holds the edges into the old copy of a moved function. They wait until the new copy has been walked.
	stale    []int32
	inserted []insertion
	// pages are the pairs that form the upper part of an address. completed lists the indexes in PageUses that have been checked.
	pages      []pair
	completed  []int32
	isComplete []bool
	// newOf is each instruction's first counterpart, or image.Unknown. duplicates holds any others.
	newOf      []uint64
	duplicates map[pair]bool
	// next is the first edge that has not been run.
	next int
	// undone counts the times that pairs have been dropped.
	undone int
}

// mark is a state to which undo returns. The zero value is the empty trail.
type mark struct {
	pairs, edges, open, mismatches, stale, faults, pages, completed, inserted int

	tables tables.Mark
}

func (t *trail) mark() mark {
	return mark{
		len(t.pairs), len(t.edges), len(t.Open), len(t.mismatches), len(t.stale), len(t.Faults),
		len(t.pages), len(t.completed), len(t.inserted), t.tables.Mark(),
	}
}

func (t *trail) undo(m mark) {
	t.dropPairs(m.pairs)
	for _, use := range t.completed[m.completed:] {
		t.isComplete[use] = false
	}
	t.tables.Undo(m.tables)
	t.edges, t.mismatches, t.stale, t.next = t.edges[:m.edges], t.mismatches[:m.mismatches], t.stale[:m.stale], min(t.next, m.edges)
	t.Open, t.Faults, t.inserted = t.Open[:m.open], t.Faults[:m.faults], t.inserted[:m.inserted]
	t.pages, t.completed = t.pages[:m.pages], t.completed[:m.completed]
}

func (t *trail) dropPairs(from int) {
	for _, p := range t.pairs[from:] {
		if t.newOf[p.index] == p.new {
			t.newOf[p.index] = image.Unknown
		} else {
			delete(t.duplicates, p)
		}
	}
	if from < len(t.pairs) {
		t.pairs, t.undone = t.pairs[:from], t.undone+1
	}
}

func (t *trail) isPaired(p pair) bool {
	first := t.newOf[p.index]
	return first == p.new || first != image.Unknown && t.duplicates[p]
}

func (t *trail) addPair(p pair) {
	if t.pairs = append(t.pairs, p); t.newOf[p.index] == image.Unknown {
		t.newOf[p.index] = p.new
	} else {
		t.duplicates[p] = true
	}
}

func (t *trail) addEdge(r image.Reference, parent int32) {
	t.edges = append(t.edges, edge{Reference: r, parent: parent})
}

// assume adds an edge that nothing in the output stands for.
func (t *trail) assume(old, now uint64) {
	t.addEdge(image.Reference{Old: old, New: now, At: now, Kind: image.BySymbol}, image.None)
}
