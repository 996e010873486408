// Package verify checks a linked file before it is delivered.
//
// Output reads the file afresh, compares it with the input by the checker, which knows nothing of the
// rewriter, and runs the rules for single files on it. It gives the functions that have to be pinned, or an error.
package verify

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/link"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/internal/refs"
	"github.com/elfwright/elfwright/core/source"
)

// ErrFailedCheck is wrapped by the error of a rewrite whose output has an error that its input lacks.
var ErrFailedCheck = errors.New("the output failed its check, and was not written")

const notVerified = "its new body could not be verified: "

// Output returns the functions that are not shown to do the same as before. Once there are none, any new error fails the rewrite.
func Output(in *input.File, survey *refs.Survey, out *link.Output) ([]refs.Pin, error) {
	// The check can then reuse the memory of all that has been copied into the file.
	const worthCollecting = 16 << 20
	if len(out.Bytes) > 2*worthCollecting || out.Map.Code.Size() > worthCollecting {
		runtime.GC()
	}
	env := in.ELF.Env
	env.Budget = env.Budget.Share()
	defer env.Budget.Close()
	var around program.Surroundings
	if out.DebugFile != nil { // the DWARF may still need the input's alternate file
		debugFile := program.Input{Name: "the debug file", Source: source.Bytes(out.DebugFile)}
		around = program.Surroundings{Given: append([]program.Input{debugFile}, in.Program.Given...), Follow: in.Program.Follow}
	}
	output, err := program.Open(program.Input{Name: "the output", Source: source.Bytes(out.Bytes)}, env, around)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFailedCheck, err)
	}
	// Each of the two jobs has stretches in which it keeps just one thread busy.
	var compared *compare.Result
	var errs []finding.Finding
	env.Together("", func() { compared, err = compare.Programs(in.Program, output, hints(out.Map)...) }, func() {
		if env.WriteAhead != nil {
			env.WriteAhead(out.Bytes)
		}
		errs = errorsAlone(in, output)
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFailedCheck, err)
	} else if pins := pinDoubted(survey, compared); len(pins) > 0 {
		return pins, nil
	} else if errs := errorsOf(&compared.Findings); len(errs) > 0 {
		return nil, failure(errs[0])
	}
	return pinForNewErrors(in, out.Map, output, errs)
}

// hints tell the checker where to look, and ask it to follow the path after each trap too. It tests them, and does not trust them.
func hints(moves *place.Map) []compare.Hint {
	all := make([]compare.Hint, len(moves.Order))
	for i, f := range moves.Order {
		all[i] = compare.Hint{Old: f.Function.Entry(), New: f.At[asm.Hot], ResumesAfterTraps: true}
	}
	return all
}

func pinDoubted(survey *refs.Survey, compared *compare.Result) (pins []refs.Pin) {
	for f, verdict := range compared.Functions {
		isDoubted := verdict.Status == compare.NotVerified || verdict.Status == compare.Wrong
		if isDoubted && !survey.Functions[f].IsFrozen {
			pins = append(pins, refs.Pin{Function: f, Reason: notVerified + verdict.Reason})
		}
	}
	return pins
}

// errorsAlone runs the rules that need only one file. The comparison shows that each new instruction leads where its old one
// does, so the rules for code, which build every graph again, have more to say only of landing pads and signed return addresses.
func errorsAlone(in *input.File, p *program.Program) []finding.Finding {
	var c finding.Collector
	if in.NeedsLandingPads || in.Program.Registers().SignsReturns {
		check.Run(p, check.Families(), &c)
	} else {
		check.RunApartFromCode(p, &c)
	}
	return errorsOf(&c)
}

// pinForNewErrors pins the functions in which the output has an error that the input lacks. One that is in none fails the rewrite.
func pinForNewErrors(in *input.File, moves *place.Map, output *program.Program, errs []finding.Finding) (pins []refs.Pin, err error) {
	if len(errs) == 0 {
		return nil, nil
	}
	before := errorsAlone(in, in.Program)
	for _, found := range errs {
		if slices.ContainsFunc(before, func(old finding.Finding) bool { return old.ID == found.ID }) {
			continue
		}
		known := len(pins)
		for _, at := range found.Places {
			address, err := output.ELF.ParseAddress(at.Link.Address)
			for _, f := range moves.Order {
				if err == nil && (f.Range(asm.Hot).Contains(address) || f.Range(asm.Cold).Contains(address)) {
					pins = append(pins, f.Pin(notVerified+found.ID))
				}
			}
		}
		if len(pins) == known {
			return nil, failure(found)
		}
	}
	return pins, nil
}

func errorsOf(c *finding.Collector) []finding.Finding {
	return slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool { return f.Severity != finding.Error })
}

func failure(f finding.Finding) error {
	return fmt.Errorf("%w: %s: %s", ErrFailedCheck, f.ID, f.Message)
}
