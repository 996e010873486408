package dwarf

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/work"
)

// Outline numbers the DIEs of some units in order, as rows. It keeps one mark
// for each block of rows, and so finds any row, parent or child with a short walk.
type Outline struct {
	// Damage has what ended the walk of any unit early.
	Damage []error

	blocks []block
	// firstBlock finds a unit's blocks.
	firstBlock map[*Unit]int
	rows       int
}

type block struct {
	unit   *Unit
	offset DIEOffset
	row    int
	count  int32
	// depth is that of the first row, and shallowest the least of all.
	depth, shallowest int32
	// outer is the nearest earlier block that has a shallower row, or -1.
	outer int32
}

const blockRows = 64

// NewOutline walks the units once.
func NewOutline(units []*Unit, env work.Env) *Outline {
	parts, damage := make([][]block, len(units)), make([]error, len(units))
	env.Each("indexing DWARF", len(units), func(_, i int) { parts[i], damage[i] = cutBlocks(units[i]) })
	o := &Outline{blocks: slices.Concat(parts...), firstBlock: make(map[*Unit]int, len(units))}
	o.Damage = slices.DeleteFunc(damage, func(err error) bool { return err == nil })
	for i := range o.blocks {
		b := &o.blocks[i]
		for b.outer = int32(i) - 1; b.outer >= 0 && o.blocks[b.outer].shallowest >= b.shallowest; {
			b.outer = o.blocks[b.outer].outer
		}
		if b.row, o.rows = o.rows, o.rows+int(b.count); b.depth == 0 {
			o.firstBlock[b.unit] = i
		}
	}
	return o
}

func cutBlocks(u *Unit) (blocks []block, err error) {
	w := u.Walk()
	for w.Next() {
		blocks = append(blocks, cutBlock(&w))
	}
	return blocks, w.Err()
}

func cutBlock(w *Walker) block {
	b := block{unit: w.Unit, offset: w.Offset, count: 1, depth: int32(w.Depth), shallowest: int32(w.Depth)}
	for ; b.count < blockRows && w.Next(); b.count++ {
		b.shallowest = min(b.shallowest, int32(w.Depth))
	}
	return b
}

// Len is the number of rows.
func (o *Outline) Len() int { return o.rows }

func (o *Outline) blockOf(row int) int {
	return sort.Search(len(o.blocks), func(i int) bool { return o.blocks[i].row > row }) - 1
}

// Each visits the rows from from up to to. The walker is at the row's DIE, and must not be moved.
func (o *Outline) Each(from, to int, visit func(row int, w *Walker)) {
	var w Walker
	for i := o.blockOf(from); from < to; i++ {
		b := &o.blocks[i]
		if w.Unit != b.unit {
			w = b.unit.WalkFrom(b.offset, int(b.depth))
		}
		for row := b.row; row < min(b.row+int(b.count), to) && w.Next(); row++ {
			if row >= from {
				visit(row, &w)
			}
		}
		from = b.row + int(b.count)
	}
}

// At returns the DIE of a row, and its depth.
func (o *Outline) At(row int) (d DIE, depth int) {
	o.Each(row, row+1, func(_ int, w *Walker) { d, depth = w.DIE, w.Depth })
	return d, depth
}

// Row returns the row of the DIE that covers an offset, or the root's for an offset in the header.
func (o *Outline) Row(u *Unit, offset DIEOffset) (row int, ok bool) {
	first, ok := o.firstBlock[u]
	if !ok {
		return 0, false
	}
	rest := o.blocks[first+1:]
	b := &o.blocks[first+sort.Search(len(rest), func(i int) bool { return rest[i].unit != u || rest[i].offset > offset })]
	row = b.row
	o.Each(b.row, b.row+int(b.count), func(at int, w *Walker) {
		if w.Offset <= offset {
			row = at
		}
	})
	return row, true
}

// Parent returns the row of a DIE's parent, or -1 for a root.
func (o *Outline) Parent(row int) (parent int) {
	_, depth := o.At(row)
	parent = -1
	for i := o.blockOf(row); depth > 0 && parent < 0; {
		if b := &o.blocks[i]; int(b.shallowest) >= depth {
			i = int(b.outer)
		} else {
			i--
			o.Each(b.row, min(b.row+int(b.count), row), func(at int, w *Walker) {
				if w.Depth < depth {
					parent = at
				}
			})
		}
	}
	return parent
}

// End returns the row after a DIE's descendants.
func (o *Outline) End(row int) int {
	_, depth := o.At(row)
	end := o.rows
	for i := o.blockOf(row); i < len(o.blocks) && end == o.rows; i++ {
		if b := &o.blocks[i]; int(b.shallowest) <= depth {
			o.Each(max(b.row, row+1), b.row+int(b.count), func(at int, w *Walker) {
				if w.Depth <= depth {
					end = min(end, at)
				}
			})
		}
	}
	return end
}

// AppendShallow appends the rows from from up to to that are no deeper than a depth.
func (o *Outline) AppendShallow(rows []uint32, from, to, depth int) []uint32 {
	for i := o.blockOf(from); from < to && i < len(o.blocks) && o.blocks[i].row < to; i++ {
		if b := &o.blocks[i]; int(b.shallowest) <= depth {
			o.Each(max(b.row, from), min(b.row+int(b.count), to), func(row int, w *Walker) {
				if w.Depth <= depth {
					rows = append(rows, uint32(row))
				}
			})
		}
	}
	return rows
}
