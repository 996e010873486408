package main

import (
	"slices"

	"github.com/alecthomas/kong"

	"github.com/elfwright/elfwright/core/api"
)

// entry is a command before its grammar is made, which for all of them would take most of a short run.
type entry struct {
	name, help string
	make       func() (cmd command, grammar any)
}

func plainEntry[T any, P interface {
	*T
	command
}](name, help string) entry {
	return entry{name, help, func() (command, any) {
		cmd := P(new(T))
		return cmd, cmd
	}}
}

func entries(methods []api.Method) (all []entry) {
	for _, method := range methods {
		if method.Name == "profile" {
			all = append(all, plainEntry[profileCommand](method.Name, method.Help))
		} else if method.Name == "crash" {
			all = append(all, plainEntry[crashCommand](method.Name, method.Help))
		} else if method.Help != "" {
			all = append(all, entry{method.Name, method.Help, func() (command, any) {
				q := newQuery(method)
				return q, q.grammar
			}})
		}
	}
	return append(all,
		plainEntry[boltCommand]("bolt", "Run with llvm-bolt's arguments. perf2bolt and merge-fdata work in the same way."),
		plainEntry[paholeCommand]("pahole", "Run with pahole's arguments, as a Linux build passes them."),
		plainEntry[manpagesCommand]("manpages", "Write a manual page for each command."),
		plainEntry[serveCommand]("serve", "Serve the web page, which reads files inside the browser, and the HTTP API."))
}

// grammar describes to kong the command that the arguments name, or else all of them.
func grammar(args []string) (commands map[string]command, options []kong.Option) {
	methods := api.Methods()
	for _, method := range methods {
		for _, variant := range method.Variants {
			options = append(options, kong.Vars{variant.Flag: variant.Help})
		}
	}
	wanted := entries(methods)
	if at := slices.IndexFunc(wanted, func(e entry) bool { return len(args) > 0 && e.name == args[0] }); at >= 0 {
		wanted = wanted[at : at+1]
	}
	commands = map[string]command{}
	for _, e := range wanted {
		cmd, grammar := e.make()
		commands[e.name], options = cmd, append(options, kong.DynamicCommand(e.name, e.help, "", grammar))
	}
	return commands, options
}
