package link_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/link"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestEveryReferenceFollowsAFunctionThatMovesWhole(t *testing.T) {
	in := stagetest.Open(t, "x86_64", `begin _start; call f; lea f(%rip), %rax; ret; end _start
		begin f; mov $42, %eax; ret; end f
		.globl f; .protected f; .data; .p2align 3; pointer: .quad f`, "-shared")
	request := link.Request{Request: in.Bodies(nil), Additions: new(ir.Additions)}
	request.Bodies[0] = nil
	out, err := link.Link(in.File, request)
	if err != nil || len(out.Pins) > 0 {
		t.Fatal(err, out.Pins)
	}
	after, entry := specimen.OpenBytes(t, out.Bytes), in.Function("_start").Entry()
	targetAt := func(address uint64) uint64 { return in.Machine.Decode(after.ELF.Memory(address), address).Target }
	slot, _ := in.SymbolAddress("pointer")
	pointer, _ := after.Relocations().Pointer(slot)
	f, _ := after.Code().Find("f")
	for what, got := range map[string]uint64{
		"call": targetAt(entry), "lea": targetAt(entry + 5), "trampoline": targetAt(in.Function("f").Entry()),
		"pointer": pointer, "symbol": f.Entry(),
	} {
		if want := out.Map.Functions[1].At[asm.Hot]; got != want {
			t.Errorf("the %s leads to %#x, and the function is at %#x", what, got, want)
		}
	}
}
