package flow

import (
	"slices"

	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/isa"
)

// Callee is where a call or a tail call goes. It is empty if that is not known.
type Callee struct {
	// Function is set for code in this file. A PLT entry stands for a function only if the file does not define that.
	Function *Function
	// Import names a symbol that another file defines, reached through the GOT or by an object's relocation.
	Import string
}

// Callee returns where a branch or a call leads: directly, through a constant slot, or by its relocation.
func (c *Code) Callee(in *Instruction) Callee {
	target := in.Target
	switch {
	case in.Use == isa.NoField:
		return Callee{}
	case target == 0 && c.File.IsObject():
		r, ok := c.relocationOf(in)
		if !ok {
			return Callee{}
		} else if target, ok = r.Target(); !ok {
			return Callee{Import: r.SymbolName()}
		}
	case in.Use == isa.Memory && !c.IsConstant(target):
		return Callee{}
	case in.Use == isa.Memory:
		p := c.pointer(target)
		if target = p.Address; target == 0 {
			return Callee{Import: p.Name}
		}
	}
	f, part := c.At(target)
	if f != nil && part.Origin == FromPLT && c.stubTargets[part.Start] != 0 {
		if defined, _ := c.At(c.stubTargets[part.Start]); defined != nil {
			f = defined
		}
	}
	return Callee{Function: f}
}

// Callees returns what a function calls or tail-calls directly, each once, in the order of its code.
func (c *Code) Callees(f *Function) (callees []Callee) {
	seen := map[Callee]bool{}
	c.eachCall(f, func(callee Callee) {
		if !seen[callee] {
			seen[callee], callees = true, append(callees, callee)
		}
	})
	return callees
}

func (c *Code) eachCall(f *Function, yield func(Callee)) {
	if c.Arch == nil || f.Parts[0].Origin == FromPLT {
		return
	}
	for _, part := range f.Parts {
		c.scan(part.Range, func(in *Instruction) bool {
			if in.Flow == isa.Next || in.Use == isa.NoField || !in.Flow.IsCall() && part.Contains(in.Target) {
				return true
			}
			if callee := c.Callee(in); callee != (Callee{}) && (callee.Function != f || in.Flow.IsCall()) {
				yield(callee)
			}
			return true
		})
	}
}

// callGraph has one pair for each caller of each function, in the order of the callees.
type callGraph struct {
	callees []uint64
	callers []uint32
}

// Callers returns the functions that call one, in address order. The first use decodes the whole file.
func (c *Code) Callers(f *Function) (callers []*Function) {
	g := c.calls()
	for i, _ := slices.BinarySearch(g.callees, uint64(f.Index)); i < len(g.callees) && g.callees[i] == uint64(f.Index); i++ {
		callers = append(callers, &c.Functions[g.callers[i]])
	}
	return callers
}

func (c *Code) findCalls() *callGraph {
	found := make([]callGraph, c.Jobs())
	c.File.Env.Each("finding calls", len(found), func(_, job int) {
		g := &found[job]
		for _, f := range c.Job(job) {
			first := len(g.callees)
			c.eachCall(&c.Functions[f.Index], func(callee Callee) {
				if callee.Function != nil {
					g.callees = append(g.callees, uint64(callee.Function.Index))
				}
			})
			slices.Sort(g.callees[first:])
			g.callees = g.callees[:first+len(slices.Compact(g.callees[first:]))]
			for len(g.callers) < len(g.callees) {
				g.callers = append(g.callers, uint32(f.Index))
			}
		}
	})
	all := &callGraph{}
	for _, g := range found {
		c.File.Env.Budget.Need("listing the calls", 12*uint64(len(g.callers)))
		all.callees, all.callers = append(all.callees, g.callees...), append(all.callers, g.callers...)
	}
	radix.Sort(all.callees, all.callers)
	return all
}

// Jobs is the number of jobs into which a pass over all functions is cut.
func (c *Code) Jobs() int { return (len(c.Functions) + functionsPerJob - 1) / functionsPerJob }

// Job returns the functions of one job.
func (c *Code) Job(job int) []Function {
	return c.Functions[job*functionsPerJob : min((job+1)*functionsPerJob, len(c.Functions))]
}
