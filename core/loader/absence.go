package loader

import (
	abi "debug/elf"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Absence says what it means that a library was not found.
type Absence struct {
	// Kind is "" if it means nothing, as for DT_AUXILIARY.
	Kind Kind
	// Reason gives the likely cause.
	Reason string
}

// packaging is the kind of package that a root is, as far as that changes what it must hold.
type packaging uint8

const (
	folder packaging = iota
	// deb may rely on any other package.
	deb
	wheel
	// apk may rely only on Android's public libraries.
	apk
)

type packagingKey struct{}

func (l *Loader) packaging() packaging {
	return remember(l, packagingKey{}, func() packaging {
		for _, entry := range l.list("/") {
			switch name := entry.Name(); {
			case name == "debian-binary":
				return deb
			case name == "AndroidManifest.xml":
				return apk
			case strings.HasSuffix(name, ".dist-info"):
				return wheel
			}
		}
		return folder
	})
}

// explain decides whether a need that was not met is a fault, and looks for the cause.
func (s *Space) explain(need *Need) Absence {
	first := func(outcome Outcome) *Attempt {
		if at := slices.IndexFunc(need.Tried, func(a Attempt) bool { return a.Outcome == outcome }); at >= 0 {
			return &need.Tried[at]
		}
		return nil
	}
	isSystem := s.loader.isSystem()
	switch unloadable, foreign, unknown := first(Unloadable), first(OtherMachine), first(NotKnown); {
	case need.tag == abi.DT_AUXILIARY:
		return Absence{Reason: "it is optional (DT_AUXILIARY)"}
	case s.Libc == Other:
		return Absence{UncheckedLibrary, "Elfwright does not model this system's loader"}
	case unknown != nil:
		return Absence{UncheckedLibrary, fmt.Sprintf("it may be at %s, but %s", unknown.Path, unknown.Reason)}
	case unloadable != nil:
		return Absence{UnloadableLibrary, fmt.Sprintf("the search ends at %s: %s", unloadable.Path, unloadable.Reason)}
	case foreign != nil && (isSystem || foreign.Of != nil || !s.isOfSystem(need)):
		return Absence{WrongMachine, fmt.Sprintf("%s cannot be used: %s", foreign.Path, foreign.Reason)}
	case need == s.Interpreter && (isSystem || !path.IsAbs(need.Name)):
		return Absence{MissingInterpreter, "starting the program fails with \"No such file or directory\""}
	case !isSystem && s.isOfSystem(need):
		return Absence{UncheckedLibrary, "it is a system library, and is not in " + s.loader.Root.Name}
	}
	return s.explainByNeighbours(need, first(Relative))
}

const lostLinks = "; a browser does not list symbolic links, so drop a tar file instead"

func (s *Space) explainByNeighbours(need *Need, relative *Attempt) Absence {
	if holder, file := s.inUninheritedPath(need); holder != nil {
		return Absence{NotInherited,
			fmt.Sprintf("it is at %s, in the DT_RUNPATH of %s, which applies only to that file's direct dependencies", file, holder.Path)}
	}
	namesake, relation := s.nearby(need)
	switch {
	case namesake != "" && slices.ContainsFunc(need.Tried, func(a Attempt) bool { return a.leadsFromSomeDirectoryTo(namesake) }):
		const where = "it is at %s, which a relative search path finds only from a particular working directory"
		return Absence{UncheckedLibrary, fmt.Sprintf(where, namesake)}
	case namesake != "" && s.hasUnknownHost():
		return Absence{LeftToHost, fmt.Sprintf("it is at %s, which no search path names", namesake)}
	case namesake != "" && s.loader.packaging() == deb && hasABINumber(need.Name):
		return Absence{UncheckedLibrary, fmt.Sprintf("it is at %s, which the system's ld.so.conf may name", namesake)}
	case namesake != "":
		return Absence{MissingLibrary, fmt.Sprintf("there is %s, but no search path names its directory", namesake)}
	case s.loader.lacksLinks() && hasABINumber(need.Name) && strings.HasPrefix(path.Base(relation), need.Name+"."):
		return Absence{UncheckedLibrary, "it is probably a link to " + relation + lostLinks}
	case !s.loader.isSystem() && !s.mustBeShipped(need, relation):
		return Absence{UncheckedLibrary, "it is not in " + s.loader.Root.Name + ", and may come with the system"}
	case relation != "" && s.loader.lacksLinks():
		return Absence{MissingLibrary, "there is only " + relation + lostLinks}
	case relation != "":
		return Absence{MissingLibrary, fmt.Sprintf("there is only %s", relation)}
	case relative != nil:
		return Absence{MissingLibrary,
			fmt.Sprintf("%s is relative, so it is found only from a particular working directory", relative.Path)}
	}
	return Absence{MissingLibrary, "it is in none of the places that are searched"}
}

func (a *Attempt) leadsFromSomeDirectoryTo(file string) bool {
	return a.Outcome == Relative && strings.HasSuffix(file, path.Clean("/"+a.Path))
}

// hasUnknownHost reports whether Top is a library whose program may have loaded things first, or have a DT_RPATH.
// Python and Android, which load the libraries of a wheel and of an APK, do neither.
func (s *Space) hasUnknownHost() bool {
	isExtension := s.loader.packaging() == wheel && !strings.HasPrefix(path.Base(s.Top.Path), "lib")
	return !s.Top.File.IsProgram() && !isExtension && s.loader.packaging() != apk
}

// isOfSystem reports whether a need is one that no package is expected to meet.
func (s *Space) isOfSystem(need *Need) bool {
	switch {
	case need == s.Interpreter || IsPartOfGlibc(need.Name):
		return true
	case s.Libc == Bionic:
		return isListed(androidLibraries, need.Name)
	}
	return s.Libc == Musl && isMuslItself(need.Name)
}

// mustBeShipped reports whether there is reason to think that a library belongs in the package that the root is.
func (s *Space) mustBeShipped(need *Need, relation string) bool {
	isBesideItsUser := slices.ContainsFunc(need.Tried, func(a Attempt) bool {
		return a.Of != nil && a.Rule != ByPath && s.loader.Root.IsDir(directoryOf(a.Path)) && usesOrigin(a.Of)
	})
	switch kind := s.loader.packaging(); {
	case kind == apk || isVendored(need.Name):
		return true
	case kind == deb || isListed(systemLibraries, need.Name):
		return false
	}
	return isBesideItsUser && (relation != "" || !hasABINumber(need.Name))
}

func usesOrigin(o *Object) bool {
	dynamic := o.File.Dynamic()
	return strings.Contains(dynamic.Text(abi.DT_RUNPATH)+dynamic.Text(abi.DT_RPATH), "ORIGIN")
}

// inUninheritedPath looks for a library in the DT_RUNPATH of the objects above the one that needs it.
func (s *Space) inUninheritedPath(need *Need) (*Object, string) {
	for o := need.By.Parent; o != nil && s.attempts <= maxAttempts; o = o.Parent {
		for _, directory := range s.namedBy(o, abi.DT_RUNPATH) {
			s.attempts++
			file := directory.file(need.Name)
			if m, _, _ := s.examine(place{path: file}); m != nil {
				return o, file
			}
		}
	}
	return nil, ""
}

// nearby returns a usable file of the needed name that the search missed, and a file that differs only in its version.
func (s *Space) nearby(need *Need) (namesake, relation string) {
	base := path.Base(need.Name)
	top, depth := "/", maxPackageDepth
	if s.loader.isSystem() {
		// A program's own libraries lie in or beside its directory. /usr and / have too much beside them.
		if top, depth = path.Clean(need.By.origin), 3; strings.Count(top, "/") > 2 {
			top = path.Dir(top)
		}
	}
	for _, file := range s.loader.librariesUnder(top, depth)[stemOf(base)] {
		if m, _, _ := s.examine(place{path: file}); m != nil && path.Base(file) == base {
			return file, ""
		}
	}
	for _, attempt := range need.Tried[:min(len(need.Tried), maxDirectoriesForRelations)] {
		if files := s.loader.librariesUnder(directoryOf(attempt.Path), 1)[stemOf(base)]; len(files) > 0 && path.Base(files[0]) != base {
			return "", files[0]
		}
	}
	return "", ""
}

// Limits on the search for the cause of a missing library. The verdict on a program in a system does not depend on it.
const (
	maxPackageDepth            = 16
	maxListed                  = 1 << 17
	maxDirectoriesForRelations = 32
)

// stemOf returns "libz" for libz.so and libz.so.1.
func stemOf(name string) string {
	stem, _, _ := strings.Cut(name, ".so")
	return stem
}

type librariesKey struct {
	top   string
	depth int
}

// librariesUnder indexes, by their stems, the files that are named like libraries in a directory and those below it.
func (l *Loader) librariesUnder(top string, depth int) map[string][]string {
	return remember(l, librariesKey{top, depth}, func() map[string][]string {
		files, level, listed := map[string][]string{}, []string{top}, 0
		for ; depth > 0 && path.IsAbs(top); depth-- {
			var below []string
			for i := 0; i < len(level) && listed < maxListed; i++ {
				for _, entry := range l.list(level[i]) {
					name := strings.TrimSuffix(level[i], "/") + "/" + entry.Name()
					if listed++; entry.IsDir() && name != "/proc" && name != "/sys" {
						below = append(below, name)
					} else if stem := stemOf(entry.Name()); stem != entry.Name() {
						files[stem] = append(files[stem], name)
					}
				}
			}
			level = below
		}
		return files
	})
}
