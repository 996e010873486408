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
	Only []string `json:"only,omitempty" placeholder:"FAMILY" help:"Only these families of rules: elf, reloc, dwarf, unwind, code, hazard, btf, load, rewrite."`
	Original
	SearchOptions
	BTFBase
	Kernels
	Ignore   []string            `json:"ignore,omitempty" placeholder:"RULE" help:"Ignore a rule, a family, or a pattern such as dwarf/line-*."`
	FailOn   string              `json:"failOn,omitempty" placeholder:"SEVERITY" help:"The lowest severity that fails the check: error (the default), warning, note or never."`
	Baseline program.InputNumber `json:"baseline,omitempty" placeholder:"FILE" help:"Accept the findings in this baseline, so that only new ones count."`
	// Inputs are files, archives and directories to check in place of the open file.
	Inputs []program.InputNumber `json:"inputs,omitempty" kong:"-"`
}

// Check is the verdict on a file, or on every ELF file in some archives and directories.
type Check struct {
	// Version is that of the fingerprints. It lets the report serve as a baseline.
	Version  int    `json:"version"`
	File     string `json:"file"`
	Errors   int    `json:"errors"`
	Warnings int    `json:"warnings"`
	Notes    int    `json:"notes"`
	// Fails means that a finding is as severe as the request's FailOn, or that a file could not be read.
	Fails bool `json:"failed"`
	// Findings has the errors first, then the warnings.
	Findings []finding.Finding `json:"findings"`
	Families []Coverage        `json:"families"`
	// Accesses is set for one BPF object that was tried on kernels.
	Accesses *AccessTable `json:"accesses,omitempty"`

	// Known holds the findings that the baseline accepts, which count for nothing above. Ignored counts those of the ignored rules.
	Known    []finding.Finding `json:"known,omitempty"`
	Baseline *BaselineMatch    `json:"baseline,omitempty"`
	Ignored  int               `json:"ignored,omitempty"`

	// Files and NotELF count what was checked and passed over among a request's Inputs. Unread says what could not be read.
	Files  int      `json:"files,omitempty"`
	NotELF int      `json:"notELF,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

// BaselineMatch counts the findings that a baseline accepted, and its entries that are no longer needed.
type BaselineMatch struct {
	Accepted  int `json:"accepted"`
	Unmatched int `json:"unmatched"`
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

// Failed reports whether the check should fail a build.
func (c *Check) Failed() bool { return c.Fails }

// RunCheck runs the rules.
func RunCheck(b *program.Bundle, request *CheckRequest) (_ *Check, err error) {
	defer work.Catch(&err)()
	failing, err := check.ParseThreshold(request.FailOn)
	if err != nil {
		return nil, err
	}
	gate, err := request.gate(b)
	if err != nil {
		return nil, err
	}
	budget := b.Env.Budget.Share()
	defer budget.Close()
	onKernels, err := request.openBTFInputs(b, gate.Families, budget)
	if err != nil {
		return nil, err
	}
	survey, name, err := request.survey(b, gate.Families, onKernels)
	if err != nil {
		return nil, err
	}
	reply := newCheck(name, gate, survey)
	if len(request.Inputs) > 0 {
		reply.Files, reply.NotELF, reply.Unread = survey.ELFCount(), survey.NotELF, survey.Unread
		reply.summarizeCoverage(reply.Files, "files")
	} else if b.IsSeveral() {
		reply.summarizeCoverage(len(b.Members), "members")
	}
	isFailing := func(f finding.Finding) bool { return slices.Contains(failing, f.Severity) }
	reply.Fails = slices.ContainsFunc(reply.Findings, isFailing) || len(reply.Unread) > 0 && len(failing) > 0
	return reply, onKernels.finish(b, reply)
}

func (request *CheckRequest) gate(b *program.Bundle) (gate *check.Gate, err error) {
	gate, host := new(check.Gate), b.Env.Host
	if gate.Families, err = check.ParseFamilies(request.Only); err != nil {
		return nil, err
	}
	compares, isNarrowed := slices.Contains(gate.Families, compare.Family), len(gate.Families) < len(check.Families())
	switch {
	case request.Against == 0 && compares && isNarrowed:
		return nil, fmt.Errorf("the rewrite family compares two files: give the original with %s", host.FileOption("against"))
	case request.Against != 0 && !compares:
		return nil, fmt.Errorf("%s is for the rewrite family, which %s leaves out", host.FileOption("against"), host.Option("only"))
	case request.Against != 0 && len(request.Inputs) > 0:
		return nil, fmt.Errorf("%s is the original of one file, and there are several", host.FileOption("against"))
	}
	if err := gate.Ignore(request.Ignore); err != nil || request.Baseline == 0 {
		return gate, err
	}
	in, err := b.Surroundings().NumberedInput(request.Baseline)
	if err != nil {
		return nil, err
	}
	if gate.Baseline, err = check.ReadBaseline(in.Source); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return gate, nil
}

// survey checks the files, and returns what to call them.
func (request *CheckRequest) survey(b *program.Bundle, families []string, onKernels *btfCheck) (s *check.Survey, name string, err error) {
	loads, isNarrowed := slices.Contains(families, check.LoadFamily), len(families) < len(check.Families())
	s = &check.Survey{
		Examine: func(p *program.Program, c *finding.Collector) error {
			return request.checkProgram(p, families, onKernels, c)
		},
		Loading: check.Loading{
			Host: b, LibraryPath: request.LibraryPath, NotesMembers: slices.Contains(families, "hazard"),
			IsChosen: loads, IsAsked: loads && (isNarrowed || request.Root != 0),
		},
	}
	if loads {
		if s.Loading.Root, err = b.NamedRoot(request.Root); err != nil {
			return nil, "", err
		}
	}
	if len(request.Inputs) > 0 {
		name, err = request.surveyInputs(b, s)
		return s, name, err
	}
	p, err := b.Program()
	if name = b.Name; err == nil {
		name = p.Name
	} else if request.Against != 0 {
		return nil, "", err
	}
	if err = s.AddBundle(b); err == nil {
		check.Companions(b, &s.Files[0].Findings)
	}
	return s, name, err
}

func (request *CheckRequest) surveyInputs(b *program.Bundle, s *check.Survey) (name string, err error) {
	inputs := make([]program.Input, len(request.Inputs))
	for i, number := range request.Inputs {
		if inputs[i], err = b.Surroundings().NumberedInputOrDirectory(number); err != nil {
			return "", err
		}
	}
	if s.AddInputs(b, inputs); len(s.Files)+len(s.Unread) == 0 {
		return "", fmt.Errorf("there is no ELF file to check, among %s", finding.Count(s.NotELF, "file"))
	}
	if name = inputs[0].Name; len(inputs) > 1 {
		name += " and " + finding.Count(len(inputs)-1, "other input")
	}
	return name, nil
}

func (request *CheckRequest) checkProgram(p *program.Program, families []string, onKernels *btfCheck, all *finding.Collector) error {
	if request.Against != 0 {
		if _, err := request.open(p); err != nil {
			return err
		}
	}
	var compared comparison
	all.Each(p.Env, "", 2, func(_, job int, c *finding.Collector) {
		if job == 1 {
			check.Run(p, onKernels.Without(families), c)
			onKernels.run(p, c)
		} else if request.Against != 0 {
			if compared, _ = request.compare(p); compared.err == nil {
				c.Merge(&compared.Findings)
			}
		}
	})
	return compared.err
}

func newCheck(file string, gate *check.Gate, survey *check.Survey) *Check {
	sorted := gate.Sort(survey.Files)
	reply := &Check{
		Version: check.BaselineVersion, File: file, Findings: bySeverity(&sorted.New), Known: bySeverity(&sorted.Known),
		Ignored: sorted.Ignored,
	}
	counts := map[finding.Severity]int{}
	for _, f := range reply.Findings {
		counts[f.Severity]++
	}
	reply.Errors, reply.Warnings, reply.Notes = counts[finding.Error], counts[finding.Warning], counts[finding.Note]
	if gate.Baseline != nil {
		reply.Baseline = &BaselineMatch{Unmatched: gate.Baseline.Unmatched()}
		for _, f := range reply.Known {
			reply.Baseline.Accepted += len(f.Occurrences)
		}
	}
	for _, family := range gate.Families {
		// Without a root the load family has no part in a check, and few files have BTF.
		coverage := coverageOf(family, &sorted.New)
		isNarrowed := len(gate.Families) < len(check.Families())
		isIdle := family == check.LoadFamily && !survey.Loading.IsAsked || family == check.BTFFamily && !isNarrowed
		if !isIdle || len(coverage.Examined)+len(coverage.Skipped) > 0 {
			reply.Families = append(reply.Families, coverage)
		}
	}
	return reply
}

func bySeverity(c *finding.Collector) []finding.Finding {
	findings := slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool { return f.Severity == finding.Skipped })
	severities := []finding.Severity{finding.Error, finding.Warning, finding.Note}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	return findings
}

// summarizeCoverage counts the files that each family has examined, of which it has one entry each.
func (c *Check) summarizeCoverage(total int, noun string) {
	for i := range c.Families {
		if f := &c.Families[i]; len(f.Examined) > 0 {
			f.Examined = []string{fmt.Sprintf("%d of %d %s", len(f.Examined), total, noun)}
		}
	}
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

// RepeatCheck returns the verdict that it is given, so that a host can have one in another format, whole or in part, without
// running the rules again.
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
