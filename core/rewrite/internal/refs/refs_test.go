package refs_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

func TestEachKindOfReferenceGivesItsConstraint(t *testing.T) {
	for text, want := range map[string]refs.Constraints{
		"call f":                                 {},
		"lea f(%rip), %rax":                      {IsAddressTaken: true},
		"jmp f":                                  {NeedsTrampoline: true},
		"mov $f, %eax":                           {KeepsAddress: true},
		".data; .quad f; .text":                  {KeepsAddress: true},
		"call 1f":                                {PinnedBy: "an address inside it is used by _start"},
		"mov $1f, %eax":                          {PinnedBy: "an address inside it is a constant in _start"},
		"mov $1f + 1, %eax":                      {},
		".set inner, 1f":                         {HasInnerSymbols: true},
		".globl inner; .set inner, 1f":           {HasInnerSymbols: true, PinnedBy: "an address inside it is exported, as inner"},
		`.section list, "a"; .long f - .; .text`: {KeepsAddress: true, IsListed: true},
	} {
		kind := "-static"
		if strings.HasPrefix(text, ".globl") {
			kind = "-shared"
		}
		in := stagetest.Open(t, "x86_64", "begin _start; "+text+"; ret; end _start; begin f; cld; 1: mov $1, %eax; ret; end f", kind)
		want.IsWanted, want.IsCode = true, true
		if got := in.Survey.Functions[in.Function("f").Index]; got != want {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}

func TestAFrozenFunctionIsNotPatched(t *testing.T) {
	in := stagetest.Open(t, "x86_64", "begin _start; call f; lea g(%rip), %rax; ret; end _start; "+
		"begin f; ret; end f; begin g; ret; end g", "-pie")
	in.Survey.Freeze([]int{in.Function("_start").Index})
	f, g := in.Survey.Functions[in.Function("f").Index], in.Survey.Functions[in.Function("g").Index]
	if len(in.Survey.Operands[0]) != 0 || !f.NeedsTrampoline || f.KeepsAddress || !g.KeepsAddress {
		t.Errorf("the operands are %v, the callee has %+v, and the other %+v", in.Survey.Operands, f, g)
	}
}
