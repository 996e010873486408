package dwarf

import (
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Walker visits DIEs in file order, without allocating:
//
//	for w := unit.Walk(); w.Next(); { use(w.DIE, w.Depth, w.Values()) }
//
// It skips null entries, and passes over the attributes of an entry unless they are asked for.
type Walker struct {
	DIE
	// Depth is 0 for the entry at which the walk began.
	Depth int

	table *AbbrevTable
	data  []byte
	// pos is that of the current entry's values while pending, and else that of the next code.
	pos       int
	pending   bool
	nextDepth int
	// floor is the depth at which an entry no longer belongs to the walk.
	floor int
	// charged is the position up to which the meter has been charged. It is 0 in a walk of a whole unit, which is free because
	// it is not repeated.
	charged int
	values  []Value
	err     error
}

// Walk visits all the unit's entries.
func (u *Unit) Walk() Walker { return u.WalkFrom(u.First, 0) }

// Walk visits d and all its descendants.
func (d DIE) Walk() Walker {
	w := d.Unit.WalkFrom(d.Offset, 0)
	w.charged = w.pos
	return w
}

func (w *Walker) charge() {
	if w.charged != 0 {
		w.Unit.File.decoded(w.pos - w.charged)
		w.charged = w.pos
	}
}

// WalkFrom resumes a walk at an entry whose depth is known, so that several threads can share a unit.
func (u *Unit) WalkFrom(offset DIEOffset, depth int) Walker {
	return Walker{DIE: DIE{Unit: u}, table: u.Abbrevs(), data: u.data, pos: int(offset), nextDepth: depth, floor: -1}
}

// Next moves to the next entry, and reports whether there is one.
func (w *Walker) Next() bool {
	if w.pending {
		w.skipValues()
	}
	data, pos, depth := w.data, w.pos, w.nextDepth
	for depth > w.floor && pos < len(data) {
		code, next := uint64(data[pos]), pos+1
		if code >= 0x80 {
			if code, next = uleb(data, pos); next == unreadable {
				return w.fail(w.Unit.errorf(pos, "the abbreviation code runs past the end of the unit, %#x", len(data)))
			}
		}
		if code == 0 {
			pos, depth = next, depth-1
			continue
		}
		a := w.table.Lookup(code)
		if a == nil {
			return w.fail(w.Unit.badCode(pos, code))
		}
		w.Offset, w.Abbrev, w.Depth = DIEOffset(pos), a, depth
		if a.HasChildren {
			depth++
		}
		w.pos, w.pending, w.nextDepth, w.floor = next, true, depth, 0
		return true
	}
	w.pos, w.nextDepth = pos, depth
	w.charge()
	return false
}

func (w *Walker) fail(err error) bool {
	w.charge()
	w.err, w.data, w.pending = err, nil, false
	return false
}

func (w *Walker) skipValues() {
	end := w.pos + int(w.fixedSize)
	if w.fixedSize < 0 {
		end = w.Unit.skipValues(w.data, w.pos, w.Specs)
	}
	if uint(end) > uint(len(w.data)) {
		w.Values()
		return
	}
	w.pos, w.pending = end, false
}

// Values returns the current entry's readable attributes. The next call overwrites them.
func (w *Walker) Values() []Value {
	if !w.pending {
		return w.values
	}
	if cap(w.values) < len(w.Specs) {
		w.values = slices.Grow(w.values[:0], max(len(w.Specs), 16))
	}
	if uint16(w.fixedSize) < offsetVaries && len(w.data)-w.pos >= len(valueWindow{}) && w.Unit.Order == cursor.LittleEndian {
		w.values = w.values[:len(w.Specs)]
		readFixedValues((*valueWindow)(w.data[w.pos:]), w.Specs, w.values)
		w.pos, w.pending = w.pos+int(w.fixedSize), false
		return w.values
	}
	end, count := w.Unit.readValues(w.data, w.pos, w.Specs, w.values)
	w.values, w.pending = w.values[:count], false
	if end == unreadable {
		w.fail(w.badValue(count))
	} else {
		w.pos = end
	}
	return w.values
}

// SkipChildren makes Next pass over the current entry's descendants. It believes a DW_AT_sibling that points forward.
func (w *Walker) SkipChildren() {
	if w.nextDepth == w.Depth {
		return
	}
	if w.HasSibling {
		v, _ := w.Find(AttrSibling)
		if target, ok := w.Unit.LocalReference(v); ok && int(target) >= w.pos && target <= w.Unit.End {
			w.pos, w.pending, w.nextDepth = int(target), false, w.Depth
			return
		}
	}
	inner := *w
	inner.floor, inner.values, inner.charged = w.Depth, nil, 0
	for inner.Next() {
		inner.floor = w.Depth
	}
	w.data, w.pos, w.pending, w.nextDepth, w.err = inner.data, inner.pos, false, inner.nextDepth, inner.err
}

// Err returns the damage that ended the walk, or nil.
func (w *Walker) Err() error { return w.err }

// Rest says how a finished walk ended: where, and with how many lists of children still open.
func (w *Walker) Rest() (end DIEOffset, open int) { return DIEOffset(w.pos), max(w.nextDepth, 0) }
