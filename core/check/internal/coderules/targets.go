package coderules

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/work"
)

// innerReference is a branch or a pointer that leads to a place which is no function's entry.
type innerReference struct {
	flow.Label
	isPointer bool
}

func (k *checker) checkDoubts() {
	reported := false
	for _, d := range k.graph.Doubts {
		switch trusted := !isGuessed(k.graph.Function); {
		case d.Reason == flow.OverPrefix:
		case d.Reason == flow.IntoInstruction && trusted && !k.code.IsNamed(d.Target):
			k.reportInside(innerReference{Label: flow.Label{Address: d.Target, From: d.At}})
		case d.Reason == flow.IntoData && trusted && k.isData(d.Target):
			k.reportData(d.At, d.Target)
		case !reported:
			k.report(notUnderstood, d.Reason.String(), d.At, d.Reason.String)
			reported = true
		}
	}
}

// reportInside reports a reference into the middle of one of the current graph's instructions.
func (k *checker) reportInside(a innerReference) {
	rule, verb, in := branchIntoInstruction, "leads to", k.graph.Instructions[k.graph.InstructionAt(a.Address)]
	if a.isPointer {
		rule, verb = pointerIntoInstruction, "points to"
	}
	k.report(rule, "", a.From, func() string {
		return fmt.Sprintf("%s %s, byte %d of the %d-byte instruction at %s", verb, k.describe(a.Address), a.Address-in.Address, in.Len,
			k.code.File.Address(in.Address))
	})
}

func (k *checker) reportData(from, target uint64) {
	if k.isMistypedFunction(target) {
		k.report(notUnderstood, "mistyped", from, func() string {
			return "leads to " + k.describe(target) + ", which decodes as code, but has a data symbol (STT_OBJECT)"
		})
		return
	}
	k.report(branchIntoData, "", from, func() string { return "leads to " + k.describeData(target) })
}

// isMistypedFunction reports whether an object starts at an address in a section of code, and is
// instructions from end to end, of which the last leaves it. Zig types the functions that it generates so.
func (k *checker) isMistypedFunction(address uint64) bool {
	index := k.code.File.SymbolIndex()
	cover, ok := index.Find(address)
	if s := k.code.File.SectionAt(address); !ok || cover.Addr != address || s == nil || !s.IsCode() {
		return false
	}
	code := k.code.Bytes(flow.Range{Start: address, End: address + index.Table.At(cover.Index).Size})
	k.code.File.Env.Meter.Spend(len(code) * work.DecodeCost)
	leaves := false
	for len(code) > 0 {
		in := k.code.Arch.Decode(code, address)
		if in.Flow == isa.Invalid {
			return false
		}
		code, leaves = code[in.Len:], !in.Flow.Continues()
	}
	return leaves
}

func (k *checker) describeData(address uint64) string {
	if s := k.code.File.SectionAt(address); s != nil {
		return fmt.Sprintf("%s, which is data in %s", k.describe(address), s.Label)
	}
	return k.describe(address) + ", which is in no section"
}

// isData reports whether an address is in this file and certainly not code.
func (k *checker) isData(address uint64) bool {
	file := k.code.File
	s := file.SectionAt(address)
	if s == nil || s.Name == ".opd" { // PPC64's function descriptors, which the linker looks through
		return false
	}
	if !s.IsCode() {
		segment := file.LoadSegment(address, 1)
		mayBeCode := s.Flags&abi.SHF_WRITE != 0 || k.code.FDE(address) != nil
		return !mayBeCode || segment == nil || segment.Flags&abi.PF_X == 0
	}
	marked := k.code.DataIn(flow.Range{Start: address, End: address + 1})
	return len(marked) > 0 && !k.isCodeWrittenAsData(marked[0])
}

// isCodeWrittenAsData reports whether bytes that are marked as data are instructions written with .word or .byte: a function
// starts there, or code falls through into them.
func (k *checker) isCodeWrittenAsData(data flow.Range) bool {
	f, _ := k.code.At(data.Start)
	if f == nil || f.Entry() == data.Start {
		return f != nil
	}
	before := data.Start - k.code.Arch.Properties().Alignment
	in := k.code.Arch.Decode(append(slices.Clip(k.code.Bytes(flow.Range{Start: before, End: data.Start})), 0), before)
	return (in.Flow == isa.Next || in.Flow == isa.Branch) && !in.Marks.Has(isa.Padding)
}

// checkOutgoingBranches looks at the direct calls and jumps that leave the function.
func (k *checker) checkOutgoingBranches() {
	for b := range k.graph.Blocks {
		block := &k.graph.Blocks[b]
		if block.Roles.Has(flow.Unreachable) {
			continue
		}
		instructions := k.graph.InstructionsOf(block)
		for i := range instructions {
			in := &instructions[i]
			if in.Use != isa.Destination || in.Flow != isa.Call && block.Exit != flow.TailCall || in.Target == 0 {
				continue // 0 is an undefined weak symbol, or in an object any undefined one
			}
			if known := &k.entries[in.Target/16%uint64(len(k.entries))]; *known == in.Target || k.code.Starting(in.Target) >= 0 {
				*known = in.Target
				continue
			}
			switch f, _ := k.code.At(in.Target); {
			case f != nil:
				k.Arrivals = append(k.Arrivals, innerReference{Label: flow.Label{Address: in.Target, From: in.Address}})
			case k.isData(in.Target):
				k.reportData(in.Address, in.Target)
			}
		}
	}
}

// checkInnerReferences checks that each branch or pointer into the middle of a function leads to the start of an instruction.
func (k *checker) checkInnerReferences() {
	for _, pointer := range k.code.InnerPointers() {
		k.Arrivals = append(k.Arrivals, innerReference{pointer, true})
	}
	owner := func(a innerReference) *flow.Function {
		f, _ := k.code.At(a.Address)
		return f
	}
	slices.SortFunc(k.Arrivals, func(a, b innerReference) int {
		return cmp.Or(owner(a).Index-owner(b).Index, cmp.Compare(a.From, b.From), cmp.Compare(a.Address, b.Address))
	})
	jumpsIndirectly := false
	for _, a := range k.Arrivals {
		if f := owner(a); isGuessed(f) {
			continue
		} else if k.graph == nil || k.graph.Function != f {
			k.graph = k.builder.Build(f)
			// Unreachable jumps count too: a wrong pointer may be the very reason why nothing reaches them.
			jumpsIndirectly = slices.ContainsFunc(k.graph.Instructions,
				func(in flow.Instruction) bool { return in.Flow == isa.IndirectJump })
		}
		i := k.graph.InstructionAt(a.Address)
		switch {
		case i < 0 && !a.isPointer && k.isData(a.Address):
			k.reportData(a.From, a.Address)
		case i < 0 || k.graph.Instructions[i].Address == a.Address || k.code.SkipsPrefix(&k.graph.Instructions[i], a.Address):
		case k.code.IsNamed(a.Address): // instructions that overlap by design, as in the kernel's return thunks
		case k.graph.IsReached(i) || a.isPointer && jumpsIndirectly:
			k.reportInside(a)
		}
	}
}

func (k *checker) checkInitialisers() {
	for _, pointer := range k.code.Initialisers() {
		if k.isData(pointer.Address) {
			k.report(pointerIntoData, "", pointer.From, func() string { return "points to " + k.describeData(pointer.Address) })
		}
	}
}
