// Package flow finds a file's functions and builds their control-flow graphs.
//
// Functions are found once, from tables where the file has them. A graph is
// built on demand and is never kept. It is exact, or its Doubts say where it is not.
package flow

import (
	"runtime"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/work"
)

// Range is the flat addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Contains reports whether an address lies in the range.
func (r Range) Contains(address uint64) bool { return address-r.Start < r.End-r.Start }

// Size is the number of bytes in the range.
func (r Range) Size() uint64 { return r.End - r.Start }

// Origin says how a part was found.
type Origin uint8

// The origins, from the most trusted down.
const (
	FromPLT Origin = iota
	FromSymbol
	FromFDE
	// FromGo is the table of functions that Go's runtime needs, and strip therefore leaves.
	FromGo
	// FromEntry is the entry point, an initialiser or a finaliser.
	FromEntry
	FromCall
	// FromReference is a jump, a pointer or a local label that leads to what reads as code.
	FromReference
)

func (o Origin) String() string {
	return [...]string{"plt", "symbol", "fde", "go", "entry", "call", "reference"}[o]
}

// Part is one run of a function's code. Parts never overlap.
type Part struct {
	Range
	// Name is "" if nothing names the part.
	Name   string
	Origin Origin
	// Measured means that no symbol or FDE gives End, so that it was found by decoding.
	Measured bool

	// isCalled is known only where all code has been searched.
	isCalled bool
	// These spare most functions a search of the FDEs and of the names.
	hasLSDA, hasInnerEntry, hasAliases bool
}

// Function is a body with the parts that were split off from it.
type Function struct {
	// Index is the function's place in Code.Functions.
	Index int
	// Parts starts with the one that holds the entry; the rest are in address order.
	Parts []Part
}

// Entry is the function's address.
func (f *Function) Entry() uint64 { return f.Parts[0].Start }

// Size is the number of bytes in all its parts.
func (f *Function) Size() (size uint64) {
	for i := range f.Parts {
		size += f.Parts[i].Size()
	}
	return size
}

// Code is the functions of one file. It is safe for use by several threads.
type Code struct {
	File *elf.File
	// Arch is nil for a machine with no decoder: its functions are listed, and have no graphs.
	Arch isa.Architecture
	// Functions is in the order of their entries.
	Functions []Function

	evaluator   isa.Evaluator
	relocations *reloc.Set
	// frames are .eh_frame and .debug_frame, those that there are.
	frames []*unwind.Table
	// parts is in address order. owners has the index of the function of each, which is negated by ^ unless the part holds its entry.
	parts  []*Part
	owners []int32
	locator
	// names is in address order, and files holds the indexes of the symbols that name source files.
	names []seed
	files []uint32
	// runs holds the buffers of Decode.
	runs sync.Pool
	// descriptors is .opd, under PPC64's first ABI.
	descriptors *elf.Section
	// stubTargets leads from a PLT entry to the function, if this file defines it.
	stubTargets map[uint64]uint64
	// absolute holds the numbers that may be addresses.
	absolute Range
	// data is what symbols mark as data in sections of code, in address order.
	data []Range
	// returns caches a returning for each function.
	returns []atomic.Uint32

	innerPointers func() []Label
	addressed     func() []uint64
	calls         func() *callGraph
	lastCallees   func() []bool
}

// New finds the functions of a file.
func New(file *elf.File, arch isa.Architecture, relocations *reloc.Set, readFrames func() []*unwind.Table) *Code {
	c := &Code{File: file, Arch: arch, relocations: relocations, absolute: absoluteRange(file), stubTargets: map[uint64]uint64{}}
	c.descriptors = file.Section(".opd")
	c.runs.New = func() any { return new(run) }
	c.evaluator, _ = arch.(isa.Evaluator)
	c.innerPointers = work.Once(c.findInnerPointers)
	c.addressed = work.Once(c.findAddressed)
	c.calls = work.Once(c.findCalls)
	c.lastCallees = work.Once(c.findLastCallees)
	c.discover(readFrames)
	return c
}

// At returns the function and the part that hold an address, or nils.
func (c *Code) At(address uint64) (*Function, *Part) {
	if i := c.atOrBefore(address); i != none && address < c.parts[i].End {
		return &c.Functions[max(c.owners[i], ^c.owners[i])], c.parts[i]
	}
	return nil, nil
}

// Starting returns the index of the function whose entry is at an address, or -1. It reads less memory than At does.
func (c *Code) Starting(address uint64) int {
	if i := c.atOrBefore(address); i != none && c.starts[i] == address {
		return int(max(c.owners[i], none))
	}
	return none
}

// GapBefore returns what lies between an address in a section and the last part that starts before it.
func (c *Code) GapBefore(address uint64) Range {
	gap := Range{c.File.SectionAt(address).Addr, address}
	if i := c.atOrBefore(address - 1); i != none {
		gap.Start = min(max(gap.Start, c.parts[i].End), address)
	}
	return gap
}

// Parts returns the parts of all functions, in address order.
func (c *Code) Parts() []*Part { return c.parts }

// Name returns a function's name as the file has it. One without a name is called after its address.
func (c *Code) Name(f *Function) string { return c.PartName(&f.Parts[0]) }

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

// PartName is Name for a part.
func (c *Code) PartName(p *Part) string {
	if p.Name != "" {
		return p.Name
	}
	return unnamedPrefix + c.File.Address(p.Start).String()
}

const unnamedPrefix = "func_"

// Describe names an address for a reader, as "function+0x10" where it can.
func (c *Code) Describe(address uint64) string {
	if _, p := c.At(address); p != nil {
		return elf.Location{Name: c.PartName(p), Offset: int64(address - p.Start)}.String()
	}
	return c.File.Describe(address)
}

// IsNamed reports whether a symbol marks an address in code.
func (c *Code) IsNamed(address uint64) bool { return len(c.namesIn(Range{address, address + 1})) > 0 }

// Aliases returns the other names of a function's entry.
func (c *Code) Aliases(f *Function) (aliases []string) {
	if !f.Parts[0].hasAliases {
		return nil
	}
	for _, n := range c.namesIn(Range{f.Entry(), f.Entry() + 1}) {
		if n.text != f.Parts[0].Name {
			aliases = append(aliases, n.text)
		}
	}
	return aliases
}

func (c *Code) namesIn(r Range) []seed {
	first := sort.Search(len(c.names), func(i int) bool { return c.names[i].address >= r.Start })
	end := first
	for end < len(c.names) && c.names[end].address < r.End {
		end++
	}
	return c.names[first:end]
}

// DataIn returns the runs of data that symbols mark in a range of code, uncut and in address order.
func (c *Code) DataIn(r Range) []Range {
	first := sort.Search(len(c.data), func(i int) bool { return c.data[i].End > r.Start })
	end := first
	for end < len(c.data) && c.data[end].Start < r.End {
		end++
	}
	return c.data[first:end:end]
}

// FDE returns the frame description that covers an address, or nil.
func (c *Code) FDE(address uint64) *unwind.FDE {
	for _, table := range c.frames {
		if fde := table.Find(address); fde != nil {
			return fde
		}
	}
	return nil
}
