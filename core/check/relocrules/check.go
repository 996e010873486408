// Package relocrules audits relocations.
package relocrules

import (
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// Rules lists this package's rules.
var Rules finding.Catalog

var badTable = Rules.Define(finding.Rule{ID: "reloc/table", Severity: finding.Error})

// Check examines every table.
func Check(p *program.Program, c *finding.Collector) {
	for _, t := range p.Relocations().Tables {
		if err := t.Damage(); err != nil {
			c.Addf(badTable, "", t.Section.Label, "%v", err)
		}
	}
}
