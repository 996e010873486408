package loader

import (
	abi "debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// Libc is the C library whose loader a file is made for.
type Libc string

// The loaders whose rules are followed. Other is any system that is not Linux, or another C library.
const (
	Glibc  Libc = "glibc"
	Musl   Libc = "musl"
	Bionic Libc = "bionic"
	Other  Libc = "other"
)

// LibcOf tells which loader a file is for. It returns "" if nothing in the file says.
func LibcOf(f *elf.File) Libc {
	const androidIdent = 1
	interpreter, needed := path.Base(f.Interpreter()), f.Dynamic().Needed()
	needs := func(prefixes ...string) bool {
		return slices.ContainsFunc(needed, func(name string) bool { return hasAnyPrefix(name, prefixes...) })
	}
	switch {
	case f.OSABI != abi.ELFOSABI_NONE && f.OSABI != abi.ELFOSABI_LINUX:
		return Other
	case strings.HasPrefix(interpreter, "ld-musl-") || needs("libc.musl-"):
		return Musl
	case strings.HasPrefix(interpreter, "linker") || f.HasNote("Android", androidIdent):
		return Bionic
	case needs("libc.so.6", "libm.so.6", "libpthread.so.0") || isGlibcLoader(interpreter):
		return Glibc
	case interpreter != "." || needs("libc.so."):
		return Other
	case needs("liblog.so", "libandroid.so", "libc++_shared.so") || slices.Contains(needed, "libdl.so"):
		return Bionic
	case slices.Contains(needed, "libc.so"):
		return Musl
	case f.HasNote("GNU", elf.NoteABITag) || isGlibcLoader(f.Dynamic().Text(abi.DT_SONAME)):
		return Glibc
	}
	return ""
}

func hasAnyPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// isGlibcLoader knows the names that ld.so has on every machine.
func isGlibcLoader(name string) bool {
	return hasAnyPrefix(name, "ld-linux", "ld64.so.", "ld-lsb") || name == "ld.so.1"
}

// IsLoader reports whether a library's name is that of a dynamic loader, which every process has.
func IsLoader(name string) bool {
	return isGlibcLoader(name) || hasAnyPrefix(name, "ld-musl-", "ld-android.so")
}

// IsPartOfGlibc reports whether a library is one of glibc's own. Those need nothing but libc.so.6 and the loader.
func IsPartOfGlibc(name string) bool {
	return isGlibcLoader(name) || hasAnyPrefix(name, "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1",
		"libutil.so.1", "libresolv.so.2", "libanl.so.1")
}

// isMuslItself reports whether musl's loader answers for a name itself, since it is all of these libraries in one.
func isMuslItself(name string) bool {
	return hasAnyPrefix(name, "libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet.")
}

// androidLibraries are those that Android lets an application use: the NDK's, and the vendors' OpenCL.
const androidLibraries = " libc libm libdl libz liblog libstdc++ libandroid libaaudio libamidi libbinder_ndk libcamera2ndk libEGL" +
	" libGLESv1_CM libGLESv2 libGLESv3 libicu libjnigraphics libmediandk libnativehelper libnativewindow libneuralnetworks" +
	" libOpenMAXAL libOpenSLES libsync libvulkan libOpenCL ld-android "

// systemLibraries are those with no number after ".so" that a Linux system, or a well-known host of plug-ins, supplies.
const systemLibraries = " libc libnss3 libnssutil3 libsmime3 libssl3 libnspr4 libplc4 libplds4 libjvm libjava libjawt libjli libawt" +
	" libR libtorch libtorch_cpu libtorch_cuda libtorch_python libc10 libc10_cuda libcuda libpython3 "

func isListed(list, name string) bool {
	stem, ok := strings.CutSuffix(name, ".so")
	return ok && strings.Contains(list, " "+stem+" ")
}

// hasABINumber reports whether a name is like libz.so.1, as those of the libraries that distributions install are.
func hasABINumber(name string) bool { return strings.Contains(name, ".so.") }

// isVendored reports whether a name is like libz-1a2b3c4d.so.1, which auditwheel gives to a library that it copies into a wheel.
func isVendored(name string) bool {
	const digits = 8
	stem, _, _ := strings.Cut(name[strings.LastIndexByte(name, '-')+1:], ".")
	return len(stem) == digits && strings.Trim(stem, "0123456789abcdef") == "" && strings.ContainsAny(stem, "abcdef")
}
