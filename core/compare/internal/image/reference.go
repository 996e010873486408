package image

import (
	"bytes"

	"github.com/elfwright/elfwright/core/isa"
)

// Reference is one branch, operand or pointer as both files have it. It is right if New is a counterpart of Old.
type Reference struct {
	Old, New uint64
	// At is the instruction or the word that holds it in the output, or the index of a dynamic symbol.
	At uint64
	// Base and Scale say how an entry of a table encodes its target.
	Base  uint64
	Scale uint8
	// Size is that of a word or a table's entry, and 0 for anything else.
	Size uint8
	Kind Kind
	// Guessed means that only its value makes it look like a reference.
	Guessed bool
	// Computed means that the program goes on to add to it, or reads the code there.
	Computed bool
}

// Kind is how a reference is made.
type Kind uint8

const (
	// BySymbol is the start of a walk. No bytes of the output hold it.
	BySymbol Kind = iota
	ByFallThrough
	ByBranch
	ByCall
	ByLandingPad
	ByProbe
	ByEntryPoint
	ByTable
	// ByLoader is a pointer that only the loader or the PLT calls, so that the program never sees it.
	ByLoader
	// ByResolver is the dynamic symbol of an IFUNC.
	ByResolver
	ByOperand
	BySlot
	ByExport
)

// GivesAddress reports whether the program gets hold of the address, and so may compare it with others.
func (k Kind) GivesAddress() bool { return k >= ByOperand }

// String is the cause under which findings are grouped.
func (k Kind) String() string {
	return [...]string{
		"symbols", "fall-throughs", "branches", "calls", "landing pads", "probes", "the entry point",
		"jump tables", "initialisers and resolvers", "dynamic symbols", "operands", "slots", "dynamic symbols",
	}[k]
}

// LosesPad reports whether IBT or BTI lets an indirect branch arrive at the original's target, and not at the output's.
func (c *Files) LosesPad(r *Reference) bool {
	if !c.ChecksPads || r.Kind < ByTable && r.Kind != ByLandingPad {
		return false
	}
	return (c.Old.Decode(r.Old).Marks &^ c.New.Decode(r.New).Marks).Has(isa.CallPad | isa.JumpPad)
}

// PrefixSize is how much of the data before a piece of code is compared, and how near to the code that data must end.
const PrefixSize = 8

// KeepsPrefix reports whether the same bytes precede both targets of a reference.
func (c *Files) KeepsPrefix(r *Reference) bool {
	return r.New == r.Old || bytes.Equal(c.Old.Bytes(Span(r.Old-PrefixSize, PrefixSize)), c.New.Bytes(Span(r.New-PrefixSize, PrefixSize)))
}
