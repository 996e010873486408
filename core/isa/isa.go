// Package isa says what analysis needs to know of an instruction, whatever the
// machine. Each folder below it implements one instruction set.
package isa

// Architecture is one instruction set.
type Architecture interface {
	Properties() Properties
	// Decode reads the instruction at the start of code, which is not empty and lies at address.
	// It allocates nothing. What it cannot read is Invalid, and still has a length from 1 to len(code).
	Decode(code []byte, address uint64) Instruction
}

// Properties are the facts that shared code may ask of an instruction set.
type Properties struct {
	Name string
	// Alignment divides the address of every instruction.
	Alignment uint64
	// LandingPad names the instruction with which an indirect branch's target starts, if there is one.
	LandingPad string
	// InlineTables says that a jump table may follow its jump, as words that count from its own start.
	InlineTables bool
	// SectionTables says that the entries of a jump table count from the start of the code's section.
	SectionTables bool
	// TOC is the register, if it is not 0, that a caller loads from the second word of a function's descriptor.
	TOC Register
}

// Instruction is one decoded instruction. It has four fields, and Relative has
// four, because that is the most that the compiler keeps in registers.
type Instruction struct {
	Len   uint8
	Flow  Flow
	Marks Marks
	Relative
}

// Relative is an instruction's PC-relative field.
type Relative struct {
	// Target is the address that the field names.
	Target uint64
	Use    Use
	// Position is the field's lowest bit, counted from the instruction's first, and Width its size
	// in bits. A field that is scattered has the position of its largest piece and the width of all.
	Position, Width uint8
}

// Use says what an instruction does with the address in its PC-relative field.
type Use uint8

const (
	// NoField means that nothing in the instruction depends on its address.
	NoField Use = iota
	// Destination is where a Jump, Branch or Call goes.
	Destination
	// Address is computed and kept, as by lea and adr.
	Address
	// Memory is read or written.
	Memory
	// Page is the upper part of an address, which a later instruction completes.
	Page
)

// Flow says where control goes after an instruction.
type Flow uint8

const (
	// Next continues with the following instruction.
	Next Flow = iota
	// Call calls Target.
	Call
	// IndirectCall calls an address in a register or in memory.
	IndirectCall
	// Jump goes to Target.
	Jump
	// Branch goes to Target or continues.
	Branch
	// IndirectJump goes to an address in a register or in memory.
	IndirectJump
	// Return goes back to the caller.
	Return
	// ConditionalReturn goes back to the caller or continues.
	ConditionalReturn
	// Trap stops the program, as ud2, hlt and brk do.
	Trap
	// Invalid is not an instruction, or is cut short.
	Invalid
)

// IsCall reports whether the flow is that of a direct or indirect call.
func (f Flow) IsCall() bool { return f == Call || f == IndirectCall }

// Continues reports whether the following instruction may run next.
func (f Flow) Continues() bool { return f <= IndirectCall || f == Branch || f == ConditionalReturn }

// Marks are the rarer facts of an instruction.
type Marks uint16

const (
	// Padding is what assemblers and linkers fill gaps with: a no-op or a filler trap.
	Padding Marks = 1 << iota
	// CallPad may be the target of an indirect call under BTI or IBT.
	CallPad
	// JumpPad may be the target of an indirect jump.
	JumpPad
	// Untracked is an indirect branch whose target needs no pad (notrack).
	Untracked
	// LikeCall is an indirect jump that a CallPad also accepts (br x16, br x17).
	LikeCall
	// Signs signs the return address.
	Signs
	// Authenticates checks the return address and removes its signature.
	Authenticates
	// Strips removes the return address's signature unchecked.
	Strips
	// KeyB says that Signs or Authenticates uses key B and not key A.
	KeyB
	// OtherRegister is a Return to an address that is not in the link register.
	OtherRegister
	// Resumes is a Trap after which a debugger or handler may carry on, as after int3.
	Resumes
)

// Has reports whether any of the given marks is set.
func (m Marks) Has(marks Marks) bool { return m&marks != 0 }
