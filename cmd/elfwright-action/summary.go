package main

import (
	"errors"
	"fmt"
	"path"
	"runtime"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/core/work"
)

const (
	// maxAttachments is how many of the newest are checked.
	maxAttachments = 10
	// roomForReports leaves enough of a comment's 65,536 characters for the list of what was not checked.
	roomForReports = 60000
	memoryBudget   = 2 << 30
)

// summarize returns a comment's Markdown, or nothing if no attachment is, or may be, an ELF file.
func summarize(addresses []string, d downloader) string {
	var unchecked []string
	older := max(len(addresses)-maxAttachments, 0)
	if older > 0 {
		unchecked = append(unchecked,
			fmt.Sprintf("%s: only the newest %d are checked", finding.Count(older, "older attachment"), maxAttachments))
	}
	var checks []*view.Check
	failed := false
	for _, address := range addresses[older:] {
		if check, err := checkAttachment(address, d); err != nil {
			unchecked = append(unchecked, err.Error())
			failed = failed || !errors.As(err, new(*elf.NotELF))
		} else {
			checks = append(checks, check)
		}
	}
	if len(checks) == 0 && !failed {
		return ""
	}
	var b []byte
	for _, check := range checks {
		b = append(append(b, report.MarkdownWithin(min(roomForReports/len(checks), report.MaxMarkdown), check)...), '\n')
	}
	if len(unchecked) > 0 {
		b = report.AppendFenced(append(b, "### Elfwright: not checked\n\n"...), unchecked)
	}
	return string(b)
}

// checkAttachment gives the file no surroundings, so no path that it names is followed.
func checkAttachment(address string, d downloader) (check *view.Check, err error) {
	name := path.Base(address)
	data, err := d.get(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	env := work.Env{Threads: runtime.GOMAXPROCS(0), Budget: work.NewBudget(memoryBudget)}
	b, err := api.Open(program.Input{Name: name, Source: source.Bytes(data)}, env, program.Surroundings{}, program.OpenOptions{})
	if err != nil {
		return nil, err
	}
	check, err = view.RunCheck(b, &view.CheckRequest{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return check, nil
}
