package loader

import (
	abi "debug/elf"
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/reloc"
	"github.com/elfwright/elfwright/core/source"
)

// maxAttempts bounds the paths that are tried for one space. A program of a Nix or Bazel build may take some ten thousand.
const maxAttempts = 1 << 18

// Rule says why the loader looked in a place.
type Rule string

// The rules. With musl, the name of its configuration file is one too.
const (
	ByInterpreter Rule = "PT_INTERP"
	ByPath        Rule = "path in DT_NEEDED"
	ByRPath       Rule = "DT_RPATH"
	ByLibraryPath Rule = "library path"
	ByRunPath     Rule = "DT_RUNPATH"
	ByCache       Rule = "ld.so.cache"
	ByConf        Rule = "ld.so.conf"
	ByPreload     Rule = "ld.so.preload"
	ByDefault     Rule = "default path"
	// ByApplication is the directory of an Android application's own libraries.
	ByApplication Rule = "the application's directory"
	// ByMusl means that musl's loader is itself the library.
	ByMusl        Rule = "part of musl"
	AlreadyLoaded Rule = "already loaded"
	// ByConfOnly is a library that the loader will find once ldconfig has run.
	ByConfOnly Rule = "ld.so.conf, but not in ld.so.cache"
)

// Attempt is a place where a library was not found.
type Attempt struct {
	Path string
	Rule Rule
	// Of is the object whose DT_RPATH or DT_RUNPATH names the place.
	Of      *Object
	Outcome Outcome
	// Reason completes the outcome, as in "it is for AArch64, not x86-64".
	Reason string
}

// Outcome is what an attempt came to.
type Outcome uint8

const (
	// NotThere includes a file that may not be read.
	NotThere Outcome = iota
	// NotKnown is a place that we cannot look in, since it depends on something outside the root.
	NotKnown
	// Relative is a place that depends on the working directory.
	Relative
	// OtherMachine is a library that does not suit the program. Only glibc goes on searching.
	OtherMachine
	// Unloadable is a file that is no library, at which every loader gives up.
	Unloadable
)

// place is a directory to search, or the path of a file in one.
type place struct {
	path string
	rule Rule
	of   *Object
}

func (s *Space) search(need *Need) {
	switch {
	case s.Libc == Musl && isMuslItself(need.Name):
		s.try(need, place{path: s.muslLoaderPath(), rule: ByMusl})
	case strings.Contains(need.Name, "/") && s.Libc == Glibc:
		s.try(need, place{s.expand(need.Name, need.By), ByPath, need.By})
	case strings.Contains(need.Name, "/"):
		s.try(need, place{need.Name, ByPath, need.By})
	default:
		for at := range s.candidates(need) {
			if s.attempts > maxAttempts || s.try(need, at) {
				return
			}
		}
	}
}

// candidates yields the paths that the loader tries for a name, in its order.
func (s *Space) candidates(need *Need) iter.Seq[place] {
	return func(yield func(place) bool) {
		directories := s.systemPath
		if own := s.ownPlaces(need.By); len(own) > 0 {
			directories = append(own, directories...)
		}
		isDefaultBarred := s.Libc == Glibc && need.By.File.Dynamic().HasFlag(abi.DT_FLAGS_1, uint64(abi.DF_1_NODEFLIB))
		for _, directory := range directories {
			for _, file := range s.filesIn(directory, need.Name) {
				if isDefaultBarred && directory.of == nil && directory.rule != ByLibraryPath && s.isInDefaultPath(file) {
					continue
				} else if !yield(place{file, directory.rule, directory.of}) {
					return
				}
			}
		}
		// glibc prefers a variant for the processor. That is not known here, so one is taken only where there is no other.
		for _, directory := range directories {
			for _, level := range s.loader.list(directory.file("glibc-hwcaps")) {
				variant := place{directory.file("glibc-hwcaps/" + level.Name() + "/" + need.Name), directory.rule, directory.of}
				if s.Libc == Glibc && !yield(variant) {
					return
				}
			}
		}
	}
}

func (s *Space) filesIn(directory place, name string) []string {
	if directory.rule != ByCache {
		return []string{directory.file(name)}
	}
	if cached := s.loader.cachedLibraries(s.Top.File.Order)[name]; cached != nil {
		return cached
	}
	return []string{cachePath}
}

func (s *Space) isInDefaultPath(file string) bool {
	return slices.ContainsFunc(s.systemPath, func(p place) bool { return p.rule == ByDefault && strings.HasPrefix(file, p.path+"/") })
}

// ownPlaces returns the directories that the objects and the user name, for the needs of one object.
func (s *Space) ownPlaces(o *Object) (places []place) {
	var given []place
	for _, directory := range s.libraryPath {
		given = append(given, place{path: s.expand(directory, s.Top), rule: ByLibraryPath})
	}
	switch s.Libc {
	case Musl: // which inherits either tag
		for ; o != nil; o = o.Parent {
			places = slices.Concat(places, s.namedBy(o, abi.DT_RUNPATH), s.namedBy(o, abi.DT_RPATH))
		}
		return append(given, places...)
	case Bionic: // which ignores DT_RPATH
		return append(given, s.namedBy(o, abi.DT_RUNPATH)...)
	}
	for ancestor := o; ancestor != nil && !o.File.Dynamic().Has(abi.DT_RUNPATH); ancestor = ancestor.Parent {
		places = append(places, s.namedBy(ancestor, abi.DT_RPATH)...)
	}
	return slices.Concat(places, given, s.namedBy(o, abi.DT_RUNPATH))
}

// namedBy returns the directories of an object's DT_RUNPATH or DT_RPATH. The first cancels the second.
func (s *Space) namedBy(o *Object, tag abi.DynTag) (places []place) {
	dynamic, rule := o.File.Dynamic(), Rule(tag.String())
	list := dynamic.Text(tag)
	if list == "" || tag == abi.DT_RPATH && dynamic.Has(abi.DT_RUNPATH) {
		return nil
	}
	// musl drops the whole list if it has any other variable.
	if s.Libc == Musl && strings.Count(list, "$") != strings.Count(list, "$ORIGIN")+strings.Count(list, "${ORIGIN}") {
		return nil
	}
	s.attempts += strings.Count(list, ":") / 16 // a long list costs even where its first entry is a hit
	for entry := range strings.SplitSeq(list, ":") {
		if entry != "" {
			places = append(places, place{s.expand(entry, o), rule, o})
		} else if s.Libc == Glibc {
			places = append(places, place{".", rule, o})
		}
	}
	return places
}

// expand replaces the loader's variables. Those whose value is not known stay.
func (s *Space) expand(entry string, o *Object) string {
	if !strings.Contains(entry, "$") {
		return entry
	}
	for _, variable := range [][2]string{{"ORIGIN", o.origin}, {"LIB", s.libraryDirectory()}, {"PLATFORM", s.machine.platform}} {
		if name, value := variable[0], variable[1]; value != "" {
			entry = strings.ReplaceAll(entry, "${"+name+"}", value)
			entry = strings.TrimSuffix(strings.ReplaceAll(entry+"/", "$"+name+"/", value+"/"), "/")
		}
	}
	if strings.HasPrefix(entry, "//") {
		return entry[1:]
	}
	return entry
}

// isRelocatable reports whether the root is a folder that may be put anywhere, so that its lib is not the system's /lib.
func (s *Space) isRelocatable() bool {
	return usesOrigin(s.Top) && s.Libc != Bionic && !s.loader.Root.IsDir("/usr") && !s.loader.isSystem() && s.loader.packaging() != deb
}

// file returns the path of a file in the place, which is a directory.
func (p place) file(name string) string { return strings.TrimRight(p.path, "/") + "/" + name }

// systemKey is all of a space that systemPlaces depends on.
type systemKey struct {
	libc        Libc
	target      reloc.Target
	machine     machine
	interpreter *Module
	// loaderPath is set for musl, and origin for a library of Android.
	loaderPath, origin string
	isRelocatable      bool
}

func (s *Space) systemKey() systemKey {
	key := systemKey{libc: s.Libc, target: reloc.TargetOf(&s.Top.File.Header), machine: s.machine, isRelocatable: s.isRelocatable()}
	if s.Interpreter != nil && s.Interpreter.Found != nil {
		key.interpreter = s.Interpreter.Found.Module
	}
	if s.Libc == Musl {
		key.loaderPath = s.muslLoaderPath()
	} else if s.Libc == Bionic && !s.Top.File.IsProgram() {
		key.origin = s.Top.origin
	}
	return key
}

func (s *Space) systemPlaces() (places []place) {
	add := func(directories []string, rule Rule) {
		for _, directory := range directories {
			places = append(places, place{path: directory, rule: rule})
		}
	}
	switch {
	case s.isRelocatable():
	case s.Libc == Musl:
		add(s.muslDirectories())
	case s.Libc == Bionic:
		if !s.Top.File.IsProgram() && s.Top.origin != "" {
			add([]string{s.Top.origin}, ByApplication)
		}
		add(s.bionicDirectories(), ByDefault)
	case s.loader.cachedLibraries(s.Top.File.Order) == nil:
		add(s.loader.configuredDirectories(), ByConf)
		add(s.glibcDirectories(), ByDefault)
	default:
		// The loader reads only the cache, which ldconfig makes from ld.so.conf.
		add([]string{cachePath}, ByCache)
		add(s.glibcDirectories(), ByDefault)
		add(s.loader.configuredDirectories(), ByConfOnly)
	}
	return places
}

// try looks at one path, and reports whether that ends the search.
func (s *Space) try(need *Need, at place) bool {
	s.attempts++
	m, outcome, reason := s.examine(at)
	if m != nil {
		s.accept(need, m, at)
		return true
	}
	// A library may well be missing from a directory that the loader does not search.
	isRepeat := at.of == nil && slices.ContainsFunc(need.Tried, func(a Attempt) bool { return a.Path == at.path })
	if !isRepeat && (at.rule != ByConfOnly || outcome != NotThere) {
		need.Tried = append(need.Tried, Attempt{at.path, at.rule, at.of, outcome, reason})
	}
	return outcome == Unloadable && at.rule != ByConfOnly || outcome == OtherMachine && (s.Libc == Musl || s.Libc == Bionic)
}

// examine returns the module at a place if it can be loaded, and otherwise the reason.
func (s *Space) examine(at place) (*Module, Outcome, string) {
	switch {
	case at.path == cachePath:
		return nil, NotThere, "it is not listed"
	case strings.Contains(at.path, "$ORIGIN/") || strings.Contains(at.path, "${ORIGIN}"):
		return nil, NotKnown, "$ORIGIN is outside the root"
	case strings.Contains(at.path, "$PLATFORM/") || strings.Contains(at.path, "${PLATFORM}"):
		return nil, NotKnown, "$PLATFORM depends on the processor"
	case !path.IsAbs(at.path):
		return nil, Relative, "it depends on the working directory"
	}
	m, err := s.loader.Open(at.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, NotThere, "no such file"
	case errors.Is(err, fs.ErrPermission):
		return nil, NotKnown, "it may not be read"
	case err != nil:
		if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
			err = wrapped.Err
		}
		return nil, Unloadable, err.Error()
	case !s.accepts(m):
		return nil, OtherMachine, mismatch(&m.File.Header, &s.Top.File.Header)
	}
	if reason := s.refusal(m); reason != "" && at.rule != ByInterpreter && !s.holds(m) {
		return nil, Unloadable, reason
	}
	return m, 0, ""
}

func (s *Space) accepts(m *Module) bool { return mismatch(&m.File.Header, &s.Top.File.Header) == "" }

// refusal says why an ELF file for the right machine cannot be loaded as a library, or returns "".
func (s *Space) refusal(m *Module) string {
	f := m.File
	isCut := func(segment elf.Segment) bool {
		return segment.Type == abi.PT_LOAD && segment.FileSize > 0 && !source.Holds(f.Source, segment.Offset, segment.FileSize)
	}
	switch {
	case f.Type != abi.ET_DYN:
		return "it is not a shared library: its type is " + f.TypeName()
	case s.Libc == Glibc && f.Dynamic().HasFlag(abi.DT_FLAGS_1, uint64(abi.DF_1_PIE)):
		return "it is a position-independent executable, which glibc does not load as a library"
	case slices.ContainsFunc(f.Segments, isCut):
		return "it is truncated: a loadable segment runs past its end"
	case len(f.Dynamic().Entries) == 0:
		return "it has no dynamic table; it may be a separate debug file"
	}
	return ""
}
