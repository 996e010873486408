package judge_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/judge"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/compare/internal/rounds"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/internal/specimen"
)

// In each case g moves, a pointer follows it, and a second pointer follows or stays on a trampoline.
func TestPointersToAMovedFunction(t *testing.T) {
	const f, body = "fn f; ret; endfn f;", "fn g; mov $1, %eax; ret; endfn g;"
	for name, c := range map[string]struct{ oldAlignment, newOffset, second, rules string }{
		"both follow":                   {"16", "2", "g", ""},
		"one stays":                     {"16", "2", "1b", "rewrite/two-addresses"},
		"an odd address":                {"16", "1", "g", "rewrite/not-verified"},
		"a large alignment is kept":     {"256", "256", "g", ""},
		"a large alignment is not kept": {"256", "16", "g", "rewrite/not-verified"},
	} {
		t.Run(name, func(t *testing.T) {
			start := f + ".balign " + c.oldAlignment + ";"
			after := start + "1: jmp g; moved; .fill " + c.newOffset + ", 1, 0xcc;" + body + ".data; .quad g, " + c.second
			files := pairtest.Files(t, "x86_64", start+body+".data; .quad g, g", after, "--emit-relocs")
			var out finding.Collector
			p, list := pairing.Find(files, nil), pointers.Collect(files, &out)
			judge.Decide(p, judge.Input{Outcomes: rounds.Walk(p, list), Pointers: list.All}, &out)
			specimen.Expect(t, out.Findings(), c.rules, "")
		})
	}
}
