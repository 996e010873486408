// Package startuprules checks what a loader, or a static program's start-up code, relies on in one file.
package startuprules

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/loader"
	"github.com/elfwright/elfwright/core/program"
)

// Rules lists the rules that Check runs.
var Rules finding.Catalog

const (
	renamed     = "A tool that changed a name in .dynstr, or added a symbol, without rebuilding the hash table."
	linkerEdits = "A linker script, or a tool that edited the program headers."
	removedNeed = "patchelf --remove-needed or --replace-needed, which leaves the version needs as they were."
)

var (
	badHash = Rules.Define(finding.Rule{
		ID: "elf/hash-table", Severity: finding.Error,
		Expected: "Every exported symbol can be found by its name in DT_GNU_HASH, or in DT_HASH if that is the only table.",
		Effect:   "The loader and dlsym say \"undefined symbol\" for a symbol that readelf and nm show.",
		Origin:   renamed,
		Remedy:   "Link the file again, or rename with a tool that rebuilds the table, such as patchelf --rename-dynamic-symbols.",
	})
	staleSecondHash = Rules.Define(finding.Rule{
		ID: "elf/unused-hash-table", Severity: finding.Warning,
		Expected: "If the file has both DT_HASH and DT_GNU_HASH, both tables find the same symbols.",
		Effect:   "glibc, musl and bionic use DT_GNU_HASH. Older loaders, and tools that read only DT_HASH, miss the symbols.",
		Origin:   renamed,
		Remedy:   badHash.Remedy,
	})
	badVersionHash = Rules.Define(finding.Rule{
		ID: "elf/version-hash", Severity: finding.Error,
		Expected: "Each symbol version is stored with the hash of its name.",
		Effect:   "glibc and bionic compare the hashes first, and so do not find a version that readelf shows.",
		Origin:   "A tool that renamed a version in .dynstr, for example to make a file run with an older glibc.",
		Remedy:   "Store the new name's hash in vd_hash or vna_hash, or link the file again.",
	})
	versionWithoutLibrary = Rules.Define(finding.Rule{
		ID: "elf/version-need", Severity: finding.Error,
		Expected: "Every library that .gnu.version_r names gets loaded.",
		Effect:   "glibc's loader aborts with \"Assertion `needed != NULL' failed\", and bionic's refuses the file.",
		Origin:   removedNeed,
		Remedy:   "Put the library back with patchelf --add-needed, or link the file again without it.",
	})
	versionOfIndirectLibrary = Rules.Define(finding.Rule{
		ID: "elf/version-need-indirect", Severity: finding.Warning,
		Expected: "Every library that .gnu.version_r names is also in DT_NEEDED.",
		Effect:   "With glibc the file loads only as long as something else loads that library.",
		Origin:   removedNeed,
		Remedy:   versionWithoutLibrary.Remedy,
	})
	badTLS = Rules.Define(finding.Rule{
		ID: "elf/tls", Severity: finding.Error,
		Expected: "PT_TLS covers every thread-local section, with its initial values and its alignment.",
		Effect:   "Thread-local variables start with wrong values, are misaligned, or overlap other memory.",
		Origin:   linkerEdits,
		Remedy:   "Keep .tdata and .tbss together, in that order, and link the file again.",
	})
	badRELRO = Rules.Define(finding.Rule{
		ID: "elf/relro", Severity: finding.Error,
		Expected: "The pages of PT_GNU_RELRO contain nothing that is written to or executed after relocation.",
		Effect:   "The program gets SIGSEGV at the first such write or call, or the loader cannot protect the pages.",
		Origin:   linkerEdits,
		Remedy:   "End the region before .got.plt and .data, on a page boundary (DATA_SEGMENT_RELRO_END).",
	})
	selfRelocatingWithPath = Rules.Define(finding.Rule{
		ID: "elf/static-pie-path", Severity: finding.Error,
		Expected: "A static PIE that uses glibc, and glibc's loader itself, have neither DT_RPATH nor DT_RUNPATH.",
		Effect:   "An assertion fails before anything is relocated, which ends in SIGSEGV without a message.",
		Origin:   "-rpath together with -static-pie, often added by the build system; or patchelf --set-rpath.",
		Remedy:   "Link without -rpath, or run patchelf --remove-rpath.",
	})
	notRelocated = Rules.Define(finding.Rule{
		ID: "elf/static-pie-start", Severity: finding.Error,
		Expected: "A static PIE starts with code that applies its relocations.",
		Effect:   "It gets SIGSEGV at the first pointer that it follows.",
		Origin:   "Linking with crt1.o instead of rcrt1.o. crt1.o defines an empty _dl_relocate_static_pie.",
		Remedy:   "Let the compiler's -static-pie choose the start files, or name rcrt1.o.",
	})
)

// Check runs the rules.
func Check(p *program.Program, c *finding.Collector) {
	f := p.ELF
	// What is cut short or unreadable is reported by the rules for headers, and would only be said again here.
	if !f.IsMapped() || len(f.Damage) > 0 || len(f.Dynamic().Damage) > 0 {
		return
	}
	libc := loader.LibcOf(f)
	if symbols := f.DynamicSymbols(); symbols != nil && len(symbols.Damage) == 0 && f.Dynamic().Has(abi.DT_SYMTAB) {
		checkHashTables(f, symbols, c)
		checkVersions(f, symbols.Versions(), libc, c)
	}
	checkTLS(f, c)
	checkRELRO(f, libc, c)
	if libc == loader.Glibc {
		checkSelfRelocation(p, c)
	}
}
