package flow_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestLimitOfAFunctionsSize(t *testing.T) {
	const longNop = "8, 0x841f0f"
	for extra, want := range map[int]string{0: "return", 1: "? it is larger than the limit, 16 MiB"} {
		body := fmt.Sprintf(".fill %d, %s; .fill %d, 1, 0x90; ret", flow.MaxFunctionSize/8-1, longNop, 7+extra)
		if got := outline(graphOf(t, load(t, fixture.Assemble(t, "x86_64", function("f", body))), "f")); got != want {
			t.Errorf("%d bytes over: got %s, want %s", extra, got, want)
		}
	}
}

func TestAGraphTakesNoMoreMemoryThanItClaims(t *testing.T) {
	const branches = 1 << 18
	code := load(t, fixture.Assemble(t, "x86_64", function("f", fmt.Sprintf(".fill %d, 2, 0x0074; ret", branches))))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	g := graphOf(t, code, "f")
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / branches; len(g.Blocks) <= branches || each > 2*4+112 {
		t.Errorf("%d blocks took %d bytes each", len(g.Blocks), each)
	}
}

// withTables returns the graph of some jumps, each through a table that starts one entry after the last.
func withTables(t *testing.T, jumps int, entries uint64, nops int) *flow.Graph {
	t.Helper()
	var body strings.Builder
	for i := range jumps {
		fmt.Fprintf(&body, "cmp $%d, %%edi; ja 1f; lea 9f(%%rip), %%rcx; movslq %d(%%rcx,%%rdi,4), %%rax; add %%rcx, %%rax; jmp *%%rax; 1:",
			entries-1, 4*i)
	}
	fmt.Fprintf(&body, ".fill %d, 1, 0x90;", nops)
	words := entries + uint64(jumps) - 1
	source := function("f", body.String()+"ret") + fmt.Sprintf(".section .rodata; 9: .zero %d", 4*words)
	patient := specimen.Copy(t, fixture.Link(t, fixture.Assemble(t, "x86_64", source), "-shared"))
	table, last := patient.Section(".rodata").Addr, patient.Section(".text").End()-1
	for i := range words {
		patient.Poke(table+4*i, 4, last-table)
	}
	return graphOf(t, specimen.OpenBytes(t, patient.Data).Code(), "f")
}

func TestLimitOfATablesEntries(t *testing.T) {
	if g := withTables(t, 1, 1<<20, 0); !g.Understood() || len(g.Tables[0].Targets) != 1<<20 {
		t.Errorf("at the limit: %s", outline(g))
	}
	if g := withTables(t, 1, 1<<20+1, 0); g.Understood() || g.Doubts[0].Reason != flow.TableTooLong {
		t.Errorf("past the limit: %s", outline(g))
	}
}

// The no-ops earn the analysis enough steps.
func TestLimitOfAFunctionsEntries(t *testing.T) {
	for jumps, isUnderstood := range map[int]bool{4: true, 5: false} {
		g := withTables(t, jumps, 1<<20, 20000)
		if g.Understood() != isUnderstood || !isUnderstood && g.Doubts[0].Reason != flow.TablesTooLong {
			t.Errorf("%d tables have %d doubts", jumps, len(g.Doubts))
		}
	}
}

// Carrying values to the targets of a table takes a step for every eight.
func TestLimitOfTheAnalysisOfJumps(t *testing.T) {
	for jumps, isUnderstood := range map[int]bool{17: true, 18: false} {
		g := withTables(t, jumps, 1<<16, 0)
		if g.Understood() != isUnderstood || !isUnderstood && g.Doubts[0].Reason != flow.TooManySteps {
			t.Errorf("%d jumps have %d doubts", jumps, len(g.Doubts))
		}
	}
}

func TestLimitOfTailCallsToAFunctionThatDoesNotReturn(t *testing.T) {
	for length, want := range map[int]string{16: "no return | unreachable, return", 17: "return"} {
		source := function("f", "call g1; ret") + function(fmt.Sprint("g", length), "ud2")
		for i := 1; i < length; i++ {
			source += function(fmt.Sprint("g", i), fmt.Sprint("jmp g", i+1))
		}
		if got := outline(graphOf(t, load(t, fixture.Assemble(t, "x86_64", source)), "f")); got != want {
			t.Errorf("through %d functions: got %s, want %s", length, got, want)
		}
	}
}
