package rewrite

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
)

// ErrFailedCheck is wrapped by the error of a rewrite whose output has an error that its input lacks.
var ErrFailedCheck = errors.New("the output failed its check, and was not written")

// verify reads the output afresh and compares it with the input, knowing nothing of the plan. It blames the functions
// that are not shown to do the same. Once there are none, any error in the output is one of the rewrite.
func (l *link) verify() error {
	// The check can then reuse the memory of all that has been copied into the file.
	const worthCollecting = 16 << 20
	if l.size-l.text.Offset > worthCollecting {
		runtime.GC()
	}
	env := l.file.Env
	env.Budget = env.Budget.Share()
	defer env.Budget.Close()
	output, err := program.Open(program.Input{Name: "the output", Source: source.Bytes(l.bytes)}, env, program.Surroundings{})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFailedCheck, err)
	}
	// Each of the two has stretches in which it keeps just one thread busy.
	var compared *compare.Result
	var errs []finding.Finding
	env.Each("", 2, func(_, job int) {
		if job == 0 {
			compared, err = compare.Programs(l.program, output)
		} else {
			l.offer(l.bytes)
			errs = l.errorsAlone(output)
		}
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFailedCheck, err)
	} else if l.blameDoubted(compared); len(l.blamed) > 0 {
		return nil
	} else if errs := errorsOf(&compared.Findings); len(errs) > 0 {
		return failure(errs[0])
	}
	return l.judgeErrors(output, errs)
}

func (r *Rewriter) offer(file []byte) {
	if ahead := r.file.Env.WriteAhead; ahead != nil {
		ahead(file)
	}
}

func (l *link) blameDoubted(compared *compare.Result) {
	for f, verdict := range compared.Functions {
		doubted := verdict.Status == compare.NotVerified || verdict.Status == compare.Wrong
		if doubted && (l.bodies[f] != nil || !l.standings[f].isFrozen) {
			l.blamed = append(l.blamed, Left{f, notVerified + verdict.Reason})
		}
	}
}

const notVerified = "its new body could not be verified: "

// errorsAlone runs the rules that need only one file. The comparison shows that each new instruction leads where its old one
// does, so the rules for code, which build every graph again, have more to say only of landing pads and signed return addresses.
func (l *link) errorsAlone(p *program.Program) []finding.Finding {
	var c finding.Collector
	if l.claimsPads || l.program.Registers().SignsReturns {
		check.Run(p, check.Families(), &c)
	} else {
		check.RunApartFromCode(p, &c)
	}
	return errorsOf(&c)
}

// judgeErrors blames a function, or else the whole rewrite, for each error of the output that the input lacks.
func (l *link) judgeErrors(output *program.Program, errs []finding.Finding) error {
	if len(errs) == 0 {
		return nil
	}
	before := l.errorsAlone(l.program)
	for _, found := range errs {
		isOld := slices.ContainsFunc(before, func(old finding.Finding) bool { return old.ID == found.ID })
		if !isOld && !l.blamePlaces(output, found) {
			return failure(found)
		}
	}
	return nil
}

// blamePlaces blames the new bodies in which a finding has its places, and reports whether there are any.
func (l *link) blamePlaces(output *program.Program, found finding.Finding) (blamed bool) {
	for _, place := range found.Places {
		address, err := output.ELF.ParseAddress(place.Link.Address)
		for _, b := range l.placed {
			if err == nil && (b.fragmentRange(hot).Contains(address) || b.fragmentRange(cold).Contains(address)) {
				l.blame(b, fault(notVerified+found.ID))
				blamed = true
			}
		}
	}
	return blamed
}

func errorsOf(c *finding.Collector) []finding.Finding {
	return slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool { return f.Severity != finding.Error })
}

func failure(f finding.Finding) error {
	return fmt.Errorf("%w: %s: %s", ErrFailedCheck, f.ID, f.Message)
}
