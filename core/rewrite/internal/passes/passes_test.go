package passes_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/passes"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

func TestTheHotPathFallsThroughAndTheRestIsSplitOff(t *testing.T) {
	in := stagetest.Open(t, "x86_64", "begin _start; je 1f; movabs $1, %rax; ret; 1: ret; end _start")
	own := &profile.FunctionCounts{Blocks: []uint64{9, 0, 9}, Edges: []order.Edge{{From: 0, To: 2, Count: 9}}}
	counts := &profile.Counts{Functions: []*profile.FunctionCounts{own}}
	f, before, after := in.Lift("_start"), make([]passes.Measurement, 1), make([]passes.Measurement, 1)
	for _, pass := range []passes.Pass{
		passes.AttachCounts(counts), passes.SplitCold(counts).Unless(true), passes.Measure(counts, before),
		passes.ReorderBlocks(counts), passes.SplitCold(counts), passes.Measure(counts, after),
	} {
		if err := pass(0, f); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(f.Order, []int32{0, 2, 1}) || f.Cold != 1 {
		t.Errorf("the order is %v, with %d cold blocks", f.Order, f.Cold)
	}
	if before[0] != (passes.Measurement{TakenBranches: 9, HotSize: 14}) || after[0] != (passes.Measurement{HotSize: 3}) {
		t.Errorf("the function cost %+v, and costs %+v", before[0], after[0])
	}
}

func TestAFunctionIsSkippedByAnySpellingOfItsName(t *testing.T) {
	const name = "_ZN2ns3runEPFviE"
	in := stagetest.Open(t, "x86_64", "begin _start; ret; end _start; begin "+name+"; ret; end "+name)
	for pattern, skips := range map[string]bool{name: true, "ns::run": true, `ns::run\(void \(\*\)\(int\)\)`: true, "run": false} {
		if err := passes.Skip(in.Code, regexp.MustCompile("^"+pattern+"$"))(0, in.Lift(name)); (err != nil) != skips {
			t.Errorf("%s gives %v", pattern, err)
		}
	}
}
