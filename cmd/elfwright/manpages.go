package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/elfwright/elfwright/core/api"
)

// manpagesCommand writes the help of every command as roff.
type manpagesCommand struct {
	Directory string `arg:"" help:"Where to write them, such as /usr/local/share/man/man1. It is made if it is missing."`
}

func (cmd *manpagesCommand) run(c *console) error {
	if err := os.MkdirAll(cmd.Directory, 0o755); err != nil {
		return err
	}
	parser, _ := newParser(nil, c)
	for _, node := range append([]*kong.Node{parser.Model.Node}, parser.Model.Children...) {
		write := func(w io.Writer) error {
			_, err := io.WriteString(w, manPageOf(node))
			return err
		}
		if err := c.writeWhole(filepath.Join(cmd.Directory, pageName(node)+".1"), plainFile, write); err != nil {
			return err
		}
	}
	return nil
}

func pageName(node *kong.Node) string { return strings.ReplaceAll(node.FullPath(), " ", "-") }

// roff collects a manual page.
type roff struct{ strings.Builder }

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`)

// text starts each line with a character of no width, so that none is taken for a request.
func (r *roff) text(text string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		fmt.Fprintf(r, "\\&%s\n", roffEscapes.Replace(strings.TrimRight(line, "\n")))
	}
}

func (r *roff) section(title, text string) {
	fmt.Fprintf(r, ".SH %s\n", title)
	r.text(text)
}

func (r *roff) entry(term, text string) {
	fmt.Fprintf(r, ".TP\n\\fB%s\\fR\n", roffEscapes.Replace(term))
	r.text(text)
}

func (r *roff) verbatim(title, text string) {
	fmt.Fprintf(r, ".SH %s\n.nf\n", title)
	r.text(text)
	r.WriteString(".fi\n")
}

func (r *roff) options(node *kong.Node) {
	if isPahole(node.Name) || boltToolNamed(node.Name) != nil { // they take another tool's arguments, which kong does not know
		var usage strings.Builder
		runAs(node.Name, []string{"--help"}, &console{out: &usage, err: &usage})
		r.verbatim("OPTIONS", usage.String())
		return
	}
	r.section("OPTIONS", "")
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		r.entry(flag.String(), kong.DefaultHelpValueFormatter(flag.Value))
	}
}

func manPageOf(node *kong.Node) string {
	var page roff
	name := pageName(node)
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"elfwright %s\"\n.nh\n.ad l\n", strings.ToUpper(name), api.Version)
	summary, _, _ := strings.Cut(node.Help, ". ")
	page.section("NAME", name+" - "+strings.TrimSuffix(summary, "."))
	page.section("SYNOPSIS", "elfwright "+strings.TrimSpace(node.Summary()))
	page.section("DESCRIPTION", node.Help)
	for _, argument := range node.Positional {
		page.entry(argument.Summary(), argument.Help)
	}
	for _, command := range node.Children {
		page.entry(pageName(command)+"(1)", command.Help)
	}
	page.options(node)
	if lines := examplesOf(node); len(lines) > 0 {
		page.verbatim("EXAMPLES", strings.Join(lines, "\n"))
	}
	page.section("EXIT STATUS", exitStatuses)
	if node.Parent != nil {
		page.section("SEE ALSO", "elfwright(1)")
	}
	return page.String()
}
