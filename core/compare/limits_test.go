package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func repeated(count int, format string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

func TestLimitsOfWhatIsFollowed(t *testing.T) {
	const body, count = "mov %edi, %eax; ret", "incq counter(%rip);"
	jumps := func(n int) string { return repeated(n, "jmp 1f; int3; 1:") + body }
	calls := func(n int) string {
		return "call .L0;" + body + repeated(n-1, "; .L#: call .L@; ret") + fmt.Sprintf("; .L%d: %s ret", n-1, count)
	}
	steps := func(n int) string {
		return fmt.Sprintf("lea -128(%%rsp), %%rsp; %s .fill %d, 1, 0x90; lea 128(%%rsp), %%rsp; %s", count, n-4, body)
	}
	expectRewritings(t, "x86_64", []rewriting{
		{"256 jumps", body, jumps(256), true}, {"257 jumps", body, jumps(257), false},
		{"calls 4 deep", body, calls(4), true}, {"calls 5 deep", body, calls(5), false},
		{"65,536 steps", body, steps(1 << 16), true}, {"65,537 steps", body, steps(1<<16 + 1), false},
	})
}

func TestLimitOfCopies(t *testing.T) {
	for copies, want := range map[int]compare.Status{1 + 16: compare.Verified, 1 + 17: compare.NotVerified} {
		after := repeated(copies, "call .L#;") + "ret; fn h;" + repeated(copies, ".L#: ret;")
		result := withNewBody(t, "x86_64", repeated(copies, "call g;")+"ret", after)
		if g := result.Functions[0]; g.Status != want {
			t.Errorf("with %d copies it is %+v", copies, g)
		}
	}
}

func TestLimitOfUnwindRules(t *testing.T) {
	for rows, want := range map[int]compare.Status{1 << 14: compare.Verified, 1<<14 + 1: compare.NotVerified} {
		body := ".cfi_startproc;" + repeated(256, ".cfi_offset #, -8;") +
			repeated(rows-1, "inc %eax; .cfi_adjust_cfa_offset 8;") + "ret; .cfi_endproc"
		if f := withNewBody(t, "x86_64", body, body).Functions[1]; f.Status != want {
			t.Errorf("with %d rows it is %+v", rows, f)
		}
	}
}

// Every entry of a table leads to the next case. Each case must be searched for, among those that start as it does.
func TestLimitOfSteps(t *testing.T) {
	for _, c := range []struct {
		cases       int
		start, rule string
	}{{2000, "", "rewrite/wrong-target"}, {100, "inc %ecx;", "rewrite/wrong-target"}, {2000, "inc %ecx;", "rewrite/not-verified"}} {
		source := fmt.Sprintf(`.globl f; .type f, @function; f: cmp $%d, %%edi; ja 1f; lea 9f(%%rip), %%rcx
			movslq (%%rcx,%%rdi,4), %%rax; add %%rcx, %%rax; jmp *%%rax; 1: ret
			%s .size f, . - f; .data; .fill 20, 8, 0; .quad f; .section .rodata; 9: %s`,
			c.cases-1, repeated(c.cases, ".L#:"+c.start+"add $@, %eax; ret;"), repeated(c.cases, ".long .L# - 9b;"))
		original := specimen.Open(t, fixture.Link(t, fixture.Assemble(t, "x86_64", source), "-shared", "--emit-relocs"))
		patient := specimen.Copy(t, fixture.Save(t, "shuffled", shuffle(t, original)))
		s := patient.Section(".rodata")
		table := patient.Data[s.Offset:][:s.Size()]
		copy(table, append(table[4:len(table):len(table)], table[:4]...))
		specimen.Expect(t, against(t, original, patient.Data).Findings.Findings(), c.rule, "")
	}
}
