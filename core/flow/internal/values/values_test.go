package values_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/isa"
)

// run interprets x86-64 instructions along the path that takes no branch. It also returns the address of the label 9.
func run(t *testing.T, instructions string) (m *values.Interpreter, table uint64) {
	t.Helper()
	index := flowtest.Library(t, flowtest.Function("f", instructions+"; 1:")+".section .rodata; 9: .zero 64")
	m = &values.Interpreter{Image: index.Image}
	m.EnterFunction()
	index.Image.Scan(flowtest.Named(t, index, "f").Parts[0].Range, func(in *isa.Located) bool {
		if m.Step(index.Image.BytesFrom(in.Address), in); in.Flow == isa.Branch {
			m.Assume(m.Condition().Not())
		}
		return true
	})
	return m, index.Image.File.Section(".rodata").Addr
}

func TestBoundsReachTheJump(t *testing.T) {
	const dispatch = "; lea 9f(%rip), %rcx; movslq (%rcx,%rdi,4), %rax; add %rcx, %rax; jmp *%rax"
	for before, want := range map[string]values.Value{
		"nop":                  {Bound: values.Unbounded},
		"cmp $5, %edi; ja 1f":  {Bound: values.ByCheck, Max: 5},
		"cmp $5, %edi; jae 1f": {Bound: values.ByCheck, Max: 4},
		"cmp $5, %esi; ja 1f":  {Bound: values.Unbounded},
		"and $7, %edi":         {Bound: values.ByMask, Max: 7},

		"mov %esi, %edi; cmp $5, %esi; ja 1f":                          {Bound: values.ByCheck, Max: 5},
		"mov %rsi, -8(%rsp); cmp $5, %rsi; ja 1f; mov -8(%rsp), %rdi":  {Bound: values.ByCheck, Max: 5},
		"cmpl $5, (%rbx); ja 1f; mov (%rbx), %edi":                     {Bound: values.ByCheck, Max: 5},
		"cmpl $5, (%rbx); ja 1f; call elsewhere@PLT; mov (%rbx), %edi": {Bound: values.Unbounded},
	} {
		m, table := run(t, before+dispatch)
		got := m.Destination
		if got.Kind != values.Entry || got.Base != table || got.Addend != table || got.Bound != want.Bound || got.Max != want.Max {
			t.Errorf("after %q: got %+v, want an entry of the table at %d with %+v", before, got, table, want)
		}
	}
}

func TestAJoinKeepsOnlyWhatHoldsOnBothPaths(t *testing.T) {
	pushed, _ := run(t, "push %rax")
	for other, isKnown := range map[string]bool{"sub $8, %rsp": true, "sub $16, %rsp": false} {
		var state values.State
		pushed.MergeInto(&state, 1)
		m, _ := run(t, other)
		m.MergeInto(&state, 2)
		if m.MergeInto(&state, 2) {
			t.Errorf("%s: the same path changed the state again", other)
		}
		if m.Restore(&state, 3); (m.Stack().Base == pushed.Stack().Base) != isKnown {
			t.Errorf("%s: the stack pointer is %+v", other, m.Stack())
		}
	}
}
