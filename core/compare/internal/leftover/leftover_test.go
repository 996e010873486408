package leftover_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/leftover"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// g comes first, so that neither a chance distance nor one from another field is near the start of the code.
const x64 = `fn g; .rept 40; mov $1, %eax; .endr; ret; endfn g
	fn f; lea table(%rip), %rsi; .rept 20; movabs $1, %rcx; .endr; call g; a: movabs $2, %rcx; b: movabs $3, %rcx; c: movabs $4, %rcx
	d: movabs $5, %rcx; BODY; ret; endfn f`

const aarch64 = `fn g; .rept 60; nop; .endr; ret; endfn g
	fn f; adrp x1, table; add x1, x1, :lo12:table; a: ldr x0, [x0]; b: mov x0, #1; c: mov x0, #2; d: ret; endfn f`

// sweep returns the rule of the first fault, if f alone has moved.
func sweep(t *testing.T, triple, text string, flags ...string) string {
	c := pairtest.Files(t, triple, text, "", flags...)
	in := leftover.Input{Moved: pairtest.Moved(t, c, "f"), IsVerified: func(*flow.Function) bool { return true }, Islands: c.FindIslands()}
	in.Pointers = pointers.Collect(c, new(finding.Collector)).All
	if faults := leftover.Sweep(c, in); len(faults) > 0 {
		pairtest.Expect(t, "the function to blame", faults[0].Function, pairtest.Function(t, c, "f").Index)
		return faults[0].Rule.ID
	}
	return ""
}

func TestSpellingsOfATable(t *testing.T) {
	const own, rodata = `.section fixups, "a"; table:`, `.section .rodata; .asciz "other data"; .balign 8; table:`
	const doubt, wrong = "rewrite/not-verified", "rewrite/leftover-reference"
	for _, c := range []struct{ name, table, plain, kept string }{
		{"addresses", own + ".quad a, b", doubt, wrong},
		{"distances", own + ".long a - ., b - .", doubt, wrong},
		{"wide distances", own + ".quad a - ., b - .", doubt, wrong},
		{"packed records", own + ".byte 1; .long a - .; .byte 2; .long c - .", doubt, wrong},
		{"short addresses among constants", rodata + ".long a, 7, b, 9", doubt, doubt},
		{"distances among constants", rodata + ".long a - ., 7, b - ., 9", doubt, wrong},
		{"distances from the table", rodata + ".long 7, a - table, 9, c - table", doubt, wrong},
		{"distances from another field", rodata + ".long a - 1f, 7; 1: .long 0; .long c - 1f, 7; 1: .long 0", doubt, "some"},
		{"an entry", own + ".quad f; .long f - .", "", ""},
		{"a function that stays", own + ".quad g + 20; .long g + 20 - .", "", ""},
		{"constants", rodata + ".long 1, -1, 0x400000, 0xfff80000, 0x12345678", "", ""},
	} {
		for triple, code := range map[string]string{"x86_64": strings.Replace(x64, "BODY", "", 1), "aarch64": aarch64} {
			t.Run(triple+" "+c.name, func(t *testing.T) {
				t.Parallel()
				pairtest.Expect(t, "without relocations", sweep(t, triple, code+";"+c.table), c.plain)
				if got := sweep(t, triple, code+";"+c.table, "--emit-relocs"); got != c.kept && (c.kept != "some" || got == "") {
					t.Errorf("with relocations: got %q, want %q", got, c.kept)
				}
			})
		}
	}
}

func TestImmediates(t *testing.T) {
	for _, c := range []struct {
		name, inF, inH string
		isFound        bool
	}{
		{"its own instruction", "cmp $b, %rax", "", true},
		{"the middle of one", "cmp $b + 1, %rax", "", false},
		{"a return address, from elsewhere", "", "cmp $a, %rax", true},
		{"another instruction, from elsewhere", "", "cmp $b, %rax", false},
	} {
		text := strings.Replace(x64, "BODY", c.inF, 1) + "; fn h;" + c.inH + "; ret; endfn h; .data; table:"
		pairtest.Expect(t, c.name, sweep(t, "x86_64", text) != "", c.isFound)
	}
}

// A hundred constants fall in f, and one of them at an instruction. That is chance, and a run of eight is not.
func TestARunStandsOutFromNoise(t *testing.T) {
	code := strings.Replace(x64, "BODY", "", 1) + "; .section .rodata; .rept 100; .long a + 1 - .; .fill 32, 4, 0; .endr;"
	pairtest.Expect(t, "one word", sweep(t, "x86_64", code+"table: .long b - ."), "")
	pairtest.Expect(t, "a run", sweep(t, "x86_64", code+"table: .rept 2; .long a - ., b - ., c - ., d - .; .endr"), "rewrite/not-verified")
}

// A linker that folds a function into its twin leaves the jump table of both.
func TestADeadJumpTableIsNoLeftover(t *testing.T) {
	code := strings.Replace(x64, "BODY", "jz 1f; js 2f; jc 3f; 1: inc %eax; 2: dec %eax; 3: neg %eax", 1)
	code += "; .section .rodata; table: .fill 32, 4, 0; dead: .long 1b - dead, 2b - dead, 3b - dead"
	pairtest.Expect(t, "with relocations", sweep(t, "x86_64", code, "--emit-relocs"), "")
	pairtest.Expect(t, "without", sweep(t, "x86_64", code), "")
}

// The table is longer than a cluster. Read as distances from themselves, its later entries would lead into f.
func TestALongJumpTableOfAFunctionThatStays(t *testing.T) {
	const text = `fn h; lea table(%rip), %rax; case: ret; endfn h; fn f; .fill 100000, 1, 0x50; ret; endfn f
		.section .rodata; table: .rept 20000; .long case - table; .endr`
	pairtest.Expect(t, "with relocations", sweep(t, "x86_64", text, "--emit-relocs"), "")
}
