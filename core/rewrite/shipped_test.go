package rewrite_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestDistancesBetweenLabelsMoveOnlyIfTheProgramComputesThem(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang-22 -Dnoipa=noinline", armGCC} {
		for flags, moves := range map[string]bool{"": true, "-DASSEMBLED": false, "-DONE": false, "-DBYTES": false} {
			cc, own, _ := strings.Cut(compiler, " ")
			if flags == "-DBYTES" && own != "" { // clang cannot compile it.
				continue
			}
			original := fixture.Make(t, cc, "-O2 "+own+" "+flags, fixture.Path("rewrite/threaded.c"))
			out := shuffling{Seed: 1}.apply(t, original)
			if reason := out.reason(t, "run"); reason == "" != (moves && cc != armGCC) {
				t.Fatalf("%s %s: run was left because %q", compiler, flags, reason)
			}
			expect(t, compiler+flags, specimen.Run(t, out.path, ""), specimen.Run(t, original, ""))
		}
	}
}

func TestCodeOutsideTextMovesUnlessItsBoundsAreUsed(t *testing.T) {
	for _, compiler := range []string{"gcc", armGCC} {
		for _, flags := range []string{"", "-fno-pie -no-pie"} {
			named := fixture.Make(t, compiler, "-O2 "+flags, fixture.Path("rewrite/sections.c"))
			code := specimen.Open(t, named).Code()
			for _, original := range []string{named, fixture.Make(t, "llvm-strip-22", "", named)} {
				p := specimen.Open(t, original)
				// The first function of each section has not run, so only the bounds' own survey sees what names it.
				var wanted []int
				for _, name := range []string{"mover", "stayer"} {
					f, _ := code.Find(name)
					wanted = append(wanted, p.Code().Starting(f.Entry()))
				}
				read := countsOf(p, fmt.Appendf(nil, "no_lbr\n1 __BOLT_FDE_FUNCat%x 0 1\n", p.Code().Functions[wanted[0]].Entry()))
				result, err := rewrite.Optimize(p, read, rewrite.OptimizeOptions{FunctionOrder: wanted})
				if err != nil {
					t.Fatal(err)
				}
				hasMoved := slices.ContainsFunc(result.Moved, func(m rewrite.Moved) bool { return m.Function == wanted[0] })
				if !hasMoved || len(result.Left) != 1 || !strings.Contains(result.Left[0].Reason, "guarded, whose bounds") {
					t.Errorf("%s %s: moved %v, and left %v", compiler, flags, result.Moved, result.Left)
				}
				expect(t, compiler+flags, specimen.Run(t, fixture.Save(t, "optimised", result.File), ""), "3 2\n")
			}
		}
	}
}

func TestHugePagesAreAskedForAndStayFileBacked(t *testing.T) {
	const hugePage = 2 << 20
	for _, b := range [][2]string{{"gcc", ""}, {"gcc", "-static"}, {armGCC, ""}} {
		p := specimen.Open(t, fixture.Make(t, b[0], "-O2 "+b[1], fixture.Path("rewrite/huge.c")))
		result, err := rewrite.Optimize(p, countsOf(p, []byte("no_lbr\n1 report 0 1\n")), rewrite.OptimizeOptions{HugePages: true})
		if err != nil {
			t.Fatal(err)
		}
		out := fixture.Save(t, "huge", result.File)
		for _, path := range []string{out, fixture.Make(t, "llvm-strip-22", "", out)} {
			file := specimen.Open(t, path).ELF
			s := file.LoadSegment(file.Section(".elfwright.text").Addr, 1)
			if s.Addr%hugePage != 0 || s.Offset%hugePage != 0 || s.FileSize < hugePage || s.Align != hugePage {
				t.Errorf("%v: the segment is %+v", b, s)
			}
			// An emulator does not pass the advice on, and a kernel without transparent huge pages refuses it.
			_, err := os.Stat("/sys/kernel/mm/transparent_hugepage")
			if got := specimen.Run(t, path, ""); !strings.HasPrefix(got, "file") || b[0] == "gcc" && err == nil && got != "file advised\n" {
				t.Errorf("%v: the hot code's mapping is %q", b, got)
			}
		}
	}
}

func TestANoteThatHoldsADistanceStillLeadsToItsData(t *testing.T) {
	original := fixture.Make(t, "gcc", "-O2", fixture.Path("rewrite/note.c"))
	printed, optimised := cycle(t, original)
	expect(t, "the instrumented program", printed, "42\n")
	expect(t, "the optimised program", specimen.Run(t, optimised, ""), "42\n")

	const name = ".note.crashpad.info"
	before, stale := specimen.Open(t, original), fixture.Read(t, optimised)
	copy(stale[specimen.Open(t, optimised).ELF.Section(name).Offset:], before.ELF.Section(name).Bytes())
	result, err := compare.Programs(before, specimen.OpenBytes(t, stale))
	if found := result.Findings.Findings(); err != nil || len(found) != 1 || !strings.HasPrefix(found[0].ID, "rewrite/data") {
		t.Errorf("with the note as it was, the comparison gives %v and %v", found, err)
	}
}
