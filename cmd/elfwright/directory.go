package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
)

// directory is a rootfs.Store.
type directory struct {
	// top ends in a slash.
	top    string
	open   func(name string) (*os.File, error)
	mapper *mapper
}

// openDirectory makes a root of a directory.
func (c *console) openDirectory(name string) (*rootfs.FS, error) {
	opened, err := os.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	// An os.Root keeps reads inside even if a link appears after a path was resolved. It opens each directory on the way,
	// which for / is spared: nothing is outside that.
	store := directory{top: strings.TrimSuffix(name, "/") + "/", mapper: &c.mapper}
	store.open = func(name string) (*os.File, error) { return opened.OpenFile(name, readFlags, 0) }
	if store.top == "/" {
		store.open = func(name string) (*os.File, error) { return os.OpenFile("/"+name, readFlags, 0) }
	}
	root := rootfs.New(name, store)
	root.Locate = func(input string) (string, bool) { return pathInside(name, input) }
	return root, nil
}

// readInputOrDirectory is readInput for an argument that may be a directory.
func readInputOrDirectory(path string, c *console) (program.Input, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() || path == "-" {
		return readInput(path, c)
	}
	root, err := c.openDirectory(path)
	return program.Input{Name: path, Source: program.Directory{Root: root}}, err
}

// pathInside returns the path that a file has when a directory is the root. It follows
// no link below that directory, since an absolute one means something else there.
func pathInside(directory, file string) (string, bool) {
	top, err := os.Stat(directory)
	if err != nil {
		return "", false
	}
	if !filepath.IsAbs(file) {
		working, _ := os.Getwd()
		working, _ = filepath.EvalSymlinks(working)
		file = working + "/" + file
	}
	for i := range len(file) + 1 {
		if i < len(file) && file[i] != '/' {
			continue
		}
		if above, err := os.Stat(file[:i] + "/"); err == nil && os.SameFile(top, above) && !leavesByDots(file[i:]) {
			return "/" + strings.TrimPrefix(file[i:], "/"), true
		}
	}
	return "", false
}

func leavesByDots(below string) bool { return !filepath.IsLocal("./" + below) }

func (d directory) Lstat(name string) (fs.FileInfo, error)     { return os.Lstat(d.top + name) }
func (d directory) ReadLink(name string) (string, error)       { return os.Readlink(d.top + name) }
func (d directory) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(d.top + name) }

func (d directory) Source(name string) (source.Source, error) {
	return d.mapper.mapRegular(name, d.Lstat, d.open)
}

func (d directory) Head(name string, n uint64) ([]byte, error) {
	file, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head := make([]byte, n)
	read, err := file.ReadAt(head, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head[:read], err
}
