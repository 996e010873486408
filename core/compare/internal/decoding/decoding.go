// Package decoding checks the instruction decoder, which the checker shares with the rewriter. An instruction that the decoder
// misreads would be moved wrongly and then found to be right.
//
// It has two witnesses: the relocations that the linker has kept, and a second, much smaller decoder.
// That is written twice on purpose, so it must not call or copy package isa's.
package decoding

import (
	"cmp"
	abi "debug/elf"
	"encoding/binary"
	"fmt"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/original"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
)

// shape is what moving an instruction depends on.
type shape struct {
	length uint8
	flow   isa.Flow
	use    isa.Use
	// target is 0 if use is isa.NoField.
	target uint64
	isNoOp bool
}

// decode is the second decoder. It returns the zero shape for an instruction that it does not know.
func decode(machine abi.Machine, code []byte, address uint64) shape {
	if machine == abi.EM_X86_64 {
		return decodeX64(code, address)
	} else if len(code) >= 4 {
		return decodeAArch64(binary.LittleEndian.Uint32(code), address)
	}
	return shape{}
}

// Agrees reports whether the second decoder reads the start of code as the first has, or does not know the instruction.
// It accepts an invalid one, since no function that has one is moved.
func Agrees(machine abi.Machine, code []byte, address uint64, in *isa.Instruction) bool {
	second := decode(machine, code, address)
	return second.length == 0 || in.Flow == isa.Invalid ||
		second.length == in.Len && second.flow == in.Flow && second.use == in.Use &&
			(in.Use == isa.NoField || second.target == in.Target) && (second.isNoOp || !image.IsNoOp(in))
}

const cause = "an instruction may have been decoded wrongly"

func doubt(c *image.Files, at uint64, detail string) fault.Fault {
	return fault.Fault{Rule: fault.NotVerified, Cause: cause, Describe: func() finding.Place {
		return finding.Place{Where: c.Old.Describe(at) + " in the original", Detail: detail}
	}}
}

// Checker is for one thread. Its zero value is ready.
type Checker struct {
	// agreed is a cache of the short instructions, with no field and no marks, on which the decoders have agreed.
	// Most instructions of a program are one of a few thousand such. A key is their bytes, their length and their flow.
	agreed [1 << cacheBits]uint64
}

const cacheBits = 13

func (k *Checker) agrees(machine abi.Machine, code []byte, in *flow.Instruction) bool {
	if in.Use != isa.NoField || in.Marks != 0 || in.Len > 7 || len(code) < 8 {
		return Agrees(machine, code, in.Address, &in.Instruction)
	}
	key := binary.LittleEndian.Uint64(code)<<((64-8*in.Len)&63) | uint64(in.Len)<<4 | uint64(in.Flow)
	slot := &k.agreed[key*0x9e3779b97f4a7c15>>(64-cacheBits)]
	if *slot != key && Agrees(machine, code, in.Address, &in.Instruction) {
		*slot = key
	}
	return *slot == key
}

// Check returns a fault if a witness disagrees with the decoder about any instruction of a function, and otherwise nil.
func (k *Checker) Check(c *image.Files, body *original.Body) *fault.Fault {
	all, machine := body.Graph.Instructions, c.Old.ELF.Machine
	for i := range all {
		if !k.agrees(machine, body.TextOf(int32(i)), &all[i]) {
			return new(doubt(c, all[i].Address, "a second decoder finds another length, flow or PC-relative field"))
		}
	}
	for _, part := range body.Func.Parts {
		end := 0
		for end < len(all) && part.Contains(all[end].Address) {
			end++
		}
		if at, detail := againstRelocations(c, all[:end]); detail != "" {
			return new(doubt(c, at, detail))
		}
		all = all[end:]
	}
	return nil
}

// againstRelocations compares consecutive instructions with their kept relocations in both directions, and describes the first difference.
func againstRelocations(c *image.Files, all []flow.Instruction) (at uint64, detail string) {
	if len(all) == 0 {
		return 0, ""
	}
	s, relocations := c.Old.ELF.SectionAt(all[0].Address), c.Old.Relocations()
	// all[:next] has been passed, and relocated is the end of the last instruction that had a relocation.
	next, relocated, unrelocated := 0, uint64(0), uint64(0)
	passUpTo := func(address uint64) {
		for ; next < len(all) && all[next].End() <= address; next++ {
			if in := &all[next]; in.Use != isa.NoField && in.Address >= relocated && leavesCode(c, in) {
				unrelocated = cmp.Or(unrelocated, in.Address)
			}
		}
	}
	kept := relocations.Between(s, all[0].Address-s.Addr, all[len(all)-1].End()-s.Addr)
	for r := range kept {
		if passUpTo(r.Addr()); next < len(all) && all[next].Address <= r.Addr() {
			if relocated = all[next].End(); contradicts(relocations, r, &all[next]) {
				return all[next].Address, fmt.Sprintf("its PC-relative field is not the one that %s (%s) describes", r.Name(), r.Type.Name)
			}
		}
	}
	// A field that leads out of the code needs a relocation. Code that has none at all is the linker's own, or has lost them.
	if passUpTo(image.Unknown); unrelocated == 0 || relocated == 0 {
		return 0, ""
	}
	for r := range kept { // gold keeps AArch64's relocations at the wrong offsets.
		if r.BadSymbol() || relocations.Verify(r).Outcome == reloc.Disagrees {
			return 0, ""
		}
	}
	return unrelocated, "it refers to data, and has no kept relocation"
}

func leavesCode(c *image.Files, in *flow.Instruction) bool {
	if in.Use == isa.Page {
		return !c.CodeSections.Overlaps(image.Span(in.Target, image.PageSize))
	}
	return !c.IsInCode(in.Target) && !c.IsInCode(in.Target-1)
}

// contradicts reports whether a relocation within an instruction is PC-relative and is not the decoded field, or the other way round.
func contradicts(relocations *reloc.Set, r *reloc.Relocation, in *flow.Instruction) bool {
	stored := r.Stored()
	if stored == nil || r.BadSymbol() {
		return false
	}
	field := r.Type.Field
	isField, origin := in.Use != isa.NoField, in.Address
	if len(field.Parts) == 0 { // A field of whole bytes counts from the end of its instruction.
		isField, origin = isField && in.Address+uint64(in.Position/8) == r.Addr() && in.Width == 8*field.Size, in.End()
	} else if r.Type.Origin == reloc.FromPage {
		origin &^= image.PageSize - 1
	}
	matches := !isField
	if r.Type.Origin == reloc.FromPlace || r.Type.Origin == reloc.FromPage {
		matches = isField && in.Target == origin+uint64(relocations.Machine.Load(field, stored))
	}
	// A relocation says nothing about an instruction that the linker has replaced by another.
	return !matches && relocations.Verify(r).Outcome == reloc.Agrees
}
