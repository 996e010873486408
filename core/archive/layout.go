package archive

import (
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
)

// container is an ar, zip or tar file that is being read.
type container struct {
	parent *container
	name   string
	// holdsELF means that an ELF file is directly in it. A container without one only wraps others, as a .deb does its data.tar.
	holdsELF bool
	isAr     bool
}

// listed is a file or a link in a container.
type listed struct {
	in           *container
	name, target string
	// source is nil unless the file is kept.
	source source.Source
	// member is the file's index in Contents.Members, or -1.
	member int
}

// maxConfiguration is several times the ld.so.cache of a large system.
const maxConfiguration = 4 << 20

// isLoaderConfiguration picks the files, other than ELF files, that a root must keep:
// ld.so.conf with what it includes, ld.so.cache, ld.so.preload, and musl's ld-musl-ARCH.path.
func isLoaderConfiguration(name string) bool {
	return strings.Contains("/"+name, "/etc/ld.so.") || strings.Contains("/"+name, "/etc/ld-musl-")
}

// inside runs read with a container as the present one.
func (w *walker) inside(name string, read func()) {
	w.container = &container{parent: w.container, name: name}
	read()
	w.container = w.container.parent
}

func (w *walker) list(file listed) {
	const overhead = 128
	w.budget.Need("listing the archive's files", uint64(overhead+len(file.name)+len(file.target)))
	file.in = w.container
	w.listed = append(w.listed, file)
}

// listHardLink makes a second name for an earlier file of the present tar.
func (w *walker) listHardLink(name, earlier string) {
	w.list(listed{name: name, source: w.kept[join(w.container.name, earlier)], member: -1})
}

// pathOf returns where a file lies once everything is unpacked. A container is
// a directory of its own name, unless it is all that its parent is there for.
func pathOf(in *container, name string) string {
	if in == nil || in.parent == nil && in.name == "" {
		return path.Clean("/" + name)
	}
	wrapper := in
	for wrapper.parent != nil && !wrapper.parent.holdsELF {
		wrapper = wrapper.parent
	}
	return path.Join(pathOf(wrapper.parent, wrapper.name), path.Clean("/"+name[len(in.name):]))
}

// layOut sets Contents.Files and each member's Path.
func (w *walker) layOut() {
	w.Files = make([]rootfs.File, len(w.listed))
	for i, file := range w.listed {
		w.Files[i] = rootfs.File{Path: pathOf(file.in, file.name), Target: file.target, Source: file.source}
	}
	top := enclosingDirectory(w.Files)
	for i, file := range w.listed {
		if w.Files[i].Path = w.Files[i].Path[len(top):]; file.member >= 0 {
			w.Members[file.member].Path = w.Files[i].Path
		}
	}
}

// enclosingDirectory returns "/sysroot" if a system's files were archived with the directory that holds them, and otherwise "".
func enclosingDirectory(files []rootfs.File) string {
	if len(files) == 0 {
		return ""
	}
	first, _, _ := strings.Cut(files[0].Path[1:], "/")
	top := "/" + first
	isOutside := func(f rootfs.File) bool { return !strings.HasPrefix(f.Path, top+"/") }
	isOfSystem := func(f rootfs.File) bool {
		inner := f.Path[len(top):]
		return strings.HasPrefix(inner, "/usr/") || strings.HasPrefix(inner, "/system/") || strings.HasPrefix(inner, "/lib/ld-")
	}
	if top == "/usr" || slices.ContainsFunc(files, isOutside) || !slices.ContainsFunc(files, isOfSystem) {
		return ""
	}
	return top
}
