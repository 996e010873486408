package api

import (
	"slices"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/view"
)

// Version is the release. package.json has the same.
const Version = "0.1.0"

// Methods lists every request about an open file. The commands appear in this order.
func Methods() []Method {
	return []Method{
		define("info", "Show the header, segments, sections, dynamic table and notes; or the ELF files in an archive.",
			ofProgram(view.Describe), as(report.PlainText, report.Info)),
		define("members", "", view.Members, rows(report.MemberRows)...),

		withoutFile(define("roles", "", view.FindRoles)),
		define("memberPairs", "", view.FindMemberPairs, rows[view.MemberPair](nil)...),
		define("unusedFiles", "", view.ListUnused, rows[view.UnusedFile](nil)...),
		define("bytes", "", ofProgram(view.Bytes), rows[view.ByteRow](nil)...),
		define("locate", "", ofProgram(view.Locate)),
		define("complete", "", ofProgram(view.Complete), rows[view.Completion](nil)...),

		onEachMember(define("symbols", "List symbols.", ofProgram(view.Symbols), rows(report.SymbolRows)...)),

		onEachMember(define("relocs", "List relocations with their places and targets.", ofProgram(view.Relocs),
			rows(report.RelocationRows)...)).or(
			Variant{"count", "relocCounts", "Count the relocations by table and type."},
			Variant{"explain", "relocExplanations",
				"Explain each relocation: its formula and values, the bits written, and what the linker changed."}),
		onEachMember(define("relocCounts", "", ofProgram(view.CountRelocs), as(report.PlainText, report.RelocCounts))),
		onEachMember(define("relocExplanations", "", ofProgram(view.ExplainRelocs), rows(report.ExplanationRows)...)),
		define("packedWord", "", ofProgram(view.UnpackWord)),
		define("resolve", "Write a copy of an object with its debug relocations applied.", ofProgram(view.Resolve),
			as(report.Bytes, report.Resolved)),

		// Code.
		onEachMember(define("functions", "List functions, with cold parts, jump tables, callers and callees.", ofProgram(view.Functions),
			rows(report.FunctionRows)...)),
		onEachMember(define("disasm", "Disassemble a function, or all the code.", ofProgram(view.Disasm), rows(report.InstructionRows)...)),
		onEachMember(define("cfg", "Show or draw a function's control-flow graph.", ofProgram(view.Graph),
			as(report.PlainText, report.CFG), as(report.SVG, report.CFGAsSVG), as(report.DOT, report.CFGAsDOT))),
		define("overlay", "", ofProgram(view.OverlaidGraph), as(report.SVG, report.CFGAsSVG), as(report.DOT, report.CFGAsDOT)),

		// Debug information.
		onEachMember(define("dwarf", "Show or search the tree of DWARF entries.", ofProgram(view.Dwarf), rows(report.DIERows)...)),
		define("dieTree", "", ofProgram(view.DIETree), rows[view.DIE](nil)...),
		define("diePath", "", ofProgram(view.PathToDIE)),
		onEachMember(define("lines", "List the rows of the DWARF line tables.", ofProgram(view.Lines), rows(report.LineRows)...)),

		// Types, frames and addresses.
		onEachMember(define("types", "Show the layouts of structs, classes, unions and enums.", ofProgram(view.Types),
			rows(report.LayoutRows)...)).or(
			Variant{"summary", "typeSummaries", "Show one line for each type."}),
		onEachMember(define("typeSummaries", "", ofProgram(view.TypeSummaries), rows(report.TypeSummaryRows)...)),
		onEachMember(define("unwind", "Show call-frame rows and exception tables.", ofProgram(view.Unwind), rows(report.FDERows)...)),
		define("btf", "List BTF, write it as a C header, or generate it from DWARF.", ofProgram(view.ListBTF),
			as(report.PlainText, report.BTF), as(report.JSON, report.BTFAsJSON), as(report.C, report.BTFAsC)).or(
			Variant{"encode", "encodedBTF", "Generate raw BTF from the DWARF. With --base, write only the types that the kernel lacks."}),
		define("encodedBTF", "", ofProgram(view.EncodeBTF), as(report.Bytes, report.EncodedBTF)),
		define("btfOutline", "", ofProgram(view.OutlineBTF)),
		define("accesses", "", ofProgram(view.Accesses)),
		define("addr", "Find the function, line and inlined calls at addresses.",
			ofProgram(view.Addr), as(report.PlainText, report.Addresses), as(report.JSONLines, report.AddressLines)),
		withoutFile(define("crash", "Show the stacks of a core dump or a pasted backtrace, with lines and a likely cause.",
			view.AnalyseCrash,
			as(report.PlainText, report.Crash), as(report.Markdown, report.CrashAsMarkdown))),

		define("check", "Say what is wrong with a file, and why.", view.RunCheck, checkRenderers()...),
		define("deps", "Find a file's libraries as the dynamic loader would, and explain why it will not load.",
			view.Dependencies, as(report.PlainText, report.Deps)),
		define("checkPlan", "", view.PlanCheck),
		define("checkTask", "", ofProgram(view.RunCheckTask)),
		define("joinCheck", "", view.JoinCheck, checkRenderers()...),
		withoutFile(define("repeatCheck", "", view.RepeatCheck, as(report.Markdown, report.CheckAsMarkdown),
			as(report.SARIF, report.CheckAsSARIF))),
		withoutFile(define("rules", "", view.Rules, rows[finding.Rule](nil)...)),
		define("changedFunctions", "", ofProgram(view.ChangedFunctions), rows[view.ChangedFunction](nil)...),
		define("counterparts", "", ofProgram(view.FindCounterparts)),

		// Profiles.
		define("rewritable", "", ofProgram(view.CanRewrite)),
		define("instrument", "Write a copy that records a profile of its branches and calls.", ofProgram(view.Instrument),
			as(report.Bytes, report.Instrumented)),
		define("optimize", "Write a copy whose code is reordered according to a profile.", ofProgram(view.Optimize),
			as(report.Bytes, report.Optimized)),
		withoutFile(define("profile", "Convert and merge profiles into BOLT's .fdata.", view.MergeProfiles,
			as(report.Bytes, report.MergedProfile))),
	}
}

func checkRenderers() []renderer[view.Check] {
	return []renderer[view.Check]{
		as(report.PlainText, report.Check), as(report.Markdown, report.CheckAsMarkdown), as(report.SARIF, report.CheckAsSARIF),
		as(report.Baseline, report.CheckAsBaseline),
	}
}

// Find returns the method with a name, or nil.
func Find(name string) *Method {
	all := Methods()
	if at := slices.IndexFunc(all, func(m Method) bool { return m.Name == name }); at >= 0 {
		return &all[at]
	}
	return nil
}
