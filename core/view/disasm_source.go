package view

import (
	"bytes"
	"errors"
	"strings"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/symbolize"
)

// maxSourceText cuts the lines of generated files.
const maxSourceText = 300

// SourceLine is where the following instructions come from. Line 0 means no line in particular.
type SourceLine struct {
	File string `json:"file"`
	Line uint32 `json:"line"`
	// Text needs a directory of sources, and NotFound says that this lacks the line.
	Text     string `json:"text,omitempty"`
	NotFound bool   `json:"notFound,omitempty"`
}

// sourceLines may be shared by threads.
type sourceLines struct {
	program *program.Program
	debug   *program.Debug
	index   *symbolize.Index
	texts   *symbolize.Sources
}

// newSourceLines returns nil, and notes why, if no line can be known.
func newSourceLines(p *program.Program, problems *Problems) *sourceLines {
	debug := p.DWARF()
	if noteDebug(problems, debug); len(debug.Units()) == 0 {
		return nil
	}
	if debug.Unrelocated && p.CodeSections() > 1 {
		problems.Notef("lines are left out: without relocations, the DWARF does not say which section each is in")
		return nil
	}
	return &sourceLines{program: p, debug: debug, index: p.Symbolizer(), texts: symbolize.NewSources(p.SourceFile)}
}

// changeAt returns an address's line, unless the instruction before it has the same.
func (s *sourceLines) changeAt(at, previous uint64) *SourceLine {
	here, ok := s.index.Position(s.debug.FromFlat(at))
	if !ok {
		return nil
	}
	if before, _ := s.index.Position(s.debug.FromFlat(previous)); previous != at && before.Line == here.Line && before.File == here.File {
		return nil
	}
	line := &SourceLine{File: here.File, Line: here.Line}
	if s.program.SourceFile == nil || here.Line == 0 {
		return line
	}
	switch text, err := s.texts.Line(here.File, here.Line); {
	case errors.Is(err, symbolize.ErrNoSuchLine):
		line.NotFound = true
	case err != nil:
		line.Text = "(" + err.Error() + ")"
	default:
		text = bytes.TrimSpace(text)
		if line.Text = strings.ReplaceAll(string(text[:min(len(text), maxSourceText)]), "\t", " "); len(text) > maxSourceText {
			line.Text += "..."
		}
	}
	return line
}
