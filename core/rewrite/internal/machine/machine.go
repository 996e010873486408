// Package machine holds what the rewriter must know about an instruction set beyond decoding and encoding:
// addresses that take two instructions, the reach of a call, and processor errata. Each machine has one file.
package machine

import (
	"iter"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/arch/arm64"
	"github.com/elfwright/elfwright/core/internal/arch/x86"
	"github.com/elfwright/elfwright/core/isa"
)

// Machine is an instruction set whose code can be moved.
type Machine interface {
	isa.Encoder
	isa.Matcher
	AddressPairs
	Veneers
	Errata
	// Constants yields the address of each instruction in code that completes a number large enough to be an address, and that number.
	Constants(code []byte, address uint64) iter.Seq2[uint64, uint64]
}

// For returns the machine of an instruction set, or nil if its code cannot be moved.
func For(arch isa.Architecture) Machine {
	switch arch := arch.(type) {
	case x86.Arch:
		return x64{arch}
	case arm64.Arch:
		return aarch64{arch}
	}
	return nil
}

// PageSize is the size of the page that an instruction with an isa.Page field names.
const PageSize = 4096

// AddressPairs deals with addresses that two instructions form: one gives the page, and a later one adds the low part.
type AddressPairs interface {
	// SetLow gives the second instruction of a pair the low part of an address, and reports whether it can hold that.
	SetLow(code []byte, target uint64) bool
	// AppendPaged appends a pair that does what an instruction with a short PC-relative field does, from any distance.
	// It fails if there is no such pair.
	AppendPaged(b, code []byte, target uint64) (_ []byte, ok bool)
	// LowParts yields the constant of each instruction in code that could add a low part to a page.
	LowParts(code []byte) iter.Seq[uint64]
	// Pairs yields the pairs of a function that form an address in one of some pages, if that address matters to the caller.
	Pairs(f Function, pages []uint64, matters func(address uint64, isRead bool) bool) iter.Seq[Pair]
}

// Function is a graph with its bytes.
type Function struct {
	Graph   *flow.Graph
	BytesAt func(address uint64) []byte
}

// Pair is an address that is formed in two steps. Instructions are named by their indexes in the graph.
type Pair struct {
	Address uint64
	// IsRead means that the second instruction loads from the address, and does not keep it.
	IsRead bool
	// Low is the instruction that adds the low part, and Pages are those from which it may have got the page.
	Low   int32
	Pages []int32
	// IsCertain means that the register can hold nothing but this page.
	IsCertain bool
}

// Veneers deals with calls that are out of a branch's reach.
type Veneers interface {
	// Reaches reports whether a call or a long jump at one address can lead to another.
	Reaches(from, to uint64) bool
	// IslandSpacing is how many bytes of code may share one island of veneers.
	IslandSpacing() int
	// VeneerSize is the size of what AppendVeneer appends.
	VeneerSize() int
	// AppendVeneer appends code for an address that jumps to a target at any distance. The jump is indirect, and a landing
	// pad for calls accepts it. It changes only a register that the ABI reserves for linkers.
	AppendVeneer(b []byte, address, target uint64) (_ []byte, ok bool)
}

// Errata deals with instruction sequences that some processors run wrongly at some addresses.
type Errata interface {
	// ErratumPeriod is the distance at which those addresses repeat, or 0 if the machine has no such erratum.
	ErratumPeriod() uint32
	// MayTriggerErratum reports whether the start of code is such a sequence.
	MayTriggerErratum(code []byte) bool
	// TriggersErratum reports whether any of code would trigger the erratum if it lay at an address.
	TriggersErratum(code []byte, address uint64) bool
	// ErratumGap returns how many bytes of no-ops must precede code at an offset in the period, so that it is safe whatever follows it.
	ErratumGap(code []byte, offset uint32) uint8
}
