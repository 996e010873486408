package original_test

import (
	"fmt"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/isa"
)

func TestLivenessOfTheFlags(t *testing.T) {
	body := pairtest.Body(t, pairtest.Files(t, "x86_64", "fn f; cmp $1, %edi; jmp 1f; 1: sete %al; ret; endfn f", ""))
	for i, want := range []bool{true, false, false, true} {
		pairtest.Expect(t, fmt.Sprint("dead before instruction ", i), body.IsDead(isa.StatusFlags, int32(i)), want)
	}
}

func TestAPageIsFollowedThroughCopiesAndBranches(t *testing.T) {
	const text = "fn f; adrp x0, f; mov x1, x0; cbz w2, 1f; mov x0, #0; add x3, x0, #8; 1: add x3, x1, :lo12:f; ret; endfn f"
	body := pairtest.Body(t, pairtest.Files(t, "aarch64", text, ""))
	pairtest.Expect(t, "the uses", body.PageUses(), []original.PageUse{{Page: 0, Low: 5}})
}

func TestResumingAfterATrap(t *testing.T) {
	c := pairtest.Files(t, "x86_64", "fn f; ud2; ret; endfn f", "")
	for _, asked := range [][2]bool{{true, true}, {true, false}, {false, true}} {
		body := pairtest.Body(t, c)
		body.Resume(asked[0], func(_, _ uint64) bool { return asked[1] })
		pairtest.Expect(t, fmt.Sprint(asked), body.FallsThrough(0), asked[0] && asked[1])
	}
}
