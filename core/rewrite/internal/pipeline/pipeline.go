// Package pipeline runs the stages of a rewrite in order:
//
//	r, err := pipeline.New(p, options)   // input
//	r.Find(functions)                    // refs
//	r.Build(passes...)                   // lift, the passes and asm, for each function
//	result, err := r.Write(order, nil)   // link and verify, until nothing more has to be pinned
package pipeline

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/debuginfo"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/lift"
	"github.com/elfwright/elfwright/core/rewrite/internal/link"
	"github.com/elfwright/elfwright/core/rewrite/internal/passes"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/core/rewrite/internal/verify"
)

// Options are the choices that hold for a whole rewrite.
type Options struct {
	// KeepsMap records where each instruction goes. That is done anyway in a file with DWARF.
	KeepsMap bool
	// TrapsOldCode fills what moved code leaves behind with traps, so that a missed reference shows at once.
	TrapsOldCode bool
	// MarkerSection, if not "", names an empty section to add.
	MarkerSection string
	// DebugFile, if not "", is the name for an updated copy of the input's separate debug file, should that be at hand.
	DebugFile string
}

// Rewrite is one rewrite of one file. It holds what each stage has given.
type Rewrite struct {
	In     *input.File
	Survey *refs.Survey
	// Bodies is indexed like flow.Code.Functions, and is nil for a function that stays as it is.
	Bodies []*asm.Body

	options   Options
	wanted    []int
	debugFile *link.DebugFile
}

// Result is a rewritten file that has passed its check.
type Result struct {
	*link.Output
	// Left lists, by rising index, the functions that were asked for and stay as they were.
	Left []refs.Pin
}

// New starts a rewrite, or returns the reason for which the file cannot be rewritten.
func New(p *program.Program, options Options) (*Rewrite, error) {
	in, err := input.Open(p)
	if err != nil {
		return nil, err
	}
	r := &Rewrite{In: in, options: options}
	if options.DebugFile != "" && p.DebugHolder() != p {
		r.debugFile = &link.DebugFile{Old: p.DebugHolder(), Name: options.DebugFile}
		in.SeparateFrames = input.DebugFramesOf(p.DebugHolder())
	}
	r.options.KeepsMap = options.KeepsMap || debuginfo.Describes(p) || r.debugFile != nil
	return r, nil
}

// Find surveys what refers to the functions that are to move, which are given by index.
func (r *Rewrite) Find(functions []int) {
	// Bodies take about this much memory for each byte of the old code, with their fix-ups, frames and inserted code.
	const footprint = 4
	var size uint64
	for _, f := range functions {
		size += r.In.Code.Functions[f].Size()
	}
	r.In.ELF.Env.Budget.Need("the new code", footprint*size)
	r.wanted, r.Survey = functions, refs.Find(r.In, functions)
}

// Build makes a body for each function that can have one, and pins the others.
func (r *Rewrite) Build(all ...passes.Pass) {
	r.Bodies = make([]*asm.Body, len(r.In.Code.Functions))
	builders := make([]*builder, r.In.ELF.Env.Workers())
	r.In.EachRun("moving functions", len(r.wanted), func(worker, from, to int) {
		if builders[worker] == nil {
			builders[worker] = &builder{r, worker, lift.New(r.In, r.Survey), all, asm.New(r.In, r.options.KeepsMap)}
		}
		for _, f := range r.wanted[from:to] {
			if r.Survey.Functions[f].PinnedBy != "" {
				continue
			}
			var err error
			if r.Bodies[f], err = builders[worker].build(f); err != nil {
				r.Survey.Pin(f, err.Error())
			}
		}
	})
	r.Survey.Inner = nil // only lifting reads it, and it is large
}

// builder makes bodies on one thread.
type builder struct {
	*Rewrite
	worker    int
	lifter    *lift.Lifter
	passes    []passes.Pass
	assembler *asm.Assembler
}

func (b *builder) build(function int) (*asm.Body, error) {
	f, err := b.lifter.Lift(&b.In.Code.Functions[function])
	if err != nil {
		return nil, err
	}
	for _, pass := range b.passes {
		if err := pass(b.worker, f); err != nil {
			return nil, err
		}
	}
	return b.assembler.Assemble(f)
}

// Link makes a file from the bodies as they are, without checking it. order lists indexes of functions, and added may be nil.
func (r *Rewrite) Link(order []int, added *ir.Additions) (*link.Output, error) {
	if added == nil {
		added = new(ir.Additions)
	}
	bodies := place.Request{Survey: r.Survey, Bodies: r.Bodies, Order: order, TrapsOldCode: r.options.TrapsOldCode}
	return link.Link(r.In, link.Request{Request: bodies, Additions: added, MarkerSection: r.options.MarkerSection, DebugFile: r.debugFile})
}

// Write links the file and checks it. A function that cannot be linked or verified is left as it was, and the rest are linked again.
func (r *Rewrite) Write(order []int, added *ir.Additions) (*Result, error) {
	return inRounds(func() (*Result, error) {
		out, err := r.Link(order, added)
		if err == nil && len(out.Pins) == 0 {
			out.Pins, err = verify.Output(r.In, r.Survey, out)
		}
		if err != nil {
			return nil, err
		} else if len(out.Pins) == 0 {
			return r.result(out), nil
		}
		if env := r.In.ELF.Env; env.WriteAhead != nil {
			env.WriteAhead(nil)
		}
		r.In.ELF.Env.Budget.Release(uint64(len(out.Bytes) + len(out.DebugFile)))
		r.withdraw(out.Pins)
		return nil, nil
	})
}

// maxRounds bounds how often a file is linked. Real ones take one round, or two.
const maxRounds = 10

// inRounds repeats a round until it has a result or an error.
func inRounds(round func() (*Result, error)) (*Result, error) {
	for range maxRounds {
		if result, err := round(); result != nil || err != nil {
			return result, err
		}
	}
	return nil, fmt.Errorf("%w: verification was still rejecting functions after %d rounds", verify.ErrFailedCheck, maxRounds)
}

// withdraw drops the bodies of some functions. One that had none was changed only by patching, so that stops too.
func (r *Rewrite) withdraw(pins []refs.Pin) {
	var unmoved []int
	for _, pin := range pins {
		if r.Bodies[pin.Function] == nil {
			unmoved = append(unmoved, pin.Function)
		}
	}
	for _, pin := range pins {
		r.Survey.Pin(pin.Function, pin.Reason)
		r.Bodies[pin.Function] = nil
	}
	r.Survey.Freeze(unmoved)
	for f, body := range r.Bodies {
		if body != nil && body.Way == asm.Whole && r.Survey.Functions[f].KeepsAddress {
			r.Survey.Pin(f, "a function that could not be verified takes its address")
			r.Bodies[f] = nil
		}
	}
}

func (r *Rewrite) result(out *link.Output) *Result {
	result := &Result{Output: out}
	result.Notes = slices.Concat(r.Survey.Notes, out.Notes)
	for f, constraints := range r.Survey.Functions {
		if constraints.IsWanted && r.Bodies[f] == nil {
			result.Left = append(result.Left, refs.Pin{Function: f, Reason: constraints.PinnedBy})
		}
	}
	return result
}
