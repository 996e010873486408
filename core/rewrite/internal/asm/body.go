package asm

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/unwind"
)

// Fragment is one of the two runs of a body's code.
type Fragment uint8

// The fragments.
const (
	Hot Fragment = iota
	Cold
)

// Fragments lists both.
func Fragments() [2]Fragment { return [...]Fragment{Hot, Cold} }

// Body is a function's new code, complete but for its fix-ups. A position is an offset in Code.
type Body struct {
	Function *flow.Function
	Way      Way
	// Code is the hot fragment and then the cold one, which starts at Split.
	Code      []byte
	Split     uint32
	Alignment uint32
	Fixups    Fixups
	Frames    Frames
	Tables    []Table
	// SeparateFrames is for the .debug_frame of the separate debug file. It is nil if that cannot describe the body.
	SeparateFrames *Frames
	// Slots are the words of data that must come to hold an address in the new code.
	Slots []Slot
	// pieces is the packed map back to the input, if one was asked for.
	pieces []byte

	// These describe the old place, as in ir.Site and ir.Frames.
	Vacated                          []flow.Range
	Room, Reserved, FirstFrameChange uint32
}

// Frames is a body's call-frame information and exception table.
type Frames struct {
	// CIE is nil for a function without call-frame information. Programs has the instructions of each fragment's FDE.
	CIE      *unwind.CIE
	Programs [2][]byte
	// Exceptions is nil for a function without an exception table.
	Exceptions *Exceptions
}

// Exceptions is a body's exception table.
type Exceptions struct {
	*unwind.Handlers
	// CallSites has those of each fragment. Their bounds are positions, and a landing pad is its position plus 1, or 0 for none.
	CallSites [2][]unwind.CallSite
}

// Table is a table whose entries lead to the new code.
type Table struct {
	ir.TableFormat
	// Targets holds a position for each entry, or ir.None for one that stays as it is.
	Targets []int32
}

// Slot is a word of data, and the position whose address it holds.
type Slot struct {
	Word     uint64
	Position uint32
}

// Start returns the position at which a fragment starts.
func (b *Body) Start(fragment Fragment) uint32 { return uint32(fragment) * b.Split }

// Bytes returns the code of a fragment.
func (b *Body) Bytes(fragment Fragment) []byte {
	if fragment == Hot {
		return b.Code[:b.Split]
	}
	return b.Code[b.Split:]
}

// CopiesSize is the room that the copies of tables take.
func (b *Body) CopiesSize() (size uint64) {
	for i := range b.Tables {
		if t := &b.Tables[i]; t.IsCopy {
			size = t.CopyEnd(len(t.Targets))
		}
	}
	return size
}

// PatchesTables reports whether any table is written in place, which leaves the old code unable to run.
func (b *Body) PatchesTables() bool {
	return slices.ContainsFunc(b.Tables, func(t Table) bool { return !t.IsCopy })
}

// Fixups is a packed list, since a large program has ten million. Each is its base and its field
// in one byte, and then two varints: its distance from the one before it, and its addend.
type Fixups []byte

const fieldBits = 2

// fixupWriter makes such a list.
type fixupWriter struct {
	packed Fixups
	last   uint32
}

func (w *fixupWriter) add(f ir.Fixup) {
	w.packed = binary.AppendUvarint(append(w.packed, byte(f.Base)<<fieldBits|byte(f.Field)), uint64(f.Offset-w.last))
	w.packed, w.last = binary.AppendUvarint(w.packed, f.Addend), f.Offset
}

// All yields the fix-ups. Their offsets are positions.
func (packed Fixups) All() iter.Seq[ir.Fixup] {
	return func(yield func(ir.Fixup) bool) {
		for rest, offset := packed, uint32(0); len(rest) > 0; {
			distance, n := binary.Uvarint(rest[1:])
			addend, m := binary.Uvarint(rest[1+n:])
			offset += uint32(distance)
			field, base := ir.Field(rest[0]&(1<<fieldBits-1)), ir.Base(rest[0]>>fieldBits)
			if !yield(ir.Fixup{Offset: offset, Field: field, Base: base, Addend: addend}) {
				return
			}
			rest = rest[1+n+m:]
		}
	}
}
