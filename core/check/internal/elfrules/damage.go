package elfrules

import (
	"strings"

	"github.com/elfwright/elfwright/core/finding"
)

// Report turns a reader's error, which starts with its place, into an instance of a rule. It ignores nil.
func Report(c *finding.Collector, rule *finding.Rule, cause string, err error) {
	if err != nil {
		c.Add(rule, cause, func() finding.Place {
			where, detail, _ := strings.Cut(err.Error(), ": ")
			return finding.Place{Where: where, Detail: detail}
		})
	}
}
