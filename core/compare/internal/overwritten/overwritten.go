// Package overwritten makes sure that the bytes which a rewriter has changed in executable sections were code.
//
// Hand-written assembly keeps constants among its functions, and constants often decode as instructions. A walk then finds them
// faithfully moved, though the program reads them where they were. The input is the paired files, and the output is faults.
package overwritten

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// Check is given the islands of image.Files.
func Check(p *pairing.Pairs, islands image.Ranges, pointers []image.Reference) (found []fault.InFunction) {
	doubt := func(f *flow.Function, at uint64, cause, detail string) {
		why := fault.Unverified(p.Files, f, at, cause, func() string { return detail })
		found = append(found, fault.InFunction{Fault: why, Function: f.Index})
	}
	for _, f := range unproven(p, pointers) {
		doubt(f, f.Entry(), fault.MayBeData, "it has no size, no FDE and no function symbol, and no known code calls it")
	}
	for _, island := range islands {
		if before, _ := p.Code.At(p.Code.GapBefore(island.Start).Start - 1); before != nil && !keepsApartFromPointers(p, island) {
			doubt(before, island.Start, "what follows it has been overwritten", "these bytes are in no function, and are not padding")
		}
		p.Code.Decode(island, func(run []flow.Instruction) bool {
			for i := range run {
				if f := enteredAndChanged(p, &run[i]); f != nil {
					doubt(f, run[i].Address, fault.EnteredFromGap, fmt.Sprintf("its target, %#x, has changed", run[i].Target))
				}
			}
			return true
		})
	}
	return found
}

// keepsApartFromPointers reports whether a range is unchanged, but for words that hold the address of a function and have followed it.
func keepsApartFromPointers(p *pairing.Pairs, r flow.Range) bool {
	before, after, size := p.Old.Bytes(r), p.New.Bytes(r), uint64(p.Old.ELF.WordSize)
	for i := range before {
		if i < len(after) && before[i] == after[i] {
			continue
		}
		slot := (r.Start + uint64(i)) &^ (size - 1)
		was, _ := p.Old.Pointer(slot)
		if is, _ := p.New.Pointer(slot); !p.Reaches(was, is) {
			return false
		}
	}
	return true
}

// enteredAndChanged returns the function into whose middle an instruction outside all functions branches, if the bytes there have changed.
// Data that is decoded has short branches everywhere, so only those that reach further than a byte can count.
func enteredAndChanged(p *pairing.Pairs, in *flow.Instruction) *flow.Function {
	f, part := p.Code.At(in.Target)
	if in.Use != isa.Destination || in.Width <= 8 || f == nil || f.Entry() == in.Target || p.Code.EndsUnusedPatch(in) {
		return nil
	} else if p.Keeps(flow.Range{Start: in.Target, End: min(in.Target+16, part.End)}) {
		return nil
	}
	return f
}

// call is a call or a jump from one function to the entry of another.
type call struct{ from, to int32 }

// unproven returns the changed functions that nothing shows to be code. A function is code if a table gives its size, if a function
// symbol names it, if the loader or other code calls it, or if it calls known code itself. A pointer is no proof: it may point to data.
func unproven(p *pairing.Pairs, pointers []image.Reference) []*flow.Function {
	functions := p.Code.Functions
	if !slices.ContainsFunc(functions, func(f flow.Function) bool { return f.Parts[0].Measured && !p.Counterparts[f.Index].Intact }) {
		return nil
	}
	isKnown, guessed := make([]bool, len(functions)), []*flow.Function{}
	know := func(address uint64) {
		if f := p.Code.Starting(address); f != image.None {
			isKnown[f] = true
		}
	}
	for _, symbols := range []*elf.SymbolTable{p.Old.ELF.Symbols(), p.Old.ELF.DynamicSymbols()} {
		image.EachCodeSymbol(symbols, func(s *elf.Symbol) {
			if s.Size == 0 && s.IsFunction() {
				know(s.Value)
			}
		})
	}
	for i := range pointers {
		if pointers[i].Kind == image.ByLoader {
			know(pointers[i].Old)
		}
	}
	for i := range functions {
		if part := &functions[i].Parts[0]; !part.Measured || part.Origin == flow.FromEntry || part.Origin == flow.FromPLT {
			isKnown[i] = true
		} else if !isKnown[i] {
			guessed = append(guessed, &functions[i])
		}
	}
	isProven := slices.Clone(isKnown)
	isCleared := func(f *flow.Function) bool { return isProven[f.Index] || p.Counterparts[f.Index].Intact }
	// The start-up files' few functions call each other, so decoding the functions without a size is usually enough.
	var calls []call
	for _, measured := range []bool{true, false} {
		if guessed = slices.DeleteFunc(guessed, isCleared); len(guessed) > 0 {
			calls = append(calls, findCalls(p, isKnown, measured)...)
			prove(isProven, calls)
		}
	}
	return slices.DeleteFunc(guessed, isCleared)
}

// findCalls lists what proves a function that is not known, in either the measured functions or the others.
// A far call of a known entry counts as one from there to the caller.
func findCalls(p *pairing.Pairs, isKnown []bool, measured bool) []call {
	const farWidth = 26
	found := make([][]call, p.New.Env.Workers())
	isGuessed := make([]bool, len(isKnown))
	for i := range isGuessed {
		isGuessed[i] = !isKnown[i]
	}
	guessed := image.NewFunctionSet(p.Code, isGuessed)
	p.Each("", len(isKnown), func(worker, from int) {
		parts := p.Code.Functions[from].Parts
		// MayName does not see short jumps, which the start-up files' functions and a function's neighbours may have.
		isNearGuessed := parts[0].Measured || slices.Contains(isGuessed[max(from-1, 0):min(from+2, len(isGuessed))], true)
		for k := 0; k < len(parts) && parts[0].Measured == measured; k++ {
			if !isNearGuessed && !p.MayName(parts[k].Range, guessed, false) {
				continue
			}
			p.Code.Decode(parts[k].Range, func(run []flow.Instruction) bool {
				for i := range run {
					if in := &run[i]; in.Use != isa.Destination || parts[k].Contains(in.Target) && in.Target != parts[k].Start {
						continue
					} else if to := p.Code.Starting(in.Target); to != image.None && !isKnown[to] {
						found[worker] = append(found[worker], call{int32(from), int32(to)})
					} else if to != image.None && !isKnown[from] && in.Width >= farWidth {
						found[worker] = append(found[worker], call{int32(to), int32(from)})
					}
				}
				return true
			})
		}
	})
	return slices.Concat(found...)
}

// prove marks all that the marked functions lead to.
func prove(isProven []bool, calls []call) {
	// The calls of one caller make a list. Both arrays hold one more than an index in calls, so that 0 ends it.
	first, next := make([]int32, len(isProven)), make([]int32, len(calls))
	var queue []int32
	mark := func(f int32) {
		if !isProven[f] {
			isProven[f], queue = true, append(queue, f)
		}
	}
	for i, c := range calls {
		if next[i], first[c.from] = first[c.from], int32(i+1); isProven[c.from] {
			mark(c.to)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for i := first[queue[0]]; i != 0; i = next[i-1] {
			mark(calls[i-1].to)
		}
	}
}
