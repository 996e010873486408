package view

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Without work.Catch a view still works through core/api, so only a Go caller would see its panic.
func TestEveryRequestReturnsItsAbortAsAnError(t *testing.T) {
	request := regexp.MustCompile(`(?m)^func ([A-Z]\w*)\([a-z]\w* \*program\.(?:Program|Bundle), \w+ \*\w+\) .*\n(.*)`)
	paths, _ := filepath.Glob("*.go")
	count := 0
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range request.FindAllStringSubmatch(string(text), -1) {
			if count++; strings.TrimSpace(match[2]) != "defer work.Catch(&err)()" {
				t.Errorf("%s: %s does not start with work.Catch", path, match[1])
			}
		}
	}
	if count < 30 {
		t.Errorf("found only %d requests", count)
	}
}
