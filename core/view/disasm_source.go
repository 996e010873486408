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
	files map[string]sourceFile
}

type sourceFile struct {
	text []byte
	// starts has the offset of each line, and then of the end.
	starts     []uint32
	isTooLarge bool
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
	return &sourceLines{program: p, debug: debug, index: p.Symbolizer(), files: map[string]sourceFile{}}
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
	switch file := s.file(here.File); {
	case file.isTooLarge:
		line.Text = "(the file is larger than the limit, 64 MiB)"
	case uint64(here.Line) >= uint64(len(file.starts)):
		line.NotFound = true
	default:
		text := bytes.TrimSpace(file.text[file.starts[here.Line-1]:file.starts[here.Line]])
		if line.Text = strings.ReplaceAll(string(text[:min(len(text), maxSourceText)]), "\t", " "); len(text) > maxSourceText {
			line.Text += "..."
		}
	}
	return line
}

// file tries ever shorter ends of a path, since the sources are rarely where they were compiled.
func (s *sourceLines) file(name string) sourceFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, known := s.files[name]
	if known {
		return file
	}
	parts := strings.Split(path.Clean("/"+name), "/")[1:]
	for parts = parts[max(0, len(parts)-maxSourceDepth):]; len(parts) > 0; parts = parts[1:] {
		if src, err := s.program.SourceFile(path.Join(parts...)); err == nil {
			file = readSource(src)
			break
		}
	}
	s.files[name] = file
	return file
}

func readSource(src source.Source) sourceFile {
	if src.Size() > maxSourceFile {
		return sourceFile{isTooLarge: true}
	}
	file := sourceFile{text: src.Slice(0, src.Size()), starts: []uint32{0}}
	for line := range bytes.Lines(file.text) {
		file.starts = append(file.starts, file.starts[len(file.starts)-1]+uint32(len(line)))
	}
	return file
}
