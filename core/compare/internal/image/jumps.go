package image

import (
	"bytes"

	"github.com/elfwright/elfwright/core/isa"
)

// MaxJumps bounds a chain of jumps and no-ops. A longer one is taken for a loop.
const MaxJumps = 256

// IsNoOp reports whether an instruction does nothing. That includes endbr64 and bti, which are checked where indirect branches arrive.
func IsNoOp(in *isa.Instruction) bool {
	return in.Flow == isa.Next && in.Marks.Has(isa.Padding|isa.CallPad|isa.JumpPad) && !in.Marks.Has(isa.Signs)
}

// Skip returns where control goes from a no-op, a jump or a veneer. It is false for any other instruction.
func (m *Image) Skip(address uint64) (next uint64, isJump, ok bool) {
	code := m.Text(address)
	if len(code) == 0 || m.machine == nil {
		return 0, false, false
	}
	switch in := m.machine.Decode(code, address); {
	case IsNoOp(&in):
		return address + uint64(in.Len), false, true
	case in.Flow == isa.Jump:
		return in.Target, true, true
	}
	veneer := m.machine.Idiom(code, address)
	ok = veneer.Use == isa.Destination
	return veneer.Target, ok, ok
}

// JumpAt returns the target of the jump or veneer that follows any no-ops at an address.
func (m *Image) JumpAt(address uint64) (uint64, bool) {
	for range MaxJumps {
		next, isJump, ok := m.Skip(address)
		if !ok || isJump {
			return next, ok
		}
		address = next
	}
	return 0, false
}

// FinalTarget skips all no-ops, jumps and veneers from an address on.
func (m *Image) FinalTarget(address uint64) uint64 {
	for range MaxJumps {
		next, _, ok := m.Skip(address)
		if !ok {
			break
		}
		address = next
	}
	return address
}

// SameTarget reports whether control comes to the same instruction from two addresses, with nothing done on the way.
func (m *Image) SameTarget(a, b uint64) bool { return a == b || m.FinalTarget(a) == m.FinalTarget(b) }

// Traps reports whether control comes from an address to a trap, to zeros or to memory that is not executable.
func (m *Image) Traps(address uint64) bool {
	if m.machine == nil {
		return false
	}
	code := m.Text(m.FinalTarget(address))
	return len(code) == 0 || m.machine.Decode(code, address).Flow >= isa.Trap || bytes.HasPrefix(code, make([]byte, 4))
}

// Decode reads the instruction at an address. It is Invalid and empty where there is no code.
func (m *Image) Decode(address uint64) isa.Instruction {
	if code := m.Text(address); len(code) > 0 {
		return m.machine.Decode(code, address)
	}
	return isa.Instruction{Flow: isa.Invalid}
}
