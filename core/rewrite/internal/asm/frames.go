package asm

import (
	"cmp"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/unwind"
)

// frameWriter gives each item the rows and the call sites of what it came from.
type frameWriter struct {
	program unwind.Program
	f       *ir.Function
	old     *ir.Frames
	// row is the index of the input's row that the program has come to, or ir.None.
	row           int
	stackRegister uint16
}

func (w *frameWriter) write(in *input.File, f *ir.Function, old *ir.Frames, l *listing) (Frames, error) {
	frames := Frames{CIE: old.CIE}
	if frames.CIE == nil {
		return frames, nil
	} else if old.Handlers != nil {
		frames.Exceptions = &Exceptions{Handlers: old.Handlers}
	}
	w.f, w.old, w.stackRegister = f, old, in.Idioms.StackRegister
	for _, fragment := range Fragments() {
		items, start := l.itemsOf(fragment), uint32(fragment)*l.split
		w.row = ir.None
		w.program.Reset(frames.CIE)
		for i := range items {
			if err := w.writeRows(&items[i], uint64(items[i].position-start)); err != nil {
				return frames, err
			}
		}
		if w.program.Failed() {
			return frames, errors.New("its call-frame information cannot be re-encoded")
		}
		if frames.Programs[fragment] = slices.Clone(w.program.Bytes); frames.Exceptions != nil {
			frames.Exceptions.CallSites[fragment] = callSites(f, l, fragment)
		}
	}
	return frames, nil
}

// writeRows describes one item, which lies at an offset in its fragment.
func (w *frameWriter) writeRows(it *item, offset uint64) error {
	const uncovered = "its call-frame information does not cover it all"
	rows := w.old.Rows
	if it.kind == padding {
		return nil
	}
	if w.row == ir.None || it.old < rows[w.row].Start || it.old >= rows[w.row].End {
		if w.row = w.old.RowAt(it.old); w.row == ir.None {
			return w.f.FailAt(uncovered, it.old)
		}
		w.program.Set(offset-uint64(it.gap), &rows[w.row])
	}
	for it.kind == copied && rows[w.row].End < it.old+uint64(it.oldSize) {
		end := rows[w.row].End
		if w.row++; w.row == len(rows) || rows[w.row].Start != end {
			return w.f.FailAt(uncovered, end)
		}
		w.program.Set(offset+end-it.old, &rows[w.row])
	}
	if it.sequence == nil || len(it.sequence.Stack) == 0 {
		return nil
	}
	row := rows[w.row]
	if ir.UsesRegister(&row, w.stackRegister) {
		return w.f.FailAt("inserted code moves the stack pointer, which a CFI expression depends on", it.old)
	} else if row.CFA.Kind == unwind.InRegister && row.CFA.From == w.stackRegister {
		for _, step := range it.sequence.Stack {
			row.CFA.Offset = rows[w.row].CFA.Offset + int64(step.Depth)
			w.program.Set(offset+uint64(step.Offset), &row)
		}
	}
	return nil
}

// callSites cuts the input's call sites along the items of a fragment, and joins neighbours that agree.
// Most inserted code throws nothing, so it does not keep two sites apart.
func callSites(f *ir.Function, l *listing, fragment Fragment) (sites []unwind.CallSite) {
	// canJoin means that all the old code since the last site was in a call site.
	canJoin, items := false, l.itemsOf(fragment)
	for i := range items {
		it := &items[i]
		covered, end := it.old, it.old+uint64(it.oldSize)
		if it.sequence != nil && it.sequence.MayFault {
			end = max(end, it.old+1)
		} else if it.oldSize == 0 {
			continue
		}
		for _, old := range f.Frames.CallSitesFrom(it.old) {
			if old.Start >= end {
				break
			}
			site := unwind.CallSite{Start: uint64(it.position), End: uint64(it.position + it.size), Action: old.Action}
			if it.kind == copied {
				site.Start, site.End = site.Start+max(old.Start, it.old)-it.old, site.Start+min(old.End, end)-it.old
			}
			if old.LandingPad != 0 {
				pad := f.BlockAt(old.LandingPad)
				site.LandingPad = uint64(l.positionOf(cmp.Or(l.landingPadStubs[fragment][pad], pad))) + 1
			}
			last := len(sites) - 1
			if canJoin && old.Start <= covered && sites[last].LandingPad == site.LandingPad && sites[last].Action == site.Action {
				sites[last].End = site.End
			} else if site.End > site.Start {
				sites = append(sites, site)
			}
			covered, canJoin = old.End, len(sites) > 0
		}
		canJoin = canJoin && covered >= end
	}
	return sites
}
