package check

import (
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/check/internal/btfrules"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// BTFFamily is the family whose rules can take further files.
const BTFFamily = btfrules.Family

// BTFInputs are those files. Base is for modules, and Kernels for BPF objects. Both are optional.
type BTFInputs struct {
	Base    *btf.Table
	Kernels []program.Kernel
}

// Without returns the families that are left for the package's Run. With a base, BTFInputs.Run takes over the whole btf family.
func (in *BTFInputs) Without(families []string) []string {
	return slices.DeleteFunc(slices.Clone(families), func(f string) bool { return f == BTFFamily && in.Base != nil })
}

// Run applies the rules that use the inputs.
func (in *BTFInputs) Run(p *program.Program, c *finding.Collector) {
	if in.Base != nil {
		btfrules.CheckOn(p, in.Base, c)
	}
	if o := p.BPFObject(); o != nil && len(in.Kernels) > 0 {
		btfrules.CheckFit(o, in.Kernels, c)
	}
}
