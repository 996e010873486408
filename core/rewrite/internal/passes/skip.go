package passes

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/ir"
)

// Skip leaves the functions that an expression names. The expression may be nil.
func Skip(code *flow.Code, names *regexp.Regexp) Pass {
	return func(_ int, f *ir.Function) error {
		if names != nil && HasName(code, f.Graph.Function, names) {
			return errors.New("it was skipped by name")
		}
		return nil
	}
}

// HasName reports whether an expression matches any name of a function: as the file spells it,
// demangled, or demangled without the list of parameters.
func HasName(code *flow.Code, f *flow.Function, names *regexp.Regexp) bool {
	return slices.ContainsFunc(append(code.Aliases(f), code.Name(f)), func(name string) bool {
		if names.MatchString(name) {
			return true
		}
		demangled := elf.Demangle(name)
		return demangled != name && (names.MatchString(demangled) || names.MatchString(withoutParameters(demangled)))
	})
}

// withoutParameters cuts a demangled name before the parenthesis that matches its last one.
func withoutParameters(name string) string {
	for at, depth := strings.LastIndexByte(name, ')'), 0; at > 0; at-- {
		if name[at] == ')' {
			depth++
		} else if name[at] == '(' {
			if depth--; depth == 0 {
				return name[:at]
			}
		}
	}
	return name
}
