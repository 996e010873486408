package check

import (
	"github.com/elfwright/elfwright/core/check/internal/coderules"
	"github.com/elfwright/elfwright/core/flow"
)

// SigningMismatches gives, by address, the true state of the return address at each
// instruction of a function for which the unwind information claims another.
func SigningMismatches(code *flow.Code, g *flow.Graph) map[uint64]string {
	return coderules.SigningMismatches(code, g)
}
