// Package memory reads a file as the running program sees it: the bytes, instructions and pointers at an address.
// It hides the difference between an object, whose relocations must be applied first, and a linked file.
// It knows nothing of functions.
package memory

import (
	abi "debug/elf"
	"sort"
	"sync"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/work"
)

// Image is the loaded contents of one file. It is safe for use by several threads.
type Image struct {
	File *elf.File
	// Arch is nil for a machine with no decoder, and Evaluator for one whose instructions cannot be interpreted.
	Arch        isa.Architecture
	Evaluator   isa.Evaluator
	Relocations *reloc.Set
	// Descriptors is .opd, under PPC64's ELFv1 ABI, and otherwise nil.
	Descriptors *elf.Section
	// Absolute holds the numbers that may be addresses when they appear in code. It is empty for position-independent code.
	Absolute Range
	// Frames holds whichever of .eh_frame and .debug_frame the file has.
	Frames []*unwind.Table
	// Data is what symbols mark as data in sections of code, in address order. Decoding skips it.
	Data []Range

	batches sync.Pool
}

// New returns an image without Frames and Data. functions.Find sets those, since it reads the unwind tables and the symbols.
func New(file *elf.File, arch isa.Architecture, relocations *reloc.Set) *Image {
	m := &Image{File: file, Arch: arch, Relocations: relocations, Descriptors: file.Section(".opd"), Absolute: absoluteRange(file)}
	m.Evaluator, _ = arch.(isa.Evaluator)
	m.batches.New = func() any { return new(batch) }
	return m
}

// lowestAddress is below any address that code holds as a plain number, and above most other numbers.
const lowestAddress = 0x1000

func absoluteRange(file *elf.File) Range {
	loaded := file.Loaded()
	if file.Type == abi.ET_DYN || len(loaded) == 0 || loaded[len(loaded)-1].End() < lowestAddress {
		return Range{}
	}
	return Range{max(loaded[0].Addr, lowestAddress), loaded[len(loaded)-1].End()}
}

// Bytes returns as much of a range as its first section holds. In an object they are relocated.
func (m *Image) Bytes(r Range) []byte {
	rest := m.BytesFrom(r.Start)
	return rest[:min(uint64(len(rest)), r.Size())]
}

// Stored is Bytes without an object's relocations.
func (m *Image) Stored(r Range) []byte {
	rest := m.File.Memory(r.Start)
	return rest[:min(uint64(len(rest)), r.Size())]
}

// BytesFrom is Bytes from an address to the end of its section.
func (m *Image) BytesFrom(address uint64) []byte {
	if s := m.File.SectionAt(address); s != nil {
		data := m.Relocations.Contents(s)
		return data[min(address-s.Addr, uint64(len(data))):]
	}
	return nil
}

// CodeSection returns the executable section that holds an address, or nil.
func (m *Image) CodeSection(address uint64) *elf.Section {
	if s := m.File.SectionAt(address); IsCode(s) {
		return s
	}
	return nil
}

// IsInOrJustAfterCode also accepts the end of a section, where a compiler may leave the label of an unreachable block.
func (m *Image) IsInOrJustAfterCode(address uint64) bool {
	return m.CodeSection(address) != nil || m.CodeSection(address-1) != nil
}

// IsCode reports whether a section is loaded and executable, and does not claim to wrap round the address space.
func IsCode(s *elf.Section) bool { return s != nil && s.IsCode() && s.IsLoaded() && s.Addr < s.End() }

// DataIn returns the ranges of Data that overlap a range.
func (m *Image) DataIn(r Range) []Range {
	first := sort.Search(len(m.Data), func(i int) bool { return m.Data[i].End > r.Start })
	end := first
	for end < len(m.Data) && m.Data[end].Start < r.End {
		end++
	}
	return m.Data[first:end:end]
}

// FDE returns the frame description that covers an address, or nil.
func (m *Image) FDE(address uint64) *unwind.FDE {
	for _, table := range m.Frames {
		if fde := table.Find(address); fde != nil {
			return fde
		}
	}
	return nil
}

// HasFrame reports whether the CFA at an address differs from that on entry to a function.
func (m *Image) HasFrame(address uint64) bool {
	fde := m.FDE(address)
	if fde == nil {
		return false
	}
	m.File.Env.Meter.Spend(work.DecodeCost * len(fde.Instructions()))
	var rows unwind.Rows
	rows.Reset(fde)
	row := rows.At(address)
	return row != nil && row.CFA != fde.CIE.Initial.CFA
}
