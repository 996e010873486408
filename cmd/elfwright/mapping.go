package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/elfwright/elfwright/core/source"
)

// mapper maps files into memory, from any thread, and remembers which.
type mapper struct {
	mu       sync.Mutex
	opened   []string
	mappings []mmap.MMap
}

var errIrregular = errors.New("it is not a regular file")

// mapRegular maps a file until unmap is called. It looks before it opens,
// since opening a FIFO blocks and opening a device may act on it.
func (m *mapper) mapRegular(path string, stat func(string) (os.FileInfo, error), open func(string) (*os.File, error)) (source.Source, error) {
	info, err := stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errIrregular
	case info.Size() == 0:
		return source.Bytes(nil), nil
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if m.isFull() {
		data := make([]byte, info.Size())
		_, err := io.ReadFull(file, data)
		return source.Bytes(data), err
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.opened, m.mappings = append(m.opened, file.Name()), append(m.mappings, data)
	return source.Bytes(data), nil
}

// maxMappings leaves the runtime some of the 65,530 that Linux allows a process. Further files are read into memory.
const maxMappings = 60000

func (m *mapper) isFull() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.mappings) >= maxMappings
}

// unmap ends the use of every file so far.
func (m *mapper) unmap() {
	for _, mapping := range m.mappings {
		_ = mapping.Unmap() // which fails only for what was never mapped
	}
	m.mappings = nil
}
