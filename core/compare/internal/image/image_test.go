package image_test

import (
	"fmt"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/flow"
)

func TestFollowingJumps(t *testing.T) {
	c := pairtest.Files(t, "x86_64", "fn f; nop; jmp 1f; dead: ud2; 1: endbr64; work: ret; loop: jmp loop; endfn f", "")
	at := func(name string) uint64 { return pairtest.At(t, c.Old, name) }
	pairtest.Expect(t, "the final target", c.Old.FinalTarget(at("f")), at("work"))
	pairtest.Expect(t, "that of a loop", c.Old.FinalTarget(at("loop")), at("loop"))
	pairtest.Expect(t, "traps", []bool{c.Old.Traps(at("f")), c.Old.Traps(at("dead")), c.Old.Traps(0x500000)}, []bool{false, true, true})
}

func TestIslandsLeaveOutPadding(t *testing.T) {
	c := pairtest.Files(t, "x86_64",
		"fn f; ret; endfn f; .balign 16; fn g; ret; endfn g; .nops 7; .fill 4, 1, 6; int3; fn h; ret; endfn h", "")
	pairtest.Expect(t, "the islands", c.FindIslands(), image.Ranges{image.Span(pairtest.At(t, c.Old, "g")+8, 4)})
	moved := pairtest.Moved(t, c, "g")
	pairtest.Expect(t, "what has moved", []bool{moved.At(0x400000) != nil, moved.At(0x400010) != nil}, []bool{false, true})
}

func TestUnionOfNestedRanges(t *testing.T) {
	set := image.Union([]flow.Range{image.Span(20, 2), image.Span(3, 1), image.Span(0, 10)})
	for address, want := range map[uint64]bool{0: true, 9: true, 10: false, 19: false, 21: true, 22: false} {
		pairtest.Expect(t, fmt.Sprint(address), set.Covers(address), want)
	}
}
