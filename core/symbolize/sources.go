package symbolize

import (
	"bytes"
	"errors"
	"path"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/source"
)

const (
	maxSourceFile = 64 << 20
	// maxSourceDepth is how many of a path's last parts are tried in the directory of sources.
	maxSourceDepth = 32
)

// The errors of Sources.Line.
var (
	ErrNoSuchLine     = errors.New("the sources lack the line")
	ErrSourceTooLarge = errors.New("the file is larger than the limit, 64 MiB")
)

// Sources finds the text of source lines, and keeps each file that it has read. It is safe for use by several threads.
type Sources struct {
	open  func(relativePath string) (source.Source, error)
	mu    sync.Mutex
	files map[string]sourceFile
}

type sourceFile struct {
	text []byte
	// starts has the offset of each line, and then of the end.
	starts     []uint32
	isTooLarge bool
}

// NewSources reads files through open, which takes a path within the directory of sources.
func NewSources(open func(relativePath string) (source.Source, error)) *Sources {
	return &Sources{open: open, files: map[string]sourceFile{}}
}

// Line returns a line, counted from 1, of the file that the debug information names so.
func (s *Sources) Line(name string, line uint32) ([]byte, error) {
	file := s.file(name)
	if file.isTooLarge {
		return nil, ErrSourceTooLarge
	} else if line == 0 || uint64(line) >= uint64(len(file.starts)) {
		return nil, ErrNoSuchLine
	}
	return file.text[file.starts[line-1]:file.starts[line]], nil
}

// file tries ever shorter ends of a path, since the sources are rarely where they were compiled.
func (s *Sources) file(name string) sourceFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, known := s.files[name]
	if known {
		return file
	}
	parts := strings.Split(path.Clean("/"+name), "/")[1:]
	for parts = parts[max(0, len(parts)-maxSourceDepth):]; len(parts) > 0; parts = parts[1:] {
		if src, err := s.open(path.Join(parts...)); err == nil {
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
