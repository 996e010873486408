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
	otherRelease = "The library in the root is of another release than the one that the file was linked with."
	giveTheRoot  = "Name a root that holds the system on which the file is to run."
	initialExec  = "-ftls-model=initial-exec, or the attribute for it, in a library with large thread-local variables."
)

var (
	_ = define(loader.MissingInterpreter, finding.Rule{
		Severity: finding.Error,
		Expected: "The dynamic loader that PT_INTERP names exists.",
		Effect:   "Starting the program fails with \"No such file or directory\", though the program is there.",
		Origin:   "A program for another C library, machine or distribution, such as one for glibc on a musl system.",
		Remedy:   "Install that loader and its C library, build for this system, or link statically.",
	})
	_ = define(loader.MissingLibrary, finding.Rule{
		Severity: finding.Error,
		Expected: "Each library that is needed is in one of the places that the loader searches.",
		Effect:   cannotOpen,
		Origin:   "A library that is not installed or not packaged, one of another major version, or a missing search path.",
		Remedy:   "Install or ship the library under that name, or link with -Wl,-rpath,'$ORIGIN/...' to lead there.",
	})
	_ = define(loader.WrongMachine, finding.Rule{
		Severity: finding.Error,
		Expected: "A library of the needed name is for the same machine and ABI as the program.",
		Effect:   "glibc passes over any other, and then says that there is no such file. musl and bionic fail on the first.",
		Origin:   "A cross build that copied a library of the build machine, or a mix of 32 and 64 bits.",
		Remedy:   "Install the library that is built for the program's machine.",
	})
	_ = define(loader.UnloadableLibrary, finding.Rule{
		Severity: finding.Error,
		Expected: "The first file of the needed name in the search is a whole shared library.",
		Effect:   "The loader stops there, with \"invalid ELF header\", \"file too short\" or SIGBUS.",
		Origin:   "A symbolic link that was copied as text, a Git LFS pointer, a linker script, a debug file or an interrupted copy.",
		Remedy:   "Put the library itself in that place.",
	})
	_ = define(loader.NotInherited, finding.Rule{
		Severity: finding.Error,
		Expected: "A library that needs others from a private directory has a search path of its own.",
		Effect:   cannotOpen + " DT_RUNPATH, unlike DT_RPATH, serves only the file that has it.",
		Origin:   "-rpath on the program alone, with a linker that writes DT_RUNPATH, as most now do.",
		Remedy:   "Link the library with -Wl,-rpath,'$ORIGIN' too, or the program with -Wl,--disable-new-dtags.",
	})
	_ = define(loader.StaleCache, finding.Rule{
		Severity: finding.Error,
		Expected: "A library in a directory of ld.so.conf is listed in ld.so.cache, which is all that the loader reads.",
		Effect:   cannotOpen,
		Origin:   "A library or a directory was added, and ldconfig has not run since.",
		Remedy:   "Run ldconfig, or ldconfig -r for a root that is not the running system.",
	})
	_ = define(loader.LeftToHost, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library can find the libraries that are installed with it.",
		Effect:   "It loads only into a program that has loaded the other already, or whose DT_RPATH or LD_LIBRARY_PATH leads there.",
		Origin:   "A plug-in that needs a private library of its host, or a missing search path.",
		Remedy:   "Nothing, if it has only that host. Otherwise link it with -Wl,-rpath,'$ORIGIN/...'.",
	})
	_ = define(loader.MissingVersion, finding.Rule{
		Severity: finding.Error,
		Expected: "Each library defines the versions that are needed of it.",
		Effect:   "glibc's loader stops with \"version not found\".",
		Origin:   "The file was built on a newer system than the root is.",
		Remedy:   "Build on the oldest system that it must run on, or ship the newer library.",
	})
	_ = define(loader.UnversionedLibrary, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library of which versions are needed defines versions.",
		Effect:   "glibc prints \"no version information available\" at each start, and binds by name alone.",
		Origin:   "A library that was built without its version script, as by another distribution.",
		Remedy:   "Use the library that the file was linked with, or link the file with this one.",
	})
	_ = define(loader.MissingSymbol, finding.Rule{
		Severity: finding.Error,
		Expected: "Every symbol that a relocation needs is defined, unless the reference is weak.",
		Effect:   "The program ends with \"symbol lookup error\", at its start or at the first call.",
		Origin:   otherRelease,
		Remedy:   "Install the release that it was linked with, or link it again. `deps --symbol` shows who needs and who defines it.",
	})
	_ = define(loader.Underlinked, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library that others link with names every library whose symbols it uses.",
		Effect:   "It works only in programs that happen to define or load those symbols.",
		Origin:   "A missing -l when the library was linked, or callbacks that every user must define.",
		Remedy:   "Link it with -Wl,--no-undefined, and add what the linker then misses.",
	})
	_ = define(loader.SymbolFromHost, finding.Rule{
		Severity: finding.Note,
		Expected: "A plug-in may leave symbols to the program that loads it.",
		Effect:   "It loads only into a program that exports them.",
		Origin:   "An extension module of Python, Perl, PostgreSQL or the like.",
		Remedy:   "Nothing, if the host defines them.",
	})
	_ = define(loader.CopyGrew, finding.Rule{
		Severity: finding.Error,
		Expected: "A variable that a program copies from a library is no larger than when the program was linked.",
		Effect:   "Only a part is copied. The library then uses the short copy, and reads or writes past its end.",
		Origin:   otherRelease,
		Remedy:   "Link the program again. A library that changes the size of an exported variable needs a new soname.",
	})
	_ = define(loader.CopyShrank, finding.Rule{
		Severity: finding.Warning,
		Expected: "A variable that a program copies from a library is no smaller than when the program was linked.",
		Effect:   "The program finds zeros in the part that is gone.",
		Origin:   otherRelease,
		Remedy:   "Link the program again.",
	})
	_ = define(loader.StaticTLSOfPlugIn, finding.Rule{
		Severity: finding.Error,
		Expected: "A plug-in needs no more initial-exec TLS than dlopen can give: about 1,664 bytes in all with" +
			" glibc, and none with musl or bionic.",
		Effect: "dlopen fails with \"cannot allocate memory in static TLS block\".",
		Origin: initialExec,
		Remedy: "Build it with -ftls-model=global-dynamic, or have the program load it at its start.",
	})
	_ = define(loader.StaticTLSOfLibrary, finding.Rule{
		Severity: finding.Warning,
		Expected: "A library, with those that it needs, has no more initial-exec TLS than dlopen can give.",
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
		Effect:   "It can be linked only into programs.",
		Origin:   notPIC.Origin,
		Remedy:   "Nothing, if it is only for programs. Otherwise compile it with -fPIC.",
	})
	_ = define(loader.UncheckedLibrary, finding.Rule{
		Severity: finding.Skipped, Unit: "needed file",
		Expected: "The root holds every library that is needed.",
		Effect:   "Whether the library will be there, with the right versions and symbols, has not been checked.",
		Origin:   "The root is a package, which leaves some libraries to the system; or the file lies outside the root.",
		Remedy:   giveTheRoot,
	})
	_ = define(loader.UncheckedSymbol, finding.Rule{
		Severity: finding.Skipped, Unit: "symbol",
		Expected: "Every library in which a symbol may be has been found.",
		Effect:   "Whether the symbol is defined has not been checked.",
		Origin:   "A library that is missing, or that is left to the system.",
		Remedy:   giveTheRoot,
	})
	_ = define(loader.UncheckedFile, finding.Rule{
		Severity: finding.Skipped, Unit: "file",
		Expected: "The file is for a loader, or an object is for a machine, whose rules are known, and stays within the limits.",
		Effect:   "Whether it loads has not been checked.",
		Origin:   "A file for another system or machine, or a damaged one.",
		Remedy:   "Try it on that system.",
	})
)
