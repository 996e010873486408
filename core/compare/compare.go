// Package compare shows that a rewritten program still matches its original, from the two files alone.
//
// Programs is a list of stages. Each is a package under internal, whose comment says what it takes and what it gives.
package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/compare/internal/decoding"
	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/judge"
	"github.com/elfwright/elfwright/core/compare/internal/layout"
	"github.com/elfwright/elfwright/core/compare/internal/leftover"
	"github.com/elfwright/elfwright/core/compare/internal/overwritten"
	"github.com/elfwright/elfwright/core/compare/internal/pairing"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/compare/internal/rounds"
	"github.com/elfwright/elfwright/core/compare/internal/walk"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
)

// Family names the rules of this package.
const Family = "rewrite"

// Rules lists them.
var Rules = fault.Rules

// Status is what is known of one function. Its String is the word that reports use.
type Status = walk.Status

const (
	// NotVerified means that the function was changed in a way that cannot be followed.
	NotVerified = walk.NotVerified
	// Unchanged means the same bytes in the same place, with all that they refer to in order.
	Unchanged = walk.Unchanged
	// Verified means moved or changed, and shown to do the same.
	Verified = walk.Verified
	// Wrong means that an error was found in it, or in a pointer into it.
	Wrong = walk.Wrong
)

// Verdict is the outcome for one function of the original: its Status, the Entry at which it starts in the output,
// and the Reason for which it is NotVerified or Wrong.
type Verdict = judge.Verdict

// Hint says that the function whose entry was at Old now starts at New. With ResumesAfterTraps it also says that each trap is still
// followed by what followed it, for a signal handler that steps over the trap. BOLT does not keep that, so it is checked only on request.
// It is tested and never trusted: a wrong hint can make a comparison fail, and cannot make it pass.
type Hint = pairing.Hint

// Result is a finished comparison.
type Result struct {
	// Functions has the order of the original's Code().Functions. It is nil if the files are unrelated or the output is incomplete.
	Functions []Verdict
	// Findings holds the findings of the rewrite family, and what was examined.
	Findings finding.Collector
	// Slots and Tables count the pointers to code, and the jump tables of changed functions, that were verified.
	Slots, Tables int

	pairs    *pairing.Pairs
	pointers *pointers.List
	outcomes *rounds.Outcomes
}

// Admit says why two files are not of a kind that can be compared, or returns nil.
func Admit(original, output *program.Program) error {
	for _, p := range []*program.Program{original, output} {
		if p.ELF.IsObject() {
			return fmt.Errorf("%s is a relocatable object, and only executables and shared libraries are compared", p.Name)
		}
	}
	if original.ELF.IsDebugFile() {
		return errors.New(original.Name + " is a separate debug file, which holds no code: name the program itself")
	}
	return nil
}

// Programs compares an output with its original. Its only error is that of Admit.
func Programs(original, output *program.Program, hints ...Hint) (*Result, error) {
	if err := Admit(original, output); err != nil {
		return nil, err
	}
	r := &Result{}
	out := &r.Findings
	if !layout.AreComparable(original, output, out) {
		out.Examined(Family, "the headers of "+original.Name)
		return r, nil
	}
	files := image.Open(original, output)
	var linkage finding.Collector
	output.Env.Together("", func() { r.pairs = pairing.Find(files, hints) }, func() { r.pointers = pointers.Collect(files, &linkage) })
	r.outcomes = rounds.Walk(r.pairs, r.pointers)
	if layout.IsAnotherBuild(files, func(f int) bool { return r.outcomes.Of[f].Status != NotVerified }, out) {
		out.Examined(Family, "the headers and code of "+original.Name)
		return r, nil
	}
	tables := r.outcomes.Ranges(func(d *walk.Details) []flow.Range { return d.TableData })
	found := judge.Input{Outcomes: r.outcomes, Pointers: r.pointers.All, Tables: tables, Faults: r.account()}
	verdicts := judge.Decide(r.pairs, found, out)
	r.Functions, r.Slots, r.Tables = verdicts.Functions, verdicts.Slots, verdicts.Tables
	out.Merge(&linkage)
	layout.CheckData(r.pairs, r.pointers.All, tables, out)
	layout.CheckSegments(r.pairs, out)
	out.Examined(Family, r.summary())
	return r, nil
}

// account searches the whole original for what the walks cannot have met: references that they did not follow, and overwritten data.
func (r *Result) account() []fault.InFunction {
	files, outcomes := r.pairs.Files, r.outcomes.Of
	if r.pairs.SameCode || files.Machine == nil {
		return nil
	}
	hasMoved := make([]bool, len(outcomes))
	for i := range outcomes {
		hasMoved[i] = outcomes[i].Moved
	}
	moved, islands := image.NewFunctionSet(files.Code, hasMoved), files.FindIslands()
	found := overwritten.Check(r.pairs, islands, r.pointers.All)
	if moved.IsEmpty() {
		return found
	}
	jumps := r.outcomes.Ranges(func(d *walk.Details) []flow.Range { return d.JumpSources })
	isVerified := func(f *flow.Function) bool { return outcomes[f.Index].Status == Verified }
	in := leftover.Input{Moved: moved, IsVerified: isVerified, Jumps: jumps, Pointers: r.pointers.All, Islands: islands}
	return slices.Concat(found, leftover.Sweep(files, in), decoding.Unseen(files, moved))
}

func (r *Result) summary() string {
	var counts, moved [Wrong + 1]int
	allMoved := 0
	for i, verdict := range r.Functions {
		if counts[verdict.Status]++; r.outcomes.Of[i].Moved {
			moved[verdict.Status]++
			allMoved++
		}
	}
	return fmt.Sprintf("%s against %s: %d unchanged, %d verified, %d not verified, %d wrong; verified %d of %s, %s and %s",
		finding.Count(len(r.Functions), "function"), r.pairs.Old.Name,
		counts[Unchanged], counts[Verified], counts[NotVerified], counts[Wrong],
		moved[Verified], finding.Count(allMoved, "moved function"), finding.Count(r.Slots, "slot"), finding.Count(r.Tables, "table")) +
		r.assumptions(allMoved > 0)
}

// assumptions names what the verdicts rest on, and no comparison of two files can decide.
func (r *Result) assumptions(hasMoved bool) string {
	var all []string
	if hasMoved {
		all = append(all, "no address of code is computed from an argument or a variable")
	}
	if r.pairs.AddsSystemCalls.Load() {
		all = append(all, "the added system calls are harmless")
	}
	if len(all) == 0 {
		return ""
	}
	return "; assumed that " + strings.Join(all, ", and that ")
}

// Span is a run of instructions that follow each other in both files.
type Span struct{ Old, New flow.Range }

// Map returns where a function of the original is in the output, in the order of the old addresses. No-ops and jumps that one side
// lacks are in no span, and a function that is not verified has spans only for what was paired. Map walks the function again.
func (r *Result) Map(f *flow.Function) (spans []Span) {
	if r.Functions[f.Index].Status == Unchanged {
		for _, part := range f.Parts {
			spans = append(spans, Span{part.Range, part.Range})
		}
		return spans
	}
	walk.New(r.pairs, r.pointers).EachPair(f, r.outcomes.Incoming[f.Index], func(old, now flow.Range, startsBlock bool) {
		if len(spans) > 0 && !startsBlock {
			if last := &spans[len(spans)-1]; last.Old.End == old.Start && last.New.End == now.Start && last.Old.Size() == last.New.Size() {
				last.Old.End, last.New.End = old.End, now.End
				return
			}
		}
		spans = append(spans, Span{old, now})
	})
	return spans
}
