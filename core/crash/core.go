package crash

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/crash/internal/coredump"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
)

// maxFrames bounds the frames of one thread, and four times as many those of all. A stack of 8 MiB holds half a million at most.
const maxFrames = 1 << 20

func (c *Crash) readCore(file *elf.File, files *Files) error {
	core, err := coredump.Open(file)
	if err != nil {
		return err
	}
	c.Format, c.Process, c.PID, c.Problems = "core", core.Name, core.PID, core.Damage
	if signal := core.Signal; signal.Number != 0 {
		c.Signal = &Signal{signal.Number, signal.Address, signal.HasAddress()}
	}
	c.space = &space{core: core, files: files}
	c.space.findModules()
	c.Modules = c.space.modules
	w := newWalker(c.space)
	c.env.Together("", c.firstExpansion(), func() {
		c.walkThreads(w)
		c.prepareSymbols()
	})
	for _, t := range c.Threads {
		t.Frames = c.calls.withTailCalls(t.Frames)
	}
	if len(c.Threads) > 0 {
		c.Instruction = c.space.instructionAt(core.Threads[0].PC)
		c.Cause = c.diagnoseCore(w)
	}
	return nil
}

// firstExpansion returns the job of reading .debug_info for the module in which the first thread stopped. That is usually the
// C library, and to expand its compressed section takes as long as all else together, so it starts before any stack is walked.
func (c *Crash) firstExpansion() func() {
	if threads := c.space.core.Threads; len(threads) > 0 {
		if m := c.space.moduleAt(threads[0].PC); m != nil && m.File != nil {
			c.space.need(m)
			debug := m.File.DWARF()
			return func() { debug.Data(dwarf.Info) }
		}
	}
	return func() {}
}

func (c *Crash) walkThreads(w *walker) {
	allowed := 4 * maxFrames
	var frames []Frame
	for _, state := range c.space.core.Threads {
		t := &Thread{ID: state.ID, Registers: state.Named, state: state}
		frames = frames[:0]
		t.Stopped = w.walk(state, min(allowed, maxFrames), func(a *activation) bool {
			frames = append(frames, a.Frame)
			return true
		})
		t.Frames = slices.Clone(frames)
		const frameFootprint = 128
		c.env.Budget.Need("the frames", uint64(len(t.Frames))*frameFootprint)
		c.Threads, allowed = append(c.Threads, t), max(allowed-len(t.Frames), 1)
	}
}

var errOnlyInCore = errors.New("this needs the process's memory, which a core dump has and a pasted backtrace does not")

// Startup returns the arguments and the environment with which the process started.
func (c *Crash) Startup() (arguments, environment []string, err error) {
	if c.space == nil {
		return nil, nil, errOnlyInCore
	}
	return c.space.core.Startup()
}
