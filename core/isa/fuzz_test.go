package isa_test

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/bpf"
	"github.com/elfwright/elfwright/core/internal/arch/ppc64"
	"github.com/elfwright/elfwright/core/internal/arch/riscv"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
)

func checkAnyBytes(t *testing.T, code []byte) {
	if len(code) == 0 {
		return
	}
	for _, arch := range []interface {
		isa.Architecture
		isa.Evaluator
	}{x86.Arch{}, arm64.Arch{}, riscv.Arch{}, ppc64.Arch{Order: binary.BigEndian}, bpf.Arch{Order: binary.LittleEndian}} {
		checkRun(t, arch, code)
		in := arch.Decode(code, 0x10000)
		if in.Len == 0 || int(in.Len) > len(code) || in.Position >= 8*in.Len {
			t.Fatalf("%s: % x gives %+v", arch.Properties().Name, code, in)
		}
		if alone := arch.Decode(code[:in.Len], 0x10000); in.Flow != isa.Invalid && alone != in {
			t.Fatalf("%s: % x gives %+v, but %+v without what follows", arch.Properties().Name, code, in, alone)
		}
		var effects isa.Effects
		arch.Effects(code, 0x10000, &effects)
		for _, step := range effects.Steps() {
			if max(step.Value, step.Base, step.Index) >= isa.Registers {
				t.Fatalf("%s: % x has the step %+v", arch.Properties().Name, code, step)
			}
		}
		arch.Addresses(code, 0x10000, func(uint64) {})
	}
}

func checkRun(t *testing.T, arch isa.Architecture, code []byte) {
	var run [4]isa.Located
	count, size := isa.DecodeRun(arch, run[:], code, 0x10000)
	at := 0
	for _, in := range run[:count] {
		if want := arch.Decode(code[at:], 0x10000+uint64(at)); in.Instruction != want || in.Address != 0x10000+uint64(at) {
			t.Fatalf("%s: % x gives %+v in a run, and %+v alone", arch.Properties().Name, code[at:], in, want)
		}
		at += int(in.Len)
	}
	if at != size || count < len(run) && size < len(code) {
		t.Fatalf("%s: a run of % x ends after %d instructions and %d bytes", arch.Properties().Name, code, count, size)
	}
}

func TestEveryShortOpcodeDecodesAlikeInARun(t *testing.T) {
	for _, prefix := range []string{"", "\x0f", "\x41", "\x48", "\x46", "\x4f\x0f"} {
		code := []byte(prefix + "..\x25\x80\x7f\xfe\x01\x02\x03\x04\x05\x06")
		for opcodeAndModRM := range 1 << 16 {
			binary.BigEndian.PutUint16(code[len(prefix):], uint16(opcodeAndModRM))
			checkRun(t, x86.Arch{}, code)
		}
	}
}

func TestAnyBytesDecode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300_000 {
		code := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, random.Uint64()), random.Uint64())
		checkAnyBytes(t, code[:1+random.IntN(len(code))])
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x62\xf4\xf4\x10\x81\x05\x08\x00\x00\x00\x2c\x01\x00\x00"))
	f.Fuzz(checkAnyBytes)
}
