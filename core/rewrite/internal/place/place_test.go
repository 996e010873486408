package place_test

import (
	"maps"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

func TestHotFragmentsComeFirstInTheGivenOrder(t *testing.T) {
	in := stagetest.Open(t, "x86_64", "begin _start; ret; end _start; begin f; je 1f; ret; 1: cld; ret; end f; "+
		"begin g; ret; end g; begin h; ret; end h", "-pie")
	request := in.Bodies(func(f *ir.Function) { f.Cold = len(f.Blocks) / 2 })
	request.Order = []int{2, 1}
	const start = 1 << 20
	m, pins := place.Bodies(in.File, request, start)
	first, f, g, h := m.Functions[0], m.Functions[1], m.Functions[2], m.Functions[3]
	if len(pins) > 0 || g.At[asm.Hot] != start || f.At[asm.Hot] != start+16 || h.At[asm.Hot] != start+32 || f.At[asm.Cold] != start+33 {
		t.Errorf("the functions are at %x, %x and %x; the pins are %v", f.At, g.At, h.At, pins)
	}
	// The first starts its section, so its address is kept. The last has no padding after it for a trampoline.
	isInPlace := first.OldCode == place.Overwritten && m.Entry(first.Function.Entry()) == first.Function.Entry()
	if !isInPlace || f.TrampolineEnd != f.Function.Entry()+5 || h.OldCode != place.Intact {
		t.Errorf("the old code is %v, %v and %v", first.OldCode, f.OldCode, h.OldCode)
	}
	if address, ok := f.AddressMap().Address(f.Function.Entry() + 4); !ok || address != f.At[asm.Cold]+1 {
		t.Errorf("the second return is at %#x", address)
	}
}

func TestOnlyAFarCallGetsAVeneer(t *testing.T) {
	in := stagetest.Open(t, "aarch64", "begin _start; ret; end _start; begin f; b _start; nop; nop; end f; "+
		"begin g; b f; nop; nop; end g; begin h; nop; nop; ret; end h", "-pie")
	for start, want := range map[uint64]int{1 << 20: 0, 200 << 20: 1} {
		m, _ := place.Bodies(in.File, in.Bodies(nil), start)
		if veneers := maps.Collect(m.Veneers()); len(veneers) != want {
			t.Errorf("at %#x the veneers are %v", start, veneers)
		}
	}
}
