package rootfs

import (
	"io"
	"io/fs"
	"path"

	"github.com/elfwright/elfwright/core/source"
)

var _ interface {
	fs.StatFS
	fs.ReadLinkFS
} = (*FS)(nil)

func (r *FS) stat(name string, followsLast bool) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	_, n, err := r.walk(name, followsLast)
	return n, err
}

// Stat implements fs.StatFS.
func (r *FS) Stat(name string) (fs.FileInfo, error) {
	n, err := r.stat(name, true)
	if err != nil {
		return nil, err
	}
	return renamed{n.info, path.Base(name)}, nil
}

// Lstat implements fs.ReadLinkFS.
func (r *FS) Lstat(name string) (fs.FileInfo, error) {
	n, err := r.stat(name, false)
	if err != nil {
		return nil, err
	}
	return n.info, nil
}

// ReadLink implements fs.ReadLinkFS.
func (r *FS) ReadLink(name string) (string, error) {
	n, err := r.stat(name, false)
	if err != nil {
		return "", err
	} else if n.target == "" {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return n.target, nil
}

// Open implements fs.FS.
func (r *FS) Open(name string) (fs.File, error) {
	info, err := r.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		entries, err := r.List(name)
		return &openDirectory{opened{info}, entries}, err
	}
	src, err := r.Source(name)
	if err != nil {
		return nil, err
	}
	return openFile{opened{info}, source.Reader(src)}, nil
}

// renamed describes a link's target under the link's name.
type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }

type opened struct{ info fs.FileInfo }

func (o opened) Stat() (fs.FileInfo, error) { return o.info, nil }

func (opened) Close() error { return nil }

type openFile struct {
	opened
	*io.SectionReader
}

type openDirectory struct {
	opened
	unread []fs.DirEntry
}

func (*openDirectory) Read([]byte) (int, error) { return 0, ErrIrregular }

func (d *openDirectory) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	} else if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
