package main

import (
	"errors"
	"fmt"
	"path"
	"runtime"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/crash"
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

// summary is what a comment will say.
type summary struct {
	// sections each write themselves in at most some bytes.
	sections  []func(limit int) []byte
	unchecked []string
	// failed means that something which may be an ELF file could not be read.
	failed bool
}

// summarize returns a comment's Markdown, or nothing if the posts have no ELF file and no crash to analyse.
func summarize(texts []string, d downloader) string {
	var s summary
	reports, others := pastedReports(texts), []program.Input{}
	for _, in := range s.download(findAttachments(texts), d) {
		if crash.IsReport(in, newEnv()) {
			reports = append(reports, in)
		} else {
			others = append(others, in)
		}
	}
	s.addCrashes(reports, others)
	for _, in := range others {
		if check, err := checkAttachment(in); err != nil {
			s.fail(err)
		} else {
			s.sections = append(s.sections, func(limit int) []byte { return report.MarkdownWithin(limit, check) })
		}
	}
	if len(s.sections) == 0 && !s.failed {
		return ""
	}
	var b []byte
	for _, write := range s.sections {
		b = append(append(b, write(min(roomForReports/len(s.sections), report.MaxMarkdown))...), '\n')
	}
	if len(s.unchecked) > 0 {
		b = report.AppendFenced(append(b, "### Elfwright: not checked\n\n"...), s.unchecked)
	}
	return string(b)
}

func (s *summary) fail(err error) {
	s.unchecked = append(s.unchecked, err.Error())
	s.failed = s.failed || !errors.As(err, new(*elf.NotELF))
}

// skipOlder notes that a list has more than its limit, and returns how many to pass over.
func (s *summary) skipOlder(count, limit int, noun string) int {
	older := max(count-limit, 0)
	if older > 0 {
		s.unchecked = append(s.unchecked, fmt.Sprintf("%s: only the newest %d are checked", finding.Count(older, "older "+noun), limit))
	}
	return older
}

func (s *summary) download(addresses []string, d downloader) (files []program.Input) {
	for _, address := range addresses[s.skipOlder(len(addresses), maxAttachments, "attachment"):] {
		name := path.Base(address)
		if data, err := d.get(address); err != nil {
			s.fail(fmt.Errorf("%s: %w", name, err))
		} else {
			files = append(files, program.Input{Name: name, Source: source.Bytes(data)})
		}
	}
	return files
}

func newEnv() work.Env {
	return work.Env{Threads: runtime.GOMAXPROCS(0), Budget: work.NewBudget(memoryBudget)}
}

// checkAttachment gives the file no surroundings, so no path that it names is followed.
func checkAttachment(in program.Input) (*view.Check, error) {
	b, err := api.Open(in, newEnv(), program.Surroundings{}, program.OpenOptions{})
	if err != nil {
		return nil, err
	}
	check, err := view.RunCheck(b, &view.CheckRequest{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return check, nil
}
