// Package instrument makes a program count its edges and calls into a file.
package instrument

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
)

// Options say how a program counts.
type Options struct {
	// Profile is the absolute path of the counter file, on the machine that will run the program.
	Profile string
	// Atomic makes the counts of threads exact.
	Atomic bool
	// Skip leaves the functions with a name that it matches.
	Skip *regexp.Regexp
	rewrite.Options
}

// Result is an instrumented file.
type Result struct {
	*rewrite.Result
	// Counters is how many there are in the functions that were moved.
	Counters int
}

// maxPath is Linux's limit, with the final NUL.
const maxPath = 4096

func checkPath(profile string) error {
	switch {
	case !path.IsAbs(profile):
		return fmt.Errorf("the profile's path, %q, must be absolute, since the program may run in any directory", profile)
	case strings.HasSuffix(profile, "/") || strings.Contains(profile, "\x00"):
		return fmt.Errorf("the profile's path, %q, cannot name a file", profile)
	case len(profile) >= maxPath:
		return fmt.Errorf("the profile's path has %d bytes, and the limit is %d", len(profile), maxPath-1)
	}
	return nil
}

// Instrument returns a copy of a program that counts.
func Instrument(p *program.Program, options Options) (*Result, error) {
	if err := checkPath(options.Profile); err != nil {
		return nil, err
	}
	rewriter, err := rewrite.New(p, options.Options)
	if err != nil {
		return nil, err
	}
	m, err := machineFor(p.ELF, options.Atomic)
	if err != nil {
		return nil, err
	}
	layout, notes := plan(p, rewriter, m, options)
	written, err := rewriter.Write(layout)
	if err != nil {
		return nil, err
	}
	result := &Result{Result: written}
	result.Notes = append(result.Notes, notes...)
	for _, moved := range written.Moved {
		result.Counters += int(layout.DataOf[moved.Function+1]-layout.DataOf[moved.Function]) / profile.CounterSize
	}
	return result, nil
}

// plan places the counters of every function, and returns what they need beside them.
func plan(p *program.Program, rewriter *rewrite.Rewriter, m *machine, options Options) (layout *rewrite.Layout, notes []string) {
	code := p.Code()
	var described []profile.Described
	var binary *profile.Binary
	symbols := make([]profile.Symbol, len(code.Parts()))
	p.Env.Each("", 2, func(_, job int) {
		if job == 0 {
			callees := surveyCallees(code, m)
			described, notes = planAll(rewriter, callees, options.Skip)
			if callees.childrenShareLane && !options.Atomic {
				notes = append(notes, sharedLaneNote)
			}
			return
		}
		names := profile.NewNames(code)
		for i, part := range code.Parts() {
			symbols[i] = names.Of(part)
		}
		binary = profile.Identify(p.Name, p.ELF)
	})
	const messages = 12 // the routine's constants hold the path about so many times
	file := profile.NewCounterFile(binary, symbols, described, messages*(len(options.Profile)+128))
	layout = &rewrite.Layout{Additions: newStartup(m, file, options.Profile)}
	layout.DataOf = make([]uint64, len(described)+1)
	layout.DataOf[0] = countersAt
	for i, d := range described {
		layout.DataOf[i+1] = layout.DataOf[i] + uint64(d.Counters)*profile.CounterSize
	}
	return layout, notes
}

func planAll(rewriter *rewrite.Rewriter, c *callees, skip *regexp.Regexp) (described []profile.Described, notes []string) {
	var functions []int
	symbols := make([]int32, len(c.code.Functions))
	for i := range c.code.Functions {
		f := &c.code.Functions[i]
		if symbols[i] = symbolOf(c.code, &f.Parts[0]); f.Parts[0].Origin != flow.FromPLT {
			functions = append(functions, i)
		}
	}
	planners := make([]planner, c.code.File.Env.Workers())
	for i := range planners {
		planners[i].callees, planners[i].symbols = c, symbols
	}
	described = make([]profile.Described, len(c.code.Functions))
	isUnpaired := make([]bool, len(described))
	rewriter.Plan(functions, func(worker int, g *flow.Graph, plan *rewrite.Plan) {
		if !plan.Skips(c.code, g.Function, skip) {
			described[g.Function.Index] = planners[worker].planFunction(g, plan)
			isUnpaired[g.Function.Index] = planners[worker].isTooMany
		}
	})
	for f, is := range isUnpaired {
		if is {
			notes = append(notes, fmt.Sprintf("%s has over %d computed gotos, or over %d pairs of jump and target, so the jumps and their targets are counted apart",
				c.code.Name(&c.code.Functions[f]), maxJumps, maxPairs))
		}
	}
	return described, notes
}
