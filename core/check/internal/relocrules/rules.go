package relocrules

import "github.com/elfwright/elfwright/core/finding"

// Rules lists this package's rules.
var Rules finding.Catalog

const (
	editedAfterLinking = "A tool that edited the file after it was made, or damage in storage or transit."
	buildAgain         = "Build the file again, and check it after each tool that touches it."
)

var (
	badTable = Rules.Define(finding.Rule{
		ID: "reloc/table", Severity: finding.Error,
		Expected: "A relocation table can be decoded completely. A static or kept table names the section that it applies to.",
		Effect:   "Relocations are lost or applied to the wrong bytes.",
		Origin:   editedAfterLinking,
		Remedy:   buildAgain,
	})
	unknownTable = Rules.Define(finding.Rule{
		ID: "reloc/unknown-format", Severity: finding.Warning,
		Expected: "A relocation table is REL, RELA, RELR, CREL or Android's packed form.",
		Effect:   "Its entries are not shown, applied or checked.",
		Origin:   "A newer format, or an objcopy or strip that did not know the format and changed the section's type.",
		Remedy:   "Use the file as it was before that tool, or link it with a common format.",
	})
	malformedRELR = Rules.Define(finding.Rule{
		ID: "reloc/relr", Severity: finding.Error,
		Expected: "A RELR table starts with an address entry, which gives the base for the bitmaps that follow.",
		Effect:   "The loader adds the load bias to words near address 0, and crashes.",
		Origin:   "A rewriter that encoded the table again, or an odd address, which RELR cannot hold.",
		Remedy:   "Link without -z pack-relative-relocs before using that tool.",
	})
	relrWithoutVersion = Rules.Define(finding.Rule{
		ID: "hazard/relr-version", Severity: finding.Warning,
		Expected: "A file that uses DT_RELR and glibc's versioned symbols lists GLIBC_ABI_DT_RELR among its version needs.",
		Effect:   "glibc 2.36 and later refuse to load the file; older ones load it and skip the relocations.",
		Origin:   "lld's --pack-dyn-relocs=relr, which is meant for Android, musl and ChromeOS.",
		Remedy:   "Link with -z pack-relative-relocs instead.",
	})
	badSymbol = Rules.Define(finding.Rule{
		ID: "reloc/symbol-index", Severity: finding.Error,
		Expected: "A relocation's symbol index is below the number of symbols in the table that sh_link names.",
		Effect:   "A linker or loader rejects the file or binds garbage; BOLT reads past the symbol table and aborts.",
		Origin:   "A tool that removed symbols and left the relocations, or damage.",
		Remedy:   "Use the file as it was before strip or objcopy, or remove its kept relocations too.",
	})
	missingSymbol = Rules.Define(finding.Rule{
		ID: "reloc/missing-symbol", Severity: finding.Error,
		Expected: "A relocation that needs a symbol's address, contents or size has a symbol.",
		Effect:   "The slot gets 0 or the load address, and the program crashes when it uses it.",
		Origin:   editedAfterLinking,
		Remedy:   buildAgain,
	})
	badPlace = Rules.Define(finding.Rule{
		ID: "reloc/place", Severity: finding.Error,
		Expected: "The whole field of a static or kept relocation lies within its section.",
		Effect:   "A linker rejects the file, and a rewriter or reader touches bytes of another section or crashes.",
		Origin:   "A tool that shrank or moved the section and left its relocations, or damage.",
		Remedy:   buildAgain,
	})
	unknownType = Rules.Define(finding.Rule{
		ID: "reloc/unknown-type", Severity: finding.Warning,
		Expected: "Each relocation's type is one that the machine's ABI defines.",
		Effect:   "These were not checked. A linker or loader that does not know the type rejects the file.",
		Origin:   "A newer ABI, or damage.",
		Remedy:   "Compare the number with the ABI of the toolchain that made the file.",
	})
	foreignType = Rules.Define(finding.Rule{
		ID: "reloc/foreign-type", Severity: finding.Skipped, Unit: "relocation",
		Expected: "Elfwright knows each relocation's type.",
		Effect:   "For these relocations, only the symbol index was checked.",
		Origin:   "A machine whose relocation types Elfwright knows only in part or not at all, or a vendor's extension.",
		Remedy:   "None is needed.",
	})
	unapplied = Rules.Define(finding.Rule{
		ID: "reloc/unapplied", Severity: finding.Skipped, Unit: "relocation",
		Expected: "Every relocation of a debug or unwind section can be applied before the section is read.",
		Effect:   "These fields are read as they are stored, so the names, addresses or sizes in them may be wrong.",
		Origin:   "A relocation type that only a linker can compute, or one that Elfwright does not compute.",
		Remedy:   "Link the object, and read the result.",
	})
	duplicate = Rules.Define(finding.Rule{
		ID: "reloc/duplicate", Severity: finding.Note,
		Expected: "Each field has only one relocation.",
		Effect:   "None at run time, since both write the same value. BOLT has crashed on such pairs.",
		Origin:   "A .reloc directive on a field that has a relocation already.",
		Remedy:   "Remove the directive if it makes a tool fail.",
	})
	conflict = Rules.Define(finding.Rule{
		ID: "reloc/conflict", Severity: finding.Error,
		Expected: "If two relocations patch the same field, they write the same value, and neither adds to what the other wrote.",
		Effect:   "The result depends on their order, or the load bias is added twice.",
		Origin:   "A rewriter that added an entry and kept the old one, or a stray .reloc directive.",
		Remedy:   buildAgain,
	})
	overlap = Rules.Define(finding.Rule{
		ID: "reloc/overlap", Severity: finding.Error,
		Expected: "The fields of different relocations do not overlap.",
		Effect:   "One overwrites part of the other.",
		Origin:   editedAfterLinking,
		Remedy:   buildAgain,
	})
	overflow = Rules.Define(finding.Rule{
		ID: "reloc/overflow", Severity: finding.Error,
		Expected: "A relocation's value fits its field.",
		Effect:   "A linker or JIT refuses it, or truncates it and the reference goes to the wrong place.",
		Origin:   "Sections placed too far apart for the code model, or a link with --noinhibit-exec.",
		Remedy:   "Place the sections closer together, or compile with a larger -mcmodel.",
	})
	misaligned = Rules.Define(finding.Rule{
		ID: "reloc/misaligned", Severity: finding.Error,
		Expected: "A relocation's value has the alignment that its field requires, since the field does not store the low bits.",
		Effect:   "A linker or JIT refuses it, or drops its low bits and the reference goes to the wrong place.",
		Origin:   "A symbol that is less aligned than its declaration says, often one defined in assembly.",
		Remedy:   "Align the definition.",
	})
	tagsDisagree = Rules.Define(finding.Rule{
		ID: "reloc/dynamic-tags", Severity: finding.Error,
		Expected: "The dynamic tags and the section headers describe the same relocation tables, entry sizes and counts.",
		Effect:   "The loader reads only the tags, so the relocations that it applies differ from those that tools show.",
		Origin:   "A rewriter that moved or resized a table and updated only one description.",
		Remedy:   buildAgain,
	})
	unmapped = Rules.Define(finding.Rule{
		ID: "reloc/unmapped", Severity: finding.Error,
		Expected: "A dynamic relocation's field lies within a loadable segment.",
		Effect:   "The loader crashes, or overwrites another library's memory.",
		Origin:   editedAfterLinking,
		Remedy:   buildAgain,
	})
	readOnly = Rules.Define(finding.Rule{
		ID: "reloc/read-only", Severity: finding.Error,
		Expected: "A dynamic relocation's field is writable, unless the file has DT_TEXTREL.",
		Effect:   "The loader crashes with a segmentation fault.",
		Origin:   "A rewriter or linker script that put relocated data in a read-only segment.",
		Remedy:   "Put the section in a writable or RELRO segment.",
	})
	textRelocation = Rules.Define(finding.Rule{
		ID: "hazard/text-relocations", Severity: finding.Warning,
		Expected: "Read-only segments need no relocation at load time.",
		Effect:   "Their pages are not shared. Android and SELinux refuse the file, and BOLT cannot move the code.",
		Origin:   "An object compiled without -fPIC, or assembly that holds absolute addresses.",
		Remedy:   "Compile everything with -fPIC, and link with -z text to find the cause.",
	})
	nearTarget = Rules.Define(finding.Rule{
		ID: "reloc/target-beside-image", Severity: finding.Warning,
		Expected: "A relative relocation points inside the file's own segments.",
		Effect:   "Harmless if the code adds an index before it uses the pointer; otherwise a wild access.",
		Origin:   "A pointer to a table minus a constant index, which compilers may form, or a wrong addend.",
		Remedy:   "Look at how the slot is used.",
	})
	wildTarget = Rules.Define(finding.Rule{
		ID: "reloc/target-outside-image", Severity: finding.Error,
		Expected: "A relative relocation points inside the file's own segments, and an IFUNC's resolver is code.",
		Effect:   "The program crashes when it follows the pointer.",
		Origin:   "A rewriter that moved the target and wrote a wrong addend, or damage.",
		Remedy:   buildAgain,
	})
	disagrees = Rules.Define(finding.Rule{
		ID: "reloc/bytes-disagree", Severity: finding.Error,
		Expected: "The bytes at a kept relocation's place hold its computed value, or a known linker relaxation of it.",
		Effect:   "If the bytes are wrong, the program misbehaves. If the relocation is wrong, a rewriter that trusts it breaks the program.",
		Origin: "A patch after linking, or a linker's bug: gold on AArch64 misplaces the relocations of each section that precedes a " +
			"stub table.",
		Remedy: "Run `elfwright relocs --explain` on the entry to see both values, and compare with the file as it was linked.",
	})
	displaced = Rules.Define(finding.Rule{
		ID: "reloc/section-symbol", Severity: finding.Warning,
		Expected: "A section symbol's value is the start of its section, from which addends are measured.",
		Effect:   "The program runs, but symbol plus addend is wrong, so a rewriter that trusts it breaks the program.",
		Origin:   "lld with --emit-relocs and --fix-cortex-a53-843419, which gcc passes by default on AArch64.",
		Remedy:   "Link with -mno-fix-cortex-a53-843419 or another linker, or use a tool that trusts the bytes.",
	})
	unmerged = Rules.Define(finding.Rule{
		ID: "reloc/merged-addend", Severity: finding.Warning,
		Expected: "When the linker merges strings or constants, it updates the addends of the kept relocations that refer to them.",
		Effect:   "The program runs, but symbol plus addend names another constant, so a tool that trusts it goes wrong.",
		Origin:   "mold 1.10 with --emit-relocs.",
		Remedy:   "Use another linker, or a tool that trusts the bytes.",
	})
	sortedAfterLinking = Rules.Define(finding.Rule{
		ID: "reloc/sorted-table", Severity: finding.Note,
		Expected: "The bytes at a kept relocation's place hold its computed value.",
		Effect:   "These relocations describe the table as it was before it was sorted.",
		Origin:   "The Linux build sorts its exception, unwind and ftrace tables after linking.",
		Remedy:   "Nothing. For such a table, trust the bytes and not the relocations.",
	})
	unverified = Rules.Define(finding.Rule{
		ID: "reloc/unverified", Severity: finding.Skipped, Unit: "relocation",
		Expected: "Every kept relocation can be computed again and compared with the bytes.",
		Effect:   "These relocations were not compared with the bytes.",
		Origin: "A REL table, whose addends the linker overwrites, an unwind table that it rearranged, or code for a machine other " +
			"than x86-64 and AArch64.",
		Remedy: "Nothing, unless you suspect these places.",
	})
	relrInterior = Rules.Define(finding.Rule{
		ID: "hazard/relr-inside-function", Severity: finding.Note,
		Expected: "This is legal: a table of label addresses, as computed goto uses, may be packed as RELR.",
		Effect: "BOLT 22 fails on such a file and leaves a half-written output. On AArch64 it writes wrong values to the table if the " +
			"function is skipped, and so does BOLT 16.",
		Origin: "Computed goto in code linked with -z pack-relative-relocs.",
		Remedy: "For BOLT, link with -z nopack-relative-relocs.",
	})
	keptWithoutSymbol = Rules.Define(finding.Rule{
		ID: "hazard/kept-without-symbol", Severity: finding.Note,
		Expected: "This is legal: a relocation with symbol index 0 uses the value 0.",
		Effect:   "BOLT has aborted on such entries on AArch64, and no rewriter can tell from them what the field refers to.",
		Origin:   "An absolute value in a .reloc directive, or a symbol that the linker or strip dropped.",
		Remedy:   "For BOLT, skip the function with -skip-funcs; link with --discard-none, and do not strip before rewriting.",
	})
	keptStripped = Rules.Define(finding.Rule{
		ID: "hazard/kept-stripped", Severity: finding.Warning,
		Expected: "If a file has kept relocations, they also cover its data pointers and its initialisers.",
		Effect:   "BOLT assumes that the remaining relocations are complete, so it moves functions without updating every reference.",
		Origin:   "strip or objcopy, which drop each relocation whose symbol they remove.",
		Remedy:   "Rewrite the file as it was linked, and strip it afterwards.",
	})
	namesNeedRelocations = Rules.Define(finding.Rule{
		ID: "hazard/names-need-relocations", Severity: finding.Note,
		Expected: "This is legal: an offset into .debug_str may be correct only after it is relocated.",
		Effect: "pahole and readelf 2.40 skip these relocations, and print the first string, usually the compiler's name, for every " +
			"name.",
		Origin: "A BPF object that refers to its debug strings through symbols, or one assembled with --crel.",
		Remedy: "Give those tools the copy that `elfwright resolve FILE -o OUT` writes.",
	})
)
