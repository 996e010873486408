package loadrules

import (
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/loader"
)

// Rules lists this package's rules.
var Rules finding.Catalog

func define(kind loader.Kind, rule finding.Rule) *finding.Rule {
	rule.ID = Family + "/" + string(kind)
	return Rules.Define(rule)
}

const (
	cannotOpen   = "The loader stops with \"cannot open shared object file\"."
	otherRelease = "The installed library is a different release from the one that the file was linked with."
	giveTheRoot  = "Give a root (--root) that contains the system on which the file will run."
	initialExec  = "-ftls-model=initial-exec, or the attribute for it, in a library with large thread-local variables."
)

var (
	_ = define(loader.MissingInterpreter, finding.Rule{
		Severity: finding.Error,
		Expected: "The dynamic loader that PT_INTERP names exists.",
		Effect:   `Starting the program fails with "No such file or directory", although the program itself exists.`,
		Origin:   "A program for another C library, machine or distribution, such as one for glibc on a musl system.",
		Remedy:   "Install that loader and its C library, build for this system, or link statically.",
	})
	_ = define(loader.MissingLibrary, finding.Rule{
		Severity: finding.Error,
		Expected: "Each library that is needed is in one of the places that the loader searches.",
		Effect:   cannotOpen,
		Origin:   "A library that is not installed or not packaged, one of another major version, or a missing search path.",
		Remedy:   "Install or ship the library under that name, or add its directory with -Wl,-rpath,'$ORIGIN/...'.",
	})
	_ = define(loader.WrongMachine, finding.Rule{
		Severity: finding.Error,
		Expected: "The library that has the needed name is built for the same machine and ABI as the program.",
		Effect:   "glibc skips the library, and then says that there is no such file. musl and bionic fail immediately.",
		Origin:   "A cross build that copied a library of the build machine, or a mix of 32 and 64 bits.",
		Remedy:   "Install the library that is built for the program's machine.",
	})
	_ = define(loader.UnloadableLibrary, finding.Rule{
		Severity: finding.Error,
		Expected: "The first file with the needed name on the search path is a complete shared library.",
		Effect:   "The loader stops there, with \"invalid ELF header\", \"file too short\" or SIGBUS.",
		Origin:   "A symbolic link that was copied as text, a Git LFS pointer, a linker script, a debug file or an interrupted copy.",
		Remedy:   "Put the library itself in that place.",
	})
	_ = define(loader.NotInherited, finding.Rule{
		Severity: finding.Error,
		Expected: "A library that depends on other libraries in a private directory has its own search path.",
		Effect:   cannotOpen + " Unlike DT_RPATH, DT_RUNPATH applies only to direct dependencies.",
		Origin:   "-rpath on the program alone, with a linker that writes DT_RUNPATH, as most now do.",
		Remedy:   "Link the library with -Wl,-rpath,'$ORIGIN' too, or the program with -Wl,--disable-new-dtags.",
	})
	_ = define(loader.StaleCache, finding.Rule{
		Severity: finding.Error,
		Expected: "A library in a directory that ld.so.conf names is listed in ld.so.cache. The loader reads only the cache.",
		Effect:   cannotOpen,
		Origin:   "A library or a directory was added, and ldconfig has not run since.",
		Remedy:   "Run ldconfig, or ldconfig -r for a root that is not the running system.",
	})
	_ = define(loader.LeftToHost, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library can find the libraries that are installed with it.",
		Effect:   "It loads only into a program that has already loaded that dependency, or whose DT_RPATH or LD_LIBRARY_PATH finds it.",
		Origin:   "A plug-in that needs a private library of its host, or a missing search path.",
		Remedy:   "Nothing, if only that program loads it. Otherwise link it with -Wl,-rpath,'$ORIGIN/...'.",
	})
	_ = define(loader.MissingVersion, finding.Rule{
		Severity: finding.Error,
		Expected: "Each library defines the symbol versions that other files need from it.",
		Effect:   "glibc's loader stops with \"version not found\".",
		Origin:   "The file was built on a newer system than the one that it is being checked against.",
		Remedy:   "Build on the oldest system that it must run on, or ship the newer library.",
	})
	_ = define(loader.UnversionedLibrary, finding.Rule{
		Severity: finding.Warning,
		Expected: "If a file needs symbol versions from a library, that library has version information.",
		Effect:   "glibc prints \"no version information available\" at each start, and binds by name alone.",
		Origin:   "A library that was built without its version script, for example by another distribution.",
		Remedy:   "Use the library that the file was linked with, or link the file with this one.",
	})
	_ = define(loader.MissingSymbol, finding.Rule{
		Severity: finding.Error,
		Expected: "Every symbol that a relocation needs is defined, unless the reference is weak.",
		Effect:   "The program exits with \"symbol lookup error\", at start-up or at the first call.",
		Origin:   otherRelease,
		Remedy:   "Install the release that it was linked with, or link it again. `deps --symbol` shows who needs and who defines it.",
	})
	_ = define(loader.Underlinked, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library that programs link against lists, in DT_NEEDED, every library whose symbols it uses.",
		Effect:   "It works only in programs that happen to define or load those symbols.",
		Origin:   "A missing -l when the library was linked, or callbacks that every user must define.",
		Remedy:   "Link it with -Wl,--no-undefined, and add the libraries that the linker then reports as missing.",
	})
	_ = define(loader.SymbolFromHost, finding.Rule{
		Severity: finding.Note,
		Expected: "A plug-in may have undefined symbols that the program which loads it defines.",
		Effect:   "It loads only into a program that exports them.",
		Origin:   "An extension module of Python, Perl, PostgreSQL or the like.",
		Remedy:   "Nothing, if the host defines them.",
	})
	_ = define(loader.CopyGrew, finding.Rule{
		Severity: finding.Error,
		Expected: "A library variable that has a copy relocation is no larger than it was when the program was linked.",
		Effect:   "Only a part of the variable is copied. The library then uses the short copy, and reads or writes past its end.",
		Origin:   otherRelease,
		Remedy:   "Link the program again. A library that changes the size of an exported variable needs a new soname.",
	})
	_ = define(loader.CopyShrank, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library variable that has a copy relocation is no smaller than it was when the program was linked.",
		Effect:   "The program reads zeros beyond the variable's new size.",
		Origin:   otherRelease,
		Remedy:   "Link the program again.",
	})
	_ = define(loader.StaticTLSOfPlugIn, finding.Rule{
		Severity: finding.Error,
		Expected: "A plug-in needs no more initial-exec TLS than dlopen can give: about 1,664 bytes in all with" +
			" glibc, and none with musl or bionic.",
		Effect: "dlopen fails with \"cannot allocate memory in static TLS block\".",
		Origin: initialExec,
		Remedy: "Build it with -ftls-model=global-dynamic, or link the program against it, so that it is loaded at start-up.",
	})
	_ = define(loader.StaticTLSOfLibrary, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library and its dependencies together need no more initial-exec TLS than dlopen can provide.",
		Effect:   "A program can be linked with it, but dlopen fails unless the library with that TLS was loaded at the start.",
		Origin:   initialExec,
		Remedy:   "Nothing, if it is never opened with dlopen. Otherwise build with -ftls-model=global-dynamic.",
	})
	notPIC = define(loader.NotPIC, finding.Rule{
		Severity: finding.Error,
		Expected: "An object that goes into a shared library is position-independent.",
		Effect:   "The linker stops with \"can not be used when making a shared object; recompile with -fPIC\".",
		Origin:   "Compiling with -fno-pic, or with -fPIE, which many compilers do by default; or assembly with absolute addresses.",
		Remedy:   "Compile it with -fPIC. A symbol that the library defines can also be made hidden.",
	})
	// NotPICMember is load/not-pic where nothing says that a shared library is wanted.
	NotPICMember = Rules.Define(finding.Rule{
		ID: "hazard/not-pic", Severity: finding.Note,
		Expected: "The members of a static library are position-independent, if it is ever to be linked into a shared library.",
		Effect:   "The library can be linked only into executables.",
		Origin:   notPIC.Origin,
		Remedy:   "Nothing, if it is only for programs. Otherwise compile it with -fPIC.",
	})
	_ = define(loader.UncheckedLibrary, finding.Rule{
		Severity: finding.Skipped, Unit: "needed file",
		Expected: "The root contains every library that is needed.",
		Effect:   "Whether the library will be there, with the right versions and symbols, has not been checked.",
		Origin:   "The root is a package that expects some libraries from the system, or the file is outside the root.",
		Remedy:   giveTheRoot,
	})
	_ = define(loader.UncheckedSymbol, finding.Rule{
		Severity: finding.Skipped, Unit: "symbol",
		Expected: "Every library that could define the symbol has been found.",
		Effect:   "Whether the symbol is defined has not been checked.",
		Origin:   "A library that is missing, or that the system is expected to provide.",
		Remedy:   giveTheRoot,
	})
	_ = define(loader.UncheckedFile, finding.Rule{
		Severity: finding.Skipped, Unit: "file",
		Expected: "Elfwright knows the file's loader or, for an object, its machine. The file does not exceed Elfwright's limits.",
		Effect:   "Whether it loads has not been checked.",
		Origin:   "A file for another system or machine, or a damaged one.",
		Remedy:   "Try it on that system.",
	})
)
