package report

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/view"
)

// checkSaying has one text wherever a file can put its own.
func checkSaying(name string, findings int) *view.Check {
	check := &view.Check{File: name}
	for _, family := range []string{"elf", "reloc", "dwarf", "unwind", "code", "hazard", "rewrite"} {
		check.Families = append(check.Families, view.Coverage{Family: family, Examined: []string{name}})
	}
	rule := finding.Rule{ID: "elf/x", Severity: finding.Error, Expected: "No __tls_get_addr__.", Effect: "a", Origin: "b", Remedy: "c"}
	for range findings {
		check.Findings = append(check.Findings,
			finding.Finding{Rule: rule, Cause: name, Places: []finding.Place{{Where: name, Detail: name}}})
	}
	return check
}

// outsideCode parses as GitHub does, and returns the kinds of all nodes and the text that is not in a code block.
func outsideCode(markdown []byte) string {
	var b strings.Builder
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(markdown))
	_ = ast.Walk(document, func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		b.WriteString(n.Kind().String())
		if words, ok := n.(*ast.Text); ok {
			b.Write(words.Value(markdown))
		}
		return ast.WalkContinue, nil
	})
	return b.String()
}

func markup() *rapid.Generator[string] {
	pieces := []string{"```", "~~~", "`", "\n", "\r", "\u2028", "   ", "@team", "#1", "[a](https://a.example)", "<img src=x>", "<!--", "\\",
		"\xff", "é", "| a |"}
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(chosen []string) string { return strings.Join(chosen, "") })
}

func TestAFilesTextStaysInCodeBlocks(t *testing.T) {
	want := outsideCode(MarkdownWithin(MaxMarkdown, checkSaying("plain", 2)))
	rapid.Check(t, func(t *rapid.T) {
		markdown := MarkdownWithin(MaxMarkdown, checkSaying(markup().Draw(t, "name"), 2))
		if outsideCode(markdown) != want {
			t.Fatalf("the name changed the document:\n%s", markdown)
		}
	})
}

func TestMarkdownFitsItsLimitAndSaysWhatIsLeftOut(t *testing.T) {
	for _, limit := range []int{4000, MaxMarkdown} {
		markdown := string(MarkdownWithin(limit, checkSaying(strings.Repeat("\x01", 5000), 500)))
		left := finding.Count(500-strings.Count(markdown, "\n#### "), "more finding")
		if len(markdown) > limit || !strings.Contains(markdown, left+" did not fit") {
			t.Errorf("%d bytes for a limit of %d, ending in %q; want %q", len(markdown), limit, markdown[len(markdown)-100:], left)
		}
	}
}

func TestSARIFMessagesHoldNoLinkOrPlaceholder(t *testing.T) {
	if got, want := new(sarifRun).message(`\[a\](b) {0}`)["text"], `\\\[a\\\](b) {{0}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
