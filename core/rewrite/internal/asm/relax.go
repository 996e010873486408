package asm

import (
	"slices"

	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

const (
	// LoopAlignment is what hot loops are aligned to.
	LoopAlignment = 16
	// maxPadding is the most that aligning one block may waste.
	maxPadding = 10
)

// alignment returns what a body must be aligned to. One with many sequences that could trigger an erratum would find no
// address at which none does. It is aligned to the erratum's period instead, so that relaxation can move each out of harm's way.
func alignment(in *input.File, f *ir.Function, l *listing) uint32 {
	const manySequences = 128
	if period := in.Machine.ErratumPeriod(); period != 0 {
		count := 0
		for _, fixup := range l.fixups {
			if in.Machine.MayTriggerErratum(l.text[l.items[fixup.item].from+fixup.Offset:]) {
				count++
			}
		}
		if count > manySequences {
			return period
		}
	}
	if l.alignsLoops && slices.ContainsFunc(l.items, func(it item) bool { return it.kind == padding }) {
		return max(f.Alignment, LoopAlignment)
	}
	return f.Alignment
}

// relax gives each branch the shortest form that reaches its target. Branches only ever grow, so this ends.
func relax(in *input.File, l *listing) {
	// A chain in which each branch pushes just one more out of reach would take a pass for each.
	const patience = 24
	for i := range l.items {
		l.items[i].isLong = l.leavesFragment(i)
	}
	for pass, grown := 0, true; grown; pass++ {
		assignPositions(in, l)
		grown = false
		for i := range l.items {
			if it := &l.items[i]; it.kind == branch && !it.isLong {
				distance := int32(l.positionOf(it.target.label) - it.position)
				it.isLong = distance < it.forms.Back || distance > it.forms.Forward || pass == patience
				grown = grown || it.isLong
			}
		}
	}
}

// assignPositions lays the items end to end.
func assignPositions(in *input.File, l *listing) {
	avoidsErratum := l.alignment == in.Machine.ErratumPeriod()
	// start is the position that counts as aligned.
	at, start := uint32(0), -uint32(l.hotAddress)
	for i := range l.items {
		if i == l.firstCold {
			start = at
		}
		it := &l.items[i]
		switch it.size, it.gap = it.to-it.from, 0; {
		case it.kind == branch && it.isLong:
			it.size = uint32(it.forms.Long)
		case it.kind == branch:
			it.size = uint32(it.forms.Short)
		case it.kind == padding && (start-at)%LoopAlignment <= maxPadding:
			it.size = (start - at) % LoopAlignment
		case avoidsErratum:
			it.gap = in.Machine.ErratumGap(l.text[it.from:it.to], at-start)
		}
		it.position = at + uint32(it.gap)
		at = it.position + it.size
	}
	if l.split = start; l.firstCold == len(l.items) {
		l.split = at
	}
}

// encode returns the code of a relaxed listing, and appends its fix-ups, in which labels have become positions.
func encode(in *input.File, l *listing, packed Fixups) ([]byte, Fixups) {
	last := &l.items[len(l.items)-1]
	code, fixups := make([]byte, 0, last.position+last.size), fixupWriter{packed: packed}
	for i := range l.items {
		it := &l.items[i]
		if it.gap != 0 {
			code = in.Machine.AppendNops(code, int(it.gap))
		}
		switch text := l.text[it.from:it.to]; it.kind {
		case padding:
			code = in.Machine.AppendNops(code, int(it.size))
		case branch:
			code = in.Machine.AppendBranch(code, text, it.isInverted, it.isLong)
			field := it.position
			if it.isLong {
				field += uint32(it.forms.Aim)
			}
			if it.target.label < 0 {
				fixups.add(ir.Fixup{Offset: field, Base: ir.Callee, Addend: it.target.address})
				continue
			}
			to := uint64(l.positionOf(it.target.label))
			if l.leavesFragment(i) || !in.Machine.Retarget(code[field:], uint64(field), to) {
				fixups.add(ir.Fixup{Offset: field, Base: ir.OwnCode, Addend: to})
			}
		default:
			code = append(code, text...)
		}
	}
	for _, f := range l.fixups {
		if f.Offset += l.items[f.item].position; f.Base >= ir.OwnBlock {
			f.Base, f.Addend = ir.OwnCode, uint64(l.positionOf(l.labelOf(f.Base, f.Addend)))
		}
		fixups.add(f.Fixup)
	}
	return code, fixups.packed
}
