package loader

import (
	abi "debug/elf"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// machine is what loaders and distributions know of one ABI.
type machine struct {
	// multiarch names Debian's library directory, as in /usr/lib/x86_64-linux-gnu.
	multiarch string
	// platform is what $PLATFORM stands for, if that does not depend on the processor's model.
	platform string
}

const armHardFloat, armSoftFloat = 0x400, 0x200

func machineOf(h *elf.Header) machine {
	either := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	is64, isLittle := h.WordSize == 8, h.Order == cursor.LittleEndian
	switch h.Machine {
	case abi.EM_X86_64:
		return machine{either(is64, "x86_64-linux-gnu", "x86_64-linux-gnux32"), "x86_64"}
	case abi.EM_386:
		return machine{"i386-linux-gnu", "i686"}
	case abi.EM_AARCH64:
		return machine{"aarch64-linux-gnu", "aarch64"}
	case abi.EM_ARM:
		return machine{multiarch: either(h.Flags&armHardFloat != 0, "arm-linux-gnueabihf", "arm-linux-gnueabi")}
	case abi.EM_PPC64:
		return machine{multiarch: either(isLittle, "powerpc64le-linux-gnu", "powerpc64-linux-gnu")}
	case abi.EM_MIPS:
		endian := either(isLittle, "el", "")
		return machine{multiarch: either(is64, "mips64"+endian+"-linux-gnuabi64", "mips"+endian+"-linux-gnu")}
	}
	return machine{multiarch: map[abi.Machine]string{
		abi.EM_PPC: "powerpc", abi.EM_RISCV: "riscv64", abi.EM_S390: "s390x", abi.EM_LOONGARCH: "loongarch64", abi.EM_SPARCV9: "sparc64",
		abi.EM_68K: "m68k", abi.EM_SH: "sh4", abi.EM_PARISC: "hppa", abi.EM_ALPHA: "alpha",
	}[h.Machine] + "-linux-gnu"}
}

// mismatch says why a library cannot share a process with a program, or returns "".
func mismatch(library, program *elf.Header) string {
	const floatABI = armHardFloat | armSoftFloat
	switch {
	case library.Machine != program.Machine:
		return fmt.Sprintf("it is for %s, not %s", elf.MachineName(library.Machine), elf.MachineName(program.Machine))
	case library.WordSize != program.WordSize:
		return fmt.Sprintf("it has %d bits, not %d", 8*library.WordSize, 8*program.WordSize)
	case library.Order != program.Order:
		return "it has the other byte order"
	case library.Machine == abi.EM_ARM && (library.Flags|program.Flags)&floatABI == floatABI:
		return "it passes floating-point arguments by the other convention (hard or soft)"
	}
	return ""
}
