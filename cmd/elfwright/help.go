package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// examples end the help: all of a command's for that command, and the first of each for the whole program.
const examples = `info libfoo.so
info libfoo.a --member util.o
symbols libfoo.so -C --name Parser
relocs libfoo.so --target vm_run
relocs libfoo.so --count
relocs jit.o --explain --type PREL32 --load .text=0x7000
resolve probe.bpf.o -o readable.o
functions libfoo.so -C
disasm libfoo.so vm_run --syntax intel
cfg libfoo.so vm_run --format svg > vm_run.svg
dwarf libfoo.so --name vm_run
lines libfoo.so --limit 20
types vmlinux task_struct
types vmlinux --summary --sort waste
unwind libfoo.so vm_run
addr libfoo.so 0x1130 0x11d0
addr jit.o .text.second+0x8
check libfoo.so
check libfoo.bolt.so --against libfoo.so
check *.o --only reloc,dwarf --format markdown
instrument app -o app.counting --profile app.counts
profile app.counts -o app.fdata
optimize app -o app.fast --profile app.counts
serve --listen 127.0.0.1:8080`

const exitStatuses = `0 if done and no error was found; 1 if a check found an error;
2 if the input or the command line cannot be used, or a rewrite is refused.`

const closingHelp = `
Exit status: ` + exitStatuses + `

For completion in bash, or in zsh after bashcompinit:
  complete -o default -C elfwright elfwright
`

func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	if lines := examplesOf(cmp.Or(ctx.Selected(), ctx.Model.Node)); len(lines) > 0 {
		fmt.Fprint(ctx.Stdout, "\nExamples:\n  ", strings.Join(lines, "\n  "), "\n")
	}
	if ctx.Selected() == nil {
		fmt.Fprint(ctx.Stdout, closingHelp)
	}
	return nil
}

func examplesOf(node *kong.Node) (lines []string) {
	previous := ""
	for example := range strings.SplitSeq(examples, "\n") {
		command, _, _ := strings.Cut(example, " ")
		if node.Parent == nil && command != previous || node.Name == command {
			lines = append(lines, "elfwright "+example)
		}
		previous = command
	}
	return lines
}
