package jumptable_test

import (
	"fmt"
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/jumptable"
	"github.com/elfwright/elfwright/core/flow/internal/noreturn"
	"github.com/elfwright/elfwright/core/flow/internal/xref"
)

func TestVerdicts(t *testing.T) {
	const (
		dispatch = "lea 9f(%rip), %rcx; movslq (%rcx,%rdi,4), %rax; add %rcx, %rax; jmp *%rax; "
		cases    = "1: inc %eax; 2: ret; "
		table    = ".pushsection .rodata; 9: .long 1b-9b, 2b-9b, 1b-9b, 0x7fffffff; .popsection"
	)
	tests := []struct{ name, body, want string }{
		{"checked", "cmp $1, %edi; ja 2f; " + dispatch + cases + table, "2 entries by bounds check"},
		{"masked", "and $1, %edi; " + dispatch + cases + table, "2 entries by mask"},
		{"unchecked", dispatch + cases + table, "3 entries by contents"},
		{"inline", "cmp $1, %edi; ja 2f; " + dispatch + "9: .long 1f-9b, 2f-9b; " + cases, "2 entries by bounds check"},
		{"computed_goto", "lea 1f(%rip), %rax; mov %rax, (%rdi); jmp *(%rsi); " + cases, "any of 1 labels"},
		{"tail_call", "push %rbx; pop %rbx; jmp *%rdi", "indirect tail call"},
		{"in_a_frame", "push %rbx; jmp *%rdi", "unresolved"},
	}
	var source string
	for _, test := range tests {
		source += flowtest.Function(test.name, test.body)
	}
	index := flowtest.Library(t, source)
	reader := body.NewReader(index, noreturn.New(index))
	resolver := jumptable.NewResolver(&reader.Body, xref.New(index))
	for _, test := range tests {
		reader.Read(flowtest.Named(t, index, test.name))
		result := resolver.Resolve()
		jump := result.Jumps[0]
		got := jump.Exit.String()
		if jump.Dispatch == jumptable.AnyLabel {
			got = fmt.Sprintf("any of %d labels", len(result.Labels))
		} else if jump.Dispatch != jumptable.NoDispatch {
			table := result.Tables[jump.Dispatch]
			got = fmt.Sprintf("%d entries by %s", len(table.Targets), table.SizedBy)
			if !reader.Links[reader.Starting(table.Targets[1])].Leader {
				t.Errorf("%s: a case is not a leader", test.name)
			}
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
