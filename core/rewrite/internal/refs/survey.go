// Package refs finds every place in a file that names code, and works out what that allows each function.
//
// Find takes the input and the functions that a rewrite wants to move, and gives a Survey. It decodes all the code, reads the
// relocations, and sweeps the data for words that name code without one. Each reference is then one of three kinds. One whose
// meaning is certain is listed, to be patched. One that may hold a function's entry and cannot be patched makes the function
// keep its address. One that may name a place inside a function pins it, unless that turns out to be in the function's own jump table.
package refs

import (
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
)

// Survey is what refers to the functions that are to move.
type Survey struct {
	// Functions is indexed like flow.Code.Functions.
	Functions []Constraints
	// TrustsRelocations means that the file has kept relocations, and that they seem complete.
	TrustsRelocations bool
	// Operands are the instructions that can be patched to follow a function, in batches that can be patched in parallel.
	Operands [][]Operand
	// Pointers are the words that can be patched to follow a function, in the order of their places.
	Pointers []Pointer
	// Inner lists the words that name a place inside a function, in the order of those places.
	// The function can move only if each of them turns out to be in one of its own tables.
	Inner []flow.Label
	// Probes are the addresses of the no-ops that SystemTap's probes name, in order.
	Probes []uint64
	// StaysInText means that the program knows where its code ends, so that no code should run past that place.
	StaysInText bool
	// Notes tell the user what limits the rewrite.
	Notes []string

	in     *input.File
	places *places
	// gathered is nil once the survey is complete.
	gathered *gathered
}

// Constraints are what the rest of the file allows for one function.
type Constraints struct {
	// IsWanted means that the rewrite has asked to move it. Nothing else is found out about a function that is not wanted.
	IsWanted bool
	// PinnedBy, if not "", is the reason for which its bytes stay as they are.
	PinnedBy string
	// KeepsAddress means that something which cannot be patched may hold its address.
	KeepsAddress bool
	// NeedsTrampoline means that a branch which cannot be patched leads to its entry.
	NeedsTrampoline bool
	// IsListed means that a table of unknown purpose names its entry, and may mean its first instruction.
	IsListed bool
	// HasInnerSymbols means that .symtab names places inside it.
	HasInnerSymbols bool
	// IsAddressTaken means that the program can get hold of its address.
	IsAddressTaken bool
	// IsCode means that there is proof that its bytes are instructions, and not constants that happen to decode.
	IsCode bool
	// IsFrozen means that it is pinned, and that not even its calls are patched.
	IsFrozen bool
}

// Operand is an instruction whose PC-relative field names a function's entry.
type Operand struct {
	From     uint64
	Function int32
	// TakesAddress tells an instruction that keeps the address from a call or a jump.
	TakesAddress bool
}

// Pointer is a word of 4 or 8 bytes that holds an address.
type Pointer struct {
	From, To uint64
	Size     uint8
}

// Pin is a function that has to stay as it is, and the reason.
type Pin struct {
	Function int
	Reason   string
}

const none = -1

// Find surveys a file for some of its functions, which are given by index.
func Find(in *input.File, wanted []int) *Survey {
	s := &Survey{in: in, places: newPlaces(in), gathered: new(gathered), Functions: make([]Constraints, len(in.Code.Functions))}
	for _, f := range wanted {
		s.Functions[f].IsWanted = true
	}
	for f := range s.Functions {
		s.Functions[f].IsCode = !IsGuessed(&in.Code.Functions[f])
	}
	onlySurveyed := wantNeighboursOfBounds(s)
	frozen := pinSpecialCode(s)
	s.Probes = probeAddresses(in)
	code := scanCode(s, frozen)
	scanRelocations(s, code.dataReferences)
	inBlobs := pinBlobs(s, code.blobs)
	if in.IsFixed {
		scanUnrelocatedWords(s)
	}
	s.collect(func(found *findings) {
		scanSymbols(found)
		keepJumpArrays(found)
		if !s.TrustsRelocations {
			judgeConstants(found, code.constants)
		}
	})
	s.gathered.taken.sort()
	sweepData(s, s.gathered)
	slices.SortFunc(s.Inner, flow.Label.Compare)
	markTakenAddresses(s)
	pinInOwnSections(s, &s.gathered.taken)
	s.collect(keepAmbiguousAddresses) // only now, or every bound of a section would look taken
	for _, f := range onlySurveyed {
		s.Functions[f].IsWanted = false
	}
	pinCopiedStubs(s)
	confirmGuesses(s, code.calls)
	pinPossibleConstants(s)
	s.Freeze(append(inBlobs, unconfirmed(s)...))
	keepInText(s, &s.gathered.taken)
	s.gathered, s.places = nil, nil
	return s
}

// Pin keeps a function's bytes as they are. The first reason stands.
func (s *Survey) Pin(function int, reason string) {
	if f := &s.Functions[function]; f.PinnedBy == "" {
		f.PinnedBy = reason
	}
}

// Freeze stops the patching of some pinned functions. Whatever they refer to must then stay reachable at its old entry.
func (s *Survey) Freeze(functions []int) {
	if len(functions) == 0 {
		return
	}
	for _, f := range functions {
		s.Functions[f].IsFrozen = true
	}
	isFrozen := func(address uint64) bool {
		f, _ := s.in.Code.At(address)
		return f != nil && s.Functions[f.Index].IsFrozen
	}
	s.collectEach("", len(s.Operands), func(batch int, found *findings) {
		s.Operands[batch] = slices.DeleteFunc(s.Operands[batch], func(operand Operand) bool {
			stays := isFrozen(operand.From)
			if stays {
				found.noteUnpatched(operand)
			}
			return stays
		})
	})
	s.collect(func(found *findings) {
		for _, p := range s.Pointers {
			if isFrozen(p.From) {
				found.keepAddress(p.To)
			}
		}
	})
}

// PointersIn returns the pointers that lie in a range.
func (s *Survey) PointersIn(r flow.Range) []Pointer {
	return within(s.Pointers, r, func(p *Pointer) uint64 { return p.From })
}

// InnerOf returns the words that name a place inside a function.
func (s *Survey) InnerOf(f *flow.Function) []flow.Label {
	return withinParts(s.Inner, f, func(l *flow.Label) uint64 { return l.Address })
}

// ProbesOf returns the probes in a function.
func (s *Survey) ProbesOf(f *flow.Function) []uint64 {
	return withinParts(s.Probes, f, func(address *uint64) uint64 { return *address })
}

// within returns the elements of a sorted list whose address is in a range.
func within[T any](sorted []T, r flow.Range, address func(*T) uint64) []T {
	first := sort.Search(len(sorted), func(i int) bool { return address(&sorted[i]) >= r.Start })
	end := first
	for end < len(sorted) && address(&sorted[end]) < r.End {
		end++
	}
	return sorted[first:end:end]
}

func withinParts[T any](sorted []T, f *flow.Function, address func(*T) uint64) []T {
	found := within(sorted, f.Parts[0].Range, address)
	for _, part := range f.Parts[1:] {
		found = append(found, within(sorted, part.Range, address)...)
	}
	return found
}

func markTakenAddresses(s *Survey) {
	mark := func(address uint64) {
		if f := s.in.Code.Starting(address); f != none {
			s.Functions[f].IsAddressTaken = true
		}
	}
	for _, p := range s.Pointers {
		mark(p.To)
	}
	for _, batch := range s.Operands {
		for _, operand := range batch {
			if operand.TakesAddress {
				s.Functions[operand.Function].IsAddressTaken = true
			}
		}
	}
	exports := s.in.ELF.DynamicSymbols()
	for i := range exports.Len() {
		mark(exports.At(i).Value)
	}
}
