package crash

import (
	"bytes"
	"cmp"
	abi "debug/elf"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/crash/internal/backtrace"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/program"
)

// candidate is an ELF file that a module may be.
type candidate struct {
	program.Input
	file *elf.File
	id   []byte
	// isNamed means that the user gave this very file, and not a directory or a package that holds it.
	isNamed bool
	// isClaimed means that some module has used or rejected it.
	isClaimed bool
}

func newCandidate(in program.Input, file *elf.File, isNamed bool) *candidate {
	return &candidate{Input: in, file: file, id: file.BuildID(), isNamed: isNamed}
}

// openCandidate returns nil unless a file was found and is ELF.
func (f *Files) openCandidate(in program.Input, found bool) *candidate {
	if found {
		if file, err := elf.Open(in.Source, f.env); err == nil {
			return newCandidate(in, file, false)
		}
	}
	return nil
}

// isModule is false for split DWARF and for the file that dwz shares.
func (c *candidate) isModule() bool {
	return slices.ContainsFunc(c.file.Loaded(), (*elf.Section).IsCode)
}

func (c *candidate) hasCode() bool { return c.isModule() && !c.file.IsDebugFile() }

func (c *candidate) hasDWARF() bool {
	return cmp.Or(c.file.Section(".debug_info"), c.file.Section(".zdebug_info"), c.file.Section(".debug_info.dwo")) != nil
}

// worth ranks the copies of one build. Code comes first, since debug information can be taken from another copy.
func (c *candidate) worth() (worth int) {
	for _, has := range [...]bool{c.hasCode(), c.hasDWARF(), c.file.Symbols().Len() > 0} {
		if worth <<= 1; has {
			worth |= 1
		}
	}
	return worth
}

func best(candidates []*candidate) *candidate {
	if len(candidates) == 0 {
		return nil
	}
	return slices.MaxFunc(candidates, func(a, b *candidate) int { return cmp.Compare(a.worth(), b.worth()) })
}

// isSameBuild takes files without a build id for one build if their sections lie alike.
func (c *candidate) isSameBuild(other *candidate) bool {
	sameExtent := func(a, b *elf.Section) bool { return a.Addr == b.Addr && a.StoredSize == b.StoredSize }
	return bytes.Equal(c.id, other.id) && (len(c.id) > 0 || slices.EqualFunc(c.file.Loaded(), other.file.Loaded(), sameExtent))
}

// names returns what a report may call the file.
func (c *candidate) names() []string {
	base := strings.TrimSuffix(path.Base(c.Name), ".debug")
	names := []string{base}
	if offset, ok := c.file.Dynamic().Value(abi.DT_SONAME); ok {
		soname, _ := c.file.Dynamic().String(offset)
		names = append(names, soname)
	}
	if info := c.file.Section(".modinfo"); c.file.IsKernel() {
		names = append(names, backtrace.KernelImage)
	} else if c.file.IsObject() {
		module, _, _ := strings.Cut(base, ".ko")
		if names = append(names, kernelName(module)); info != nil {
			_, rest, _ := strings.Cut("\x00"+string(info.Bytes()), "\x00name=")
			module, _, _ = strings.Cut(rest, "\x00")
			names = append(names, module)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// kernelName is the name that the kernel gives to a module's file.
func kernelName(file string) string { return strings.ReplaceAll(file, "-", "_") }

func (f *Files) addCandidate(c *candidate) {
	f.candidates = append(f.candidates, c)
	if len(c.id) > 0 {
		f.byID[string(c.id)] = append(f.byID[string(c.id)], c)
	} else if c.hasDWARF() {
		f.companions = append(f.companions, c.Input)
	}
	if c.isModule() {
		for _, name := range c.names() {
			f.byName[name] = append(f.byName[name], c)
		}
	}
}

// inRoot opens a path that a report or a file names.
func (f *Files) inRoot(name string) (program.Input, bool) {
	if f.Root == nil || name == "" {
		return program.Input{}, false
	}
	src, err := f.Root.Source(name)
	return program.Input{Name: path.Join(f.Root.Name, name), Source: src}, err == nil
}

// follow opens a path at which a companion may be. The caller checks its build id or its checksum.
func (f *Files) follow(name string) (program.Input, bool) {
	if f.Root != nil {
		if in, ok := f.inRoot(strings.TrimPrefix(name, path.Clean(f.Root.Name)+"/")); ok {
			return in, true
		}
	}
	if f.host.Follow != nil {
		return f.host.Follow(name)
	}
	return program.Input{}, false
}

// withName returns the files that have a module's name: those given, and the one in the root.
func (f *Files) withName(modulePath string) []*candidate {
	name := path.Base(modulePath)
	for _, in := range f.packed[name] {
		if err := f.addArchive(in); err != nil {
			f.problems = append(f.problems, err)
		}
	}
	delete(f.packed, name)
	found := slices.Clone(f.byName[name])
	for _, place := range f.placesInRoot(modulePath) {
		if c := f.openCandidate(f.inRoot(place)); c != nil {
			found = append(found, c)
		}
	}
	return found
}

// placesInRoot is the path itself or, where a report gives a bare name, that name in the system's directories.
func (f *Files) placesInRoot(modulePath string) (places []string) {
	if f.Root == nil || strings.Contains(modulePath, "/") {
		return []string{modulePath}
	}
	for _, directory := range []string{"/usr/bin", "/usr/sbin", "/usr/lib64", "/usr/lib", "/bin", "/sbin", "/lib64", "/lib"} {
		places = append(places, path.Join(directory, modulePath))
		entries, _ := f.Root.List(directory) // an absent directory holds nothing
		for _, entry := range entries {
			if entry.IsDir() && strings.Contains(entry.Name(), "-linux-") {
				places = append(places, path.Join(directory, entry.Name(), modulePath))
			}
		}
	}
	return places
}

// withID returns the files that have a build id: those given, and those in the directories of build ids.
func (f *Files) withID(id []byte) []*candidate {
	found := slices.Clone(f.byID[string(id)])
	if len(id) < 2 || len(found) > 0 && best(found).hasCode() {
		return found
	}
	// Fedora links to the program itself beside the link to its debug file, and again under /usr/lib.
	entry := fmt.Sprintf("/.build-id/%x/%x", id[:1], id[1:])
	for _, place := range []string{"/usr/lib" + entry, "/usr/lib/debug" + entry, "/usr/lib/debug" + entry + ".debug"} {
		if c := f.openCandidate(f.follow(place)); c != nil && bytes.Equal(c.id, id) {
			found = append(found, c)
		}
	}
	return found
}

// open makes a program of a candidate. A server is asked for its debug file only if mayFetch allows it then.
func (f *Files) open(c *candidate, mayFetch func() bool) *program.Program {
	fetch := func(id []byte, kind program.Artifact) (program.Input, bool) {
		if at := slices.IndexFunc(f.byID[string(id)], (*candidate).hasDWARF); at >= 0 {
			return f.byID[string(id)][at].Input, true
		} else if f.host.Fetch != nil && mayFetch() {
			return f.host.Fetch(id, kind)
		}
		return program.Input{}, false
	}
	p, _ := program.Open(c.Input, f.env, program.Surroundings{Given: f.companions, Follow: f.follow, Fetch: fetch}) // it has opened before
	return p
}

func describeID(id []byte) string {
	if len(id) == 0 {
		return "no build id"
	}
	return "build id " + hex.EncodeToString(id)
}
