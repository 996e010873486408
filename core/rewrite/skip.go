package rewrite

import (
	"regexp"
	"slices"

	"github.com/elfwright/elfwright/core/flow"
)

// Skips leaves a function if any of its names matches an expression, which may be nil, and reports whether it did.
func (p *Plan) Skips(code *flow.Code, f *flow.Function, names *regexp.Regexp) bool {
	if names == nil || !slices.ContainsFunc(append(code.Aliases(f), code.Name(f)), names.MatchString) {
		return false
	}
	p.Leave = "it was skipped by name"
	return true
}
