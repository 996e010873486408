package overwritten_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/overwritten"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
)

// The label k has no type and no size, so only what refers to it can show that it is code.
func TestWhatMayBeOverwritten(t *testing.T) {
	const k, jump = ".globl k; k: mov $1, %eax; ret;", "jmp 1f; int3; moved; 1: mov $1, %eax; ret;"
	const data, far = ".byte 6, 6, 6, 6;", ".byte 6; {disp32} jmp f + 1;"
	for _, c := range []struct{ name, f, before, after, cause string }{
		{"code that is called", "call k; ret", k, "k:" + jump, ""},
		{"what is only pointed at", "lea k(%rip), %rax; ret", k, "k:" + jump, fault.MayBeData},
		{"padding", "ret", ".nops 4; fn g; ret; endfn g", ".fill 4, 1, 0xcc; ret; moved; ret", ""},
		{"constants between functions", "ret", data + "fn g; ret; endfn g", "int3;" + data, "what follows it has been overwritten"},
	} {
		f := "fn f;" + c.f + "; endfn f;"
		p, cause := pairtest.Pairs(t, f+c.before, f+c.after), ""
		for _, found := range overwritten.Check(p, p.FindIslands(), nil) {
			cause += found.Cause
		}
		pairtest.Expect(t, c.name, cause, c.cause)
	}
	p := pairtest.Pairs(t, "fn f; nop; inc %eax; ret; endfn f;"+far, "fn f; inc %eax; nop; ret; endfn f;"+far)
	found := overwritten.Check(p, p.FindIslands(), nil)
	pairtest.Expect(t, "a jump from between functions", len(found) == 1 && found[0].Cause == fault.EnteredFromGap, true)
}
