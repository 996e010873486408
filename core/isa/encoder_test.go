package isa_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
)

func TestBranchesReachExactlyAsFarAsTheirFormsSay(t *testing.T) {
	const at = 1 << 32
	for encoder, branches := range map[isa.Encoder][]string{
		x86.Arch{}:   {"", "\x74\x00", "\x3e\x0f\x8c\x00\x00\x00\x00", "\xe3\x00", "\x67\xe2\x00"},
		arm64.Arch{}: {"", "\x01\x00\x00\x54", "\x03\x00\x00\xb4", "\x03\x00\x28\x37", "\x01\x00\x02\x74"},
	} {
		step := int64(encoder.Properties().Alignment)
		for _, branch := range branches {
			forms := encoder.Forms([]byte(branch))
			back, forward := int64(forms.Back), int64(forms.Forward)
			for distance, reaches := range map[int64]bool{back: true, forward: true, back - step: false, forward + step: false} {
				code, target := encoder.AppendBranch(nil, []byte(branch), forms.Invertible, false), uint64(at+distance)
				if ok := encoder.Retarget(code, at, target); len(code) != int(forms.Short) || ok != reaches ||
					ok && encoder.Decode(code, at).Target != target {
					t.Errorf("the short form of % x, aimed %d bytes on, is % x (%v)", branch, distance, code, ok)
				}
			}
			code, aimed := encoder.AppendBranch(nil, []byte(branch), false, true), at+uint64(forms.Aim)
			if !encoder.Retarget(code[forms.Aim:], aimed, at-100<<20) || len(code) != int(forms.Long) ||
				encoder.Decode(code[forms.Aim:], aimed).Target != at-100<<20 {
				t.Errorf("the long form of % x is % x", branch, code)
			}
		}
	}
}

func TestErratum843419NeedsItsWholeSequenceAtAPagesEnd(t *testing.T) {
	const adrpX1, store, add, loadByX1, loadByX2 = "\x01\x00\x00\x90", "\xe0\x03\x00\xf9", "\x00\x04\x00\x91", "\x22\x00\x40\xb9",
		"\x42\x00\x40\xb9"
	for _, c := range []struct {
		code     string
		address  uint64
		isHazard bool
	}{
		{adrpX1 + store + loadByX1, 0x1ff8, true},
		{adrpX1 + store + add + loadByX1, 0x1ffc, true},
		{adrpX1 + store + loadByX1, 0x1ff4, false},
		{adrpX1 + add + loadByX1, 0x1ff8, false},
		{adrpX1 + store + loadByX2, 0x1ff8, false},
		{adrpX1 + store + add + add + loadByX1, 0x1ff8, false},
	} {
		if (arm64.Arch{}).IsHazard([]byte(c.code), c.address) != c.isHazard {
			t.Errorf("% x at %#x: want %v", c.code, c.address, c.isHazard)
		}
	}
}
