package isa

import "sync"

// Printer is an Architecture that can spell its instructions.
//
// The text does not depend on where the instruction lies or points, so one text serves every
// instruction that differs only in its PC-relative field.
type Printer interface {
	Architecture
	// Blank clears the PC-relative field in code, a copy of the instruction's bytes, if the text
	// has a mark for it. Where there is no such field, it may take out and return a displacement, for a DistanceMark.
	Blank(code []byte, in Instruction) (displacement int64)
	// Text spells a blanked instruction, or returns "" if it does not know it.
	Text(code []byte, in Instruction, syntax Syntax) string
}

// These stand in a Printer's text for the value of the PC-relative field.
const (
	// TargetMark stands for the address that it names.
	TargetMark = "\x01"
	// DistanceMark stands for the distance to there from the instruction's end. Between two
	// terms, it follows a plus sign.
	DistanceMark = "\x02"
)

// Syntax chooses between the two assembly languages of x86. Other machines have only one.
type Syntax uint8

// The syntaxes.
const (
	ATT Syntax = iota
	Intel
)

// LibraryLock must be held to call x/arch's decoders for AArch64, PPC64 and RISC-V, which record
// their test coverage in package variables.
var LibraryLock sync.Mutex
