// Package hugepages is the start-up code that asks Linux to back the hot code with huge pages.
//
// The code stays mapped from its file, so perf and debuggers still know it, and processes share it. MADV_HUGEPAGE makes the kernel
// read it in huge pages, and MADV_COLLAPSE converts what is cached already. A kernel that can do neither ignores or refuses them.
package hugepages

import (
	abi "debug/elf"
	"encoding/binary"
	"fmt"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// size is that of a huge page on x86-64, and on AArch64 with pages of 4 KiB.
const size = 2 << 20

const adviseHugePages, adviseCollapse = 14, 25

// Additions returns the hook for a file.
func Additions(file *elf.File) (*ir.Additions, error) {
	if file.OSABI != abi.ELFOSABI_NONE && file.OSABI != abi.ELFOSABI_LINUX {
		return nil, fmt.Errorf("huge pages need a Linux system call, but this file is for %s", file.OSABIName())
	}
	added := &ir.Additions{Hooks: true, HugePageSize: size}
	switch file.Machine {
	case abi.EM_X86_64:
		x64Hook(hook{&added.Code})
	case abi.EM_AARCH64:
		added.MuslSkipsInit = true
		arm64Hook(hook{&added.Code})
	default:
		return nil, fmt.Errorf("huge pages are not supported on %s", elf.MachineName(file.Machine))
	}
	return added, nil
}

type hook struct{ *ir.Sequence }

// aim makes the next instruction name an address.
func (h hook) aim(field ir.Field, base ir.Base) hook {
	h.Fixups = append(h.Fixups, ir.Fixup{Offset: uint32(len(h.Code)), Field: field, Base: base})
	return h
}

func (h hook) bytes(code ...byte) { h.Code = append(h.Code, code...) }

func (h hook) words(code ...uint32) {
	for _, word := range code {
		h.Code = binary.LittleEndian.AppendUint32(h.Code, word)
	}
}

func x64Hook(h hook) {
	const madvise = 28
	h.bytes(0xf3, 0x0f, 0x1e, 0xfa)                                      // endbr64
	h.bytes(0x57, 0x56, 0x52, 0x50, 0x51, 0x41, 0x53)                    // push %rdi, %rsi, %rdx, %rax, %rcx and %r11
	h.aim(ir.Relative, ir.HugeStart).bytes(0x48, 0x8d, 0x3d, 0, 0, 0, 0) // lea start(%rip), %rdi
	h.aim(ir.Relative, ir.HugeEnd).bytes(0x48, 0x8d, 0x35, 0, 0, 0, 0)   // lea end(%rip), %rsi
	h.bytes(0x48, 0x29, 0xfe)                                            // sub %rdi, %rsi
	for _, advice := range [...]byte{adviseHugePages, adviseCollapse} {
		h.bytes(0xba, advice, 0, 0, 0, 0xb8, madvise, 0, 0, 0, 0x0f, 0x05) // mov $advice, %edx; mov $madvise, %eax; syscall
	}
	h.bytes(0x41, 0x5b, 0x59, 0x58, 0x5a, 0x5e, 0x5f)     // pop them
	h.aim(ir.Relative, ir.Resume).bytes(0xe9, 0, 0, 0, 0) // jmp
}

func arm64Hook(h hook) {
	const madvise = 233
	h.words(0xd50324df, 0xa9be07e0, 0xa90123e2) // bti jc; stp x0, x1, [sp, #-32]!; stp x2, x8, [sp, #16]
	for _, advice := range [...]uint32{adviseHugePages, adviseCollapse} {
		h.aim(ir.Relative, ir.HugeStart).words(0x90000000) // adrp x0, start
		h.aim(ir.Relative, ir.HugeEnd).words(0x90000001)   // adrp x1, end
		h.words(0xcb000021, 0xd2800002|advice<<5)          // sub x1, x1, x0; mov x2, #advice
		h.words(0xd2800008|madvise<<5, 0xd4000001)         // mov x8, #madvise; svc #0
	}
	h.words(0xa94123e2, 0xa8c207e0)                 // ldp x2, x8, [sp, #16]; ldp x0, x1, [sp], #32
	h.aim(ir.Relative, ir.Resume).words(0x14000000) // b
}
