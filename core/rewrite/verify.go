package rewrite

import (
	"errors"
	"fmt"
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
	env := l.file.Env
	env.Budget = env.Budget.Share()
	defer env.Budget.Close()
	output, err := program.Open(program.Input{Name: "the output", Source: source.Bytes(l.bytes)}, env, program.Surroundings{})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFailedCheck, err)
	}
	compared, err := compare.Programs(l.program, output)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFailedCheck, err)
	}
	for f, verdict := range compared.Functions {
		doubted := verdict.Status == compare.NotVerified || verdict.Status == compare.Wrong
		if doubted && (l.bodies[f] != nil || !l.standings[f].isFrozen) {
			l.blamed = append(l.blamed, Left{f, "its new body could not be verified: " + verdict.Reason})
		}
	}
	if len(l.blamed) > 0 {
		return nil
	}
	if errs := errorsOf(&compared.Findings); len(errs) > 0 {
		return failure(errs[0])
	}
	return l.checkAlone(output)
}

// checkAlone runs the rules that need only the output. Those for code are left out: the comparison
// has shown for each new instruction that it leads, lands and unwinds as its old one does.
func (l *link) checkAlone(output *program.Program) error {
	run := func(p *program.Program) []finding.Finding {
		var c finding.Collector
		check.RunApartFromCode(p, &c)
		return errorsOf(&c)
	}
	errs := run(output)
	if len(errs) == 0 {
		return nil
	}
	before := run(l.program)
	for _, found := range errs {
		if !slices.ContainsFunc(before, func(old finding.Finding) bool { return old.ID == found.ID }) {
			return failure(found)
		}
	}
	return nil
}

func errorsOf(c *finding.Collector) []finding.Finding {
	return slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool { return f.Severity != finding.Error })
}

func failure(f finding.Finding) error {
	return fmt.Errorf("%w: %s: %s", ErrFailedCheck, f.ID, f.Message)
}
