package rootfs

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/elfwright/elfwright/core/source"
)

// File is a regular file or a symbolic link, as an archive or a drop lists it.
type File struct {
	// Path is from the root. A leading "/" or ".." makes no difference.
	Path string
	// Target is set for a symbolic link.
	Target string
	// Source is nil for a file that is only known to exist.
	Source source.Source
}

// ErrNotKept is the error for reading a file that an archive lists, but that is neither an ELF file nor a loader's configuration.
var ErrNotKept = errors.New("it is not an ELF file")

// OfFiles returns the root that holds some files. Directories are implied.
// Of two files at one path the later stays, as when they are extracted.
func OfFiles(name string, files []File) *FS {
	top := &entry{name: ".", children: map[string]*entry{}}
	for _, file := range files {
		elements := strings.Split(path.Clean("/" + file.Path)[1:], "/")
		directory, base := top, elements[len(elements)-1]
		for _, element := range elements[:len(elements)-1] {
			if !directory.children[element].IsDir() {
				directory.children[element] = &entry{name: element, children: map[string]*entry{}}
			}
			directory = directory.children[element]
		}
		// A package's /lib/x.so and another's link /lib can both be listed. Keeping the directory loses no file.
		if base != "" && !directory.children[base].IsDir() {
			directory.children[base] = &entry{name: base, target: file.Target, source: file.Source}
		}
	}
	return New(name, memory{top})
}

type memory struct{ top *entry }

func (m memory) find(name string) (*entry, error) {
	e := m.top
	if name == "." {
		return e, nil
	}
	for element := range strings.SplitSeq(name, "/") {
		if e = e.children[element]; e == nil {
			return nil, fs.ErrNotExist
		}
	}
	return e, nil
}

func (m memory) Lstat(name string) (fs.FileInfo, error) {
	e, err := m.find(name)
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (m memory) ReadLink(name string) (string, error) {
	e, err := m.find(name)
	if err != nil {
		return "", err
	}
	return e.target, nil
}

func (m memory) ReadDir(name string) (entries []fs.DirEntry, err error) {
	e, err := m.find(name)
	if err != nil {
		return nil, err
	}
	for _, child := range slices.Sorted(maps.Keys(e.children)) {
		entries = append(entries, fs.FileInfoToDirEntry(e.children[child]))
	}
	return entries, nil
}

func (m memory) Source(name string) (source.Source, error) {
	e, err := m.find(name)
	if err != nil {
		return nil, err
	} else if e.source == nil {
		return nil, ErrNotKept
	}
	return e.source, nil
}

func (m memory) Head(name string, n uint64) ([]byte, error) {
	src, err := m.Source(name)
	if err != nil {
		return nil, err
	}
	return source.Head(src, n), nil
}

// entry is its own fs.FileInfo.
type entry struct {
	name, target string
	source       source.Source
	// children is nil for anything but a directory.
	children map[string]*entry
}

func (e *entry) Name() string     { return e.name }
func (e *entry) IsDir() bool      { return e != nil && e.children != nil }
func (*entry) ModTime() time.Time { return time.Time{} }
func (*entry) Sys() any           { return nil }

func (e *entry) Size() int64 {
	if e.source == nil {
		return 0
	}
	return int64(e.source.Size())
}

func (e *entry) Mode() fs.FileMode {
	switch {
	case e.IsDir():
		return fs.ModeDir | 0o555
	case e.target != "":
		return fs.ModeSymlink | 0o777
	}
	return 0o444
}
