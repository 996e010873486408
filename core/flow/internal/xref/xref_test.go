package xref_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/xref"
)

func TestReferences(t *testing.T) {
	index := flowtest.Library(t, flowtest.Function("leaf", ".Lleaf: nop; .Linside: ret")+
		flowtest.Function("calls", "call leaf@PLT; call *puts@GOTPCREL(%rip); call .Lleaf; ret")+
		flowtest.Function("jumps", "lea 1f(%rip), %rax; jmp .Lleaf")+
		flowtest.Function("loops", "2: jmp 2b")+
		".data; 1: .quad .Lleaf, .Linside")
	references, leaf, data := xref.New(index), flowtest.Named(t, index, "leaf"), index.Image.File.Section(".data").Addr
	var callers []string
	for _, f := range references.Callers(leaf) {
		callers = append(callers, f.Parts[0].Name)
	}
	if got := fmt.Sprint(callers); got != "[calls jumps]" {
		t.Errorf("the callers are %s", got)
	}
	if got := references.Callees(flowtest.Named(t, index, "calls")); len(got) != 2 || got[0].Function != leaf || got[1].Import != "puts" {
		t.Errorf("the callees are %v", got)
	}
	if got := references.Callees(flowtest.Named(t, index, "loops")); len(got) != 0 {
		t.Errorf("a loop calls %v", got)
	}
	if got := references.InnerPointers(); !slices.Equal(got, []memory.Label{{Address: leaf.Entry() + 1, From: data + 8}}) {
		t.Errorf("the pointers into functions are %x", got)
	}
	if got := references.Addressed(); !slices.Contains(got, data) || slices.Contains(got, data+8) {
		t.Errorf("code computes %x, and the data is at %x", got, data)
	}
}
