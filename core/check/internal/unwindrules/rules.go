package unwindrules

import "github.com/elfwright/elfwright/core/finding"

// Rules lists the rules of this package.
var Rules finding.Catalog

const (
	rewritten = "A rewriter, a linker script or a linker's bug."
	relink    = "Link or rewrite the file again, and report the problem to the tool's maintainers."
	assembly  = "Hand-written .cfi directives, or a rewriter that moved code without its call-frame information."
	mendCFI   = "Correct the function's .cfi directives, or leave it out of the rewrite."
)

var (
	damaged = Rules.Define(finding.Rule{
		ID: "unwind/damaged", Severity: finding.Error,
		Expected: "Every entry, instruction and expression of the call-frame information can be decoded.",
		Effect:   "An unwinder that reaches the damage aborts or stops, so exceptions terminate the program and backtraces are cut short.",
		Origin:   "A damaged or half-written file, a wrong .cfi_escape, or a rewriter.",
		Remedy:   "Build the file again. If the problem remains, correct the .cfi directives at the reported location.",
	})
	unknownExtension = Rules.Define(finding.Rule{
		ID: "unwind/unknown-extension", Severity: finding.Skipped, Unit: "place",
		Expected: "Elfwright knows the augmentations, instructions and relocation types that the call-frame information uses.",
		Effect:   "The FDEs that use the unknown feature were not checked.",
		Origin:   "A machine that Elfwright does not know, or a vendor's extension.",
		Remedy:   "None is needed.",
	})
	unrelocated = Rules.Define(finding.Rule{
		ID: "unwind/unrelocated", Severity: finding.Error,
		Expected: "In an object, a relocation gives each FDE the address of its code.",
		Effect:   "The FDEs describe no code, so nothing can unwind through these functions.",
		Origin:   "strip or objcopy removed the table's relocations.",
		Remedy:   "Compile the object again, and keep its relocation sections.",
	})
	unbalanced = Rules.Define(finding.Rule{
		ID: "unwind/unbalanced-state", Severity: finding.Error,
		Expected: "Each DW_CFA_restore_state follows a DW_CFA_remember_state, in address order.",
		Effect:   "libgcc crashes when it unwinds from this point or any later one in the function.",
		Origin:   assembly, Remedy: mendCFI,
	})
	leftRemembered = Rules.Define(finding.Rule{
		ID: "unwind/state-left-remembered", Severity: finding.Note,
		Expected: "Each DW_CFA_remember_state normally has a matching DW_CFA_restore_state.",
		Effect:   "Unwinders are not affected. A rewriter that moves the CFI instructions without evaluating them may go wrong.",
		Origin:   "Hand-written .cfi directives, or a rewriter.",
		Remedy:   "None is needed.",
	})
	noCFA = Rules.Define(finding.Rule{
		ID: "unwind/no-cfa", Severity: finding.Warning,
		Expected: "Every row defines the canonical frame address, unless it marks the outermost frame.",
		Effect:   "Nothing can unwind from these addresses.",
		Origin:   "\".cfi_startproc simple\" without a .cfi_def_cfa.",
		Remedy:   mendCFI,
	})
	rowsPastEnd = Rules.Define(finding.Rule{
		ID: "unwind/rows-past-end", Severity: finding.Warning,
		Expected: "An FDE's instructions describe only the code in its range.",
		Effect:   "The rows past the end are never used. If code was removed, the earlier rows are misplaced too.",
		Origin:   "A linker that relaxed code, or a rewriter that shortened it, without updating the instructions.",
		Remedy:   relink,
	})
	outsideCode = Rules.Define(finding.Rule{
		ID: "unwind/outside-code", Severity: finding.Error,
		Expected: "An FDE's range lies within executable code.",
		Effect:   "The function that the FDE was written for has no unwind rules, or has those of another function.",
		Origin:   "A wrong relocation, or a tool that moved or removed code without its FDE.",
		Remedy:   relink,
	})
	codeInData = Rules.Define(finding.Rule{
		ID: "unwind/code-in-data-section", Severity: finding.Warning,
		Expected: "The code that an FDE covers is in an executable section.",
		Effect:   "The code runs only if the linker happens to put that section in an executable segment. lld and -z separate-code do not.",
		Origin:   "Assembly that does not go back to .text after a table of constants.",
		Remedy:   "Add the .text directive.",
	})
	overlap = Rules.Define(finding.Rule{
		ID: "unwind/overlap", Severity: finding.Error,
		Expected: "At most one FDE covers each address. Folded or patched functions may have several, with equal starts and rules.",
		Effect:   "Which rows apply depends on how an unwinder searches, and one of the functions gets the wrong ones.",
		Origin:   rewritten, Remedy: relink,
	})
	missesFunction = Rules.Define(finding.Rule{
		ID: "unwind/misses-function", Severity: finding.Warning,
		Expected: "If a function has FDEs, they cover all of it. No FDE starts in one function and ends inside another.",
		Effect:   "Unwinding from the uncovered part stops, or uses rules that were meant for other code.",
		Origin:   "A misplaced .cfi_startproc, .cfi_endproc or .size, or a rewriter.",
		Remedy:   mendCFI,
	})
	noFDE = Rules.Define(finding.Rule{
		ID: "unwind/no-fde", Severity: finding.Note,
		Expected: "In a file with call-frame information, most functions have an FDE.",
		Effect:   "An exception cannot pass through these functions, and a backtrace may end in them.",
		Origin:   "Assembly without .cfi directives, start-up code, or -fno-asynchronous-unwind-tables.",
		Remedy:   "Add .cfi directives or compile with -fasynchronous-unwind-tables, if anything has to unwind through them.",
	})
	earlyTerminator = Rules.Define(finding.Rule{
		ID: "unwind/early-terminator", Severity: finding.Warning,
		Expected: "The terminator of .eh_frame, an entry of length 0, comes only after the last FDE.",
		Effect:   "An unwinder that scans .eh_frame instead of using .eh_frame_hdr misses every FDE after the zero word.",
		Origin:   "BOLT, which appends the old section to its own; an object linked after crtend.o; or padding.",
		Remedy:   "None is needed if every unwinder uses .eh_frame_hdr. Otherwise, put crtend.o last on the link line.",
	})
	noIndex = Rules.Define(finding.Rule{
		ID: "unwind/no-index", Severity: finding.Warning,
		Expected: "A dynamic file with FDEs has a PT_GNU_EH_FRAME segment that holds a search table.",
		Effect: "Without the segment, exceptions cannot pass through the file unless it registers its own frames. Without the table, " +
			"each lookup is linear.",
		Origin: "A link without --eh-frame-hdr, or a linker that could not sort the FDEs.",
		Remedy: "Link with --eh-frame-hdr, and read the linker's warnings.",
	})
	indexUnsorted = Rules.Define(finding.Rule{
		ID: "unwind/index-unsorted", Severity: finding.Error,
		Expected: "The entries of .eh_frame_hdr are sorted by address.",
		Effect:   "The binary search misses some FDEs, and an exception through those functions ends the program.",
		Origin:   rewritten, Remedy: relink,
	})
	indexDisagrees = Rules.Define(finding.Rule{
		ID: "unwind/index-disagrees", Severity: finding.Error,
		Expected: ".eh_frame_hdr points to .eh_frame, and maps each function's address to its FDE.",
		Effect:   "Unwinders find no FDE or the wrong one, although tools that read only .eh_frame see no problem.",
		Origin:   "A tool that changed or moved .eh_frame or the code, and kept the old index.",
		Remedy:   relink,
	})
	partialIndex = Rules.Define(finding.Rule{
		ID: "unwind/index-partial", Severity: finding.Warning,
		Expected: ".eh_frame_hdr points to the start of .eh_frame, and lists all its FDEs.",
		Effect: "Profilers and backtraces that use the index stop in the functions that it leaves out. Those functions have no exception " +
			"tables.",
		Origin: "Zig's own linker, which in a debug build indexes only the objects that it did not compile.",
		Remedy: "Build with -fllvm, or in a release mode, if such tools must unwind the program.",
	})
	hiddenFDE = Rules.Define(finding.Rule{
		ID: "unwind/hidden-fde", Severity: finding.Warning,
		Expected: ".eh_frame_hdr points to a function's own FDE, even if an empty function has the same address.",
		Effect:   "Backtraces stop in these functions, and an exception through one ends the program. Code that never throws is unharmed.",
		Origin: "clang emits an FDE for a function with no instructions, such as one whose body is unreachable, and the linker indexed " +
			"that FDE.",
		Remedy: "Compile with -mllvm -trap-unreachable, so that no function is empty.",
	})
	badSFrame = Rules.Define(finding.Rule{
		ID: "unwind/sframe", Severity: finding.Warning,
		Expected: ".sframe can be decoded, describes code, and gives the same CFA as .eh_frame at each instruction.",
		Effect:   "Profilers and tracers that use it show wrong or short backtraces. Exceptions and debuggers do not depend on it.",
		Origin:   "A rewriter that did not update it, an unknown version of the format, or a linker: GNU ld 2.46 misdescribes .plt.got.",
		Remedy:   "Link again with a newer GNU ld, or assemble without --gsframe.",
	})
	badPersonality = Rules.Define(finding.Rule{
		ID: "unwind/personality", Severity: finding.Error,
		Expected: "A CIE's personality pointer leads to code or, if it is indirect, to a word in a loaded section.",
		Effect:   "The first exception through any of its functions crashes the program.",
		Origin:   rewritten, Remedy: relink,
	})
	damagedLSDA = Rules.Define(finding.Rule{
		ID: "unwind/lsda-damaged", Severity: finding.Error,
		Expected: "An FDE's exception table is loaded, and its call sites, actions and types can be decoded.",
		Effect:   "An exception through the function crashes, or is caught by the wrong handler.",
		Origin:   "A tool that moved or removed .gcc_except_table without updating what points to it.",
		Remedy:   relink,
	})
	foreignLSDA = Rules.Define(finding.Rule{
		ID: "unwind/lsda-unchecked", Severity: finding.Warning,
		Expected: "An FDE that has an exception table also has a personality routine, which defines the table's format.",
		Effect:   "The system's unwinder ignores these tables, and they were not checked.",
		Origin:   "A runtime that reads its own tables, or a rewriter that dropped the personality.",
		Remedy:   "If these functions are C++ or Rust, their handlers and destructors will not run: link or rewrite again.",
	})
	badCallSite = Rules.Define(finding.Rule{
		ID: "unwind/call-site", Severity: finding.Error,
		Expected: "Call sites lie within their FDE's code, in address order and without overlap.",
		Effect:   "An exception from a call that the personality routine cannot find calls std::terminate, or skips its cleanups.",
		Origin:   "A tool that moved code without rewriting its exception table.",
		Remedy:   relink,
	})
	badLandingPad = Rules.Define(finding.Rule{
		ID: "unwind/landing-pad", Severity: finding.Error,
		Expected: "A landing pad lies within its FDE's code or, where the table gives its own base, in code that some FDE covers.",
		Effect:   "An exception resumes at an address that is not its handler.",
		Origin:   "A tool that moved code without rewriting its exception table.",
		Remedy:   relink,
	})
	zeroPadBase = Rules.Define(finding.Rule{
		ID: "unwind/zero-pad-base", Severity: finding.Note,
		Expected: "An explicit landing-pad base (LPStart) is not 0.",
		Effect:   "libstdc++ handles it correctly. Some versions of libc++abi read 0 as absent, and resume at a wrong address.",
		Origin:   "A rewriter that split functions in a non-PIE executable.",
		Remedy:   "None is needed, unless the program runs with such a libc++abi.",
	})
)
