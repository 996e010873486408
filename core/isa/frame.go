package isa

// Framer is an Evaluator whose effects on the stack and frame pointers are complete, so that they can be held against
// call-frame information.
type Framer interface {
	Evaluator
	FrameRegisters() FrameRegisters
	// SelectFrameChanges overwrites a list with the indexes of the calls, and of the other instructions that may change either
	// pointer. It may list more. code holds the instructions, from the address of the first.
	SelectFrameChanges(list []int32, instructions []Located, code []byte) []int32
}

// FrameRegisters names the frame pointer for Effects, and both pointers for DWARF.
type FrameRegisters struct {
	Frame                  Register
	DWARFStack, DWARFFrame uint16
	// SystemCall is the instruction after which a new thread runs, on another stack, if the call is clone.
	SystemCall string
}
