package fault

import "github.com/elfwright/elfwright/core/finding"

// Rules lists the rules of the rewrite family.
var Rules finding.Catalog

const (
	keepOriginal  = "Use the original, or tell the rewriter to skip that function. Report this finding to the rewriter's maintainers."
	keepWholeFile = "Use the original, and report this finding to the tool's maintainers."
)

var (
	Unrelated = Rules.Define(finding.Rule{
		ID: "rewrite/unrelated", Severity: finding.Error,
		Expected: "A rewritten file is for the same machine as its original, and has its data at the same addresses.",
		Effect:   "Nothing was compared.",
		Origin:   "The two files are different programs, or different builds of one.",
		Remedy:   "Compare with the exact file that was the tool's input.",
	})
	Incomplete = Rules.Define(finding.Rule{
		ID: "rewrite/incomplete", Severity: finding.Error,
		Expected: "The rewritten file is complete, and its headers describe its contents.",
		Effect:   "The file does not load, or crashes when it runs. Nothing further was compared.",
		Origin: "A tool that stopped before it had written its headers, an interrupted copy, or a stripper that did " +
			"not understand a rewritten file.",
		Remedy: "Delete the file, and read the tool's messages and exit status.",
	})
	WrongTarget = Rules.Define(finding.Rule{
		ID: "rewrite/wrong-target", Severity: finding.Error,
		Expected: "Every branch, table entry and pointer refers to the same code or data as in the original, wherever that has moved.",
		Effect:   "The program runs the wrong code, or reads the wrong data, when it takes that path.",
		Origin:   "A rewriter that missed a reference to code which it moved, or adjusted one wrongly.",
		Remedy:   keepOriginal,
	})
	GoneTarget = Rules.Define(finding.Rule{
		ID: "rewrite/gone-target", Severity: finding.Error,
		Expected: "Nothing refers to the old address of code that has moved, unless the old copy still works.",
		Effect:   "The program traps, or runs whatever has replaced the old code.",
		Origin:   "A rewriter that missed a reference, and then overwrote the old copy.",
		Remedy:   keepOriginal,
	})
	StaleTarget = Rules.Define(finding.Rule{
		ID: "rewrite/stale-target", Severity: finding.Warning,
		Expected: "Pointers into code that has moved lead to the new copy.",
		Effect:   "The program works only because the old copy is still there, and runs that in place of the optimised one.",
		Origin:   "A rewriter that missed a reference.",
		Remedy:   "Do not let a tool remove or reuse the old code. Report this finding to the rewriter's maintainers.",
	})
	Leftover = Rules.Define(finding.Rule{
		ID: "rewrite/leftover-reference", Severity: finding.Error,
		Expected: "When a function moves, every table that holds the address of one of its instructions is updated.",
		Effect:   "The table describes the old copy of the code, so a fault is not recovered from, or a patch has no effect.",
		Origin:   "A rewriter that knows only jump tables, on a program with fault fix-ups, static keys or restartable sequences.",
		Remedy:   keepOriginal,
	})
	TwoAddresses = Rules.Define(finding.Rule{
		ID: "rewrite/two-addresses", Severity: finding.Error,
		Expected: "Every pointer to one function holds the same address.",
		Effect:   "Pointers to the function that were equal now compare unequal.",
		Origin:   "A rewriter that updated some pointers to a moved function and left others at its old entry.",
		Remedy:   keepOriginal,
	})
	ChangedInstruction = Rules.Define(finding.Rule{
		ID: "rewrite/instruction", Severity: finding.Error,
		Expected: "A function that otherwise matches its original also has the same constants and branch conditions.",
		Effect:   "The function computes something else.",
		Origin:   "A relocation applied to the wrong bytes, a wrongly inverted branch, or a deliberate patch.",
		Remedy:   keepOriginal,
	})
	LostPad = Rules.Define(finding.Rule{
		ID: "rewrite/branch-protection", Severity: finding.Error,
		Expected: "Each indirect branch target keeps its endbr64, bti or signing instruction, and each branch its notrack prefix.",
		Effect:   "The program faults there on a processor that enforces IBT or BTI.",
		Origin:   "A rewriter that put a jump or a counter before that instruction, or dropped the prefix.",
		Remedy:   keepOriginal,
	})
	ChangedUnwinding = Rules.Define(finding.Rule{
		ID: "rewrite/unwind", Severity: finding.Error,
		Expected: "Each call has the same unwind rules as in the original, and each instruction has the same signing state and key.",
		Effect:   "An exception, a backtrace or a profiler that unwinds from there gets the wrong frame, or crashes.",
		Origin:   "A rewriter that reordered blocks without recomputing their call-frame information.",
		Remedy:   keepOriginal,
	})
	ChangedBacktrace = Rules.Define(finding.Rule{
		ID: "rewrite/async-unwind", Severity: finding.Warning,
		Expected: "Each instruction has the same unwind rules as in the original, even where no exception can be thrown.",
		Effect:   "Exceptions work, but a profiler, a debugger or a signal handler that unwinds from there gets the wrong frame.",
		Origin:   "A rewriter that restores the wrong state at the start or the end of a block, as BOLT sometimes does.",
		Remedy:   "Do not trust backtraces from these addresses. Report this finding to the rewriter's maintainers.",
	})
	ChangedHandler = Rules.Define(finding.Rule{
		ID: "rewrite/landing-pad", Severity: finding.Error,
		Expected: "An exception from a call reaches the same handler as in the original, with the same actions.",
		Effect:   "Exceptions skip a catch or a destructor, run the wrong one, or end the program.",
		Origin:   "A rewriter that wrote a wrong exception table for moved code.",
		Remedy:   keepOriginal,
	})
	ChangedData = Rules.Define(finding.Rule{
		ID: "rewrite/data", Severity: finding.Error,
		Expected: "Apart from pointers to code, the program's data is unchanged.",
		Effect:   "The program starts with wrong data.",
		Origin:   "A relocation applied to the wrong place, a table that was taken to be longer than it is, or a deliberate patch.",
		Remedy:   keepWholeFile,
	})
	ChangedLinkage = Rules.Define(finding.Rule{
		ID: "rewrite/linkage", Severity: finding.Error,
		Expected: "The file has equivalent dynamic relocations, the same initialisers and the same exported symbols as the original.",
		Effect:   "The program, or one that links to it, fails to load or uses a wrong pointer.",
		Origin:   "A tool that rebuilt the dynamic tables, and lost or changed an entry.",
		Remedy:   keepWholeFile,
	})
	ChangedSegment = Rules.Define(finding.Rule{
		ID: "rewrite/segment", Severity: finding.Error,
		Expected: "Memory keeps its permissions, and PT_GNU_STACK, PT_GNU_RELRO, PT_TLS and the GNU properties are unchanged.",
		Effect:   "The program faults, or silently loses a protection.",
		Origin:   "A tool that reused a program header, as BOLT's -use-gnu-stack does, or that laid the segments out again.",
		Remedy:   "Run the tool without that option, or use the original.",
	})
	NotVerified = Rules.Define(finding.Rule{
		ID: "rewrite/not-verified", Severity: finding.Warning,
		Expected: "Each function differs from its original only in ways that Elfwright can follow, such as moved blocks and adjusted " +
			"branches.",
		Effect: "Elfwright cannot tell whether these functions are right or wrong.",
		Origin: "An optimisation that changes instructions, such as inlining, or code whose paths are not all known.",
		Remedy: "Test these functions, or rewrite without that optimisation.",
	})
	LostTracing = Rules.Define(finding.Rule{
		ID: "rewrite/tracing", Severity: finding.Warning,
		Expected: "Probe notes and .sframe still describe the code that runs.",
		Effect:   "The program works, but tracers miss events or frames.",
		Origin:   "A tool that dropped them, or moved code and left them as they were.",
		Remedy:   "Trace the original.",
	})
	ChangedSetting = Rules.Define(finding.Rule{
		ID: "rewrite/loading", Severity: finding.Note,
		Expected: "The interpreter, the needed libraries, the search paths and the loader's flags change only on purpose.",
		Effect:   "The program may load other libraries, or load them in another way.",
		Origin:   "patchelf, or a similar tool.",
		Remedy:   "Nothing, if the change was intended.",
	})
)
