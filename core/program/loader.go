package program

import (
	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/loader"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/work"
)

type loaderKey struct{ root *rootfs.FS }

// Loader returns the loader for the bundle's files in a root, which is nil for what was given: see Root.
// A package is taken to be installed in the root.
func (b *Bundle) Loader(root *rootfs.FS) *loader.Loader {
	return keepIn(&b.shared, loaderKey{root}, func() *loader.Loader {
		if root == nil {
			root, _ = b.Root(0) // which cannot fail
		} else if b.IsPackage() {
			root = root.With(b.Files)
		}
		return loader.New(root, b.Env.Budget)
	})
}

// NamedRoot is Root, but returns nil if the request names none.
func (b *Bundle) NamedRoot(number InputNumber) (*rootfs.FS, error) {
	if number == 0 {
		return nil, nil
	}
	return b.Root(number)
}

// ELFFiles returns the members of an archive or, if one was chosen or there is no archive, the one file.
func (b *Bundle) ELFFiles() []archive.Member {
	if b.single == nil {
		return b.Members
	}
	for _, m := range b.Members {
		if b.single.Name == b.Name+"("+m.Name+")" {
			return []archive.Member{m}
		}
	}
	return []archive.Member{{Source: b.single.ELF.Source}}
}

// Module returns one of ELFFiles as the bundle's loader sees it, and the name under which to load it.
func (b *Bundle) Module(l *loader.Loader, m archive.Member) (*loader.Module, string, error) {
	if m.Name == "" {
		return l.Locate(b.Name, m.Source)
	}
	// Of two members at one path, the root holds only the later.
	if module, err := l.Open(m.Path); err == nil && module.File.Source.Size() == m.Source.Size() {
		return module, m.Path, nil
	}
	module, err := l.Outside(m.Source)
	return module, m.Name, err
}

// IsMapped is elf.File.IsMapped for one of ELFFiles. It takes the section headers to tell a separate debug file.
func (b *Bundle) IsMapped(m archive.Member) bool {
	if b.single != nil {
		return b.single.ELF.IsMapped()
	}
	f, err := elf.Open(m.Source, work.Env{Meter: new(work.Meter)})
	return err == nil && f.IsMapped()
}

// IsStaticLibrary reports whether the input is an ar archive of ELF files.
func (b *Bundle) IsStaticLibrary() bool {
	return b.IsPackage() && b.Members[0].IsInAr && b.Members[len(b.Members)-1].IsInAr
}

// OpenBeside opens a further ELF file with the bundle's surroundings, and lets it share what depends only on the machine.
func (b *Bundle) OpenBeside(in Input, env work.Env) (*Program, error) {
	spare, _ := b.released.Get().(*elf.File)
	file, err := openELF(in.Source, env, spare)
	if err != nil {
		return nil, err
	}
	return &Program{Name: in.Name, ELF: file, Env: env, Surroundings: b.around, shared: &b.shared}, nil
}
