// Package input decides whether a file can be rewritten, and gathers the facts about it that every later stage reads.
//
// Open takes a program and gives a File, which no stage changes.
package input

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/rewrite/internal/machine"
	"github.com/elfwright/elfwright/core/unwind"
)

// File is a file that can be rewritten.
type File struct {
	Program     *program.Program
	ELF         *elf.File
	Code        *flow.Code
	Relocations *reloc.Set
	// Frames is .eh_frame, and DebugFrames is .debug_frame. Each may be nil.
	Frames, DebugFrames *unwind.Table
	// SeparateFrames is the .debug_frame of a separate debug file that is to be written again, or nil. It never affects the code.
	SeparateFrames *unwind.Table

	Machine machine.Machine
	// Idioms and Jump hold the machine's fixed sequences and the forms of its unconditional jump.
	Idioms isa.Idioms
	Jump   isa.Forms
	// IsFixed means that the file is loaded at its own addresses, so that code and data hold them as plain numbers.
	IsFixed bool
	// NeedsLandingPads means that the file claims BTI or IBT, so that indirect branches must arrive at landing pads.
	NeedsLandingPads bool
}

// Open returns the facts about a file, or the reason for which it cannot be rewritten.
func Open(p *program.Program) (*File, error) {
	f, err := admit(p)
	if err != nil {
		return nil, err
	}
	f.Code, f.NeedsLandingPads = p.Code(), p.ClaimsLandingPads()
	f.Idioms, f.Jump = f.Machine.Idioms(), f.Machine.Forms(nil)
	return f, nil
}

// Admit says why Open would refuse a file, without the cost of finding its functions.
func Admit(p *program.Program) error {
	_, err := admit(p)
	return err
}

func admit(p *program.Program) (*File, error) {
	f := &File{Program: p, ELF: p.ELF, Machine: machine.For(p.Architecture()), IsFixed: p.ELF.Type == abi.ET_EXEC}
	// The tests of one round run side by side, and may rely on those of earlier rounds.
	for _, round := range [...][]func(*File) error{{checkKind}, {checkStructure}, {checkRuntime, readRelocations, readFrames}} {
		errs := make([]error, len(round))
		p.ELF.Env.Each("", len(round), func(_, i int) { errs[i] = round[i](f) })
		if err := cmp.Or(errs...); err != nil {
			return nil, fmt.Errorf("cannot be rewritten: %w", err)
		}
	}
	return f, nil
}

// IsExecutable tells a program, which starts at its entry point, from a library.
func (f *File) IsExecutable() bool {
	dynamic := f.ELF.Dynamic()
	isPIE := dynamic.HasFlag(abi.DT_FLAGS_1, uint64(abi.DF_1_PIE)) || f.ELF.Interpreter() != "" && !dynamic.Has(abi.DT_SONAME)
	return f.IsFixed || isPIE
}

// Base is the lowest address that the file loads.
func (f *File) Base() uint64 { return f.ELF.Segment(abi.PT_LOAD).Addr }

// NextPart returns the start of the first part of a function at or after an address. After the last, it is above all addresses.
func (f *File) NextPart(address uint64) uint64 {
	parts := f.Code.Parts()
	if i := sort.Search(len(parts), func(i int) bool { return parts[i].Start >= address }); i < len(parts) {
		return parts[i].Start
	}
	return addressLimit
}

// IsData reports whether a symbol marks a place in a section of code as data.
func (f *File) IsData(address uint64) bool {
	return len(f.Code.DataIn(flow.Range{Start: address, End: address + 1})) > 0
}

// FramesOf returns the table that describes a function, or nil. Code compiled without unwind tables has only .debug_frame.
func (f *File) FramesOf(function *flow.Function) *unwind.Table {
	inEHFrame := func(part flow.Part) bool { return f.Frames != nil && len(f.Frames.Within(part.Start, part.End)) > 0 }
	if f.DebugFrames != nil && !slices.ContainsFunc(function.Parts, inEHFrame) {
		return f.DebugFrames
	}
	return f.Frames
}

// Defines reports whether the file defines a symbol.
func (f *File) Defines(name string) bool {
	_, ok := f.SymbolAddress(name)
	return ok
}

// SymbolAddress returns the value of a defined symbol. It searches the strings first, which is much quicker than reading the symbols.
func (f *File) SymbolAddress(name string) (uint64, bool) {
	for _, table := range [...]*elf.SymbolTable{f.ELF.Symbols(), f.ELF.DynamicSymbols()} {
		if table == nil || !strings.Contains(cursor.Borrow(table.Names()), name+"\x00") {
			continue
		}
		for i := range table.Len() {
			if s := table.At(i); !s.IsUndefined() && table.Name(&s) == name {
				return s.Value, true
			}
		}
	}
	return 0, false
}

// EachRun cuts n functions into runs, and works on those in parallel. A run is short, but worth starting.
func (f *File) EachRun(stage string, n int, job func(worker, from, to int)) {
	const perRun = 32
	f.ELF.Env.Each(stage, (n+perRun-1)/perRun, func(worker, run int) { job(worker, run*perRun, min((run+1)*perRun, n)) })
}
