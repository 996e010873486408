package memory_test

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestRangesAroundHoles(t *testing.T) {
	holes := memory.Union([]memory.Range{memory.Between(8, 10), memory.Between(2, 4), memory.Between(4, 5), memory.Between(20, 30)})
	var got []memory.Range
	memory.EachOutside(memory.Between(3, 12), holes, func(r memory.Range) { got = append(got, r) })
	if want := []memory.Range{memory.Between(5, 8), memory.Between(10, 12)}; len(holes) != 3 || !slices.Equal(got, want) {
		t.Errorf("around %v: got %v, want %v", holes, got, want)
	}
}

func TestAnObjectsInstructionsLeadWhereTheirRelocationsSay(t *testing.T) {
	index := flowtest.Open(t, fixture.Assemble(t, "x86_64",
		flowtest.Function("f", "call other; .type data, @object; data: .long 0xe8; .size data, 4; call elsewhere")+
			".section .text.other, \"ax\"; nop; .type other, @function; other: ret"))
	var targets []uint64
	index.Image.Scan(flowtest.Named(t, index, "f").Parts[0].Range, func(in *isa.Located) bool {
		targets = append(targets, in.Target)
		return true
	})
	if want := []uint64{flowtest.Named(t, index, "other").Entry(), 0}; !slices.Equal(targets, want) {
		t.Errorf("got %x, want %x", targets, want)
	}
}

func TestOnlyRelocatedWordsArePointers(t *testing.T) {
	index := flowtest.Library(t, flowtest.Function("f", ".Lf: ret")+".data; .quad .Lf, puts, 0x1234")
	image, f := index.Image, flowtest.Named(t, index, "f").Entry()
	data := image.File.Section(".data").Addr
	for i, want := range []memory.Pointer{{Address: f}, {Name: "puts"}, {}} {
		if got := image.PointerAt(data + 8*uint64(i)); got != want {
			t.Errorf("word %d: got %+v, want %+v", i, got, want)
		}
	}
	if image.IsConstant(data) || !image.IsConstant(f) {
		t.Error("only the code is constant")
	}
}
