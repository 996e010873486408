package main

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/view"
)

// maxCrashes is how many of the newest cores and backtraces are analysed.
const maxCrashes = 3

// pastedReports returns the posts that hold a backtrace. The first post is the issue itself.
func pastedReports(texts []string) (reports []program.Input) {
	for i, text := range texts {
		in := program.Input{Name: fmt.Sprintf("comment %d", i), Source: source.Bytes(text)}
		if i == 0 {
			in.Name = "the issue's text"
		}
		if crash.IsReport(in, newEnv()) {
			reports = append(reports, in)
		}
	}
	return reports
}

func (s *summary) addCrashes(reports, others []program.Input) {
	for _, in := range reports[s.skipOlder(len(reports), maxCrashes, "crash report"):] {
		if c, err := analyseCrash(in, others); err != nil {
			s.fail(err)
		} else if saysMore(c) {
			s.sections = append(s.sections, func(limit int) []byte { return report.CrashMarkdownWithin(limit, c) })
		}
	}
}

// analyseCrash never asks for variables or the environment, which a comment would make public.
// It gives the files no surroundings, so no path is followed and no server is asked.
func analyseCrash(crashed program.Input, others []program.Input) (*view.Crash, error) {
	given := append([]program.Input{crashed}, others...)
	return view.AnalyseCrash(program.NoFile(newEnv(), program.Surroundings{Given: given}), &view.CrashRequest{})
}

// saysMore is false of a backtrace for which no file is attached: a comment would only repeat it.
func saysMore(c *view.Crash) bool {
	return c.Format == "core" ||
		slices.ContainsFunc(c.Modules, func(m view.CrashModule) bool { return m.File != "" || len(m.Rejected) > 0 })
}
