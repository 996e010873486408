package view

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/optimize"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// OptimizeRequest asks for a copy of a program whose code is laid out by profiles.
type OptimizeRequest struct {
	Profiles          []program.InputNumber `json:"profiles" name:"profile" required:"" sep:"none" placeholder:"PATH" help:"A counter file, .fdata or perf.data. Several are added up."`
	MoreProfiles      []program.InputNumber `json:"-" arg:"" optional:"" name:"more-profiles" sep:"none" help:"Further profiles, as in --profile run.*.fdata."`
	Skip              []string              `json:"skip,omitempty" sep:"none" placeholder:"REGEXP" help:"Leave the functions whose whole name, as the file spells it, matches."`
	KeepBlockOrder    bool                  `json:"keepBlockOrder,omitempty" help:"Do not reorder blocks."`
	KeepFunctionOrder bool                  `json:"keepFunctionOrder,omitempty" help:"Do not reorder functions."`
	NoSplit           bool                  `json:"noSplit,omitempty" help:"Keep the blocks that never ran with their function."`
}

// Optimized is that copy, and the report on it.
type Optimized struct {
	Rewritten
	// Weight estimates the instructions that the profiles ran, and MovedWeight those in the functions that were moved.
	Weight      uint64     `json:"weight"`
	MovedWeight uint64     `json:"movedWeight"`
	Before      LayoutCost `json:"before"`
	After       LayoutCost `json:"after"`
	HotCode     HotCode    `json:"hotCode"`
}

// LayoutCost measures a layout by the profiles.
type LayoutCost struct {
	// TakenBranches counts the jumps and branches within functions that do not go to the next block.
	TakenBranches uint64 `json:"takenBranches"`
	// HotBytes is the size of the functions that ran or, once they are split, of their hot fragments. They lie in HotPages of 4 KiB.
	HotBytes uint64 `json:"hotBytes"`
	HotPages uint64 `json:"hotPages"`
}

// Optimize makes the copy.
func Optimize(p *program.Program, request *OptimizeRequest) (_ *Optimized, err error) {
	defer work.Catch(&err)()
	skip, err := wholeNames(request.Skip)
	if err != nil {
		return nil, err
	}
	result, err := optimize.Program(p, func() (*profile.Counts, error) {
		return readCounts(p, append(request.Profiles, request.MoreProfiles...))
	},
		optimize.Options{Skip: skip, KeepBlockOrder: request.KeepBlockOrder, KeepFunctionOrder: request.KeepFunctionOrder, NoSplit: request.NoSplit})
	if err != nil {
		return nil, err
	}
	weight := func(function int) uint64 { return result.Counts.Functions[function].Weight }
	o := &Optimized{Rewritten: describeRewrite(p, result.Result, weight), Before: LayoutCost(result.Before), After: LayoutCost(result.After)}
	o.HotCode = drawHotCode(p, result)
	for _, moved := range result.Moved {
		o.MovedWeight += weight(moved.Function)
	}
	o.Weight = o.MovedWeight
	for _, left := range o.Left {
		o.Weight += left.Weight
	}
	o.noteAll(result.Counts.Notes)
	o.Notef("moved %d of the %s that ran, with %s%% of the profile's weight", len(o.Moved), finding.Count(len(o.Moved)+len(o.Left), "function"), percent(o.MovedWeight, o.Weight))
	o.Notef("taken branches: %d before, %d after", o.Before.TakenBranches, o.After.TakenBranches)
	o.Notef("hot code: %d bytes in %s before, %d bytes in %s after", o.Before.HotBytes, finding.Count(int(o.Before.HotPages), "page"), o.After.HotBytes, finding.Count(int(o.After.HotPages), "page"))
	o.noteAll(result.Notes)
	o.noteLeft()
	return o, nil
}

// percent rounds down, so that only the whole is 100.
func percent(part, whole uint64) string {
	high, low := bits.Mul64(min(part, whole), 10000)
	hundredths, _ := bits.Div64(high, low, max(whole, 1))
	return fmt.Sprintf("%d.%02d", hundredths/100, hundredths%100)
}

func readCounts(p *program.Program, inputs []program.InputNumber) (*profile.Counts, error) {
	if len(inputs) == 0 {
		return nil, errors.New("name at least one profile")
	}
	target := &profile.Target{Name: p.Name, Code: p.Code()}
	var profiles []*profile.Profile
	for _, number := range inputs {
		in, err := p.NumberedInput(number)
		if err != nil {
			return nil, err
		}
		read, err := profile.Read(in.Name, in.Source, target)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, read)
	}
	return profile.Match(target, profiles...)
}
