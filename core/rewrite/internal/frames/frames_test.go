package frames_test

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/frames"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
	"github.com/elfwright/elfwright/core/unwind"
)

// The first function starts its section, and so stays in place.
const two = "begin _start; je 1f; ret; 1: .fill 9, 1, 0xfc; ret; end _start; begin f; .fill 9, 1, 0xfc; ret; end f"

func TestEachRunOfCodeHasOneFDE(t *testing.T) {
	for _, section := range []string{".eh_frame", ".debug_frame"} {
		in := stagetest.Open(t, "x86_64", ".cfi_sections "+section+"\n"+two, "-pie")
		m, _ := place.Bodies(in.File, in.Bodies(func(f *ir.Function) { f.Cold = len(f.Blocks) / 2 }), 1<<20)
		var table *unwind.Table
		if section == ".debug_frame" {
			table = unwind.ReadDebugFrame(unwind.Section{Name: section, Data: frames.DebugFrame(in.File, m)}, in.DebugFrames.Target)
		} else if tables, err := frames.Write(in.File, m, 2<<20, false); err != nil {
			t.Fatal(err)
		} else {
			table = unwind.ReadEHFrame(tables.EHFrame, in.Frames.Target)
		}
		var got []flow.Range
		for _, i := range table.ByAddress {
			got = append(got, flow.Range{Start: table.FDEs[i].Start, End: table.FDEs[i].End})
		}
		inPlace, moved := m.Functions[0], m.Functions[1]
		want := []flow.Range{inPlace.Function.Parts[0].Range, moved.Function.Parts[0].Range, moved.Range(asm.Hot), inPlace.Range(asm.Cold)}
		if !slices.Equal(got, want) {
			t.Errorf("%s describes %x, and should describe %x", section, got, want)
		}
	}
}
