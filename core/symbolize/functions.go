package symbolize

import (
	"cmp"

	"github.com/elfwright/elfwright/core/dwarf"
)

// functions is a unit's functions and inlined calls that have code.
type functions struct {
	unit *dwarf.Unit
	// nodes is in file order, so that an inlined call comes after its caller and wins its addresses.
	nodes  []node
	spans  spans
	damage error
}

type node struct {
	offset dwarf.DIEOffset
	// parent is the node that encloses this one, or -1.
	parent int32
	depth  int32
}

// nodeFootprint is the memory of a node and of a typical share of the spans.
const nodeFootprint = 64

func (u *unit) readFunctions() *functions {
	f := &functions{unit: cmp.Or(u.SplitUnit(), u.Unit)}
	if f.unit.IsSkeleton() {
		f.damage = ErrNoSplitUnit
	}
	var c claims
	var ranges []dwarf.Range
	open := int32(-1)
	w := f.unit.Walk()
	for w.Next() {
		for open >= 0 && int(f.nodes[open].depth) >= w.Depth {
			open = f.nodes[open].parent
		}
		if w.Tag != dwarf.TagSubprogram && w.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		var err error
		ranges, err = w.Ranges(ranges[:0])
		if w.Tag == dwarf.TagSubprogram && u.isDiscarded(ranges) {
			w.SkipChildren()
		} else if len(ranges) > 0 {
			c.add(len(f.nodes), ranges...)
			f.nodes = append(f.nodes, node{w.Offset, open, int32(w.Depth)})
			open = int32(len(f.nodes) - 1)
		}
		f.damage = cmp.Or(f.damage, err)
	}
	u.File.Budget.Need("a unit's functions", uint64(len(f.nodes))*nodeFootprint)
	f.spans, f.damage = c.resolve(), cmp.Or(f.damage, w.Err())
	return f
}

// isDiscarded recognises a function that the linker has left at address 0, where firmware has another.
func (u *unit) isDiscarded(ranges []dwarf.Range) bool {
	return u.sizeAtZero != 0 && len(ranges) > 0 && ranges[0].Low == 0 && ranges[0].High != u.sizeAtZero
}
