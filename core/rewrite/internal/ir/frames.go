package ir

import (
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/unwind"
)

// Frames is a function's call-frame information and exception table, by the addresses of the input.
// Each piece of new code names an address in the input, and so gets the row and the call site of what it came from.
type Frames struct {
	// CIE is nil for a function without call-frame information.
	CIE *unwind.CIE
	// Rows and CallSites are in address order.
	Rows      []unwind.Row
	CallSites []unwind.CallSite
	// Handlers is nil for a function without an exception table. The actions of the call sites are offsets in it.
	Handlers *unwind.Handlers
	// FirstChange is the offset from the entry of the first place at which a row or a call site starts or ends.
	FirstChange uint32
}

func (f *Frames) reset() {
	*f = Frames{Rows: f.Rows[:0], CallSites: f.CallSites[:0], FirstChange: ^uint32(0)}
}

// RowAt returns the index of the row for an address, or None.
func (f *Frames) RowAt(address uint64) int {
	low, high := 0, len(f.Rows)
	for low < high {
		if middle := (low + high) / 2; f.Rows[middle].End <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(f.Rows) || f.Rows[low].Start > address {
		return None
	}
	return low
}

// HasFrameAt reports whether the rows say that the stack is in use at an address.
func (f *Frames) HasFrameAt(address uint64) bool {
	row := f.RowAt(address)
	return row != None && f.Rows[row].CFA != f.CIE.Initial.CFA
}

// CallSitesFrom returns the call sites that end after an address.
func (f *Frames) CallSitesFrom(address uint64) []unwind.CallSite {
	return f.CallSites[sort.Search(len(f.CallSites), func(k int) bool { return f.CallSites[k].End > address }):]
}

// UsesRegister reports whether an expression of a row may read a register. It looks for the register's DW_OP_breg at
// the start, where expressions that describe frames have the stack pointer, and elsewhere with an offset of 0.
func UsesRegister(row *unwind.Row, register uint16) bool {
	const breg0, registersWithOpcodes = 0x70, 32
	opcode := byte(breg0 + register)
	uses := func(rule unwind.Rule) bool {
		text := rule.Expression
		return text != "" && (text[0] == opcode || strings.Contains(text, string([]byte{opcode, 0})))
	}
	return register < registersWithOpcodes && (uses(row.CFA) || slices.ContainsFunc(row.Registers, uses))
}
