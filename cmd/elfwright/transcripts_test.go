package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

// step is one command of a "console" block in the manual, and the output that the manual shows for it.
type step struct{ command, output string }

var consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")

func stepsOf(page string) (steps []step) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				steps = append(steps, step{command: command})
			} else {
				steps[len(steps)-1].output += line
			}
		}
	}
	return steps
}

// matches reports whether a command printed what the manual shows, in which "..." stands for any text.
func (s step) matches(printed string) bool {
	pattern := regexp.MustCompile(`(?m)^ *\\\.\\\.\\\.\n|\\\.\\\.\\\.`).ReplaceAllString(regexp.QuoteMeta(s.output), ".*")
	return regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(printed)
}

// runSteps runs commands in one shell, in a directory that stands for the checkout, and returns what each printed.
func runSteps(t *testing.T, steps []step) []string {
	t.Helper()
	checkout, bin := t.TempDir(), t.TempDir()
	for link, target := range map[string]string{checkout + "/testdata": fixture.Path("."), bin + "/elfwright": os.Args[0]} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	script := "ulimit -c 0\n"
	for _, s := range steps {
		script += s.command + `printf '\0'` + "\n"
	}
	cmd := fixture.Command(t, "dash", "-c", script)
	cmd.Dir = checkout
	cmd.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "ELFWRIGHT_TEST_AS=command"}
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return strings.Split(string(printed), "\x00")
}

func TestTheManualShowsWhatCommandsPrint(t *testing.T) {
	for _, page := range markdownPages() {
		steps := stepsOf(string(fixture.Read(t, page)))
		if len(steps) == 0 {
			if filepath.Base(page) == "tutorial.md" {
				t.Error("the tutorial has no commands")
			}
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			printed := runSteps(t, steps)
			for i, s := range steps {
				if !s.matches(printed[i]) {
					t.Errorf("$ %s%s\nbut the manual shows:\n%s", s.command, printed[i], s.output)
				}
			}
		})
	}
}
