// Package crash turns a core dump or a pasted backtrace into stacks of frames, each placed in one of the files at hand.
//
// Both kinds of report give the same Crash: the modules that it names, each matched to a file, and the frames of each thread.
// It sees only the files that it is given. Lines and inlined calls are found on demand, by Frame.Sources.
package crash

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/crash/internal/coredump"
	"github.com/elfwright/elfwright/core/crash/internal/signals"
	"github.com/elfwright/elfwright/core/work"
)

// Crash is what a report shows.
type Crash struct {
	// Format is "core", or the names of the tools that printed the text.
	Format string
	// Process is the kernel's name for it. Only a core has that, and PID.
	Process string
	PID     int
	// Signal is nil if the report has none.
	Signal *Signal
	// Instruction is where the first thread of a core stopped, if its code is at hand.
	Instruction *Instruction
	// Cause is nil unless the evidence shows one.
	Cause   *Cause
	Threads []*Thread
	Modules []*Module
	// Problems says what kept the answer from being whole.
	Problems []error

	env work.Env
	// space is nil for text.
	space *space
	calls callSites
}

// Signal is what ended the process.
type Signal struct {
	Number int
	// Address is that of the fault, if HasAddress.
	Address    uint64
	HasAddress bool
}

// Name is as in "SIGSEGV".
func (s *Signal) Name() string { return signals.Name(s.Number) }

// Thread is one stack.
type Thread struct {
	// ID is the kernel's, or 0. Title is the thread's name, or what a sanitizer says that the stack is of.
	ID    int
	Title string
	// Registers is empty for text.
	Registers []Register
	// Frames starts with the innermost. A function and those inlined into it are one frame.
	Frames []Frame
	// Stopped says why the walk ended before the outermost frame.
	Stopped error

	state *coredump.Thread
}

// Register is a register of a thread's innermost frame.
type Register = coredump.NamedRegister

// Method says how a frame was found.
type Method string

// The methods. The last three are guesses, which can skip a frame or invent one.
const (
	FromRegisters    Method = "registers"
	FromText         Method = "text"
	FromCFI          Method = "cfi"
	FromSignal       Method = "signal context"
	FromTailCall     Method = "tail call"
	FromFramePointer Method = "frame pointer"
	FromLastCall     Method = "last call"
	FromStackScan    Method = "stack scan"
)

// IsGuess reports whether the method can be wrong about a healthy stack.
func (m Method) IsGuess() bool {
	return m == FromFramePointer || m == FromLastCall || m == FromStackScan
}

// Frame is one call, or the place where a thread stopped.
type Frame struct {
	// Address is the one in the process, or else as the text has it. It is 0 if a text gives none.
	Address uint64
	// Module is nil if no module is known to hold the address.
	Module *Module
	// FileAddress is Address as the module's file has it, if IsPlaced.
	FileAddress uint64
	IsPlaced    bool
	// IsReturn means that Address follows the call that the frame is in.
	IsReturn bool
	// IsSignal marks the frame to which a signal handler returns. The next was interrupted.
	IsSignal bool
	Method   Method
	// OriginalAddress is the counterpart of FileAddress in the module's Original, or 0.
	OriginalAddress uint64
	// Printed is nil for a core.
	Printed *Printed
}

// Printed is what a text says of a frame.
type Printed = backtrace.Frame

// Place returns an address, as the file has it, within the instruction that the frame is executing.
func (f *Frame) Place() uint64 {
	if f.IsReturn {
		return f.FileAddress - 1
	}
	return f.FileAddress
}

// Site returns the start of that instruction, or else Place if it cannot be decoded.
func (f *Frame) Site() uint64 {
	if call, found := callBefore(f.Module.File, f.FileAddress); f.IsReturn && found && call.Len > 0 {
		return call.Address
	}
	return f.Place()
}

// symbol returns the name that the symbol table has for the frame's function, or "".
func (f *Frame) symbol() string {
	if !f.IsPlaced {
		return ""
	}
	name, _ := f.Module.File.SymbolAt(f.Place())
	return name
}

// Analyse reads the report among some files, and matches its modules with the others.
func Analyse(files *Files) (*Crash, error) {
	c := &Crash{env: files.env, calls: newCallSites()}
	report, err := files.report()
	if err != nil {
		return nil, err
	}
	if report.core != nil {
		err = c.readCore(report.core, files)
	} else {
		c.readText(report.log, files)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", report.name, err)
	}
	c.traceRewrites(files)
	c.Problems = slices.Concat(c.Problems, files.problems, files.unused(c.Modules))
	return c, nil
}

func (c *Crash) problemf(format string, args ...any) {
	c.Problems = append(c.Problems, fmt.Errorf(format, args...))
}

// prepareSymbols reads, on all threads, the debug information that the frames will need.
func (c *Crash) prepareSymbols() {
	places := map[*Module][]uint64{}
	var modules []*Module
	for _, t := range c.Threads {
		for i := range t.Frames {
			if f := &t.Frames[i]; f.IsPlaced {
				if places[f.Module] == nil {
					modules = append(modules, f.Module)
				}
				places[f.Module] = append(places[f.Module], f.Place())
			}
		}
	}
	// The first module comes last, since another thread may still be expanding its DWARF.
	slices.Reverse(modules)
	c.env.Each("reading symbols", 2*len(modules), func(_, job int) {
		if m := modules[job%len(modules)]; job < len(modules) {
			m.File.SymbolAt(places[m][0])
		} else {
			m.File.Symbolizer().Prepare(places[m], c.env)
		}
	})
}
