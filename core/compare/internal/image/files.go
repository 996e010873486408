package image

import (
	"bytes"
	"cmp"
	abi "debug/elf"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
)

// Files is an original and its output. It never changes, so all threads share it.
type Files struct {
	Old, New *Image
	// Code is the original's functions.
	Code *flow.Code
	// Machine is nil if instructions cannot be matched. Only identical code passes then.
	Machine    isa.Matcher
	Convention isa.Convention
	// HasAbsolutes means that the original is loaded at a fixed address, so that a plain number may be an address.
	HasAbsolutes bool
	// ChecksPads means that both files ask for IBT or BTI.
	ChecksPads bool
	// AddedMemory is writable in the output and absent from the original.
	// MayInsert means that there is some for counters to use, or that the output has start-up code, which may need none.
	AddedMemory Ranges
	MayInsert   bool
	// AddsSystemCalls is set once a walk has accepted inserted code that enters the kernel.
	AddsSystemCalls atomic.Bool
	// CodeSections are the original's.
	CodeSections Ranges
	// EmptyParts names, by address, the functions whose cold part holds no code and so has the address of whatever follows it.
	EmptyParts map[uint64][]string
}

// Open reads what every stage needs of two files.
func Open(original, output *program.Program) *Files {
	c := &Files{HasAbsolutes: original.ELF.Type == abi.ET_EXEC, ChecksPads: original.ClaimsLandingPads() && output.ClaimsLandingPads()}
	output.Env.Together("reading both files",
		func() { c.Code = original.Code() },
		func() { c.New = newImage(output) },
		func() { c.EmptyParts = findEmptyParts(original.ELF.Symbols()) },
		func() { output.Relocations().DynamicAt(0) }, // This builds their index while another thread finds the functions.
		func() { original.Relocations().DynamicAt(0) },
		func() { c.Old = newImage(original) },
	)
	if c.Machine, _ = c.Code.Arch.(isa.Matcher); c.Machine != nil {
		c.Convention, c.Old.machine, c.New.machine = c.Machine.Convention(), c.Machine, c.Machine
	}
	for _, s := range original.ELF.Loaded() {
		if s.IsCode() {
			c.CodeSections = append(c.CodeSections, flow.Range{Start: s.Addr, End: s.End()})
		}
	}
	c.AddedMemory = c.findAddedMemory()
	c.MayInsert = c.Machine != nil && (len(c.AddedMemory) > 0 || c.New.ELF.Section(".elfwright.start") != nil)
	return c
}

func findEmptyParts(symbols *elf.SymbolTable) map[uint64][]string {
	parts := map[uint64][]string{}
	EachCodeSymbol(symbols, func(s *elf.Symbol) {
		if symbols.IsEmptyPart(s) {
			parts[s.Value] = append(parts[s.Value], elf.SplitFrom(symbols.Name(s)))
		}
	})
	return parts
}

// EachCodeSymbol yields the symbols that may name a function.
func EachCodeSymbol(symbols *elf.SymbolTable, yield func(*elf.Symbol)) {
	var s elf.Symbol
	for i := range symbols.Len() {
		symbols.Read(i, &s)
		if s.Section != nil && s.Section.IsCode() && (s.IsFunction() || s.Type() == abi.STT_NOTYPE && !elf.IsMarker(symbols.Name(&s))) {
			yield(&s)
		}
	}
}

func (c *Files) findAddedMemory() Ranges {
	var added []flow.Range
	old := c.Old.Loads
	for _, l := range c.New.Loads {
		r := Span(l.Addr, l.MemorySize)
		if i := sort.Search(len(old), func(i int) bool { return old[i].Addr >= r.End }); i > 0 {
			r.Start = max(r.Start, old[i-1].Addr+old[i-1].MemorySize)
		}
		if l.Flags&abi.PF_W != 0 && r.Start < r.End {
			added = append(added, r)
		}
	}
	return Union(added)
}

// functionsPerJob keeps the jobs of a pass over functions short, but worth starting.
const functionsPerJob = 128

// Each calls job for the numbers below n, which count functions, on all threads.
func (c *Files) Each(stage string, n int, job func(worker, index int)) {
	c.New.Env.Each(stage, (n+functionsPerJob-1)/functionsPerJob, func(worker, run int) {
		for i := run * functionsPerJob; i < min((run+1)*functionsPerJob, n); i++ {
			job(worker, i)
		}
	})
}

// Keeps reports whether both files have the same bytes in a range.
func (c *Files) Keeps(r flow.Range) bool { return bytes.Equal(c.Old.Bytes(r), c.New.Bytes(r)) }

// IsInCode reports whether an address of the original is in an executable section.
func (c *Files) IsInCode(old uint64) bool { return c.CodeSections.Covers(old) }

// IsEntry reports whether a function of the original starts at an address.
func (c *Files) IsEntry(old uint64) bool { return c.Code.Starting(old) != None }

// IsCallee reports whether the calling convention holds at an address: an entry, or the 0 that stands for an undefined weak symbol.
func (c *Files) IsCallee(old uint64) bool { return old == 0 || c.IsEntry(old) }

// GapFrom returns the rest of what lies between two functions, from an address on. It is empty outside the executable sections.
func (c *Files) GapFrom(old uint64) flow.Range {
	gap, parts := Span(old, 0), c.Code.Parts()
	if c.IsInCode(old) {
		gap.End = c.CodeSections.From(old)[0].End
	}
	if next := sort.Search(len(parts), func(i int) bool { return parts[i].Start > old }); next < len(parts) {
		gap.End = min(gap.End, parts[next].Start)
	}
	return gap
}

// FindIslands returns what lies between the original's functions and is not padding: constants, or code that no function covers.
func (c *Files) FindIslands() (islands Ranges) {
	parts := c.Code.Parts()
	for _, r := range c.Code.Stretches() {
		if len(parts) > 0 && parts[0].Range == r {
			parts = parts[1:]
		} else if island := c.trimPadding(r); island.Size() > 0 {
			islands = append(islands, island)
		}
	}
	return islands
}

func (c *Files) trimPadding(r flow.Range) (island flow.Range) {
	text, step := c.Old.Bytes(r), c.Machine.Properties().Alignment
	for at := uint64(0); at < uint64(len(text)); {
		// Linkers fill with one byte, which need not be decoded: 0, or x86's int3.
		if text[at] == 0 && step == 1 || text[at] == 0xcc && step == 1 {
			at++
			continue
		}
		in := c.Machine.Decode(text[at:], 0)
		if !in.Marks.Has(isa.Padding) {
			island = flow.Range{Start: cmp.Or(island.Start, r.Start+at), End: r.Start + at + uint64(in.Len)}
		}
		at += uint64(in.Len)
	}
	return island
}

// PastPadding skips the no-ops that lie between the original's functions.
func (c *Files) PastPadding(old uint64) uint64 {
	for range MaxJumps {
		next, isJump, ok := c.Old.Skip(old)
		if f, _ := c.Code.At(old); f != nil || !ok || isJump {
			break
		}
		old = next
	}
	return old
}

// MovedWithSection returns where an address is now, if it lies in one of the loader's tables. Any other address stays as it is.
func (c *Files) MovedWithSection(old uint64) uint64 {
	if s := c.Old.ELF.SectionAt(old); s != nil && !s.IsCode() && !IsProgramData(s) {
		if moved := c.New.ELF.Section(s.Name); moved != nil {
			return moved.Addr + old - s.Addr
		}
	}
	return old
}

// IsProgramData tells the program's own data from code, and from the tables that a tool may rebuild or move.
func IsProgramData(s *elf.Section) bool {
	if s == nil || !s.IsLoaded() || s.IsCode() || HoldsUnwinding(s) || s.Name == ".interp" || s.Inferred && s.Flags&abi.SHF_WRITE == 0 {
		return false
	}
	return s.Type == abi.SHT_PROGBITS || s.Type == abi.SHT_NOBITS || HoldsInitialisers(s)
}

// HoldsInitialisers reports whether a section lists functions that run when the file is loaded or unloaded.
func HoldsInitialisers(s *elf.Section) bool {
	return s != nil && (s.Type >= abi.SHT_INIT_ARRAY && s.Type <= abi.SHT_PREINIT_ARRAY || s.Name == ".ctors" || s.Name == ".dtors")
}

func HoldsUnwinding(s *elf.Section) bool {
	return s != nil && (strings.HasPrefix(s.Name, ".eh_frame") || strings.HasPrefix(s.Name, ".gcc_except_table") || s.Name == ".sframe")
}
