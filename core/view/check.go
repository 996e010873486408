package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/work"
)

// CheckRequest asks what is wrong with a file.
type CheckRequest struct {
	Only []string `json:"only,omitempty" placeholder:"FAMILY" help:"Only these families of rules: elf, reloc, dwarf, unwind, code, hazard, rewrite."`
	Original
}

// Check is the verdict on a file, or on every ELF file in an archive.
type Check struct {
	File     string `json:"file"`
	Errors   int    `json:"errors"`
	Warnings int    `json:"warnings"`
	Notes    int    `json:"notes"`
	// Findings has the errors first, then the warnings.
	Findings []finding.Finding `json:"findings"`
	Families []Coverage        `json:"families"`
}

// Coverage says what a family of rules looked at. An empty list means that it had nothing to examine.
type Coverage struct {
	Family   string   `json:"family"`
	Examined []string `json:"examined"`
	// Skipped is what Elfwright could not examine, or not fully. It says nothing against the file.
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Skipped is all that went unexamined for one reason.
type Skipped struct {
	// What is Count with its noun, as in "3 functions".
	What  string `json:"what"`
	Count int    `json:"count"`
	// Message gives the first place, and the reason.
	Message string          `json:"message"`
	Manual  string          `json:"manual"`
	Places  []finding.Place `json:"places"`
}

// Failed reports whether there is an error.
func (c *Check) Failed() bool { return c.Errors > 0 }

// RunCheck runs the rules.
func RunCheck(b *program.Bundle, request *CheckRequest) (_ *Check, err error) {
	defer work.Catch(&err)()
	families, err := check.ParseFamilies(request.Only)
	if err != nil {
		return nil, err
	}
	var c finding.Collector
	check.Container(&b.Contents, &c)
	if compares := slices.Contains(families, compare.Family); request.Against == 0 && compares && len(families) < len(check.Families()) {
		return nil, fmt.Errorf("the rewrite family compares two files: give the original with %s", b.Env.Host.FileOption("against"))
	} else if request.Against != 0 && !compares {
		return nil, fmt.Errorf("%s is for the rewrite family, which %s leaves out", b.Env.Host.FileOption("against"), b.Env.Host.Option("only"))
	}
	check.Companions(b, &c)
	if !b.IsSeveral() || request.Against != 0 {
		p, err := b.Program()
		if err == nil {
			err = request.checkProgram(p, families, &c)
		}
		if err != nil {
			return nil, err
		}
		return newCheck(p.Name, families, &c), nil
	}
	checkMembers(b, families, &c)
	reply := newCheck(b.Name, families, &c)
	for i := range reply.Families {
		if f := &reply.Families[i]; len(f.Examined) > 0 {
			f.Examined = []string{fmt.Sprintf("%d of %d members", len(f.Examined), len(b.Members))}
		}
	}
	return reply, nil
}

func (request *CheckRequest) checkProgram(p *program.Program, families []string, all *finding.Collector) error {
	if request.Against != 0 {
		if _, err := request.open(p); err != nil {
			return err
		}
	}
	var compared comparison
	all.Each(p.Env, "", 2, func(_, job int, c *finding.Collector) {
		if job == 1 {
			check.Run(p, families, c)
		} else if request.Against != 0 {
			if compared, _ = request.compare(p); compared.err == nil {
				c.Merge(&compared.Findings)
			}
		}
	})
	return compared.err
}

// checkMembers leaves one entry in a family's coverage for each member that it examined.
func checkMembers(b *program.Bundle, families []string, all *finding.Collector) {
	all.Each(b.Env, "checking members", len(b.Members), func(_, index int, c *finding.Collector) {
		member, env := b.Members[index], work.Env{Host: b.Env.Host, Budget: b.Env.Budget.Share(), Meter: new(work.Meter)}
		defer env.Budget.Close()
		if p, err := b.OpenMember(member, env); err != nil {
			check.ReportUnreadable(c, err)
		} else {
			check.Run(p, families, c)
		}
		c.InMember(member.Name)
	})
}

func newCheck(file string, families []string, c *finding.Collector) *Check {
	reply := &Check{File: file}
	reply.Findings = slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool {
		return !check.IsChosen(f, families) || f.Severity == finding.Skipped
	})
	severities := []finding.Severity{finding.Error, finding.Warning, finding.Note}
	slices.SortStableFunc(reply.Findings, func(a, b finding.Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	counts := map[finding.Severity]int{}
	for _, f := range reply.Findings {
		counts[f.Severity]++
	}
	reply.Errors, reply.Warnings, reply.Notes = counts[finding.Error], counts[finding.Warning], counts[finding.Note]
	for _, family := range families {
		reply.Families = append(reply.Families, coverageOf(family, c))
	}
	return reply
}

func coverageOf(family string, c *finding.Collector) Coverage {
	coverage := Coverage{Family: family, Examined: append([]string{}, c.Coverage(family)...)}
	for _, f := range c.Findings() {
		if f.Severity == finding.Skipped && f.Family() == family {
			coverage.Skipped = append(coverage.Skipped, Skipped{finding.Count(f.Count, f.Unit), f.Count, f.Message, f.Page, f.Places})
		}
	}
	return coverage
}

// RepeatCheck returns the verdict that it is given, so that a host can have one in another format, whole or in part, without running the rules again.
func RepeatCheck(_ *program.Bundle, verdict *Check) (*Check, error) { return verdict, nil }

// RulesRequest asks for the manual's entries.
type RulesRequest struct{ Page }

// Rules lists every rule.
func Rules(_ *program.Bundle, request *RulesRequest) (*List[finding.Rule], error) {
	var rules []finding.Rule
	for _, rule := range check.Rules() {
		rules = append(rules, *rule)
	}
	return ListOf(request.Page, rules), nil
}
