package report

import (
	"fmt"
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/view"
)

const (
	// MaxMarkdown fits the smallest comment limit of the common trackers, Jira's 32,767 characters.
	MaxMarkdown = 30000
	// maxMarkdownLine keeps one template-laden name from using up the report.
	maxMarkdownLine = 400
)

// CheckAsMarkdown writes a report for an issue tracker. All text from the file is
// inside code fences, where it cannot become markup, a link or a mention.
func CheckAsMarkdown(out Output, check *view.Check) { out.Put(MarkdownWithin(MaxMarkdown, check)) }

// MarkdownWithin is that report in at most limit bytes, which must be 4,000 or more.
func MarkdownWithin(limit int, check *view.Check) []byte {
	var coverage []string
	for _, family := range check.Families {
		for _, line := range coverageLines(family) {
			coverage = append(coverage, family.Family+": "+line)
		}
	}
	// The findings matter more, so coverage gets at most half of the room.
	for shown := len(coverage); shown > 0 && len(AppendFenced(nil, coverage)) > limit/2; {
		shown--
		coverage = append(coverage[:shown], "(more lines did not fit)")
	}
	// Only the first few, since the findings must fit too.
	const maxGateLines = 5
	gate := gateLines(check)
	if coverage = append(coverage, gate[:min(len(gate), maxGateLines)]...); len(gate) > maxGateLines {
		coverage = append(coverage, "and "+finding.Count(len(gate)-maxGateLines, "more line"))
	}
	head := AppendFenced(fmt.Appendf(nil, "### Elfwright: %s\n\n", verdict(check)), append([]string{check.File}, coverage...))
	const roomForEnding = 200
	b := head
	for i := range check.Findings {
		longer := appendMarkdownFinding(b, &check.Findings[i])
		if len(longer) > limit-roomForEnding {
			b = fmt.Appendf(b, "\n%s did not fit: run `elfwright check` on the file to see all.\n",
				finding.Count(len(check.Findings)-i, "more finding"))
			break
		}
		b = longer
	}
	if table := strings.TrimSpace(string(appendAccessTable(nil, check.Accesses))); table != "" {
		if longer := AppendFenced(append(b, "\n#### CO-RE accesses\n\n"...), strings.Split(table, "\n")); len(longer) <= limit {
			b = longer
		}
	}
	return b
}

func appendMarkdownFinding(b []byte, f *finding.Finding) []byte {
	b = fmt.Appendf(b, "\n#### %s: `%s` (%d)\n\n", f.Severity, f.ID, f.Count)
	var lines []string
	if f.Cause != "" {
		lines = append(lines, f.Cause+":")
	}
	for _, place := range f.Places {
		lines = append(lines, place.Where+": "+place.Detail)
	}
	b = append(AppendFenced(b, lines), '\n')
	for _, part := range advice(f) {
		if part.label != manualLabel {
			b = fmt.Appendf(b, "- **%s:** %s\n", part.label, escapeProse(part.text))
		} else if isWebAddress(part.text) {
			b = fmt.Appendf(b, "- **%s:** <%s>\n", part.label, part.text)
		}
	}
	return b
}

// isWebAddress is false of a path in the source tree, which leads nowhere once a report is pasted. The lines
// above it are the manual's whole entry, so nothing is lost with it.
func isWebAddress(text string) bool {
	isAbsolute := strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
	return isAbsolute && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == '<' || r == '>' })
}

// escapeProse keeps names such as __tls_get_addr in a rule's own text from turning into emphasis. Its code spans stay.
func escapeProse(text string) string {
	escaper := strings.NewReplacer("_", `\_`, "*", `\*`, "<", `\<`, "[", `\[`, "$", `\$`)
	pieces := strings.Split(text, "`")
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = escaper.Replace(pieces[i])
	}
	return strings.Join(pieces, "`")
}

// AppendFenced adds a code block. Lines lose their newlines to escaping, and none can start with a fence.
func AppendFenced(b []byte, lines []string) []byte {
	b = append(b, "```text\n"...)
	for _, line := range lines {
		b = append(append(b, clipped(strings.ReplaceAll(Text(line), "`", `\x60`), maxMarkdownLine)...), '\n')
	}
	return append(b, "```\n"...)
}
