package view

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/elfwright/elfwright/core/internal/naming"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/work"
)

// PackedWordRequest asks for the word of a RELR table that stands for one of its entries.
type PackedWordRequest struct {
	// Table may be left out where the file has only one of the kind.
	Table string `json:"table,omitempty"`
	Row   int    `json:"row"`
	Naming
}

// PackedWord is an address, which has one slot, or a bitmap, which has one for each set bit but the lowest.
type PackedWord struct {
	Index int `json:"index"`
	Value Hex `json:"value"`
	// Bits is the width of a bitmap, and 0 for an address.
	Bits  int          `json:"bits"`
	Slots []PackedSlot `json:"slots"`
}

// PackedSlot is a relocation, and its bit.
type PackedSlot struct {
	Bit        int         `json:"bit"`
	Relocation *Relocation `json:"relocation"`
}

// UnpackWord lists all that one word stands for.
func UnpackWord(p *program.Program, request *PackedWordRequest) (_ *PackedWord, err error) {
	defer work.Catch(&err)()
	tables, err := chooseTables(p.Relocations(), cmp.Or(request.Table, string(reloc.RELR)))
	if err != nil {
		return nil, err
	} else if len(tables) != 1 || tables[0].Format != reloc.RELR {
		return nil, fmt.Errorf("%q does not name one RELR table", request.Table)
	}
	t := tables[0]
	if request.Row < 0 || request.Row >= t.Len() {
		return nil, fmt.Errorf("the row is %d, and %s has %d", request.Row, t.Section.Label, t.Len())
	}
	w := t.RELRWord(request.Row)
	reply, first, count := &PackedWord{Index: w.Index, Value: Hex(w.Value)}, request.Row, 1
	if w.Bit > 0 {
		reply.Bits, count = 8*p.ELF.WordSize, bits.OnesCount64(w.Value)-1
		first -= bits.OnesCount64(w.Value&(1<<w.Bit-1)) - 1
	}
	names := naming.NewRelocations(p.ELF, request.Demangle)
	for index := first; index < min(first+count, t.Len()); index++ {
		slot := PackedSlot{t.RELRWord(index).Bit, &Relocation{}}
		slot.Relocation.fill(p.ELF, new(t.At(index)), names)
		reply.Slots = append(reply.Slots, slot)
	}
	return reply, nil
}
