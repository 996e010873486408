package rewrite

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/hugepages"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/passes"
	"github.com/elfwright/elfwright/core/work"
)

// OptimizeOptions turn parts of the optimisation off.
type OptimizeOptions struct {
	Options
	KeepBlockOrder, KeepFunctionOrder, NoSplit, KeepPLTCalls bool
	// HugePages makes the program ask for huge pages for its hot code when it starts.
	HugePages bool
	// FunctionOrder lists indexes in flow.Code.Functions, each once. They are moved whether or not they ran, and come first, in that order.
	FunctionOrder []int
}

// Optimized is an optimised file, and what it should gain on the profile's run.
type Optimized struct {
	*Result
	Counts        *profile.Counts
	Before, After Cost
	Changes       Changes
}

// Changes says what each pass has done to the functions that were moved.
type Changes struct {
	// Reordered counts the functions whose blocks have a new order, and Split those whose ColdBytes now lie apart.
	Reordered, Split int
	ColdBytes        uint64
	// PLTSites counts the calls that now go straight through the GOT. They ran PLTCalls times.
	PLTSites int
	PLTCalls uint64
}

// Cost measures a layout by a profile.
type Cost struct {
	// TakenBranches counts the jumps and branches within functions that do not go to the next block.
	TakenBranches uint64
	// HotBytes is the size of the runs of code that hold what ran: whole functions or, once they are split, their hot
	// fragments. HotPages is the number of 4 KiB pages that those lie in.
	HotBytes, HotPages uint64
}

// Optimize lays a file's code out by the profile that read returns. That is not called for a file which cannot be rewritten.
func Optimize(p *program.Program, read func() (*profile.Counts, error), options OptimizeOptions) (_ *Optimized, err error) {
	defer work.Catch(&err)()
	r, err := options.start(p)
	if err != nil {
		return nil, err
	}
	var added *ir.Additions
	if options.HugePages {
		if added, err = hugepages.Additions(p.ELF); err != nil {
			return nil, err
		}
	}
	counts, err := read()
	if err != nil {
		return nil, err
	}
	code := p.Code()
	ran := ownFunctions(code, func(f int) bool { return counts.Functions[f] != nil })
	if len(ran) == 0 {
		return nil, errors.New("the profile has no counts in its functions, so there is nothing to optimise")
	}
	before, after := make([]passes.Measurement, len(code.Functions)), make([]passes.Measurement, len(code.Functions))
	bypassed := make([]passes.Bypassed, len(code.Functions))

	r.Find(slices.Compact(slices.Sorted(slices.Values(slices.Concat(ran, options.FunctionOrder)))))
	r.Build(
		passes.Skip(code, options.Skip),
		passes.AttachCounts(counts),
		passes.Measure(counts, before),
		passes.ReorderBlocks(counts).Unless(options.KeepBlockOrder),
		passes.SplitCold(counts).Unless(options.NoSplit),
		passes.BypassPLT(r.In, bypassed).Unless(options.KeepPLTCalls),
		passes.Measure(counts, after),
	)
	order := options.FunctionOrder
	if len(order) == 0 && !options.KeepFunctionOrder {
		order = passes.OrderFunctions(code, counts, after)
	}
	written, err := r.Write(order, added)
	if err != nil {
		return nil, err
	}
	result := &Optimized{Result: resultOf(written), Counts: counts}
	result.addUp(code, before, after)
	for _, moved := range result.Moved {
		result.Changes.add(before[moved.Function], after[moved.Function], bypassed[moved.Function])
	}
	return result, nil
}

func (c *Changes) add(before, after passes.Measurement, bypassed passes.Bypassed) {
	if after.IsReordered {
		c.Reordered++
	}
	if after.HotSize < before.HotSize {
		c.Split, c.ColdBytes = c.Split+1, c.ColdBytes+before.HotSize-after.HotSize
	}
	c.PLTSites, c.PLTCalls = c.PLTSites+bypassed.Sites, c.PLTCalls+bypassed.Calls
}

// addUp totals the costs. A function that was left costs what it did before.
func (o *Optimized) addUp(code *flow.Code, before, after []passes.Measurement) {
	var oldCode, newCode []flow.Range
	add := func(function int, now flow.Range, cost passes.Measurement) {
		o.Before.TakenBranches += before[function].TakenBranches
		o.After.TakenBranches += cost.TakenBranches
		oldCode, newCode = append(oldCode, code.Functions[function].Parts[0].Range), append(newCode, now)
	}
	for _, moved := range o.Moved {
		add(moved.Function, moved.Hot, after[moved.Function])
	}
	for _, left := range o.Left {
		add(left.Function, code.Functions[left.Function].Parts[0].Range, before[left.Function])
	}
	o.Before.cover(oldCode)
	o.After.cover(newCode)
}

func (c *Cost) cover(code []flow.Range) {
	const pageSize = 4096
	pages := map[uint64]bool{}
	for _, r := range code {
		c.HotBytes += r.Size()
		for page := r.Start / pageSize; page*pageSize < r.End; page++ {
			pages[page] = true
		}
	}
	c.HotPages = uint64(len(pages))
}
