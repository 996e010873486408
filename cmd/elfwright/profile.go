package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
)

// profileCommand is the one request that opens no ELF file of its own.
type profileCommand struct {
	view.ProfileRequest `embed:""`
	Output              string `short:"o" required:"" placeholder:"OUT" help:"The file to write; - is standard output."`
}

func (p *profileCommand) run(c *console) error {
	paceCollector(forReading)
	write := func(w io.Writer) error {
		b := program.NoFile(c.env(), program.Surroundings{Numbered: c.numbered})
		outcome, err := api.Find("profile").Run(b, &p.ProfileRequest, report.Bytes, w)
		for _, message := range outcome.Messages {
			c.say(message)
		}
		return err
	}
	return c.writeWhole(p.Output, plainFile, write)
}

// instrumentExtras makes the profile's path absolute, since the program may run in any directory.
type instrumentExtras struct{ rewriteExtras }

func (x *instrumentExtras) adapt(q *query, b *program.Bundle, c *console) (err error) {
	request := q.request.(*view.InstrumentRequest)
	if isWindows() { // the program will run on another machine, so the path is not one of ours
		return q.answer(b, c)
	}
	info, _ := os.Stat(request.Profile)
	if request.Profile == "" || os.IsPathSeparator(request.Profile[len(request.Profile)-1]) || info != nil && info.IsDir() {
		return fmt.Errorf("the profile, %q, must name a file, not a directory", request.Profile)
	}
	if request.Profile, err = filepath.Abs(request.Profile); err != nil {
		return err
	}
	for _, path := range []string{q.input.File, *q.destination, x.Report, x.DebugOutput} {
		if isSamePath(path, request.Profile) {
			return fmt.Errorf("the profile, %s, is the input or the output; choose another path", request.Profile)
		}
	}
	if request.DebugFile, err = x.debugFileName(q); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(request.Profile)); errors.Is(err, os.ErrNotExist) {
		c.say("the profile's directory, " + filepath.Dir(request.Profile) + ", must exist when the program runs")
	} else if system := copyOnWriteSystem(filepath.Dir(request.Profile)); system != "" {
		c.say("the profile is on " + system + ", which may copy on write: if that disk fills up during a run, the program can get SIGBUS")
	}
	return q.answer(b, c)
}
