package bpf

import (
	"fmt"

	"github.com/elfwright/elfwright/core/internal/bpfop"
	"github.com/elfwright/elfwright/core/isa"
)

// Blank implements isa.Printer.
func (Arch) Blank(code []byte, in isa.Instruction) int64 {
	clear(code[in.Position/8:][:in.Width/8])
	return 0
}

// Text implements isa.Printer, in the C-like syntax of LLVM and of the kernel's verifier.
func (a Arch) Text(code []byte, in isa.Instruction, _ isa.Syntax) string {
	f := a.fields(code)
	switch f.opcode & 7 {
	case bpfop.ClassLoad:
		if f.opcode == bpfop.LoadWide {
			return f.wideLoad(a.Order.Uint32(code[slot+4:]))
		}
		return f.packetLoad()
	case bpfop.ClassALU, bpfop.ClassALU32:
		return f.arithmetic()
	case bpfop.ClassJump, bpfop.ClassJump32:
		return f.jump(in.Flow)
	}
	return f.memory()
}

func register(wide bool, number byte) string {
	if wide {
		return fmt.Sprintf("r%d", number)
	}
	return fmt.Sprintf("w%d", number)
}

// source is the second operand of arithmetic and of a comparison.
func (f fields) source(wide bool) string {
	if f.opcode&fromRegister != 0 {
		return register(wide, f.src)
	}
	return fmt.Sprintf("%#x", f.immediate)
}

func (f fields) bits() int { return [4]int{32, 16, 8, 64}[f.opcode>>3&3] }

func (f fields) wideLoad(upper uint32) string {
	if f.src != 0 { // the loader has put a map or the like here
		return fmt.Sprintf("ld_pseudo r%d, %#x, %#x", f.dst, f.src, uint32(f.immediate))
	}
	return fmt.Sprintf("r%d = %#x ll", f.dst, int64(upper)<<32|int64(uint32(f.immediate)))
}

func (f fields) packetLoad() string {
	switch f.opcode >> 5 {
	case 1:
		return fmt.Sprintf("r0 = *(u%d *)skb[%#x]", f.bits(), f.immediate)
	case 2:
		return fmt.Sprintf("r0 = *(u%d *)skb[r%d]", f.bits(), f.src)
	}
	return ""
}

func (f fields) arithmetic() string {
	const divide, negate, modulo, move, swap = 3, 8, 9, 11, 13
	wide, operation := f.opcode&7 == bpfop.ClassALU, f.opcode>>4
	dst, source := register(wide, f.dst), f.source(wide)
	operator := [16]string{"+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", 9: "%=", "^=", "=", "s>>="}[operation]
	switch {
	case operation == negate:
		return dst + " = -" + dst
	case operation == swap && wide:
		return fmt.Sprintf("r%d = bswap%d r%[1]d", f.dst, f.immediate)
	case operation == swap:
		return fmt.Sprintf("r%d = %s%d r%[1]d", f.dst, [2]string{"le", "be"}[f.opcode>>3&1], f.immediate)
	case operation == move && f.offset == 1:
		return fmt.Sprintf("%s = addr_space_cast(%s, %#x, %#x)", dst, register(wide, f.src), uint32(f.immediate)>>16, uint16(f.immediate))
	case operation == move && f.offset != 0:
		return fmt.Sprintf("%s = (s%d)%s", dst, f.offset, source)
	case (operation == divide || operation == modulo) && f.offset == 1:
		operator = "s" + operator
	case operator == "":
		return ""
	}
	return dst + " " + operator + " " + source
}

func (f fields) jump(flow isa.Flow) string {
	wide := f.opcode&7 == bpfop.ClassJump
	switch f.opcode {
	case bpfop.Goto:
		return "goto " + isa.TargetMark
	case bpfop.GotoLong:
		return "gotol " + isa.TargetMark
	case bpfop.MayGoto:
		return "may_goto " + isa.TargetMark
	case bpfop.GotoRegister:
		return "gotox " + register(wide, f.dst)
	case bpfop.CallRegister:
		return "callx " + register(wide, f.dst)
	case bpfop.Exit:
		return "exit"
	case bpfop.Call:
		if flow == isa.Call {
			return "call " + isa.TargetMark
		}
		return "call " + f.source(wide)
	}
	return fmt.Sprintf("if %s %s %s goto %s", register(wide, f.dst), comparisons[f.opcode>>4], f.source(wide), isa.TargetMark)
}

func place(base byte, offset int16) string {
	if offset < 0 {
		return fmt.Sprintf("r%d - %#x", base, -int(offset))
	}
	return fmt.Sprintf("r%d + %#x", base, offset)
}

func (f fields) memory() string {
	const plain, signed, atomic = 3 << 5, 4 << 5, 6 << 5
	switch f.opcode &^ 0x18 {
	case bpfop.ClassLoadRegister | plain:
		return fmt.Sprintf("%s = *(u%d *)(%s)", register(f.bits() == 64, f.dst), f.bits(), place(f.src, f.offset))
	case bpfop.ClassLoadRegister | signed:
		return fmt.Sprintf("r%d = *(s%d *)(%s)", f.dst, f.bits(), place(f.src, f.offset))
	case bpfop.ClassStore | plain:
		return fmt.Sprintf("*(u%d *)(%s) = %#x", f.bits(), place(f.dst, f.offset), f.immediate)
	case bpfop.ClassStoreRegister | plain:
		return fmt.Sprintf("*(u%d *)(%s) = %s", f.bits(), place(f.dst, f.offset), register(f.bits() == 64, f.src))
	case bpfop.ClassStoreRegister | atomic:
		return f.atomic()
	}
	return ""
}

func (f fields) atomic() string {
	const fetch, exchange, compareExchange, loadAcquire, storeRelease = 1, 0xe1, 0xf1, 0x100, 0x110
	wide := f.bits() == 64
	value, at, size := register(wide, f.src), place(f.dst, f.offset), "32_32"
	if wide {
		size = "_64"
	}
	var name, operator string
	switch f.immediate {
	case exchange:
		return fmt.Sprintf("%s = xchg%s(%s, %[1]s)", value, size, at)
	case compareExchange:
		return fmt.Sprintf("%s = cmpxchg%s(%s, %[1]s, %[4]s)", register(wide, 0), size, at, value)
	case loadAcquire:
		return fmt.Sprintf("%s = load_acquire((u%d *)(%s))", register(wide, f.dst), f.bits(), place(f.src, f.offset))
	case storeRelease:
		return fmt.Sprintf("store_release((u%d *)(%s), %s)", f.bits(), at, value)
	case 0x00, 0x01:
		name, operator = "add", "+="
	case 0x40, 0x41:
		name, operator = "or", "|="
	case 0x50, 0x51:
		name, operator = "and", "&="
	case 0xa0, 0xa1:
		name, operator = "xor", "^="
	default:
		return ""
	}
	if f.immediate&fetch != 0 {
		return fmt.Sprintf("%s = atomic_fetch_%s((u%d *)(%s), %[1]s)", value, name, f.bits(), at)
	}
	return fmt.Sprintf("lock *(u%d *)(%s) %s %s", f.bits(), at, operator, value)
}
