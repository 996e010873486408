package lift_test

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

func TestBranchesBecomeEdges(t *testing.T) {
	in := stagetest.Open(t, "x86_64", "begin _start; je 1f; ud2; 1: jne g; jmp 1b; end _start; begin g; ret; end g")
	f := in.Lift("_start")
	var ends []ir.Terminator
	for _, b := range f.Blocks {
		ends = append(ends, b.End)
	}
	if !slices.Equal(ends, []ir.Terminator{ir.Branch, ir.Trap, ir.Branch, ir.Jump}) {
		t.Fatalf("the blocks end in %v", ends)
	}
	branch, trap, tailCall := f.Blocks[0], f.Blocks[1], f.Blocks[2].Taken
	callsG := tailCall.To == ir.Outside && tailCall.Address == in.Function("g").Entry()
	if branch.Taken.To != 2 || branch.Next.To != 1 || trap.Next.To != 2 || !callsG {
		t.Errorf("the blocks are %+v", f.Blocks)
	}
}

func TestRoomEndsBeforeWhatMayBeData(t *testing.T) {
	for text, want := range map[string]uint32{
		"ret; end _start":                         16,
		"ret; end _start; .byte 0, 0":             1,
		"cld; ret; mov $1, %eax; ud2; end _start": 2,
	} {
		if room := stagetest.Open(t, "x86_64", "begin _start; "+text+"; begin g; ret; end g").Lift("_start").Room; room != want {
			t.Errorf("%s has room for %d bytes, and should have for %d", text, room, want)
		}
	}
}

func TestATableOfUncertainOriginIsCopied(t *testing.T) {
	const text = `begin _start; cmp $1, %edi; ja 1f; lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax
		1: ret; 2: cld; ret; end _start
		.section .rodata; table: .long 2b - table, 1b - table`
	for option, isCopy := range map[string]bool{"--emit-relocs": false, "-pie": true} {
		f := stagetest.Open(t, "x86_64", text, option).Lift("_start")
		isRedirected := len(f.Redirects) == 1
		isLifted := len(f.Tables) == 1 && slices.Equal(f.Tables[0].Entries, []int32{1, 0})
		if !isLifted || f.Tables[0].IsCopy != isCopy || isRedirected != isCopy {
			t.Errorf("%s: the tables are %+v, and the redirects %+v", option, f.Tables, f.Redirects)
		}
	}
}
