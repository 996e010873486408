// Package loadrules describes the faults that package loader finds.
package loadrules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/loader"
)

// Family is that of the rules which need a root.
const Family = "load"

// Of returns the rule for a kind of fault.
func Of(kind loader.Kind) *finding.Rule {
	return Rules[slices.IndexFunc(Rules, func(r *finding.Rule) bool { return r.ID[len(Family)+1:] == string(kind) })]
}

// Report adds a fault of the space whose top is the file that is being checked.
func Report(c *finding.Collector, fault loader.Fault) {
	rule, cause := Of(fault.Kind), fault.Subject
	// An error or a library has a finding of its own, so that a baseline knows it from the next. A plug-in may take thousands of symbols.
	if fault.Need == nil && rule.Severity != finding.Error || rule.Severity == finding.Skipped {
		cause = ""
	}
	c.Add(rule, cause, func() finding.Place {
		where := cmp.Or(fault.Subject, "the file")
		if fault.Object.Parent != nil {
			where += ", needed by " + fault.Object.Path
		}
		if fault.Need == nil || rule.Severity == finding.Skipped {
			return finding.Place{Where: where, Detail: fault.Detail}
		}
		return finding.Place{Where: where, Detail: fault.Detail + placesTried(fault.Need)}
	})
}

func placesTried(need *loader.Need) string {
	const shown = 6
	var places []string
	for _, attempt := range need.Tried[:min(len(need.Tried), shown)] {
		places = append(places, attempt.Path)
	}
	if len(places) == 0 {
		return ""
	} else if more := len(need.Tried) - shown; more > 0 {
		places = append(places, fmt.Sprintf("and %d more, which `deps` lists", more))
	}
	return " (tried: " + strings.Join(places, ", ") + ")"
}

// ReportObstacles adds what keeps an object out of a shared library, under one of the two rules for that.
func ReportObstacles(c *finding.Collector, rule *finding.Rule, obstacles []loader.Obstacle) {
	for _, o := range obstacles {
		c.AddMany(rule, "", o.Count, func() finding.Place {
			return finding.Place{Where: o.Where, Detail: o.String(), Link: finding.Link{Section: o.Section, Row: &o.Row}}
		})
	}
}
