package view

import (
	"bytes"
	"path"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/symbolize"
)

const (
	maxSourceFile = 64 << 20
	// maxSourceText cuts the lines of generated files.
	maxSourceText = 300
	// maxSourceDepth is how many of a path's last parts are tried in the directory of sources.
	maxSourceDepth = 32
)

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

	mu    sync.Mutex
	files map[string][][]byte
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
	return &sourceLines{program: p, debug: debug, index: p.Symbolizer(), files: map[string][][]byte{}}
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
	if lines := s.linesOf(here.File); uint64(here.Line) <= uint64(len(lines)) {
		text := bytes.TrimSpace(lines[here.Line-1])
		line.Text = strings.ReplaceAll(string(text[:min(len(text), maxSourceText)]), "\t", " ")
	} else {
		line.NotFound = true
	}
	return line
}

// linesOf tries ever shorter ends of a path, since the sources are rarely where they were compiled.
func (s *sourceLines) linesOf(file string) [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines, known := s.files[file]
	if known {
		return lines
	}
	parts := strings.Split(path.Clean("/"+file), "/")[1:]
	for parts = parts[max(0, len(parts)-maxSourceDepth):]; len(parts) > 0 && lines == nil; parts = parts[1:] {
		if src, err := s.program.SourceFile(path.Join(parts...)); err == nil {
			lines = bytes.Split(source.Head(src, maxSourceFile), []byte("\n"))
		}
	}
	s.files[file] = lines
	return lines
}
