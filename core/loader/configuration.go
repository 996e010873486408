package loader

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/rootfs"
)

const (
	confPath    = "/etc/ld.so.conf"
	preloadPath = "/etc/ld.so.preload"
	cachePath   = "/etc/ld.so.cache"
)

func (l *Loader) contents(name string) ([]byte, bool) {
	src, err := l.Root.Source(name)
	if err != nil {
		return nil, false
	}
	return src.Slice(0, src.Size()), true
}

type preloadKey struct{}

func (l *Loader) preloadedLibraries() []string {
	return remember(l, preloadKey{}, func() (names []string) {
		text, _ := l.contents(preloadPath)
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			names = append(names, strings.Fields(strings.ReplaceAll(line, ":", " "))...)
		}
		return names
	})
}

type confKey struct{}

// configuredDirectories returns the directories that ld.so.conf lists, as ldconfig reads it.
func (l *Loader) configuredDirectories() []string {
	return remember(l, confKey{}, func() []string { return l.readConf(confPath, map[string]bool{}, nil) })
}

func (l *Loader) readConf(name string, seen map[string]bool, directories []string) []string {
	resolved, _ := l.Root.Resolve(name)
	text, ok := l.contents(name)
	if !ok || seen[resolved] {
		return directories
	}
	seen[resolved] = true
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "hwcap":
		case words[0] == "include":
			for _, included := range l.includedFiles(path.Dir(name), words[1:]) {
				directories = l.readConf(included, seen, directories)
			}
		default:
			directory, _, _ := strings.Cut(strings.TrimSpace(line), "=") // an old way to give the libraries' type
			directories = append(directories, path.Clean("/"+directory))
		}
	}
	return directories
}

func (l *Loader) includedFiles(directory string, patterns []string) (files []string) {
	for _, pattern := range patterns {
		if !path.IsAbs(pattern) {
			pattern = directory + "/" + pattern
		}
		matches, _ := fs.Glob(l.Root, path.Clean(pattern)[1:]) // a bad pattern matches nothing, as in ldconfig
		for _, match := range matches {
			files = append(files, "/"+match)
		}
	}
	return files
}

type cacheKey cursor.Order

// cachedLibraries returns, for each name in ld.so.cache, its paths for all machines. It is nil if there is no usable cache.
func (l *Loader) cachedLibraries(order cursor.Order) map[string][]string {
	return remember(l, cacheKey(order), func() map[string][]string {
		data, _ := l.contents(cachePath)
		return parseCache(data, order)
	})
}

// parseCache reads the format of glibc 2.2 and later, which until 2.32 followed a table in an older one.
// Variants for particular processors (glibc-hwcaps) come last, since the processor is not known.
func parseCache(data []byte, order cursor.Order) map[string][]string {
	const oldMagic, oldHeaderSize, oldEntrySize = "ld.so-1.7.0", 16, 12
	const magic, headerSize, entrySize = "glibc-ld.so.cache1.1", 48, 24
	if bytes.HasPrefix(data, []byte(oldMagic)) && len(data) >= oldHeaderSize {
		end := oldHeaderSize + oldEntrySize*uint64(order.U32(data[oldHeaderSize-4:]))
		data = data[min(elf.AlignUp(end, 8), uint64(len(data))):]
	}
	if !bytes.HasPrefix(data, []byte(magic)) || len(data) < headerSize {
		return nil
	}
	count := uint64(order.U32(data[len(magic):]))
	if count > uint64(len(data)-headerSize)/entrySize {
		return nil
	}
	const maxPath = 4096
	text := func(field []byte) string {
		rest := data[min(uint64(order.U32(field)), uint64(len(data))):]
		s, _ := cursor.StringAt(rest[:min(len(rest), maxPath)], 0)
		return s
	}
	libraries := make(map[string][]string, count)
	for _, wantsVariants := range []bool{false, true} {
		for entry := range slices.Chunk(data[headerSize:][:count*entrySize], entrySize) {
			if isVariant := order.U64(entry[16:]) != 0; isVariant == wantsVariants {
				name := text(entry[4:])
				libraries[name] = append(libraries[name], text(entry[8:]))
			}
		}
	}
	return libraries
}

// glibcDirectories returns the directories that are built into ld.so. They differ between distributions, so the root's layout decides.
func (s *Space) glibcDirectories() []string {
	directories := []string{"/" + s.libraryDirectory(), "/usr/" + s.libraryDirectory()}
	if s.libraryDirectory() != "lib" {
		directories = append(directories, "/lib", "/usr/lib")
	}
	if s.Interpreter != nil && s.Interpreter.Found != nil {
		// ld.so is installed in the first of them, also where that is under another prefix.
		own := path.Dir(s.Interpreter.Found.RealPath)
		isOwn := func(directory string) bool { resolved, _ := s.loader.Root.Resolve(directory); return resolved == own }
		if !slices.ContainsFunc(directories, isOwn) {
			directories = slices.Insert(directories, 0, own)
		}
	}
	return directories
}

// libraryDirectory is what $LIB stands for.
func (s *Space) libraryDirectory() string {
	root, multiarch := s.loader.Root, "lib/"+s.machine.multiarch
	switch is64 := s.Top.File.WordSize == 8; {
	case s.Libc != Bionic && (root.IsDir(multiarch) || root.IsDir("usr/"+multiarch)):
		return multiarch
	case is64 && (s.Libc == Bionic || root.IsDir("lib64") || root.IsDir("usr/lib64")):
		return "lib64"
	}
	return "lib"
}

// muslDirectories reads ld-musl-ARCH.path, which is in the etc beside the directory of the loader.
func (s *Space) muslDirectories() ([]string, Rule) {
	loader := s.muslLoaderPath()
	configuration := path.Join(path.Dir(path.Dir(loader)), "etc", strings.TrimSuffix(path.Base(loader), ".so.1")+".path")
	if text, ok := s.loader.contents(configuration); ok {
		return strings.FieldsFunc(string(text), func(r rune) bool { return r == ':' || r == '\n' }), Rule(path.Base(configuration))
	}
	return []string{"/lib", "/usr/local/lib", "/usr/lib"}, ByDefault
}

// muslLoaderPath is the program's interpreter or, for a library, the root's loader for its machine.
func (s *Space) muslLoaderPath() string {
	if s.Interpreter != nil {
		return s.Interpreter.Name
	}
	for _, candidate := range s.loader.installedLoaders() {
		if m, err := s.loader.Open(candidate); err == nil && strings.Contains(candidate, "/ld-musl-") && s.accepts(m) {
			return candidate
		}
	}
	return "/lib/ld-musl-ARCH.so.1"
}

func (s *Space) bionicDirectories() (directories []string) {
	for _, partition := range []string{"/system", "/odm", "/vendor"} {
		directories = append(directories, partition+"/"+s.libraryDirectory())
	}
	return append(directories, "/apex/com.android.runtime/"+s.libraryDirectory()+"/bionic")
}

type loadersKey struct{}

// installedLoaders lists the dynamic loaders that the root has in the usual places.
func (l *Loader) installedLoaders() []string {
	return remember(l, loadersKey{}, func() (found []string) {
		for _, directory := range []string{"/lib", "/lib64", "/lib32", "/libx32", "/usr/lib", "/usr/lib64", "/system/bin"} {
			for _, entry := range l.list(directory) {
				if name := entry.Name(); IsLoader(name) || name == "linker" || name == "linker64" {
					found = append(found, directory+"/"+name)
				}
			}
		}
		return found
	})
}

// isSystem reports whether the root is a whole system, which has a dynamic loader. Any other is a package to be installed on one.
func (l *Loader) isSystem() bool {
	return len(l.installedLoaders()) > 0 && !l.lacksLinks()
}

// lacksLinks reports whether the root came through a browser, which leaves symbolic links out.
func (l *Loader) lacksLinks() bool {
	_, err := l.Root.Resolve("/" + rootfs.WithoutLinks)
	return err == nil
}

type listKey string

// list returns a directory's entries, or none if it cannot be read.
func (l *Loader) list(directory string) []fs.DirEntry {
	return remember(l, listKey(directory), func() []fs.DirEntry {
		entries, _ := l.Root.List(directory)
		return entries
	})
}
