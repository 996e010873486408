package noreturn_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/noreturn"
	"github.com/elfwright/elfwright/core/isa"
)

func TestWhichCallsReturn(t *testing.T) {
	cases := []struct {
		name, body string
		returns    bool
	}{
		{"plain", "ret", true},
		{"traps", "ud2", false},
		{"spins", "1: jmp 1b", false},
		{"aborts", "push %rax; call abort@PLT", false},
		{"may_abort", "je 1f; call abort@PLT; 1: ret", true},
		{"throws", "jmp _ZSt20__throw_length_errorPKc@PLT", false},
		{"tail_calls_trap", "jmp traps", false},
		{"tail_calls_import", "jmp puts@PLT", true},
		{"tail_calls_pointer", "jmp *%rdi", true},
		{"siglongjmp", "jmp *%rdi", false},
		{"err", "ret", true},
		{"falls_through", "inc %eax", true},
	}
	var source string
	for _, c := range cases {
		source += flowtest.Function("call_"+c.name, "call "+c.name+"; ret") + flowtest.Function(c.name, c.body) + ".hidden " + c.name + "\n"
	}
	index := flowtest.Library(t, source)
	analysis := noreturn.New(index)
	for _, c := range cases {
		index.Image.Scan(flowtest.Named(t, index, "call_"+c.name).Parts[0].Range, func(call *isa.Located) bool {
			if got := analysis.MayReturn(call); got != c.returns {
				t.Errorf("%s: MayReturn is %v", c.name, got)
			}
			return false
		})
	}
}
