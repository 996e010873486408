package rewrite_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestAFunctionHasOneEntry(t *testing.T) {
	const want = "inner outer main\npatched: 7 7\n"
	for _, b := range []struct{ compiler, flags string }{
		{"gcc", "-s"}, {"gcc", "-s -fno-pie -no-pie"}, {"gcc", keep + " -fno-pie -no-pie"}, {armGCC, "-s"},
	} {
		t.Run(b.compiler+" "+b.flags, func(t *testing.T) {
			t.Parallel()
			original := fixture.Make(t, b.compiler, "-O2 -rdynamic "+b.flags, fixture.Path("rewrite/entries.c"))
			expect(t, "the original", specimen.Run(t, original, ""), want)
			counting, optimised := cycle(t, original)
			expect(t, "the optimised file", specimen.Run(t, optimised, ""), want)
			if !strings.HasSuffix(counting, "patched: 7 7\n") {
				t.Errorf("the instrumented file gives %q", counting)
			}
			if b.compiler == "gcc" {
				session := fixture.Run(t, "gdb", "-nx", "-batch", "-ex", "break inner", "-ex", "run", optimised)
				if !strings.Contains(session, "\nBreakpoint 1, ") {
					t.Errorf("gdb does not stop in inner: %s", session)
				}
			}
		})
	}
}

func TestEachFunctionMovesInTheWayThatItsReferencesAllow(t *testing.T) {
	const pie = "-pie --no-dynamic-linker --build-id"
	for _, c := range []struct {
		name, main, data, options string
		want                      asm.Way
	}{
		{"calls only", "jmp f", "", "", asm.Whole},
		{"a PC-relative address", "lea f(%rip), %rax; jmp *%rax", "", pie, asm.Whole},
		{"a number that may be its address", "jmp *p(%rip)", "p: .quad f", "", asm.InPlace},
		{"the same with a kept relocation", "jmp *p(%rip)", "p: .quad f", "--emit-relocs", asm.Whole},
		{"a distance", "lea p(%rip), %rdx; movslq (%rdx), %rax; add %rdx, %rax; jmp *%rax", "p: .long f - .", pie, asm.InPlace},
		{"a use of etext", "lea etext(%rip), %rdx; jmp f", "", pie, asm.InPlace},
	} {
		file := fixture.Link(t, fixture.Assemble(t, "x86_64", x64Prelude+"begin main;"+c.main+`; end main
			begin f; xor %eax, %eax; 1: inc %eax; cmp $42, %eax; jne 1b; ret; end f
			begin g; ret; end g
			.data; `+c.data), strings.Fields(c.options)...)
		out := shuffling{KeepsBlocks: true}.apply(t, file)
		if f := out.moved(t, "f"); f == nil || f.Way != c.want {
			t.Errorf("%s: f should move in way %d; it is at %v, or left because %q", c.name, c.want, f, out.reason(t, "f"))
		}
		expect(t, c.name, specimen.Run(t, out.path, ""), answer)
	}
}

func TestAProfilerThatTrustsEtextStillSeesTheProgram(t *testing.T) {
	for _, flags := range []string{"", keep + " -fno-pie -no-pie"} {
		original := fixture.Make(t, "gcc", "-O2 -pg "+flags, fixture.Path("rewrite/hardened.c"))
		_, optimised := cycle(t, original)
		run := fixture.Command(t, "sh", "-c", `"$0" && gprof --brief --flat-profile "$0"`, optimised)
		run.Dir = t.TempDir()
		report, err := run.Output()
		if err != nil || !strings.Contains(strings.Join(strings.Fields(string(report)), " "), " 1000 0.00 0.00 pick") {
			t.Errorf("gprof does not count the calls of pick (%v): %s", err, report)
		}
	}
}

// A static program registers its .eh_frame, so an old FDE there would be found before the new one.
func TestExceptionsPassThroughCodeThatIsOverwritten(t *testing.T) {
	file, program := build{"throw.cc", "gcc", "-static -fno-pie -no-pie"}.make(t)
	out := shuffling{Seed: 4}.apply(t, file)
	inPlace := 0
	for _, f := range out.Map.Order {
		if f.Way == asm.InPlace && f.Frames.Exceptions != nil {
			inPlace++
		}
	}
	if expect(t, "the output", runBuilt(t, out.path, file, program), runBuilt(t, file, file, program)); inPlace == 0 {
		t.Error("no function with an exception table stayed in place")
	}
}
