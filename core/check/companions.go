package check

import (
	"github.com/elfwright/elfwright/core/check/internal/dwarfrules"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// Companions reports each file that the user gave as a companion, and that was not used.
func Companions(b *program.Bundle, c *finding.Collector) {
	for _, unused := range b.UnusedCompanions() {
		c.Addf(dwarfrules.UnusedCompanion, unused.Name, unused.Name, "it was not used: %s", unused.Reason)
	}
}
