package rewrite

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/debuginfo"
	"github.com/elfwright/elfwright/core/flow"
)

// span ties a piece of a body to the input. The spans of a body are in the order of their positions.
type span struct {
	old            uint64
	oldSize        uint32
	position, size uint32
	isCopy         bool
}

// wantsSpans reports whether anything in the file describes the inside of the function.
func (b *builder) wantsSpans() bool {
	return b.options.KeepsMap || slices.ContainsFunc(b.probes, b.holds)
}

func (b *builder) spans() []span {
	spans := make([]span, 0, len(b.items))
	for i := range b.items {
		it := &b.items[i]
		if it.gap != 0 {
			spans = append(spans, span{old: it.old, position: it.position - uint32(it.gap), size: uint32(it.gap)})
		}
		if it.size != 0 {
			spans = append(spans, span{it.old, it.oldSize, it.position, it.size, it.kind == copied})
		}
	}
	return spans
}

// AddressMap leads from the input's addresses to the output's. It is safe for use by several threads.
// The old code stays in the file, but does not run: what describes it should describe the new body instead.
type AddressMap struct {
	code *flow.Code
	// bodies is indexed like Code.Functions, and is nil for a function that stays.
	bodies []*body
}

// Body returns where the function that holds an address has gone, and whether it has moved.
func (m *AddressMap) Body(old uint64) (Moved, bool) {
	if b := m.bodyAt(old); b != nil {
		return b.moved(), true
	}
	return Moved{}, false
}

func (m *AddressMap) bodyAt(old uint64) *body {
	if f, _ := m.code.At(old); f != nil {
		return m.bodies[f.Index]
	}
	return nil
}

// Pieces returns a moved function's new code from end to end, the hot fragment first. It needs Options.KeepsMap.
// The input's bytes that are in no piece are padding, data, or a jump that the new order has made needless.
func (m *AddressMap) Pieces(function int) []debuginfo.Piece {
	b := m.bodies[function]
	pieces := make([]debuginfo.Piece, len(b.spans))
	for i, s := range b.spans {
		start := b.address(s.position)
		pieces[i] = debuginfo.Piece{
			Old: flow.Range{Start: s.old, End: s.old + uint64(s.oldSize)}, New: flow.Range{Start: start, End: start + uint64(s.size)}, IsCopy: s.isCopy,
		}
	}
	return pieces
}

// Origins is the pieces of one function that stand for instructions, in the input's order.
type Origins []debuginfo.Piece

// Origins prepares a moved function for looking addresses up.
func (m *AddressMap) Origins(function int) Origins {
	pieces := slices.DeleteFunc(m.Pieces(function), func(p debuginfo.Piece) bool { return p.Old.Size() == 0 })
	slices.SortFunc(pieces, func(x, y debuginfo.Piece) int { return cmp.Compare(x.Old.Start, y.Old.Start) })
	return pieces
}

// Address returns the new address of an instruction. It is false for one that was dropped.
func (o Origins) Address(old uint64) (uint64, bool) {
	i := sort.Search(len(o), func(i int) bool { return o[i].Old.End > old })
	if i == len(o) || !o[i].Old.Contains(old) {
		return 0, false
	} else if !o[i].IsCopy {
		return o[i].New.Start, true
	}
	return o[i].New.Start + old - o[i].Old.Start, true
}
