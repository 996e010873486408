package counters_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// trace is what an emulator saw the original do, one instruction at a time.
type trace struct {
	runs  map[uint64]uint64
	steps map[[2]uint64]uint64
}

func (m target) trace(t *testing.T, code *flow.Code, tr *trace, line ...string) string {
	out, addresses := specimen.Trace(t, code, m.emulator, line...)
	for i, address := range addresses {
		tr.runs[address]++
		tr.steps[[2]uint64{addresses[max(i-1, 0)], address}]++
	}
	return out
}

func TestCountsAreThoseOfATrace(t *testing.T) {
	for _, m := range targets {
		own := map[bool]string{true: " -fcf-protection", false: " -mbranch-protection=standard -mno-outline-atomics"}[m.native]
		clang := "-fuse-ld=lld --target=" + m.triple
		for _, build := range [][2]string{
			{m.cxx, "-O2 -Wl,-q"}, {m.cxx, "-O0 -Wl,-q"}, {m.cxx, "-O3 -Wl,-q" + own},
			{"clang++-22", clang + " -Os -Wl,-q"}, {"clang++-22", clang + " -O2 -fno-pic -Wl,-q" + own},
		} {
			t.Run(m.name+" "+build[0]+" "+build[1], func(t *testing.T) {
				t.Parallel()
				original := fixture.Make(t, build[0], "-no-pie "+build[1], fixture.Path("counters/paths.cc"))
				s := instrumented(t, original, rewrite.InstrumentOptions{Atomic: strings.Contains(build[1], "-O3")})
				tr := &trace{map[uint64]uint64{}, map[[2]uint64]uint64{}}
				for _, how := range []string{"exit", "_exit"} {
					want := m.trace(t, s.original.Code(), tr, original, how)
					if got, messages := outputs(m.command(t, s.path, how)); got != want || want == "" || messages != "" {
						t.Fatalf("printed %q and %q, want %q", got, messages, want)
					}
				}
				s.compare(t, tr)
			})
		}
	}
}

func (s *subject) compare(t *testing.T, tr *trace) {
	code, counts := s.original.Code(), s.counts(t)
	for _, left := range s.Left {
		name := code.Name(&code.Functions[left.Function])
		if !strings.HasPrefix(name, "_") && !strings.Contains(name, "_tm_") && name != "frame_dummy" && name != "call_weak_fn" {
			t.Errorf("%s was left: %s", name, left.Reason)
		}
	}
	moved := map[*flow.Function]bool{}
	for _, m := range s.Moved {
		g := code.Graph(&code.Functions[m.Function])
		moved[g.Function] = true
		got := counts.Functions[m.Function]
		if got == nil {
			got = &profile.FunctionCounts{Blocks: make([]uint64, len(g.Blocks))}
		}
		compareGraph(t, code, g, got, tr)
		for _, target := range got.Targets {
			step := [2]uint64{g.Instructions[target.Instruction].Address, code.Functions[target.Callee].Entry()}
			if target.Count != tr.steps[step] {
				t.Errorf("%s calls %s %d times, want %d", code.Describe(step[0]), code.Describe(step[1]), target.Count, tr.steps[step])
			}
		}
	}
	// A call's record has the count of its instruction.
	p := s.read(t)
	calls := map[uint64]uint64{}
	for _, r := range p.Records {
		if r.From != profile.Nowhere() && (r.To.Symbol != r.From.Symbol || r.To.Offset == 0) {
			calls[p.Symbols[r.From.Symbol].Address+uint64(r.From.Offset)] += r.Count
		}
	}
	for f := range moved {
		for _, in := range code.Graph(f).Instructions {
			if in.Flow.IsCall() && calls[in.Address] != tr.runs[in.Address] {
				t.Errorf("the call at %s has count %d, want %d", code.Describe(in.Address), calls[in.Address], tr.runs[in.Address])
			}
		}
	}
}

func compareGraph(t *testing.T, code *flow.Code, g *flow.Graph, got *profile.FunctionCounts, tr *trace) {
	edges := map[[2]int32]uint64{}
	for _, e := range got.Edges {
		edges[[2]int32{e.From, e.To}] = e.Count
	}
	for b := range g.Blocks {
		block := &g.Blocks[b]
		// What setjmp returns to runs more often than the start of its block.
		var most uint64
		for _, in := range g.InstructionsOf(block) {
			most = max(most, tr.runs[in.Address])
		}
		if got.Blocks[b] != tr.runs[block.Start] && got.Blocks[b] != most {
			t.Errorf("the block at %s has count %d, want %d", code.Describe(block.Start), got.Blocks[b], tr.runs[block.Start])
		}
		last := g.Instructions[block.Last]
		for _, e := range g.Edges(block) {
			want := tr.steps[[2]uint64{last.Address, g.Blocks[e.To].Start}]
			if ir.SkipsPrefix(g, block) { // its two edges are one
				want = tr.runs[last.Address]
			}
			if count := edges[[2]int32{int32(b), e.To}]; count != want && e.Kind != flow.Exception && !last.Flow.IsCall() {
				t.Errorf("the edge from %s to %s has count %d, want %d",
					code.Describe(last.Address), code.Describe(g.Blocks[e.To].Start), count, want)
			}
		}
	}
}

func TestFlagsAndRedZoneSurvive(t *testing.T) {
	original := fixture.Make(t, "gcc", "-no-pie -Wl,-q", fixture.Path("counters/state.s"))
	for _, atomic := range []bool{false, true} {
		s := instrumented(t, original, rewrite.InstrumentOptions{Atomic: atomic})
		fixture.Run(t, s.path)
		tr := &trace{map[uint64]uint64{}, map[[2]uint64]uint64{}}
		x64.trace(t, s.original.Code(), tr, original)
		s.compare(t, tr)
	}
}

// The entry starts with a call, as the routine that is put before it does.
func TestUnusualCallsAreCounted(t *testing.T) {
	for _, c := range []struct {
		target
		start, f string
	}{
		{x64, "call f; call f; mov $60, %eax; xor %edi, %edi; syscall; hlt", "call g; test %rsp, %rsp; jne 1f; jmp absent; 1: ret"},
		{arm64, "bl f; bl f; mov x8, #93; mov x0, #0; svc #0; brk #0", "mov x19, x30; cbz x19, 1f; bl absent; 1: bl g; mov x30, x19; ret"},
	} {
		const function = ".globl %[1]s; .type %[1]s, %%function; .p2align 4; " +
			"%[1]s: .cfi_startproc; %[2]s; .cfi_endproc; .size %[1]s, .-%[1]s\n"
		text := ".weak absent\n" + fmt.Sprintf(function, "_start", c.start) +
			fmt.Sprintf(function, "f", c.f) + fmt.Sprintf(function, "g", "ret")
		s := instrumented(t, fixture.Link(t, fixture.Assemble(t, c.triple, text)), rewrite.InstrumentOptions{})
		if err := c.command(t, s.path).Run(); err != nil || len(s.Left) > 0 {
			t.Errorf("%s: %v, and left %v", c.name, err, s.Left)
		}
		s.expectCalls(t, "_start", 1)
		s.expectCalls(t, "g", 2)
	}
}

func TestDeadCodeMayJumpIntoData(t *testing.T) {
	text := ".globl _start; .type _start, @function; _start: .cfi_startproc; mov $60, %eax; xor %edi, %edi; syscall; ret\n" +
		"1: jmp k; test %eax, %eax; jne 1b; ret; .type k, @object; k: .long 0; .size k, 4; " +
		".cfi_endproc; .size _start, .-_start"
	s := instrumented(t, fixture.Link(t, fixture.Assemble(t, "x86_64", text)), rewrite.InstrumentOptions{})
	fixture.Run(t, s.path)
	s.expectCalls(t, "_start", 1)
}

func TestCasesRunInstrumented(t *testing.T) {
	for pattern, want := range map[string]string{"goto/*.pie": "checksum 763e9b2c\n", "pauth/*.pie": "sum 7949 caught 14 cleanups 100\n"} {
		for _, name := range fixture.Glob(t, "cases/"+pattern) {
			m := map[bool]target{true: x64, false: arm64}[strings.Contains(name, "x64")]
			s := instrumented(t, name, rewrite.InstrumentOptions{})
			if got, messages := outputs(m.command(t, s.path)); got != want || messages != "" {
				t.Errorf("%s printed %q and %q", name, got, messages)
			}
			s.expectCalls(t, "main", 1)
		}
	}
}

func TestBOLTAcceptsOurFdata(t *testing.T) {
	original := fixture.Make(t, "g++", "-O2 -Wl,-q", fixture.Path("counters/paths.cc"))
	s := instrumented(t, original, rewrite.InstrumentOptions{})
	want := fixture.Run(t, s.path, "exit")
	bolted, fdata := s.path+".bolt", fixture.Save(t, "fdata", s.read(t).Fdata())
	log, warnings := outputs(fixture.Command(t, "llvm-bolt-22", original, "-o", bolted, "-data", fdata,
		"-reorder-blocks=ext-tsp", "-split-functions"))
	if !strings.Contains(log, "reordering modified layout") || strings.Contains(log+warnings, "stale") {
		t.Errorf("BOLT said:\n%s%s", log, warnings)
	}
	if got := fixture.Run(t, bolted, "exit"); got != want {
		t.Errorf("BOLT's output printed %q, want %q", got, want)
	}
}
