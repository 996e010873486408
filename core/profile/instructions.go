package profile

import (
	abi "debug/elf"
	"encoding/binary"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// condition is what makes a conditional branch jump, as far as that says how often it does.
type condition uint8

const (
	otherCondition condition = iota
	isNull
	isZero
	equalsConstant
	bitsAreClear
	isNegative
	exceedsConstant
)

// instructionSet is what inference reads from the bytes of instructions. A wrong answer only makes a guess worse.
type instructionSet struct {
	// condition returns that of the branch which ends some instructions, and whether it jumps when that is false.
	condition func(instructions []flow.Instruction, bytesOf func(*flow.Instruction) []byte) (c condition, isNegated bool)
	// accessesMemory leaves out pushes and pops, which seldom wait.
	accessesMemory func(instruction []byte) bool
}

func instructionSetOf(machine abi.Machine) instructionSet {
	switch machine {
	case abi.EM_X86_64:
		return instructionSet{x86Condition, x86AccessesMemory}
	case abi.EM_AARCH64:
		return instructionSet{arm64Condition, arm64AccessesMemory}
	}
	return instructionSet{
		func([]flow.Instruction, func(*flow.Instruction) []byte) (condition, bool) {
			return otherCondition, false
		},
		func([]byte) bool { return false },
	}
}

// delayOf says how likely a sample is to land in one run of a block, where an average instruction has 1. An interrupt waits for
// the oldest instruction to retire, and reports the next. So a block is charged for the waits of all its instructions but the
// last: for being fetched, for memory and for returns. The figures are from samples of clang beside its true counts.
func (s instructionSet) delayOf(code *flow.Code, g *flow.Graph, b int32) float64 {
	const instruction, blockFetch, functionFetch, access, call = 0.25, 1, 4.5, 1.75, 1
	block := &g.Blocks[b]
	text, delay := code.Bytes(block.Range), instruction
	if block.Last > block.First && b == 0 {
		delay += functionFetch
	} else if block.Last > block.First {
		delay += blockFetch
	}
	for i := block.First; i < block.Last; i++ {
		in := &g.Instructions[i]
		if delay += instruction; in.Flow.IsCall() {
			delay += call
		} else if s.accessesMemory(text[in.Address-block.Start:][:in.Len]) {
			delay += access
		}
	}
	return delay
}

// x86AccessesMemory takes the byte after the opcode for ModRM, unless the opcode is a usual one that has an immediate there.
func x86AccessesMemory(instruction []byte) bool {
	const lea, nop = 0x8d, 0x0f1f
	opcode, operands := splitX86(instruction)
	hasImmediate := opcode&^0xf == 0xb0 || opcode < 0x40 && opcode&7 >= 4 || opcode&^1 == 0xa8
	return len(operands) > 0 && operands[0] < 0xc0 && opcode != lea && opcode != nop && !hasImmediate
}

func arm64AccessesMemory(instruction []byte) bool {
	const stackPointer = 31
	word := binary.LittleEndian.Uint32(instruction)
	return word&0x0a000000 == 0x08000000 && word>>5&31 != stackPointer
}

// comparisonDistance is how many instructions before a branch are searched for its comparison.
const comparisonDistance = 4

func x86Condition(instructions []flow.Instruction, bytesOf func(*flow.Instruction) []byte) (condition, bool) {
	const below, equal, belowOrEqual, sign = 2, 4, 6, 8 // the next code is the opposite of each
	last := len(instructions) - 1
	opcode, _ := splitX86(bytesOf(&instructions[last]))
	if opcode&^0xf != 0x70 && opcode&^0xf != 0x0f80 {
		return otherCondition, false
	}
	code, isOpposite, equality := opcode&0xe, opcode&1 != 0, otherCondition
	for i, isFound := last-1, false; i >= max(last-comparisonDistance, 0) && !isFound && instructions[i].Flow == isa.Next; i-- {
		equality, isFound = x86Equality(bytesOf(&instructions[i]))
	}
	switch {
	case code == equal:
		return equality, isOpposite
	case code == sign:
		return isNegative, isOpposite
	case (code == below || code == belowOrEqual) && equality == equalsConstant:
		return exceedsConstant, !isOpposite
	}
	return otherCondition, false
}

// x86Equality says what the zero flag means after an instruction, if that sets it.
func x86Equality(instruction []byte) (_ condition, setsFlags bool) {
	const compare = 7
	opcode, operands := splitX86(instruction)
	isArithmetic := opcode == 0x80 || opcode == 0x81 || opcode == 0x83
	switch {
	case opcode == 0x85 && instruction[0]&0xf8 == 0x48:
		return isNull, true
	case opcode == 0x84, opcode == 0x85:
		return isZero, true
	case opcode == 0xa8, opcode == 0xa9, opcode == 0xf6, opcode == 0xf7:
		return bitsAreClear, true
	case opcode == 0x3c, opcode == 0x3d, isArithmetic && operands[0]>>3&7 == compare:
		if hasByte := opcode != 0x3d && opcode != 0x81; hasByte && operands[len(operands)-1] == 0 {
			return isZero, true
		}
		return equalsConstant, true
	}
	return otherCondition, isArithmetic || opcode < 0x3c
}

func arm64Condition(instructions []flow.Instruction, bytesOf func(*flow.Instruction) []byte) (condition, bool) {
	const equal, aboveOrEqual, minus, above = 0, 2, 4, 8 // the next code is the opposite of each
	last := len(instructions) - 1
	branch := binary.LittleEndian.Uint32(bytesOf(&instructions[last]))
	switch isOpposite, bit := branch>>24&1 != 0, branch>>19&31; {
	case branch&0xfe000000 == 0xb4000000: // CBZ on 64 bits
		return isNull, isOpposite
	case branch&0xfe000000 == 0x34000000:
		return isZero, isOpposite
	case branch&0x7e000000 == 0x36000000 && bit == 31: // TBZ
		return isNegative, !isOpposite
	case branch&0x7e000000 == 0x36000000:
		return bitsAreClear, isOpposite
	}
	code, isOpposite, equality := branch&0xe, branch&1 != 0, otherCondition
	for i, isFound := last-1, false; i >= max(last-comparisonDistance, 0) && !isFound && instructions[i].Flow == isa.Next; i-- {
		equality, isFound = arm64Equality(binary.LittleEndian.Uint32(bytesOf(&instructions[i])))
	}
	switch {
	case code == equal:
		return equality, isOpposite
	case code == minus:
		return isNegative, isOpposite
	case (code == aboveOrEqual || code == above) && equality == equalsConstant:
		return exceedsConstant, isOpposite
	}
	return otherCondition, false
}

// arm64Equality says what the zero flag means after an instruction, if that sets it.
func arm64Equality(word uint32) (_ condition, setsFlags bool) {
	switch {
	case word&0x3f80001f == 0x3100001f && word>>10&0xfff == 0: // CMP or CMN with an immediate
		return isZero, true
	case word&0x3f80001f == 0x3100001f:
		return equalsConstant, true
	case word&0x7f800000 == 0x72000000, word&0x7f000000 == 0x6a000000: // TST
		return bitsAreClear, true
	}
	return otherCondition, word&0x3f800000 == 0x31000000 || word&0x3f000000 == 0x2b000000
}
