package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/internal/fixture"
)

// The two pages below are generated. UPDATE_GOLDEN=1 writes them again.
// The rules page must keep its path and its headings, since the reports that users have saved link to them.
const docs = "../../docs/"

func TestRulesPage(t *testing.T) {
	page := []byte(`# Rules

These are the rules of [` + "`elfwright check`" + `](diagnose/check.md). All the instances of a problem that have the same cause are reported as one
finding, with a count and the first few locations. This page is generated from the source code.

| Severity | Meaning |
|---|---|
| error | The program will misbehave, or a tool that reads the file correctly will get a wrong answer. ` + "`check`" + ` exits with 1 |
| warning | Something in the file violates the specification, or is risky |
| note | Legal, but worth knowing |
| skipped | Elfwright could not examine something. This does not count against the file, and is shown in the coverage lines |

For each rule, *Expected* says what a healthy file has, *Effect* what the problem causes, *Origin* what probably produced it, and *Remedy*
what to do.
`)
	// Markdown shows a backslash in a code span as it is.
	escape := func(text string) string {
		spans := strings.Split(text, "`")
		for i := 0; i < len(spans); i += 2 {
			spans[i] = strings.NewReplacer("__", `\_\_`, "<", `\<`, "*", `\*`).Replace(spans[i])
		}
		return strings.Join(spans, "`")
	}
	var seen []string
	for _, family := range check.Families() {
		page = fmt.Appendf(page, "\n## %s\n", family)
		for _, r := range check.Rules() {
			if r.Family() != family {
				continue
			}
			if slices.Contains(seen, r.ID) || slices.Contains([]string{r.Expected, r.Effect, r.Origin, r.Remedy, string(r.Severity)}, "") {
				t.Errorf("%s is defined twice, or lacks a part", r.ID)
			}
			if (r.Unit != "") != (r.Severity == finding.Skipped) {
				t.Errorf("%s has the severity %s and the unit %q", r.ID, r.Severity, r.Unit)
			}
			seen = append(seen, r.ID)
			page = fmt.Appendf(page,
				"\n### %s\n\n- **Severity:** %s\n- **Expected:** %s\n- **Effect:** %s\n- **Origin:** %s\n- **Remedy:** %s\n",
				r.ID, r.Severity, escape(r.Expected), escape(r.Effect), escape(r.Origin), escape(r.Remedy))
		}
	}
	if len(seen) != len(check.Rules()) {
		t.Errorf("%d of %d rules are in a known family", len(seen), len(check.Rules()))
	}
	fixture.Golden(t, docs+"rules.md", page)
}

func TestCommandsPage(t *testing.T) {
	t.Setenv("COLUMNS", "120")
	overview := invoke(t, "--help", nil).out
	page := fmt.Appendf(nil, "# Commands\n\nThis page is generated from `elfwright --help`. Results go to standard output; "+
		"progress and messages go to standard error.\n\n```text\n%s```\n", overview)
	list, _, _ := strings.Cut(overview, "\nRun ")
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z]+) `).FindAllStringSubmatch(list, -1) {
		page = fmt.Appendf(page, "\n## %s\n\n```text\n%s```\n", match[1], invoke(t, match[1]+" --help", nil).out)
	}
	fixture.Golden(t, docs+"reference/commands.md", page)
}

func TestExamplesParse(t *testing.T) {
	for example := range strings.SplitSeq(examples, "\n") {
		// None of their files exists, so each gets as far as opening one.
		line, _, _ := strings.Cut(example, " > ")
		if !strings.HasPrefix(line, "serve") && !strings.Contains(invoke(t, line, nil).err, "no such file") {
			t.Errorf("%s: %+v", line, invoke(t, line, nil))
		}
	}
}
