package counters

import (
	"bytes"
	"encoding/binary"

	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// On x86-64 a counter is one instruction wherever the flags are dead. Elsewhere it needs the stack,
// and must first step over the red zone: the 128 bytes below %rsp, where a leaf function keeps data.
const redZone = 128

func newX64(atomic bool) *machine {
	m := &machine{
		count: &ir.Sequence{}, leaveBy: x64LeaveBy, arrive: x64Arrive, countTarget: x64CountTarget,
		flags: x86.NeedOfFlags, encoder: x64{}, loadsConstant: x64LoadsConstant,
		noFollow: 0x20000, onlyDirectory: 0x10000, statMode: 24, statOwner: 28,
		systemCallSize: 2, isSystemCall: func(in []byte) bool { return string(in) == "\x0f\x05" || string(in) == "\xcd\x80" },
		calls: [systemCalls]int{
			sysClose: 3, sysFallocate: 285, sysFcntl: 72, sysFstat: 5, sysFstatat: 262, sysFstatfs: 138, sysGetegid: 108,
			sysGeteuid: 107, sysGetgid: 104, sysGetpid: 39, sysGetrandom: 318, sysGetuid: 102, sysIoctl: 16, sysLinkat: 265,
			sysMmap: 9, sysMremap: 25, sysMunmap: 11, sysOpenat: 257, sysPrctl: 157, sysPread: 17, sysPwrite: 18,
			sysRead: 0, sysRenameat2: 316, sysSeccomp: 317, sysSigprocmask: 14, sysSigtimedwait: 128, sysUnlinkat: 263, sysWrite: 1,
		},
	}
	counter := own(0)
	increment := []byte{0x48, 0xff, 0x05} // incq counter(%rip)
	if atomic {
		increment = []byte{0xf0, 0x48, 0xff, 0x05} // lock incq counter(%rip)
		m.leaveBy, m.arrive = x64LeaveByStack, x64ArriveByStack
	}
	x64Relative(m.count, counter, increment...)

	m.countKeepingFlags = belowRedZone(func(s *ir.Sequence) {
		if atomic {
			x64Saving(s, x64Flags, func() { x64Relative(s, counter, increment...) })
			return
		}
		x64Saving(s, x64RAX, func() { // popf takes some twenty cycles
			x64Relative(s, counter, 0x48, 0x8b, 0x05)       // mov counter(%rip), %rax
			s.Code = append(s.Code, 0x48, 0x8d, 0x40, 0x01) // lea 1(%rax), %rax
			x64Relative(s, counter, 0x48, 0x89, 0x05)       // mov %rax, counter(%rip)
		})
	})
	m.callAdded = belowRedZone(func(s *ir.Sequence) { x64Relative(s, address{base: ir.AddedCode}, 0xe8) }) // call
	return m
}

// x64LoadsConstant looks for the bytes of `mov $value, %r32` without decoding, so it may find them by chance.
func x64LoadsConstant(code []byte, value int) bool {
	immediate := binary.LittleEndian.AppendUint32(nil, uint32(value))
	for {
		at := bytes.Index(code, immediate)
		if at < 0 {
			return false
		} else if at > 0 && code[at-1]&^7 == 0xb8 {
			return true
		}
		code = code[at+1:]
	}
}

func belowRedZone(body func(*ir.Sequence)) *ir.Sequence {
	s := &ir.Sequence{}
	x64BelowRedZone(s, func() { body(s) })
	return s
}

func x64BelowRedZone(s *ir.Sequence, body func()) {
	s.Code = append(s.Code, 0x48, 0x8d, 0x64, 0x24, 0x80) // lea -128(%rsp), %rsp
	deepen(s, redZone)
	body()
	s.Code = append(s.Code, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0) // lea 128(%rsp), %rsp
	deepen(s, -redZone)
}

// x64Saving appends some code between a push and a pop.
func x64Saving(s *ir.Sequence, saved byte, body func()) {
	push, pop := 0x50+saved, 0x58+saved
	if saved == x64Flags {
		push, pop = 0x9c, 0x9d
	}
	s.Code = append(s.Code, push)
	deepen(s, 8)
	body()
	s.Code = append(s.Code, pop)
	deepen(s, -8)
}

func x64LeaveBy(number jumpNumber, jump uint16) *ir.Sequence {
	s := &ir.Sequence{}
	x64StoreNumber(s, number.word, jump)
	return s
}

// x64StoreNumber writes 32 bits, since decoders stall on an immediate of 16.
func x64StoreNumber(s *ir.Sequence, word address, jump uint16) {
	x64Relative(s, word, 0xc7, 0x05) // movl $jump, word(%rip)
	words(s, uint32(jump))
}

func x64Arrive(number jumpNumber, row address) *ir.Sequence {
	return x64InRow(func(s *ir.Sequence) {
		x64Relative(s, number.word, 0x0f, 0xb7, 0x05) // movzwl word(%rip), %eax
		x64StoreNumber(s, number.word, 0)
		x64PointAt(s, row)
		s.Code = append(s.Code,
			0x48, 0x8b, 0x01, // mov (%rcx), %rax
			0x48, 0x8d, 0x40, 0x01, // lea 1(%rax), %rax
			0x48, 0x89, 0x01) // mov %rax, (%rcx)
	})
}

// x64LeaveByStack writes the word too, since the checker knows inserted code by a store to memory of its own.
func x64LeaveByStack(number jumpNumber, jump uint16) *ir.Sequence {
	s := &ir.Sequence{Code: []byte{0xc7, 0x84, 0x24}} // movl $tag+jump, -tagDepth(%rsp)
	words(s, 1<<32-tagDepth, number.tag+uint32(jump))
	x64StoreNumber(s, number.word, jump)
	return s
}

func x64ArriveByStack(number jumpNumber, row address) *ir.Sequence {
	const slot = 0x100 - (tagDepth - redZone - 3*8)
	return x64InRow(func(s *ir.Sequence) {
		x64Saving(s, x64Flags, func() {
			s.Code = append(s.Code,
				0x8b, 0x44, 0x24, slot, // mov slot(%rsp), %eax
				0xc7, 0x44, 0x24, slot, 0, 0, 0, 0, // movl $0, slot(%rsp)
				0x81, 0xe8) // sub $tag, %eax
			words(s, number.tag)
			s.Code = append(s.Code, 0x81, 0xf8) // cmp $last+1, %eax
			words(s, uint32(number.last)+1)
			s.Code = append(s.Code,
				0x19, 0xc9, // sbb %ecx, %ecx
				0x21, 0xc8) // and %ecx, %eax
			x64PointAt(s, row)
			s.Code = append(s.Code, 0xf0, 0x48, 0xff, 0x01) // lock incq (%rcx)
		})
	})
}

// x64InRow makes a sequence whose body has %rax and %rcx to use.
func x64InRow(body func(*ir.Sequence)) *ir.Sequence {
	return belowRedZone(func(s *ir.Sequence) {
		x64Saving(s, x64RAX, func() { x64Saving(s, x64RCX, func() { body(s) }) })
	})
}

// x64PointAt makes %rcx the address of counter %rax of a row.
func x64PointAt(s *ir.Sequence, row address) {
	x64Relative(s, row, 0x48, 0x8d, 0x0d)           // lea row(%rip), %rcx
	s.Code = append(s.Code, 0x48, 0x8d, 0x0c, 0xc1) // lea (%rcx,%rax,8), %rcx
}

// x64Relative appends an instruction that ends in a 32-bit distance.
func x64Relative(s *ir.Sequence, to address, opcode ...byte) {
	fix(s, ir.Relative, to)
	s.Code = append(append(s.Code, opcode...), 0, 0, 0, 0)
}

type x64 struct{}

// x64Registers is rax and r11; rdi, rsi, rdx, r10, r8 and r9; rbx, rbp, r14, r15 and r12.
var x64Registers = [registerCount]byte{0, 11, 7, 6, 2, 10, 8, 9, 3, 5, 14, 15, 12}

const (
	x64RAX   = 0
	x64RCX   = 1
	x64RDX   = 2
	x64RSP   = 4
	x64Flags = 16
)

// operate appends a 64-bit instruction whose ModRM has a mode and two registers.
func (x64) operate(s *ir.Sequence, opcode, mode, reg, rm byte) {
	s.Code = append(s.Code, 0x48|reg>>3<<2|rm>>3, opcode, mode<<6|reg&7<<3|rm&7)
}

func (x x64) between(s *ir.Sequence, opcode byte, to, from register) {
	x.operate(s, opcode, 3, x64Registers[from], x64Registers[to])
}

// memory appends an instruction whose operand is at offset(base).
func (x x64) memory(s *ir.Sequence, opcode, reg, base byte, offset int) {
	if x.operate(s, opcode, 2, reg, base); base&7 == x64RSP {
		s.Code = append(s.Code, 0x24) // SIB with no index
	}
	s.Code = binary.LittleEndian.AppendUint32(s.Code, uint32(offset))
}

func (x64) open(s *ir.Sequence) {
	s.Code = append(s.Code, 0xf3, 0x0f, 0x1e, 0xfa, 0xe8, 5, 0, 0, 0) // endbr64; call past the jump
	x64Relative(s, address{base: ir.Resume}, 0xe9)
}

func (x x64) enter(s *ir.Sequence, frame int) {
	x.memory(s, 0x8d, x64RSP, x64RSP, -(frame + 8*int(registerCount+1)))
	x.transfer(s, 0x89, frame)
}

func (x x64) leave(s *ir.Sequence, frame int) {
	x.transfer(s, 0x8b, frame)
	x.memory(s, 0x8d, x64RSP, x64RSP, frame+8*int(registerCount+1))
	s.Code = append(s.Code, 0xc3) // ret
}

// transfer stores or loads the routine's registers, and rcx, which a system call overwrites.
func (x x64) transfer(s *ir.Sequence, opcode byte, frame int) {
	for i, r := range append([]byte{x64RCX}, x64Registers[:]...) {
		x.memory(s, opcode, r, x64RSP, frame+8*i)
	}
}

func (x x64) move(s *ir.Sequence, to, from register) { x.between(s, 0x89, to, from) }
func (x x64) add(s *ir.Sequence, to, from register)  { x.between(s, 0x01, to, from) }
func (x x64) and(s *ir.Sequence, to, from register)  { x.between(s, 0x21, to, from) }

func (x64) constant(s *ir.Sequence, to register, value uint64) {
	r := x64Registers[to]
	s.Code = binary.LittleEndian.AppendUint64(append(s.Code, 0x48|r>>3, 0xb8|r&7), value) // movabs
}

func (x x64) local(s *ir.Sequence, to register, offset int) {
	x.memory(s, 0x8d, x64Registers[to], x64RSP, offset)
}

func (x64) address(s *ir.Sequence, to register, a address) {
	r := x64Registers[to]
	x64Relative(s, a, 0x48|r>>3<<2, 0x8d, r&7<<3|5) // lea a(%rip)
}

func (x x64) load(s *ir.Sequence, to, at register) {
	x.memory(s, 0x8b, x64Registers[to], x64Registers[at], 0)
}

func (x x64) store(s *ir.Sequence, at, from register) {
	x.memory(s, 0x89, x64Registers[from], x64Registers[at], 0)
}

func (x x64) branch(s *ir.Sequence, a register, when relation, b register) {
	if when == always {
		s.Code = append(s.Code, 0xe9, 0, 0, 0, 0)
		return
	}
	x.between(s, 0x39, a, b) // cmp
	s.Code = append(s.Code, 0x0f, [...]byte{equal: 0x84, unequal: 0x85, below: 0x82, notBelow: 0x83}[when], 0, 0, 0, 0)
}

func (x64) aim(s *ir.Sequence, end, target int) {
	binary.LittleEndian.PutUint32(s.Code[end-4:], uint32(target-end))
}

func (x x64) systemCall(s *ir.Sequence, number int) {
	x.constant(s, result, uint64(number))
	s.Code = append(s.Code, 0x0f, 0x05)
}
