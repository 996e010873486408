package counters

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// forks finds the calls after which there may be a new process, which needs a lane of its own.
// One too many is harmless, since the start-up routine checks the process id.
type forks struct {
	// slots are those of the GOT that hold the address of fork or its kin.
	slots []uint64
	// forking marks fork and its kin, the functions that read those slots, and those that end in a jump to any of them.
	forking []bool
	// childrenShareLane means that the file forks but may install a seccomp filter, so that nothing is marked.
	childrenShareLane bool
}

func isFork(name string) bool {
	name, _, _ = strings.Cut(name[:min(len(name), len("__libc_fork@"))], "@")
	return slices.Contains([]string{"fork", "__fork", "__libc_fork", "_Fork", "forkpty", "daemon"}, name)
}

func newForks(code *flow.Code) forks {
	f := forks{forking: make([]bool, len(code.Functions))}
	if got := code.File.Section(".got"); got != nil {
		for slot := got.Addr; slot < got.Addr+uint64(len(got.Bytes())); slot += 8 {
			callee := code.Callee(&flow.Instruction{Instruction: isa.Instruction{Relative: isa.Relative{Target: slot, Use: isa.Memory}}})
			if isFork(callee.Import) || callee.Function != nil && isFork(callee.Function.Parts[0].Name) {
				f.slots = append(f.slots, slot)
			}
		}
	}
	return f
}

// mayFork reports whether a call in a function may return in a new process.
func (c *callees) mayFork(in *flow.Function, call *flow.Instruction) bool {
	if call.Flow == isa.IndirectCall {
		return c.forking[in.Index]
	}
	callee := c.code.Starting(call.Target)
	return callee != none && c.forking[callee]
}

// noteSlot marks a function that reads one of the slots, as -fno-plt makes it.
func (f *forks) noteSlot(in *flow.Function, address uint64) {
	f.forking[in.Index] = f.forking[in.Index] || slices.Contains(f.slots, address)
}
