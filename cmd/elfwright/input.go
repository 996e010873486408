package main

import (
	"errors"
	"os"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
)

// input is the options that say which file to read.
type input struct {
	File                string `arg:"" type:"input" help:"An ELF file, or an archive of ELF files; - is standard input."`
	program.OpenOptions `group:"Input:"`
	With                []string `group:"Input:" sep:"none" placeholder:"FILE" help:"Use this separate debug file, dwz file, .dwo or .dwp, if it is not found automatically."`
	MembersDir          string   `group:"Input:" placeholder:"DIR" help:"The directory that holds the members of a thin archive."`
	SourceDir           string   `group:"Input:" placeholder:"DIR" help:"The directory that holds the source files, for disasm --lines."`
}

func (in *input) open(c *console) (*program.Bundle, error) { return in.openAt(in.File, c) }

// openAt reads the file from a path that may differ from its name.
func (in *input) openAt(path string, c *console) (*program.Bundle, error) {
	main, err := readScreened(path, c, c.isNoProgram)
	if err != nil {
		return nil, err
	} else if path != in.File {
		main.Name = in.File
	}
	around, err := in.surroundings(c)
	if err != nil {
		return nil, err
	}
	return api.Open(main, c.env(), around, in.OpenOptions)
}

func (in *input) surroundings(c *console) (around program.Surroundings, err error) {
	around = program.Surroundings{Follow: c.follow, Numbered: c.numbered}
	for _, path := range in.With {
		companion, err := readInput(path, c)
		if err != nil {
			return around, err
		}
		around.Given = append(around.Given, companion)
	}
	if around.ThinMember, err = c.locatorIn(in.MembersDir); err != nil {
		return around, err
	}
	around.SourceFile, err = c.locatorIn(in.SourceDir)
	return around, err
}

// locatorIn returns nil for no directory. A Root keeps the paths that a file names inside it.
func (c *console) locatorIn(directory string) (archive.Locator, error) {
	if directory == "" {
		return nil, nil
	}
	root, err := os.OpenRoot(directory)
	return func(path string) (source.Source, error) { return c.mapRegular(path, root.Stat, root.Open) }, err
}

// readInput opens a file that the user has named, which may be a pipe.
func readInput(path string, c *console) (program.Input, error) { return readScreened(path, c, nil) }

// readScreened is readInput, but takes only the start of a stream if that is enough to refuse it.
func readScreened(path string, c *console, isHopeless func(head source.Source) bool) (in program.Input, err error) {
	in.Name = "standard input"
	stream := c.in
	if path != "-" {
		in.Name = path
		in.Source, err = c.mapRegular(path, os.Stat, os.Open)
		// Files in /proc claim to be empty. Only one that the user names is read all the same, since some never end.
		if err == nil && in.Source.Size() > 0 || err != nil && !errors.Is(err, errIrregular) {
			return in, err
		}
		file, err := os.Open(path)
		if err != nil {
			return in, err
		}
		defer file.Close()
		stream = file
	}
	in.Source, err = c.readStream(in.Name, stream, maxStream, isHopeless)
	return in, err
}

// follow opens a path that a file names.
func (c *console) follow(path string) (program.Input, bool) {
	src, err := c.mapRegular(path, os.Stat, os.Open)
	return program.Input{Name: path, Source: src}, err == nil
}
