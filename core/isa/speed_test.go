package isa_test

import (
	"debug/elf"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/internal/fixture"
)

func BenchmarkDecode(b *testing.B) {
	ours := func(arch isa.Architecture) decoder {
		run := make([]isa.Located, 256)
		return func(code []byte) (int, int) { return isa.DecodeRun(arch, run, code, 0) }
	}
	const x64, a64 = "/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"
	sweep(b, "x86-64/ours", x64, ours(x86.Arch{}))
	sweep(b, "x86-64/xarch", x64, func(code []byte) (int, int) {
		in, _ := x86asm.Decode(code, 64)
		return 1, max(in.Len, 1)
	})
	sweep(b, "aarch64/ours", a64, ours(arm64.Arch{}))
	sweep(b, "aarch64/xarch", a64, func(code []byte) (int, int) {
		_, _ = arm64asm.Decode(code)
		return 1, 4
	})
}

// decoder reads some instructions from the start of code.
type decoder func(code []byte) (count, size int)

func sweep(b *testing.B, name, path string, decode decoder) {
	b.Run(name, func(b *testing.B) {
		file, err := elf.Open(fixture.Installed(b, path))
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		text, err := file.Section(".text").Data()
		if err != nil {
			b.Fatal(err)
		}
		count := 0
		for b.Loop() {
			for at := 0; at < len(text); {
				n, size := decode(text[at:])
				count, at = count+n, at+size
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(count), "ns/instruction")
	})
}
