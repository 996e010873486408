package machine_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/machine"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

func TestAPageIsFollowedThroughCopiesAndJoins(t *testing.T) {
	for text, isCertain := range map[string]bool{
		"adrp x1, word; cbz x0, 1f; adrp x1, word; 1: mov x2, x1": true,
		"adrp x2, word; cbz x0, 1f; ldr x2, [x0]; 1:":             false,
	} {
		in := stagetest.Open(t, "aarch64", "begin _start; "+text+"; add x0, x2, :lo12:word; ret; end _start; .data; .quad 0; word:",
			"--no-relax")
		f := in.Lift("_start")
		word, _ := in.SymbolAddress("word")
		isWord := func(address uint64, _ bool) bool { return address == word }
		pairs := slices.Collect(in.Machine.Pairs(machine.Function{Graph: f.Graph, BytesAt: f.BytesAt}, []uint64{word &^ 0xfff}, isWord))
		if len(pairs) != 1 || pairs[0].IsCertain != isCertain || pairs[0].IsRead {
			t.Errorf("%s gives %+v", text, pairs)
		}
	}
}

func TestConstantsAreFound(t *testing.T) {
	for name, text := range map[string]string{
		"x86_64":  "add $5, %eax; mov $7, %ecx; cmpq $0x401234, 8(%rsp)",
		"aarch64": "mov x1, #0x1234; mov x2, #5; movk x1, #0x40, lsl #16",
	} {
		in := stagetest.Open(t, name, "begin _start; "+text+"; ret; end _start")
		found := maps.Collect(in.Machine.Constants(in.Code.Bytes(in.Function("_start").Parts[0].Range), 0))
		if !maps.Equal(found, map[uint64]uint64{8: 0x401234}) {
			t.Errorf("%s has %x", name, found)
		}
	}
}

func TestTheErratumIsFoundAndAvoided(t *testing.T) {
	in := stagetest.Open(t, "aarch64", "begin _start; adrp x1, _start; str x0, [sp]; ldr w2, [x1]; ret; end _start", "--no-relax")
	m, code := in.Machine, in.Code.Bytes(in.Function("_start").Parts[0].Range)
	for offset, gap := range map[uint32]uint8{0xff4: 0, 0xff8: 8, 0xffc: 4, 0x1000: 0} {
		if m.TriggersErratum(code, uint64(offset)) != (gap != 0) || m.ErratumGap(code, offset) != gap {
			t.Errorf("at %#x the gap is %d, and should be %d", offset, m.ErratumGap(code, offset), gap)
		}
	}
}
