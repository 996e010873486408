package isa_test

import (
	"debug/elf"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/isa/arm64"
	"github.com/elfwright/elfwright/core/isa/x86"
	"github.com/elfwright/elfwright/internal/fixture"
)

func BenchmarkDecode(b *testing.B) {
	ours := func(arch isa.Architecture) func([]byte) int {
		return func(code []byte) int { return int(arch.Decode(code, 0).Len) }
	}
	const x64, a64 = "/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"
	sweep(b, "x86-64/ours", x64, ours(x86.Arch{}))
	sweep(b, "x86-64/xarch", x64, func(code []byte) int {
		in, _ := x86asm.Decode(code, 64)
		return max(in.Len, 1)
	})
	sweep(b, "aarch64/ours", a64, ours(arm64.Arch{}))
	sweep(b, "aarch64/xarch", a64, func(code []byte) int {
		_, _ = arm64asm.Decode(code)
		return 4
	})
}

func sweep(b *testing.B, name, path string, length func([]byte) int) {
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
			for at := 0; at < len(text); count++ {
				at += length(text[at:])
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(count), "ns/instruction")
	})
}
