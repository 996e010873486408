package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/view"
)

// Check prints the findings, what was examined, and the verdict.
func Check(out Output, check *view.Check) {
	b := appendAccessTable(nil, check.Accesses)
	for i := range check.Findings {
		f := &check.Findings[i]
		b = append(out.paint(b, severityColour(f.Severity), Appendf(nil, "%s: %s", string(f.Severity), title(f))), '\n')
		for _, place := range f.Places {
			b = Appendf(b, "  %s: %s\n", place.Where, place.Detail)
		}
		b = appendFurtherFiles(b, f)
		if more := f.Count - len(f.Places); more > 0 {
			b = Appendf(b, "  (%d in all)\n", f.Count)
		}
		for _, part := range advice(f) {
			b = Appendf(out.paint(b, faint, Appendf(nil, "  %-9s ", part.label+":")), "%s\n", part.text)
		}
		b = append(b, '\n')
	}
	for _, family := range check.Families {
		label := family.Family + ":"
		for _, line := range coverageLines(family) {
			b, label = Appendf(b, "%-8s %s\n", label, line), ""
		}
	}
	for _, line := range gateLines(check) {
		b = Appendf(b, "%s\n", line)
	}
	out.Put(Appendf(b, "%s: %s\n", check.File, verdict(check)))
}

// appendFurtherFiles gives a line to each file that has an error or a warning, and no place among those that are spelled out.
func appendFurtherFiles(b []byte, f *finding.Finding) []byte {
	for _, o := range f.Occurrences {
		isShown := slices.ContainsFunc(f.Places, func(p finding.Place) bool { return p.Link.Member == o.Member })
		if !isShown && f.Severity != finding.Note {
			b = Appendf(b, "  %s: %s\n", o.Member, o.Message)
		}
	}
	return b
}

// gateLines say what was passed over, and what did not count.
func gateLines(check *view.Check) (lines []string) {
	if check.Files+check.NotELF > 0 {
		lines = append(lines, fmt.Sprintf("checked %s; passed over %s", finding.Count(check.Files, "ELF file"),
			finding.Count(check.NotELF, "other file")))
	}
	for _, message := range check.Unread {
		lines = append(lines, "not checked: "+message)
	}
	if check.Ignored > 0 {
		lines = append(lines, "ignored "+finding.Count(check.Ignored, "finding"))
	}
	if match := check.Baseline; match != nil {
		lines = append(lines, fmt.Sprintf("the baseline accepts %s, and has %d more that did not occur",
			finding.Count(match.Accepted, "finding"), match.Unmatched))
	}
	return lines
}

const faint = "2"

func severityColour(severity finding.Severity) string {
	// The colours are those that compilers use.
	return map[finding.Severity]string{finding.Error: "1;31", finding.Warning: "1;35", finding.Note: "1;36"}[severity]
}

func title(f *finding.Finding) string {
	if f.Cause == "" {
		return f.ID
	}
	return f.ID + " (" + f.Cause + ")"
}

type labelled struct{ label, text string }

const manualLabel = "Manual"

func advice(f *finding.Finding) []labelled {
	return []labelled{{"Expected", f.Expected}, {"Effect", f.Effect}, {"Origin", f.Origin}, {"Remedy", f.Remedy}, {manualLabel, f.Page}}
}

func coverageLines(family view.Coverage) (lines []string) {
	if len(family.Examined) > 0 {
		lines = append(lines, "examined "+strings.Join(family.Examined, "; "))
	}
	for _, skipped := range family.Skipped {
		first := ""
		if skipped.Count > 1 {
			first = "first "
		}
		lines = append(lines, fmt.Sprintf("could not fully examine %s (%s%s)", skipped.What, first, skipped.Message))
	}
	if len(lines) == 0 {
		return []string{"nothing to examine"}
	}
	return lines
}

func verdict(check *view.Check) string {
	return fmt.Sprintf("%s, %s, %s", finding.Count(check.Errors, "error"), finding.Count(check.Warnings, "warning"),
		finding.Count(check.Notes, "note"))
}
