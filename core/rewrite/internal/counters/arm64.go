package counters

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// On AArch64 a counter touches no flags but needs two registers, which it saves on the stack; there is no red zone.
// Its ADRP is followed by an ADD, since a load there could meet erratum 843419 of the Cortex-A53.
// The atomic form is a loop, as the LSE instructions are missing from the first processors.
func newARM64(atomic bool) *machine {
	count := arm64At(own(0), func(s *ir.Sequence) { arm64Increment(s, atomic) })
	m := &machine{
		count: count, countKeepingFlags: count, leaveBy: arm64LeaveBy, arrive: arm64Arrive, countTarget: arm64CountTarget,
		exclusive: arm64Exclusive, encoder: arm64{}, loadsConstant: arm64LoadsConstant,
		noFollow: 0x8000, onlyDirectory: 0x4000, statMode: 16, statOwner: 24, muslSkipsInit: true,
		systemCallSize: 4, isSystemCall: func(in []byte) bool { return binary.LittleEndian.Uint32(in)&0xffe0001f == arm64SVC },
		calls: [systemCalls]int{
			sysClose: 57, sysFallocate: 47, sysFcntl: 25, sysFstat: 80, sysFstatat: 79, sysFstatfs: 44, sysGetegid: 177,
			sysGeteuid: 175, sysGetgid: 176, sysGetpid: 172, sysGetrandom: 278, sysGetuid: 174, sysIoctl: 29, sysLinkat: 37,
			sysMmap: 222, sysMremap: 216, sysMunmap: 215, sysOpenat: 56, sysPrctl: 167, sysPread: 67, sysPwrite: 68,
			sysRead: 63, sysRenameat2: 276, sysSeccomp: 277, sysSigprocmask: 135, sysSigtimedwait: 137, sysUnlinkat: 35, sysWrite: 64,
		},
	}
	if atomic {
		m.leaveBy, m.arrive = arm64LeaveByStack, arm64ArriveByStack
	}
	m.callAdded = arm64Saving(func(s *ir.Sequence) {
		fix(s, ir.Relative, address{base: ir.AddedCode})
		words(s, arm64BL)
	})
	return m
}

func arm64LoadsConstant(code []byte, value int) bool {
	const movz, widthAndRegister = 0x52800000, 0x8000001f
	for ; len(code) >= 4; code = code[4:] {
		if binary.LittleEndian.Uint32(code)&^widthAndRegister == movz|uint32(value)<<5 {
			return true
		}
	}
	return false
}

// arm64At makes a sequence whose body has an address in x16, and x17 to use.
func arm64At(a address, body func(*ir.Sequence)) *ir.Sequence {
	return arm64Saving(func(s *ir.Sequence) {
		arm64Address(s, 16, a)
		body(s)
	})
}

func arm64Saving(body func(*ir.Sequence)) *ir.Sequence {
	s := &ir.Sequence{}
	words(s, 0xa9bf47f0) // stp x16, x17, [sp, #-16]!
	deepen(s, 16)
	body(s)
	words(s, 0xa8c147f0) // ldp x16, x17, [sp], #16
	deepen(s, -16)
	return s
}

func arm64Increment(s *ir.Sequence, atomic bool) {
	if !atomic {
		arm64IncrementUsingX15(s, false)
		return
	}
	words(s, 0xf81f0fef) // str x15, [sp, #-16]!
	deepen(s, 16)
	arm64IncrementUsingX15(s, true)
	words(s, 0xf84107ef) // ldr x15, [sp], #16
	deepen(s, -16)
}

// arm64IncrementUsingX15 adds 1 to the counter at x16. Only the atomic form changes x15.
func arm64IncrementUsingX15(s *ir.Sequence, atomic bool) {
	if !atomic {
		words(s,
			0xf9400211, // ldr x17, [x16]
			0x91000631, // add x17, x17, #1
			0xf9000211) // str x17, [x16]
		return
	}
	words(s,
		0xc85f7e11, // 1: ldxr x17, [x16]
		0x91000631, // add x17, x17, #1
		0xc80f7e11, // stxr w15, x17, [x16]
		0x35ffffaf) // cbnz w15, 1b
}

func arm64LeaveBy(number jumpNumber, jump uint16) *ir.Sequence {
	return arm64At(number.word, func(s *ir.Sequence) {
		words(s,
			0x52800011|uint32(jump)<<5, // mov w17, #jump
			0x79000211)                 // strh w17, [x16]
	})
}

func arm64Arrive(number jumpNumber, row address) *ir.Sequence {
	return arm64At(number.word, func(s *ir.Sequence) {
		words(s,
			0x79400211, // ldrh w17, [x16]
			0x7900021f) // strh wzr, [x16]
		arm64CountInRow(s, row, false)
	})
}

// arm64Slot is the offset and the base with which a sequence's LDUR and STUR reach the tagged number.
const arm64Slot = (0x200-(tagDepth-16))<<12 | arm64SP<<5

// arm64LeaveByStack writes the word too, since the checker knows inserted code by a store to memory of its own.
func arm64LeaveByStack(number jumpNumber, jump uint16) *ir.Sequence {
	return arm64At(number.word, func(s *ir.Sequence) {
		arm64Constant(s, 17, uint64(number.tag)+uint64(jump))
		words(s,
			0xb8000011|arm64Slot, // stur w17, slot
			0x7900021f)           // strh wzr, [x16]
	})
}

func arm64ArriveByStack(number jumpNumber, row address) *ir.Sequence {
	return arm64Saving(func(s *ir.Sequence) {
		words(s,
			0xb8400011|arm64Slot, // ldur w17, slot
			0xb800001f|arm64Slot) // stur wzr, slot
		arm64Constant(s, 16, uint64(number.tag))
		words(s, 0x4b100231) // sub w17, w17, w16
		arm64Constant(s, 16, uint64(number.last))
		words(s,
			0xcb110210, // sub x16, x16, x17
			0x8ab0fe31) // bic x17, x17, x16, asr #63
		arm64CountInRow(s, row, true)
	})
}

// arm64CountInRow adds to counter x17 of a row.
func arm64CountInRow(s *ir.Sequence, row address, atomic bool) {
	arm64Address(s, 16, row)
	words(s, 0x8b110e10) // add x16, x16, x17, lsl #3
	arm64Increment(s, atomic)
}

const (
	arm64B   = 0x14000000
	arm64BL  = 0x94000000
	arm64ADD = 0x91000000 // with an immediate, as is SUB
	arm64SUB = 0xd1000000
	arm64LDR = 0xf9400000
	arm64STR = 0xf9000000
	arm64SVC = 0xd4000001
	arm64SP  = 31
	// arm64Number holds the number of a system call.
	arm64Number = 8
)

// arm64Exclusive knows LDXR, STXR and their kin. A store between the two may make the second fail for ever.
func arm64Exclusive(in []byte) (opens, closes bool) {
	if len(in) < 4 {
		return false, false
	}
	word := binary.LittleEndian.Uint32(in)
	isPairSwap := word&0x80200000 == 0x00200000 // CASP shares the group
	inGroup, loads := word&0x3f800000 == 0x08000000 && !isPairSwap, word&0x00400000 != 0
	return inGroup && loads, inGroup && !loads
}

func arm64Address(s *ir.Sequence, to uint32, a address) {
	fix(s, ir.Relative, a)
	words(s, 0x90000000|to) // adrp
	fix(s, ir.Low, a)
	words(s, arm64ADD|to<<5|to)
}

type arm64 struct{}

// arm64Registers gives the first argument a register of its own, since the result arrives in x0.
var arm64Registers = [registerCount]uint32{0, 9, 6, 1, 2, 3, 4, 5, 10, 11, 12, 13, 14}

// arm64Saved is the bytes that the routine's registers and x8 take.
const arm64Saved = 8 * uint32(registerCount+1)

func (arm64) open(s *ir.Sequence) {
	words(s,
		0xd50324df, // bti jc
		0xf81f0ffe, // str x30, [sp, #-16]!
		arm64BL|3,  // past the jump
		0xf84107fe) // ldr x30, [sp], #16
	fix(s, ir.Relative, address{base: ir.Resume})
	words(s, arm64B)
}

func (a arm64) enter(s *ir.Sequence, frame int) {
	words(s, arm64SUB|(uint32(frame)+arm64Saved)<<10|arm64SP<<5|arm64SP)
	a.transfer(s, arm64STR, frame)
}

func (a arm64) leave(s *ir.Sequence, frame int) {
	a.transfer(s, arm64LDR, frame)
	words(s, arm64ADD|(uint32(frame)+arm64Saved)<<10|arm64SP<<5|arm64SP, 0xd65f03c0) // ret
}

func (arm64) transfer(s *ir.Sequence, opcode uint32, frame int) {
	for i, r := range append([]uint32{arm64Number}, arm64Registers[:]...) {
		words(s, opcode|uint32(frame/8+i)<<10|arm64SP<<5|r)
	}
}

func (arm64) operate(s *ir.Sequence, opcode uint32, to, first, second register) {
	words(s, opcode|arm64Registers[second]<<16|arm64Registers[first]<<5|arm64Registers[to])
}

func (a arm64) move(s *ir.Sequence, to, from register) { a.operate(s, 0xaa000000, to, from, from) }
func (a arm64) add(s *ir.Sequence, to, from register)  { a.operate(s, 0x8b000000, to, to, from) }
func (a arm64) and(s *ir.Sequence, to, from register)  { a.operate(s, 0x8a000000, to, to, from) }

func (arm64) constant(s *ir.Sequence, to register, value uint64) {
	arm64Constant(s, arm64Registers[to], value)
}

func arm64Constant(s *ir.Sequence, to uint32, value uint64) {
	words(s, 0xd2800000|uint32(uint16(value))<<5|to) // movz
	for part := uint32(1); part < 4; part++ {
		if piece := uint32(uint16(value >> (16 * part))); piece != 0 {
			words(s, 0xf2800000|part<<21|piece<<5|to) // movk
		}
	}
}

func (arm64) local(s *ir.Sequence, to register, offset int) {
	words(s, arm64ADD|uint32(offset)<<10|arm64SP<<5|arm64Registers[to])
}

func (arm64) address(s *ir.Sequence, to register, a address) {
	arm64Address(s, arm64Registers[to], a)
}

func (arm64) load(s *ir.Sequence, to, at register) {
	words(s, arm64LDR|arm64Registers[at]<<5|arm64Registers[to])
}

func (arm64) store(s *ir.Sequence, at, from register) {
	words(s, arm64STR|arm64Registers[at]<<5|arm64Registers[from])
}

func (arm64) branch(s *ir.Sequence, a register, when relation, b register) {
	if when == always {
		words(s, arm64B)
		return
	}
	words(s,
		0xeb00001f|arm64Registers[b]<<16|arm64Registers[a]<<5,                     // cmp
		0x54000000|[...]uint32{equal: 0, unequal: 1, below: 3, notBelow: 2}[when]) // b.cond
}

func (arm64) aim(s *ir.Sequence, end, target int) {
	jump, distance := binary.LittleEndian.Uint32(s.Code[end-4:]), uint32(target-end+4)>>2
	if jump != arm64B {
		distance = distance & 0x7ffff << 5
	}
	binary.LittleEndian.PutUint32(s.Code[end-4:], jump|distance&0x3ffffff)
}

func (a arm64) systemCall(s *ir.Sequence, number int) {
	a.move(s, result, argument)
	words(s, 0xd2800000|uint32(number)<<5|arm64Number, arm64SVC)
}
