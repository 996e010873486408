package isa

// Matcher is an Architecture that can tell whether two instructions do the same.
// Unless a method says otherwise, code is exactly one valid instruction.
type Matcher interface {
	Architecture
	Evaluator
	// Match compares two instructions apart from their PC-relative fields, their choice of encoding and the mark Untracked.
	Match(a, b []byte) Likeness
	// Numbers returns an instruction's displacement and immediate, or 0 for one that it lacks.
	Numbers(code []byte) [2]uint64
	// Test says what a Branch tests. A branch and its inverse differ only in negated.
	Test(code []byte) (test uint32, negated bool)
	// LowPart returns the register to which an instruction adds its first number, if that may complete a Page.
	LowPart(code []byte) (base Register, ok bool)
	// Idiom reads the instructions at the start of code that reach one address, on a machine that has several ways to.
	Idiom(code []byte, address uint64) Idiom
	// ThroughSlot reads a call or a jump that takes its target from a word at a PC-relative address, and does nothing else.
	// It returns that address and IndirectCall or IndirectJump, or Invalid for any other code, which may go on past the instruction.
	ThroughSlot(code []byte, address uint64) (slot uint64, flow Flow)
	// Exactly is Effects for the few instructions of which that tells every store and every changed register.
	// They include the branches that change nothing.
	Exactly(code []byte, address uint64, into *Effects) Exactness
	// Needs says what an instruction does with the value that it finds in a register, or in StatusFlags. It errs towards Reads,
	// which is also the answer for any register that a call or a return may need. code may go on past the instruction.
	Needs(code []byte, r Register) Need
	Convention() Convention
}

// Convention is how a machine's functions are called.
type Convention struct {
	// RedZone is how many bytes below the stack pointer a function may keep data in.
	RedZone int64
	// Link is the register in which a call leaves its return address, or Stack if it pushes that.
	Link Register
	// Results has a bit for each register that may hold a result.
	Results uint64
	// StackColumn is the number of the stack pointer in call-frame information.
	StackColumn uint16
}

// Exactness is the result of Exactly.
type Exactness uint8

const (
	// Inexact means that the instruction may do anything.
	Inexact Exactness = iota
	Exact
	// EntersKernel is a system call, whose result is in register 0.
	EntersKernel
)

// StatusFlags stands for the flags in Needs, and in the steps of Exactly that save or restore them.
const StatusFlags = Registers

// Need is the result of Needs.
type Need uint8

const (
	Reads Need = iota
	Ignores
	Overwrites
)

// Likeness is the result of Match.
type Likeness uint8

const (
	Different Likeness = iota
	Same
	// OtherNumbers means the same operation on the same registers, with other Numbers.
	OtherNumbers
)

// Idiom is a short run of instructions that does one thing with one address.
type Idiom struct {
	Target uint64
	// Action is equal for idioms that do the same to the same register.
	Action uint32
	// Use is NoField if there is no idiom, and Destination for a veneer, which may change the registers in Scratch.
	Use     Use
	Len     uint8
	Scratch uint64
}
