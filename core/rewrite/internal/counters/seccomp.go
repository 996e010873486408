package counters

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
)

// A seccomp filter may kill a process for any system call that its author did not expect. A child of fork under
// such a filter must therefore go on counting in its parent's lane, which takes no system call at all.
// A filter that the instrumented file installs is found here. One that another file installs is found at run time.

// The options of prctl.
const (
	getSeccomp         = 21
	setSeccomp         = 22
	getNoNewPrivileges = 39
)

const sharedLaneNote = "it may install a seccomp filter, so children of fork share their parent's counters and race as threads do; " +
	"atomic counters avoid that"

// returnIfNewlyFiltered leaves the routine if a filter may have been installed since it first ran. The filter of
// a container is harmless, since the routine has already run under it. Filters cannot be counted, but
// an unprivileged process must set no_new_privs before it adds one.
func (s *startup) returnIfNewlyFiltered() {
	s.call(sysPrctl, getSeccomp, 0, 0, 0, 0)
	s.jumpIf(result, equal, 0, "no new filter")
	s.load(position, data(stateSeccomp))
	s.jumpIf(result, unequal, position, "return")
	s.call(sysPrctl, getNoNewPrivileges, 0, 0, 0, 0)
	s.jumpIf(result, equal, 1, "return")
	s.label("no new filter")
}

// mayInstallFilter reports whether a file uses a seccomp library, or makes one of the two system calls that install a filter.
func mayInstallFilter(code *flow.Code, m *machine) bool {
	imports := code.File.DynamicSymbols()
	for i := range imports.Len() {
		if symbol := imports.At(i); symbol.IsUndefined() && strings.Contains(imports.Name(&symbol), "seccomp") {
			return true
		}
	}
	found := make([]bool, code.Jobs())
	code.File.Env.Each("", len(found), func(_, job int) {
		for i := range code.Job(job) {
			found[job] = found[job] || m.installsFilter(code, &code.Job(job)[i])
		}
	})
	return slices.Contains(found, true)
}

// installsFilter takes the constants that a function loads for the arguments of the system calls that it makes.
func (m *machine) installsFilter(code *flow.Code, f *flow.Function) bool {
	loads := func(value int) bool {
		return slices.ContainsFunc(f.Parts, func(part flow.Part) bool { return m.loadsConstant(code.Bytes(part.Range), value) })
	}
	makes := func(call systemCall) bool {
		return loads(m.calls[call]) && (callsNamed(code, f, "syscall") || m.hasSystemCall(code, f))
	}
	return makes(sysSeccomp) || loads(setSeccomp) && (callsNamed(code, f, "prctl") || makes(sysPrctl))
}

// callsNamed ignores leading underscores, symbol versions and "@plt".
func callsNamed(code *flow.Code, f *flow.Function, name string) bool {
	return slices.ContainsFunc(code.Callees(f), func(callee flow.Callee) bool {
		called := callee.Import
		if callee.Function != nil {
			called = callee.Function.Parts[0].Name
		}
		called, _, _ = strings.Cut(strings.TrimLeft(called, "_"), "@")
		return called == name
	})
}

func (m *machine) hasSystemCall(code *flow.Code, f *flow.Function) (has bool) {
	for _, part := range f.Parts {
		text := code.Bytes(part.Range)
		code.Decode(part.Range, func(run []flow.Instruction) bool {
			has = has || slices.ContainsFunc(run, func(in flow.Instruction) bool {
				return in.Len == m.systemCallSize && m.isSystemCall(text[in.Address-part.Start:][:in.Len])
			})
			return !has
		})
	}
	return has
}
