package counters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
)

// targetsOf returns the counts of the indirect calls in the functions that take or make them, by "caller callee".
func targetsOf(code *flow.Code, counts *profile.Counts) map[string]uint64 {
	got := map[string]uint64{}
	for f, own := range counts.Functions {
		if caller := code.Name(&code.Functions[f]); own != nil && (strings.HasPrefix(caller, "through") || caller == "as_tail_call") {
			for _, t := range own.Targets {
				if callee := code.Name(&code.Functions[t.Callee]); !strings.Contains(callee, "abs") {
					got[caller+" "+callee] += t.Count
				}
			}
		}
	}
	return got
}

func TestTargetsOfIndirectCalls(t *testing.T) {
	const rounds, threads = 20000, 2 * 2 * 4 // of two runs
	want := map[string]uint64{
		"through_register often": rounds * threads, "through_register handled": threads,
		"through_table often": rounds * threads / 2, "through_table seldom": rounds * threads / 4,
		"through_global seldom": rounds * threads, "through_stack seldom": rounds * threads, "as_tail_call often": rounds * threads,
	}
	eachTarget(t, func(t *testing.T, m target) {
		for _, flags := range []string{"-pie", "-fno-pic -no-pie", "-static -Wl,-q"} {
			original := fixture.Make(t, m.cc, "-O2 -pthread "+flags, fixture.Path("counters/indirect.c"))
			s := instrumented(t, original, rewrite.InstrumentOptions{Atomic: true})
			for range 2 {
				if out, err := m.command(t, s.path, fmt.Sprint(rounds)).CombinedOutput(); err != nil || len(out) > 0 {
					t.Fatalf("%s: %v: %s", flags, err, out)
				}
			}
			to, counted := &profile.Target{Code: s.original.Code()}, s.read(t)
			yaml, err := profile.AsYAML(to, counted)
			if err != nil {
				t.Fatal(err)
			}
			formats := map[string][]byte{"counters": fixture.Read(t, s.profile), ".fdata": counted.Fdata(), "YAML": yaml.YAML()}
			for format, data := range formats {
				p, err := profile.Read(format, source.Bytes(data), to)
				if err != nil {
					t.Fatal(err)
				}
				counts, err := profile.Match(to, p)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, targetsOf(to.Code, counts)); diff != "" {
					t.Errorf("%s, from %s:\n%s", flags, format, diff)
				}
			}
			s.expectCalls(t, "often", rounds*threads*5/2)
		}
	})
}

// One call has more targets than the smallest table has slots.
func TestAFullTableLosesOnlyTargets(t *testing.T) {
	const callees = 3000
	var text, table strings.Builder
	for i := range callees {
		fmt.Fprintf(&text, "int f%d(void) { return %d; }\n", i, i)
		fmt.Fprintf(&table, "f%d,", i)
	}
	fmt.Fprintf(&text, "int (*all[])(void) = {%s};\nint main(void) { for (int i = 0; i < %d; i++) if (all[i]() != i) return 1; }",
		table.String(), callees)
	eachTarget(t, func(t *testing.T, m target) {
		s := instrumented(t, fixture.Make(t, m.cc, "-O0", fixture.Save(t, "many.c", []byte(text.String()))), rewrite.InstrumentOptions{})
		if err := m.command(t, s.path).Run(); err != nil {
			t.Fatal(err)
		}
		main, _ := s.original.Code().Find("main")
		counts := s.counts(t)
		known := len(counts.Functions[main.Index].Targets)
		if known < 2000 || known > 2048 || !strings.Contains(fmt.Sprint(counts.Notes), "full") {
			t.Errorf("%d targets are known, and the notes are %q", known, counts.Notes)
		}
		s.expectCalls(t, "f2999", 1)
	})
}

func TestAFaultInACallsOperandIsStillCaught(t *testing.T) {
	original := fixture.Make(t, "clang++-22", "-O2", fixture.Path("counters/fault.cc"))
	s := instrumented(t, original, rewrite.InstrumentOptions{})
	if got, messages := outputs(x64.command(t, s.path)); got != "caught 11\n" {
		t.Errorf("printed %q and %q", got, messages)
	}
	attempt, _ := s.original.Code().Find("_Z7attemptP5Table")
	if slices.ContainsFunc(s.Left, func(l rewrite.Left) bool { return l.Function == attempt.Index }) {
		t.Errorf("left %v", s.Left)
	}
}
