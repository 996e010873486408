package coredump

import (
	abi "debug/elf"
	"strings"

	"github.com/elfwright/elfwright/core/unwind"
)

// Register is a DWARF register number.
type Register uint16

const (
	// registerCount covers the integer registers of every machine, and the floating-point ones of the 64-bit machines.
	registerCount = 96
	// NoRegister stands for one that DWARF does not number, or that the machine lacks.
	NoRegister Register = 0xffff
)

// Registers is what is known of a frame's registers. Of a vector register it has the low 64 bits.
type Registers struct {
	PC     uint64
	values [registerCount]uint64
	known  [registerCount]bool
}

// Get returns a register, if it is known.
func (r *Registers) Get(n Register) (uint64, bool) {
	if n >= registerCount {
		return 0, false
	}
	return r.values[n], r.known[n]
}

// Set ignores a register that is not tracked.
func (r *Registers) Set(n Register, value uint64) {
	if n < registerCount {
		r.values[n], r.known[n] = value, true
	}
}

// Forget makes a register unknown.
func (r *Registers) Forget(n Register) {
	if n < registerCount {
		r.known[n] = false
	}
}

// Slot is one word in a block of saved registers.
type Slot struct {
	Name     string
	Register Register
	IsPC     bool
}

// Trampoline is code that returns from a signal handler. While it is the handler's caller,
// the interrupted registers lie at Offset from the stack pointer.
type Trampoline struct {
	Code   string
	Offset uint64
	Slots  []Slot
}

// FrameRecord says where a function that keeps a frame pointer saves its caller's state, in words from that pointer.
type FrameRecord struct {
	FramePointer, ReturnAddress int64
	// StackPointer is the caller's, unless the record Floats: then it may lie anywhere in the frame.
	StackPointer int64
	Floats       bool
}

// Machine is what Linux and the ABI fix for one machine.
type Machine struct {
	// PC is NoRegister if DWARF does not number it, and Link if calls push their return address.
	PC, SP, FP, Link Register
	// Preserved lists the registers that a function leaves as it found them.
	Preserved []Register
	// Encoded lists the integer registers in the order in which instructions number them.
	Encoded []Register
	// ModeBits are those of a code address that choose an instruction set.
	ModeBits uint64
	// SignatureBits are those of a code address that may hold a signature, if the core does not say.
	SignatureBits uint64
	// Record is nil where compilers do not agree on one.
	Record      *FrameRecord
	Trampolines []Trampoline

	// status is the layout of pr_reg, in NT_PRSTATUS.
	status []Slot
	floats floatLayout
	// vectorGranules is the register that counts the 8-byte granules of a scalable vector.
	vectorGranules Register
}

// HasLink reports whether calls leave their return address in a register.
func (m *Machine) HasLink() bool { return m.Link != NoRegister }

// floatLayout places count registers, from first on, in NT_PRFPREG.
type floatLayout struct {
	first          Register
	count          int
	offset, stride int
}

// MachineOf returns nil for a machine whose cores cannot be read.
func MachineOf(machine abi.Machine, wordSize int) *Machine {
	switch {
	case machine == abi.EM_X86_64 && wordSize == 8:
		return amd64()
	case machine == abi.EM_386 && wordSize == 4:
		return i386()
	case machine == abi.EM_AARCH64 && wordSize == 8:
		return aarch64()
	case machine == abi.EM_ARM && wordSize == 4:
		return arm()
	case machine == abi.EM_RISCV:
		return riscv(wordSize)
	}
	return nil
}

// numbering turns the names of registers into their DWARF numbers.
type numbering struct {
	numbers map[string]Register
	pc      string
}

func numberingOf(machine unwind.Machine, pc string) numbering {
	n := numbering{map[string]Register{}, pc}
	for register := range Register(registerCount) {
		n.numbers[machine.RegisterName(uint64(register))] = register
	}
	return n
}

func (n numbering) one(name string) Register {
	if register, ok := n.numbers[name]; ok {
		return register
	}
	return NoRegister
}

func (n numbering) list(names string) (registers []Register) {
	for name := range strings.FieldsSeq(names) {
		registers = append(registers, n.one(name))
	}
	return registers
}

func (n numbering) slots(names string) (slots []Slot) {
	for name := range strings.FieldsSeq(names) {
		slots = append(slots, Slot{name, n.one(name), name == n.pc})
	}
	return slots
}

// siginfoSize is that of the siginfo_t with which most signal frames start.
const siginfoSize = 128

func amd64() *Machine {
	n := numberingOf(unwind.AMD64(), "rip")
	return &Machine{
		PC: n.one("rip"), SP: n.one("rsp"), FP: n.one("rbp"), Link: NoRegister,
		Preserved: n.list("rbx rbp r12 r13 r14 r15"),
		Encoded:   n.list("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15"),
		Record:    &FrameRecord{ReturnAddress: 1, StackPointer: 2},
		Trampolines: []Trampoline{
			// mov $15,%rax; syscall
			{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 40, n.slots("r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip")},
		},
		status: n.slots("r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs rflags rsp ss fs.base gs.base"),
		floats: floatLayout{n.one("xmm0"), 16, 160, 16},
	}
}

func i386() *Machine {
	n := numberingOf(unwind.I386(), "eip")
	context := n.slots("gs fs es ds edi esi ebp esp ebx edx ecx eax trapno err eip")
	return &Machine{
		PC: n.one("eip"), SP: n.one("esp"), FP: n.one("ebp"), Link: NoRegister,
		Preserved: n.list("ebx ebp esi edi"),
		Record:    &FrameRecord{ReturnAddress: 1, StackPointer: 2},
		Trampolines: []Trampoline{
			{"\x58\xb8\x77\x00\x00\x00\xcd\x80", 4, context},                 // pop %eax; mov $119,%eax; int $0x80
			{"\xb8\xad\x00\x00\x00\xcd\x80", 12 + siginfoSize + 20, context}, // mov $173,%eax; int $0x80
		},
		status: n.slots("ebx ecx edx esi edi ebp eax ds es fs gs orig_eax eip cs eflags esp ss"),
	}
}

func aarch64() *Machine {
	n := numberingOf(unwind.AArch64(), "pc")
	const general = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 x30"
	return &Machine{
		PC: n.one("pc"), SP: n.one("sp"), FP: n.one("x29"), Link: n.one("x30"),
		Preserved:     n.list("x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 v8 v9 v10 v11 v12 v13 v14 v15 vg"),
		Encoded:       n.list(general),
		SignatureBits: 0xffff << 48,
		Record:        &FrameRecord{ReturnAddress: 1, Floats: true},
		Trampolines: []Trampoline{
			{"\x68\x11\x80\xd2\x01\x00\x00\xd4", siginfoSize + 184, n.slots(general + " sp pc")}, // mov x8, #139; svc #0
		},
		status:         n.slots(general + " sp pc pstate"),
		floats:         floatLayout{n.one("v0"), 32, 0, 16},
		vectorGranules: n.one("vg"),
	}
}

func arm() *Machine {
	n := numberingOf(unwind.ARM(), "pc")
	const general = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr pc"
	m := &Machine{
		PC: n.one("pc"), SP: n.one("sp"), FP: n.one("r11"), Link: n.one("lr"),
		Preserved: n.list("r4 r5 r6 r7 r8 r9 r10 r11"),
		ModeBits:  1,
		status:    n.slots(general + " cpsr"),
	}
	// Each moves the number (#) of sigreturn or rt_sigreturn to r7 and makes the call: in ARM code, in Thumb and in Thumb-2.
	for _, call := range []struct {
		number string
		offset uint64
	}{{"\x77", 32}, {"\xad", siginfoSize + 32}} {
		for _, code := range []string{"#\x70\xa0\xe3", "#\x27\x00\xdf", "\x4f\xf0#\x07\x00\xdf"} {
			m.Trampolines = append(m.Trampolines, Trampoline{strings.Replace(code, "#", call.number, 1), call.offset, n.slots(general)})
		}
	}
	return m
}

func riscv(wordSize int) *Machine {
	n := numberingOf(unwind.RISCV(), "pc")
	const general = "ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6"
	return &Machine{
		PC: NoRegister, SP: n.one("sp"), FP: n.one("s0"), Link: n.one("ra"),
		Preserved: n.list("gp tp s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11"),
		Encoded:   n.list("zero " + general),
		Record:    &FrameRecord{FramePointer: -2, ReturnAddress: -1},
		Trampolines: []Trampoline{
			{"\x93\x08\xb0\x08\x73\x00\x00\x00", siginfoSize + 144 + 4*uint64(wordSize), n.slots("pc " + general)}, // li a7, 139; ecall
		},
		status: n.slots("pc " + general),
		floats: floatLayout{n.one("ft0"), 32, 0, 8},
	}
}
