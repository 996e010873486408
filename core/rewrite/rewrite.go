// Package rewrite writes a copy of a linked file whose functions count their edges (Instrument) or are laid out by a profile (Optimize).
//
// All that the input loads keeps its address, and new code goes into new segments at the end. Every
// output is compared with its input before it is returned. docs/architecture.md describes the stages.
package rewrite

import (
	"regexp"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/input"
	"github.com/elfwright/elfwright/core/rewrite/internal/passes"
	"github.com/elfwright/elfwright/core/rewrite/internal/pipeline"
	"github.com/elfwright/elfwright/core/rewrite/internal/verify"
)

// ErrFailedCheck is wrapped by the error of a rewrite whose output has an error that its input lacks.
var ErrFailedCheck = verify.ErrFailedCheck

// Admit says why a file would be refused, at a small part of the cost of rewriting it.
func Admit(p *program.Program) error { return input.Admit(p) }

// RewrittenBy names the tool that has left its mark on a file, if any has.
func RewrittenBy(f *elf.File) string { return input.RewrittenBy(f) }

// Skips reports whether an expression in Options.Skip would leave a function.
func Skips(code *flow.Code, f *flow.Function, names *regexp.Regexp) bool {
	return passes.HasName(code, f, names)
}

// Options hold for both kinds of rewrite.
type Options struct {
	// Skip leaves the functions with a name that it matches, mangled or not. It may be nil.
	Skip *regexp.Regexp
	// MarkerSection, if not "", names an empty section to add, by which a build script can tell the output from its input.
	MarkerSection string
	// DebugFile, if not "", is the name by which the output links to Result.DebugFile.
	DebugFile string
	// TrapOldCode fills what moved code leaves behind with traps, so that a missed reference shows at once.
	TrapOldCode bool
}

func (o Options) start(p *program.Program) (*pipeline.Rewrite, error) {
	return pipeline.New(p, pipeline.Options{TrapsOldCode: o.TrapOldCode, MarkerSection: o.MarkerSection, DebugFile: o.DebugFile})
}

// Result is a rewritten file that has passed its check.
type Result struct {
	File []byte
	// DebugFile is an updated copy of the input's separate debug file, if that is at hand and Options.DebugFile names the copy.
	DebugFile []byte
	// Moved lists the functions that have a new body, by rising index in flow.Code.Functions.
	Moved []Moved
	// Left lists, in the same order, those that should have had one and stay as they were.
	Left []Left
	// Notes say what else was changed or dropped.
	Notes []string
}

// Moved is where a function's new body is. Cold is empty unless it was split.
type Moved struct {
	Function  int
	Hot, Cold flow.Range
	// KeepsAddress means that the function is still entered at its old address. Hot starts there too, unless code was inserted.
	KeepsAddress bool
}

// Left is a function that was not moved.
type Left struct {
	Function int
	Reason   string
}

func resultOf(written *pipeline.Result) *Result {
	result := &Result{File: written.Bytes, DebugFile: written.DebugFile, Notes: written.Notes}
	result.Moved = make([]Moved, 0, len(written.Map.Order))
	for index, f := range written.Map.Functions {
		if f != nil {
			result.Moved = append(result.Moved, Moved{index, f.Range(asm.Hot), f.Range(asm.Cold), f.Way != asm.Whole})
		}
	}
	for _, pin := range written.Left {
		result.Left = append(result.Left, Left(pin))
	}
	return result
}

// ownFunctions lists the functions that a test picks, other than the entries of the PLT.
func ownFunctions(code *flow.Code, picks func(function int) bool) (functions []int) {
	for f := range code.Functions {
		if code.Functions[f].Parts[0].Origin != flow.FromPLT && picks(f) {
			functions = append(functions, f)
		}
	}
	return functions
}
