// Package check runs the rules. Each subject's rules are in a package below this one.
package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/check/internal/btfrules"
	"github.com/elfwright/elfwright/core/check/internal/coderules"
	"github.com/elfwright/elfwright/core/check/internal/dwarfrules"
	"github.com/elfwright/elfwright/core/check/internal/elfrules"
	"github.com/elfwright/elfwright/core/check/internal/hardeningrules"
	"github.com/elfwright/elfwright/core/check/internal/loadrules"
	"github.com/elfwright/elfwright/core/check/internal/relocrules"
	"github.com/elfwright/elfwright/core/check/internal/startuprules"
	"github.com/elfwright/elfwright/core/check/internal/unwindrules"
	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// A pass examines one subject. It runs if any of its rules is in a chosen family.
type pass struct {
	rules finding.Catalog
	run   func(*program.Program, *finding.Collector)
	// families are those of its rules.
	families []string
}

func newPass(rules finding.Catalog, run func(*program.Program, *finding.Collector)) pass {
	each := pass{rules: rules, run: run}
	for _, rule := range rules {
		if !slices.Contains(each.families, rule.Family()) {
			each.families = append(each.families, rule.Family())
		}
	}
	return each
}

var passes = work.Once(func() []pass {
	return []pass{
		newPass(elfrules.Rules, elfrules.Check),
		newPass(startuprules.Rules, startuprules.Check),
		newPass(relocrules.Rules, relocrules.Check),
		newPass(coderules.Rules, coderules.Check),
		newPass(btfrules.Rules, btfrules.Check),
		newPass(dwarfrules.Rules, dwarfrules.Check),
		newPass(unwindrules.Rules, unwindrules.Check),
		newPass(startuprules.FrameRules, startuprules.CheckFrames),
		newPass(hardeningrules.Rules, hardeningrules.Check),
	}
})

// Families lists the families of rules, in the order of a report.
func Families() []string {
	return []string{"elf", "reloc", "dwarf", "unwind", "code", "hazard", BTFFamily, LoadFamily, compare.Family}
}

// ParseFamilies checks the families that a user has named. None means all.
func ParseFamilies(typed []string) ([]string, error) {
	named := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(typed, " "), ",", " ")))
	for _, name := range named {
		if !slices.Contains(Families(), name) {
			return nil, fmt.Errorf("no family of rules is named %q; the families are %s", name, strings.Join(Families(), ", "))
		}
	}
	return slices.DeleteFunc(Families(), func(f string) bool { return len(named) > 0 && !slices.Contains(named, f) }), nil
}

// Rules returns every rule.
func Rules() (all finding.Catalog) {
	for _, pass := range passes() {
		all = append(all, pass.rules...)
	}
	return slices.Concat(all, loadrules.Rules, compare.Rules)
}

// Run collects what the rules of some families find, and perhaps findings of others that share a pass.
// The rewrite family needs two files: see compare.Programs.
func Run(p *program.Program, families []string, c *finding.Collector) {
	runWithout(p, c, func(each pass) bool { return !each.isIn(families) })
}

func (each pass) isIn(families []string) bool {
	return slices.ContainsFunc(each.families, func(family string) bool { return slices.Contains(families, family) })
}

// container reports the damage of an archive, as opposed to that of its members.
func container(contents *archive.Contents, c *finding.Collector) {
	elfrules.CheckContainer(contents, c)
}

// reportUnreadable reports that a file could not be opened.
func reportUnreadable(c *finding.Collector, cause error) {
	elfrules.Report(c, elfrules.Unreadable, "", cause)
}

// isChosen reports whether a finding belongs in a report on some families. One that says that the file cannot be read always
// does, since no family could examine it.
func isChosen(f finding.Finding, families []string) bool {
	return slices.Contains(families, f.Family()) || f.ID == elfrules.Unreadable.ID
}

// RunApartFromCode runs every pass but the one that builds the graph of each function, which takes most of the time.
func RunApartFromCode(p *program.Program, c *finding.Collector) {
	runWithout(p, c, func(each pass) bool { return slices.Equal(each.rules, coderules.Rules) })
}

// runWithout runs the passes at the same time, since each has phases that use only one thread.
func runWithout(p *program.Program, c *finding.Collector, isLeftOut func(pass) bool) {
	all, recalled := passes(), recalledOf(p)
	c.Each(p.Env, "", len(all), func(_, i int, c *finding.Collector) {
		switch {
		case isLeftOut(all[i]) || p.ELF.IsBare() && !slices.Equal(all[i].rules, btfrules.Rules):
		case recalled == nil:
			all[i].run(p, c)
		case recalled[i] != nil:
			c.Merge(recalled[i])
		}
	})
}
