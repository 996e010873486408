package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// The preludes define a start that exits with what main returns.
const (
	x64Prelude = stagetest.Macros + ".data; word: .quad 0; .text; " +
		"begin _start; incq word(%rip); call main; mov %eax, %edi; mov $60, %eax; syscall; hlt; end _start\n"
	armPrelude = stagetest.Macros + ".data; word: .quad 0; .text; " +
		"begin _start; adrp x0, word; bl main; mov x8, #93; svc #0; brk #0; end _start\n"
)

func assemble(t testing.TB, machine, text string, options ...string) string {
	t.Helper()
	prelude := map[string]string{"x86_64": x64Prelude, "aarch64": armPrelude}[machine]
	return fixture.Link(t, fixture.Assemble(t, machine, prelude+text), append(options, "--emit-relocs")...)
}

const answer = "exit status 42"

func TestHandWrittenCode(t *testing.T) {
	for _, c := range []struct {
		name, machine, text string
		// left is part of the reason for which f stays, or "" if it must move.
		left string
	}{
		{"a table's entry read at a constant index", "x86_64", `
			begin main; xor %edi, %edi; call f; ret; end main
			begin f
				lea table(%rip), %rdx; test %edi, %edi; jne 1f
				movslq table+8(%rip), %rax; add %rdx, %rax; jmp *%rax
			1:	cmp $2, %edi; ja 2f
				movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax
			2:	mov $1, %eax; ret
			3:	mov $42, %eax; ret
			4:	mov $1, %edi; jmp 1b
			end f
			.section .rodata; table: .long 2b-table, 3b-table, 4b-table`, ""},
		{"another function's impossible case, at its cold part", "x86_64", `
			begin main; xor %edi, %edi; cmp $2, %edi; ja 1f
				lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax
			1:	jmp f
			end main
			begin f; mov $42, %eax; test %eax, %eax; je f.cold; ret; end f
			begin main.cold; end main.cold
			begin f.cold; ud2; end f.cold
			.section .rodata; table: .long 1b-table, f.cold-table, 1b-table`, ""},
		{"branches that have only a short form", "x86_64", `
			begin main; jmp f; end main
			begin f
				xor %eax, %eax; mov $21, %ecx
			1:	jrcxz 3f; add $2, %eax; loop 1b; jmp 1b
			2:	.fill 100, 1, 0xf5; ud2
			3:	ret
			end f`, ""},
		{"a conditional tail call of a function too small for a jump", "x86_64", `
			begin main; mov $42, %eax; call *pointer(%rip); test %eax, %eax; jne f; ud2; end main
			begin f; ret; end f
			.type g, @function; g: ud2; .size g, 2
			.data; pointer: .quad f`, ""},
		{"a loop back into the bytes of the entry's jump", "x86_64", `
			begin main; jmp f; end main
			begin f; xor %eax, %eax; 1: inc %eax; cmp $42, %eax; jne 1b; ret; end f`, ""},
		{"data among the instructions", "x86_64", `
			begin main; jmp f; end main
			begin f; mov 1f(%rip), %eax; lea 1f(%rip), %rdx; jmp 2f; 1: .long 40, 2, 0x06060606; 2: add 4(%rdx), %eax; ret; end f`, ""},
		{"a branch over a lock prefix", "x86_64", `
			begin main; jmp f; end main
			begin f; push $40; test %eax, %eax; je 1f; lock; 1: incl (%rsp); js 3f
				jne 2f; lock; 2: addl $41, word(%rip); pop %rax; mov word(%rip), %eax; ret
			3:	ud2
			end f`, ""},
		{"a branch from afar to the rest of a locked instruction", "x86_64", `
			begin main; jmp f; end main
			begin f; push $41; test %eax, %eax; je 1f; cld; lock; 1: incl (%rsp); pop %rax; ret; end f`, "prefix"},
		{"code that runs into the next function", "x86_64", `
			begin main; call f; ret; end main
			begin f; mov $40, %eax; end f
			begin g; add $2, %eax; ret; end g`, "runs past the end"},
		{"a conditional tail call that runs into the next function", "x86_64", `
			begin main; mov $40, %eax; call f; ret; end main
			begin f; test %eax, %eax; je main; end f
			begin g; add $2, %eax; ret; end g`, "runs past the end"},
		{"code that runs into the next function, though its CFI has a frame", "x86_64", `
			begin main; call f; ret; end main
			begin f; push %rax; .cfi_adjust_cfa_offset 8; pop %rax; mov $40, %eax; end f
			begin g; add $2, %eax; ret; end g`, ""},
		{"a call that returns into the next function", "x86_64", `
			begin main; call f; ret; end main
			begin forty; mov $40, %eax; ret; end forty
			begin f; xor %eax, %eax; call forty; end f
			begin g; add $2, %eax; ret; end g`, ""},
		{"a branch to its end, and so into the next function", "x86_64", `
			begin main; call f; ret; end main
			begin f; mov $40, %eax; test %eax, %eax; jne 1f; ret; 1: end f
			begin g; add $2, %eax; ret; end g`, ""},
		{"a call through a retpoline, which seems never to return", "x86_64", `
			begin main; jmp f; end main
			begin f; mov $40, %eax; test %eax, %eax; je 1f; call stub; 1: inc %eax; ret; end f
			begin stub; lea g(%rip), %r11; call redirect; 1: pause; lfence; jmp 1b; end stub
			begin redirect; mov %r11, (%rsp); ret; end redirect
			begin g; inc %eax; ret; end g`, ""},
		{"an array of jumps, as control-flow integrity makes", "x86_64", `
			begin main; mov pointers+8(%rip), %rax; sub pointers(%rip), %rax; cmp $8, %rax; jne 1f; jmp *pointers(%rip); 1: ud2; end main
			.p2align 4; .type one, @function; one: jmp f; .p2align 3, 0xcc; .size one, 8
			.type two, @function; two: jmp main; .p2align 3, 0xcc; .size two, 8
			begin f; mov $42, %eax; ret; end f
			.data; pointers: .quad one, two`, ""},
		{"constants that read as code", "x86_64", `
			begin main; lea f(%rip), %rdx; movzbl 1(%rdx), %eax; ret; end main
			.p2align 4; f: .byte 0xb8, 42, 0, 0, 0, 0xc3`, "shows that it is code"},
		{"a trap that a number follows", "x86_64", `
			begin main; jmp f; end main
			begin f; mov $42, %eax; test %eax, %eax; jne 1f; ud2
			.type line, @object; line: .long 7; .size line, 4; 1: ret; end f`, "follows a trap"},
		{"a split stack", "x86_64", `
			begin main; jmp f; end main
			begin f; mov $40, %eax; call morestack; ret; add $2, %eax; ret; end f
			begin morestack; mov (%rsp), %rdx; inc %rdx; call *%rdx; ret; end morestack`, "__morestack"},
		{"a table of labels that the program changes", "x86_64", `
			begin main; movq table+8, %rax; movq %rax, table; xor %edi, %edi; jmp f; end main
			begin f; jmp *table(,%rdi,8); 1: ud2; 2: mov $42, %eax; ret; end f
			.data; table: .quad 1b, 2b`, ""},
		{"a jump from another function to its inside", "x86_64", `
			begin main; mov $40, %eax; jmp 1f; end main
			begin f; xor %eax, %eax; 1: add $2, %eax; ret; end f`, "used by main"},
		{"a fix-up that no path leads to", "x86_64", `
			begin main; jmp f; end main
			begin f; mov $42, %eax; jmp 1f; mov $-1, %eax; 1: ret; end f`, "no known path"},
		{"a function that measures itself", "x86_64", `
			begin main; jmp f; end main
			begin f; lea 1f(%rip), %rax; lea f(%rip), %rdx; sub %rdx, %rax; jmp 1f; .fill 23, 1, 0x90; 1: ret; end f`,
			"computed from its own"},
		{"a tag in the low bits of its address", "x86_64", `
			begin main; lea f(%rip), %rax; or $31, %rax; and $-32, %rax; jmp *%rax; end main
			.p2align 12; begin before; ret; end before
			.p2align 5; begin f; mov $42, %eax; ret; end f`, ""},
		{"a wider tag than a cache line allows", "x86_64", `
			begin main; mov pointer(%rip), %rax; and $-256, %rax; jmp *%rax; end main
			.p2align 12; begin before; ret; end before
			.p2align 8; begin f; mov $42, %eax; ret; end f
			.data; pointer: .quad f`, ""},
		{"a stored address that is added to", "x86_64", `
			begin main; mov pointer(%rip), %rdx; movzbl 7(%rdx), %eax; ret; end main
			begin f; {disp32} jne 1f; mov $42, %eax; 1: ret; end f
			.data; pointer: .quad f`, "computes with"},
		{"an offset to which a stored address is added", "x86_64", `
			begin main; mov $7, %edx; add pointer(%rip), %rdx; movzbl (%rdx), %eax; ret; end main
			begin f; {disp32} jne 1f; mov $42, %eax; 1: ret; end f
			.data; pointer: .quad f`, "computes with"},
		{"a stored address that is added to", "aarch64", `
			begin main; adrp x1, pointer; mov w0, #2; ldr x1, [x1, :lo12:pointer]; add x1, x1, #4; br x1; end main
			begin f; b 1f; 2: add w0, w0, #40; ret; 1: mov w0, #0; b 2b; end f
			.data; .p2align 3; pointer: .quad f`, "computes with"},
		{"a jump through a label in memory", "x86_64", `
			begin main; mov $1, %edi; call f; xor %edi, %edi; jmp f; end main
			begin f; test %edi, %edi; jne 1f; jmp *word(%rip); 1: movq $2f, word(%rip); ret; 2: mov $42, %eax; ret; end f`, ""},
		{"a jump through a label in memory", "aarch64", `
			begin main; mov x19, x30; mov w0, #1; bl f; mov w0, #0; mov x30, x19; b f; end main
			begin f; adrp x1, word; cbnz w0, 1f; ldr x0, [x1, :lo12:word]; br x0
			1:	adrp x0, 2f; add x0, x0, :lo12:2f; str x0, [x1, :lo12:word]; ret
			2:	mov w0, #42; ret
			end f`, ""},
		{"lld's call of an undefined weak symbol", "aarch64", `
			begin main; b f; end main
			.weak absent
			begin f; stp x29, x30, [sp, #-16]!; cbz x0, 1f; bl absent; 1: bl absent; mov w0, #42; ldp x29, x30, [sp], #16; ret; end f`, ""},
		{"a call of the next instruction for its address", "aarch64", `
			begin main; b f; end main
			begin f; mov x2, x30; bl 1f; 1: ldr w0, [x30, #12]; mov x30, x2; ret; .long 42; end f`, "computes with"},
		{"a fault that a signal handler knows by its address", "x86_64", `
			begin main
				mov $13, %eax; mov $11, %edi; lea action(%rip), %rsi; xor %edx, %edx; mov $8, %r10d; syscall
				xor %edi, %edi; call f; ret
			end main
			begin handler; lea f(%rip), %rax; mov $42, %edi; cmp 168(%rdx), %rax; cmovne %edx, %edi
				mov $60, %eax; syscall; hlt; end handler
			.type f, @function; f: mov (%rdi), %eax; ret
			.data; action: .quad handler, 0x4000004, handler, 0`, "signal handler"},
		{"a size that cuts its last instruction", "x86_64", `
			begin main; mov $42, %eax; call f; jmp g; end main
			begin f; cmp $42, %eax; jne 1f; ret; .type k, @object; k: .long 0; .size k, 4; 1: .byte 0x43; end f
			begin g; nopl 1(%rax); nopl 1(%rax); ret; end g`, "invalid"},
		{"a scaled offset from an address that is an argument", "x86_64", `
			begin main; lea f(%rip), %rdi; call g; ret; end main
			begin g; movzbl scaled(%rip), %eax; lea (%rdi,%rax,2), %rax; jmp *%rax; end g
			begin f; xor %eax, %eax; test %eax, %eax; jne 1f; ud2; 1: mov $42, %eax; ret; end f
			.section .rodata; scaled: .byte 4`, "computed from its own"},
		{"an offset to it from another function, whose address is an argument", "x86_64", `
			begin main; lea base(%rip), %rdi; jmp g; end main
			begin g; lea table(%rip), %rax; movslq (%rax), %rax; add %rdi, %rax; jmp *%rax; end g
			begin base; ret; end base
			begin f; xor %eax, %eax; test %eax, %eax; jne 1f; ud2; 1: mov $42, %eax; ret; end f
			.section .rodata; .p2align 2; table: .long 1b-base`, "points inside"},
		{"a constant that is added to its address", "x86_64", `
			begin main; lea f(%rip), %rax; add $2, %rax; jmp *%rax; end main
			begin f; xor %eax, %eax; mov $42, %eax; ret; end f`, "computed from its own"},
		{"a loop that starts before its entry", "x86_64", `
			begin main; xor %eax, %eax; jmp f; end main
			1: inc %eax
			.type f, @function; f: cmp $42, %eax; jne 1b; ret; .size f, .-f`, "before its entry"},
		{"an argument that is only called", "x86_64", `
			begin main; lea f(%rip), %rdi; call g; ret; end main
			begin g; lea 8(%rsi), %rsi; jmp *%rdi; end g
			begin f; mov $42, %eax; ret; end f`, ""},
		{"a template that is measured from its start", "x86_64", `
			begin main; lea g(%rip), %rax; lea f(%rip), %rdx; sub %rdx, %rax; add $26, %eax; ret; end main
			begin f; ret; end f
			begin g; ret; end g`, "computed from its own"},
		{"a range that ends where it does", "x86_64", `
			begin main; call f; lea 1f(%rip), %rdx; cmp %rdx, %rax; jae 2f; mov $42, %eax; 2: ret; end main
			begin f; call g; ret; end f; 1:
			begin g; mov (%rsp), %rax; ret; end g`, "its end address is used"},
		{"a callback without a size, which starts on the stack", "aarch64", `
			begin main; adrp x1, f; add x1, x1, :lo12:f; br x1; end main
			.type f, %function; f: stp x29, x30, [sp, #-16]!; mov w0, #42; ldp x29, x30, [sp], #16; ret`, ""},
		{"a list of places in it", "x86_64", `
			begin main; jmp f; end main
			begin f; nop; 1: mov $42, %eax; ret; end f
			.section places, "a"; .long 1b-.`, "its own jump tables"},
		{"a patchable entry", "x86_64", `
			begin main; jmp f; end main
			begin f; nop; mov $42, %eax; ret; end f
			.section __patchable_function_entries, "aw"; .quad f`, "patching"},
		{"a distance to it, compared with its address", "x86_64", `
			begin main
				lea table(%rip), %rdx; movslq 4(%rdx), %rax; add %rdx, %rax
				lea f(%rip), %rcx; cmp %rax, %rcx; jne 1f; jmp *%rax; 1: ud2
			end main
			begin f; mov $42, %eax; ret; end f
			.section .rodata; table: .long main-table, f-table`, ""},
		{"the end of an array, where it starts", "x86_64", `
			begin main; lea bounds(%rip), %rcx; mov 8(%rcx), %rax; sub (%rcx), %rax; jmp f; end main
			.p2align 4; .type array, @object; array: .fill 32; array_end: .size array, 32
			begin f; add $10, %eax; ret; end f
			.data; bounds: .quad array, array_end`, ""},
		{"a hash just before its entry", "x86_64", `
			begin main; lea pointer(%rip), %rdx; mov (%rdx), %rdx; mov -4(%rdx), %eax; jmp *%rdx; end main
			.p2align 4; .fill 11, 1, 0x90; mov $40, %eax
			begin f; add $2, %eax; nopl 1(%rax); ret; end f
			.data; pointer: .quad f`, ""},
		{"code under a checksum", "x86_64", `
			begin main; jmp f; end main
			.p2align 4; BORINGSSL_bcm_text_start:
			begin f; mov 1f+1(%rip), %eax; 1: call g; 2: ret; end f
			BORINGSSL_bcm_text_end:
			begin g; sub $g-2b-42, %eax; ret; end g`, "checksum"},
		{"a stub that .NET's runtime copies", "x86_64", `
			begin main; lea f(%rip), %rdi; jmp g; end main
			begin g; movzbl 7(%rdi), %eax; ret; end g
			begin f; {disp32} jne 1f; mov $42, %eax; 1: ret; end f
			.data; g_dacTable:`, ".NET"},
		{"a V8 builtin", "x86_64", `
			begin main; jmp f; end main
			v8_Default_embedded_blob_code_: .set f, Builtins_Add; .globl Builtins_Add
			begin Builtins_Add; mov $42, %eax; ret; end Builtins_Add`, "V8"},
		{"a blob whose address is kept in a variable", "x86_64", `
			begin main; lea blob(%rip), %rax; mov %rax, word(%rip); lea size(%rip), %rdi; mov (%rdi), %edi; jmp g; end main
			begin g; mov word(%rip), %rax; lea -16(%rax,%rdi), %rax; jmp *%rax; end g
			.p2align 5; begin blob; ret; end blob; begin f; mov $42, %eax; ret; end f
			begin after; ret; end after
			.section .rodata; size: .long 32`, "address and size"},
		{"code that calls out of itself, and so is no blob", "x86_64", `
			begin main; lea blob(%rip), %rax; mov %rax, word(%rip); lea size(%rip), %rdi; mov (%rdi), %edi; jmp f; end main
			.p2align 5; begin blob; call after; ret; end blob; begin f; mov $42, %eax; ret; end f
			begin after; ret; end after
			.section .rodata; size: .long 32`, ""},
		{"a number that ends within a function, and so is no blob's size", "x86_64", `
			begin main; lea blob(%rip), %rax; mov %rax, word(%rip); lea size(%rip), %rdi; mov (%rdi), %edi; jmp f; end main
			.p2align 5; begin blob; ret; end blob; begin f; mov $42, %eax; ret; end f
			.section .rodata; size: .long 18`, ""},
		{"a blob whose address is kept in a variable", "aarch64", `
			begin main; adrp x0, blob; add x0, x0, :lo12:blob; adrp x1, size; ldr w1, [x1, :lo12:size]; b g; end main
			begin g; add x0, x0, x1; sub x0, x0, #16; br x0; end g
			.p2align 5; begin blob; ret; end blob; begin f; mov w0, #42; ret; end f
			begin after; ret; end after
			.section .rodata; .p2align 2; size: .long 32`, "address and size"},
		{"an exception table that the loader fills", "x86_64", `
			begin main; jmp f; end main
			begin f; .cfi_personality 0x1b, main; .cfi_lsda 0x1b, lsda
			1:	mov $42, %eax; 2: ret; 3: ud2
			end f
			.section .data.rel.ro, "aw"
			lsda: .byte 0xff, 0, 5f-4f; 4: .byte 1, 4, 1b-f, 2b-1b, 3b-f, 1, 1, 0; .quad lsda; 5:`, "loader"},
		{"literals and ADR, far from the new code", "aarch64", `
			begin main; b f; end main
			begin f; ldr w0, 1f; ldr x1, 2f; adr x2, 1f; ldrsw x3, 1f; b 3f; 1: .long 10; .p2align 3; 2: .quad 12
			3:	ldr w2, [x2]; add w0, w0, w1; add w0, w0, w2; add w0, w0, w3; ret; end f
			.bss; .space 4<<20`, ""},
		{"a vector literal, far from the new code", "aarch64", `
			begin main; b f; end main
			begin f; ldr s0, 1f; fmov w0, s0; ret; 1: .long 42; end f
			.bss; .space 4<<20`, "would not reach"},
		{"TBZ and one-byte entries across large blocks", "aarch64", `
			begin main; mov w0, #2; mov w1, #0; b f; end main
			begin f
			0:	cmp w0, #2; b.hi 4f
				adrp x2, table; add x2, x2, :lo12:table; ldrb w2, [x2, w0, uxtw]; adr x3, 1f; add x2, x3, w2, sxtb #2; br x2
			1:	add w1, w1, #30; b 3f
			2:	add w1, w1, #6; tbz w0, #0, 3f
			3:	sub w0, w0, #1; b 0b
			4:	.rept 6
				tbnz w0, #31, 5f; mov x3, x4; .p2align 14; mov x3, x4
			5:
				.endr
				mov w0, w1; ret
			end f
			.section .rodata; table: .byte 0, (2b-1b)/4, (2b-1b)/4`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var options []string
			if c.left == "loader" {
				options = []string{"-pie", "--no-dynamic-linker", "-E", "--build-id"}
			}
			file := assemble(t, c.machine, c.text, options...)
			expect(t, "the original", specimen.Run(t, file, ""), answer)
			for seed := range uint64(4) {
				out := shuffling{Seed: seed}.apply(t, file)
				expect(t, "the output", specimen.Run(t, out.path, ""), answer)
				if reason := out.reason(t, "f"); !strings.Contains(reason, c.left) || (reason == "") != (c.left == "") {
					t.Fatalf("f was left because %q, and not %q", reason, c.left)
				}
			}
		})
	}
}

func TestAnEntryThatIsReadIsNotOverwritten(t *testing.T) {
	for _, main := range [...]string{
		"lea f(%rip), %rdx; movzbl 1(%rdx), %eax",
		// CPython measures its trampoline for perf so, and then copies it.
		"lea g(%rip), %rcx; sub f@GOTPCREL(%rip), %rcx; lea f(%rip), %rsi; lea -64(%rsp), %rdi; rep movsb; movzbl -63(%rsp), %eax",
	} {
		file := fixture.Link(t, fixture.Assemble(t, "x86_64",
			x64Prelude+"begin main;"+main+"; ret; end main; begin f; mov $42, %eax; ret; end f; begin g; ret; end g"), "--no-relax")
		expect(t, main, specimen.Run(t, shuffling{Seed: 1, KeepsOldCode: true}.apply(t, file).path, ""), answer)
	}
}

// hazard is a sequence that erratum 843419 concerns at the end of a page, and which adds 1 to w0.
const hazard = "adrp x1, one; str x0, [sp, #-8]; ldr w2, [x1, :lo12:one]; add w0, w0, w2\n"

func TestErratumPatchesAreFollowedAndNotNeededAgain(t *testing.T) {
	for _, count := range []int{42, 42 + 2048} {
		file := assemble(t, "aarch64", fmt.Sprintf(`
			begin main; mov w0, #0; b f; end main
			.p2align 12; .space 0xfe0
			begin f; mov x3, x4; .p2align 3; nop; nop; nop; nop
			.rept %d
				%s; cbz w0, 1f; 1:
			.endr
			ret; end f
			.data; one: .long 1`, count, hazard), "--fix-cortex-a53-843419")
		if !strings.Contains(fixture.Run(t, "llvm-nm-22", file), "__CortexA53843419") {
			t.Fatal("the linker made no patch")
		}
		for seed := range uint64(6) {
			out := shuffling{Seed: seed}.apply(t, file)
			out.mustMove(t, "f")
			expect(t, "the output", specimen.Run(t, out.path, ""), answer)
			text := specimen.OpenBytes(t, out.Bytes).ELF.Section(".elfwright.text")
			for at := uint64(0); at < text.Size(); at += 4 {
				if (arm64.Arch{}).IsHazard(text.Bytes()[at:], text.Addr+at) {
					t.Errorf("seed %d has the hazard at %#x", seed, text.Addr+at)
				}
			}
		}
	}
}

// chain is a program under BTI whose functions, each of some size, call the next and then a shared one. Only some have landing pads.
func chain(functions, size int, data string) string {
	text := "begin main; paciasp; .cfi_negate_ra_state; mov x19, x30; mov w0, #0; adrp x1, f0; add x1, x1, :lo12:f0; blr x1\n" +
		"mov x30, x19; autiasp; .cfi_negate_ra_state; ret; end main\n" +
		"begin bump; add w0, w0, #1; ret; end bump\n" +
		"begin pinned; adr x1, 1f; add w0, w0, #0; 1: ret; end pinned\n"
	for i := range functions {
		text += fmt.Sprintf("begin f%d; %s stp x29, x30, [sp, #-16]!; bl bump; bl pinned; bl f%d; "+
			"cbnz w0, 1f; b 2f; 1: b 3f; 2: .balign %d; mov x3, x4\n"+
			"3: ldp x29, x30, [sp], #16; ret; end f%[1]d\n", i, map[bool]string{true: "bti c;"}[i%2 == 0], i+1, size)
	}
	return text + fmt.Sprintf("begin f%d; add w0, w0, #%d; ret; end f%[1]d\n%[3]s", functions, 42-functions, data)
}

func TestVeneersReachFarCodeUnderBTI(t *testing.T) {
	file := assemble(t, "aarch64", chain(6, 16, ".bss; .space 200<<20"), "-z", "force-bti")
	for _, share := range []int{0, 50} {
		out := shuffling{Seed: 1, Percent: share}.apply(t, file)
		expect(t, "the output", specimen.Run(t, out.path, ""), answer)
		if len(out.Map.Order) == 0 {
			t.Error("nothing moved")
		}
	}
}

func TestOver128MiBOfCodeRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes 200 MB")
	}
	const functions, size = 40, 1 << 20
	file := assemble(t, "aarch64", chain(functions, size, ""), "-z", "force-bti")
	filler := &ir.Sequence{Code: []byte(strings.Repeat("\x1f\x20\x03\xd5", 5*size/2/4))}
	out := shuffling{Seed: 1, Pass: func(f *ir.Function) error {
		if f.Graph.Function.Size() <= size/2 {
			return nil
		}
		return f.Insert(ir.Point{Place: ir.AtStart, Block: int32(len(f.Blocks) - 2)}, ir.Snippet{Sequence: filler})
	}}.apply(t, file)
	if text := specimen.OpenBytes(t, out.Bytes).ELF.Section(".elfwright.text"); text.Size() <= 128<<20 {
		t.Errorf("the new code has only %d bytes; left %v", text.Size(), out.Left)
	}
	expect(t, "the output", specimen.Run(t, out.path, ""), answer)
}
