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
func (m *mapper) mapRegular(
	path string, stat func(string) (os.FileInfo, error), open func(string) (*os.File, error),
) (source.Source, error) {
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
	m.mu.Lock()
	m.opened = append(m.opened, file.Name())
	isFull := len(m.mappings) >= maxMappings
	m.mu.Unlock()
	if isFull {
		data := make([]byte, info.Size())
		_, err := io.ReadFull(file, data)
		return source.Bytes(data), err
	}
	mapped, err := m.mapFile(file, info, func() (*os.File, error) { return open(path) })
	if err == nil {
		return mapped, nil
	} else if info.Size() > maxStream {
		return nil, fmt.Errorf("%s cannot be mapped (%w), and is larger than the limit for reading it, %d bytes", path, err, maxStream)
	}
	// sysfs and some network file systems map nothing.
	return m.readStream(path, io.LimitReader(file, info.Size()), maxStream, nil)
}

func (m *mapper) keep(mapping mmap.MMap) source.Source {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mappings = append(m.mappings, mapping)
	return source.Bytes(mapping)
}

// maxMappings leaves the runtime some of the 65,530 that Linux allows a process. Further files are read into memory.
const maxMappings = 60000

// unmap ends the use of every file so far.
func (m *mapper) unmap() {
	unmapAll(m.mappings)
	m.mappings = nil
}
