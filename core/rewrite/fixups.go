package rewrite

import (
	"encoding/binary"
	"iter"
)

// fixups is a packed list, since a large program has ten million. Each is its base and its field in one byte,
// and then as varints the distance from the one before it, and its addend.
type fixups []byte

const fieldBits = 2

// fixupWriter makes such a list.
type fixupWriter struct {
	packed fixups
	last   uint32
}

func (w *fixupWriter) add(f Fixup) {
	w.packed = binary.AppendUvarint(append(w.packed, byte(f.Base)<<fieldBits|byte(f.Field)), uint64(f.Offset-w.last))
	w.packed, w.last = binary.AppendUvarint(w.packed, f.Addend), f.Offset
}

func (packed fixups) all() iter.Seq[Fixup] {
	return func(yield func(Fixup) bool) {
		for rest, offset := packed, uint32(0); len(rest) > 0; {
			distance, n := binary.Uvarint(rest[1:])
			addend, m := binary.Uvarint(rest[1+n:])
			if offset += uint32(distance); !yield(Fixup{offset, Field(rest[0] & (1<<fieldBits - 1)), Base(rest[0] >> fieldBits), addend}) {
				return
			}
			rest = rest[1+n+m:]
		}
	}
}
