package loader

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// Kind is a way in which loading goes wrong. It is the name of a rule of the family "load".
type Kind string

// The kinds. The last three are what could not be examined.
const (
	MissingInterpreter Kind = "missing-interpreter"
	MissingLibrary     Kind = "missing-library"
	WrongMachine       Kind = "wrong-machine"
	UnloadableLibrary  Kind = "unloadable-library"
	NotInherited       Kind = "runpath-not-inherited"
	StaleCache         Kind = "stale-cache"
	LeftToHost         Kind = "library-from-host"
	MissingVersion     Kind = "missing-version"
	UnversionedLibrary Kind = "unversioned-library"
	MissingSymbol      Kind = "missing-symbol"
	Underlinked        Kind = "underlinked"
	SymbolFromHost     Kind = "symbol-from-host"
	CopyGrew           Kind = "copy-grew"
	CopyShrank         Kind = "copy-shrank"
	StaticTLSOfPlugIn  Kind = "static-tls"
	StaticTLSOfLibrary Kind = "static-tls-if-opened"
	NotPIC             Kind = "not-pic"
	UncheckedLibrary   Kind = "unchecked-library"
	UncheckedSymbol    Kind = "unchecked-symbol"
	UncheckedFile      Kind = "unchecked-file"
)

// Fault is one thing that goes wrong in a space.
type Fault struct {
	Kind Kind
	// Object is the one that needs something.
	Object *Object
	// Subject is the library, version or symbol that it needs.
	Subject string
	Detail  string
	// Need is set if the subject is a library.
	Need *Need
}

type faults struct {
	*Scope
	found []Fault
}

func (f *faults) add(kind Kind, o *Object, subject, format string, args ...any) {
	f.found = append(f.found, Fault{Kind: kind, Object: o, Subject: subject, Detail: fmt.Sprintf(format, args...)})
}

// Faults binds every object's symbols, and returns what goes wrong, in the order in which a loader would notice.
func (s *Scope) Faults() []Fault {
	f, space := &faults{Scope: s}, s.space
	switch {
	case space.IsCutShort:
		f.add(UncheckedFile, space.Top, "", "loading it takes more than the limit, %d libraries or %d attempts to find them", maxNeeds,
			maxAttempts)
		return f.found
	case space.Libc == Other:
		f.add(UncheckedFile, space.Top, "", "it is not for glibc, musl or bionic, and the rules of other loaders are not known")
		return f.found
	case !space.Top.File.IsProgram() && slices.ContainsFunc(space.absent, isForeignLibc):
		// Packages carry libraries for several machines, of which a program picks one.
		f.add(UncheckedFile, space.Top, "", "it is for %s, for which the root has no C library", elf.MachineName(space.Top.File.Machine))
		return f.found
	}
	f.checkLibraries()
	f.noteSecureMode()
	for _, o := range space.Objects {
		f.checkSymbols(o, f.checkVersions(o))
	}
	f.checkCopies()
	f.checkStaticTLS()
	return f.found
}

func isForeignLibc(need *Need) bool {
	return need.Kind == WrongMachine && need.Name == "libc.so.6"
}

// addShortfall reports what a library lacks. If a plug-in has another copy of that library beside it, as those of Firefox
// have of NSS, its host has probably loaded that copy first.
func (f *faults) addShortfall(kind Kind, o, library *Object, subject, detail string) {
	s := f.space
	if s.hasUnknownHost() && s.Top.origin != "" {
		beside := place{path: s.Top.origin}.file(path.Base(library.Path))
		if m, _, _ := s.examine(place{path: beside}); m != nil && m != library.Module {
			kind, detail = LeftToHost, detail+"; the host may load "+beside+" in its place"
		}
	}
	f.add(kind, o, subject, "%s", detail)
}

func (f *faults) checkLibraries() {
	for _, need := range f.space.absent {
		if need.Kind != "" {
			f.found = append(f.found, Fault{need.Kind, need.By, need.Name, need.Reason, need})
		}
	}
	for _, o := range f.space.Objects {
		for _, need := range o.Needs {
			if need.Rule == ByConfOnly {
				f.add(StaleCache, o, need.Name, "it is at %s, in a directory of ld.so.conf, but %s does not list it", need.Found.Path,
					cachePath)
			}
		}
	}
}

// noteSecureMode says that a program which changes its user or group may not get the libraries that it gets here.
func (f *faults) noteSecureMode() {
	top := f.space.Top
	if top.RealPath == "" || !top.File.IsProgram() || !usesOrigin(top) {
		return
	}
	if info, err := fs.Stat(f.space.loader.Root, top.RealPath[1:]); err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		f.add(UncheckedFile, top, "", "it is set-user-ID or set-group-ID, so for other users the loader may ignore its $ORIGIN")
	}
}

// checkVersions returns the needs that are not met, whose symbols then need no report of their own. Only glibc makes this check.
func (f *faults) checkVersions(o *Object) (unmet []*elf.Version) {
	versions := o.versions()
	for i := 0; i < len(versions) && f.space.Libc == Glibc; i++ {
		wanted := &versions[i]
		if wanted.Library == "" || wanted.IsWeak {
			continue
		}
		library := f.space.byName[wanted.Library]
		switch {
		case library == nil && len(f.space.absent) == 0 && f.space.Top.File.IsProgram():
			unmet = append(unmet, wanted)
			f.add(MissingVersion, o, wanted.Name, "it is required from %s, which nothing loads", wanted.Library)
		case library == nil || library.definedVersions()[versionKey{wanted.Name, wanted.Hash}]:
		case len(library.definedVersions()) > 0:
			unmet = append(unmet, wanted)
			f.addShortfall(MissingVersion, o, library, wanted.Name, library.Path+" "+library.offerInstead(wanted.Name)+neededFor(o, wanted))
		case library.exported().versions.IsPresent():
			f.add(UnversionedLibrary, o, wanted.Name, "%s defines no versions", library.Path)
		default:
			unmet = append(unmet, wanted)
			f.add(MissingVersion, o, wanted.Name, "%s has no version information at all, which makes glibc's loader abort", library.Path)
		}
	}
	return unmet
}

type versionKey struct {
	name string
	hash uint32
}

func (m *Module) definedVersions() map[versionKey]bool {
	return *m.defined.Get(func() *map[versionKey]bool {
		defined := map[versionKey]bool{}
		for _, version := range m.versions() {
			if version.Library == "" {
				defined[versionKey{version.Name, version.Hash}] = true
			}
		}
		return &defined
	})
}

// offerInstead describes what a library has in place of a version.
func (m *Module) offerInstead(wanted string) string {
	series, _ := splitVersion(wanted)
	newest := ""
	for _, version := range m.versions() {
		other, number := splitVersion(version.Name)
		switch {
		case version.Library != "":
		case version.Name == wanted:
			return "defines a version of this name, but one of the two files stores a wrong hash for it"
		case other == series && number != nil && (newest == "" || compareVersions(version.Name, newest) > 0):
			newest = version.Name
		}
	}
	if newest == "" {
		return "does not define it"
	}
	return "does not define it; its newest is " + newest
}

func neededFor(o *Object, version *elf.Version) string {
	const shown = 3
	var names []string
	for _, wanted := range o.Imports() {
		if wanted.Version == version {
			names = append(names, wanted.Name)
		}
	}
	if len(names) == 0 {
		return ""
	} else if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return ". It is needed for " + strings.Join(names, ", ")
}

func (f *faults) checkSymbols(o *Object, unmet []*elf.Version) {
	top := f.space.Top
	undefined := f.undefined(o)
	if len(undefined) == 0 {
		return
	}
	mayBeAbsent := f.absentMayServe(o)
	for _, wanted := range undefined {
		library, isVersioned := (*Object)(nil), wanted.Version != nil && f.space.Libc != Musl
		if isVersioned {
			library = f.space.byName[wanted.Version.Library]
		}
		switch {
		case slices.Contains(unmet, wanted.Version):
		case library != nil:
			f.addShortfall(MissingSymbol, o, library, wanted.Label(), library.Path+" does not define it"+f.failureTime(o, wanted))
		case isVersioned && len(f.space.absent) > 0 || mayBeAbsent:
			f.add(UncheckedSymbol, o, wanted.Label(), "it may be in a library that was not found")
		case top.File.IsProgram():
			f.add(MissingSymbol, o, wanted.Label(), "nothing that is loaded defines it%s", f.failureTime(o, wanted))
		case o == top && hasABINumber(o.SOName):
			f.add(Underlinked, o, wanted.Label(), "none of its libraries defines it")
		default:
			f.add(SymbolFromHost, o, wanted.Label(), "none of its libraries defines it")
		}
	}
}

// absentMayServe reports whether a reference without a version may be to a library that was not found. It is
// not if the object needs versions of each such library: the linker would then have given the reference one.
func (f *faults) absentMayServe(o *Object) bool {
	needsVersionsOf := func(library string) bool {
		return f.space.Libc != Musl && slices.ContainsFunc(o.versions(), func(v elf.Version) bool { return v.Library == library })
	}
	return slices.ContainsFunc(f.space.absent, func(need *Need) bool {
		// Other libraries may give versions to only some of their symbols.
		isWhollyVersioned := IsPartOfGlibc(need.Name) || hasAnyPrefix(need.Name, "libstdc++.so.6", "libgcc_s.so.1")
		wasLinkedWith := needsVersionsOf(need.Name) || o == f.space.Top && o.File.IsProgram() && needsVersionsOf("libc.so.6")
		return need != f.space.Interpreter && !IsLoader(need.Name) && (!isWhollyVersioned || !wasLinkedWith)
	})
}

func (f *faults) failureTime(o *Object, wanted *Import) string {
	if f.space.Libc == Glibc && wanted.Use == Called && !o.File.Dynamic().BindsNow() {
		return "; it is bound lazily, so the program ends at the first call"
	}
	return ""
}

// checkCopies compares the room that a program has for a library's variable with the variable.
func (f *faults) checkCopies() {
	top := f.space.Top
	imports := top.Imports()
	for i := range imports {
		if !imports[i].Has(Copied) {
			continue
		}
		d := f.Lookup(top, &imports[i])
		if d.Object == nil || d.Symbol().Size == imports[i].Size {
			continue
		}
		kind := CopyGrew
		if d.Symbol().Size < imports[i].Size {
			kind = CopyShrank
		}
		f.add(kind, top, imports[i].Label(), "the program has %d bytes for it, but it has %d in %s", imports[i].Size, d.Symbol().Size,
			d.Object.Path)
	}
}
