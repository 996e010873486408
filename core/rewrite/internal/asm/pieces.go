package asm

import (
	"encoding/binary"
	"iter"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Piece is a run of a body's code, and where it came from.
type Piece struct {
	// Old is the input's instructions that the piece stands for. For added code it is
	// empty, and lies at the start of the instruction whose state the piece has.
	Old            flow.Range
	Position, Size uint32
	// IsCopy means that the two correspond byte by byte. Otherwise Old is one instruction at most.
	IsCopy bool
}

// appendPieces packs the pieces, since a large program has ten million. Each is the distance from the end of the
// last one's old bytes; the number of its own old bytes, doubled, plus 1 for a copy; and, unless it is a copy, its size.
func appendPieces(packed []byte, l *listing, entry uint64) []byte {
	last := entry
	add := func(old uint64, oldSize, size uint32, isCopy bool) {
		packed, last = cursor.AppendSLEB(packed, int64(old-last)), old+uint64(oldSize)
		if isCopy {
			packed = binary.AppendUvarint(packed, uint64(oldSize)<<1|1)
		} else {
			packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(oldSize)<<1), uint64(size))
		}
	}
	for i := range l.items {
		it := &l.items[i]
		if it.gap != 0 {
			add(it.old, 0, uint32(it.gap), false)
		}
		if it.size != 0 {
			add(it.old, it.oldSize, it.size, it.kind == copied)
		}
	}
	return packed
}

// Pieces yields the body's code from end to end. The input's bytes that are in
// no piece are padding, data, or a jump that the new order has made needless.
func (b *Body) Pieces() iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		p := Piece{Old: flow.Range{End: b.Function.Entry()}}
		for c := cursor.New("", b.pieces, cursor.LittleEndian); c.Left() > 0; p.Position += p.Size {
			p.Old.Start = p.Old.End + uint64(c.SLEB())
			kind := c.ULEB()
			p.Old.End, p.Size, p.IsCopy = p.Old.Start+kind>>1, uint32(kind>>1), kind&1 != 0
			if !p.IsCopy {
				p.Size = uint32(c.ULEB())
			}
			if !yield(p) {
				return
			}
		}
	}
}

// MaxPieces bounds the number of pieces, for sizing a list of them.
func (b *Body) MaxPieces() int { return len(b.pieces) / 2 }
