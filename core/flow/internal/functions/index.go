// Package functions finds where a file's functions are. Its input is the file's memory.Image, and its output an Index.
//
// Symbols, FDEs, PLT entries and Go's function table each give seeds: addresses at which code starts. Seeds become
// disjoint parts. If those leave code unnamed, a sweep of all instructions finds more. Cold parts then join their parents.
package functions

import (
	"iter"
	"sort"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
)

// none is the index of no part and of no function.
const none = -1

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
	// FromReference is a jump, a pointer or a local label that leads to bytes which decode as code.
	FromReference
)

func (o Origin) String() string {
	return [...]string{"plt", "symbol", "fde", "go", "entry", "call", "reference"}[o]
}

// Part is one contiguous range of a function's code. Parts never overlap.
type Part struct {
	memory.Range
	// Name is "" if nothing names the part.
	Name   string
	Origin Origin
	// Measured means that no symbol or FDE gives End, so that it was found by decoding.
	Measured bool
	// HasLSDA is false if no FDE of the part has an exception table, which spares most functions a search of the FDEs.
	HasLSDA bool

	// isCalled is set only if all code has been swept.
	isCalled bool
	// hasSecondaryEntry and hasAliases spare most functions a search of the names.
	hasSecondaryEntry, hasAliases bool
}

// Function is a body with the parts that were split off from it.
type Function struct {
	// Index is the function's place in the list of all functions.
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

// Index is the functions of one file, by address. It never changes, so several threads may use it.
type Index struct {
	Image *memory.Image
	// Functions is in the order of their entries, and Parts in address order.
	Functions []Function
	Parts     []*Part

	// owners[i] is the index of the function of Parts[i]. It is complemented unless that part holds the function's entry.
	owners []int32
	locator
	// names holds the seeds that have a name, in address order.
	names []seed
	// pltTargets maps a PLT entry to the function that it calls, if this file defines that.
	pltTargets map[uint64]uint64
}

// At returns the function and the part that hold an address, or nils.
func (x *Index) At(address uint64) (*Function, *Part) {
	if i := x.atOrBefore(address); i != none && address < x.Parts[i].End {
		return &x.Functions[max(x.owners[i], ^x.owners[i])], x.Parts[i]
	}
	return nil, nil
}

// Starting returns the index of the function whose entry is at an address, or -1.
func (x *Index) Starting(address uint64) int {
	if i := x.atOrBefore(address); i != none && x.starts[i] == address {
		return int(max(x.owners[i], none))
	}
	return none
}

// GapBefore returns what lies between an address in a section and the last part that starts before it.
func (x *Index) GapBefore(address uint64) memory.Range {
	gap := memory.Between(x.Image.File.SectionAt(address).Addr, address)
	if i := x.atOrBefore(address - 1); i != none {
		gap.Start = min(max(gap.Start, x.Parts[i].End), address)
	}
	return gap
}

// PartsAndGaps returns, in order, the ranges that together make up the sections of code.
func (x *Index) PartsAndGaps() []memory.Range {
	all := make([]memory.Range, 0, len(x.Parts)+len(x.Parts)/2)
	part := func(i int) memory.Range { return x.Parts[i].Range }
	eachPartAndGap(x.Image.File, len(x.Parts), part, func(r memory.Range, _ bool) { all = append(all, r) })
	return all
}

// eachPartAndGap yields, in order, count sorted parts and the gaps that they leave in the sections of code.
func eachPartAndGap(file *elf.File, count int, part func(int) memory.Range, yield func(r memory.Range, isGap bool)) {
	next := 0
	for _, s := range file.Loaded() {
		if !memory.IsCode(s) {
			continue
		}
		at := s.Addr
		for ; next < count && part(next).Start < s.End(); next++ {
			r := part(next)
			if at < r.Start {
				yield(memory.Between(at, r.Start), true)
			}
			yield(r, false)
			at = r.End
		}
		if at < s.End() {
			yield(memory.Between(at, s.End()), true)
		}
	}
}

// IsVacant reports whether an address is in no function, and holds no instruction but padding.
func (x *Index) IsVacant(address uint64) bool {
	m := x.Image
	if f, _ := x.At(address); f != nil {
		return false
	} else if m.CodeSection(address) == nil || len(m.DataIn(memory.ByteAt(address))) > 0 {
		return true
	}
	text := m.BytesFrom(address)
	return len(text) == 0 || text[0] == 0 && m.Arch.Properties().Alignment == 1 || m.Arch.Decode(text, address).Marks.Has(isa.Padding)
}

// UnnamedPrefix, followed by its address, is the name of a part that has none.
const UnnamedPrefix = "func_"

// PartName returns a part's name as the file has it, or one made from its address.
func (x *Index) PartName(p *Part) string {
	if p.Name != "" {
		return p.Name
	}
	var best seed // only an index made by WithNamesFrom has a name here
	for _, n := range x.namesIn(memory.ByteAt(p.Start)) {
		best.combine(&n)
	}
	if best.name != "" {
		return best.name
	}
	return UnnamedPrefix + x.Image.File.Address(p.Start).String()
}

// WithNamesFrom returns an index of the same functions that also has the names of a debug file's symbols.
func (x *Index) WithNamesFrom(file *elf.File) *Index {
	named := *x
	named.names = sortSeeds(append(readSymbols(x.Image, file).seeds, x.names...))
	return &named
}

// Names yields each name in code with its address, in address order.
func (x *Index) Names() iter.Seq2[uint64, string] {
	return func(yield func(uint64, string) bool) {
		for i := 0; i < len(x.names) && yield(x.names[i].address, x.names[i].name); {
			i++
		}
	}
}

// IsNamed reports whether a symbol marks an address in code.
func (x *Index) IsNamed(address uint64) bool { return len(x.namesIn(memory.ByteAt(address))) > 0 }

// Aliases returns the other names of a function's entry.
func (x *Index) Aliases(f *Function) (aliases []string) {
	if !f.Parts[0].hasAliases {
		return nil
	}
	for _, n := range x.namesIn(memory.ByteAt(f.Entry())) {
		if n.name != f.Parts[0].Name {
			aliases = append(aliases, n.name)
		}
	}
	return aliases
}

// SecondaryEntries returns the addresses of the function symbols and global labels inside a function's first part.
func (x *Index) SecondaryEntries(f *Function) (entries []uint64) {
	if !f.Parts[0].hasSecondaryEntry {
		return nil
	}
	for _, n := range x.namesIn(memory.Between(f.Entry()+1, f.Parts[0].End)) {
		if n.isCallable() {
			entries = append(entries, n.address)
		}
	}
	return entries
}

func (x *Index) namesIn(r memory.Range) []seed {
	first := sort.Search(len(x.names), func(i int) bool { return x.names[i].address >= r.Start })
	end := first
	for end < len(x.names) && x.names[end].address < r.End {
		end++
	}
	return x.names[first:end]
}

// PerJob is how many functions one job of a parallel pass takes: few enough to keep it short, and enough to be worth starting.
const PerJob = 128

// Jobs is the number of jobs into which a pass over all functions is cut.
func (x *Index) Jobs() int { return (len(x.Functions) + PerJob - 1) / PerJob }

// Job returns the functions of one job.
func (x *Index) Job(job int) []Function {
	return x.Functions[job*PerJob : min((job+1)*PerJob, len(x.Functions))]
}
