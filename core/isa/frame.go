package isa

// Framer is an Evaluator whose effects on the stack and frame pointers are complete, so that they can be held against
// call-frame information.
type Framer interface {
	Evaluator
	FrameRegisters() FrameRegisters
	// MayChangeFrame is a quick test that is false only if the instruction at the start of code changes neither pointer.
	MayChangeFrame(code []byte) bool
}

// FrameRegisters names the frame pointer for Effects, and both pointers for DWARF.
type FrameRegisters struct {
	Frame                  Register
	DWARFStack, DWARFFrame uint16
	// SystemCall is the instruction after which a new thread runs, on another stack, if the call is clone.
	SystemCall string
}
