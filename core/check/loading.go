package check

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/archive"
	"github.com/elfwright/elfwright/core/check/internal/loadrules"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/loader"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
)

// LoadFamily is the family of rules that need a root.
const LoadFamily = loadrules.Family

// LoadRule returns the rule for a kind of fault.
func LoadRule(kind loader.Kind) *finding.Rule { return loadrules.Of(kind) }

// Loading runs the rules of LoadFamily for the files of a Survey.
type Loading struct {
	// Root is nil if the user named none. Each package is then its own, and other files have none.
	Root        *rootfs.FS
	LibraryPath []string
	// IsChosen means that the family is among those to report, and IsAsked that the user asked for it, by its name or with a root.
	IsChosen, IsAsked bool
	// NotesMembers asks for hazard/not-pic.
	NotesMembers bool

	// Host is the bundle of the request, whose loader serves all the files that are in no package.
	Host *program.Bundle

	// hasLinked means that a linked file has been met, after which no object need be judged for a shared library.
	hasLinked atomic.Bool
}

// loaded is what loading one file came to. Which of its faults count depends on the other files.
type loaded struct {
	top     *loader.Module
	modules []*loader.Module
	faults  []loader.Fault
	// isLinked is true of all but objects, also where nothing was loaded for lack of a root.
	isLinked, isMember bool
	linkability        Linkability
}

// locate returns an input's path in the root, or "".
func (l *Loading) locate(name string) string {
	if l.Root == nil || l.Root.Locate == nil {
		return ""
	}
	inRoot, _ := l.Root.Locate(name)
	return inRoot
}

// open takes a file from the loader, which may have it already as the library of another.
func (l *Loading) open(c *candidate) (source.Source, error) {
	if c.inRoot != "" {
		if m, err := l.Host.Loader(l.Root).Open(c.inRoot); err == nil {
			return m.File.Source, nil
		}
	}
	return c.holder.Source(c.inHolder)
}

func (l *Loading) loadFile(b *program.Bundle, c *candidate, p *program.Program) {
	if !p.ELF.IsObject() {
		l.hasLinked.Store(true)
	} else if l.mayWantShared() {
		c.loaded.linkability = linkability(p, func(string) bool { return false })
	}
	if c.loaded.isLinked = !p.ELF.IsObject(); l.Root == nil || !p.ELF.IsMapped() {
		return
	}
	ld := b.Loader(l.Root)
	if m, err := ld.Open(c.inRoot); err == nil {
		l.load(ld, m, c.inRoot, &c.File)
	} else if m, name, err := ld.Locate(c.Path, p.ELF.Source); err == nil {
		l.load(ld, m, name, &c.File)
	}
}

func (l *Loading) load(ld *loader.Loader, m *loader.Module, name string, file *File) {
	if len(m.File.Dynamic().Entries) == 0 && m.File.Interpreter() == "" {
		file.Findings.Examined(LoadFamily, "a static file, which needs nothing")
		return
	}
	space := ld.Load(m, name, loader.Options{LibraryPath: ld.LibraryPath(l.LibraryPath)})
	file.loaded.top, file.loaded.faults = m, space.Scope().Faults()
	symbols := 0
	for _, o := range space.Objects {
		file.loaded.modules, symbols = append(file.loaded.modules, o.Module), symbols+len(o.Imports())
	}
	file.Findings.Examined(LoadFamily, fmt.Sprintf("%s and %s in %s, as %s loads them",
		finding.Count(len(space.Objects), "file"), finding.Count(symbols, "symbol"), ld.Root.Name, space.Libc))
}

// objectJudge returns a function that asks whether an open file of a bundle can go into a shared library, if that is wanted.
func (l *Loading) objectJudge(b *program.Bundle) func(*program.Program, *File) {
	isWanted, isHidden := l.mayWantShared() || l.NotesMembers && b.IsStaticLibrary(), hiddenIn(b)
	return func(p *program.Program, file *File) {
		if isWanted && p != nil && p.ELF.IsObject() {
			file.loaded.linkability = linkability(p, isHidden)
		}
	}
}

func (l *Loading) loadBundle(b *program.Bundle, members []archive.Member, files []*File) {
	hasRoot := l.hasRootFor(b)
	b.Env.Each("loading", len(members), func(_, i int) {
		loaded := &files[i].loaded
		loaded.linkability.IsObject = isObject(members[i])
		loaded.isLinked, loaded.isMember = !loaded.linkability.IsObject, members[i].IsInAr
		if !hasRoot || !loaded.isLinked || !b.IsMapped(members[i]) {
			return
		}
		ld := b.Loader(l.Root)
		if m, name, err := b.Module(ld, members[i]); err == nil {
			l.load(ld, m, name, files[i])
		}
	})
	if attributeFaults(files); b == l.Host {
		l.reportObstacles(files)
	}
}

func (l *Loading) mayWantShared() bool { return l.IsAsked && !l.hasLinked.Load() }

func (l *Loading) hasRootFor(b *program.Bundle) bool {
	switch {
	case !l.IsChosen:
		return false
	case l.Root != nil || l.IsAsked && (b == l.Host || b.IsPackage()):
		return true
	}
	// An archive that only wraps one file, as an attachment does, says nothing about what is missing.
	return b.IsPackage() && !b.IsStaticLibrary() && (len(b.Members) > 1 || b.Loader(nil).IsPackage())
}

// conclude ends a survey of several inputs. plain holds the files that are in no package.
func (l *Loading) conclude(plain, all []*File) {
	attributeFaults(plain)
	l.reportObstacles(all)
}

// reportObstacles takes it that a shared library is wanted if the family was asked for, and there is nothing but objects.
func (l *Loading) reportObstacles(files []*File) {
	isSharedWanted := l.IsAsked && !slices.ContainsFunc(files, func(f *File) bool { return f.loaded.isLinked })
	for _, file := range files {
		file.reportLinkability(isSharedWanted)
	}
}

// faultKey is a fault apart from the space in which it was found.
type faultKey struct {
	module  *loader.Module
	subject string
}

// tally is what the spaces of some files show together.
type tally struct {
	// spaces counts those that hold a module, and spacesWithFault those in which it has a fault.
	spaces          map[*loader.Module]int
	spacesWithFault map[faultKey]int
	// isLinked marks the libraries that a program needs, and isChecked the files that are checked themselves.
	isLinked, isChecked map[*loader.Module]bool
	// isError marks the faults that are errors in any space, and isOwnError those that are with the module as its top.
	isError, isOwnError map[faultKey]bool
}

func keyOf(fault loader.Fault) faultKey { return faultKey{fault.Object.Module, fault.Subject} }

func (t *tally) add(l *loaded) {
	t.isChecked[l.top] = true
	for _, m := range l.modules {
		t.spaces[m]++
		t.isLinked[m] = t.isLinked[m] || m != l.top && l.top.File.IsProgram()
	}
	seen := map[faultKey]bool{}
	for _, fault := range l.faults {
		key := keyOf(fault)
		if !seen[key] {
			seen[key] = true
			t.spacesWithFault[key]++
		}
		if loadrules.Of(fault.Kind).Severity == finding.Error {
			t.isError[key], t.isOwnError[key] = true, t.isOwnError[key] || fault.Object.Parent == nil
		}
	}
}

// isExcused reports whether a library has a fault only when it is loaded alone: another of the files provides what it lacks.
func (t *tally) isExcused(fault loader.Fault) bool {
	if fault.Kind == loader.StaticTLSOfPlugIn || fault.Kind == loader.StaticTLSOfLibrary {
		return t.isLinked[fault.Object.Module]
	}
	return t.spacesWithFault[keyOf(fault)] < t.spaces[fault.Object.Module]
}

// counts reports whether a fault is to be reported at the top of the space in which it was found.
func (t *tally) counts(fault loader.Fault) bool {
	key, severity := keyOf(fault), loadrules.Of(fault.Kind).Severity
	switch isOwn := fault.Object.Parent == nil; {
	case isOwn:
		return !t.isExcused(fault) && (severity == finding.Error || !t.isError[key])
	case severity == finding.Error:
		return !t.isOwnError[key] || t.isExcused(fault)
	}
	return severity != finding.Note && !t.isChecked[key.module]
}

// attributeFaults reports each fault at the file that has it, and not again at every file that needs that one.
func attributeFaults(files []*File) {
	t := tally{
		spaces: map[*loader.Module]int{}, spacesWithFault: map[faultKey]int{},
		isLinked: map[*loader.Module]bool{}, isChecked: map[*loader.Module]bool{},
		isError: map[faultKey]bool{}, isOwnError: map[faultKey]bool{},
	}
	for _, file := range files {
		t.add(&file.loaded)
	}
	for _, file := range files {
		for _, fault := range file.loaded.faults {
			if t.counts(fault) {
				loadrules.Report(&file.Findings, fault)
			}
		}
		file.loaded.top, file.loaded.modules, file.loaded.faults = nil, nil, nil
	}
}
