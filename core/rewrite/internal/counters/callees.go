package counters

import (
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
)

// callees is what a caller may assume of each function, by index in Code.Functions.
type callees struct {
	code    *flow.Code
	machine *machine
	// irregular means that a call may return never or twice: by exit, longjmp, fork or an exception.
	irregular []bool
	// sharesFlags marks hand-written functions that take or return something in the flags, against the ABI.
	sharesFlags []bool
	// indirectCalls is how many the file has.
	indirectCalls int
	forks
}

// survey is what one job of the search finds.
type survey struct {
	// calls holds a caller and a callee, for callers that are regular if their callees are.
	calls [][2]int32
	// takesFlags lists the functions that read the flags first, and givesFlags those after whose call they are read.
	takesFlags, givesFlags []int32
	// tailCalls holds a caller and a callee.
	tailCalls     [][2]int32
	indirectCalls int
}

func surveyCallees(code *flow.Code, m *machine) *callees {
	c := &callees{code, m, make([]bool, len(code.Functions)), make([]bool, len(code.Functions)), 0, newForks(code)}
	surveys := make([]survey, code.Jobs())
	code.File.Env.Each("finding calls that always return", len(surveys), func(_, job int) {
		for i := range code.Job(job) {
			c.scan(&code.Job(job)[i], &surveys[job])
		}
	})
	callers, tailCallers := make([][]int32, len(code.Functions)), map[int32][]int32{}
	for _, s := range surveys {
		c.indirectCalls += s.indirectCalls
		for _, call := range s.calls {
			callers[call[1]] = append(callers[call[1]], call[0])
		}
		for _, call := range s.tailCalls {
			tailCallers[call[1]] = append(tailCallers[call[1]], call[0])
		}
	}
	spread(c.irregular, func(f int32) []int32 { return callers[f] })
	spread(c.forking, func(f int32) []int32 { return tailCallers[f] })
	if slices.Contains(c.forking, true) && mayInstallFilter(code, m) {
		c.childrenShareLane = true
		clear(c.forking)
	}
	c.findSharedFlags(surveys, tailCallers)
	return c
}

func (c *callees) findSharedFlags(surveys []survey, tailCallers map[int32][]int32) {
	takes := make([]bool, len(c.sharesFlags))
	for _, s := range surveys {
		for _, f := range s.takesFlags {
			takes[f] = true
		}
		// What follows a call that does not return is reached from elsewhere, with flags of its own.
		for _, f := range s.givesFlags {
			c.sharesFlags[f] = !c.irregular[f]
		}
	}
	spread(takes, func(f int32) []int32 { return tailCallers[f] })
	spread(c.sharesFlags, func(f int32) (called []int32) {
		for _, callee := range c.code.Callees(&c.code.Functions[f]) {
			if callee.Function != nil {
				called = append(called, int32(callee.Function.Index))
			}
		}
		return called
	})
	for f := range takes {
		c.sharesFlags[f] = c.sharesFlags[f] || takes[f]
	}
}

// spread marks all the functions that the marked ones lead to.
func spread(marked []bool, next func(int32) []int32) {
	var pending []int32
	for f, is := range marked {
		if is {
			pending = append(pending, int32(f))
		}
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
	if c.forking[f.Index] = isFork(f.Parts[0].Name); f.Parts[0].Origin == flow.FromPLT {
		c.irregular[f.Index] = !alwaysReturns(f.Parts[0].Name)
		return
	}
	irregular, firstCall := false, len(s.calls)
	var last flow.Instruction
	for p, part := range f.Parts {
		// flagsOf is the function whose flags, as it was entered or as it returned, are still unchanged.
		flagsOf := f.Index
		if p > 0 {
			flagsOf = none
		}
		if len(c.slots) > 0 { // an address may take two instructions
			c.code.Arch.(isa.Evaluator).Addresses(c.code.Bytes(part.Range), part.Start, func(address uint64) { c.noteSlot(f, address) })
		}
		text := c.code.Bytes(part.Range)
		c.code.Decode(part.Range, func(run []flow.Instruction) bool {
			for i := range run {
				in := &run[i]
				if flagsOf != none && c.machine.flags != nil {
					flagsOf = s.followFlags(flagsOf, f.Index, c.machine.flags(text[in.Address-part.Start:]), in.Flow)
				}
				if in.Flow == isa.Call {
					flagsOf = c.code.Starting(in.Target)
				} else if in.Use != isa.NoField {
					c.follow(f, &part, in, s)
				}
				if in.Flow == isa.IndirectCall {
					s.indirectCalls++
				}
				irregular = irregular || !c.isRegular(f, in, text[in.Address-part.Start:], s)
			}
			last = run[len(run)-1]
			return true
		})
		// What runs on into the next function, or past a call that is known not to return, is not followed.
		irregular = irregular || last.Flow.Continues() && !last.Marks.Has(isa.Padding)
	}
	if c.irregular[f.Index] = irregular; irregular {
		s.calls = s.calls[:firstCall]
	}
}

// followFlags notes whether an instruction in a function reads another's flags, and returns that one if it leaves them.
func (s *survey) followFlags(of, in int, use isa.Need, then isa.Flow) int {
	switch {
	case use == isa.Reads && of == in:
		s.takesFlags = append(s.takesFlags, int32(of))
	case use == isa.Reads:
		s.givesFlags = append(s.givesFlags, int32(of))
	case use == isa.Ignores && then == isa.Next:
		return of
	}
	return none
}

// follow notes where the field of an instruction other than a call leads.
func (c *callees) follow(f *flow.Function, part *flow.Part, in *flow.Instruction, s *survey) {
	switch {
	case in.Use != isa.Destination:
		c.noteSlot(f, in.Target)
	case !part.Contains(in.Target):
		if callee, _ := c.code.At(in.Target); callee != nil && callee != f {
			s.tailCalls = append(s.tailCalls, [2]int32{int32(f.Index), int32(callee.Index)})
		}
	}
}

// isRegular reports whether control stays in a function or comes back to it, provided that what it calls directly does.
func (c *callees) isRegular(f *flow.Function, in *flow.Instruction, code []byte, s *survey) bool {
	switch {
	case in.Flow == isa.Next:
		return in.Len != c.machine.systemCallSize || !c.machine.isSystemCall(code[:in.Len])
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
	f := c.code.Starting(call.Target)
	return f != none && !c.irregular[f]
}

// getsFlags reports whether a call or a jump leads to a function that shares them, or to other code than an entry, where no ABI holds.
func (c *callees) getsFlags(in *flow.Instruction) bool {
	if in.Use != isa.Destination {
		return false
	} else if f := c.code.Starting(in.Target); f != none {
		return c.sharesFlags[f]
	}
	return !c.code.IsVacant(in.Target)
}
