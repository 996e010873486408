// Package xref holds a file's cross-references: which functions call which, which addresses its code computes, and which
// words of its data point inside a function. Its input is a functions.Index. Each list is made on first use.
package xref

import (
	"slices"

	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/internal/radix"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/work"
)

// References is safe for use by several threads.
type References struct {
	// InnerPointers returns the relocated words of data that point into a function, but not at its entry, sorted by target.
	InnerPointers func() []memory.Label
	// Addressed returns, in order, the addresses that code computes from its own position. It needs an isa.Evaluator.
	Addressed func() []uint64

	index *functions.Index
	calls func() *callGraph
}

// New reads nothing yet.
func New(index *functions.Index) *References {
	r := &References{index: index}
	r.InnerPointers, r.Addressed, r.calls = work.Once(r.findInnerPointers), work.Once(r.findAddressed), work.Once(r.findCalls)
	return r
}

func (r *References) findInnerPointers() (found []memory.Label) {
	r.index.Image.EachPointer(func(slot, target uint64) {
		if f, _ := r.index.At(target); f != nil && target != f.Entry() {
			found = append(found, memory.Label{Address: target, From: slot})
		}
	})
	return memory.SortLabels(found)
}

func (r *References) findAddressed() []uint64 {
	const partsPerJob = 16 * functions.PerJob
	image, parts := r.index.Image, r.index.Parts
	found := make([][]uint64, (len(parts)+partsPerJob-1)/partsPerJob)
	image.File.Env.Each("", len(found), func(_, job int) {
		var targets []uint64
		note := func(target uint64) { targets = append(targets, target) }
		for _, part := range parts[job*partsPerJob : min((job+1)*partsPerJob, len(parts))] {
			image.Evaluator.Addresses(image.Bytes(part.Range), part.Start, note)
		}
		found[job] = targets
	})
	all := slices.Clone(memory.SortedSet(slices.Concat(found...)))
	image.File.Env.Budget.Need("listing the addresses that code forms", 8*uint64(len(all)))
	return all
}

// Callees decodes one function, and returns what it calls or tail-calls.
func (r *References) Callees(f *functions.Function) (callees []functions.Callee) {
	seen := map[functions.Callee]bool{}
	r.eachCall(f, func(callee functions.Callee) {
		if !seen[callee] {
			seen[callee], callees = true, append(callees, callee)
		}
	})
	return callees
}

func (r *References) eachCall(f *functions.Function, yield func(functions.Callee)) {
	if r.index.Image.Arch == nil || f.Parts[0].Origin == functions.FromPLT {
		return
	}
	for _, part := range f.Parts {
		r.index.Image.Scan(part.Range, func(in *isa.Located) bool {
			if in.Flow == isa.Next || in.Use == isa.NoField || !in.Flow.IsCall() && part.Contains(in.Target) {
				return true
			}
			if callee := r.index.Callee(in); callee != (functions.Callee{}) && (callee.Function != f || in.Flow.IsCall()) {
				yield(callee)
			}
			return true
		})
	}
}

// callGraph has one pair of function indexes for each caller of each function, in the order of the callees.
type callGraph struct {
	callees []uint64
	callers []uint32
}

// Callers looks a function up in the call graph of the whole file.
func (r *References) Callers(f *functions.Function) (callers []*functions.Function) {
	g := r.calls()
	for i, _ := slices.BinarySearch(g.callees, uint64(f.Index)); i < len(g.callees) && g.callees[i] == uint64(f.Index); i++ {
		callers = append(callers, &r.index.Functions[g.callers[i]])
	}
	return callers
}

func (r *References) findCalls() *callGraph {
	env, found := r.index.Image.File.Env, make([]callGraph, r.index.Jobs())
	env.Each("finding calls", len(found), func(_, job int) {
		g := &found[job]
		for _, f := range r.index.Job(job) {
			first := len(g.callees)
			r.eachCall(&r.index.Functions[f.Index], func(callee functions.Callee) {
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
		env.Budget.Need("listing the calls", 12*uint64(len(g.callers)))
		all.callees, all.callers = append(all.callees, g.callees...), append(all.callers, g.callers...)
	}
	radix.Sort(all.callees, all.callers)
	return all
}
