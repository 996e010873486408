package loader

import (
	abi "debug/elf"
	"path"
	"slices"
	"strings"
)

// maxNeeds bounds the libraries that the objects of one space name. Chromium's name about 500.
const maxNeeds = 1 << 15

// Space is a program, or a library, with all that the loader would load for it.
type Space struct {
	Libc Libc
	// Top is the file that was asked about.
	Top *Object
	// Objects is in the order in which symbols are looked up: breadth first from Top.
	Objects []*Object
	// Interpreter is nil for a library and for a static program.
	Interpreter *Need
	// IsCutShort means that loading stopped at maxNeeds.
	IsCutShort bool

	loader      *Loader
	machine     machine
	libraryPath []string
	// systemPath is searched after the paths that the objects and the user give.
	systemPath []place
	byName     map[string]*Object
	byModule   map[*Module]*Object
	// absent holds the needs that were not met.
	absent   []*Need
	attempts int
}

// Object is a module in a space.
type Object struct {
	*Module
	// Path is the one by which it was found. For a Top outside the root it is the input's name.
	Path string
	// Parent is the object whose need loaded it.
	Parent *Object
	Needs  []*Need

	// origin is what $ORIGIN stands for, or "" if that is outside the root.
	origin    string
	isInScope bool
}

// Need is one DT_NEEDED, DT_FILTER or DT_AUXILIARY, or the interpreter, and what became of it.
type Need struct {
	Name string
	By   *Object
	// Found is nil if the need was not met. Absence then says what that means.
	Found *Object
	// RuleOf is the object whose DT_RPATH or DT_RUNPATH the rule is.
	Rule   Rule
	RuleOf *Object
	// IsFirst means that this need loaded Found. Later ones get the same object.
	IsFirst bool
	// Tried lists the places that were searched in vain.
	Tried []Attempt
	Absence

	tag abi.DynTag
}

// Options are what the user adds to the files.
type Options struct {
	// LibraryPath stands for LD_LIBRARY_PATH. Its directories are in the root.
	LibraryPath []string
}

// Load resolves the libraries of a module, whose path in the root, or name outside it, is given.
func (l *Loader) Load(top *Module, name string, options Options) *Space {
	s := &Space{
		Libc: l.libcFor(top), Top: &Object{Module: top, Path: name}, loader: l, machine: machineOf(&top.File.Header),
		libraryPath: options.LibraryPath, byName: map[string]*Object{}, byModule: map[*Module]*Object{},
	}
	// The kernel tells the loader a program's real path. A library is known by the path that opened it.
	if top.RealPath != "" && (top.File.IsProgram() || s.Libc == Bionic) {
		s.Top.origin = path.Dir(top.RealPath)
	} else if top.RealPath != "" {
		s.Top.origin = directoryOf(name)
	}
	s.register(s.Top)
	s.addToScope(s.Top)
	s.loadInterpreter()
	s.systemPath = remember(l, s.systemKey(), s.systemPlaces)
	s.loadNeeds()
	s.putFilteesFirst()
	for _, need := range s.absent {
		need.Absence = s.explain(need)
	}
	return s
}

// libcFor lets the root decide for a file that needs no C library.
func (l *Loader) libcFor(m *Module) Libc {
	if libc := LibcOf(m.File); libc != "" {
		return libc
	}
	has := func(part string) bool {
		return slices.ContainsFunc(l.installedLoaders(), func(name string) bool { return strings.Contains(name, part) })
	}
	switch {
	case has("/linker") || l.packaging() == apk:
		return Bionic
	case has("/ld-musl-") && !has("/ld-linux"):
		return Musl
	}
	return Glibc
}

// directoryOf is path.Dir without the cleaning, which would take ".." back through a link.
func directoryOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 1)] }

func (s *Space) register(o *Object) {
	s.byModule[o.Module] = o
	// musl knows a library only by the name that it was asked for.
	if s.Libc != Musl && o.SOName != "" && s.byName[o.SOName] == nil {
		s.byName[o.SOName] = o
	}
}

func (s *Space) addToScope(o *Object) {
	if !o.isInScope {
		o.isInScope, s.Objects = true, append(s.Objects, o)
	}
}

// loadInterpreter leaves the loader out of the scope, which it joins where a library first needs it.
func (s *Space) loadInterpreter() {
	name := s.Top.File.Interpreter()
	if name == "" || !s.Top.File.IsProgram() {
		return
	}
	s.Interpreter = &Need{Name: name, By: s.Top}
	if s.try(s.Interpreter, place{path: name, rule: ByInterpreter}); s.Interpreter.Found == nil {
		s.absent = append(s.absent, s.Interpreter)
	} else {
		s.byName[name] = s.Interpreter.Found
	}
}

func (s *Space) loadNeeds() {
	const usualNeeds = 8
	count := 0
	for next := 0; next < len(s.Objects); next++ { //nolint:intrange // the list grows
		o := s.Objects[next]
		dynamic := o.File.Dynamic()
		if o.Needs = make([]*Need, 0, usualNeeds); o == s.Top {
			s.preload()
		}
		for _, entry := range dynamic.Entries {
			isFilter := entry.Tag == abi.DT_FILTER || entry.Tag == abi.DT_AUXILIARY
			if entry.Tag != abi.DT_NEEDED && (!isFilter || s.Libc != Glibc) {
				continue
			}
			if count++; count > maxNeeds || s.attempts > maxAttempts {
				s.IsCutShort = true
				return
			}
			name, _ := dynamic.String(entry.Value)
			o.Needs = append(o.Needs, s.meet(&Need{Name: name, By: o, tag: entry.Tag}))
		}
	}
}

// preload loads what /etc/ld.so.preload lists into a program, before its own libraries. glibc goes on without one that it cannot load.
func (s *Space) preload() {
	if s.Libc != Glibc || s.Interpreter == nil {
		return
	}
	for _, name := range s.loader.preloadedLibraries() {
		need := &Need{Name: name, By: s.Top, tag: abi.DT_NEEDED}
		if s.attempts > maxAttempts {
			return
		} else if s.search(need); need.IsFirst {
			need.Rule, need.RuleOf, s.byName[name], s.Top.Needs = ByPreload, nil, need.Found, append(s.Top.Needs, need)
			s.addToScope(need.Found)
		}
	}
}

func (s *Space) meet(need *Need) *Need {
	if loaded := s.byName[need.Name]; loaded != nil {
		need.Found, need.Rule = loaded, AlreadyLoaded
	} else {
		s.search(need)
	}
	if need.Found != nil {
		s.byName[need.Name] = need.Found
		s.addToScope(need.Found)
	} else {
		s.absent = append(s.absent, need)
	}
	return need
}

// putFilteesFirst lets the library that DT_FILTER or DT_AUXILIARY names answer before the one that names it.
func (s *Space) putFilteesFirst() {
	for _, o := range slices.Clone(s.Objects) {
		for _, need := range o.Needs {
			if need.tag == abi.DT_NEEDED || need.Found == nil {
				continue
			}
			if filter, filtee := slices.Index(s.Objects, o), slices.Index(s.Objects, need.Found); filtee > filter {
				s.Objects = slices.Insert(slices.Delete(s.Objects, filtee, filtee+1), filter, need.Found)
			}
		}
	}
}

// accept meets a need with a module. A file that is found under a second name is loaded only once.
func (s *Space) accept(need *Need, m *Module, at place) {
	if need.Found, need.Rule, need.RuleOf = s.byModule[m], at.rule, at.of; need.Found != nil {
		return
	}
	need.Found, need.IsFirst = &Object{Module: m, Path: at.path, Parent: need.By, origin: directoryOf(at.path)}, true
	if s.Libc == Bionic {
		need.Found.origin = path.Dir(m.RealPath)
	}
	s.register(need.Found)
}

// holds reports whether a module is in the space.
func (s *Space) holds(m *Module) bool { return s.byModule[m] != nil }

// Loaded returns the object that goes by a name, or nil.
func (s *Space) Loaded(name string) *Object { return s.byName[name] }
