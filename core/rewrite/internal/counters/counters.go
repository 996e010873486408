// Package counters is the pass that makes a function count its edges and calls, and the start-up code that maps the counter file.
package counters

import (
	"fmt"
	"path"
	"strings"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/passes"
)

// maxPath is Linux's limit, with the final NUL.
const maxPath = 4096

// CheckPath says why an instrumented program could not use a path for its counter file.
func CheckPath(profile string) error {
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

// Counters instruments one file. Run Pass on its functions and call DescribeFile, in any order or side by side, and then call Finish.
type Counters struct {
	in       *input.File
	machine  *machine
	isAtomic bool

	// The pass fills these. The two lists are indexed like flow.Code.Functions.
	described         []profile.Described
	isUnpaired        []bool
	childrenShareLane bool
	buckets           uint64

	// DescribeFile fills these.
	binary  *profile.Binary
	symbols []profile.Symbol
}

// New fails for a machine or a system for which no counters are made. With atomic, threads that race count exactly.
func New(in *input.File, atomic bool) (*Counters, error) {
	m, err := machineFor(in.ELF, atomic)
	return &Counters{in: in, machine: m, isAtomic: atomic}, err
}

// Pass finds out what a caller may assume of each function, and returns the pass that places counters.
func (c *Counters) Pass() passes.Pass {
	code := c.in.Code
	callees, symbols := surveyCallees(code, c.machine), make([]int32, len(code.Functions))
	for i := range code.Functions {
		symbols[i] = symbolOf(code, &code.Functions[i].Parts[0])
	}
	planners := make([]planner, code.File.Env.Workers())
	c.buckets = bucketsFor(callees.indirectCalls)
	for i := range planners {
		p := &planners[i]
		p.callees, p.symbols, p.buckets, p.isAtomic = callees, symbols, c.buckets, c.isAtomic
	}
	c.described, c.isUnpaired = make([]profile.Described, len(code.Functions)), make([]bool, len(code.Functions))
	c.childrenShareLane = callees.childrenShareLane
	return func(worker int, f *ir.Function) error {
		p, index := &planners[worker], f.Graph.Function.Index
		c.described[index] = p.planFunction(f)
		c.isUnpaired[index] = p.isTooMany
		return p.err
	}
}

// DescribeFile works out how the counter file names the input and its functions.
func (c *Counters) DescribeFile() {
	names := profile.NewNames(c.in.Code)
	c.symbols = make([]profile.Symbol, len(c.in.Code.Parts()))
	for i, part := range c.in.Code.Parts() {
		c.symbols[i] = names.Of(part)
	}
	c.binary = profile.Identify(c.in.Program.Name, c.in.ELF)
}

// Finish returns what the counters need beside the functions, for a counter file at a path, and notes for the user.
// It lets go of what the pass has gathered, which for a large file is much.
func (c *Counters) Finish(path string) (_ *ir.Additions, notes []string) {
	const messages = 12 // the start-up code's constants hold the path about so many times
	file, start := profile.NewCounterFile(c.in.ELF.Env, c.binary, c.symbols, c.buckets, c.described, messages*(len(path)+128))
	added := newStartup(c.machine, file, start, path)
	added.DataOf = make([]uint64, len(c.described)+1)
	added.DataOf[0] = laneAt + file.CountersAt
	for f, d := range c.described {
		if added.DataOf[f+1] = added.DataOf[f] + uint64(d.Counters)*profile.CounterSize; c.isUnpaired[f] {
			const apart = "%s has over %d computed gotos, or over %d pairs of jump and target, " +
				"so the jumps and their targets are counted separately"
			notes = append(notes, fmt.Sprintf(apart, c.in.Code.Name(&c.in.Code.Functions[f]), maxJumps, maxPairs))
		}
	}
	if c.childrenShareLane && !c.isAtomic {
		notes = append(notes, sharedLaneNote)
	}
	c.described, c.symbols = nil, nil
	return &added, notes
}
