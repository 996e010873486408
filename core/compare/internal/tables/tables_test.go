package tables_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/tables"
)

// Each bounds check allows two entries. A third follows, and then padding.
func TestEntriesAndLookalikes(t *testing.T) {
	for triple, text := range map[string]string{
		"x86_64": `cmp $1, %edi; ja 9f; mov %edi, %edi; jmp *table(,%rdi,8)
			1: inc %eax; 9: ret; 2: dec %eax; ret; 3: neg %eax; ret; endfn f; .section .rodata; table: .quad 1b, 2b, 3b, 0`,
		"aarch64": `cmp w0, #1; b.hi 9f; adrp x1, table; add x1, x1, :lo12:table; ldrb w1, [x1, w0, uxtw]; adr x2, 1f
			add x1, x2, w1, sxtb #2; br x1; 1: mov w0, #1; 9: ret; 2: mov w0, #2; ret; 3: mov w0, #3; ret; endfn f
			.section .rodata; table: .byte 0, (2b - 1b) / 4, (3b - 1b) / 4, 0`,
	} {
		c := pairtest.Files(t, triple, "fn f;"+text, "")
		body := pairtest.Body(t, c)
		tracker, table := tables.NewTracker(c, body), body.Graph.Tables[0]
		tracker.Reset(true)
		start := tracker.Mark()
		for range 2 {
			var guessed []bool
			tracker.Bind(image.Reference{Old: table.Address, New: table.Address}, true)
			tracker.Bind(image.Reference{Old: table.Base, New: table.Base}, true)
			tracker.Follow(func(r image.Reference) {
				guessed = append(guessed, r.Guessed)
				pairtest.Expect(t, "the new target", r.New, r.Old)
			})
			pairtest.Expect(t, triple, guessed, []bool{false, false, true})
			tracker.Undo(start)
			pairtest.Expect(t, "read after undoing", tracker.IsRead(0), false)
		}
	}
}
