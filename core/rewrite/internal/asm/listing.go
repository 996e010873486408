package asm

import (
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// listing is a function's new code as a list of items, before it is encoded.
type listing struct {
	items []item
	// firstCold is the index of the first item of the cold fragment.
	firstCold int
	// text holds the bytes of the items. For a branch it holds the old instruction.
	text   []byte
	fixups []itemFixup
	// labels are the places that code and tables can lead to: the blocks, then the anchors, then the stubs.
	labels      []label
	firstAnchor int32
	// cases has, for each table of the function, the state of each of its cases.
	cases [][]tableCase
	// landingPadStubs leads, for each fragment, from the block of a landing pad to the stub that stands for it there.
	landingPadStubs [2]map[int32]int32

	// hotAddress is where the hot fragment will lie if that is known, and otherwise 0.
	hotAddress  uint64
	alignsLoops bool
	alignment   uint32
	// split is the position of the cold fragment. Relaxation sets it.
	split uint32
}

type itemKind uint8

const (
	// copied is a run of the input's instructions, byte for byte but for fix-ups.
	copied itemKind = iota
	// added is any other fixed bytes.
	added
	branch
	// padding aligns the next item.
	padding
)

// item is a piece of new code.
type item struct {
	// old is the address in the input whose unwinding state the item has. It stands for the oldSize bytes from there, which may be none.
	old     uint64
	oldSize uint32
	// from and to bound its bytes in text.
	from, to uint32
	// position and size are set by relaxation, as is gap, the number of bytes of no-ops before it.
	position, size uint32
	gap            uint8
	kind           itemKind
	// The next four describe a branch.
	isInverted, isLong bool
	forms              isa.Forms
	target             destination
	// sequence is set for inserted code.
	sequence *ir.Sequence
}

// destination is a label or, if that is negative, an address in the input.
type destination struct {
	label   int32
	address uint64
}

// itemFixup is a fix-up whose offset is that in an item.
type itemFixup struct {
	ir.Fixup
	item int32
}

type label struct {
	// item is the first one at the label.
	item     int32
	fragment Fragment
	// stub is the label of the stub through which conditional branches of the other fragment reach a block, or 0.
	stub int32
}

type tableCase struct {
	// label is where the entries lead: to the case's block, or to a stub.
	label int32
	// isFar means that an entry cannot hold the distance to the block.
	isFar bool
}

func (l *listing) newLabel() int32 {
	l.labels = append(l.labels, label{})
	return int32(len(l.labels) - 1)
}

// labelOf returns the label that a fix-up or a table names by a base in the function's own code.
func (l *listing) labelOf(base ir.Base, addend uint64) int32 {
	if base == ir.OwnAnchor {
		return l.firstAnchor + int32(addend)
	}
	return int32(addend)
}

func (l *listing) positionOf(label int32) uint32 { return l.items[l.labels[label].item].position }

func (l *listing) itemsOf(fragment Fragment) []item {
	if fragment == Hot {
		return l.items[:l.firstCold]
	}
	return l.items[l.firstCold:]
}

func (l *listing) add(it item, code []byte) {
	it.from = uint32(len(l.text))
	l.text = append(l.text, code...)
	it.to = uint32(len(l.text))
	l.items = append(l.items, it)
}

// addFixup adds a fix-up to the last item.
func (l *listing) addFixup(f ir.Fixup) {
	l.fixups = append(l.fixups, itemFixup{f, int32(len(l.items) - 1)})
}

// leavesFragment reports whether an item is a branch whose distance is only known once the file is laid out.
func (l *listing) leavesFragment(index int) bool {
	it := &l.items[index]
	return it.kind == branch && (it.target.label < 0 || (l.labels[it.target.label].fragment == Cold) != (index >= l.firstCold))
}
