package view

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// btfCheck is the part of a check that needs kernels, which are read once for all the files.
type btfCheck struct {
	check.BTFInputs
	// hasModule and hasObject record that some file had a use for the base, and for the kernels.
	hasModule, hasObject atomic.Bool
}

func (request *CheckRequest) openBTFInputs(b *program.Bundle, families []string, budget *work.Budget) (c *btfCheck, err error) {
	env := b.Env
	env.Budget, env.Meter = budget, new(work.Meter)
	c = new(btfCheck)
	if !slices.Contains(families, check.BTFFamily) && (request.Base != 0 || len(request.Kernel) > 0) {
		return c, fmt.Errorf("a base or a kernel is for the btf family, which %s leaves out", env.Host.Option("only"))
	} else if request.Base != 0 {
		if c.Base, err = b.Surroundings().OpenBase(request.Base, env); err != nil {
			return c, err
		}
	}
	c.Kernels, err = b.Surroundings().OpenKernels(request.Kernel, env)
	return c, err
}

func (c *btfCheck) run(p *program.Program, into *finding.Collector) {
	if c.Base == nil && len(c.Kernels) == 0 {
		return
	}
	if c.Run(p, into); p.IsModuleBTF() {
		c.hasModule.Store(true)
	} else if p.BPFObject() != nil {
		c.hasObject.Store(true)
	}
}

// finish refuses a check that has made no use of what it was given, since its silence would pass for a verdict.
func (c *btfCheck) finish(b *program.Bundle, reply *Check) error {
	switch {
	case c.Base != nil && !c.hasModule.Load():
		return fmt.Errorf("%s is for a module's split BTF, and there is none", b.Env.Host.FileOption("base"))
	case len(c.Kernels) > 0 && !c.hasObject.Load():
		return errNotBPF
	}
	if p, err := b.Program(); err == nil && len(c.Kernels) > 0 && reply.Files == 0 {
		reply.Accesses = tabulateAccesses(p.BPFObject(), c.Kernels)
	}
	return nil
}
