package decoding_test

import (
	abi "debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/decoding"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
)

func disagreement(code []byte) string {
	for machine, arch := range map[abi.Machine]isa.Architecture{abi.EM_X86_64: x86.Arch{}, abi.EM_AARCH64: arm64.Arch{}} {
		if in := arch.Decode(code, 0x401234); !decoding.Agrees(machine, code, 0x401234, &in) {
			return fmt.Sprintf("%v: % x is read as %+v", machine, code, in)
		}
	}
	return ""
}

func TestTheTwoDecodersAgree(t *testing.T) {
	random, code := rand.New(rand.NewPCG(1, 2)), make([]byte, 16)
	openings := []string{"", "\x0f", "\x66", "\x48", "\x66\x0f", "\xf3\x0f", "\x0f\x38", "\x0f\x3a", "\xc5", "\xc4\xe3", "\x62\xf1"}
	for range 300_000 {
		binary.LittleEndian.PutUint64(code, random.Uint64())
		binary.LittleEndian.PutUint64(code[8:], random.Uint64())
		copy(code, openings[random.IntN(len(openings))])
		if text := disagreement(code); text != "" {
			t.Fatal(text)
		}
	}
}

func FuzzAgrees(f *testing.F) {
	f.Add([]byte("\x48\x8d\x05\x01\x02\x03\x04"))
	f.Fuzz(func(t *testing.T, code []byte) {
		if len(code) > 0 && disagreement(code) != "" {
			t.Fatal(disagreement(code))
		}
	})
}

// Both decoders are right here. It is the relocations that say something else, as they would if both were wrong.
func TestKeptRelocationsInBothDirections(t *testing.T) {
	for text, want := range map[string]string{
		"mov value(%rip), %eax; mov $value, %ecx":                   "",
		"mov $value - ., %eax":                                      "is not the one that .rela.text[0]",
		".byte 0x8b, 5; .long value":                                "is not the one that .rela.text[0]",
		"mov value(%rip), %eax; .byte 0x8b, 5; .long 0x100000 - 12": "has no kept relocation",
		".byte 0x8b, 5; .long 0x100000 - 6":                         "",
	} {
		c, got := pairtest.Files(t, "x86_64", "fn f;"+text+"; ret; endfn f; .data; value: .quad 0", "", "--emit-relocs"), ""
		if f := new(decoding.Checker).Check(c, pairtest.Body(t, c)); f != nil {
			got = f.Describe().Detail
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
