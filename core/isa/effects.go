package isa

// Evaluator is an Architecture that can say what an instruction does to the
// integer registers. Indirect jumps are resolved only for those that can.
type Evaluator interface {
	// Effects describes the instruction at the start of code. An invalid one has none.
	Effects(code []byte, address uint64, into *Effects)
	// Addresses yields the addresses that code forms from its own position. It
	// searches for patterns and does not decode, so that it is quick over a whole file.
	Addresses(code []byte, address uint64, yield func(target uint64))
}

// Register is a machine's own number for an integer register, below 31, or one of these.
type Register uint8

const (
	// Stack is the stack pointer.
	Stack Register = 31 + iota
	// Scratch and Scratch2 carry values between the steps of one instruction.
	Scratch
	Scratch2
	// Zero reads as 0, and discards what is written.
	Zero
	// Unknown reads as a value of which nothing is known.
	Unknown
	// Position, as a Base, says that Constant is an address formed from the instruction's own.
	Position
	// Registers counts them all.
	Registers
)

// Operation is what a Step does. "The sum" is Base + Index<<Shift + Constant.
type Operation uint8

const (
	// Sum sets Value to the sum.
	Sum Operation = iota
	// Load sets Value to the Size bytes at the sum.
	Load
	// Store writes Size bytes of Value at the sum.
	Store
	// Extend sets Value to the low Size bytes of Base.
	Extend
	// Subtract sets Value to Base - Index.
	Subtract
	// Mask sets Value to Base & Constant.
	Mask
	// Unshift sets Value to Base >> Shift.
	Unshift
	// Insert sets Value to Base | Constant, or to Constant in the 16 bits at Shift if Size is 2.
	Insert
	// Choose sets Value to Base if the instruction's Condition holds, and to Index if not.
	Choose
	// Compare sets the flags from the low Size bytes of Base and of Index + Constant. Either may be the constant one.
	Compare
	// Transfer jumps to Base.
	Transfer
)

// Step is one simple part of an instruction.
type Step struct {
	Operation          Operation
	Value, Base, Index Register
	Shift, Size        uint8
	// Signed makes Load and Extend extend the sign.
	Signed   bool
	Constant uint64
}

// Condition is the unsigned relation, after a Compare, under which a branch is taken.
type Condition uint8

// The conditions that bound an index. Every other is Unrelated.
const (
	Unrelated Condition = iota
	Above
	AboveOrEqual
	Below
	BelowOrEqual
)

// Not returns the condition that holds when c does not.
func (c Condition) Not() Condition {
	return [...]Condition{Unrelated, BelowOrEqual, Below, AboveOrEqual, Above}[c]
}

// Mirrored returns the condition for the same relation with its sides exchanged.
func (c Condition) Mirrored() Condition {
	return [...]Condition{Unrelated, Below, BelowOrEqual, Above, AboveOrEqual}[c]
}

// Effects is what one instruction does, as far as finding a jump's targets needs it.
type Effects struct {
	steps [6]Step
	count uint8
	// ChangesFlags is set if the flags change other than by a Compare.
	ChangesFlags bool
	Condition    Condition
	// Clobbers has a bit for each register that changes, after the steps, in a way that they do not tell.
	// For a call these are the registers that the callee is free to change.
	Clobbers uint64
}

// Reset empties e.
func (e *Effects) Reset() { e.count, e.ChangesFlags, e.Condition, e.Clobbers = 0, false, Unrelated, 0 }

// Steps returns the steps in order.
func (e *Effects) Steps() []Step { return e.steps[:e.count] }

// Add appends a step.
func (e *Effects) Add(step Step) {
	e.steps[e.count] = step
	e.count++
}

// Set appends the step "to = from + constant".
func (e *Effects) Set(to, from Register, constant uint64) {
	e.Add(Step{Operation: Sum, Value: to, Base: from, Index: Zero, Constant: constant})
}

// Extend appends the step "to = the low size bytes of from".
func (e *Effects) Extend(to, from Register, size uint8, signed bool) {
	e.Add(Step{Operation: Extend, Value: to, Base: from, Size: size, Signed: signed})
}

// Clobber notes that a register changes.
func (e *Effects) Clobber(r Register) { e.Clobbers |= 1 << r }
