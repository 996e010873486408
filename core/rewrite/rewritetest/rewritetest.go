// Package rewritetest rewrites files at random, for the tests of the rewriter and of whatever reads its output.
package rewritetest

import (
	"math/rand/v2"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
	"github.com/elfwright/elfwright/core/rewrite/internal/pipeline"
)

// Shuffling is a rewrite at random. The zero value moves every function and every block, and fills the old code with traps.
type Shuffling struct {
	Seed uint64
	// Percent is how many functions in a hundred are asked to move. 0 means all.
	Percent int
	// Moves, if not nil, picks the functions by name.
	Moves func(name string) bool
	// KeepsBlocks leaves the blocks in their order, and KeepsOldCode spares the old code its traps.
	KeepsBlocks, KeepsOldCode bool
	// DebugFile is as in pipeline.Options.
	DebugFile string
	// Pass, if not nil, changes each function further.
	Pass func(f *ir.Function) error
}

// Build runs the stages up to the assembler, and returns the rewrite and the order of its functions.
// survey, if not nil, is called once the references have been found.
func (s Shuffling) Build(p *program.Program, survey func(*pipeline.Rewrite)) (r *pipeline.Rewrite, order []int, err error) {
	if r, err = pipeline.New(p, pipeline.Options{KeepsMap: true, TrapsOldCode: !s.KeepsOldCode, DebugFile: s.DebugFile}); err != nil {
		return nil, nil, err
	}
	code := p.Code()
	for _, f := range rand.New(rand.NewPCG(s.Seed, 0)).Perm(len(code.Functions)) {
		if s.Moves == nil || s.Moves(code.Name(&code.Functions[f])) {
			order = append(order, f)
		}
	}
	if s.Percent != 0 {
		order = order[:len(order)*s.Percent/100]
	}
	if r.Find(order); survey != nil {
		survey(r)
	}
	r.Build(func(_ int, f *ir.Function) error {
		if !s.KeepsBlocks {
			shuffle(f, s.Seed)
		}
		if s.Pass != nil {
			return s.Pass(f)
		}
		return nil
	})
	return r, order, nil
}

// Apply rewrites a file.
func (s Shuffling) Apply(p *program.Program) (*pipeline.Result, error) {
	r, order, err := s.Build(p, nil)
	if err != nil {
		return nil, err
	}
	return r.Write(order, nil)
}

// shuffle gives a function a random order, split and profile.
func shuffle(f *ir.Function, seed uint64) {
	random := rand.New(rand.NewPCG(seed, f.Entry()))
	// Without counts, any block of a function that stays in place may make room by going with the cold ones.
	f.Cold, f.HasCounts = random.IntN(len(f.Blocks)), !f.KeepsEntry
	for i, block := range random.Perm(len(f.Blocks) - 1) {
		f.Order[i+1] = int32(block + 1)
	}
	for i := 0; i < len(f.Blocks) && f.HasCounts; i++ {
		f.Blocks[i].Count = 1 << random.IntN(20)
	}
}

// InsertEverywhere returns a pass that puts some code at every point that takes any.
func InsertEverywhere(code string) func(*ir.Function) error {
	snippet := ir.Snippet{Sequence: &ir.Sequence{Code: []byte(code)}}
	return func(f *ir.Function) error {
		points := []ir.Point{{Place: ir.OnEntry}}
		for i := range int32(len(f.Blocks)) {
			b := &f.Blocks[i]
			points = append(points, ir.Point{Place: ir.AtStart, Block: i})
			if (b.End == ir.Jump || b.End == ir.Branch) && b.Taken.To < 0 {
				points = append(points, ir.Point{Place: ir.OnExit, Block: i})
			}
			if b.Last > b.First {
				points = append(points, ir.Point{Place: ir.Before, Block: i, Index: b.Last})
			}
			for k, edge := range f.Graph.Edges(&f.Graph.Blocks[i]) {
				if edge.Kind != flow.Goto && edge.Kind != flow.Exception {
					points = append(points, ir.Point{Place: ir.OnEdge, Block: i, Index: int32(k)})
				}
			}
		}
		for _, at := range points {
			if err := f.Insert(at, snippet); err != nil {
				return err
			}
		}
		return nil
	}
}
