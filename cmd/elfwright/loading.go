package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
)

// number makes a path an input that a request can name.
func (c *console) number(path string) program.InputNumber {
	c.paths = append(c.paths, path)
	return program.InputNumber(len(c.paths))
}

// depsExtras makes this machine the root, unless the file is an archive, which is its own.
type depsExtras struct{}

func (*depsExtras) adapt(q *query, b *program.Bundle, c *console) error {
	each, request := *q, *q.request.(*view.DepsRequest)
	if each.request = &request; request.Root == 0 && !b.IsPackage() {
		request.Root = c.number("/")
	}
	return each.answer(b, c)
}

// checkExtras does as depsExtras if the family "load" is asked for by name.
type checkExtras struct{}

func (*checkExtras) adapt(q *query, b *program.Bundle, c *console) error {
	each, request := *q, *q.request.(*view.CheckRequest)
	isNamed := strings.Contains(strings.ToLower(strings.Join(request.Only, " ")), check.LoadFamily)
	hasOnlyPackages := b.IsPackage() || len(request.Inputs) > 0 && !slices.ContainsFunc(request.Inputs, c.mayBePlain)
	if each.request = &request; request.Root == 0 && (isNamed || len(request.LibraryPath) > 0) && !hasOnlyPackages {
		request.Root = c.number("/")
	}
	return each.answer(b, c)
}

// mayBePlain reports whether an input is, or may hold, a file that is in no archive.
func (c *console) mayBePlain(number program.InputNumber) bool {
	if info, err := os.Stat(c.paths[number-1]); err != nil || !info.Mode().IsRegular() {
		return true
	}
	in, err := c.numbered(number)
	return err != nil || !archive.Is(in.Source)
}

// wantsOneReport reports whether a check's arguments are to be taken together. Files alone, in a format that can be
// concatenated and with no option of a gate, are answered in turn, as by every other command.
func (q *query) wantsOneReport(files []string) bool {
	request, isCheck := q.request.(*view.CheckRequest)
	if !isCheck {
		return false
	}
	isDirectory := func(path string) bool { info, err := os.Stat(path); return err == nil && info.IsDir() && path != "-" }
	isDocument := slices.Contains([]report.Format{report.SARIF, report.Baseline}, report.Format(*q.destination))
	isGate := request.Root != 0 || request.Baseline != 0 || request.FailOn != "" || len(request.Ignore) > 0
	return slices.ContainsFunc(files, isDirectory) || len(files) > 1 && (isDocument || isGate)
}

func (q *query) runTogether(files []string, c *console) error {
	if q.input.Member != "" || len(q.input.Load) > 0 {
		return errors.New("--member and --load are for one file")
	}
	around, err := q.input.surroundings(c)
	if err != nil {
		return err
	}
	request := q.request.(*view.CheckRequest)
	for _, file := range files {
		path, err := q.rootedPath(file, c)
		if err != nil {
			return err
		}
		request.Inputs = append(request.Inputs, c.number(path))
	}
	paceCollector(forManyFiles)
	b := program.NoFile(c.env(), around)
	b.Name = files[0]
	return q.extras.adapt(q, b, c)
}

// rootedPath returns the path from which to read a file. In the request's root, if it has one, an absolute link stays inside.
func (q *query) rootedPath(file string, c *console) (string, error) {
	request, hasRoot := q.request.(interface{ RootInput() program.InputNumber })
	if !hasRoot || request.RootInput() == 0 || file == "-" {
		return file, nil
	}
	directory := c.paths[request.RootInput()-1]
	root, err := c.openDirectory(directory)
	if err != nil || directory == "/" {
		return file, nil // a root may also be an archive
	}
	inRoot, isInside := root.Locate(file)
	if !isInside {
		return file, nil
	}
	resolved, err := root.Resolve(inRoot)
	if err != nil {
		return "", fmt.Errorf("in the root %s: %w", directory, err)
	} else if isSamePath(file, directory+resolved) {
		return file, nil
	}
	return directory + resolved, nil
}
