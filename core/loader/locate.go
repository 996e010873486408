package loader

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"github.com/elfwright/elfwright/core/source"
)

// Locate returns the module of an input, and the name under which to Load it: its path in the root, if it is there.
func (l *Loader) Locate(name string, src source.Source) (*Module, string, error) {
	if inRoot, ok := l.pathOf(name, src); ok {
		if m, err := l.Open(inRoot); err == nil {
			return m, inRoot, nil
		}
	}
	m, err := l.read(src, "")
	return m, name, err
}

// pathOf asks the host. A root that was an archive is searched for a file of the same name and contents.
func (l *Loader) pathOf(name string, src source.Source) (found string, ok bool) {
	if l.Root.Locate != nil {
		return l.Root.Locate(name)
	}
	_ = fs.WalkDir(l.Root, ".", func(candidate string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != path.Base(name) {
			return nil
		}
		if other, err := l.Root.Source(candidate); err == nil && isSame(src, other) {
			found, ok = "/"+candidate, true
			return fs.SkipAll
		}
		return nil
	})
	return found, ok
}

func isSame(a, b source.Source) bool {
	for at := uint64(0); at < a.Size() && a.Size() == b.Size(); at += source.BlockSize {
		if size := min(source.BlockSize, a.Size()-at); !bytes.Equal(a.Slice(at, size), b.Slice(at, size)) {
			return false
		}
	}
	return a.Size() == b.Size()
}

// LibraryPath turns directories as a user types them, also joined by colons, into paths in the root.
// One that lies in the root as the host sees it is that one; any other is taken to start from the root.
func (l *Loader) LibraryPath(typed []string) (directories []string) {
	for directory := range strings.FieldsFuncSeq(strings.Join(typed, ":"), func(r rune) bool { return r == ':' }) {
		inRoot, isInside := "", false
		if l.Root.Locate != nil {
			inRoot, isInside = l.Root.Locate(directory)
		}
		switch {
		case strings.HasPrefix(directory, "$"):
			inRoot = directory
		case !isInside:
			inRoot = path.Join("/", directory)
		}
		directories = append(directories, inRoot)
	}
	return directories
}

// IsPackage reports whether the root is a .deb, a wheel or an APK.
func (l *Loader) IsPackage() bool { return l.packaging() != folder }
