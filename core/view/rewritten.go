package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
)

// Rewritten is a rewritten file, and the report on it. Its messages are the report's summary.
type Rewritten struct {
	File []byte `json:"-"`
	Size int    `json:"size"`
	// DebugFileSize is that of the new separate debug file, if there is one.
	DebugFileSize int `json:"debugFileSize,omitempty"`
	debugFile     []byte
	// Moved is in the order of the new code, and Left has the hottest first.
	Moved []MovedFunction `json:"moved"`
	Left  []LeftFunction  `json:"left"`
	Problems
}

// MovedFunction is a function with a new body.
type MovedFunction struct {
	Name     string      `json:"name"`
	From     elf.Address `json:"from"`
	To       elf.Address `json:"to"`
	HotSize  uint64      `json:"hotSize"`
	ColdSize uint64      `json:"coldSize"`
	// KeepsAddress means that it is still entered at From. To is the same, unless it has counters, and a jump leads there.
	KeepsAddress bool `json:"keepsAddress"`
}

// LeftFunction is one that could not be moved.
type LeftFunction struct {
	Name    string      `json:"name"`
	Address elf.Address `json:"address"`
	Reason  string      `json:"reason"`
	// Weight is its part of the profile, if there is one.
	Weight uint64 `json:"weight,omitempty"`
}

// describeRewrite lists what moved and what was left. weight may be nil.
func describeRewrite(p *program.Program, result *rewrite.Result, weight func(function int) uint64) Rewritten {
	code := p.Code()
	r := Rewritten{File: result.File, Size: len(result.File), Moved: make([]MovedFunction, len(result.Moved)),
		Left: make([]LeftFunction, len(result.Left)), DebugFileSize: len(result.DebugFile), debugFile: result.DebugFile}
	for i, moved := range result.Moved {
		f := &code.Functions[moved.Function]
		r.Moved[i] = MovedFunction{code.Name(f), p.ELF.Address(f.Entry()), p.ELF.Address(moved.Hot.Start), moved.Hot.Size(),
			moved.Cold.Size(), moved.KeepsAddress}
	}
	for i, left := range result.Left {
		f := &code.Functions[left.Function]
		if r.Left[i] = (LeftFunction{Name: code.Name(f), Address: p.ELF.Address(f.Entry()), Reason: left.Reason}); weight != nil {
			r.Left[i].Weight = weight(left.Function)
		}
	}
	slices.SortFunc(r.Moved, func(x, y MovedFunction) int { return cmp.Compare(x.To.Value, y.To.Value) })
	slices.SortStableFunc(r.Left, func(x, y LeftFunction) int { return cmp.Compare(y.Weight, x.Weight) })
	return r
}

// DebugFile returns the new separate debug file, or nil.
func (r *Rewritten) DebugFile() []byte { return r.debugFile }

func (r *Rewritten) noteDebugFile(name string) {
	if r.debugFile != nil {
		r.Notef("its separate debug file is %s", name)
	}
}

// noteLeft names the first few functions that were left.
func (r *Rewritten) noteLeft() {
	const named = 5
	for _, left := range r.Left[:min(len(r.Left), named)] {
		r.Notef("left %s: %s", elf.Demangle(left.Name), left.Reason)
	}
	if more := len(r.Left) - named; more > 0 {
		r.Notef("left %s more, which the full report lists", finding.Count(more, "function"))
	}
}

func (r *Rewritten) noteAll(notes []string) {
	for _, note := range notes {
		r.Notef("%s", note)
	}
}

// noteIdleSkips names each pattern that matches no function, which is most likely a mistake.
func (r *Rewritten) noteIdleSkips(p *program.Program, patterns []string) {
	code := p.Code()
	for _, pattern := range patterns {
		names, _ := wholeNames([]string{pattern}) // the rewrite has compiled it
		isSkipped := func(f flow.Function) bool { return rewrite.Skips(code, &code.Functions[f.Index], names) }
		if !slices.ContainsFunc(code.Functions, isSkipped) {
			r.Notef("no function was skipped for %q: a pattern must match a whole name, mangled or not", pattern)
		}
	}
}

// wholeNames returns an expression that matches the names which any of some expressions matches from end to end, or nil for none.
func wholeNames(patterns []string) (*regexp.Regexp, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("%q is not a valid regular expression: %w", pattern, err)
		}
	}
	return regexp.Compile("^(?:" + strings.Join(patterns, "|") + ")$")
}
