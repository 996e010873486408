package body_test

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/body"
	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/noreturn"
)

func read(t *testing.T, instructions string) *body.Reader {
	t.Helper()
	index := flowtest.Library(t, flowtest.Function("f", instructions))
	reader := body.NewReader(index, noreturn.New(index))
	if !reader.Read(flowtest.Named(t, index, "f")) {
		t.Fatal(reader.Doubts)
	}
	return reader
}

func TestLinks(t *testing.T) {
	const none = body.None
	got := read(t, "1: dec %edi; jne 1b; js puts@PLT; call abort@PLT; .globl second; second: jmp *%rax; ret").Links
	want := []body.Link{
		{To: none, Pad: none, Leader: true, Roles: body.Entry},
		{To: 0, Pad: none},
		{To: none, Pad: none, Exit: body.TailCall},
		{To: none, Pad: none, Stops: true, Exit: body.NoReturn},
		{To: none, Pad: none, Leader: true, Stops: true, Exit: body.Unresolved, Roles: body.Entry},
		{To: none, Pad: none, Stops: true, Exit: body.Returns},
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestUnmarkedDataIsLeftOut(t *testing.T) {
	b := read(t, "jmp 1f; .byte 0x06, 0x48, 0xb8; 1: ret")
	entry := b.Function.Entry()
	if !slices.Equal(b.Data, []memory.Range{memory.Between(entry+2, entry+5)}) || b.Starting(entry+5) != 1 ||
		b.Covering(entry+3) != body.None {
		t.Errorf("data %x, instructions %+v", b.Data, b.Instructions)
	}
}

func TestABranchIntoAnInstructionIsADoubt(t *testing.T) {
	b := read(t, "je 1f+2; 1: mov $1, %eax; ret")
	entry := b.Function.Entry()
	if want := []body.Doubt{{Reason: body.IntoInstruction, At: entry, Target: entry + 4}}; !slices.Equal(b.Doubts, want) {
		t.Errorf("got %+v, want %+v", b.Doubts, want)
	}
}
