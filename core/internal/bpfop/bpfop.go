// Package bpfop names the BPF opcodes (RFC 9669) that both the decoder and the CO-RE analysis need.
package bpfop

// The classes, in an opcode's low three bits.
const (
	ClassLoad = iota
	ClassLoadRegister
	ClassStore
	ClassStoreRegister
	ClassALU32
	ClassJump
	ClassJump32
	ClassALU
)

// The opcodes that stand apart from their class.
const (
	LoadWide     = 0x18
	Goto         = 0x05
	GotoLong     = 0x06
	GotoRegister = 0x0d
	Call         = 0x85
	CallRegister = 0x8d
	Exit         = 0x95
	MayGoto      = 0xe5
)

// LocalCall is the source register of a call to a subprogram or an extern.
const LocalCall = 1
