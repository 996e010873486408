package elfrules

import "github.com/elfwright/elfwright/core/finding"

// Rules lists this package's rules.
var Rules finding.Catalog

const (
	edited     = "A tool that edited the file after it was made, or damage in storage or transit."
	buildAgain = "Build the file again, and check it after each tool that touches it."
)

var (
	badHeader = Rules.Define(finding.Rule{
		ID: "elf/header", Severity: finding.Error,
		Expected: "The program and section headers that the ELF header points to lie within the file, and the sections have readable names.",
		Effect:   "Tools reject the file or miss parts of it. Only what was readable has been checked.",
		Origin:   "An interrupted copy, or a tool that stopped while writing. Section headers usually come last, so they are lost first.",
		Remedy:   "Compare the file's size with the original's, and fetch or build it again.",
	})
	headersOverlap = Rules.Define(finding.Rule{
		ID: "elf/headers-overlap", Severity: finding.Warning,
		Expected: "The program headers and the section headers do not overlap.",
		Effect:   "The program runs, but its first section header is garbage, and some readers refuse the file: `go version` does.",
		Origin:   "patchelf, when it adds a segment to a Go program, whose section headers follow the program headers.",
		Remedy:   "Set the search path or the interpreter at link time, instead of with patchelf.",
	})
	truncated = Rules.Define(finding.Rule{
		ID: "elf/truncated", Severity: finding.Error,
		Expected: "The bytes of every section and segment lie within the file.",
		Effect:   "Readers fail, and the program gets SIGBUS when it touches the missing pages.",
		Origin:   "An interrupted copy, a full disk, or a tool that stopped while writing.",
		Remedy:   "Compare the file's size with the original's, and fetch or build it again.",
	})
	badCompression = Rules.Define(finding.Rule{
		ID: "elf/compression", Severity: finding.Error,
		Expected: "A compressed section expands to exactly the size in its header.",
		Effect:   "Debuggers and linkers drop the section. Only the part before the damage has been checked.",
		Origin:   edited,
		Remedy:   buildAgain,
	})
	tooLarge = Rules.Define(finding.Rule{
		ID: "elf/too-large", Severity: finding.Skipped, Unit: "section",
		Expected: "A compressed section fits in the available memory once it is decompressed.",
		Effect:   "That part has not been checked.",
		Origin:   "A very large file, or a false size in the section's header.",
		Remedy:   "Check the file on the command line, which has the most memory.",
	})
	unfamiliarMachine = Rules.Define(finding.Rule{
		ID: "elf/unfamiliar-machine", Severity: finding.Skipped, Unit: "file",
		Expected: "Elfwright knows how the file's machine uses addresses.",
		Effect:   "Each table was checked by itself, but the addresses in segments, sections, symbols, DWARF and FDEs were not compared.",
		Origin: "A signal processor, a microcontroller or a virtual machine, which may count addresses in words or have several " +
			"address spaces.",
		Remedy: "None is needed.",
	})
	coreDump = Rules.Define(finding.Rule{
		ID: "elf/core-dump", Severity: finding.Skipped, Unit: "core dump",
		Expected: "The file is a program, a library or an object.",
		Effect:   "This is a core dump. Only its ELF structure was checked, which does not show why the process crashed.",
		Origin:   "The kernel, gcore or an emulator.",
		Remedy:   "Run `elfwright crash` on it.",
	})
	unknownExtension = Rules.Define(finding.Rule{
		ID: "elf/unknown-extension", Severity: finding.Skipped, Unit: "place",
		Expected: "Elfwright knows each section's compression method, and how this machine or firmware lays out notes and segments.",
		Effect:   "The section has not been checked.",
		Origin:   "A vendor's or an operating system's extension to ELF.",
		Remedy:   "None is needed.",
	})
	badSection = Rules.Define(finding.Rule{
		ID: "elf/section-header", Severity: finding.Error,
		Expected: "A section's sh_link and group members name sections that exist, and its alignment is a power of two.",
		Effect:   "Linkers reject the file, and readers follow the wrong table.",
		Origin:   "A tool that removed or reordered sections without renumbering them, or damage.",
		Remedy:   buildAgain,
	})
	sectionOverlap = Rules.Define(finding.Rule{
		ID: "elf/section-overlap", Severity: finding.Error,
		Expected: "Sections do not overlap in the file.",
		Effect:   "One of them is read with the other's contents, and strip or objcopy will corrupt it.",
		Origin:   "A tool that grew a section in place, or damage.",
		Remedy:   buildAgain,
	})
	addressOverlap = Rules.Define(finding.Rule{
		ID: "elf/address-overlap", Severity: finding.Warning,
		Expected: "In a file that a loader maps, sections do not overlap in memory.",
		Effect:   "Tools attribute the shared addresses to only one of the sections.",
		Origin:   "Overlays in a linker script, or a tool that grew a section in place.",
		Remedy:   "Nothing, if the overlay is intended.",
	})
	sectionSegment = Rules.Define(finding.Rule{
		ID: "elf/section-segment", Severity: finding.Error,
		Expected: "Each loaded section lies in a loadable segment that maps its bytes with the permissions that it needs. Section and " +
			"program headers agree on where tables such as .dynamic are.",
		Effect: "The loader reads only segments, so the program's memory differs from what section-based tools show.",
		Origin: "A rewriter or patcher that updated only one kind of header, or strip run on such a tool's output.",
		Remedy: "Strip before rewriting or patching, and check the file after each step.",
	})
	badSegment = Rules.Define(finding.Rule{
		ID: "elf/segment", Severity: finding.Error,
		Expected: "Loadable segments are in address order, do not overlap and can be mapped from the file. They contain the other segments " +
			"that the loader reads.",
		Effect: "The kernel or the loader refuses the file, or maps it wrongly and crashes.",
		Origin: "A rewriter or patcher that added a segment, or strip run on such a tool's output.",
		Remedy: "Strip before rewriting or patching, and check the file after each step.",
	})
	badEntry = Rules.Define(finding.Rule{
		ID: "elf/entry", Severity: finding.Error,
		Expected: "The entry point, DT_INIT and DT_FINI lie in an executable segment.",
		Effect:   "The program crashes when it starts or exits.",
		Origin:   "A rewriter that moved the code, or a wrong entry symbol.",
		Remedy:   buildAgain,
	})
	badSymbols = Rules.Define(finding.Rule{
		ID: "elf/symbol", Severity: finding.Error,
		Expected: "A symbol table's size is a multiple of its entry size, and each symbol's name, section and version exist.",
		Effect:   "Linkers and loaders reject the file or bind the wrong symbol.",
		Origin:   edited,
		Remedy:   buildAgain,
	})
	symbolOrder = Rules.Define(finding.Rule{
		ID: "elf/symbol-order", Severity: finding.Warning,
		Expected: "Local symbols come first, and sh_info counts them.",
		Effect:   "Linkers warn about the file or reject it as an input.",
		Origin:   "A tool that changed a symbol's binding or added symbols, or an old linker.",
		Remedy:   "Nothing, unless other files will be linked against this one.",
	})
	symbolOutside = Rules.Define(finding.Rule{
		ID: "elf/symbol-outside-section", Severity: finding.Warning,
		Expected: "A function or object with a size lies within its section.",
		Effect:   "Debuggers, profilers and rewriters attribute the wrong bytes to it.",
		Origin:   "A wrong .size directive, a tool that moved or shrank the section, or strip run on BOLT's output.",
		Remedy:   "Correct the directive, or build the file again.",
	})
	badDynamic = Rules.Define(finding.Rule{
		ID: "elf/dynamic", Severity: finding.Error,
		Expected: "The dynamic table ends with DT_NULL, its strings are in DT_STRTAB, and its addresses are mapped and agree with the " +
			"sections.",
		Effect: "The loader crashes, or looks for the wrong libraries and symbols.",
		Origin: "A tool that moved a table without updating its dynamic tag, or a damaged file.",
		Remedy: buildAgain,
	})
	badNote = Rules.Define(finding.Rule{
		ID: "elf/note", Severity: finding.Warning,
		Expected: "Each note lies within its section.",
		Effect:   "This note and the ones after it are lost. They may include the build id and the GNU properties.",
		Origin:   "Notes of different alignments in one section, or hand-written ones with wrong sizes.",
		Remedy:   "Correct the sizes, or keep such notes in sections of their own.",
	})
)
