package verify_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/link"
	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
	"github.com/elfwright/elfwright/core/rewrite/internal/verify"
)

func TestOnlyAFunctionThatHasChangedIsPinned(t *testing.T) {
	in := stagetest.Open(t, "x86_64", "begin _start; call f; ret; end _start; begin f; mov $42, %eax; ret; end f", "-shared", "-Bsymbolic")
	for constant, isPinned := range map[byte]bool{42: false, 43: true} {
		request := link.Request{Request: in.Bodies(nil), Additions: new(ir.Additions)}
		request.Bodies[1].Code[1] = constant
		out, err := link.Link(in.File, request)
		if err != nil {
			t.Fatal(err)
		}
		pins, err := verify.Output(in.File, in.Survey, out)
		pinsF := len(pins) > 0 && pins[0].Function == 1 && strings.Contains(pins[0].Reason, "not be verified")
		if err != nil || (len(pins) > 0) != isPinned || pinsF != isPinned {
			t.Errorf("with %d, the pins are %v, and the error is %v", constant, pins, err)
		}
	}
}
