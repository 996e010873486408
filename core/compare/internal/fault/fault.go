// Package fault holds the rules of the rewrite family, and the form in which the stages report a breach of one.
package fault

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
)

// Fault is a finding that may yet be withdrawn. Describing one is slow, and few are ever described.
type Fault struct {
	Rule     *finding.Rule
	Cause    string
	Describe func() finding.Place
}

func (f Fault) AddTo(out *finding.Collector) { out.Add(f.Rule, f.Cause, f.Describe) }

// InFunction is a fault with the index of the original's function that a rewriter must leave alone to avoid it.
type InFunction struct {
	Fault
	Function int
}

// The causes for which more than one stage leaves a function not verified.
const (
	ComputesWithAddress = "it computes with the address of code that has moved"
	LosesPrefix         = "data that precedes its code has stayed behind"
	EnteredFromGap      = "code that is in no function leads into it"
	NamedInside         = "an address inside it is used for something other than a jump"
	MayBeData           = "it has changed, and may be data that happens to decode as code"
)

// Doubt is the fault of a reference that is neither shown to be right nor to be wrong.
func Doubt(c *image.Files, r image.Reference, cause string) Fault {
	return Fault{NotVerified, cause, func() finding.Place {
		return c.PlaceOf(r, "has %s, where the original has %s", c.New.Describe(r.New), c.Old.Describe(r.Old))
	}}
}

// Unverified is the fault of a function that cannot be followed at an address of the output. The detail is made later, if at all.
func Unverified(c *image.Files, f *flow.Function, at uint64, cause string, detail func() string) Fault {
	return Fault{NotVerified, cause, func() finding.Place {
		place := c.New.Place(at, "%s", detail())
		place.Where = c.Code.Name(f) + ", at " + place.Where
		return place
	}}
}

// Misdirected is the fault of a reference that should have led to right, which may be image.Unknown.
func Misdirected(c *image.Files, rule *finding.Rule, r image.Reference, right uint64) Fault {
	entryFor := func(target uint64) int64 { return int64(target-r.Base) >> r.Scale }
	return Fault{rule, r.Kind.String(), func() finding.Place {
		found, wanted := "leads to "+c.New.Describe(r.New), "it should be the counterpart of"
		if r.Base != 0 {
			found = fmt.Sprintf("holds %#x, which %s", entryFor(r.New), found)
		} else if r.Size != 0 {
			found = "holds " + c.New.Describe(r.New)
		}
		switch rule {
		case StaleTarget:
			found += ", in the old copy, which still works"
		case GoneTarget:
			found += ", in the old copy, which is gone"
		}
		if right != image.Unknown && r.Base != 0 {
			wanted = fmt.Sprintf("it should hold %#x, for %s, the counterpart of", entryFor(right), c.New.Describe(right))
		} else if right != image.Unknown {
			wanted = "it should be " + c.New.Describe(right) + ", the counterpart of"
		}
		return c.PlaceOf(r, "%s; %s %s in the original", found, wanted, c.Old.Describe(r.Old))
	}}
}

// MissingPad is the fault of a reference for which Files.LosesPad holds.
func MissingPad(c *image.Files, r image.Reference) Fault {
	return Fault{LostPad, r.Kind.String(), func() finding.Place {
		return c.PlaceOf(r, "leads to %s, which does not start with the %s that %s has in the original",
			c.New.Describe(r.New), c.Machine.Properties().LandingPad, c.Old.Describe(r.Old))
	}}
}

// Contrast is the fault of two paired instructions that differ.
func Contrast(c *image.Files, rule *finding.Rule, cause string, old, now uint64) Fault {
	return Fault{rule, cause, func() finding.Place { return c.New.Place(now, "%s", c.Contrast(old, now)) }}
}

// Gather runs jobs on all threads, and returns their faults in the order of the jobs.
func Gather(c *image.Files, jobs []func() []InFunction) []InFunction {
	found := make([][]InFunction, len(jobs))
	c.New.Env.Each("", len(jobs), func(_, job int) { found[job] = jobs[job]() })
	return slices.Concat(found...)
}
