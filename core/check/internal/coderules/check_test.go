package coderules_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/elfwright/elfwright/core/check/internal/coderules"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func check(t *testing.T, data []byte, threads int) []finding.Finding {
	t.Helper()
	p, err := program.Open(program.Input{Source: source.Bytes(data)}, work.Env{Threads: threads}, program.Surroundings{})
	if err != nil {
		return nil
	}
	var c finding.Collector
	coderules.Check(p, &c)
	return c.Findings()
}

func rulesOf(findings []finding.Finding) string {
	var rules []string
	for _, f := range findings {
		rules = append(rules, f.ID)
	}
	slices.Sort(rules)
	return strings.Join(slices.Compact(rules), " ")
}

func errorsOf(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Severity != finding.Error })
}

// The assembly of a case may use "fn NAME" and "end NAME" around a hidden function, and "claim PROPERTY".
const macros = `
.macro fn name; .text; .globl \name; .hidden \name; .type \name, @function; \name: .cfi_startproc; .endm
.macro end name; .cfi_endproc; .size \name, . - \name; .endm
.macro claim property; .pushsection .note.gnu.property, "a", @note; .p2align 3
	.long 4, 16, 5; .asciz "GNU"; .long \property, 4, 1, 0; .popsection; .endm
`

const (
	ibt, bti = "claim 0xc0000002; ", "claim 0xc0000000; "
	toggle   = ".cfi_negate_ra_state"
	pushed   = "push %%rbp; .cfi_adjust_cfa_offset 8; "
	callee   = "; fn g; ret; end g"
	// armSwitch jumps through a register to two cases, the second of which starts with something.
	armSwitch = "fn f; cmp w0, 1; b.hi 3f; adr x1, 9f; adr x2, 1f; ldrb w1, [x1, w0, uxtw]; add %[1]s, x2, x1, lsl 2; br %[1]s; " +
		"1: bti j; 2: %[2]s; 3: ret; end f;" +
		".section .rodata; 9: .byte 0, (2b-1b)/4"
	x86Switch = "fn f; cmp $3, %%edi; ja 3f; lea 9f(%%rip), %%rcx; movslq (%%rcx,%%rdi,4), %%rax; add %%rcx, %%rax; %s *%%rax; " +
		"1: inc %%eax; 2: mov $1, %%ecx; 3: ret; end f;" +
		".section .rodata; 9: .long 1b-9b, %s, 3b-9b, 2b-9b"
)

// Each case is a template, what fills it to trip a rule, and what fills it to come close.
var cases = []struct{ rule, machine, template, fault, nearMiss string }{
	{"code/branch-into-instruction", "x86_64", "fn f; je 1f+%s; 1: mov $0x90909090, %%eax; ret; end f", "2", "5"},
	{"code/branch-into-instruction", "x86_64", "fn f; je 1f+1; 1: %s; ret; end f", "mov $1, %eax", "lock incl (%rdi)"},
	{"code/branch-into-instruction", "x86_64", "fn f; call g+%s; ret; end f; fn g; mov $1, %%eax; ret; end g", "3", "5"},
	{"code/branch-into-instruction", "x86_64", "fn f; %s; jmp 1f+2; 1: mov $0x90909090, %%eax; ret; end f", "je 1f", "ret"},
	{"code/branch-into-instruction", "x86_64", "%s", fmt.Sprintf(x86Switch, "jmp", "2b+2-9b"), fmt.Sprintf(x86Switch, "jmp", "2b-9b")},
	{"code/branch-into-data", "x86_64", "%s", fmt.Sprintf(x86Switch, "jmp", "4"), fmt.Sprintf(x86Switch, "jmp", "3b-9b")},
	{"code/branch-into-data", "x86_64", "fn f; call v; ret; end f; %s; v: .byte 0xc3", ".data", `.section .jit, "ax"`},
	{"code/branch-into-data", "x86_64", "fn f; call v; ret; end f; .type v, @object; v: inc %%eax; %s; .size v, . - v", ".byte 0xb8",
		"ret"},
	{"code/branch-into-data", "aarch64", "fn f; cbz x0, 1f; %s; 1: .word 0xd503201f; ret; end f", "ret", "mov x0, 1"},
	{"code/pointer-into-instruction", "x86_64", "fn f; mov $1, %%eax; ret; end f; .data; .quad f+%s", "2", "5"},
	{"code/pointer-into-data", "x86_64", `fn f; ret; end f; .data; v: .quad 0; .section .init_array, "aw"; .quad %s`, "v", "f"},
	{"code/not-understood", "x86_64", "fn f; push %%rbx; %s; jmp *%%rdi; end f", "nop", "pop %rbx"},

	{"code/missing-landing-pad", "x86_64", ibt + "fn f; %s; ret; end f; .data; .quad f", "nop", "endbr64"},
	{"code/missing-landing-pad", "x86_64", "%s fn f; ret; end f; .data; .quad f", ibt, ""},
	{"code/missing-landing-pad", "x86_64", ibt + "%s", fmt.Sprintf(x86Switch, "jmp", "2b-9b"),
		fmt.Sprintf(x86Switch, "notrack jmp", "2b-9b")},
	{"code/missing-landing-pad", "aarch64", bti + "fn f; %s; ret; end f; .data; .quad f", "bti j", "bti c"},
	{"code/missing-landing-pad", "aarch64", bti + "%s", fmt.Sprintf(armSwitch, "x3", "bti c"), fmt.Sprintf(armSwitch, "x16", "bti c")},
	{"code/address-without-landing-pad", "aarch64", bti + "fn f; adrp x0, g; add x0, x0, :lo12:g; ret; end f; fn g; %s; ret; end g", "nop",
		"bti c"},
	{"code/ifunc-without-landing-pad", "aarch64",
		bti + "fn f; bti c; adrp x0, g; add x0, x0, :lo12:g; ret; end f; .type f, %s; fn g; ret; end g", "@gnu_indirect_function",
		"@function"},

	{"code/unbalanced-signing", "aarch64", "fn f; paciasp; " + toggle + "; sub sp, sp, 16; .cfi_def_cfa_offset 16; cbz x0, %s; " +
		"add sp, sp, 16; .cfi_def_cfa_offset 0; autiasp; " + toggle + "; ret; end f" + callee + "; fn h; ret; end h", "h", "g"},
	{"code/unbalanced-signing", "aarch64", "fn f; %s; autiasp; " + toggle + "; 1: ret; end f", "paciasp; " + toggle + "; cbz x0, 1f",
		"cbz x0, 1f; paciasp; " + toggle},
	{"code/unbalanced-signing", "aarch64", "fn f; paciasp; " + toggle + "; %s; " + toggle + "; ret; end f", "autibsp", "autiasp"},
	{"code/unbalanced-signing", "aarch64", "fn f; paciasp; " + toggle + "; %s; b g; end f" + callee, "nop", "autiasp; " + toggle},
	{"code/unbalanced-signing", "aarch64", "fn f; .cfi_personality 0x1b, g; .cfi_lsda 0x1b, sites; paciasp; " + toggle +
		"; 1: bl g; 2: autiasp; " + toggle + "; 3: ret; 4: " + toggle +
		"; %s; b 2b; end f" + callee +
		"; .section .gcc_except_table, \"a\"; sites: .byte 0xff, 0xff, 1, 8, 1b-f, 4, 4b-f, 0, 3b-f, 4, 4b-f, 0", "autiasp", "nop"},
	{"code/unbalanced-signing", "aarch64", "fn f; ldr x30, [x0]; autiasp; %s; end f", "ret", "br x30"},
	{"unwind/signing-state", "aarch64",
		"fn f; paciasp; " + toggle + "; cbz x0, 1f; 2: autiasp; " + toggle + "; ret; 1: %s; bl g; b 2b; end f" + callee, "", toggle},
	{"unwind/signing-state", "aarch64", "fn f; paciasp; " + toggle + "; cbz x0, f.cold; 2: autiasp; " + toggle +
		"; ret; end f; fn f.cold; %s; bl g; b 2b; end f.cold" + callee, "", toggle},
	{"unwind/signing-state-between-calls", "aarch64", "fn f; paciasp; " + toggle + "; bl g; autiasp; %s; ret; end f" + callee, "", toggle},
	{"unwind/signing-state-between-calls", "aarch64", "fn f; paciasp; sub sp, sp, 16; %s; str x30, [sp]; .cfi_def_cfa_offset 16; " +
		toggle + "; bl g; brk 0; end f" + callee, ".cfi_def_cfa_offset 16", ""},
	{"unwind/signing-state-between-calls", "aarch64", "fn f; paciasp; " + toggle + "; bl g; ldr x30, [x0]; " + toggle +
		"; %s; end f" + callee, "nop; autiasp; ret", "br x30"},
	{"unwind/signing-key", "aarch64", "fn f; %s; pacibsp; " + toggle + "; bl g; autibsp; " + toggle + "; ret; end f" + callee, "",
		".cfi_b_key_frame"},

	{"unwind/wrong-cfa", "x86_64", "fn f; sub $24, %%rsp; %s; call *%%rdi; add $24, %%rsp; ret; end f", "", ".cfi_adjust_cfa_offset 24"},
	{"unwind/wrong-cfa", "x86_64", "fn f; " + pushed + "call *%%rdi; je 1f; push %%rax; %s; call *%%rsi; ud2; 1: ud2; end f", "",
		".cfi_adjust_cfa_offset 8"},
	{"unwind/wrong-cfa", "x86_64", "fn f; " + pushed +
		"%s; mov %%rsp, %%rbp; .cfi_def_cfa_register %%rbp; push %%rax; call *%%rdi; ud2; end f", "push %rbx", ""},
	{"unwind/wrong-cfa", "x86_64", "fn f; 1: sub $4096, %%rsp; cmp %%r11, %%rsp; %s; .cfi_def_cfa_offset 8200; call *%%rdi; ud2; end f",
		"nop", "jne 1b"},
	{"unwind/wrong-cfa", "x86_64", "fn f; push %%rax; %s; call *%%rdi; ud2; end f", "", ".cfi_undefined %rip"},
	{"unwind/wrong-cfa", "aarch64", "fn f; stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; stp d8, d9, [sp%s; blr x0; brk 0; end f",
		", -16]!", "]"},
	{"unwind/wrong-cfa", "aarch64", "fn f; sub sp, sp, 48; add x29, sp, %s; .cfi_def_cfa x29, 16; sub sp, sp, x1; blr x0; brk 0; end f",
		"16", "32"},
	{"unwind/wrong-cfa", "aarch64", "fn f; %s; str x30, [sp, -16]!; blr x0; brk 0; end f", "", ".cfi_def_cfa_offset 16"},
	{"unwind/wrong-cfa", "x86_64", "fn f; %s; pop %%rax; call *%%rax; ud2; end f", "nop", "syscall"},
	{"unwind/wrong-cfa", "x86_64", "%s; fn f; push %%rax; call *%%rdi; ud2; end f", "", ".cfi_sections .debug_frame"},
	{"unwind/wrong-cfa-in-backtrace", "x86_64", "fn f; push %%rax; %s; call g; ud2; end f" + callee, "", ".cfi_adjust_cfa_offset 8"},
}

func TestEachRuleAndItsNearMiss(t *testing.T) {
	foreign := fixture.Read(t, fixture.Assemble(t, "i386", "ret"))
	tripped := map[string]bool{rulesOf(check(t, foreign, 1)): true}
	for _, c := range cases {
		tripped[c.rule] = true
		t.Run(c.rule, func(t *testing.T) {
			t.Parallel()
			for filling, want := range map[string]bool{c.fault: true, c.nearMiss: false} {
				assembly := fmt.Sprintf(c.template, filling)
				object := fixture.Assemble(t, c.machine, macros+assembly)
				for _, path := range []string{object, fixture.Link(t, object, "-shared")} {
					findings := check(t, fixture.Read(t, path), 1)
					if got := rulesOf(findings); slices.Contains(strings.Fields(got), c.rule) != want ||
						!want && len(errorsOf(findings)) > 0 {
						t.Errorf("%s of %q trips %q", filepath.Base(path), assembly, got)
					}
				}
			}
		})
	}
	for _, rule := range coderules.Rules {
		if !tripped[rule.ID] {
			t.Errorf("%s has no case", rule.ID)
		}
	}
}

func TestWhatBOLTBroke(t *testing.T) {
	for name, want := range map[string]struct{ rule, detail string }{
		"cases/pairs/bad-rastate.pie": {"unwind/signing-state",
			"from 0x401d4 up to 0x401f0 the return address is signed with key A, but the CFI says that it is not signed"},
		"cases/pairs/bad-bkey.pie": {"unwind/signing-key", "screen+0x8 (0x40088): the return address is signed with key B"},
	} {
		findings := errorsOf(check(t, fixture.Read(t, name), 1))
		if rulesOf(findings) != want.rule || !slices.ContainsFunc(findings[0].Places,
			func(p finding.Place) bool { return strings.Contains(p.Where+": "+p.Detail, want.detail) }) {
			t.Errorf("%s: got %+v, want %v", name, findings, want)
		}
		stripped := filepath.Join(t.TempDir(), "stripped")
		fixture.Run(t, "llvm-objcopy-22", "--strip-all", fixture.Path(name), stripped)
		if got := rulesOf(errorsOf(check(t, fixture.Read(t, stripped), 1))); !strings.Contains(got, want.rule) {
			t.Errorf("%s, stripped, trips %q", name, got)
		}
	}
}

func TestHealthyFilesHaveNoError(t *testing.T) {
	names := slices.Concat(fixture.Glob(t, "cases/pauth/*"), fixture.Glob(t, "cases/goto/*"), fixture.Glob(t, "cases/tail/*"),
		fixture.Glob(t, "cases/pairs/good-*"))
	for _, installed := range []string{"/lib/x86_64-linux-gnu/libc.so.6", "/lib/x86_64-linux-gnu/libcrypto.so.3",
		"/usr/aarch64-linux-gnu/lib/libstdc++.so.6"} {
		names = append(names, fixture.Installed(t, installed))
	}
	for _, name := range names {
		data := fixture.Read(t, name)
		findings := check(t, data, 1)
		if diff := cmp.Diff(findings, check(t, data, 4), cmpopts.IgnoreUnexported(finding.Finding{})); diff != "" {
			t.Errorf("%s depends on the threads:\n%s", name, diff)
		}
		for _, f := range errorsOf(findings) {
			t.Errorf("%s: %s: %s", name, f.ID, f.Message)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, name := range []string{"cases/pauth/gcc-bkey.pie", "cases/goto/x64-gcc-relr.so", "cases/pcrel/a64-prel32.o"} {
		f.Add(fixture.Read(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) { check(t, data, 1) })
}
