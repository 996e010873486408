package rounds_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/compare/internal/rounds"
	"github.com/elfwright/elfwright/core/compare/internal/walk"
)

// Nothing names g in the output, and its old bytes are gone. Only f's call tells where it is.
func TestACallFindsItsCallee(t *testing.T) {
	p := pairtest.Pairs(t, "fn f; call g; ret; endfn f; fn g; inc %eax; ret; endfn g",
		"fn f; call 1f; ret; endfn f; int3; moved; 1: inc %eax; ret")
	outcomes, g := rounds.Walk(p, &pointers.List{}), pairtest.Function(t, p.Files, "g").Index
	pairtest.Expect(t, "its status", outcomes.Of[g].Status, walk.Verified)
	pairtest.Expect(t, "its entry", p.Counterparts[g].Entry, 0x600000)
}
