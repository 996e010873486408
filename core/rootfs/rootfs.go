// Package rootfs is a file system that behaves as a chroot does: ".." stops at the top, and an
// absolute symbolic link starts again from there. No path, however it is spelled, leads outside.
package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/elfwright/elfwright/core/source"
)

// maxLinks is how many symbolic links Linux follows in one path (MAXSYMLINKS).
const maxLinks = 40

// WithoutLinks names the empty file with which the page marks a folder, since a browser leaves symbolic links out.
const WithoutLinks = ".links-not-listed"

var (
	errTooManyLinks = fmt.Errorf("it leads through more than %d symbolic links", maxLinks)
	errNotDirectory = fmt.Errorf("a part of it is not a directory: %w", fs.ErrNotExist)
	// ErrIrregular is the error for reading a directory, a device, a socket or a FIFO.
	ErrIrregular = errors.New("it is not a regular file")
)

// Store holds the files of an FS, and never has to follow a link: the names that it is
// given are valid for io/fs, and only their last element can be a symbolic link.
type Store interface {
	Lstat(name string) (fs.FileInfo, error)
	ReadLink(name string) (string, error)
	// ReadDir lists a directory in order of name.
	ReadDir(name string) ([]fs.DirEntry, error)
	// Source opens a regular file.
	Source(name string) (source.Source, error)
	// Head reads up to n bytes of a regular file, which is cheaper than to open it.
	Head(name string, n uint64) ([]byte, error)
}

// FS is a root directory. It is safe for use by several threads, and looks at each name only once.
// Resolve, Source, Head, IsDir and List take any Unix path. The methods of io/fs take only what that package allows.
type FS struct {
	// Name is what the user calls the root.
	Name string
	// Locate, which may be nil, turns the name of an input into its path in the root.
	Locate func(input string) (path string, isInside bool)

	store Store
	nodes sync.Map // a path without links to its *node
}

type node struct {
	info   fs.FileInfo
	target string
	err    error
}

// New returns the root that a store holds.
func New(name string, store Store) *FS { return &FS{Name: name, store: store} }

// storeName turns "/usr/lib" into "usr/lib", and "/" into ".".
func storeName(resolved string) string {
	if resolved == "/" {
		return "."
	}
	return resolved[1:]
}

func (r *FS) node(resolved string) *node {
	if known, ok := r.nodes.Load(resolved); ok {
		return known.(*node)
	}
	n := new(node)
	if n.info, n.err = r.store.Lstat(storeName(resolved)); n.err == nil && n.info.Mode()&fs.ModeSymlink != 0 {
		n.target, n.err = r.store.ReadLink(storeName(resolved))
	}
	if wrapped, ok := errors.AsType[*fs.PathError](n.err); ok {
		n.err = wrapped.Err
	}
	r.nodes.Store(resolved, n)
	return n
}

// walk resolves a path one element at a time, as the kernel does.
func (r *FS) walk(name string, followsLast bool) (resolved string, last *node, err error) {
	resolved, last = "/", r.node("/")
	for rest, links := name, 0; rest != "" && last.err == nil; {
		var element string
		if element, rest, _ = strings.Cut(rest, "/"); !last.info.IsDir() {
			return "", nil, &fs.PathError{Op: "open", Path: name, Err: errNotDirectory}
		}
		next := child(resolved, element)
		n := r.node(next)
		if n.target == "" || rest == "" && !followsLast {
			resolved, last = next, n
			continue
		}
		if links++; links > maxLinks {
			return "", nil, &fs.PathError{Op: "open", Path: name, Err: errTooManyLinks}
		}
		if rest = strings.TrimSuffix(n.target+"/"+rest, "/"); path.IsAbs(n.target) {
			resolved, last = "/", r.node("/")
		}
	}
	if last.err != nil {
		return "", nil, &fs.PathError{Op: "open", Path: name, Err: last.err}
	}
	return resolved, last, nil
}

// child is path.Join for a clean path and one element.
func child(directory, element string) string {
	switch element {
	case "", ".":
		return directory
	case "..":
		return path.Dir(directory)
	}
	return strings.TrimSuffix(directory, "/") + "/" + element
}

// Resolve returns the absolute path, without links, of an existing file. Names that resolve alike are one file.
func (r *FS) Resolve(name string) (string, error) {
	resolved, _, err := r.walk(name, true)
	return resolved, err
}

// regular resolves the path of a regular file, since opening a FIFO blocks and opening a device may act on it.
func (r *FS) regular(name string) (string, error) {
	resolved, n, err := r.walk(name, true)
	if err != nil {
		return "", err
	} else if !n.info.Mode().IsRegular() {
		return "", &fs.PathError{Op: "open", Path: name, Err: ErrIrregular}
	}
	return storeName(resolved), nil
}

// Source opens a regular file, without copying it. Each call opens it again.
func (r *FS) Source(name string) (source.Source, error) {
	stored, err := r.regular(name)
	if err != nil {
		return nil, err
	}
	return r.store.Source(stored)
}

// Head returns the first n bytes of a regular file, or all of a shorter one.
func (r *FS) Head(name string, n uint64) ([]byte, error) {
	stored, err := r.regular(name)
	if err != nil {
		return nil, err
	}
	return r.store.Head(stored, n)
}

// IsDir reports whether a path leads to a directory.
func (r *FS) IsDir(name string) bool {
	_, n, err := r.walk(name, true)
	return err == nil && n.info.IsDir()
}

// List returns the entries of a directory, in order of name.
func (r *FS) List(name string) ([]fs.DirEntry, error) {
	resolved, n, err := r.walk(name, true)
	if err != nil {
		return nil, err
	} else if !n.info.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: errNotDirectory}
	}
	return r.store.ReadDir(storeName(resolved))
}
