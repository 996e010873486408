package dwarfrules

import "github.com/elfwright/elfwright/core/finding"

// Rules lists the dwarf family.
var Rules finding.Catalog

const (
	originDamage   = "The file is damaged, or a linker or post-link tool wrote the section wrongly."
	remedyRebuild  = "Build the file again, and check it after each step that changes it."
	originCompiler = "A bug in the compiler or assembler that produced the unit, which the finding names."
	remedyCompiler = "Try a newer compiler. If that does not help, report the entry as a compiler bug."
	originRewriter = "A linker or post-link tool moved code or data without updating the debug information, or the debug file is from " +
		"another build."
	remedyRewriter = "Check the file as it was before that step, and tell the tool to update the debug sections."
)

// The file as a whole.
var (
	lostRelocations = Rules.Define(finding.Rule{
		ID: "dwarf/lost-relocations", Severity: finding.Error,
		Expected: "An object's debug sections still have the relocations for their offsets and addresses.",
		Effect:   "Names, lines and addresses are wrong in every reader, and in whatever is linked from the object.",
		Origin:   "A strip or objcopy step removed the relocation sections and kept the debug sections.",
		Remedy:   "Use the object as it was compiled, or apply the relocations with `elfwright resolve` before they are removed.",
	})
	collapsedNames = Rules.Define(finding.Rule{
		ID: "dwarf/collapsed-names", Severity: finding.Error,
		Expected: "DIEs do not all have the same name.",
		Effect:   "Every type, member and function shows the same string, usually the compiler's name.",
		Origin:   "The string offsets were left to relocations, which were removed or never applied.",
		Remedy:   "Use the object as it was compiled, or apply the relocations with `elfwright resolve` before they are removed.",
	})
	unreadableSection = Rules.Define(finding.Rule{
		ID: "dwarf/unreadable-section", Severity: finding.Error,
		Expected: "Every debug section can be read, decompressed and relocated.",
		Effect:   "What depends on the section is missing or wrong.",
		Origin:   "The file is truncated or damaged, or a relocation cannot be applied.",
		Remedy:   "See the elf and reloc findings, and build or copy the file again.",
	})
	unknownExtension = Rules.Define(finding.Rule{
		ID: "dwarf/unknown-extension", Severity: finding.Skipped, Unit: "place",
		Expected: "Elfwright knows the relocation types, unit types, forms and operations that the DWARF uses.",
		Effect:   "The rest of the expression or unit was not checked. If a relocation type is unknown, none of the DWARF was checked.",
		Origin:   "A machine that Elfwright does not know, or a code in the range that DWARF leaves to vendors.",
		Remedy:   "None is needed. For an object, link it and check the result.",
	})
	bareAddresses = Rules.Define(finding.Rule{
		ID: "dwarf/bare-addresses", Severity: finding.Skipped, Unit: "section",
		Expected: "In an object with several code sections, relocations say which section each DWARF address is in.",
		Effect:   "Addresses are ambiguous, so ranges, lines and symbols were not compared.",
		Origin:   "The debug relocations were applied or removed.",
		Remedy:   "Check the object as it was compiled.",
	})
	missingCompanion = Rules.Define(finding.Rule{
		ID: "dwarf/missing-companion", Severity: finding.Skipped, Unit: "companion file",
		Expected: "The separate debug file, dwz file or split DWARF files that this file refers to are available.",
		Effect:   "Their contents were not checked, and a debugger will not find them either.",
		Origin:   "The debug information is in a separate package, or the file was copied without its debug files.",
		Remedy:   "Put the debug file at the path that this file names, or supply it with --with. In a browser, open the two together.",
	})
	staleCompanion = Rules.Define(finding.Rule{
		ID: "dwarf/stale-companion", Severity: finding.Warning,
		Expected: "The debug file that was found by its name belongs to this build.",
		Effect:   "It was not used, so that debug information was not checked. A debugger will reject it too.",
		Origin:   "One of the two files was rebuilt without the other.",
		Remedy:   "Find the debug file with the id that this finding gives, or rebuild both files.",
	})
	UnusedCompanion = Rules.Define(finding.Rule{
		ID: "dwarf/unused-companion", Severity: finding.Skipped, Unit: "given file",
		Expected: "Each debug file that you supply has the id that the program refers to.",
		Effect:   "It was neither used nor checked.",
		Origin:   "It belongs to another program, or to another build of this one.",
		Remedy:   "Supply the debug file with the id that the message gives.",
	})
	tooCostly = Rules.Define(finding.Rule{
		ID: "dwarf/too-costly", Severity: finding.Skipped, Unit: "place",
		Expected: "Only a few entries refer to any one long string, list or table, and chains of types are short.",
		Effect:   "This part was not checked, because it would take too long. Other tools may take hours to read it.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
)

// Units and entries.
var (
	unitHeader = Rules.Define(finding.Rule{
		ID: "dwarf/unit-header", Severity: finding.Error,
		Expected: "A unit's header has a length within its section, a version from 2 to 5, a known type and the file's address size.",
		Effect:   "Readers lose the unit, and often all that follow it.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	badAbbreviation = Rules.Define(finding.Rule{
		ID: "dwarf/abbreviation", Severity: finding.Error,
		Expected: "An abbreviation table is readable, defines each code once, and gives each attribute once.",
		Effect:   "Readers decode the entries differently or not at all.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	reservedTag = Rules.Define(finding.Rule{
		ID: "dwarf/reserved-tag", Severity: finding.Warning,
		Expected: "Each tag is defined by DWARF 5, or is in the range that is reserved for vendors.",
		Effect:   "Readers ignore the entries that have it.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	attributeForm = Rules.Define(finding.Rule{
		ID: "dwarf/attribute-form", Severity: finding.Error,
		Expected: "Each attribute uses a form that the standard allows for that attribute.",
		Effect:   "Readers ignore the attribute or misread its value.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	unreadableDIE = Rules.Define(finding.Rule{
		ID: "dwarf/unreadable-die", Severity: finding.Error,
		Expected: "Every entry has a known abbreviation, and ends within its unit.",
		Effect:   "Readers lose the rest of the unit, which has not been checked.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	rootDIE = Rules.Define(finding.Rule{
		ID: "dwarf/root-die", Severity: finding.Error,
		Expected: "A unit has one root DIE, whose tag agrees with the unit's header. No other DIE in it has a unit tag.",
		Effect:   "Readers skip the unit or misread it.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	treeShape = Rules.Define(finding.Rule{
		ID: "dwarf/tree-shape", Severity: finding.Warning,
		Expected: "Each list of children, and each table of abbreviations, ends with a null entry.",
		Effect:   "Strict readers refuse the unit.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	badSibling = Rules.Define(finding.Rule{
		ID: "dwarf/sibling", Severity: finding.Error,
		Expected: "DW_AT_sibling points just past the entry's descendants.",
		Effect:   "A reader that skips children loses entries or decodes garbage.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	badReference = Rules.Define(finding.Rule{
		ID: "dwarf/reference", Severity: finding.Error,
		Expected: "A reference points to the start of a DIE.",
		Effect:   "Types, origins or declarations are lost or wrong.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	referenceTag = Rules.Define(finding.Rule{
		ID: "dwarf/reference-tag", Severity: finding.Error,
		Expected: "DW_AT_type refers to a type. DW_AT_abstract_origin and DW_AT_specification refer to another DIE of the same kind.",
		Effect:   "A debugger takes the name or type from an unrelated entry.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	badString = Rules.Define(finding.Rule{
		ID: "dwarf/string", Severity: finding.Error,
		Expected: "A string's offset or index lies within its table, and the string is terminated.",
		Effect:   "Names are lost or wrong.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	badTable = Rules.Define(finding.Rule{
		ID: "dwarf/table", Severity: finding.Error,
		Expected: "A unit's string offsets, addresses and list offsets have a valid header, and indexes stay within them.",
		Effect:   "Every value that goes through the table is lost or wrong.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	fileIndex = Rules.Define(finding.Rule{
		ID: "dwarf/file-index", Severity: finding.Error,
		Expected: "A file number is in the unit's line table.",
		Effect:   "The source file is unknown or wrong.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	strayCallSite = Rules.Define(finding.Rule{
		ID: "dwarf/call-site", Severity: finding.Error,
		Expected: "A call site lies within a subprogram, at any depth.",
		Effect:   "A debugger cannot recover the call's arguments or tail calls.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	badExpression = Rules.Define(finding.Rule{
		ID: "dwarf/expression", Severity: finding.Error,
		Expected: "An expression uses known operations, its branches lead to the start of an operation, and its operands refer to DIEs of " +
			"the right kind.",
		Effect: "A debugger cannot show the value, or shows a wrong one.",
		Origin: originCompiler,
		Remedy: remedyCompiler,
	})
	lostOperand = Rules.Define(finding.Rule{
		ID: "dwarf/lost-operand", Severity: finding.Warning,
		Expected: "DW_OP_implicit_pointer has the offset of a DIE, and a thread-local variable's location has its offset in the TLS block.",
		Effect:   "A debugger cannot follow a pointer that was optimised away, or read a thread-local variable.",
		Origin:   "gcc with -gsplit-dwarf, which writes 0 instead of the DIE's offset, and an address instead of the TLS offset.",
		Remedy:   "Build without -gsplit-dwarf where these values matter.",
	})
	badList = Rules.Define(finding.Rule{
		ID: "dwarf/list", Severity: finding.Error,
		Expected: "A range list or location list starts and ends within its section, and has entries of known kinds.",
		Effect:   "The scope's addresses or the variable's locations are lost.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
)

// Addresses.
var (
	invertedRange = Rules.Define(finding.Rule{
		ID: "dwarf/inverted-range", Severity: finding.Error,
		Expected: "A range of code ends at or after its start.",
		Effect:   "Readers drop the range, or take it to cover most of memory.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	invertedLocation = Rules.Define(finding.Rule{
		ID: "dwarf/inverted-location", Severity: finding.Warning,
		Expected: "An entry of a location list ends at or after its start.",
		Effect:   "The variable has no location there.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	selfOverlap = Rules.Define(finding.Rule{
		ID: "dwarf/self-overlap", Severity: finding.Warning,
		Expected: "The address ranges of one DIE do not overlap, unless identical code folding has made them equal.",
		Effect:   "A reader may count the code twice.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	scopeOverlap = Rules.Define(finding.Rule{
		ID: "dwarf/scope-overlap", Severity: finding.Warning,
		Expected: "The address ranges of sibling scopes do not overlap.",
		Effect:   "Readers disagree about the variables and inlined frames at those addresses.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	outsideParent = Rules.Define(finding.Rule{
		ID: "dwarf/outside-parent", Severity: finding.Warning,
		Expected: "A scope lies within its parent's ranges.",
		Effect:   "A lookup by address does not find the scope at those addresses.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	outsideUnit = Rules.Define(finding.Rule{
		ID: "dwarf/outside-unit", Severity: finding.Error,
		Expected: "A function lies within its unit's ranges.",
		Effect:   "A lookup by address misses the function.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
	functionOverlap = Rules.Define(finding.Rule{
		ID: "dwarf/function-overlap", Severity: finding.Error,
		Expected: "The address ranges of functions do not overlap, unless the linker has folded the functions and the ranges are equal.",
		Effect:   "Tools attribute an address to the wrong function.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
	outsideSection = Rules.Define(finding.Rule{
		ID: "dwarf/outside-section", Severity: finding.Error,
		Expected: "Code lies within a code section, and a variable within a section that is loaded.",
		Effect:   "A debugger sets breakpoints or reads values at the wrong place.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
	belowCode = Rules.Define(finding.Rule{
		ID: "dwarf/below-code", Severity: finding.Warning,
		Expected: "Only code that the linker discarded lies below all code sections. Its unit then has a range at 0, 1, -1 or -2.",
		Effect:   "Readers take the code to be discarded, and lose it.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
	symbolMismatch = Rules.Define(finding.Rule{
		ID: "dwarf/symbol-mismatch", Severity: finding.Warning,
		Expected: "A function or variable has the address and size of its ELF symbol.",
		Effect:   "Tools that read DWARF and tools that read symbols name different things.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
	badAranges = Rules.Define(finding.Rule{
		ID: "dwarf/aranges", Severity: finding.Error,
		Expected: "Each address table in .debug_aranges is readable, refers to a unit, and covers that unit's code.",
		Effect:   "Readers that trust the table find the wrong unit for an address, or none.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
	goToolchain = Rules.Define(finding.Rule{
		ID: "dwarf/go-toolchain", Severity: finding.Note,
		Expected: "Sibling scopes cover different code, locations end after they start, and rows start at instructions.",
		Effect:   "A debugger may miss a few variables, or misplace a breakpoint on a line of assembly.",
		Origin:   "Go's compiler and assembler break these rules in nearly every program.",
		Remedy:   "None is needed.",
	})
	partialAranges = Rules.Define(finding.Rule{
		ID: "dwarf/aranges-partial", Severity: finding.Note,
		Expected: ".debug_aranges, if present, has an address table for every unit that has code.",
		Effect:   "Readers that trust the table, as elfutils before 0.191 does, find nothing at those addresses.",
		Origin:   "gcc writes the table, and clang by default does not.",
		Remedy:   "Compile with -gdwarf-aranges, or remove the section.",
	})
)

// Types.
var (
	memberOverlap = Rules.Define(finding.Rule{
		ID: "dwarf/member-overlap", Severity: finding.Error,
		Expected: "The members of a struct occupy different bits.",
		Effect:   "A debugger shows wrong values for them.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	memberOverrun = Rules.Define(finding.Rule{
		ID: "dwarf/member-overrun", Severity: finding.Error,
		Expected: "A member ends within its struct or union.",
		Effect:   "A debugger reads past the object.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	typeCycle = Rules.Define(finding.Rule{
		ID: "dwarf/type-cycle", Severity: finding.Error,
		Expected: "A type refers to itself only through a pointer, and no DIE is its own origin.",
		Effect:   "Readers loop for ever or overflow their stacks.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
)

// Lines.
var (
	badLineTable = Rules.Define(finding.Rule{
		ID: "dwarf/line-table", Severity: finding.Error,
		Expected: "DW_AT_stmt_list names a line table whose header and program are readable.",
		Effect:   "The unit's source lines are lost or wrong.",
		Origin:   originDamage,
		Remedy:   remedyRebuild,
	})
	lineShape = Rules.Define(finding.Rule{
		ID: "dwarf/line-shape", Severity: finding.Warning,
		Expected: "A line table belongs to one compile unit, has no extra bytes in its header, and ends with DW_LNE_end_sequence.",
		Effect:   "Readers disagree about its rows.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	lineOrder = Rules.Define(finding.Rule{
		ID: "dwarf/line-order", Severity: finding.Error,
		Expected: "Addresses never decrease within a sequence of a line table.",
		Effect:   "A lookup by address finds the wrong line.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	lineInInstruction = Rules.Define(finding.Rule{
		ID: "dwarf/line-in-instruction", Severity: finding.Warning,
		Expected: "The address of each line-table row is the start of an instruction.",
		Effect:   "A breakpoint on that line corrupts the instruction.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
)

// Indexes.
var (
	badNames = Rules.Define(finding.Rule{
		ID: "dwarf/names", Severity: finding.Error,
		Expected: ".debug_names is readable, its hash table finds each name, and each entry leads to a DIE of that name and tag.",
		Effect:   "A debugger that trusts the index misses definitions or finds wrong ones.",
		Origin:   originRewriter,
		Remedy:   remedyRewriter,
	})
	incompleteNames = Rules.Define(finding.Rule{
		ID: "dwarf/names-incomplete", Severity: finding.Warning,
		Expected: ".debug_names lists every named definition of the units that it covers.",
		Effect:   "A debugger that trusts the index misses them.",
		Origin:   originCompiler,
		Remedy:   remedyCompiler,
	})
	badPackage = Rules.Define(finding.Rule{
		ID: "dwarf/package-index", Severity: finding.Error,
		Expected: "In a .dwp file's index, every row can be found by its hash, and no two units share a part of a section.",
		Effect:   "Split units are lost, or are read with another unit's tables.",
		Origin:   "A bug in dwp, or a .dwp file of over 4 GiB.",
		Remedy:   "Build the .dwp file again with a newer dwp.",
	})
)
