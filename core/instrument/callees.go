package instrument

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/isa/x86"
)

// callees is what a caller may assume of each function, by index in Code.Functions.
type callees struct {
	code    *flow.Code
	machine *machine
	// irregular means that a call may return never or twice: by exit, longjmp, fork or an exception.
	irregular []bool
	// sharesFlags marks hand-written functions that take or return something in the flags, against the ABI.
	sharesFlags []bool
}

// survey is what one job of the search finds.
type survey struct {
	// calls holds a caller and a callee, for callers that are regular if their callees are.
	calls       [][2]int32
	sharesFlags []int32
}

func surveyCallees(code *flow.Code, m *machine) *callees {
	c := &callees{code, m, make([]bool, len(code.Functions)), make([]bool, len(code.Functions))}
	surveys := make([]survey, code.Jobs())
	code.File.Env.Each("finding calls that always return", len(surveys), func(_, job int) {
		for i := range code.Job(job) {
			c.scan(&code.Job(job)[i], &surveys[job])
		}
	})
	callers := make([][]int32, len(code.Functions))
	var irregular, sharing []int32
	for _, s := range surveys {
		sharing = append(sharing, s.sharesFlags...)
		for _, call := range s.calls {
			callers[call[1]] = append(callers[call[1]], call[0])
		}
	}
	for i, is := range c.irregular {
		if is {
			irregular = append(irregular, int32(i))
		}
	}
	spread(c.irregular, irregular, func(f int32) []int32 { return callers[f] })
	spread(c.sharesFlags, sharing, func(f int32) (called []int32) {
		for _, callee := range code.Callees(&code.Functions[f]) {
			if callee.Function != nil {
				called = append(called, int32(callee.Function.Index))
			}
		}
		return called
	})
	return c
}

// spread marks some functions, and all that they lead to.
func spread(marked []bool, pending []int32, next func(int32) []int32) {
	for _, f := range pending {
		marked[f] = true
	}
	for len(pending) > 0 {
		f := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for _, other := range next(f) {
			if !marked[other] {
				marked[other], pending = true, append(pending, other)
			}
		}
	}
}

// scan decodes a function from end to end, which is much quicker than building its graph.
func (c *callees) scan(f *flow.Function, s *survey) {
	if f.Parts[0].Origin == flow.FromPLT {
		c.irregular[f.Index] = !alwaysReturns(f.Parts[0].Name)
		return
	}
	irregular, firstCall := false, len(s.calls)
	var in flow.Instruction
	for p, part := range f.Parts {
		// flagsOf is the function whose flags, as it was entered or as it returned, are still unchanged.
		flagsOf := f
		if p > 0 {
			flagsOf = nil
		}
		in.Address = part.Start
		for code := c.code.Bytes(part.Range); len(code) > 0 && (!irregular || c.machine.flags != nil); code, in.Address = code[in.Len:], in.End() {
			in.Instruction = c.code.Arch.Decode(code, in.Address)
			if flagsOf != nil && c.machine.flags != nil {
				if use := c.machine.flags(code); use == x86.ReadsFlags {
					s.sharesFlags, flagsOf = append(s.sharesFlags, int32(flagsOf.Index)), nil
				} else if use == x86.SetsFlags || in.Flow != isa.Next {
					flagsOf = nil
				}
			}
			if in.Flow == isa.Call {
				flagsOf, _ = c.code.At(in.Target)
			}
			irregular = irregular || !c.isRegular(f, &in, code[:in.Len], s)
		}
		// What runs on into the next function, or past a call that is known not to return, is not followed.
		irregular = irregular || in.Flow.Continues() && !in.Marks.Has(isa.Padding)
	}
	if c.irregular[f.Index] = irregular; irregular {
		s.calls = s.calls[:firstCall]
	}
}

// isRegular reports whether control stays in a function or comes back to it, provided that what it calls directly does.
func (c *callees) isRegular(f *flow.Function, in *flow.Instruction, code []byte, s *survey) bool {
	switch {
	case in.Flow == isa.Next:
		return !c.machine.entersKernel(code)
	case in.Flow == isa.Return:
		return !in.Marks.Has(isa.OtherRegister)
	case in.Use != isa.Destination:
		return in.Flow == isa.Trap && in.Marks.Has(isa.Padding)
	case !in.Flow.IsCall() && f.Parts[0].Contains(in.Target):
		return true
	}
	callee, _ := c.code.At(in.Target)
	if callee != nil && callee != f {
		s.calls = append(s.calls, [2]int32{int32(f.Index), int32(callee.Index)})
	}
	return callee != nil && (callee == f || in.Target == callee.Entry())
}

// alwaysReturns knows functions of the C library that call nothing back, and are no cancellation points.
func alwaysReturns(stub string) bool {
	switch strings.TrimSuffix(stub, "@plt") {
	case "memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr", "memrchr", "strlen", "strnlen", "strcmp", "strncmp", "strchr",
		"strrchr", "strstr", "strcpy", "strncpy", "wcslen", "wmemcmp", "__errno_location", "__ctype_b_loc", "__tls_get_addr":
		return true
	}
	return false
}

// returnsOnce reports whether control goes on from a call exactly as often as the call is made.
func (c *callees) returnsOnce(call *flow.Instruction) bool {
	if call.Flow != isa.Call {
		return false
	}
	f, _ := c.code.At(call.Target)
	return f != nil && f.Entry() == call.Target && !c.irregular[f.Index]
}

// getsFlags reports whether a call or a jump leads to a function that shares them.
func (c *callees) getsFlags(in *flow.Instruction) bool {
	f, _ := c.code.At(in.Target)
	return in.Use == isa.Destination && f != nil && c.sharesFlags[f.Index]
}

// forks reports whether a call may return in a new process with memory of its own.
func (c *callees) forks(call *flow.Instruction) bool {
	callee := c.code.Callee(call)
	name := callee.Import
	if callee.Function != nil {
		name = callee.Function.Parts[0].Name
	}
	if len(name) > len("__libc_fork@@GLIBC_2.2.5") {
		return false
	}
	name, _, _ = strings.Cut(name, "@")
	return slices.Contains([]string{"fork", "__fork", "__libc_fork", "_Fork", "forkpty", "daemon"}, name)
}
