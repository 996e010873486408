package flow

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/isa"
)

// neverReturn lists, in order, what the C and C++ runtimes and the kernel declare not to return.
var neverReturn = []string{
	"_Exit", "_Unwind_Resume", "_ZN10__cxxabiv111__terminateEPFvvE", "_ZSt10unexpectedv", "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
	"_ZSt21__glibcxx_assert_failPKciS0_S0_", "_ZSt9terminatev", "__assert", "__assert_fail", "__assert_perror_fail", "__chk_fail",
	"__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_terminate", "__cxa_call_unexpected", "__cxa_deleted_virtual", "__cxa_pure_virtual",
	"__cxa_rethrow", "__cxa_throw", "__cxa_throw_bad_array_new_length", "__fortify_fail", "__libc_fatal", "__libc_start_main", "__longjmp_chk",
	"__pthread_unwind_next", "__stack_chk_fail", "__stack_chk_fail_local", "_exit", "_longjmp", "abort", "err", "errx", "exit", "fortify_panic",
	"longjmp", "pthread_exit", "quick_exit", "siglongjmp", "thrd_exit", "verr", "verrx",
}

func nameNeverReturns(name string) bool {
	name, _, _ = strings.Cut(name, "@")
	if _, listed := slices.BinarySearch(neverReturn, name); listed {
		return true
	}
	// std::__throw_length_error and its kin, in libstdc++ and libc++
	return (strings.HasPrefix(name, "_ZSt") || strings.HasPrefix(name, "_ZNSt3__1")) &&
		strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(name[4:], "t3__1"), "0123456789"), "__throw_")
}

// The values of Code.returns.
const (
	_ = iota
	mayReturn
	cannotReturn
)

// maxTailCalls bounds the search through tail calls. Past it a function is taken to return.
const maxTailCalls = 16

// returnsTo reports whether a call may come back.
func (c *Code) returnsTo(callee Callee) bool {
	if callee.Function == nil {
		return callee.Import == "" || !nameNeverReturns(callee.Import)
	}
	known := &c.returns[callee.Function.Index]
	if known.Load() == 0 {
		verdict, budget := uint32(cannotReturn), maxTailCalls
		if c.hasWayBack(callee.Function, &budget) {
			verdict = mayReturn
		}
		known.Store(verdict)
	}
	return known.Load() == mayReturn
}

// hasWayBack looks for a return, a tail call that returns, or an end that runs on. A compiler removes
// what follows a call that cannot return, so that no search of the callees is needed.
func (c *Code) hasWayBack(f *Function, budget *int) (found bool) {
	main := &f.Parts[0]
	switch *budget--; {
	case main.Origin == FromPLT:
		return !nameNeverReturns(main.Name)
	case *budget < 0:
		return true
	case strings.HasPrefix(main.Name, "_") && nameNeverReturns(main.Name), strings.HasSuffix(main.Name, "longjmp") && nameNeverReturns(main.Name):
		return false // these end in an indirect jump. A program may have an "err" of its own, but not these
	}
	for i := range f.Parts {
		runsOn := true
		c.scan(f.Parts[i].Range, func(in *Instruction) bool {
			switch in.Flow {
			case isa.Return, isa.ConditionalReturn, isa.IndirectJump, isa.Invalid:
				found = true
			case isa.Jump, isa.Branch:
				if !f.Parts[i].Contains(in.Target) {
					found = c.leavesAndReturns(f, in, budget)
				}
			}
			if !in.Marks.Has(isa.Padding) || in.Flow == isa.Trap {
				runsOn = in.Flow == isa.Next || in.Flow == isa.Branch
			}
			return !found
		})
		if found || runsOn && i == 0 && len(f.Parts) == 1 {
			return true
		}
	}
	return false
}

func (c *Code) leavesAndReturns(f *Function, jump *Instruction, budget *int) bool {
	switch callee := c.Callee(jump); callee.Function {
	case f:
		return false
	case nil:
		return c.returnsTo(callee)
	default:
		return c.hasWayBack(callee.Function, budget)
	}
}
