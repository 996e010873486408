// Package coderules checks where code and pointers to code lead, and holds the CFI against the stack and the signing of return addresses.
package coderules

import (
	"github.com/elfwright/elfwright/core/check/internal/divide"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
)

// checker examines one function at a time, on one thread.
type checker struct {
	*finding.Collector
	code    *flow.Code
	builder *flow.Builder
	graph   *flow.Graph
	signing signing
	stack   stack
	// entries holds some addresses at which functions start. Most calls go to a few.
	entries [512]uint64

	tally
}

// tally is what the rules learn from single functions for the whole file.
type tally struct {
	// Arrivals are the branches that lead into the middle of other functions.
	Arrivals               []innerReference
	Tables, Signed, Stacks int
}

// Check builds every function's graph and examines it.
func Check(p *program.Program, c *finding.Collector) {
	if p.ELF.IsDebugFile() || p.CodeSections() == 0 {
		return
	}
	if err := p.CanDecode(); err != nil {
		c.AddMany(noDecoder, "", p.CodeSections(), func() finding.Place { return finding.Place{Where: "the code", Detail: err.Error()} })
		return
	}
	code, needsPads, canSign := p.Code(), p.ClaimsLandingPads(), p.Registers().SignsReturns
	checkers := make([]checker, p.Env.Workers())
	tallies := divide.Each(p, c, "checking code", code.Jobs(), func(worker, job int, c *finding.Collector) tally {
		k := &checkers[worker]
		if k.Collector, k.code = c, code; k.builder == nil {
			k.builder = code.NewBuilder()
			k.stack.init(code)
		}
		k.tally = tally{}
		functions := code.Job(job)
		for i := range functions {
			k.examine(&functions[i], needsPads, canSign)
		}
		return k.tally
	})
	whole := checker{Collector: c, code: code, builder: code.NewBuilder()}
	for _, t := range tallies {
		whole.Arrivals = append(whole.Arrivals, t.Arrivals...)
		whole.Tables, whole.Signed, whole.Stacks = whole.Tables+t.Tables, whole.Signed+t.Signed, whole.Stacks+t.Stacks
	}
	whole.checkInnerReferences()
	whole.checkInitialisers()
	if needsPads {
		whole.checkEntryPads(p.Relocations())
	}
	if len(code.Functions) > 0 {
		c.Examined("code", finding.Count(len(code.Functions), "function")+" with "+finding.Count(whole.Tables, "jump table"))
	}
	if whole.Stacks > 0 {
		c.Examined("unwind", "the stack at the calls of "+finding.Count(whole.Stacks, "function"))
	}
	if whole.Signed > 0 {
		c.Examined("unwind", "the signing of "+finding.Count(whole.Signed, "function"))
	}
}

func (k *checker) examine(f *flow.Function, needsPads, canSign bool) {
	k.graph = k.builder.Build(f)
	k.Tables += len(k.graph.Tables)
	k.checkDoubts()
	if isGuessed(f) {
		return
	}
	k.checkOutgoingBranches()
	k.checkStack()
	if needsPads {
		k.checkInnerPads()
	}
	if canSign {
		k.checkSigning()
	}
}

// isGuessed reports whether a function could be data that happens to decode. No error is reported on the evidence of such a function.
func isGuessed(f *flow.Function) bool {
	return f.Parts[0].Origin >= flow.FromCall
}

// report records a fault at an address.
func (k *checker) report(rule *finding.Rule, cause string, at uint64, detail func() string) {
	k.Add(rule, cause, func() finding.Place {
		place := finding.Place{Where: k.describe(at), Detail: detail(), Link: finding.Link{Address: k.code.File.Address(at).String()}}
		if f, _ := k.code.At(at); f != nil {
			place.Link.Function = k.code.Name(f)
		}
		return place
	})
}

// describe gives an address both ways, as in "main+0x10 (0x1150)".
func (k *checker) describe(address uint64) string {
	name, number := k.code.Describe(address), k.code.File.Address(address).String()
	if name == number {
		return name
	}
	return name + " (" + number + ")"
}
