package types_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/types"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// describedBy makes an object whose one unit has an int at .L0, and then some entries.
func describedBy(t *testing.T, entries string) *program.Program {
	return specimen.Open(t, fixture.Assemble(t, "x86_64", `.section .debug_abbrev
		.byte 1,0x11,1, 0x13,0xb, 0,0,  2,0x24,0, 0xb,0xb, 0,0,  3,0x13,1, 3,8, 0xb,0xb, 0,0
		.byte 4,0x0d,0, 0x49,0x13, 0x38,0xb, 0,0,  5,0x39,1, 0,0,  0
		.section .debug_info
		.Lunit: .long 2f-1f; 1: .short 4; .long 0; .byte 8,  1, 4
		.L0: .byte 2, 4
		`+entries+".byte 0; 2:"))
}

// holder is a struct whose one member has the type before it.
func holder(i int) string {
	return fmt.Sprintf(".L%d: .byte 3; .asciz \"s%[1]d\"; .byte 4, 4; .long .L%d-.Lunit; .byte 0, 0\n", i, i-1)
}

// The meter refuses a request that walks the whole depth again for each struct.
func TestALongChainOfStructsTakesLinearTime(t *testing.T) {
	const count = 40000
	var entries strings.Builder
	for i := range count {
		entries.WriteString(holder(i + 1))
	}
	p := describedBy(t, entries.String())
	p.Env.Meter = new(work.Meter)
	catalog := p.Types()
	for i, m := range catalog.Measures() {
		var depth int
		_, _ = fmt.Sscanf(catalog.Entries[i].Name, "s%d", &depth)
		if strings.Contains(m.Limit, "limit, 1024") != (depth > types.MaxDepth) {
			t.Fatalf("s%d has the limit %q", depth, m.Limit)
		}
	}
}

func TestTooDeepAScopeNamesTheLimit(t *testing.T) {
	for depth, want := range map[int]string{types.MaxDepth - 2: "[]", types.MaxDepth: "deeper than the limit, 1024, are left out]"} {
		p := describedBy(t, strings.Repeat(".byte 5\n", depth)+holder(1)+strings.Repeat(".byte 0\n", depth))
		if list, err := view.Types(p, &view.TypesRequest{}); err != nil || !strings.HasSuffix(fmt.Sprint(list.Messages()), want) {
			t.Errorf("at depth %d: %v, %v", depth, list.Messages(), err)
		}
	}
}
