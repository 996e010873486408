package pairing_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
)

func TestCounterparts(t *testing.T) {
	const body, moved = "mov $1, %eax; ret;", 0x600000
	const before = "fn f;" + body + "endfn f"
	for name, c := range map[string]struct {
		after string
		hints []pairing.Hint
		want  pairing.Counterpart
	}{
		"unchanged":    {"", nil, pairing.Counterpart{Entry: 0x400000, Intact: true}},
		"a symbol":     {body + "moved;" + before, nil, pairing.Counterpart{Entry: moved, Named: true, Intact: true}},
		"a trampoline": {"f: jmp 1f; int3; moved; 1:" + body, nil, pairing.Counterpart{Entry: moved, Forwards: true}},
		"traps":        {"f: .fill 6, 1, 0xcc", nil, pairing.Counterpart{Entry: 0x400000, Gone: true}},
		"a hint": {"f: int3; moved;" + body, []pairing.Hint{{Old: 0x400000, New: moved}},
			pairing.Counterpart{Entry: moved, Named: true}},
	} {
		pairtest.Expect(t, name, pairing.Find(pairtest.Files(t, "x86_64", before, c.after), c.hints).Counterparts[0], c.want)
	}
}
