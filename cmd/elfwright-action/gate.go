package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

// gate checks a build's artefacts with the command. It writes annotations to the log, the job's summary and, if asked, a SARIF log.
func gate(getenv func(string) string, log io.Writer) (string, error) {
	args, err := checkArguments(getenv)
	if err != nil {
		return "", err
	}
	var messages bytes.Buffer
	command := exec.Command(getenv("ELFWRIGHT"), args...)
	command.Stderr = &messages
	// The exit status says nothing that the report does not, and without a report the messages say why.
	reply, runErr := command.Output()
	verdict := new(view.Check)
	if json.Unmarshal(reply, verdict) != nil {
		return "", errors.New(cmp.Or(strings.TrimSpace(messages.String()), fmt.Sprint(runErr)))
	}
	for _, f := range verdict.Findings {
		for _, o := range f.Occurrences {
			if f.Severity != finding.Note {
				annotate(log, string(f.Severity), fmt.Sprintf("%s: %s: %s", cmp.Or(o.Member, o.File), f.ID, o.Message))
			}
		}
	}
	for _, message := range verdict.Unread {
		annotate(log, "error", "not checked: "+message)
	}
	err = errors.Join(
		writeReport(getenv("GITHUB_STEP_SUMMARY"), os.O_APPEND, report.CheckAsMarkdown, verdict),
		writeReport(getenv("INPUT_SARIF_FILE"), os.O_TRUNC, report.CheckAsSARIF, verdict))
	counts := finding.Count(verdict.Errors, "error") + " and " + finding.Count(verdict.Warnings, "warning")
	if err == nil && verdict.Failed() {
		err = errors.New("the artefacts did not pass: " + counts)
	}
	return "The artefacts passed, with " + counts + ".", err
}

// annotate keeps the text on one line, where it cannot become a workflow command of its own.
func annotate(log io.Writer, level, text string) {
	fmt.Fprintf(log, "::%s::%s\n", level, strings.ReplaceAll(report.Text(text), "%", "%25"))
}

func checkArguments(getenv func(string) string) ([]string, error) {
	args := []string{"check", "--format=json", "--fail-on=" + cmp.Or(strings.TrimSpace(getenv("INPUT_FAIL_ON")), "error")}
	for _, option := range []string{"root", "library-path", "only", "ignore", "baseline"} {
		for _, value := range linesOf(getenv("INPUT_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_")))) {
			args = append(args, "--"+option+"="+value)
		}
	}
	args = append(args, "--")
	for _, pattern := range linesOf(getenv("INPUT_PATHS")) {
		matches, _ := filepath.Glob(pattern)
		if _, err := os.Stat(pattern); err == nil {
			matches = []string{pattern}
		} else if len(matches) == 0 {
			return nil, fmt.Errorf("no file matches %q, of the input `paths`", pattern)
		}
		args = append(args, matches...)
	}
	return args, nil
}

func linesOf(input string) (lines []string) {
	for line := range strings.Lines(input) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// writeReport does nothing without a path.
func writeReport(path string, mode int, render func(report.Output, *view.Check), verdict *view.Check) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(work.Guard(func() error {
		render(report.Output{Writer: file}, verdict)
		return nil
	}), file.Close())
}
