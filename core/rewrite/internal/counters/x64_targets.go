package counters

import (
	"encoding/binary"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// x64CountTarget returns nil for a call whose operand it cannot read.
func x64CountTarget(in *flow.Instruction, code []byte, site targetSite, atomic bool) *ir.Sequence {
	const savedRegisters, compare, move = 3, 0x3b, 0x8b
	operand, ok := x64OperandOf(code)
	if !ok {
		return nil
	}
	s := &ir.Sequence{MayFault: operand.mode != x64Direct}
	read := func(opcode byte, depth int32) {
		if in.Use == isa.Memory {
			fix(s, ir.Relative, address{ir.Input, in.Target})
		}
		s.Code = operand.appendInstruction(s.Code, opcode, depth)
	}
	// If the operand faults, the signal's handler may throw. The stack pointer must then be as the landing pad expects it.
	if s.MayFault {
		read(compare, 0)
	}
	x64BelowRedZone(s, func() {
		x64Saving(s, x64RAX, func() {
			x64Saving(s, x64RCX, func() {
				x64Saving(s, x64RDX, func() {
					read(move, redZone+8*savedRegisters)
					x64CountInTable(s, site, atomic)
				})
			})
		})
	})
	return s
}

// x64Operand is that of `call *OPERAND` or `jmp *OPERAND`. rest is the SIB byte and the displacement.
type x64Operand struct {
	rex, mode, rm byte
	rest          []byte
}

// x64Direct is the mode of an operand that is a register.
const x64Direct = 3

func x64OperandOf(code []byte) (o x64Operand, ok bool) {
	const notrack, bnd, rexXB = 0x3e, 0xf2, 3
	for code[0] == notrack || code[0] == bnd {
		code = code[1:]
	}
	if code[0]&0xf0 == 0x40 {
		o.rex, code = code[0]&rexXB, code[1:]
	}
	if code[0] != 0xff {
		return o, false
	}
	o.mode, o.rm, o.rest = code[1]>>6, code[1]&7, code[2:]
	extension := code[1] >> 3 & 7
	return o, extension == 2 || extension == 4 // the others are far
}

// appendInstruction appends one that takes the operand and %rcx, for a stack pointer that is some bytes lower than at the call.
func (o x64Operand) appendInstruction(code []byte, opcode byte, depth int32) []byte {
	const rexW, rexB = 0x48, 1
	if isOnStack := o.mode != x64Direct && o.rm == x64RSP && o.rest[0]&7 == x64RSP && o.rex&rexB == 0; isOnStack {
		switch o.mode {
		case 1:
			depth += int32(int8(o.rest[1]))
		case 2:
			depth += int32(binary.LittleEndian.Uint32(o.rest[1:]))
		}
		o.mode, o.rest = 2, binary.LittleEndian.AppendUint32([]byte{o.rest[0]}, uint32(depth))
	}
	return append(append(code, rexW|o.rex, opcode, o.mode<<6|x64RCX<<3|o.rm), o.rest...)
}

// x64CountInTable counts the target in %rcx, with %rax and %rdx to use.
func x64CountInTable(s *ir.Sequence, site targetSite, atomic bool) {
	const jb, jae, je, jne, jmp = 0x72, 0x73, 0x74, 0x75, 0xeb
	emit := func(code ...byte) int {
		s.Code = append(s.Code, code...)
		return len(s.Code)
	}
	aim := func(end, target int) { s.Code[end-1] = byte(target - end) }

	x64Relative(s, site.table, 0x48, 0x8d, 0x15) // lea table(%rip), %rdx
	isAbove := emit(0x48, 0x39, 0xd1, jae, 0)    // cmp %rdx, %rcx
	x64Relative(s, site.first, 0x48, 0x8d, 0x05) // lea first(%rip), %rax
	isBelow := emit(0x48, 0x29, 0xc1, jb, 0)     // sub %rax, %rcx
	emit(0x8d, 0x81)                             // lea salt(%rcx), %eax
	words(s, site.salt)
	emit(0x25) // and $mask, %eax
	words(s, site.mask)
	emit(0x48, 0x8d, 0x14, 0xc2) // lea (%rdx,%rax,8), %rdx
	emit(0x48, 0xc1, 0xe1, 32)   // shl $32, %rcx
	emit(0x48, 0x81, 0xc9)       // or $key, %rcx
	words(s, site.key)

	probe := len(s.Code)
	isFound := emit(0x48, 0x8b, 0x02, 0x48, 0x39, 0xc8, je, 0) // mov (%rdx), %rax; cmp %rcx, %rax
	isTaken := emit(0x48, 0x85, 0xc0, jne, 0)                  // test %rax, %rax
	aim(emit(0xf0, 0x48, 0x0f, 0xb1, 0x0a, jmp, 0), probe)     // lock cmpxchg %rcx, (%rdx)
	aim(isTaken, len(s.Code))
	emit(0x48, 0x83, 0xc2, profile.SlotSize)                               // add $SlotSize, %rdx
	aim(emit(0x89, 0xd0, 0x83, 0xe0, profile.BucketSize-1, jne, 0), probe) // mov %edx, %eax; and $BucketSize-1, %eax
	isFull := emit(jmp, 0)

	if aim(isFound, len(s.Code)); atomic {
		emit(0xf0) // lock
	}
	end := emit(0x48, 0xff, 0x42, profile.CounterSize) // incq 8(%rdx)
	for _, branch := range [...]int{isAbove, isBelow, isFull} {
		aim(branch, end)
	}
}
