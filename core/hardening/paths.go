package hardening

import (
	abi "debug/elf"
	"fmt"
	"path"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// UnsafePath is a place where the loader looks, and where another user may be able to put a library.
type UnsafePath struct {
	Tag abi.DynTag
	// Kind is "empty", "relative" or "temporary".
	Kind   string
	Detail string
}

// UnsafePaths judges DT_RPATH, DT_RUNPATH, and the paths in DT_NEEDED.
func UnsafePaths(f *elf.File) (found []UnsafePath) {
	dynamic := f.Dynamic()
	judge := func(tag abi.DynTag, entry string) {
		isAnchored := path.IsAbs(entry) || strings.HasPrefix(entry, "$ORIGIN") || strings.HasPrefix(entry, "${ORIGIN}")
		switch {
		case entry == "":
			found = append(found, UnsafePath{tag, "empty", "it has an empty entry, which means the working directory"})
		case !isAnchored:
			found = append(found, UnsafePath{tag, "relative",
				fmt.Sprintf("%q is relative to the working directory%s", entry, likelyCause(entry))})
		case isTemporary(path.Clean(entry) + "/"):
			found = append(found, UnsafePath{tag, "temporary", fmt.Sprintf("%q is in a directory that every user may write to", entry)})
		}
	}
	// Loaders ignore a list that is wholly empty, and DT_RPATH beside DT_RUNPATH.
	if tag := searchTag(dynamic); dynamic.Text(tag) != "" {
		for entry := range strings.SplitSeq(dynamic.Text(tag), ":") {
			judge(tag, entry)
		}
	}
	for _, name := range dynamic.Needed() {
		if strings.Contains(name, "/") {
			judge(abi.DT_NEEDED, name)
		}
	}
	return found
}

func searchTag(dynamic *elf.Dynamic) abi.DynTag {
	if dynamic.Has(abi.DT_RUNPATH) {
		return abi.DT_RUNPATH
	}
	return abi.DT_RPATH
}

func isTemporary(directory string) bool {
	return strings.HasPrefix(directory, "/tmp/") || strings.HasPrefix(directory, "/var/tmp/") || strings.HasPrefix(directory, "/dev/shm/")
}

func likelyCause(entry string) string {
	if strings.HasPrefix(entry, "RIGIN") {
		return "; make has expanded the $O of $ORIGIN, so write $$ORIGIN"
	}
	return ""
}

func searchPaths(f *elf.File) (State, string) {
	dynamic := f.Dynamic()
	if unsafe := UnsafePaths(f); len(unsafe) > 0 {
		return Risk, unsafe[0].Tag.String() + ": " + unsafe[0].Detail
	} else if tag := searchTag(dynamic); dynamic.Text(tag) != "" {
		return Present, tag.String() + " " + dynamic.Text(tag)
	}
	return Present, "it has none of its own"
}
