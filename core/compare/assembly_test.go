package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
)

// byHand compares an original and an output that are both written in assembly.
func byHand(t *testing.T, triple, before, after string, hints ...compare.Hint) *compare.Result {
	t.Helper()
	result, err := compare.Programs(pairtest.Link(t, triple, before), pairtest.Link(t, triple, after), hints...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// withNewBody compares a function f with an output that has another body for it, and memory of its own.
func withNewBody(t *testing.T, triple, before, after string) *compare.Result {
	t.Helper()
	const start = ".data; variable: .quad 0; .text; fn g; ret; endfn g;"
	stub := ""
	if strings.Contains(before, "stub") {
		stub = "; fn stub; jmp *variable(%rip); endfn stub"
	}
	return byHand(t, triple, start+"fn f;"+before+"; endfn f"+stub,
		start+"fn old;"+before+"; endfn old"+stub+"; moved; fn f;"+after+"; endfn f; counters")
}

type rewriting struct {
	name, before, after string
	verified            bool
}

func expectRewritings(t *testing.T, triple string, all []rewriting) {
	for _, c := range all {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			result := withNewBody(t, triple, c.before, c.after)
			if c.verified {
				expectVerified(t, result)
			} else if status := result.Functions[1].Status; status != compare.NotVerified && status != compare.Wrong {
				t.Errorf("it is %v", status)
			}
		})
	}
}

func TestRewritingsOfX64(t *testing.T) {
	const down, up, count = "lea -128(%rsp), %rsp;", "lea 128(%rsp), %rsp;", "incq counter(%rip);"
	const test, decide = "cmp $1, %edi;", "je 1f; mov $5, %eax; 1: ret"
	const byRegister = "push %rax; mov counter(%rip), %rax; lea 1(%rax), %rax; mov %rax, counter(%rip);"
	expectRewritings(t, "x86_64", []rewriting{
		{"shorter encodings", "movabs $7, %rax; .byte 0x81, 0xc7, 1, 0, 0, 0; {disp32} mov 8(%rdi), %ecx;" +
			".byte 0x8b, 0xd0; {vex3} vpxor %xmm1, %xmm2, %xmm3; rep ret",
			"mov $7, %eax; add $1, %edi; mov 8(%rdi), %ecx; mov %eax, %edx; vpxor %xmm1, %xmm2, %xmm3; ret", true},
		{"a constant that loses its sign", "mov $-1, %rax; ret", "mov $-1, %eax; ret", false},
		{"a high byte for a low one", "mov %ah, %cl; ret", "mov %spl, %cl; ret", false},
		{"another segment", "mov %fs:0, %rax; ret", "mov %gs:0, %rax; ret", false},
		{"a conditional tail call", test + "jne 1f; jmp g; 1: nop; ret", test + "je g; ret", true},
		{"a tail call on the wrong condition", test + "jne 1f; jmp g; 1: ret", test + "jne g; ret", false},
		{"calls that bypass a stub", "call stub; jmp stub", "call *variable(%rip); jmp *variable(%rip)", true},
		{"a jump to a bypass", "cld; jmp stub", "cld; jmp 1f; int3; 1: jmp *variable(%rip)", true},
		{"a call through another slot", "call stub; ret", "call *variable+8(%rip); ret", false},
		{"a jump through another slot", "jmp stub", "jmp *variable+8(%rip)", false},
		{"a jump for a call of a stub", "call stub; ret", "jmp *variable(%rip); ret", false},
		{"an endless loop", test + "2: je 1f; ret; 1: jmp 1b", test + "jne 1f; 2: jmp 2b; 1: ret", true},
		{"a counter where the flags are dead", test + decide, count + test + "je 1f;" + count + "mov $5, %eax; 1: ret", true},
		{"a counter where the flags are live", test + decide, test + count + decide, false},
		{"a counter that saves the flags", test + decide, test + down + "pushf; lock " + count + "popf;" + up + decide, true},
		{"a counter that saves a register", test + decide, test + down + byRegister + "pop %rax;" + up + decide, true},
		{"a counter that restores another register", test + decide, test + down + byRegister + "pop %rcx;" + up + decide, false},
		{"a counter in the red zone", test + decide, test + byRegister + "pop %rax;" + decide, false},
		{"a counter that leaves the stack lower", test + decide,
			test + down + byRegister + "pop %rax; lea 120(%rsp), %rsp;" + decide, false},
		{"a counter in the program's data", test + decide, "incq variable(%rip);" + test + decide, false},
		{"a store through the program's register", test + decide, down + count + "movq $0, (%rdi);" + up + test + decide, false},
		{"a store into the caller's frame", test + decide, down + count + "movq $0, 136(%rsp);" + up + test + decide, false},
		{"a counter that starts as the function does", "push %rax; call g; pop %rcx; ret",
			byRegister + "pop %rax; push %rax; call g; pop %rcx; ret", true},
		{"a counter before one of the program's", "incq variable(%rip); ret", count + "incq variable(%rip); ret", true},
		{"a routine that saves on every path", "ret",
			"call 1f; ret; 1: push %rdi; cmpq $0, counter(%rip); je 2f; mov $1, %edi; 2:" + count + "pop %rdi; ret", true},
		{"a routine that forgets on one path", "ret",
			"call 1f; ret; 1: cmpq $0, counter(%rip); je 2f; mov $1, %edi; 2:" + count + "ret", false},
		{"a counter before a branch that decides nothing", "mov %edi, %eax;" + test + "je 1f; nop; 1: ret",
			"mov %edi, %eax;" + test + down + "pushf;" + count + "popf;" + up + "je 1f; nop; 1: ret", true},
		{"a counter where the caller passes a flag", "setc %al; ret", count + "setc %al; ret", false},
		{"a counter where the callee returns a flag", "call g; setc %al; ret", "call g;" + count + "setc %al; ret", false},
		{"a counter before flags that are set in part", "call g; dec %ecx; sete %al; ret",
			"call g;" + count + "dec %ecx; sete %al; ret", true},
		{"a counter after a call", "call g;" + test + decide, "call g;" + count + test + decide, true},
		{"a label that is only kept", "lea 1f(%rip), %rax; ret; 1: mov $1, %eax; ret",
			"lea 1f(%rip), %rax; ret; nop; 1: mov $1, %eax; ret", true},
		{"a label that is added to", "1: lea 1b(%rip), %rax; mov %rax, %rdx; add %rcx, %rdx; ret",
			"1: lea 1b(%rip), %rax; mov %rax, %rdx; add %rcx, %rdx; ret", false},
		{"a call that reads its own address", "nop; call 1f; 1: pop %rax; ret", "nop; call 1f; 1: pop %rax; ret", false},
		{"a label that loses the data before it",
			"lea 1f(%rip), %rax; ret; .byte 6, 7, 6, 7; .type l, @object; .size l, 4; l = . - 4; 1: ret",
			"lea 1f(%rip), %rax; ret; .byte 6, 6, 6, 6; 1: ret", false},
		{"a system call on the program's data", "ret",
			"push %rax; push %rcx; push %r11; push %rsi; lea variable(%rip), %rsi; syscall;" +
				"pop %rsi; pop %r11; pop %rcx; pop %rax; ret", false},
	})
}

func TestRewritingsOfAArch64(t *testing.T) {
	const save, restore = "stp x16, x17, [sp, #-16]!;", "ldp x16, x17, [sp], #16;"
	const count = "adrp x16, counter; add x16, x16, :lo12:counter; ldr x17, [x16]; add x17, x17, #1; str x17, [x16];"
	const test, decide = "cmp w0, #1;", "b.eq 1f; mov w0, #5; 1: ret"
	const veneer = "adrp x16, 1f; add x16, x16, :lo12:1f; br x16; udf #1; 1:"
	expectRewritings(t, "aarch64", []rewriting{
		{"a widened branch", "tbz w0, #3, 1f; mov w0, #5; 1: ret", "tbnz w0, #3, 2f; b 1f; 2: mov w0, #5; 1: ret", true},
		{"a branch on another bit", "tbz w0, #3, 1f; mov w0, #5; 1: ret", "tbz w0, #2, 1f; mov w0, #5; 1: ret", false},
		{"a widened address", "adr x0, g; ret", "adrp x0, g; add x0, x0, :lo12:g; ret", true},
		{"a widened address of something else", "adr x0, g; ret", "adrp x0, variable; add x0, x0, :lo12:variable; ret", false},
		{"a moved literal", "ldr x0, 1f; ret; 1: .quad 77", "nop; ldr x0, 1f; ret; nop; 1: .quad 77", true},
		{"another literal", "ldr x0, 1f; ret; 1: .quad 77", "ldr x0, 1f; ret; 1: .quad 78", false},
		{"a call through a veneer", "bl g; ret", "bl 1f; ret; 1: adrp x16, g; add x16, x16, :lo12:g; br x16", true},
		{"a veneer where its register is dead", "mov x0, #1; add x0, x0, x2; ret", "mov x0, #1;" + veneer + "add x0, x0, x2; ret", true},
		{"a veneer where its register is live", "mov x16, #1; add x0, x0, x16; ret",
			"mov x16, #1;" + veneer + "add x0, x0, x16; ret", false},
		{"a veneer for a jump, where its register is live", "mov x16, #1; b 1f; udf #1; 1: add x0, x0, x16; ret",
			"mov x16, #1;" + veneer + "add x0, x0, x16; ret", false},
		{"a counter", test + decide, test + save + count + restore + decide, true},
		{"an atomic counter", test + decide, test + save + "adrp x16, counter; str x15, [sp, #-16]!; 2: ldxr x17, [x16];" +
			"add x17, x17, #1; stxr w15, x17, [x16]; cbnz w15, 2b; ldr x15, [sp], #16;" + restore + decide, true},
		{"a counter before a branch that decides nothing", "cbnz w0, 2f; 1: mov w0, #5; ret; 2: nop; b 1b",
			save + count + restore + "cbnz w0, 2f; 1: mov w0, #5; ret; 2: nop; b 1b", true},
		{"a counter that sets flags which are dead", "mov w1, #2;" + test + decide,
			"mov w1, #2;" + save + strings.Replace(count, "add x17", "adds x17", 1) + restore + test + decide, true},
		{"the call of an undefined weak symbol", "nop; bl 1f; 1: ldr x30, [sp], #16; ret", "nop; bl 1f; 1: ldr x30, [sp], #16; ret", true},
		{"a call that reads its own address", "nop; bl 1f; 1: mov x0, x30; br x9", "nop; bl 1f; 1: mov x0, x30; br x9", false},
		{"a counter that sets the flags", test + decide,
			test + save + strings.Replace(count, "add x17", "adds x17", 1) + restore + decide, false},
		{"a counter that restores another register", test + decide, test + save + count + "ldp x19, x17, [sp], #16;" + decide, false},
		{"a counter that saves below the stack", test + decide,
			test + "stp x16, x17, [sp, #-16];" + count + "ldp x16, x17, [sp, #-16];" + decide, false},
	})
}

// inPlace links a function f of 64 bytes twice. Each version is its code, and then whatever it has in other sections.
func inPlace(t *testing.T, triple, caller, before, after string) *compare.Result {
	t.Helper()
	text := func(version string) string {
		body, rest, _ := strings.Cut(version, "|")
		return fmt.Sprintf("fn g; %s ret; endfn g; .balign 64; fn f; .cfi_startproc; %s; .balign 64, %d; .cfi_endproc; endfn f; %s",
			caller, body, map[string]int{"x86_64": 0xcc}[triple], rest)
	}
	return byHand(t, triple, text(before), text(after))
}

func TestFunctionsReorderedInPlace(t *testing.T) {
	cold := func(code string) string { return "|moved; .cfi_startproc;" + code + "; .cfi_endproc" }
	const push, pop = "push %rbx; .cfi_def_cfa_offset 16;", "pop %rbx; .cfi_def_cfa_offset 8;"
	const test, one, two = "cmp $1, %edi;", "mov $1, %eax; ret;", "lea 2(%rdi), %eax; ret;"
	const plain, swapped = test + "je 2f;" + one + "2:" + two, test + "jne 1f; 2:" + two + "1:" + one
	const framed = push + test + "je 2f; call g; 2:" + pop + "ret"
	const dispatch = test + "ja 3f; mov %edi, %edi; lea 9f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax;"
	const table, cases = "|.data; 9: .long 1b - 9b, 2b - 9b", dispatch + "1:" + one + "2:" + two + "3: ret"
	for _, c := range []struct {
		name, triple, caller, before, after string
		want                                compare.Status
	}{
		{"swapped blocks", "x86_64", "", plain, swapped, compare.Verified},
		{"swapped blocks and the old condition", "x86_64", "", plain, strings.Replace(swapped, "jne", "je", 1), compare.Wrong},
		{"a cold part", "x86_64", "", plain, test + "je 2f;" + one + cold("2:"+two), compare.Verified},
		{"a tail call from the cold part", "x86_64", "", test + "je g;" + one, test + "je 2f;" + one + cold("2: jmp g"), compare.Verified},
		{"an entry and a jump", "x86_64", "", plain, test + "jmp 3f" + cold("3: je 2f;"+one+"2:"+two), compare.Verified},
		{"a pad and a jump", "x86_64", "", "endbr64;" + plain, "endbr64; jmp 3f" + cold("3:"+plain), compare.Verified},
		{"a jump out and back", "x86_64", "", plain, "jmp 3f; nop; 1:" + one + cold("3:"+test+"jne 1b;"+two), compare.Verified},
		{"a cold part with a frame", "x86_64", "", framed,
			push + test + "jne 1f; 2:" + pop + "ret" + cold(".cfi_def_cfa_offset 16; 1: call g; jmp 2b"), compare.Verified},
		{"a cold part without its frame", "x86_64", "", framed,
			push + test + "jne 1f; 2:" + pop + "ret" + cold("1: call g; jmp 2b"), compare.Wrong},
		{"a patched table", "x86_64", "", cases + table, dispatch + "2:" + two + "3: ret; 1:" + one + table, compare.Verified},
		{"a table that was not patched", "x86_64", "", cases + table,
			dispatch + "1:" + two + "3: ret; nop; 2:" + one + table, compare.Wrong},
		{"an address that is taken", "x86_64", "lea f(%rip), %rax;", plain, swapped, compare.Verified},
		{"an address that is added to", "x86_64", "lea f(%rip), %rax; add $11, %rax;", plain, swapped, compare.NotVerified},
		{"a jump in from another function", "x86_64", "je f + 11;", plain, swapped, compare.Wrong},
		{"swapped blocks", "aarch64", "", "cbz w0, 2f; mov w0, #1; ret; 2: b g", "cbnz w0, 1f; b g; 1: mov w0, #1; ret", compare.Verified},
		{"an entry and a jump", "aarch64", "", "mov w1, #2; cbz w0, 2f; mov w0, #1; 2: ret",
			"mov w1, #2; b 1f" + cold("1: cbz w0, 2f; mov w0, #1; 2: ret"), compare.Verified},
	} {
		t.Run(c.triple+" "+c.name, func(t *testing.T) {
			t.Parallel()
			if result := inPlace(t, c.triple, c.caller, c.before, c.after); c.want == compare.Verified {
				expectVerified(t, result)
			} else if f := result.Functions[1]; f.Status != c.want {
				t.Errorf("it is %+v: %v", f, result.Findings.Findings())
			}
		})
	}
}

// movedByHand moves a function g, and aims the references of a function f, which stays, at its new body.
func movedByHand(t *testing.T, gap, prefix, f string) *compare.Result {
	t.Helper()
	start := fmt.Sprintf("fn f; %s; endfn f; %s; .balign 16; %s;", f, gap, prefix)
	return byHand(t, "x86_64", start+"fn g; mov $1, %eax; .Lmiddle: inc %eax; ret; endfn g",
		start+".fill 5, 1, 0xcc; .Lmiddle: .fill 3, 1, 0xcc; moved; fn g; mov $1, %eax; inc %eax; ret; endfn g")
}

// The output has a right copy of g and a wrong one, and names neither.
func TestAHintCannotMakeAComparisonPass(t *testing.T) {
	const f, right, wrong = "fn f; call 1f; ret; endfn f;", 0x600000, 0x600003
	for _, c := range []struct {
		name, copies string
		hint         uint64
		passes       bool
	}{
		{"a true hint", "1: inc %eax; ret; dec %eax; ret", right, true},
		{"a hint at other code", "1: inc %eax; ret; dec %eax; ret", wrong, false},
		{"a hint at a right copy that is not the one called", "inc %eax; ret; 1: dec %eax; ret", right, false},
	} {
		hint := compare.Hint{Old: 0x400006, New: c.hint}
		result := byHand(t, "x86_64", f+"fn g; 1: inc %eax; ret; endfn g", f+"int3; moved;"+c.copies, hint)
		pairtest.Expect(t, c.name, len(result.Findings.Findings()) == 0, c.passes)
	}
}

func TestWhatAMovedFunctionLeavesBehind(t *testing.T) {
	const takes, nothing = "lea g(%rip), %rax; ret", ".fill 16, 1, 0xcc"
	for _, c := range []struct{ name, gap, prefix, f, reason string }{
		{"nothing", "", nothing, takes, ""},
		{"data that ends well before it", "", ".quad 7; .fill 8, 1, 0xcc", takes, ""},
		{"data just before it", "", ".long 0, 0, 0, 7", takes, "data that precedes"},
		{"an address that is added to", "", nothing, "lea g(%rip), %rax; add $5, %rax; ret", "computes with"},
		{"a gap that returns", ".Lout: ret", nothing, "call g; je .Lout; ret", ""},
		{"a gap that jumps into it", ".Lout: jmp .Lmiddle", nothing, "call g; je .Lout; ret", "in no function"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if result := movedByHand(t, c.gap, c.prefix, c.f); c.reason == "" {
				expectVerified(t, result)
			} else if g := result.Functions[1]; g.Status != compare.NotVerified || !strings.Contains(g.Reason, c.reason) {
				t.Errorf("got %+v", result.Functions)
			}
		})
	}
}
