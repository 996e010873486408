package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// linkings are the ways in which each program that knows its own code is linked.
var linkings = map[string][]string{
	"fixed":          {},
	"fixed stripped": {"-s"},
	"fixed kept":     {"--emit-relocs"},
	"pie stripped":   {"-pie", "--no-dynamic-linker", "--build-id", "-s"},
	"pie kept":       {"-pie", "--no-dynamic-linker", "--build-id", "--emit-relocs"},
}

// tableReader is a program whose functions f and g each return an address in themselves. It exits with 42 if a table has those
// addresses. The arguments are the code that turns the entry at %rbx into an address in %rdx, the table's section, and an entry.
// Other data surrounds the table, and a third function, which it does not name, lies between the two.
const tableReader = `
	begin main
		lea table(%%rip), %%rbx; mov %%rbx, %%rbp; call f; %[1]s; cmp %%rax, %%rdx; jne 9f
		add $size, %%rbx; call g; %[1]s; cmp %%rax, %%rdx; jne 9f
		lea after(%%rip), %%rbx; jmp other
	9:	ud2
	end main
	begin here; mov (%%rsp), %%rax; ret; end here
	.macro site name
		begin \name; test %%eax, %%eax; jmp 2f; .fill 40, 1, 0xf5; 2: call here; .L\name: cld; ret; .fill 40, 1, 0xf5; end \name
	.endm
	site f
	begin other; mov $42, %%eax; ret; end other
	site g
	.macro entry place, name; 0: %[3]s; .endm
	.section %[2]s
	.asciz "other data"; .p2align 3; .long 7, -1, 0x12345678, 0
	table: entry .Lf, f; .set size, . - table; entry .Lg, g
	after: .long 1, 2, 3`

func TestTablesOfPlacesPinTheirFunctions(t *testing.T) {
	const from = "movslq %d(%%rbx), %%rdx; lea %d(%%rbx,%%rdx), %%rdx"
	for _, c := range []struct {
		name, read, entry string
		isAbsolute        bool
	}{
		{"distances", fmt.Sprintf(from, 0, 0), `.long \place - .`, false},
		{"long distances", "mov (%rbx), %rdx; add %rbx, %rdx", `.quad \place - .`, false},
		{"among other fields", fmt.Sprintf(from, 8, 8), `.long 3, -2, \place - ., 5, 0`, false},
		{"from the entry's start", fmt.Sprintf(from, 12, 0), `.long 3, 0, 9, \place - 0b`, false},
		{"from a later field", fmt.Sprintf(from, 0, 8), `.long \place - 1f, 7; 1: .long 1`, false},
		{"from the table's start", "movslq 4(%rbx), %rdx; add %rbp, %rdx", `.long 1, \place - table, 0, 0, 0, 0, 0, 0, 0, 0`, false},
		{"packed", fmt.Sprintf(from, 0, 0), `.long \place - .; .byte 1`, false},
		{"short distances", "movswq 2(%rbx), %rdx; lea 2(%rbx,%rdx), %rdx", `.short 1, \place - .`, false},
		{"offsets", fmt.Sprintf(from, 0, 0) + "; add 8(%rbx), %rdx", `.long \name - ., 0; .quad \place - \name`, false},
		{"short offsets", "movzwl 8(%rbx), %edx; add (%rbx), %rdx", `.quad \name; .short \place - \name, 0, 0, 0`, true},
		{"offsets from a function", "lea here(%rip), %rdx; movslq (%rbx), %rcx; add %rcx, %rdx", `.long \place - here`, false},
		{"offsets from a constant", "movzwl 2(%rbx), %edx; add $here, %rdx", `.short 0, \place - here`, true},
		{"offsets in bytes", "movzbl 9(%rbx), %edx; add (%rbx), %rdx", `.quad \name; .byte 0, \place - \name; .fill 6`, true},
		{"short addresses", "mov 4(%rbx), %edx", `.long 1, \place, 2`, true},
		{"long addresses", "mov 8(%rbx), %rdx", `.quad 1, \place`, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, section := range []string{".rodata", ".data", `places, "a"`} {
				object := fixture.Assemble(t, "x86_64", x64Prelude+fmt.Sprintf(tableReader, c.read, section, c.entry))
				for how, options := range linkings {
					if !c.isAbsolute || strings.HasPrefix(how, "fixed") {
						expectPinnedBySurvey(t, section+", "+how, fixture.Link(t, object, options...), 2)
					}
				}
			}
		})
	}
}

// expectPinnedBySurvey requires that a program still works, and that the survey by itself has pinned so many functions.
func expectPinnedBySurvey(t *testing.T, what, file string, count int) {
	t.Helper()
	out := shuffling{Seed: 1, KeepsOldCode: true}.apply(t, file)
	expect(t, what, specimen.Run(t, out.path, ""), answer)
	var reasons []string
	for _, left := range out.Left {
		if strings.Contains(left.Reason, "inside it") && !strings.Contains(left.Reason, "verified") {
			reasons = append(reasons, left.Reason)
		}
	}
	if len(reasons) != count {
		t.Errorf("%s: %d functions should be pinned for a place inside them, and these are left: %v", what, count, out.Left)
	}
}

// Each of these constants falls inside f if it is read as a distance from itself, or as an offset.
func TestConstantsThatFallInCodeByChancePinNothing(t *testing.T) {
	for name, data := range map[string]string{
		"the middle of an instruction": ".fill 30, 4, 0; .long 1b + 1 - ., 1b + 2 - .",
		"a lone word deep in an array": ".fill 30, 4, 0; .long 1b - .; .fill 30, 4, 0",
		"flags beside a function":      ".quad f, 0x40, f, 4",
		"a part of another pointer":    ".quad f, main, f, main",
		"numbers of which one misses":  ".quad f, 10, f, 11",
		"short distances that miss":    ".short 1b - ., 1b + 1 - .",
		"a run of which some miss":     ".rept 12; .long 1b - ., 1b + 1 - ., 1b + 3 - .; .endr; .rept 12; .long 1b + 6 - .; .endr",
	} {
		file := fixture.Link(t, fixture.Assemble(t, "x86_64", x64Prelude+`
			begin main; lea constants(%rip), %rax; jmp f; end main
			begin f; .rept 8; movabs $1, %rdx; .endr; 1: .rept 8; movabs $1, %rdx; .endr; mov $42, %eax; ret; end f
			.section .rodata; constants: `+data))
		expectPinnedBySurvey(t, name, file, 0)
	}
}

// The address of the label is 0x414141, and so is also a string of three letters.
func TestAWordAmongStringsIsOneOnlyIfItIsUnaligned(t *testing.T) {
	for padding, pinned := range map[string]int{"": 1, "!": 0} {
		object := fixture.Assemble(t, "x86_64", x64Prelude+`
			begin main; lea text(%rip), %rax; lea next(%rip), %rax; jmp f; end main
			.section .text.f, "ax"; .p2align 12; .fill 0x140, 1, 0xcc; begin f; cld; 1: mov $42, %eax; ret; end f
			.section .rodata; .p2align 2; .asciz "The string before it is long`+padding+`..."
			text: .long 1b; next: .asciz "So is the one after"`)
		expectPinnedBySurvey(t, "with "+padding, fixture.Link(t, object, "-Ttext=0x413000"), pinned)
	}
}

func TestInstructionsThatNameAPlacePinItsFunction(t *testing.T) {
	const armSite = "begin f; mov x19, x30; bl here; 1: ret x19; end f\nbegin here; mov x0, x30; ret; end here\n"
	const armMain = "begin main; mov x20, x30; bl f; %s; cmp x0, x1; mov w0, #42; csel w0, w0, wzr, eq; mov x30, x20; ret; end main\n"
	for _, c := range []struct{ name, machine, text string }{
		{"a constant in the function", "x86_64", `
			begin main; call here; 1: cmp $1b, %rax; jne 2f; mov $42, %eax; 2: ret; end main
			begin here; mov (%rsp), %rax; ret; end here`},
		{"a constant in its callee", "x86_64", `
			begin main; call f; 1: cld; ret; end main
			begin f; cmpq $1b, (%rsp); jne 2f; mov $42, %eax; 2: ret; end f`},
		{"an address pair", "aarch64", fmt.Sprintf(armMain, "adrp x1, 1f; add x1, x1, :lo12:1f") + armSite},
		{"an offset from a function", "aarch64", fmt.Sprintf(armMain, "adrp x1, here; add x1, x1, :lo12:here; adrp x2, 2f; "+
			"ldrsw x2, [x2, :lo12:2f]; add x1, x1, x2") + armSite + ".section .rodata; 2: .long 1b - here"},
		{"a wide move", "aarch64", fmt.Sprintf(armMain, "movz x1, :abs_g1:1f; movk x1, :abs_g0_nc:1f") + armSite},
	} {
		object := fixture.Assemble(t, c.machine, map[string]string{"x86_64": x64Prelude, "aarch64": armPrelude}[c.machine]+c.text)
		for _, how := range []string{"fixed", "fixed stripped", "fixed kept"} {
			file := fixture.Link(t, object, append(linkings[how], "--no-relax")...)
			out := shuffling{Seed: 1, KeepsOldCode: true}.apply(t, file)
			expect(t, c.name+", "+how, specimen.Run(t, out.path, ""), answer)
			isBySurvey := func(reason string) bool {
				return strings.Contains(reason, "inside it") && !strings.Contains(reason, "verified")
			}
			if len(out.Left) == 0 || !isBySurvey(out.Left[0].Reason) {
				t.Errorf("%s, %s: the survey pinned nothing: %v", c.name, how, out.Left)
			}
		}
	}
}

// TestProgramsThatKnowTheirCodeSurviveTheWholeCycle uses the kernel's and the compilers' own forms of such knowledge.
func TestProgramsThatKnowTheirCodeSurviveTheWholeCycle(t *testing.T) {
	for _, b := range []struct{ source, compiler, flags, want string }{
		{"hardened.c", "clang-22", "-fno-pie -no-pie -mspeculative-load-hardening", "total 389840\n"},
		{"restart.c", "gcc", "-fno-pie -no-pie", "restarted\n"},
		{"offsets.c", "gcc", "", "100 -1\n"},
		{"keys.c", "gcc", "-s", "off 5204 on 25520\n"},
		{"fixup.c", "gcc", "-fno-pie -no-pie -s", "sum 130\n"},
		{"fixup.c", armGCC, "-DRELATIVE", "sum 130\n"},
		{"resumed.c", "gcc", "", "145 5\n"},
		{"resumed.c", armGCC, keep, "145 5\n"},
	} {
		t.Run(b.source+" "+b.compiler, func(t *testing.T) {
			t.Parallel()
			original := fixture.Make(t, b.compiler, "-O2 "+b.flags, fixture.Path("rewrite/"+b.source))
			expect(t, "the original", specimen.Run(t, original, ""), b.want)
			counting, optimised := cycle(t, original)
			expect(t, "the instrumented file", counting, b.want)
			expect(t, "the optimised file", specimen.Run(t, optimised, ""), b.want)
		})
	}
}

// A profile may claim that constants ran. Only the file itself can show that something is code.
func TestACountIsNoProofOfCode(t *testing.T) {
	file := fixture.Link(t, fixture.Assemble(t, "x86_64", x64Prelude+`
		begin main; lea constants+64(%rip), %rdx; mov $-63, %rcx; movzbl (%rdx,%rcx), %eax; ret; end main
		.p2align 4; constants: .byte 0xb8, 42, 0, 0, 0, 0xc3; .fill 100, 1, 6
		.data; .quad constants`), "-s", "-pie", "--no-dynamic-linker", "--build-id")
	p := specimen.Open(t, file)
	profile := ""
	for _, f := range p.Code().Functions {
		profile += fmt.Sprintf("0 [unknown] 0 1 __BOLT_FDE_FUNCat%x 0 0 1000\n", f.Entry())
	}
	result, err := rewrite.Optimize(p, countsOf(p, []byte(profile)), rewrite.OptimizeOptions{})
	if err != nil {
		t.Fatal(err)
	} else if len(result.Left) == 0 || !strings.Contains(result.Left[0].Reason, "shows that it is code") {
		t.Errorf("the constants were not left for want of proof: %v", result.Left)
	}
	expect(t, "the output", specimen.Run(t, fixture.Save(t, "out", result.File), ""), answer)
}
