package unwind

import (
	"strconv"
	"strings"
)

// Machine is what an ABI adds to call-frame information. The zero value knows no register's name.
type Machine struct {
	// HasModeBit means that the low bit of a code address only selects the instruction set. Some assemblers leave it in an FDE.
	HasModeBit bool
	// SignsReturns means that opcode 0x2d toggles Row.Signing.
	SignsReturns bool
	// RegisterWindows means that opcode 0x2d saves a register window.
	RegisterWindows bool
	// NoUnwinder means that FDEs only mark where functions are.
	NoUnwinder bool

	banks []bank
}

// bank names consecutive DWARF registers: by a list, or by a prefix and count numbers from base.
type bank struct {
	first       uint64
	names       string
	base, count uint64
}

func listed(first uint64, names string) bank { return bank{first: first, names: names} }

func numbered(first uint64, prefix string, base, count uint64) bank {
	return bank{first, prefix, base, count}
}

// RegisterName returns the ABI's name for a DWARF register number, or one like "reg99".
func (m *Machine) RegisterName(register uint64) string {
	for _, b := range m.banks {
		if register < b.first {
			break
		}
		i := register - b.first
		if i < b.count {
			return b.names + strconv.FormatUint(b.base+i, 10)
		}
		if b.count == 0 {
			for name := range strings.SplitSeq(b.names, " ") {
				if i == 0 {
					return name
				}
				i--
			}
		}
	}
	return "reg" + strconv.FormatUint(register, 10)
}

// AMD64 is x86-64, x32 included.
func AMD64() Machine {
	return Machine{banks: []bank{
		listed(0, "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip"),
		numbered(17, "xmm", 0, 16), numbered(33, "st", 0, 8), numbered(41, "mm", 0, 8),
		listed(49, "rflags es cs ss ds fs gs"), listed(58, "fs.base gs.base"), listed(62, "tr ldtr mxcsr fcw fsw"),
		numbered(67, "xmm", 16, 16), numbered(118, "k", 0, 8), numbered(130, "r", 16, 16),
	}}
}

// I386 is 32-bit x86.
func I386() Machine {
	return Machine{banks: []bank{
		listed(0, "eax ecx edx ebx esp ebp esi edi eip eflags"),
		numbered(11, "st", 0, 8), numbered(21, "xmm", 0, 8), numbered(29, "mm", 0, 8),
		listed(37, "fcw fsw mxcsr es cs ss ds fs gs"), listed(48, "tr ldtr"), numbered(93, "k", 0, 8),
	}}
}

// AArch64 is 64-bit Arm.
func AArch64() Machine {
	return Machine{SignsReturns: true, banks: []bank{
		numbered(0, "x", 0, 31), listed(31, "sp pc elr_mode ra_sign_state tpidrro_el0 tpidr_el0"), listed(46, "vg ffr"),
		numbered(48, "p", 0, 16), numbered(64, "v", 0, 32), numbered(96, "z", 0, 32),
	}}
}

// ARM is 32-bit Arm.
func ARM() Machine {
	return Machine{HasModeBit: true, banks: []bank{
		numbered(0, "r", 0, 13), listed(13, "sp lr pc"), numbered(64, "s", 0, 32),
		listed(143, "ra_auth_code"), numbered(256, "d", 0, 32),
	}}
}

// PowerPC is 32- and 64-bit Power, as compilers number its registers in .eh_frame.
func PowerPC() Machine {
	return Machine{banks: []bank{
		numbered(0, "r", 0, 32), numbered(32, "f", 0, 32), listed(65, "lr ctr"), numbered(68, "cr", 0, 8),
		listed(76, "xer"), numbered(77, "v", 0, 32), listed(109, "vrsave vscr"),
	}}
}

// RISCV is 32- and 64-bit RISC-V.
func RISCV() Machine {
	return Machine{banks: []bank{
		listed(0, "zero ra sp gp tp t0 t1 t2 s0 s1"), numbered(10, "a", 0, 8), numbered(18, "s", 2, 10), numbered(28, "t", 3, 4),
		numbered(32, "ft", 0, 8), numbered(40, "fs", 0, 2), numbered(42, "fa", 0, 8), numbered(50, "fs", 2, 10), numbered(60, "ft", 8, 4),
		numbered(96, "v", 0, 32), listed(7202, "vlenb"),
	}}
}

// S390 is IBM Z, whose floating-point registers are numbered out of order.
func S390() Machine {
	return Machine{banks: []bank{
		numbered(0, "r", 0, 16), listed(16, "f0 f2 f4 f6 f1 f3 f5 f7 f8 f10 f12 f14 f9 f11 f13 f15"),
		numbered(32, "c", 0, 16), numbered(48, "a", 0, 16), listed(64, "pswm pswa"),
		listed(68, "v16 v18 v20 v22 v17 v19 v21 v23 v24 v26 v28 v30 v25 v27 v29 v31"),
	}}
}

// MIPS numbers its registers, whose names differ between its ABIs.
func MIPS() Machine {
	return Machine{banks: []bank{
		numbered(0, "r", 0, 28), listed(28, "gp sp fp ra"), numbered(32, "f", 0, 32), listed(64, "hi lo"),
	}}
}

// LoongArch is 32- and 64-bit LoongArch.
func LoongArch() Machine {
	return Machine{banks: []bank{
		listed(0, "zero ra tp sp"), numbered(4, "a", 0, 8), numbered(12, "t", 0, 9), listed(21, "r21 fp"), numbered(23, "s", 0, 9),
		numbered(32, "fa", 0, 8), numbered(40, "ft", 0, 16), numbered(56, "fs", 0, 8),
	}}
}

// SPARC is 32- and 64-bit SPARC.
func SPARC() Machine {
	return Machine{RegisterWindows: true, banks: []bank{
		numbered(0, "g", 0, 8), numbered(8, "o", 0, 8), numbered(16, "l", 0, 8), numbered(24, "i", 0, 8), numbered(32, "f", 0, 32),
	}}
}

// BPF is the kernel's virtual machine.
func BPF() Machine { return Machine{NoUnwinder: true, banks: []bank{numbered(0, "r", 0, 12)}} }
