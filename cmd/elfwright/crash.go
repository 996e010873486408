package main

import (
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
)

// crashCommand reads a report, which need not be an ELF file.
type crashCommand struct {
	Report            string   `arg:"" help:"A core dump, a text with a backtrace, or an archive that holds one; - is standard input."`
	With              []string `sep:"none" placeholder:"FILE|DIR" help:"The program, a library or a debug file; or a directory, archive or package of them."`
	More              []string `arg:"" optional:"" name:"file" help:"More files, treated like those of --with."`
	view.CrashRequest `embed:""`
	Format            string `enum:"text,markdown,json" default:"text" help:"One of: ${enum}."`
}

func (x *crashCommand) run(c *console) error {
	around := program.Surroundings{Follow: c.follow, Fetch: newDebuginfod(c).fetch, Numbered: c.numbered}
	for i, path := range slices.Concat([]string{x.Report}, x.With, x.More) {
		in, err := readInputOrDirectory(path, c)
		if err != nil {
			return err
		} else if i == 0 && in.Directory() != nil {
			return errors.New(path + " is a directory: name the core dump or the text, and give the directory with --with")
		}
		around.Given = append(around.Given, in)
	}
	paceCollector(forReading)
	outcome, err := api.Find("crash").Run(program.NoFile(c.env(), around), &x.CrashRequest, report.Format(x.Format), c.out)
	for _, message := range outcome.Messages {
		c.say(message)
	}
	return err
}
