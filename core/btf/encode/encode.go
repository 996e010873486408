// Package encode fills a BTF table from DWARF, with each type once.
//
// A kernel describes some hundred thousand types several million times. Each unit is therefore read by itself, on any thread,
// and its types are reduced to hashes. A hash stops at a named struct, union or enum, and takes only its tag: that ends every
// cycle, and makes a declaration equal to a definition. The few tags that have several definitions are then told apart (see
// ambiguity.go), and the types are written in the order of the units, so the result does not depend on the threads.
package encode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
	"github.com/elfwright/elfwright/core/work"
)

// Options says what to describe.
type Options struct {
	Features Features
	// Exclude lists the DW_LANG_ codes of the units to leave out.
	Exclude []uint64
	// TypesOnly leaves out functions and variables.
	TypesOnly bool
}

// Result is a table that stands alone, and an account of what is not in it.
type Result struct {
	Table *btf.Table
	// Omitted lists what the DWARF has and BTF cannot express.
	Omitted []Omission
	// SkippedFunctions lists those that ConsistentFunctions left out.
	SkippedFunctions []SkippedFunction
}

// Omission counts the entries that were left out for one reason, and names the first.
type Omission struct {
	Reason, First string
	Count         int
}

func (o Omission) Error() string {
	return fmt.Sprintf("BTF cannot describe %s: %d left out, the first at %s", o.Reason, o.Count, o.First)
}

// ErrNoDWARF is the error for a file without any unit.
var ErrNoDWARF = errors.New("the file has no DWARF to make BTF from; compile with -g")

// encoder is what all threads share, and only read.
type encoder struct {
	Options
	file    *elf.File
	env     work.Env
	source  *typegraph.Source
	symbols *symbols
}

// unitResult is what one unit adds. Its numbers are those of nodes: in the worker's graph at first, and then in the merged one.
type unitResult struct {
	worker      int
	types       []uint32
	definitions []definition
	functions   []function
	variables   []variable
	omitted     []Omission
	err         error
}

// FromDWARF describes the types, functions and variables of a file. Damaged DWARF is an error, since the result would be wrong.
func FromDWARF(file *elf.File, debug *dwarf.File, options Options, env work.Env) (*Result, error) {
	e := &encoder{Options: options, file: file, env: env, source: typegraph.FromDWARF(0, env.Meter)}
	e.env.Budget = env.Budget.Share()
	defer e.env.Budget.Close()
	var units []*dwarf.Unit
	env.Together("", func() { units = debug.AllUnits() }, func() { e.symbols = e.readSymbols() })
	if damage := debug.HeaderErrors(); len(damage) > 0 {
		return nil, damage[0]
	} else if len(units) == 0 {
		return nil, ErrNoDWARF
	}

	readers, results := make([]*reader, env.Workers()), make([]unitResult, len(units))
	env.Each("reading types", len(units), func(worker, i int) {
		if readers[worker] == nil {
			readers[worker] = newReader(e)
		}
		results[i] = readers[worker].read(units[i])
		results[i].worker = worker
	})
	result := &Result{}
	for i := range results {
		if results[i].err != nil {
			return nil, results[i].err
		}
		for _, o := range results[i].omitted {
			result.Omitted = addOmission(result.Omitted, o)
		}
	}
	g := mergeGraphs(readers, results, env)
	w := newWriter(e, g, resolveTags(g, results, env.Meter))
	err := w.writeAll(results)
	result.Table, result.SkippedFunctions = w.table, w.skipped
	return result, err
}

func addOmission(list []Omission, o Omission) []Omission {
	at := slices.IndexFunc(list, func(other Omission) bool { return other.Reason == o.Reason })
	if at < 0 {
		return append(list, o)
	}
	list[at].Count += o.Count
	return list
}
