// Package noreturn decides whether a call may return. Its input is a functions.Index. It judges a function of another
// file by its name, and one of this file by decoding it, once. When in doubt, a call returns.
package noreturn

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/work"
)

// neverReturn lists, in order, what the C and C++ runtimes and the kernel declare not to return.
var neverReturn = []string{
	"_Exit", "_Unwind_Resume", "_ZN10__cxxabiv111__terminateEPFvvE", "_ZSt10unexpectedv",
	"_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE", "_ZSt21__glibcxx_assert_failPKciS0_S0_", "_ZSt9terminatev",
	"__assert", "__assert_fail", "__assert_perror_fail", "__chk_fail", "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_terminate",
	"__cxa_call_unexpected", "__cxa_deleted_virtual", "__cxa_pure_virtual", "__cxa_rethrow", "__cxa_throw",
	"__cxa_throw_bad_array_new_length", "__fortify_fail", "__libc_fatal", "__libc_start_main", "__longjmp_chk",
	"__pthread_unwind_next", "__stack_chk_fail", "__stack_chk_fail_local", "_exit", "_longjmp", "abort", "err", "errx", "exit",
	"fortify_panic", "longjmp", "pthread_exit", "quick_exit", "siglongjmp", "thrd_exit", "verr", "verrx",
}

func nameNeverReturns(name string) bool {
	name, _, _ = strings.Cut(name, "@")
	if _, listed := slices.BinarySearch(neverReturn, name); listed {
		return true
	}
	// std::__throw_length_error and the like, in libstdc++ and libc++
	return (strings.HasPrefix(name, "_ZSt") || strings.HasPrefix(name, "_ZNSt3__1")) &&
		strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(name[4:], "t3__1"), "0123456789"), "__throw_")
}

// isRuntimeExit is nameNeverReturns for a function of this file, such as longjmp, whose code ends in what looks like
// a return or an indirect jump. Only reserved names count, since a program may have an "err" of its own.
func isRuntimeExit(name string) bool {
	if strings.HasPrefix(name, "_ZN") && !strings.HasPrefix(name, "_ZNSt") && !strings.HasPrefix(name, "_ZN10__cxx") {
		return false // a quick answer for most of a C++ program
	}
	return (strings.HasPrefix(name, "_") || strings.HasSuffix(name, "longjmp")) && nameNeverReturns(name)
}

// The values of Analysis.verdicts.
const (
	undecided = iota
	mayReturn
	cannotReturn
)

// maxTailCalls bounds the search through tail calls. Past it a function is taken to return.
const maxTailCalls = 16

// Analysis is safe for use by several threads.
type Analysis struct {
	index    *functions.Index
	image    *memory.Image
	verdicts []atomic.Uint32
	// calledLast marks the functions that some part ends by calling, which shows that the compiler knew them not to return.
	calledLast func() []bool
}

// New decodes nothing yet.
func New(index *functions.Index) *Analysis {
	a := &Analysis{index: index, image: index.Image, verdicts: make([]atomic.Uint32, len(index.Functions))}
	a.calledLast = work.Once(a.findCalledLast)
	return a
}

// MayReturn reports whether a call may return.
func (a *Analysis) MayReturn(call *isa.Located) bool {
	if call.Use == isa.Destination { // the usual case, which does not read the Function
		if f := a.index.Starting(call.Target); f >= 0 && a.verdicts[f].Load() == mayReturn {
			return true
		}
	}
	budget := maxTailCalls
	return a.calleeReturns(call, func(f *functions.Function) bool {
		known := &a.verdicts[f.Index]
		if known.Load() == undecided {
			verdict := uint32(cannotReturn)
			if a.functionReturns(f, &budget) {
				verdict = mayReturn
			}
			known.Store(verdict)
		}
		return known.Load() == mayReturn
	})
}

// NoteReturn records that the caller has seen a return instruction in a function, which saves decoding it again.
func (a *Analysis) NoteReturn(f *functions.Function) {
	if known := &a.verdicts[f.Index]; known.Load() == undecided && !isRuntimeExit(f.Parts[0].Name) {
		known.Store(mayReturn)
	}
}

// calleeReturns judges a call or a tail call, and asks returns about a function of this file. If the call goes through
// the PLT or the GOT, the loader may bind it to another file's function that does return. So the definition here
// counts only if the function's name or the compiler agrees with it.
func (a *Analysis) calleeReturns(in *isa.Located, returns func(*functions.Function) bool) bool {
	callee := a.index.Callee(in)
	if callee.Function == nil {
		return callee.Import == "" || !nameNeverReturns(callee.Import)
	} else if returns(callee.Function) {
		return true
	}
	direct, _ := a.index.At(in.Target)
	return direct != callee.Function && !nameNeverReturns(callee.Function.Parts[0].Name) && !a.calledLast()[callee.Function.Index]
}

func (a *Analysis) findCalledLast() []bool {
	const longestCall = 8
	found := make([]bool, len(a.index.Functions))
	step := a.image.Arch.Properties().Alignment
	for _, part := range a.index.Parts {
		for size := step; size <= min(longestCall, part.Size()); size += step {
			a.image.Scan(memory.Between(part.End-size, part.End), func(in *isa.Located) bool {
				if in.Flow.IsCall() && in.End() == part.End {
					if f := a.index.Callee(in).Function; f != nil {
						found[f.Index] = true
					}
				}
				return false
			})
		}
	}
	return found
}

// functionReturns looks for a return, a tail call that returns, or a fall-through past the end. It need not follow
// ordinary calls, because a compiler removes whatever follows a call that it knows not to return.
func (a *Analysis) functionReturns(f *functions.Function, budget *int) (found bool) {
	main := &f.Parts[0]
	switch *budget--; {
	case main.Origin == functions.FromPLT:
		return !nameNeverReturns(main.Name)
	case *budget < 0:
		return true
	}
	for i := range f.Parts {
		var last isa.Located
		a.image.DecodeWithoutTargets(f.Parts[i].Range, func(batch []isa.Located) bool {
			for k := 0; k < len(batch) && !found; k++ {
				if in := &batch[k]; in.Flow >= isa.Jump {
					a.image.SetTargets(batch[k : k+1])
					found = a.mayLeadToCaller(f, f.Parts[i].Range, in, budget)
				}
			}
			for k := len(batch) - 1; k >= 0 && !found; k-- {
				if !batch[k].Marks.Has(isa.Padding) || batch[k].Flow == isa.Trap {
					a.image.SetTargets(batch[k : k+1])
					last = batch[k]
					break
				}
			}
			return !found
		})
		if found || len(f.Parts) == 1 && a.fallsOffEnd(&last, main, budget) {
			return !isRuntimeExit(main.Name)
		}
	}
	return false
}

// mayLeadToCaller judges an instruction that is neither a call nor a plain fall-through.
func (a *Analysis) mayLeadToCaller(f *functions.Function, part memory.Range, in *isa.Located, budget *int) bool {
	if in.Flow != isa.Jump && in.Flow != isa.Branch {
		return in.Flow != isa.Trap
	}
	return !part.Contains(in.Target) &&
		a.calleeReturns(in, func(to *functions.Function) bool { return to != f && a.functionReturns(to, budget) })
}

// fallsOffEnd reports whether control passes the last instruction of a part.
func (a *Analysis) fallsOffEnd(last *isa.Located, part *functions.Part, budget *int) bool {
	if last.Flow.IsCall() {
		return a.looksHandWritten(last, part) &&
			a.calleeReturns(last, func(to *functions.Function) bool { return a.functionReturns(to, budget) })
	}
	return last.Flow.Continues()
}

// ReturnsIntoNextFunction reports whether a call at the very end of a part returns, and so runs into the function that follows.
func (a *Analysis) ReturnsIntoNextFunction(call *isa.Located) bool {
	_, part := a.index.At(call.Address)
	return a.looksHandWritten(call, part) && a.MayReturn(call)
}

// looksHandWritten reports whether a call that ends a part looks like assembly which is meant to run into the next function.
// A compiler also ends a function with a call, when it knows that the callee does not return. But then it has a frame
// that the next function does not share, or padding follows.
func (a *Analysis) looksHandWritten(call *isa.Located, part *functions.Part) bool {
	m := a.image
	isBeforeFunction := call.Flow == isa.Call && call.End() == part.End && a.index.Starting(part.End) >= 0
	if !isBeforeFunction || m.HasFrame(call.Address) != m.HasFrame(part.End) {
		return false
	}
	if _, callee := a.index.At(call.Target); callee == nil || callee.Origin == functions.FromPLT {
		return false
	}
	return m.FDE(call.Address) == nil || m.FDE(call.Address) == m.FDE(part.End) || !m.HasFrame(call.Address)
}
