// Command elfwright reads an ELF file, and says what is wrong with it and why.
package main

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/work"
)

const (
	statusDone     = 0
	statusFound    = 1
	statusUnusable = 2
)

// exitStatus ends a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

const errFound = exitStatus(statusFound)

type globalFlags struct {
	Version kong.VersionFlag `help:"Show the version."`
}

// console is the process's streams, which tests replace.
type console struct {
	in       io.Reader
	out, err io.Writer
	progress func(work.Progress)
	// paths are the files that options name, such as profiles; an InputNumber counts them from 1.
	paths []string
	// isWatched means that standard output is a terminal.
	isWatched bool
	// draft is the file that is being written, or nil.
	draft *earlyWriter
	mapper
}

func (c *console) say(message any) {
	_, _ = c.err.Write(report.Appendf(nil, "elfwright: %s\n", message))
}

// command is a struct whose fields kong fills in.
type command interface {
	run(*console) error
}

func main() {
	c := processConsole()
	status := runAs(os.Args[0], os.Args[1:], c)
	_, _ = c.err.Write(nil) // erases any progress bar
	os.Exit(status)
}

// newParser returns a parser for the command that the arguments name, or else for all of them.
func newParser(args []string, c *console) (*kong.Kong, map[string]command) {
	commands, options := grammar(args)
	parser := kong.Must(&globalFlags{}, append(append(options, c.pathLists()...),
		kong.Name("elfwright"),
		kong.Description("Reads an ELF file, and says what is wrong with it and why."),
		stringsAsBytes(),
		c.pathsAsInputNumbers(),
		kong.Writers(c.out, c.err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
		kong.Vars{"version": "elfwright " + api.Version},
	)...)
	return parser, commands
}

func run(args []string, c *console) int {
	parser, commands := newParser(args, c)
	helped := false
	parser.Exit = func(int) { helped = true }
	if kongplete.Complete(parser); helped {
		return statusDone
	}
	if len(args) == 0 {
		_, _ = parser.Parse([]string{"--help"})
		return statusUnusable
	}
	parsed, err := parser.Parse(args)
	if helped {
		return statusDone
	} else if err != nil {
		c.say(err.Error() + "; see elfwright --help")
		return statusUnusable
	}
	return c.conclude(commands[parsed.Selected().Name].run(c))
}

// conclude prints an error, unless the output has already shown it, and returns the exit status.
func (c *console) conclude(err error) int {
	switch status, reported := errors.AsType[exitStatus](err); {
	case reported:
		return int(status)
	case err == nil:
		return statusDone
	case errors.Is(err, api.ErrFailedCheck):
		c.say(err)
		return statusFound
	default:
		c.say(err)
		return statusUnusable
	}
}

func (c *console) env() work.Env {
	return work.Env{
		Host: work.CommandLine, Threads: runtime.GOMAXPROCS(0), Budget: work.NewBudget(memoryLimit),
		Progress: c.progress, WriteAhead: c.writeAhead,
	}
}
