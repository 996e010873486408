// Package rewrite moves a linked file's functions to new code, in a new order of blocks and with code inserted.
//
//	r, err := rewrite.New(p, rewrite.Options{})
//	r.Plan(functions, func(worker int, g *flow.Graph, plan *rewrite.Plan) { ... })
//	result, err := r.Write(&rewrite.Layout{...})
//
// Plan surveys what refers to the functions, and makes each a body: its bytes, copied, with a list of fix-ups.
// Write links the bodies into new segments at the end of the file, patches what refers to them, and checks the result.
// All that the input loads keeps its address, and each old entry jumps to the new one.
package rewrite

import (
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/isa"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/rewrite/internal/debuginfo"
	"github.com/elfwright/elfwright/core/unwind"
)

// Options are the choices that hold for a whole rewrite.
type Options struct {
	// KeepsMap records where each instruction goes, for Result.Map. That is done anyway in a file with DWARF.
	KeepsMap bool
	// TrapOldCode fills what moved code leaves behind with traps, so that a missed reference shows at once.
	TrapOldCode bool
}

// Rewriter is one rewrite of one file.
type Rewriter struct {
	program     *program.Program
	options     Options
	file        *elf.File
	code        *flow.Code
	relocations *reloc.Set
	// frames is .eh_frame and debugFrames is .debug_frame. Each may be nil.
	frames, debugFrames *unwind.Table

	encoder   isa.Encoder
	idioms    isa.Idioms
	jumpForms isa.Forms
	// isFixed means that the file is loaded at its own addresses, so that code and data hold them as plain numbers.
	isFixed bool
	// claimsPads means that indirect branches must land on pads.
	claimsPads bool

	survey
	// bodies is indexed like Code.Functions, and is nil for a function that stays.
	bodies []*body
}

// New returns a rewriter, or the reason for which the file cannot be rewritten.
func New(p *program.Program, options Options) (*Rewriter, error) {
	options.KeepsMap = options.KeepsMap || debuginfo.Describes(p)
	r := &Rewriter{program: p, options: options, file: p.ELF, isFixed: p.ELF.Type == abi.ET_EXEC}
	if err := r.admit(); err != nil {
		return nil, err
	}
	r.code, r.idioms, r.jumpForms, r.claimsPads = p.Code(), r.encoder.Idioms(), r.encoder.Forms(nil), p.ClaimsLandingPads()
	r.bodies = make([]*body, len(r.code.Functions))
	r.standings = make([]standing, len(r.code.Functions))
	return r, nil
}

// HooksEntry reports whether the start-up hook replaces the entry point, as in an executable, where the
// stack pointer then points to argc. Otherwise it replaces DT_INIT, and is called as a function.
func (r *Rewriter) HooksEntry() bool {
	dynamic := r.file.Dynamic()
	return r.isFixed || dynamic.HasFlag(abi.DT_FLAGS_1, uint64(abi.DF_1_PIE)) || r.file.Interpreter() != "" && !dynamic.Has(abi.DT_SONAME)
}

// functionsPerJob keeps the jobs of a pass over functions short, but worth starting.
const functionsPerJob = 32

// eachRun cuts n things into runs, and works on them in parallel.
func (r *Rewriter) eachRun(stage string, n int, job func(worker, from, to int)) {
	r.file.Env.Each(stage, (n+functionsPerJob-1)/functionsPerJob, func(worker, run int) {
		job(worker, run*functionsPerJob, min((run+1)*functionsPerJob, n))
	})
}

// Plan asks for the plan of each of some functions, given by index in Code.Functions, that can be moved.
// It is called once. It asks from several threads, numbered as by Env.Each, and in no fixed order.
func (r *Rewriter) Plan(functions []int, ask func(worker int, g *flow.Graph, plan *Plan)) {
	var size uint64
	for _, f := range functions {
		r.standings[f].isWanted = true
		size += r.code.Functions[f].Size()
	}
	r.file.Env.Budget.Need("the new code", bodyFootprint*size)
	r.surveyFile()
	builders := make([]builder, r.file.Env.Workers())
	r.eachRun("moving functions", len(functions), func(worker, from, to int) {
		b := &builders[worker]
		if b.Rewriter == nil {
			b.Rewriter, b.graphs = r, r.code.NewBuilder()
		}
		for _, f := range functions[from:to] {
			if r.standings[f].reason != "" {
				continue
			}
			var err error
			if r.bodies[f], err = b.build(&r.code.Functions[f], func(g *flow.Graph, plan *Plan) { ask(worker, g, plan) }); err != nil {
				r.leave(f, err.Error())
			}
		}
	})
	r.inner = nil
}

// bodyFootprint is the memory that bodies take for each byte of the old code, with fix-ups, frames and inserts.
const bodyFootprint = 4

// leave keeps a function where it is. The first reason stands.
func (r *Rewriter) leave(function int, reason string) {
	if s := &r.standings[function]; s.reason == "" {
		s.reason, r.bodies[function] = reason, nil
	}
}

// Result is a rewritten file that has passed its check.
type Result struct {
	File []byte
	// Moved lists the functions that have a new body, by rising index in Code.Functions.
	Moved []Moved
	// Left lists, in the same order, those that were asked for and stay where they were. A plan is no promise.
	Left []Left
	// Map leads from the old addresses to the new.
	Map *AddressMap
	// Notes say what else was changed or dropped.
	Notes []string
}

// Moved is where a function's new body is. Cold is empty unless it was split.
type Moved struct {
	Function  int
	Hot, Cold flow.Range
	// KeepsAddress means that pointers to the function still hold its old entry, which jumps to Hot.
	KeepsAddress bool
}

// Left is a function that was not moved.
type Left struct {
	Function int
	Reason   string
}

// maxRounds bounds how often a file is linked. Real ones take one round, or two.
const maxRounds = 10

// Write lays the file out, and checks it against the input. A function that cannot be
// linked or verified is left as it was, and the rest are linked again.
func (r *Rewriter) Write(layout *Layout) (*Result, error) {
	return inRounds(func() (*Result, error) {
		l := &link{Rewriter: r, layout: layout}
		err := l.run()
		if err == nil && len(l.blamed) == 0 {
			err = l.verify()
		}
		if err != nil {
			return nil, err
		} else if len(l.blamed) == 0 {
			return l.result(), nil
		}
		r.offer(nil)
		r.file.Env.Budget.Release(uint64(len(l.bytes)))
		r.withdraw(l.blamed)
		return nil, nil
	})
}

// inRounds repeats a round until it has a result or an error.
func inRounds(round func() (*Result, error)) (*Result, error) {
	for range maxRounds {
		if result, err := round(); result != nil || err != nil {
			return result, err
		}
	}
	return nil, fmt.Errorf("%w: functions were still being left after %d rounds", ErrFailedCheck, maxRounds)
}

// withdraw leaves the functions that a link has blamed. One that had been left already is no longer patched.
func (r *Rewriter) withdraw(blamed []Left) {
	for _, left := range blamed {
		r.standings[left.Function].isFrozen = r.standings[left.Function].isFrozen || r.bodies[left.Function] == nil
	}
	for _, left := range blamed {
		r.leave(left.Function, left.Reason)
	}
	isFrozen := func(address uint64) bool {
		f, _ := r.code.At(address)
		return f != nil && r.standings[f.Index].isFrozen
	}
	var found findings
	for i := range r.fields {
		r.fields[i] = slices.DeleteFunc(r.fields[i], func(f field) bool {
			if isFrozen(f.from) {
				found.pinned = append(found.pinned, int(f.function))
			}
			return isFrozen(f.from)
		})
	}
	for _, n := range r.numbers {
		if isFrozen(n.from) {
			r.pin(n.to, &found)
		}
	}
	r.accept(&found)
}

func (l *link) result() *Result {
	result := &Result{File: l.bytes, Moved: make([]Moved, 0, len(l.placed)), Map: l.addressMap(), Notes: slices.Concat(l.survey.notes, l.notes)}
	for f, b := range l.bodies {
		if b != nil {
			result.Moved = append(result.Moved, b.moved())
		} else if l.standings[f].isWanted {
			result.Left = append(result.Left, Left{f, l.standings[f].reason})
		}
	}
	return result
}
