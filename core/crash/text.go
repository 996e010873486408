package crash

import (
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/crash/internal/coredump"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
)

// listed is a frame of a text, with its place in its trace.
type listed struct {
	*Frame
	format backtrace.Format
	thread *Thread
	index  int
}

// inner returns the frame that this one called, or nil.
func (l listed) inner() *Frame {
	if l.index == 0 {
		return nil
	}
	return &l.thread.Frames[l.index-1]
}

// isComplete means that the text has the frame's line already. Its inlined calls are then printed too, so it is shown as it is.
func isComplete(f *Printed) bool { return f.Line != 0 }

func (c *Crash) readText(log *backtrace.Log, files *Files) {
	if log.Signal != 0 {
		c.Signal = &Signal{log.Signal, log.Fault, log.HasFault}
	}
	if log.LongLines > 0 {
		c.problemf("%d lines were read only up to the limit, %d bytes", log.LongLines, backtrace.MaxLine)
	}
	c.Cause = diagnoseText(log)
	all := c.listFrames(log)
	byModule, loose := c.nameModules(all)
	for _, m := range c.Modules {
		matchPrinted(m, byModule[m], files)
	}
	for _, m := range c.Modules {
		if m.File == nil && len(m.BuildID) == 0 && len(m.Rejected) == 0 {
			matchRenamed(m, byModule[m], files)
		}
		for _, l := range byModule[m] {
			if l.Printed.Origin == backtrace.NoOffset && l.Printed.HasAddress {
				loose = append(loose, l)
			} else if m.File != nil {
				c.place(l)
			}
		}
	}
	c.inferLoadAddresses(loose, files)
	for _, l := range all {
		c.chooseRole(l)
	}
	c.prepareSymbols()
}

func (c *Crash) listFrames(log *backtrace.Log) (all []listed) {
	var formats []string
	for _, trace := range log.Traces {
		t := &Thread{ID: trace.Thread, Title: trace.Title, Frames: make([]Frame, len(trace.Frames))}
		for i := range trace.Frames {
			printed := &trace.Frames[i]
			t.Frames[i] = Frame{Address: printed.Address, IsSignal: printed.Signal, Method: FromText, Printed: printed}
			if printed.Unreliable {
				t.Frames[i].Method = FromStackScan
			}
			all = append(all, listed{&t.Frames[i], trace.Format, t, i})
		}
		if c.Threads = append(c.Threads, t); !slices.Contains(formats, string(trace.Format)) {
			formats = append(formats, string(trace.Format))
		}
	}
	c.Format = strings.Join(formats, ", ")
	return all
}

// nameModules makes a module of each name and build id. It also returns the frames that have only an address.
func (c *Crash) nameModules(all []listed) (byModule map[*Module][]listed, loose []listed) {
	byModule = map[*Module][]listed{}
	named := map[[2]string]*Module{}
	for _, l := range all {
		if l.Printed.Module == "" {
			if l.Printed.HasAddress && l.Address != 0 {
				loose = append(loose, l)
			}
			continue
		}
		key := [2]string{l.Printed.Module, string(l.Printed.BuildID)}
		if named[key] == nil {
			named[key] = &Module{Path: l.Printed.Module, BuildID: l.Printed.BuildID, HasFrames: true}
			c.Modules = append(c.Modules, named[key])
		}
		l.Module = named[key]
		byModule[l.Module] = append(byModule[l.Module], l)
	}
	return byModule, loose
}

func matchPrinted(m *Module, frames []listed, files *Files) {
	m.match(files, func(file *candidate) string { return weigh(files.open(file, never), frames).contradiction() })
	if m.File == nil && !m.fetch(files, program.DebugInfo) {
		m.fetch(files, program.Executable)
	}
}

func never() bool { return false }

// matchRenamed looks among the files that the user named, and that no module has claimed, for one whose calls fit.
func matchRenamed(m *Module, frames []listed, files *Files) {
	var fitting []*candidate
	for _, file := range files.candidates {
		if file.isNamed && !file.isClaimed && file.hasCode() {
			if e := weigh(files.open(file, never), frames); e.contradiction() == "" && e.misfits == 0 && e.bits >= convincingBits {
				fitting = append(fitting, file)
			}
		}
	}
	m.chooseAmong(fitting, ByCallSites, files)
}

func (c *Crash) place(l listed) {
	address, err := resolve(l.Module.File, l.Printed)
	if err != nil {
		c.problemf("%s: %w", l.Module.File.Name, err)
		return
	}
	l.FileAddress, l.IsPlaced = address, true
}

// isTrampoline reports whether an address is where signal handlers return to.
func isTrampoline(p *program.Program, address uint64) bool {
	type key struct{}
	machine := program.Keep(p, key{}, func() *coredump.Machine { return coredump.MachineOf(p.ELF.Machine, p.ELF.WordSize) })
	if machine != nil && trampolineAt(machine, codeAt(p.ELF, address, longestInstruction)) != nil {
		return true
	}
	// A debug file has the name, though not the code.
	name, offset := p.SymbolAt(address)
	return offset == 0 && (strings.HasPrefix(name, "__restore") || strings.HasSuffix(name, "sigreturn"))
}

// chooseRole decides whether a frame's address is a return address, from which the call is one step back.
func (c *Crash) chooseRole(l listed) {
	if !l.IsPlaced {
		return
	}
	p, inner := l.Module.File, l.inner()
	l.IsSignal = l.IsSignal || isTrampoline(p, l.FileAddress)
	if l.Printed.Role != backtrace.Return || l.IsSignal || inner != nil && inner.IsSignal {
		return
	}
	call, followsCall := callBefore(p, l.FileAddress)
	switch isFirst := inner == nil && l.format == backtrace.Glibc; {
	case isFirst && followsCall && p.CanDecode() == nil:
		// A handler may drop its own frames and start with the interrupted one. Otherwise the first is the caller of backtrace.
		callee := p.Code().Callee(&call)
		if callee.Function != nil {
			callee.Import = p.Code().Name(callee.Function)
		}
		l.IsReturn = strings.Contains(callee.Import, "backtrace")
	case isFirst:
	case followsCall && followsMissingFile(l) && staysWithin(p, call):
		// The call cannot have led to the frame before, which must then be a signal trampoline in a file that is missing.
	case followsCall || !knowsCalls(p) || isComplete(l.Printed):
		l.IsReturn = true
	case l.Method != FromStackScan && !mayBeInterrupted(l) && l.index < len(l.thread.Frames)-1:
		c.problemf("%v in %s is not after a call, so it was not treated as a return address; check that the file is from the same build",
			p.ELF.Address(l.FileAddress), path.Base(p.Name))
	}
}

// followsMissingFile reports whether the frame before is in another module, of which nothing is known.
// The kernel's traces are left out, since they drop frames.
func followsMissingFile(l listed) bool {
	inner := l.inner()
	return inner != nil && inner.Module != nil && inner.Module.File == nil && l.format != backtrace.Kernel
}

// staysWithin reports whether a call goes straight to a function of the file that never jumps to another.
func staysWithin(p *program.Program, call isa.Located) bool {
	if call.Use != isa.Destination || p.CanDecode() != nil {
		return false
	}
	code := p.Code()
	callee, _ := code.At(call.Target)
	return callee != nil && !slices.ContainsFunc(code.Graph(callee).Instructions, func(in isa.Located) bool {
		target, _ := code.At(in.Target)
		return in.Flow == isa.IndirectJump || (in.Flow == isa.Jump || in.Flow == isa.Branch) && target != callee
	})
}

// mayBeInterrupted reports whether the frame before may be a signal trampoline: it is in another module, or in none.
func mayBeInterrupted(l listed) bool {
	inner := l.inner()
	return inner == nil || inner.IsSignal || inner.Module != l.Module || inner.Module == nil
}
