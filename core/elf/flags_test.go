package elf_test

import (
	abi "debug/elf"
	"encoding/binary"
	"regexp"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestFlagsAreNamedAsByReadelf(t *testing.T) {
	file := fixture.Read(t, "cases/pcrel/a64-debug.o")
	for machine, values := range map[abi.Machine][]uint32{
		abi.EM_ARM: {0x5000400, 0x5800200}, abi.EM_RISCV: {0x5, 0x19}, abi.EM_MIPS: {0x70001007, 0xa2000407}, abi.EM_PPC64: {1, 2},
		abi.EM_PPC: {0x8000}, abi.EM_LOONGARCH: {0x43}, abi.EM_S390: {1}, abi.EM_SPARCV9: {0x202}, abi.EM_AVR: {0x85},
	} {
		for _, flags := range values {
			binary.LittleEndian.PutUint16(file[18:], uint16(machine))
			binary.LittleEndian.PutUint32(file[48:], flags)
			want := regexp.MustCompile(`Flags: +\w+, (.*)`).FindStringSubmatch(fixture.Run(t, "readelf", "-h",
				fixture.Save(t, "a.o", file)))
			if got := strings.Join((&elf.Header{Machine: machine, Flags: flags}).FlagNames(), ", "); want == nil || got != want[1] {
				t.Errorf("%v, %#x: %q, and readelf has %q", machine, flags, got, want)
			}
		}
	}
	if got := (&elf.Header{Machine: abi.EM_RISCV, Flags: 0x101}).FlagNames(); got[len(got)-1] != "not decoded: 0x100" {
		t.Errorf("an unknown bit gives %q", got)
	}
}
