package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const (
	plainFile   os.FileMode = 0o644
	draftPrefix             = ".elfwright-"
)

// permissionsOf returns the permissions for a copy of a file.
func permissionsOf(path string) os.FileMode {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info.Mode().Perm() | 0o200
	}
	return plainFile
}

// isSamePath reports whether two paths name one file, which need not exist yet.
func isSamePath(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b || os.SameFile(first, second) && first.Mode().IsRegular()
}

// writeWhole makes a file appear whole, or not at all. It never replaces an input, a link or a device.
func (c *console) writeWhole(path string, mode os.FileMode, write func(io.Writer) error) error {
	if path == "-" {
		return write(c.out)
	}
	existing, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return c.replace(path, mode, write)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	for _, input := range slices.Concat(c.paths, c.opened) {
		if info, _ := os.Stat(input); os.SameFile(existing, info) {
			return fmt.Errorf("the output, %s, is the input; choose another path", path)
		}
	}
	if !existing.Mode().IsRegular() {
		stream, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(stream), stream.Close())
	}
	return c.replace(path, mode, write)
}

// throughLinks returns where a path's links end, which need not exist. They must not form a loop.
// Nothing is cleaned, since ".." after a linked directory is not that link's parent.
func throughLinks(path string) string {
	for {
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if directory, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = directory + target
		}
		path = target
	}
}

// replace writes a draft beside a path, and then puts it there. Where the system
// allows, the draft has no name until it is whole, so that not even SIGKILL leaves it behind.
func (c *console) replace(path string, mode os.FileMode, write func(io.Writer) error) error {
	path = throughLinks(path)
	directory, _ := filepath.Split(path)
	fill := func(draft *os.File) error {
		outer := c.draft
		c.draft = &earlyWriter{file: draft}
		defer func() { c.draft = outer }()
		return errors.Join(write(c.draft), draft.Truncate(c.draft.size), draft.Chmod(mode))
	}
	if draft, link := createUnnamed(directory + "."); draft != nil {
		defer draft.Close()
		if err := fill(draft); err != nil {
			return err
		}
		return linkOver(path, link)
	}
	draft, err := os.CreateTemp(directory+".", draftPrefix+"*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer removeOnSignal(draft.Name())()
	if err := errors.Join(fill(draft), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// linkOver gives an unnamed draft its path. A link cannot replace a file, so
// if there is one, the draft has a temporary name between two system calls.
func linkOver(path string, link func(path string) error) error {
	err := link(path)
	if errors.Is(err, os.ErrExist) {
		directory, _ := filepath.Split(path)
		temporary := directory + draftPrefix + rand.Text()
		defer os.Remove(temporary)
		defer removeOnSignal(temporary)()
		if err = link(temporary); err == nil {
			err = os.Rename(temporary, path)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// earlyWriter stores a rewritten file in its draft while another thread checks it. Writing is a seventh of a large rewrite's work.
type earlyWriter struct {
	file *os.File
	// stored is what has been written ahead, if that has succeeded.
	stored []byte
	size   int64
}

func (c *console) writeAhead(data []byte) {
	if w := c.draft; w != nil {
		w.stored = nil
		if _, err := w.file.WriteAt(data, 0); err == nil {
			w.stored = data
		}
	}
}

// Write skips what is already stored. If writing ahead has failed, it tries again and returns the error.
func (w *earlyWriter) Write(data []byte) (n int, err error) {
	if len(data) > 0 && len(data) == len(w.stored) && &data[0] == &w.stored[0] {
		n = len(data)
	} else {
		n, err = w.file.Write(data)
	}
	w.size += int64(n)
	return n, err
}
