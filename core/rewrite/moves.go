package rewrite

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/rewrite/internal/debuginfo"
)

// wantsSpans reports whether anything in the file describes the inside of the function.
func (b *builder) wantsSpans() bool {
	return b.options.KeepsMap || slices.ContainsFunc(b.probes, b.holds)
}

// spans ties each piece of a body, in order, to the input. A large program has ten million, so they are packed: the distance from
// the end of the last one's old bytes, the number of its own and whether it is a copy of them, and if not, its size.
func (b *builder) spans() []byte {
	packed, last := b.text[len(b.text):], b.g.Function.Entry()
	add := func(old uint64, oldSize, size uint32, isCopy bool) {
		packed, last = cursor.AppendSLEB(packed, int64(old-last)), old+uint64(oldSize)
		if isCopy {
			packed = binary.AppendUvarint(packed, uint64(oldSize)<<1|1)
		} else {
			packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(oldSize)<<1), uint64(size))
		}
	}
	for i := range b.items {
		it := &b.items[i]
		if it.gap != 0 {
			add(it.old, 0, uint32(it.gap), false)
		}
		if it.size != 0 {
			add(it.old, it.oldSize, it.size, it.kind == copied)
		}
	}
	return slices.Clone(packed)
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
	pieces := make([]debuginfo.Piece, 0, len(b.spans)/2)
	last, position := b.function.Entry(), uint32(0)
	for c := cursor.New("", b.spans, cursor.LittleEndian); c.Left() > 0; {
		old, kind := last+uint64(c.SLEB()), c.ULEB()
		size, start := kind>>1, b.address(position)
		if last = old + size; kind&1 == 0 {
			size = c.ULEB()
		}
		pieces = append(pieces, debuginfo.Piece{Old: flow.Range{Start: old, End: last}, New: flow.Range{Start: start, End: start + size}, IsCopy: kind&1 != 0})
		position += uint32(size)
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
