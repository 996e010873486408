package loader

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// splitVersion turns GLIBC_2.2.5 into "GLIBC" and 2, 2, 5. The number is nil for a name such as GLIBC_PRIVATE.
func splitVersion(name string) (series string, number []int) {
	at := strings.LastIndexByte(name, '_')
	for part := range strings.SplitSeq(name[at+1:], ".") {
		n, err := strconv.Atoi(part)
		if err != nil || at < 0 {
			return name, nil
		}
		number = append(number, n)
	}
	return name[:at], number
}

// compareVersions orders version names by series, and then by number.
func compareVersions(a, b string) int {
	seriesA, numberA := splitVersion(a)
	seriesB, numberB := splitVersion(b)
	return cmp.Or(cmp.Compare(seriesA, seriesB), slices.Compare(numberA, numberB))
}

// Requirement is the oldest release of a system library that has all the versions which a file needs.
type Requirement struct {
	// Library is "glibc" or "libstdc++", whose releases are GCC's.
	Library string
	Release string
	// Versions are those that no older release has, and Symbols those that need them.
	Versions, Symbols []string
}

// gccReleases gives the first release of GCC whose libstdc++ has each version, from GLIBCXX_3.4 and CXXABI_1.3 on.
var gccReleases = map[string]string{
	"GLIBCXX": "3.4 3.4.1 3.4.2 3.4.3 4.0 4.0.1 4.0.2 4.0.3 4.1.1 4.2 4.3 4.4 4.4.1 4.4.2 4.5 4.6 4.6.1 4.7 4.8 4.8.3 4.9 5.1 6.1 7.1 7.2" +
		" 8.1 9.1 9.2 9.3 11.1 12.1 13.1 13.2 14.1 15.1",
	"CXXABI": "3.4 4.0 4.3 4.4 4.5 4.6 4.7 4.8 4.9 5.1 6.1 7.1 9.1 11.1 13.1 14.1",
}

// releaseOf returns the first release that has a version, as in "glibc" and "2.34". The library is "" for other versions.
func releaseOf(version string) (library, release string) {
	if version == "GLIBC_ABI_DT_RELR" {
		return "glibc", "2.36"
	}
	series, number := splitVersion(version)
	switch releases := strings.Fields(gccReleases[series]); {
	case number == nil:
	case series == "GLIBC":
		return "glibc", version[len("GLIBC_"):]
	case len(releases) > 0 && len(number) >= 2:
		if step := append(number, 0)[2]; step >= 0 && step < len(releases) {
			return "libstdc++", releases[step]
		}
		// The release after the last that is known here is the first that can have it.
		major, _ := strconv.Atoi(strings.Split(releases[len(releases)-1], ".")[0])
		return "libstdc++", strconv.Itoa(major + 1)
	}
	return "", ""
}

// Requirements returns the oldest glibc and libstdc++ on which a file loads, as far as it needs versions of them.
func Requirements(f *elf.File) (all []Requirement) {
	symbols := f.DynamicSymbols()
	if symbols == nil {
		return nil
	}
	versions := symbols.Versions()
	for _, library := range []string{"glibc", "libstdc++"} {
		r, newest := Requirement{Library: library}, map[uint16]bool{}
		for _, version := range versions.All {
			// libgcc_s and libcrypt define versions of glibc's series too, for symbols that were once in glibc.
			isTheirs := library != "glibc" || !hasAnyPrefix(version.Library, "libgcc_s.", "libcrypt.")
			of, release := releaseOf(version.Name)
			if of != library || version.Library == "" || version.IsWeak || !isTheirs {
				continue
			}
			order := compareVersions("_"+release, "_"+cmp.Or(r.Release, "0"))
			if order > 0 {
				r.Release, r.Versions, newest = release, nil, map[uint16]bool{}
			}
			if newest[version.Index] = order >= 0; order >= 0 && !slices.Contains(r.Versions, version.Name) {
				r.Versions = append(r.Versions, version.Name)
			}
		}
		for i := 1; i < symbols.Len() && r.Release != ""; i++ {
			if index, _ := versions.Index(i); newest[index] {
				r.Symbols = append(r.Symbols, symbols.NameAt(i))
			}
		}
		if r.Release != "" {
			all = append(all, r)
		}
	}
	return all
}
