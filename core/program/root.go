package program

import (
	"errors"
	"fmt"
	"path"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

var errNoRoot = errors.New("a root must be a directory or an archive")

// Directory is the Source of an input that is a directory. It has no bytes of its own.
type Directory struct {
	source.Bytes
	Root *rootfs.FS
}

// Directory returns the input's files if it is a directory, and otherwise nil.
func (in Input) Directory() *rootfs.FS {
	directory, _ := in.Source.(Directory)
	return directory.Root
}

// root returns the input as a file system. It must be a directory or an archive.
func (in Input) root(budget *work.Budget) (*rootfs.FS, error) {
	if directory := in.Directory(); directory != nil {
		return directory, nil
	} else if !archive.Is(in.Source) {
		return nil, fmt.Errorf("%s: %w", in.Name, errNoRoot)
	}
	contents, err := archive.Read(in.Source, budget, nil)
	if err == nil && len(contents.Damage) > 0 {
		err = contents.Damage[0] // a library that could not be unpacked would be reported as missing
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return rootfs.OfFiles(in.Name, contents.Files), nil
}

type rootKey InputNumber

type openedRoot struct {
	root *rootfs.FS
	err  error
}

// Root returns the root that a request names, and unpacks it only once. Without a number it is what the user has given:
// the archive that the bundle is, or else the file and its companions.
func (b *Bundle) Root(number InputNumber) (*rootfs.FS, error) {
	opened := keepIn(&b.shared, rootKey(number), func() (opened openedRoot) {
		opened.root, opened.err = b.openRoot(number)
		return opened
	})
	return opened.root, opened.err
}

func (b *Bundle) openRoot(number InputNumber) (*rootfs.FS, error) {
	switch {
	case number != 0:
		in, err := b.around.NumberedInputOrDirectory(number)
		if err != nil {
			return nil, err
		}
		return in.root(b.Env.Budget)
	case b.IsPackage():
		return rootfs.OfFiles(b.Name, b.Files), nil
	}
	var files []rootfs.File
	for _, in := range b.around.Given {
		files = append(files, rootfs.File{Path: in.Name, Source: in.Source})
	}
	if b.single != nil {
		files = append(files, rootfs.File{Path: b.Name, Source: b.single.ELF.Source})
	}
	root := rootfs.OfFiles("the files given", files)
	root.Locate = func(input string) (string, bool) { return path.Clean("/" + input), input == b.Name }
	return root, nil
}

// IsPackage reports whether the input is an archive of files with names, and not one file that is merely compressed.
func (b *Bundle) IsPackage() bool { return len(b.Members) > 0 && b.Members[0].Name != "" }
