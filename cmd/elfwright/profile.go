package main

import (
	"io"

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
	write := func(w io.Writer) error {
		b := program.NoFile(nativeEnv(), program.Surroundings{Numbered: c.numbered})
		outcome, err := api.Find("profile").Run(b, &p.ProfileRequest, report.Bytes, w)
		for _, message := range outcome.Messages {
			c.say(message)
		}
		return err
	}
	if p.Output == "-" {
		return write(c.out)
	}
	return c.writeWhole(p.Output, "", write)
}
