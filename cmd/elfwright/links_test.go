package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/internal/fixture"
)

var (
	fencedCode     = regexp.MustCompile("(?ms)^```.*?^```$")
	markdownLink   = regexp.MustCompile(`\]\(([^):]+)\)`) // a link with a colon leads to another site
	markdownHeader = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors   = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// prose is a Markdown file without its blocks of code, in which a comment would look like a heading.
func prose(t *testing.T, path string) string {
	t.Helper()
	return fencedCode.ReplaceAllString(string(fixture.Read(t, path)), "")
}

// anchors are the fragments that GitHub gives to the headings of a Markdown file.
func anchors(t *testing.T, path string) []string {
	t.Helper()
	var all []string
	for _, heading := range markdownHeader.FindAllStringSubmatch(prose(t, path), -1) {
		all = append(all, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

// follow returns the file to which a link in a page leads, or an error if that file or its heading does not exist.
func follow(t *testing.T, page, link string) (string, error) {
	t.Helper()
	path, anchor, hasAnchor := strings.Cut(link, "#")
	target := page
	if path != "" {
		target = filepath.Join(filepath.Dir(page), path)
	}
	if _, err := os.Stat(target); err != nil {
		return "", err
	}
	if hasAnchor && !slices.Contains(anchors(t, target), anchor) {
		return "", fmt.Errorf("%s has no heading #%s", target, anchor)
	}
	return target, nil
}

func markdownPages() (pages []string) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "bench/*.md", "bench/*/*.md", "testdata/*/README.md"} {
		matches, _ := filepath.Glob(fixture.Path("../" + pattern))
		pages = append(pages, matches...)
	}
	return pages
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages := markdownPages()
	readme := fixture.Path("../README.md")
	isListed := map[string]bool{}
	for _, page := range pages {
		for _, link := range markdownLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, err := follow(t, page, link[1])
			if err != nil {
				t.Errorf("%s: %v", page, err)
			}
			if page == readme {
				isListed[target] = true
			}
		}
	}
	for _, page := range pages {
		if strings.HasPrefix(page, fixture.Path("../docs")) && !isListed[page] {
			t.Errorf("the README does not list %s", page)
		}
	}
}

func TestFindingsLinkToTheirRules(t *testing.T) {
	for _, rule := range check.Rules() {
		if _, err := follow(t, fixture.Path("../README.md"), rule.Manual()); err != nil {
			t.Errorf("%s: %v", rule.ID, err)
		}
	}
}
