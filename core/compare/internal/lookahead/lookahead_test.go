package lookahead_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/lookahead"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
)

func TestWhatBecomesOfAnAddress(t *testing.T) {
	p := pairtest.Pairs(t, `fn f
		kept: lea f(%rip), %rax; mov %rax, (%rdi); ret
		added: lea f(%rip), %rax; mov %rax, %rcx; add $5, %rcx; ret
		read: lea f(%rip), %rax; mov -4(%rax), %ecx; ret
		replaced: lea f(%rip), %rax; mov %rdi, %rax; add $5, %rax; ret; endfn f`, "")
	scanner := lookahead.Scanner{Pairs: p}
	for name, want := range map[string]bool{"kept": false, "added": true, "read": true, "replaced": false} {
		pairtest.Expect(t, name, scanner.ComputesWith(pairtest.At(t, p.Old, name)), want)
	}
}
