package frames_test

import (
	"fmt"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/frames"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/inserted"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestRulesThatDiffer(t *testing.T) {
	function := func(offset int) string {
		return fmt.Sprintf("fn f; .cfi_startproc; push %%rbx; .cfi_def_cfa_offset %d; call f; .cfi_endproc; endfn f", offset)
	}
	for _, c := range []struct {
		offset   int
		mayThrow bool
		rules    string
	}{{16, true, ""}, {24, true, "rewrite/unwind"}, {24, false, "rewrite/async-unwind"}} {
		p := pairtest.Pairs(t, function(16), "moved;"+function(c.offset))
		comparer, body := frames.NewComparer(p), pairtest.Body(t, p.Files)
		comparer.Instruction(&body.Graph.Instructions[1], 0x600001, c.mayThrow)
		var out finding.Collector
		for _, f := range comparer.Faults(body.Func, 0x600000) {
			f.AddTo(&out)
		}
		specimen.Expect(t, out.Findings(), c.rules, "")
	}
}

// GNU as puts a function's first rules in its CIE, so that of a cold part may start with the frame pointer. The test's assembler does not.
func TestInsertedCodeChangesOnlyACFAThatFollowsTheStackPointer(t *testing.T) {
	for register, faults := range map[string]int{"%rbp": 0, "%rsp": 1} {
		function := "fn f; .cfi_startproc simple; .cfi_def_cfa " + register + ", 16; push %rax; pop %rax; ret; .cfi_endproc; endfn f"
		p := pairtest.Pairs(t, function, "moved;"+function)
		f, comparer := pairtest.Function(t, p.Files, "f"), frames.NewComparer(p)
		p.New.FDE(0x600000).CIE.Initial.CFA.From = map[string]uint16{"%rbp": 6, "%rsp": 7}[register]
		comparer.Insertion(f.Entry(), 0x600000, []inserted.StackMove{{Offset: 1, Depth: 8}})
		pairtest.Expect(t, "faults with "+register, len(comparer.Faults(f, 0x600000)), faults)
	}
}

func TestAStaticProgramMayFindAnOldFDE(t *testing.T) {
	const frame = ".cfi_startproc; nop; .cfi_def_cfa_offset 16; nop; ret; .cfi_endproc;"
	p := pairtest.Pairs(t, "fn f;"+frame+"endfn f", "")
	f := pairtest.Function(t, p.Files, "f")
	pairtest.Expect(t, "faults with the same FDE", len(frames.NewComparer(p).Faults(f, f.Entry())), 0)

	// The output keeps the old table's bytes, and its unwinder is sent to another table.
	patient := specimen.Copy(t, fixture.Save(t, "copy", p.Old.ELF.Source.Slice(0, p.Old.ELF.Source.Size())))
	patient.SetSection(".eh_frame", specimen.ShSize, 0)
	p = pairing.Find(image.Open(p.Old.Program, specimen.OpenBytes(t, patient.Data)), nil)
	pairtest.Expect(t, "faults with another", len(frames.NewComparer(p).Faults(f, f.Entry())), 1)
}
