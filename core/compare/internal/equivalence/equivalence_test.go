package equivalence_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/equivalence"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
)

// Each rule is tried on the first instruction of two versions of a function.
func TestEachRuleHasACaseAndANearMiss(t *testing.T) {
	const veneer = "adrp x16, 1f; add x16, x16, :lo12:1f; br x16; 1: ret"
	const framed = ".cfi_startproc; .cfi_def_cfa_offset 16;"
	type versions struct{ before, after string }
	cases := map[string]struct{ accepted, refused versions }{
		"impossible branch": {
			versions{framed + "cbz w0, 1f; ret; 1: .cfi_endproc", "ret"}, versions{framed + "cbz w0, 1f; ret; 1: ret; .cfi_endproc", "ret"},
		},
		"redundant branch": {versions{"cbz w0, 1f; nop; 1: ret", "ret"}, versions{"cbz w0, 1f; mov w0, #1; 1: ret", "ret"}},
		"added veneer":     {versions{"mov x0, x1; ret", veneer}, versions{"mov x0, x16; ret", veneer}},
		"bypassed PLT": {
			versions{"call 1f; ret; 1: endbr64; .byte 0xf2; jmp *f(%rip)", "call *f(%rip)"},
			versions{"call 1f; ret; 1: inc %eax; jmp *f(%rip)", "call *f(%rip)"},
		},
		"removed veneer": {versions{veneer, "ret"}, versions{strings.Replace(veneer, "br x16", "br x17", 1), "ret"}},
		"relaxed address": {
			versions{"adr x0, f; ret", "adrp x0, f; add x0, x0, :lo12:f"}, versions{"adr x0, f; ret", "adrp x1, f; add x1, x1, :lo12:f"},
		},
	}
	for _, rule := range equivalence.Rules() {
		c, ok := cases[rule.Name]
		if !ok {
			t.Fatalf("%q has no case", rule.Name)
		}
		for want, v := range map[bool]versions{true: c.accepted, false: c.refused} {
			machine := map[bool]string{false: "aarch64", true: "x86_64"}[strings.Contains(v.after, "%rip")]
			files := pairtest.Files(t, machine, "fn f;"+v.before+"; endfn f", "moved; f:"+v.after, "--no-relax")
			_, applies := rule.Apply(equivalence.Site{Files: files, Body: pairtest.Body(t, files), At: 0x600000})
			pairtest.Expect(t, rule.Name+" on "+v.before, applies, want)
		}
	}
}
