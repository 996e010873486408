// Package loader does what a dynamic loader does, without running anything: it finds a program's
// libraries in a root, and binds their symbols. It follows the loaders of glibc, musl and bionic.
//
// A Module is a file, read once however many programs need it. A Space is one program's
// address space, in which each module is an Object with the path by which it was found.
package loader

import (
	"sync"

	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
)

// Loader loads files from one root. It is safe for use by several threads.
type Loader struct {
	Root *rootfs.FS

	budget *work.Budget
	// known holds everything that has been read from the root, each kind under a key of its own type.
	known sync.Map
}

// New returns a loader that has read nothing yet.
func New(root *rootfs.FS, budget *work.Budget) *Loader { return &Loader{Root: root, budget: budget} }

// remember builds a value at most once for a key.
func remember[K comparable, T any](l *Loader, key K, build func() T) T {
	slot, ok := l.known.Load(key)
	if !ok {
		slot, _ = l.known.LoadOrStore(key, new(work.Lazy[T]))
	}
	return *slot.(*work.Lazy[T]).Get(func() *T { return new(build()) })
}

// A pathKey is a path as it was asked for, and a moduleKey one without links.
type (
	pathKey   string
	moduleKey string
)

type openedModule struct {
	module *Module
	err    error
}

// Open returns the module at a path in the root.
func (l *Loader) Open(path string) (*Module, error) {
	opened := remember(l, pathKey(path), func() openedModule { return l.resolveAndOpen(path) })
	return opened.module, opened.err
}

func (l *Loader) resolveAndOpen(path string) openedModule {
	resolved, err := l.Root.Resolve(path)
	if err != nil {
		return openedModule{nil, err}
	}
	return remember(l, moduleKey(resolved), func() (opened openedModule) {
		var src source.Source
		if src, opened.err = l.Root.Source(resolved); opened.err == nil {
			opened.module, opened.err = l.read(src, resolved)
		}
		return opened
	})
}

// Outside returns the module of a file that is not in the root.
func (l *Loader) Outside(src source.Source) (*Module, error) { return l.read(src, "") }

func (l *Loader) relocationTypes(target reloc.Target) *reloc.Machine {
	return remember(l, target, func() *reloc.Machine { return reloc.NewMachine(target) })
}
