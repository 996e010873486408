package compare

import (
	"github.com/elfwright/elfwright/core/isa"
)

// maxHops bounds a chain of jumps and no-ops. A longer one is taken for a loop.
const maxHops = 256

// isIdle reports whether an instruction does nothing. Pads for indirect branches are checked where those arrive.
func isIdle(in *isa.Instruction) bool {
	return in.Flow == isa.Next && in.Marks.Has(isa.Padding|isa.CallPad|isa.JumpPad) && !in.Marks.Has(isa.Signs)
}

// hop returns where control goes from a no-op, a jump or a veneer.
func (c *comparison) hop(m *image, address uint64) (next uint64, isJump, ok bool) {
	code := m.code(address)
	if len(code) == 0 {
		return 0, false, false
	}
	switch in := c.machine.Decode(code, address); {
	case isIdle(&in):
		return address + uint64(in.Len), false, true
	case in.Flow == isa.Jump:
		return in.Target, true, true
	}
	veneer := c.machine.Idiom(code, address)
	ok = veneer.Use == isa.Destination
	return veneer.Target, ok, ok
}

// jumpAt returns the target of the jump or veneer that follows any no-ops.
func (c *comparison) jumpAt(m *image, address uint64) (uint64, bool) {
	for range maxHops {
		next, isJump, ok := c.hop(m, address)
		if !ok || isJump {
			return next, ok
		}
		address = next
	}
	return 0, false
}

// settle returns the first instruction from an address that does anything.
func (c *comparison) settle(m *image, address uint64) uint64 {
	for range maxHops {
		next, _, ok := c.hop(m, address)
		if !ok {
			break
		}
		address = next
	}
	return address
}

// meets reports whether two addresses of the output come to the same instruction with nothing done.
func (c *comparison) meets(a, b uint64) bool {
	return a == b || c.machine != nil && c.settle(c.new, a) == c.settle(c.new, b)
}
