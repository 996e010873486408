package coderules

import "github.com/elfwright/elfwright/core/finding"

// Rules lists this package's rules.
var Rules finding.Catalog

const (
	movedCode   = "A tool that moved code without updating this reference, or an outdated offset in hand-written assembly."
	rebuildCode = "If the file was rewritten or patched, go back to the original and report the fault to the tool's authors. Otherwise " +
		"correct the assembly."
	movedBlocks = "A tool that reordered or split blocks without updating the CFI, which toggles the state in address order; " +
		"or assembly without .cfi_negate_ra_state."
	rebuildCFI = "Rebuild without the rewriting step, or with a version of the tool that supports pointer authentication. In assembly, " +
		"put .cfi_negate_ra_state after each signing and authenticating instruction."
)

var (
	branchIntoInstruction = Rules.Define(finding.Rule{
		ID: "code/branch-into-instruction", Severity: finding.Error,
		Expected: "Branches, calls, jump-table entries and landing pads lead to the start of an instruction.",
		Effect:   "The processor starts decoding in the middle of an instruction, and the program crashes or computes wrong results.",
		Origin:   movedCode, Remedy: rebuildCode,
	})
	branchIntoData = Rules.Define(finding.Rule{
		ID: "code/branch-into-data", Severity: finding.Error,
		Expected: "Branches, calls, jump-table entries and landing pads lead to code.",
		Effect:   "The program faults, or runs data as instructions.",
		Origin:   "A variable that another source file declares as a function, or a tool that moved code without updating this reference.",
		Remedy:   "Make the declarations agree. If the file was rewritten or patched, go back to the original.",
	})
	pointerIntoInstruction = Rules.Define(finding.Rule{
		ID: "code/pointer-into-instruction", Severity: finding.Error,
		Expected: "A relocated pointer into code holds the address of an instruction.",
		Effect:   "A call or a computed goto through the pointer lands in the middle of an instruction.",
		Origin:   "A tool that moved the code and did not update the slot, as happens with packed (RELR) relocations.",
		Remedy:   rebuildCode,
	})
	pointerIntoData = Rules.Define(finding.Rule{
		ID: "code/pointer-into-data", Severity: finding.Error,
		Expected: "Pointers to initialisers and finalisers lead to code.",
		Effect:   "The program crashes when it starts or exits.",
		Origin:   movedCode, Remedy: rebuildCode,
	})
	missingPad = Rules.Define(finding.Rule{
		ID: "code/missing-landing-pad", Severity: finding.Error,
		Expected: "In a file that is marked for BTI or IBT, every target of an indirect branch starts with a landing pad of the right kind.",
		Effect:   "Where the protection is enforced, the branch kills the program.",
		Origin: "An object built without branch protection and linked with -z force-bti or -z ibt, assembly that has the note but not " +
			"the pads, or a tool that added code.",
		Remedy: "Build every object with -mbranch-protection or -fcf-protection, add bti or endbr64 to the assembly, or remove the " +
			"marking.",
	})
	variantWithoutPad = Rules.Define(finding.Rule{
		ID: "code/ifunc-without-landing-pad", Severity: finding.Note,
		Expected: "In a file that claims BTI or IBT, each function that an IFUNC's resolver may choose starts with a landing pad.",
		Effect:   "If it is chosen on a processor that enforces the protection, the program is killed.",
		Origin:   "A variant for a processor without the protection, such as glibc's for the A64FX; or assembly that lacks the pad.",
		Remedy:   "Add bti or endbr64, unless the variant is only for such a processor.",
	})
	perhapsMissingPad = Rules.Define(finding.Rule{
		ID: "code/address-without-landing-pad", Severity: finding.Warning,
		Expected: "In a file that is marked for BTI or IBT, a function whose address is taken starts with a landing pad.",
		Effect:   "If the address is ever called, and the protection is enforced, the program is killed.",
		Origin:   missingPad.Origin, Remedy: missingPad.Remedy,
	})
	unbalancedSigning = Rules.Define(finding.Rule{
		ID: "code/unbalanced-signing", Severity: finding.Error,
		Expected: "On every path the return address is signed once and authenticated once, with the same key, before it is used.",
		Effect:   "On a processor with pointer authentication the function faults when it returns.",
		Origin: "Hand-written assembly with a path that misses its autiasp, or a tool that inlined or moved part of a prologue or an " +
			"epilogue.",
		Remedy: rebuildCode,
	})
	noDecoder = Rules.Define(finding.Rule{
		ID: "code/no-decoder", Severity: finding.Skipped, Unit: "code section",
		Expected: "The file is for a machine whose instructions Elfwright decodes.",
		Effect:   "None on the program. Its branches and pointers to code were not checked.",
		Origin:   "A machine that Elfwright has no decoder for.",
		Remedy:   "None is needed.",
	})
	notUnderstood = Rules.Define(finding.Rule{
		ID: "code/not-understood", Severity: finding.Skipped, Unit: "function",
		Expected: "Every path through a function is known, so that all of it can be checked.",
		Effect:   "Probably none on the program. The function's graph lacks edges, and faults on those paths go unreported.",
		Origin:   "Hand-written assembly, a context switch, data among the instructions, or a machine whose jump tables are not analysed.",
		Remedy:   "`elfwright functions --not-understood` lists the functions and the places.",
	})

	wrongSigningState = Rules.Define(finding.Rule{
		ID: "unwind/signing-state", Severity: finding.Error,
		Expected: "At each call, the CFI says that the return address is signed exactly when the instructions have signed it.",
		Effect: "An exception, a thread cancellation or a backtrace through this frame crashes on a processor with pointer " +
			"authentication.",
		Origin: movedBlocks, Remedy: rebuildCFI,
	})
	looseSigningState = Rules.Define(finding.Rule{
		ID: "unwind/signing-state-between-calls", Severity: finding.Warning,
		Expected: "The CFI has the return address's signing state right at every instruction, not only at calls.",
		Effect:   "A profiler or a signal handler that unwinds from exactly here gets a wrong return address. Exceptions are not affected.",
		Origin:   "A compiler that describes the state only after the prologue, assembly, or a tool that reordered blocks.",
		Remedy:   "Build with a newer compiler, or put .cfi_negate_ra_state just after each instruction that signs or authenticates.",
	})
	wrongSigningKey = Rules.Define(finding.Rule{
		ID: "unwind/signing-key", Severity: finding.Error,
		Expected: "The CIE has the augmentation B exactly when the code signs with key B.",
		Effect:   "The unwinder authenticates with the other key, so that an exception through this frame crashes.",
		Origin:   "A tool that regenerated the CIE and dropped the B, or assembly without .cfi_b_key_frame.",
		Remedy:   "Rebuild without the rewriting step, sign with key A, or add .cfi_b_key_frame.",
	})
)
