package loader

import (
	"bytes"
	abi "debug/elf"
	"fmt"
	"path"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
)

const (
	// glibcSpareTLS is the static TLS that glibc keeps for all the libraries that dlopen loads (dl_tls_static_surplus).
	glibcSpareTLS = 1664
	// glibcTLSAlignment is that of the static block, to which its size is rounded up.
	glibcTLSAlignment = 64
)

// checkStaticTLS asks whether dlopen can load Top, or the plug-ins that Top names.
func (f *faults) checkStaticTLS() {
	top := f.space.Top
	if top.File.IsProgram() {
		for _, plugIn := range f.plugIns() {
			scope := f.space.loader.Load(plugIn.Module, plugIn.Path, Options{f.space.libraryPath}).Scope()
			if _, detail := scope.staticTLSShortfall(f.space); detail != "" {
				f.add(StaticTLSOfPlugIn, top, path.Base(plugIn.Path), "the program names it and calls dlopen, but %s", detail)
			}
		}
		return
	}
	// A library that replaces malloc, as the sanitizers' do, works only if it is there from the start.
	if f.Lookup(nil, &Import{Name: "malloc", Use: Called, hash: elf.GNUHash("malloc")}).Object == top {
		return
	}
	if largest, detail := f.staticTLSShortfall(nil); largest == top && !hasABINumber(top.SOName) {
		f.add(StaticTLSOfPlugIn, top, "PT_TLS", "%s", detail)
	} else if detail != "" {
		f.add(StaticTLSOfLibrary, top, "PT_TLS", "%s", detail)
	}
}

// staticTLSShortfall says why dlopen cannot give the objects their static TLS, and which needs most.
// It leaves out those that the host, which may be nil, has loaded at its start.
func (s *Scope) staticTLSShortfall(host *Space) (largest *Object, detail string) {
	var total, most, alignment uint64
	for _, o := range s.usersOfStaticTLS() {
		segment := o.File.Segment(abi.PT_TLS)
		if segment == nil || IsPartOfGlibc(o.SOName) || o.SOName == "libc.so" || host != nil && host.holds(o.Module) {
			continue
		}
		if total, alignment = total+segment.MemorySize, max(alignment, segment.Align); segment.MemorySize > most {
			largest, most = o, segment.MemorySize
		}
	}
	if largest == nil {
		return nil, ""
	}
	detail = fmt.Sprintf("%s has %d bytes of initial-exec TLS", largest.Path, most)
	switch {
	case s.space.Libc != Glibc:
		return largest, fmt.Sprintf("%s, but %s's dlopen cannot provide any", detail, s.space.Libc)
	case total >= glibcSpareTLS+glibcTLSAlignment && total > most:
		return largest, fmt.Sprintf("%s, and the libraries need %d in total; glibc has about %d to spare", detail, total, glibcSpareTLS)
	case total >= glibcSpareTLS+glibcTLSAlignment:
		return largest, fmt.Sprintf("%s; glibc has about %d to spare", detail, glibcSpareTLS)
	case alignment > glibcTLSAlignment:
		return largest, fmt.Sprintf("%s, which must be aligned to %d; glibc's is aligned to %d", detail, alignment, glibcTLSAlignment)
	}
	return nil, ""
}

// usersOfStaticTLS returns the objects whose TLS is reached by initial exec, by their own code or another's.
func (s *Scope) usersOfStaticTLS() (users []*Object) {
	add := func(o *Object) {
		if o != nil && !slices.Contains(users, o) {
			users = append(users, o)
		}
	}
	for _, o := range s.space.Objects {
		imports := o.imported()
		if imports.hasStaticTLS {
			add(o)
		}
		for _, i := range imports.staticTLS {
			add(s.Lookup(o, &imports.list[i]).Object)
		}
	}
	return users
}

// plugIns returns the libraries that a program probably opens: it calls dlopen,
// one of its strings is the library's name, and its own search path leads there.
func (f *faults) plugIns() (found []*Object) {
	s, top := f.space, f.space.Top
	if !slices.ContainsFunc(top.Imports(), func(i Import) bool { return i.Name == "dlopen" }) {
		return nil
	}
	for _, directory := range slices.Concat(s.namedBy(top, abi.DT_RUNPATH), s.namedBy(top, abi.DT_RPATH)) {
		for _, entry := range s.loader.list(directory.path) {
			if !isNamedLikePlugIn(entry.Name()) || s.isInDefaultPath(directory.path+"/") {
				continue
			}
			file := directory.file(entry.Name())
			if m, _, _ := s.examine(place{path: file}); m != nil && !s.holds(m) && m.mayLackStaticTLS(s.Libc) &&
				top.hasString(entry.Name()) {
				found = append(found, &Object{Module: m, Path: file})
			}
		}
	}
	return found
}

func isNamedLikePlugIn(name string) bool { return name == stemOf(name)+".so" }

// mayLackStaticTLS is a quick test by the headers, which spares reading a program's strings for nearly every library.
func (m *Module) mayLackStaticTLS(libc Libc) bool {
	segment := m.File.Segment(abi.PT_TLS)
	return segment != nil && (libc != Glibc || segment.MemorySize > glibcSpareTLS) && m.imported().hasStaticTLS
}

func (m *Module) hasString(text string) bool {
	return slices.ContainsFunc(m.File.Loaded(), func(s *elf.Section) bool {
		return s.Flags&abi.SHF_WRITE == 0 && bytes.Contains(s.Bytes(), []byte(text+"\x00"))
	})
}
