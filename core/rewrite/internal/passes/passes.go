// Package passes holds the changes that a rewrite makes to functions, one in each file. The counters have a package of their own.
package passes

import "github.com/elfwright/elfwright/core/rewrite/internal/ir"

// Pass changes one function. An error is the reason for which the function is to stay as it is.
//
// A pass is called from several threads, and in no fixed order. worker numbers the thread, so that a pass can keep scratch space for each.
type Pass func(worker int, f *ir.Function) error

// Unless returns the pass, or one that does nothing if the user has turned it off.
func (p Pass) Unless(isOff bool) Pass {
	if isOff {
		return func(int, *ir.Function) error { return nil }
	}
	return p
}
