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

// isRuntimeExit is nameNeverReturns for a function of this file. A program may have an "err" of its own,
// but not one of these, which leave by what reads as a return or an indirect jump.
func isRuntimeExit(name string) bool {
	if strings.HasPrefix(name, "_ZN") && !strings.HasPrefix(name, "_ZNSt") && !strings.HasPrefix(name, "_ZN10__cxx") {
		return false // most of a C++ program
	}
	return (strings.HasPrefix(name, "_") || strings.HasSuffix(name, "longjmp")) && nameNeverReturns(name)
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
func (c *Code) returnsTo(call *Instruction) bool {
	if call.Use == isa.Destination { // the usual case, which needs no look at the function
		if f := c.Starting(call.Target); f != none && c.returns[f].Load() == mayReturn {
			return true
		}
	}
	budget := maxTailCalls
	return c.comesBack(call, func(f *Function) bool {
		known := &c.returns[f.Index]
		if known.Load() == 0 {
			verdict := uint32(cannotReturn)
			if c.hasWayBack(f, &budget) {
				verdict = mayReturn
			}
			known.Store(verdict)
		}
		return known.Load() == mayReturn
	})
}

// noteReturn spares hasWayBack decoding a function in which a graph's builder has seen a return.
func (c *Code) noteReturn(f *Function) {
	if known := &c.returns[f.Index]; known.Load() == 0 && !isRuntimeExit(f.Parts[0].Name) {
		known.Store(mayReturn)
	}
}

// comesBack judges a call or a tail call, and leaves the functions of this file to hasWayBack. The loader may bind
// a symbol to another file's function that does return, so its definition here counts only if the compiler agreed.
func (c *Code) comesBack(in *Instruction, hasWayBack func(*Function) bool) bool {
	callee := c.Callee(in)
	if callee.Function == nil {
		return callee.Import == "" || !nameNeverReturns(callee.Import)
	} else if hasWayBack(callee.Function) {
		return true
	}
	direct, _ := c.At(in.Target)
	return direct != callee.Function && !nameNeverReturns(callee.Function.Parts[0].Name) && !c.lastCallees()[callee.Function.Index]
}

// findLastCallees marks the functions that are called at the very end of some part.
func (c *Code) findLastCallees() []bool {
	const longestCall = 8
	found := make([]bool, len(c.Functions))
	step := c.Arch.Properties().Alignment
	for _, part := range c.parts {
		for size := step; size <= min(longestCall, part.Size()); size += step {
			c.scan(Range{part.End - size, part.End}, func(in *Instruction) bool {
				if in.Flow.IsCall() && in.End() == part.End {
					if f := c.Callee(in).Function; f != nil {
						found[f.Index] = true
					}
				}
				return false
			})
		}
	}
	return found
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
	}
	for i := range f.Parts {
		var last Instruction
		c.decodeRoughly(f.Parts[i].Range, func(run []Instruction) bool {
			for k := 0; k < len(run) && !found; k++ {
				if in := &run[k]; in.Flow >= isa.Jump {
					c.relocate(run[k : k+1])
					found = c.leadsBack(f, f.Parts[i].Range, in, budget)
				}
			}
			for k := len(run) - 1; k >= 0 && !found; k-- {
				if !run[k].Marks.Has(isa.Padding) || run[k].Flow == isa.Trap {
					c.relocate(run[k : k+1])
					last = run[k]
					break
				}
			}
			return !found
		})
		if found || len(f.Parts) == 1 && c.goesOn(&last, main, budget) {
			return !isRuntimeExit(main.Name)
		}
	}
	return false
}

func (c *Code) leadsBack(f *Function, part Range, in *Instruction, budget *int) bool {
	if in.Flow != isa.Jump && in.Flow != isa.Branch {
		return in.Flow != isa.Trap
	}
	return !part.Contains(in.Target) && c.comesBack(in, func(to *Function) bool { return to != f && c.hasWayBack(to, budget) })
}

// goesOn reports whether control passes the last instruction of a part.
func (c *Code) goesOn(last *Instruction, part *Part, budget *int) bool {
	if last.Flow.IsCall() {
		return c.mayCallAndGoOn(last, part) && c.comesBack(last, func(to *Function) bool { return c.hasWayBack(to, budget) })
	}
	return last.Flow.Continues()
}

// mayCallAndGoOn reports whether a call that ends a part looks like assembly which runs into the next function. A compiler
// also ends with a call that it knows better than we do, but has a frame then, or aligns what follows.
func (c *Code) mayCallAndGoOn(call *Instruction, part *Part) bool {
	if call.Flow != isa.Call || call.End() != part.End || c.Starting(part.End) == none || c.HasFrame(call.Address) != c.HasFrame(part.End) {
		return false
	}
	_, callee := c.At(call.Target)
	return callee != nil && callee.Origin != FromPLT && (c.FDE(call.Address) == nil || c.FDE(call.Address) == c.FDE(part.End) || !c.HasFrame(call.Address))
}
