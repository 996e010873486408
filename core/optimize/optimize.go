// Package optimize lays a program's code out by its profile: it orders the blocks of each
// function that ran, splits off those that did not, and orders the functions.
package optimize

import (
	"errors"
	"regexp"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/internal/order"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
)

// Options turn parts of the optimisation off.
type Options struct {
	// Skip leaves the functions with a name that it matches.
	Skip                                       *regexp.Regexp
	KeepBlockOrder, KeepFunctionOrder, NoSplit bool
	// FunctionOrder lists indexes in Code.Functions, each once. They are moved whether or not they ran, and come first, in that order.
	FunctionOrder []int
}

// Result is an optimised file, and what it should gain on the profile's run.
type Result struct {
	*rewrite.Result
	Counts        *profile.Counts
	Before, After Cost
}

// Cost measures a layout by a profile.
type Cost struct {
	// TakenBranches counts the jumps and branches within functions that do not go to the next block.
	TakenBranches uint64
	// HotBytes is the size of the runs of code that hold what ran: whole functions or, once they are split, their hot
	// fragments. HotPages is the number of 4 KiB pages that those lie in.
	HotBytes, HotPages uint64
}

// Program optimises a file by the profiles that read returns. That is not called for a file which cannot be rewritten.
func Program(p *program.Program, read func() (*profile.Counts, error), options Options) (*Result, error) {
	r, err := rewrite.New(p, rewrite.Options{})
	if err != nil {
		return nil, err
	}
	counts, err := read()
	if err != nil {
		return nil, err
	}
	o := &optimizer{Options: options, code: p.Code(), counts: counts, plans: make([]outcome, len(counts.Functions))}
	var ran []int
	for f, own := range counts.Functions {
		if own != nil && o.code.Functions[f].Parts[0].Origin != flow.FromPLT {
			ran = append(ran, f)
		}
	}
	if len(ran) == 0 {
		return nil, errors.New("the profile has no counts in its functions, so there is nothing to optimise by")
	}
	planned := slices.Concat(ran, options.FunctionOrder)
	slices.Sort(planned)
	r.Plan(slices.Compact(planned), o.plan)
	written, err := r.Write(&rewrite.Layout{Order: o.orderFunctions()})
	if err != nil {
		return nil, err
	}
	result := &Result{Result: written, Counts: counts}
	o.measure(result)
	return result, nil
}

type optimizer struct {
	Options
	code   *flow.Code
	counts *profile.Counts
	// plans is indexed like Code.Functions.
	plans []outcome
}

// outcome is what one function's plan comes to.
type outcome struct {
	// hotSize is 0 for a function without a plan.
	hotSize, takenBefore, takenAfter uint64
}

func (o *optimizer) plan(_ int, g *flow.Graph, plan *rewrite.Plan) {
	if plan.Skips(o.code, g.Function, o.Skip) {
		return
	}
	counts, out := o.counts.Functions[g.Function.Index], &o.plans[g.Function.Index]
	if counts == nil {
		return // it moves only because FunctionOrder lists it
	}
	nodes, ran := make([]order.Node, len(g.Blocks)), make([]bool, len(g.Blocks))
	for i := range g.Blocks {
		nodes[i], ran[i] = order.Node{Size: g.Blocks[i].Size(), Count: counts.Blocks[i]}, i == 0 || counts.Blocks[i] > 0
		plan.Order = append(plan.Order, int32(i))
	}
	for _, edge := range counts.Edges {
		if edge.Count > 0 {
			ran[edge.From], ran[edge.To] = true, true
		}
	}
	out.takenBefore = takenBranches(g, plan.Order, counts.Edges)
	if !o.KeepBlockOrder {
		copy(plan.Order, order.Blocks(nodes, counts.Edges))
	}
	plan.Counts = append(plan.Counts, counts.Blocks...)
	if !o.NoSplit {
		split(g, plan, ran)
	}
	out.takenAfter = takenBranches(g, plan.Order, counts.Edges)
	for _, block := range plan.Order[:len(plan.Order)-plan.Cold] {
		out.hotSize += g.Blocks[block].Size()
	}
}

// split moves the blocks that never ran to the cold fragment, unless they take less room than longer branches to them would.
func split(g *flow.Graph, plan *rewrite.Plan, ran []bool) {
	const worthSplitting = 8
	var cold []int32
	var size uint64
	for _, block := range plan.Order {
		if !ran[block] {
			cold, size = append(cold, block), size+g.Blocks[block].Size()
		}
	}
	if size >= worthSplitting {
		plan.Order, plan.Cold = append(slices.DeleteFunc(plan.Order, func(block int32) bool { return !ran[block] }), cold...), len(cold)
	}
}

// takenBranches adds up the direct edges that do not lead to the next block of an order.
func takenBranches(g *flow.Graph, blocks []int32, edges []order.Edge) (taken uint64) {
	place := make([]int, len(blocks))
	for i, block := range blocks {
		place[block] = i
	}
	for _, edge := range edges {
		from := &g.Blocks[edge.From]
		isDirect := from.Dispatch == flow.NoDispatch && !slices.Contains(g.Edges(from), flow.Edge{To: edge.To, Kind: flow.Exception})
		if isDirect && place[edge.To] != place[edge.From]+1 {
			taken += edge.Count
		}
	}
	return taken
}

func (o *optimizer) orderFunctions() (ordered []int) {
	if o.KeepFunctionOrder || len(o.FunctionOrder) > 0 {
		return o.FunctionOrder
	}
	var functions []int
	var nodes []order.Node
	nodeOf := make([]int32, len(o.plans))
	for f := range o.plans {
		if nodeOf[f] = int32(len(nodes)); o.plans[f].hotSize > 0 {
			functions, nodes = append(functions, f), append(nodes, order.Node{Size: o.plans[f].hotSize, Count: o.counts.Functions[f].Weight})
		}
	}
	var calls []order.Edge
	for _, call := range o.counts.Calls {
		if caller := &o.plans[call.From]; caller.hotSize > 0 && o.plans[call.To].hotSize > 0 {
			// The call's place in the new order is not known, so it keeps its share of the way through the function.
			offset := min(call.Offset*caller.hotSize/o.code.Functions[call.From].Size(), caller.hotSize-1)
			calls = append(calls, order.Edge{From: nodeOf[call.From], To: nodeOf[call.To], Count: call.Count, Offset: offset})
		}
	}
	for _, node := range order.Functions(nodes, calls) {
		ordered = append(ordered, functions[node])
	}
	return ordered
}

func (o *optimizer) measure(result *Result) {
	var before, after []flow.Range
	for _, moved := range result.Moved {
		result.Before.TakenBranches += o.plans[moved.Function].takenBefore
		result.After.TakenBranches += o.plans[moved.Function].takenAfter
		before, after = append(before, o.code.Functions[moved.Function].Parts[0].Range), append(after, moved.Hot)
	}
	for _, left := range result.Left {
		result.Before.TakenBranches += o.plans[left.Function].takenBefore
		result.After.TakenBranches += o.plans[left.Function].takenBefore
		main := o.code.Functions[left.Function].Parts[0].Range
		before, after = append(before, main), append(after, main)
	}
	result.Before.cover(before)
	result.After.cover(after)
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
