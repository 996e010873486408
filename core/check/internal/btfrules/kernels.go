package btfrules

import (
	"fmt"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/internal/btf/object"
	"github.com/elfwright/elfwright/core/internal/btf/relo"
	"github.com/elfwright/elfwright/core/program"
)

// CheckFit reports what keeps a BPF object from loading on each of some kernels. The kernel is the cause of each finding.
func CheckFit(o *object.Object, kernels []program.Kernel, c *finding.Collector) {
	for i, k := range kernels {
		fit := o.Fit(k.Kernel)
		report := func(rule *finding.Rule, exposure object.Exposure, address uint64, what, reason string) {
			switch exposure {
			case object.Guarded:
				return
			case object.Uncertain:
				rule = uncertainGuard
			case object.Avoidable:
				rule = upToLoader
			}
			c.Add(rule, k.Name, func() finding.Place { return placeInCode(o, address, what, reason) })
		}
		for j, result := range fit.Results {
			if a := &o.Accesses[j]; result.Status >= relo.Poisoned {
				report(badAccess, result.Exposure, a.Address, a.String(), result.Reason)
			}
		}
		for _, lack := range fit.Externs {
			report(missingExtern, lack.Exposure, lack.Address, lack.Name, lack.Reason)
		}
		for _, lack := range fit.Targets {
			report(missingTarget, lack.Exposure, lack.Address, o.FunctionAt(lack.Address).Section.Label, lack.Reason)
		}
		for j := 0; i == 0 && j < len(fit.Unchecked); j++ {
			c.Addf(otherTarget, "", fit.Unchecked[j].Name, "BTF does not describe the target of %s", fit.Unchecked[j].Section.Label)
		}
	}
	c.Examined(Family, "loading on "+finding.Count(len(kernels), "kernel")+", apart from the verifier's safety checks")
}

func placeInCode(o *object.Object, address uint64, what, reason string) finding.Place {
	f := o.FunctionAt(address)
	if f == nil {
		return finding.Place{Where: what, Detail: reason}
	}
	place := finding.Place{Where: o.File.Describe(address), Detail: what + ": " + reason}
	place.Link = finding.Link{Address: o.File.Address(address).String(), Function: f.Name}
	if line, ok := o.LineAt(address); ok && line.Number != 0 {
		place.Where += fmt.Sprintf(" (%s:%d)", line.File, line.Number)
	}
	return place
}
