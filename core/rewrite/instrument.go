package rewrite

import (
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/counters"
	"github.com/elfwright/elfwright/core/rewrite/internal/passes"
	"github.com/elfwright/elfwright/core/rewrite/internal/pipeline"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/work"
)

// InstrumentOptions say how a program counts.
type InstrumentOptions struct {
	Options
	// Profile is the absolute path of the counter file, on the machine that will run the program.
	Profile string
	// Atomic makes the counts of threads exact.
	Atomic bool
}

// Instrumented is a file that counts.
type Instrumented struct {
	*Result
	// Counters is how many there are in the functions that were moved.
	Counters int
}

// Instrument returns a copy of a program that counts its edges and calls into a file.
func Instrument(p *program.Program, options InstrumentOptions) (_ *Instrumented, err error) {
	defer work.Catch(&err)()
	if err := counters.CheckPath(options.Profile); err != nil {
		return nil, err
	}
	r, err := options.start(p)
	if err != nil {
		return nil, err
	}
	counting, err := counters.New(r.In, options.Atomic)
	if err != nil {
		return nil, err
	}
	p.Env.Together("", func() {
		r.Find(ownFunctions(p.Code(), func(int) bool { return true }))
		r.Build(passes.Skip(p.Code(), options.Skip), counting.Pass())
	}, counting.DescribeFile)
	added, notes := counting.Finish(options.Profile)
	written, err := r.Write(nil, added)
	if err != nil {
		return nil, err
	}
	result := &Instrumented{Result: resultOf(written)}
	result.Notes = slices.Concat(result.Notes, notes, displacedFrames(r, written.Map))
	for _, moved := range result.Moved {
		result.Counters += int(added.DataOf[moved.Function+1]-added.DataOf[moved.Function]) / profile.CounterSize
	}
	return result, nil
}

// displacedFrames says what a program can notice of the functions that keep their address. Their counters do not fit there.
func displacedFrames(r *pipeline.Rewrite, moves *place.Map) (notes []string) {
	if r.Survey.StaysInText && len(moves.Order) > 0 {
		notes = append(notes, "the counting code runs beyond etext, so gprof, or anything else that ignores addresses above etext, does not see it")
	}
	exports, displaced := r.In.ELF.DynamicSymbols(), map[uint64]bool{}
	for i := range exports.Len() {
		if s := exports.At(i); s.Section != nil && s.IsFunction() {
			if f := moves.Starting(s.Value); f != nil && f.Way == asm.BehindTrampoline {
				displaced[s.Value] = true
			}
		}
	}
	if len(displaced) > 0 {
		notes = append(notes, "dladdr and backtrace_symbols will not name the frames of "+finding.Count(len(displaced), "exported function")+
			" whose address has to stay the same")
	}
	return notes
}
