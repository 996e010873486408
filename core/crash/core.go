package crash

import (
	"errors"

	"github.com/elfwright/elfwright/core/crash/internal/coredump"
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
	allowed := 4 * maxFrames
	for _, state := range core.Threads {
		t := &Thread{ID: state.ID, Registers: state.Named, state: state}
		t.Stopped = w.walk(state, min(allowed, maxFrames), func(a *activation) bool {
			t.Frames = append(t.Frames, a.Frame)
			return true
		})
		const frameFootprint = 128
		c.env.Budget.Need("the frames", uint64(len(t.Frames))*frameFootprint)
		c.Threads, allowed = append(c.Threads, t), max(allowed-len(t.Frames), 1)
	}
	c.prepareSymbols()
	for _, t := range c.Threads {
		t.Frames = c.calls.withTailCalls(t.Frames)
	}
	if len(c.Threads) > 0 {
		c.Instruction = c.space.instructionAt(core.Threads[0].PC)
		c.Cause = c.diagnoseCore(w)
	}
	return nil
}

var errOnlyInCore = errors.New("only a core dump holds a process's memory, and this report is a text")

// Startup returns the arguments and the environment with which the process started.
func (c *Crash) Startup() (arguments, environment []string, err error) {
	if c.space == nil {
		return nil, nil, errOnlyInCore
	}
	return c.space.core.Startup()
}
