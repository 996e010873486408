package asm

import (
	"cmp"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// Way is how a function gets its new body. Under each, it has one entry, which its callers and all pointers to it use.
type Way uint8

const (
	// Whole moves the entry, and its symbols, pointers and callers follow.
	Whole Way = iota
	// InPlace keeps the entry. The hot fragment overwrites the old code, and only the cold one moves.
	InPlace
	// BehindTrampoline keeps the entry, as a jump to the new body. It serves a function with inserted code, which has outgrown its place.
	BehindTrampoline
)

func chooseWay(f *ir.Function) (Way, error) {
	if !f.KeepsEntry {
		return Whole, nil
	} else if f.Snippets == 0 {
		return InPlace, nil
	} else if !f.FitsTrampoline {
		return 0, errors.New("it must keep its address, and is too short for a jump to its new body")
	}
	return BehindTrampoline, nil
}

var errNoRoom = errors.New("it must keep its address, and its hot blocks would not fit there in their new order")

// layOutInPlace lays a function out so that its hot fragment fits its old place. Branches to the cold fragment are longer than
// they were, so it may not. Then the alignment of loops is given up first, and after that the blocks that run least go with the cold ones.
func (a *Assembler) layOutInPlace(f *ir.Function) error {
	const attempts = 8
	l := &a.emitter.listing
	if l.hotAddress = f.Entry(); f.StaysInText {
		f.Cold = 0
	}
	for attempt := range attempts {
		if err := a.layOut(f); err != nil {
			return err
		} else if dropGuardAtOldEnd(a.in, f, l); l.split <= f.Room {
			return nil
		} else if l.alignsLoops {
			l.alignsLoops = false
		} else if f.StaysInText || !spill(f, uint64(l.split-f.Room)<<attempt, uint64(a.in.Jump.Long)) {
			break
		}
	}
	return errNoRoom
}

// dropGuardAtOldEnd removes the jump or the trap that stands for running past the function's
// end, if its last instruction still ends there. Control then runs on into just what it did before.
func dropGuardAtOldEnd(in *input.File, f *ir.Function, l *listing) {
	hot, old := l.itemsOf(Hot), f.Graph.Function.Parts[0].Range
	if len(hot) < 2 || f.Blocks[f.Order[len(f.Order)-1-f.Cold]].Next.To != ir.PastEnd {
		return
	}
	last, guard := &hot[len(hot)-2], &hot[len(hot)-1]
	endsAsBefore := last.kind == copied && last.old+uint64(last.oldSize) == old.End && uint64(guard.position) == old.Size()
	isTarget := slices.ContainsFunc(l.labels, func(at label) bool { return int(at.item) == len(hot)-1 })
	if endsAsBefore && !isTarget {
		guard.kind, guard.to = added, guard.from
		assignPositions(in, l)
	}
}

// spill moves hot blocks to the cold fragment until some bytes are saved, and reports whether it moved any.
// It takes only those that run rarely, since each of them will cost two jumps to another page.
func spill(f *ir.Function, bytes, jumpSize uint64) bool {
	const rarely = 16
	hot := f.Order[:len(f.Order)-f.Cold]
	byCount := func(x, y int32) int { return cmp.Compare(f.Blocks[x].Count, f.Blocks[y].Count) }
	candidates := slices.Clone(hot[1:])
	slices.Reverse(candidates)
	slices.SortStableFunc(candidates, byCount)
	limit, isSpilled := f.Blocks[slices.MaxFunc(hot, byCount)].Count/rarely, map[int32]bool{}
	for _, block := range candidates {
		if f.Blocks[block].Count > limit || bytes == 0 {
			break
		}
		isSpilled[block] = true
		bytes -= min(bytes, max(f.Size(block), jumpSize)-jumpSize)
	}
	stays := slices.DeleteFunc(slices.Clone(hot), func(block int32) bool { return isSpilled[block] })
	spilled := slices.DeleteFunc(slices.Clone(hot), func(block int32) bool { return !isSpilled[block] })
	copy(hot, append(stays, spilled...))
	f.Cold += len(spilled)
	return len(spilled) > 0
}
