package rootfs

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/source"
)

// With returns the root as it would be with some files installed in it. They follow its links to
// directories, as a package manager's do: with /lib a link to usr/lib, /lib/x.so lands in /usr/lib.
func (r *FS) With(files []File) *FS {
	installed := slices.Clone(files)
	for i, file := range files {
		directory, rest := path.Split(path.Clean("/" + file.Path))
		for directory != "/" && !r.IsDir(directory) {
			above, base := path.Split(strings.TrimSuffix(directory, "/"))
			directory, rest = above, base+"/"+rest
		}
		resolved, _ := r.Resolve(directory)
		installed[i].Path = resolved + "/" + rest
	}
	merged := New(r.Name, overlay{OfFiles("", installed).store, r.store})
	merged.Locate = r.Locate
	return merged
}

type overlay struct{ upper, lower Store }

func (o overlay) holder(name string) Store {
	if _, err := o.upper.Lstat(name); err == nil {
		return o.upper
	}
	return o.lower
}

func (o overlay) Lstat(name string) (fs.FileInfo, error)     { return o.holder(name).Lstat(name) }
func (o overlay) ReadLink(name string) (string, error)       { return o.holder(name).ReadLink(name) }
func (o overlay) Source(name string) (source.Source, error)  { return o.holder(name).Source(name) }
func (o overlay) Head(name string, n uint64) ([]byte, error) { return o.holder(name).Head(name, n) }

func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	upper, err := o.upper.ReadDir(name)
	if err != nil {
		return o.lower.ReadDir(name)
	}
	lower, _ := o.lower.ReadDir(name) // which the package may be the first to bring
	entries := append(upper, lower...)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}
