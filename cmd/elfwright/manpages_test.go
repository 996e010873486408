package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestManualPagesHaveEachOptionOfTheHelp(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "man1")
	if got := invoke(t, "manpages "+directory, nil); got.err != "" {
		t.Fatal(got.err)
	}
	pages, _ := os.ReadDir(directory)
	if _, commands := newParser(nil, &console{}); len(pages) != len(commands)+1 {
		t.Errorf("%d pages for %d commands", len(pages), len(commands))
	}
	for _, page := range pages {
		path := filepath.Join(directory, page.Name())
		fixture.Run(t, "mandoc", "-Tlint", "-Werror", path)
		shown := fixture.Run(t, "mandoc", "-Tascii", "-Owidth=500", path)
		shown = regexp.MustCompile(".\b").ReplaceAllString(shown, "")
		name := strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(page.Name(), "elfwright"), ".1"), "-")
		var help strings.Builder
		runAs("elfwright", strings.Fields(name+" --help"), &console{out: &help, err: &help})
		for _, option := range regexp.MustCompile(`(--| -)[a-z][a-z-]+`).FindAllString(help.String(), -1) {
			if !strings.Contains(shown, option) {
				t.Errorf("%s lacks %s", page.Name(), option)
			}
		}
	}
}
