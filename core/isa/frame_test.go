package isa_test

import (
	"math/rand/v2"
	"testing"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
)

func TestTheQuickTestMissesNoChangeOfTheFrame(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, machine := range []isa.Framer{x86.Arch{}, arm64.Arch{}} {
		frame, passed := machine.FrameRegisters().Frame, 0
		var e isa.Effects
		code := make([]byte, 16)
		for range 300000 {
			_, _ = random.Read(code)
			if code[15]&1 != 0 {
				code[code[15]>>1&1] = 0x0f // x86's second map
			}
			in := isa.Located{Instruction: machine.(isa.Architecture).Decode(code, 0)}
			if len(machine.SelectFrameChanges(nil, []isa.Located{in}, code)) > 0 {
				continue
			} else if in.Flow.IsCall() {
				t.Fatalf("%T: % x is a call", machine, code)
			} else if in.Flow != isa.Next {
				continue
			}
			passed++
			machine.Effects(code, 0, &e)
			changed := e.Clobbers
			for _, step := range e.Steps() {
				if step.Operation != isa.Store && step.Operation != isa.Compare {
					changed |= 1 << step.Value
				}
			}
			if changed&(1<<isa.Stack|1<<frame) != 0 {
				t.Fatalf("%T: % x changes the frame", machine, code)
			}
		}
		if passed < 10000 {
			t.Errorf("%T: it passes over only %d instructions", machine, passed)
		}
	}
}
