package isa

// Encoder is an instruction set whose code can be moved. Moving copies bytes,
// so it only needs to write branches and to aim PC-relative fields.
type Encoder interface {
	Architecture
	Evaluator
	Idioms() Idioms
	// Retarget aims the PC-relative field of the instruction at the start of code,
	// which lies at address. It reports whether the target is within reach.
	Retarget(code []byte, address, target uint64) bool
	// Forms describes the ways to write a Branch, or a Jump if branch is empty.
	Forms(branch []byte) Forms
	// AppendBranch appends one of those forms, still to be aimed.
	AppendBranch(b, branch []byte, inverted, long bool) []byte
	// AppendNops appends size bytes that do nothing.
	AppendNops(b []byte, size int) []byte
}

// Idioms are the fixed sequences that a rewriter writes.
type Idioms struct {
	Trap, Return, CallPad, JumpPad string
	// CallThroughSlot and JumpThroughSlot are what Matcher.ThroughSlot reads, still to be aimed, on a machine that has those.
	CallThroughSlot, JumpThroughSlot string
	// StackRegister is the DWARF number of the stack pointer, and PositionRegister that of the program counter.
	StackRegister, PositionRegister uint16
}

// Forms are the two ways to write a branch. The long one reaches as far as a call does.
type Forms struct {
	// Back and Forward bound the distance from the start of the short form to its target.
	Back, Forward int32
	// Short and Long are sizes.
	Short, Long uint8
	// Aim is the offset in the long form of the instruction that holds the target.
	Aim        uint8
	Invertible bool
}
