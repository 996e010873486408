// Package rewrite moves a linked file's functions to new code, in a new order of blocks and with code inserted.
//
//	r, err := rewrite.New(p, rewrite.Options{})
//	r.Plan(functions, func(worker int, g *flow.Graph, plan *rewrite.Plan) { ... })
//	result, err := r.Write(&rewrite.Layout{...})
package rewrite

import (
	"errors"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
)

// Options are the choices that hold for a whole rewrite.
type Options struct {
	// TrapOldCode fills what moved code leaves behind with traps, so that a missed reference shows at once.
	TrapOldCode bool
}

// Rewriter is one rewrite of one file.
type Rewriter struct{ program *program.Program }

// New returns a rewriter, or the reason for which the file cannot be rewritten.
func New(p *program.Program, _ Options) (*Rewriter, error) { return &Rewriter{p}, p.CanDecode() }

// HooksEntry reports whether the start-up hook replaces the entry point, as in an executable, where the
// stack pointer then points to argc. Otherwise it replaces DT_INIT, and is called as a function.
func (r *Rewriter) HooksEntry() bool { return r.program.ELF.Interpreter() != "" }

// Plan asks for the plan of each of some functions, given by rising index in Code.Functions, that can be moved.
// It is called once. It asks from several threads, numbered as by Env.Each, and in no fixed order.
func (r *Rewriter) Plan(functions []int, ask func(worker int, g *flow.Graph, plan *Plan)) {
	code := r.program.Code()
	for _, f := range functions {
		if g := code.Graph(&code.Functions[f]); g.Understood() {
			ask(0, g, &Plan{})
		}
	}
}

// Result is a rewritten file that has passed its check.
type Result struct {
	File []byte
	// Moved lists the functions that have a new body, by rising index in Code.Functions.
	Moved []Moved
	// Left lists, in the same order, those that were asked for and stay where they were. A plan is no promise.
	Left []Left
	// Notes say what else was changed or dropped.
	Notes []string
}

// Moved is where a function's new body is. Cold is empty unless it was split.
type Moved struct {
	Function  int
	Hot, Cold flow.Range
}

// Left is a function that was not moved.
type Left struct {
	Function int
	Reason   string
}

// AddressMap leads from the input's addresses to the output's.
type AddressMap struct{}

// Write lays the file out, and checks it against the input.
func (r *Rewriter) Write(*Layout) (*Result, error) { return nil, errors.New("the writer is missing") }
