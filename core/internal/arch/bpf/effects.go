package bpf

import (
	"github.com/elfwright/elfwright/core/internal/bpfop"
	"github.com/elfwright/elfwright/core/isa"
)

const (
	framePointer = 10
	// callerSaved is r0 to r5.
	callerSaved = 1<<6 - 1
	// fromRegister is the bit of an opcode that takes the source register for the immediate.
	fromRegister = 8
)

func analysed(number byte) isa.Register {
	if number == framePointer {
		return isa.Stack
	}
	return isa.Register(number)
}

// Effects implements isa.Evaluator.
func (a Arch) Effects(code []byte, address uint64, e *isa.Effects) {
	in := a.Decode(code, address)
	if e.Reset(); in.Flow == isa.Invalid {
		return
	}
	f := a.fields(code)
	to, from := analysed(f.dst), analysed(f.src)
	access := isa.Step{Index: isa.Zero, Constant: uint64(f.offset), Size: uint8(f.bits() / 8)}
	switch class := f.opcode & 7; {
	case in.Flow.IsCall(), class == bpfop.ClassLoad && f.opcode != bpfop.LoadWide:
		e.Clobbers = callerSaved
	case in.Flow == isa.IndirectJump:
		e.Add(isa.Step{Operation: isa.Transfer, Base: to})
	case in.Flow == isa.Branch:
		e.Condition = conditions[f.opcode>>4]
		e.Add(f.step(isa.Compare, class == bpfop.ClassJump))
	case class == bpfop.ClassLoad:
		e.Set(to, isa.Zero, uint64(a.Order.Uint32(code[slot+4:]))<<32|uint64(uint32(f.immediate)))
	case class == bpfop.ClassLoadRegister:
		access.Operation, access.Value, access.Base, access.Signed = isa.Load, to, from, f.opcode>>5 == 4
		e.Add(access)
	case class == bpfop.ClassStore, class == bpfop.ClassStoreRegister:
		access.Operation, access.Value, access.Base = isa.Store, from, to
		if f.opcode&^0x18 != bpfop.ClassStoreRegister|3<<5 { // an immediate, or an atomic operation
			access.Value, e.Clobbers = isa.Unknown, uint64(class&1)*(1|1<<from|1<<to)&^(1<<isa.Stack)
		}
		e.Add(access)
	case class == bpfop.ClassALU, class == bpfop.ClassALU32:
		f.arithmeticEffects(e, class == bpfop.ClassALU)
	}
}

var conditions = [16]isa.Condition{2: isa.Above, 3: isa.AboveOrEqual, 10: isa.Below, 11: isa.BelowOrEqual}

// step applies an operation to the destination and the source.
func (f fields) step(operation isa.Operation, wide bool) isa.Step {
	s := isa.Step{Operation: operation, Value: analysed(f.dst), Base: analysed(f.dst), Index: isa.Zero, Constant: uint64(f.immediate),
		Size: 4}
	if f.opcode&fromRegister != 0 {
		s.Index, s.Constant = analysed(f.src), 0
	}
	if wide {
		s.Size = 8
	}
	return s
}

func (f fields) arithmeticEffects(e *isa.Effects, wide bool) {
	const add, and, shiftLeft, shiftRight, move = 0, 5, 6, 7, 11
	s := f.step(isa.Sum, wide)
	switch operation, isImmediate := f.opcode>>4, s.Index == isa.Zero; {
	case operation == add:
	case operation == move && isImmediate:
		s.Base = isa.Zero
	case operation == move && f.offset == 0:
		s.Base, s.Index = s.Index, isa.Zero
	case operation == and && isImmediate:
		s.Operation = isa.Mask
	case operation == shiftLeft && isImmediate:
		s.Base, s.Index, s.Shift, s.Constant = isa.Zero, s.Base, uint8(f.immediate&63), 0
	case operation == shiftRight && isImmediate:
		s.Operation, s.Shift = isa.Unshift, uint8(f.immediate&63)
	default:
		e.Clobber(s.Value)
		return
	}
	if e.Add(s); !wide {
		e.Extend(s.Value, s.Value, 4, false)
	}
}

// Addresses implements isa.Evaluator. No instruction forms an address from its own.
func (Arch) Addresses([]byte, uint64, func(uint64)) {}
