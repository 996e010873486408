package unwindrules

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/unwind"
)

const symbolsPerJob = 1 << 14

// checkFunctions compares the FDEs with the symbols of functions that have a size.
func (k *checker) checkFunctions(tables []*unwind.Table) {
	if !k.file.IsFamiliar() || !slices.ContainsFunc(tables, func(t *unwind.Table) bool { return len(t.ByAddress) > 0 }) ||
		slices.ContainsFunc(tables, func(t *unwind.Table) bool { return len(t.Damage) > 0 }) {
		return
	}
	index := k.file.SymbolIndex()
	symbols := index.Table
	// 32-bit Arm unwinds by .ARM.exidx, and a separate debug file lacks .eh_frame.
	expectsFDEs := k.file.Machine != abi.EM_ARM && !k.file.IsDebugFile()
	k.Each(k.p.Env, "checking functions' FDEs", (symbols.Len()+symbolsPerJob-1)/symbolsPerJob, func(_, job int, c *finding.Collector) {
		k := checker{Collector: c, p: k.p, file: k.file}
		for i := job * symbolsPerJob; i < min((job+1)*symbolsPerJob, symbols.Len()); i++ {
			s := symbols.At(i)
			if !s.IsFunction() || s.Size == 0 || s.Section == nil || !s.Section.IsCode() {
				continue
			}
			start := k.file.CodeAddress(&s)
			if cover, ok := index.Find(start); ok && cover.Index == i && !k.checkFunction(tables, start, start+s.Size) && expectsFDEs {
				k.Add(noFDE, "", func() finding.Place {
					return finding.Place{
						Where: symbols.NameAt(i), Detail: "no FDE covers its " + k.span(start, start+s.Size),
						Link: finding.Link{Address: k.file.Address(start).String()},
					}
				})
			}
		}
	})
}

// checkFunction reports whether the function has any FDE.
func (k *checker) checkFunction(tables []*unwind.Table, start, end uint64) (covered bool) {
	for _, t := range tables {
		within := t.Within(start, end)
		if len(within) > 0 && t.FDEs[within[len(within)-1]].CIE.Signal && t.FDEs[within[len(within)-1]].Start+1 == end {
			within = within[:len(within)-1]
		}
		if covered = covered || len(within) > 0; len(within) == 0 {
			continue
		}
		first, last := &t.FDEs[within[0]], &t.FDEs[within[len(within)-1]]
		before, after := slack(k.file)
		function := func() string { return k.file.Describe(start) + ", which is " + k.span(start, end) }
		switch {
		case first.Start > start+before && k.p.Code().IsNamed(first.Start):
			return false // the FDE is that of a second entry point, and the first has none
		case first.Start > start+before:
			k.at(missesFunction, "starts late", first, start,
				func() string { return fmt.Sprintf("it starts %#x bytes into %s", first.Start-start, function()) })
		case last.End+after < end && first.Start < start:
			k.at(missesFunction, "runs on", last, start, func() string {
				return fmt.Sprintf("it starts %#x bytes before %s, and ends inside it", start-first.Start, function())
			})
		case last.End+after < end && !startsNewStack(k.file.Describe(start)) && k.mayRun(start, last.End):
			k.at(missesFunction, "ends early", last, last.End, func() string {
				return fmt.Sprintf("it ends %#x bytes short of the end of %s", end-last.End, function())
			})
		}
	}
	return covered
}

// mayRun reports whether a function may have code from an address on. Hand-written ones count their constants in their size.
func (k *checker) mayRun(entry, from uint64) bool {
	if k.p.CanDecode() != nil {
		return true
	}
	code := k.p.Code()
	function, _ := code.At(entry)
	if function == nil {
		return true
	}
	graph := code.NewBuilder().Build(function)
	return slices.ContainsFunc(graph.Blocks, func(b flow.Block) bool {
		last := &graph.Instructions[b.Last]
		return !b.Roles.Has(flow.Unreachable) && (last.Address >= from || last.Flow == isa.IndirectJump)
	})
}

// startsNewStack recognises the C libraries' clone and makecontext. They end
// their FDEs early on purpose, so that unwinding stops in the code that runs on the new stack.
func startsNewStack(function string) bool {
	return !strings.HasPrefix(function, "_Z") && (strings.Contains(function, "clone") || strings.Contains(function, "makecontext"))
}

// slack is what compilers leave out of an FDE and count in the symbol: on
// 64-bit Power, the global entry point before it and the traceback table after.
func slack(f *elf.File) (before, after uint64) {
	if f.Machine == abi.EM_PPC64 {
		return 16, 256
	}
	return 0, 0
}
