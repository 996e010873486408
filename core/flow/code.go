// Package flow finds a file's functions and builds their control-flow graphs.
//
// Functions are found once, from tables where the file has them. A graph is
// built on demand and is never kept. It is exact, or its Doubts say where it is not.
//
// The work is done by stages under internal. Each uses only those before it:
//
//	memory     the bytes, instructions and pointers at an address
//	values     an abstract interpreter for registers and stack slots
//	functions  where the functions and their cold parts are
//	lookup     the function that a user names
//	xref       callers, computed addresses, and pointers into functions
//	noreturn   whether a call returns
//	body       one function's instructions, inline data and direct branches
//	jumptable  its indirect jumps
//
// Code is the way in to the stages that cover the whole file. Builder runs the last two, and cuts the result into blocks.
package flow

import (
	"runtime"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/jumptable"
	"github.com/elfwright/elfwright/core/flow/internal/lookup"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/noreturn"
	"github.com/elfwright/elfwright/core/flow/internal/xref"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/unwind"
)

// Code is the functions of one file. It is safe for use by several threads.
type Code struct {
	File *elf.File
	// Arch is nil for a machine with no decoder: its functions are listed, and have no graphs.
	Arch isa.Architecture
	// Functions is in the order of their entries.
	Functions []Function

	image      *memory.Image
	index      *functions.Index
	references *xref.References
	returns    *noreturn.Analysis
	// named is index, with any names that WithNamesFrom has added. No analysis sees those.
	named *functions.Index
}

// New finds the functions of a file. It calls readFrames once, while another thread reads the symbols.
func New(file *elf.File, arch isa.Architecture, relocations *reloc.Set, readFrames func() []*unwind.Table) *Code {
	image := memory.New(file, arch, relocations)
	index := functions.Find(image, readFrames)
	return &Code{file, arch, index.Functions, image, index, xref.New(index), noreturn.New(index), index}
}

// WithNamesFrom returns the same functions and graphs, of which those without a name take one from a debug file's symbols.
func (c *Code) WithNamesFrom(file *elf.File) *Code {
	named := *c
	named.named = c.named.WithNamesFrom(file)
	return &named
}

// At returns the function and the part that hold an address, or nils.
func (c *Code) At(address uint64) (*Function, *Part) { return c.index.At(address) }

// Starting returns the index of the function whose entry is at an address, or -1. It is faster than At.
func (c *Code) Starting(address uint64) int { return c.index.Starting(address) }

// Find returns the function that a user means: by any of its names or its parts', mangled or not, with or
// without parameters or a version; or by an address in it. A name comes before a number that has no "0x".
func (c *Code) Find(text string) (*Function, error) { return lookup.Function(c.named, text) }

// Parts returns the parts of all functions, in address order.
func (c *Code) Parts() []*Part { return c.index.Parts }

// Stretches returns, in order, the parts and the gaps that together make up the sections of code.
func (c *Code) Stretches() []Range { return c.index.PartsAndGaps() }

// GapBefore returns what lies between an address in a section and the last part that starts before it.
func (c *Code) GapBefore(address uint64) Range { return c.index.GapBefore(address) }

// IsVacant reports whether an address is in no function, and holds no instruction but padding.
func (c *Code) IsVacant(address uint64) bool { return c.index.IsVacant(address) }

// Jobs is the number of jobs into which a parallel pass over all functions is cut.
func (c *Code) Jobs() int { return c.index.Jobs() }

// Job returns the functions of one job.
func (c *Code) Job(job int) []Function { return c.index.Job(job) }

// Name returns a function's name as the file has it. One without a name is called after its address.
func (c *Code) Name(f *Function) string { return c.PartName(&f.Parts[0]) }

// PartName is Name for a part.
func (c *Code) PartName(p *Part) string { return c.named.PartName(p) }

// Aliases returns the other names of a function's entry.
func (c *Code) Aliases(f *Function) []string { return c.index.Aliases(f) }

// IsNamed reports whether a symbol marks an address in code.
func (c *Code) IsNamed(address uint64) bool { return c.index.IsNamed(address) }

// PrefetchNames is elf.SymbolTable.Prefetch for the functions with some indexes.
func (c *Code) PrefetchNames(indexes []uint32) {
	var sum byte
	for _, index := range indexes {
		if name := c.Functions[index].Parts[0].Name; name != "" {
			sum += name[0] + name[len(name)-1]
		}
	}
	runtime.KeepAlive(sum)
}

// Describe names an address for a reader, as "function+0x10" where it can.
func (c *Code) Describe(address uint64) string {
	if _, p := c.At(address); p != nil {
		return elf.Location{Name: c.PartName(p), Offset: int64(address - p.Start)}.String()
	}
	return c.File.Describe(address)
}

// Bytes returns as much of a range as its first section holds. In an object they are relocated.
func (c *Code) Bytes(r Range) []byte { return c.image.Bytes(r) }

// Stored is Bytes without an object's relocations. Instructions have the same lengths in both.
func (c *Code) Stored(r Range) []byte { return c.image.Stored(r) }

// Decode sweeps a range linearly, around marked data, and yields a batch of instructions at a time
// until yield returns false. The batch is reused.
func (c *Code) Decode(r Range, yield func([]Instruction) bool) { c.image.Decode(r, yield) }

// DataIn returns the data that symbols mark in a range of code, uncut and in address order.
func (c *Code) DataIn(r Range) []Range { return c.image.DataIn(r) }

// IsConstant reports whether the program never writes at an address.
func (c *Code) IsConstant(address uint64) bool { return c.image.IsConstant(address) }

// FDE returns the frame description that covers an address, or nil.
func (c *Code) FDE(address uint64) *unwind.FDE { return c.image.FDE(address) }

// HasFrame reports whether the CFI has the stack in use at an address.
func (c *Code) HasFrame(address uint64) bool { return c.image.HasFrame(address) }

// SkipsPrefix reports whether an address inside an instruction starts another with the same end, as after "lock".
func (c *Code) SkipsPrefix(around *Instruction, address uint64) bool {
	return c.image.SkipsPrefix(around, address)
}

// PatchSite reports whether a range is an instruction that a linker has moved, to work round an erratum
// such as the Cortex-A53's 843419, and returns the address of the jump that has taken its place.
func (c *Code) PatchSite(r Range) (site uint64, ok bool) { return c.image.PatchSite(r) }

// EndsUnusedPatch reports whether a jump is the way back from a patch that nothing leads to. GNU ld
// leaves one where it has worked round the erratum by turning an ADRP into an ADR instead.
func (c *Code) EndsUnusedPatch(jump *Instruction) bool { return c.image.EndsUnusedPatch(jump) }

// TableEntry returns where an entry of a table leads. It fails past the end of the section.
func (c *Code) TableEntry(t *Table, i int) (target uint64, ok bool) {
	return jumptable.Target(c.image, t, i)
}

// Initialisers returns the pointers that are called when the file is loaded or unloaded.
// The From of DT_INIT and of DT_FINI is the start of the dynamic table.
func (c *Code) Initialisers() []Label { return c.image.Initialisers() }

// EachPointer yields the words of the program's data that a relocation points into this file.
func (c *Code) EachPointer(yield func(slot, target uint64)) { c.image.EachPointer(yield) }

// HoldsProgramData tells variables from the lists of places that tracers, sanitizers and kernels keep, which nothing jumps through.
func HoldsProgramData(s *elf.Section) bool { return memory.HoldsProgramData(s) }

// InnerPointers returns the relocated words of data that point into code, but not at a function's entry.
// They are in the order of their targets.
func (c *Code) InnerPointers() []Label { return c.references.InnerPointers() }

// Addressed returns, in order, the addresses that code computes from its own position. Arch must be an isa.Evaluator.
func (c *Code) Addressed() []uint64 { return c.references.Addressed() }

// Callee returns where a branch or a call leads: directly, through a constant slot, or by its relocation.
func (c *Code) Callee(in *Instruction) Callee { return c.index.Callee(in) }

// Callees returns what a function calls or tail-calls directly, each once, in the order of its code.
func (c *Code) Callees(f *Function) []Callee { return c.references.Callees(f) }

// Callers returns the functions that call one, in address order. The first use decodes the whole file.
func (c *Code) Callers(f *Function) []*Function { return c.references.Callers(f) }
