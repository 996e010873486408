package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/view"
)

// sideWriter is the extras of a command that writes further files beside its output.
type sideWriter interface {
	writeSideFiles(q *query, outcome api.Outcome, c *console) error
}

type rewriteExtras struct {
	Report      string `placeholder:"PATH" help:"Write the full report to this file, as JSON; - is standard output."`
	DebugOutput string `placeholder:"PATH" help:"If the input has a separate debug file, write an updated one here; /dev/null writes none. For optimize the default is OUT.debug."`
}

// debugFileName is the name by which the output links to its debug file, or "" for none.
func (x *rewriteExtras) debugFileName(q *query) (string, error) {
	switch {
	case x.DebugOutput == "" || x.DebugOutput == os.DevNull:
		return "", nil
	case x.DebugOutput == "-" || isSamePath(x.DebugOutput, *q.destination) || isSamePath(x.DebugOutput, x.Report):
		return "", errors.New("the debug file needs a path that differs from the other outputs")
	}
	return filepath.Base(x.DebugOutput), nil
}

func (x *rewriteExtras) writeSideFiles(q *query, outcome api.Outcome, c *console) error {
	write := func(path string, data []byte) error {
		return c.writeWhole(path, plainFile, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	if x.Report != "" && isSamePath(x.Report, *q.destination) {
		return errors.New("the report and the output need different paths")
	}
	if outcome.DebugFile != nil {
		if err := write(x.DebugOutput, outcome.DebugFile); err != nil {
			return err
		}
	}
	if x.Report == "" {
		return nil
	}
	return write(x.Report, outcome.Report())
}

type optimizeExtras struct{ rewriteExtras }

func (x *optimizeExtras) adapt(q *query, b *program.Bundle, c *console) (err error) {
	if x.DebugOutput == "" {
		x.DebugOutput = defaultDebugOutput(*q.destination, b)
	}
	if q.request.(*view.OptimizeRequest).DebugFile, err = x.debugFileName(q); err != nil {
		return err
	}
	return q.answer(b, c)
}

// defaultDebugOutput returns a path beside an output that is a regular file. The user has not named it, so it
// replaces only the debug file of an earlier rewrite.
func defaultDebugOutput(output string, b *program.Bundle) string {
	if info, err := os.Stat(output); output == "-" || err == nil && !info.Mode().IsRegular() {
		return ""
	}
	for _, suffix := range [...]string{".debug", ".elfwright.debug"} {
		if path := throughLinks(output) + suffix; isAbsentOrRewritten(path, b) {
			return path
		}
	}
	return ""
}

func isAbsentOrRewritten(path string, b *program.Bundle) bool {
	files := new(mapper)
	defer files.unmap()
	src, err := files.mapRegular(path, os.Stat, os.Open)
	if err != nil {
		return errors.Is(err, os.ErrNotExist)
	}
	p, err := program.Open(program.Input{Name: path, Source: src}, b.Env, program.Surroundings{})
	return err == nil && rewrite.RewrittenBy(p.ELF) != "" && p.ELF.Section(".text") != nil && !p.ELF.Section(".text").HasBytes()
}
