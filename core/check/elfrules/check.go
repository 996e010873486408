// Package elfrules checks the structure of an ELF file.
package elfrules

import (
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// Rules lists this package's rules.
var Rules finding.Catalog

var badHeader = Rules.Define(finding.Rule{ID: "elf/header", Severity: finding.Error})

// Check examines headers.
func Check(p *program.Program, c *finding.Collector) {
	for _, d := range p.ELF.Damage {
		c.Addf(badHeader, "", d.Where, "%s", d.Detail)
	}
}
