// Command elfwright reads an ELF file, and says what is wrong with it and why.
package main

import (
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/alecthomas/kong"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/work"
)

const (
	statusDone     = 0
	statusFound    = 1
	statusUnusable = 2
)

// memoryLimit is several times what the largest real files need, and stops a
// small file that claims to expand without end.
const memoryLimit = 16 << 30

// errFound ends a command whose output has already shown an error in the file.
var errFound = errors.New("the check found an error")

// console is the process's streams, which tests replace.
type console struct {
	in       io.Reader
	out, err io.Writer
	// paths are the further inputs that the command line names.
	paths []string
}

func (c *console) say(message any) {
	_, _ = c.err.Write(report.Appendf(nil, "elfwright: %s\n", message))
}

// command is a struct whose fields kong fills in.
type command interface {
	run(*console) error
}

func main() {
	os.Exit(run(os.Args[1:], &console{in: os.Stdin, out: os.Stdout, err: os.Stderr}))
}

func run(args []string, c *console) int {
	commands := map[string]command{}
	var options []kong.Option
	add := func(name, help string, cmd command, grammar any) {
		commands[name] = cmd
		options = append(options, kong.DynamicCommand(name, help, "", grammar))
	}
	for _, method := range api.Methods() {
		if method.Name == "profile" {
			cmd := new(profileCommand)
			add(method.Name, method.Help, cmd, cmd)
		} else if method.Help != "" {
			cmd := newQuery(method)
			add(method.Name, method.Help, cmd, cmd.grammar)
		}
	}
	server := new(serveCommand)
	add("serve", "Serve the page, which reads files inside the browser.", server, server)

	helped := false
	parser := kong.Must(&struct{}{}, append(options,
		kong.Name("elfwright"),
		kong.Description("Reads an ELF file, and says what is wrong with it and why."),
		c.furtherInputs(),
		kong.Writers(c.out, c.err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Exit(func(int) { helped = true }),
	)...)
	parsed, err := parser.Parse(args)
	if helped {
		return statusDone
	} else if err != nil {
		c.say(err.Error() + "; see elfwright --help")
		return statusUnusable
	}
	switch err := commands[parsed.Selected().Name].run(c); {
	case err == nil:
		return statusDone
	case errors.Is(err, errFound):
		return statusFound
	case errors.Is(err, api.ErrFailedCheck):
		c.say(err)
		return statusFound
	default:
		c.say(err)
		return statusUnusable
	}
}

func nativeEnv() work.Env {
	return work.Env{Threads: runtime.GOMAXPROCS(0), Budget: work.NewBudget(memoryLimit)}
}
