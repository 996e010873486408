package patched_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/frames"
	"github.com/elfwright/elfwright/core/compare/internal/lookahead"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/patched"
)

func TestOnlyDistancesMayChange(t *testing.T) {
	const g, movedG = "fn g; ret; endfn g", "int3; moved; fn g; ret; endfn g; wrong: nop; ud2"
	for after, want := range map[string]bool{
		"mov $1, %edi; call g; ret; endfn f;":     true,
		"mov $2, %edi; call g; ret; endfn f;":     false,
		"mov $1, %edi; call wrong; ret; endfn f;": false,
		"call g; mov $1, %edi; ret; endfn f;":     false,
	} {
		p := pairtest.Pairs(t, "fn f; mov $1, %edi; call g; ret; endfn f;"+g, "fn f;"+after+movedG)
		scanner := patched.Scanner{Scanner: &lookahead.Scanner{Pairs: p}, Frames: frames.NewComparer(p)}
		pairtest.Expect(t, after, scanner.Accepts(pairtest.Function(t, p.Files, "f")), want)
	}
}
