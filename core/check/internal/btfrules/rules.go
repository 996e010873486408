package btfrules

import "github.com/elfwright/elfwright/core/finding"

// Rules lists this package's rules.
var Rules finding.Catalog

const (
	refused      = "The kernel rejects the BTF, usually with just EINVAL, so the program or the module does not load."
	producer     = "A bug in the compiler or in pahole, or a tool that edited the section."
	newerTools   = "Rebuild with a newer compiler or pahole. If that does not help, report the type as a bug in that tool."
	otherKernels = "The object was compiled against another kernel's types, or another configuration's."
)

var (
	badHeader = Rules.Define(finding.Rule{
		ID: "btf/header", Severity: finding.Error,
		Expected: "The header has version 1. Complete type records, followed by null-terminated strings, fill the rest of the table.",
		Effect:   refused,
		Origin:   "An interrupted copy, a linker that joined several tables, or a producer that is newer than this release.",
		Remedy:   "Fetch or build the file again. Link BPF objects with `bpftool gen object`, which merges their tables.",
	})
	badRecord = Rules.Define(finding.Rule{
		ID: "btf/record", Severity: finding.Error,
		Expected: "Each type has the size, encoding, linkage and flags that its kind allows.",
		Effect:   refused, Origin: producer, Remedy: newerTools,
	})
	badName = Rules.Define(finding.Rule{
		ID: "btf/name", Severity: finding.Error,
		Expected: "Names are C identifiers. Every parameter of a function has a name, and pointers, arrays and qualifiers have none.",
		Effect:   refused,
		Origin:   "Types from Rust or C++, whose names have other characters, or a C function that leaves a parameter unnamed.",
		Remedy:   "Name the parameter. For a kernel, pass `--lang_exclude=rust`; for Rust programs, link with bpf-linker.",
	})
	badReference = Rules.Define(finding.Rule{
		ID: "btf/reference", Severity: finding.Error,
		Expected: "Each reference leads to a type of a suitable kind, with a size where one is needed, and no type contains itself.",
		Effect:   refused, Origin: producer, Remedy: newerTools,
	})
	badMember = Rules.Define(finding.Rule{
		ID: "btf/member", Severity: finding.Error,
		Expected: "Members lie within their struct in order of offset, and only integers and enums are bit-fields.",
		Effect:   refused,
		Origin:   "A language that reorders members, such as Rust, or a bug in the producer.",
		Remedy:   newerTools,
	})
	badSection = Rules.Define(finding.Rule{
		ID: "btf/data-section", Severity: finding.Error,
		Expected: "A data section lists its variables in order of offset. Each is large enough for its type, and none has size 0.",
		Effect:   refused,
		Origin:   "A variable of size 0, or BTF that was extracted from an object before a loader had filled in the variables' offsets.",
		Remedy:   "Give the variable a size, or check the object itself.",
	})
	badExt = Rules.Define(finding.Rule{
		ID: "btf/ext", Severity: finding.Error,
		Expected: "Each record of .BTF.ext refers to an instruction, and each CO-RE relocation is valid for its type and its instruction.",
		Effect:   "The loader refuses the object, on every kernel.",
		Origin:   "A tool that changed the code or .BTF, and left .BTF.ext as it was.",
		Remedy:   "Build the object again, and strip it only with `llvm-strip -g`.",
	})
	wrongBase = Rules.Define(finding.Rule{
		ID: "btf/base-mismatch", Severity: finding.Error,
		Expected: "A module's BTF extends the BTF of exactly this kernel, or its distilled base (.BTF.base) matches this kernel.",
		Effect:   "Loading the module fails with \"failed to validate module BTF\", or the module is loaded without its BTF.",
		Origin:   "The kernel was rebuilt after the module, with a different configuration, compiler or pahole.",
		Remedy: "Build the module against this vmlinux. Since Linux 6.11, external modules get a distilled base, which tolerates more " +
			"changes.",
	})
	otherThanDWARF = Rules.Define(finding.Rule{
		ID: "btf/dwarf-mismatch", Severity: finding.Error,
		Expected: "A struct, union or enum has the same size, members and values in the file's BTF as in its DWARF.",
		Effect:   "BPF programs and debuggers read different bytes for one field.",
		Origin:   "BTF that is left over from an earlier build, or a bug in the tool that produced the BTF or the DWARF.",
		Remedy:   "Regenerate the BTF from this file's DWARF.",
	})
	otherThanSymbol = Rules.Define(finding.Rule{
		ID: "btf/symbol-mismatch", Severity: finding.Error,
		Expected: "A variable has the section, offset and size in BTF that its symbol has.",
		Effect:   "Programs and loaders that find the variable through BTF read or write the wrong bytes.",
		Origin:   "BTF that was kept from an earlier build, or a bug in the producer.",
		Remedy:   "Regenerate the BTF from this file.",
	})
	noSymbol = Rules.Define(finding.Rule{
		ID: "btf/no-symbol", Severity: finding.Warning,
		Expected: "Each function and variable that BTF defines has a symbol.",
		Effect:   "Nothing can attach to the function or find the variable, although BTF lists it.",
		Origin:   "BTF that was kept from an earlier build, or symbols that were renamed or stripped.",
		Remedy:   "Regenerate the BTF from this file.",
	})
	badAccess = Rules.Define(finding.Rule{
		ID: "btf/core-relocation", Severity: finding.Error,
		Expected: "Each reachable CO-RE access matches exactly one compatible field, type or enumerator in the kernel.",
		Effect:   "The program does not load on that kernel. The verifier says \"invalid func unknown#195896080\", or libbpf gives up.",
		Origin:   otherKernels,
		Remedy:   "Test with `bpf_core_field_exists` first, and describe the other layout in a flavour, such as `struct name___old`.",
	})
	missingExtern = Rules.Define(finding.Rule{
		ID: "btf/extern", Severity: finding.Error,
		Expected: "The kernel has each kfunc and typed variable that the object declares with `__ksym`, with a compatible type.",
		Effect:   "The object does not load on that kernel.",
		Origin:   "The kernel is older than the kfunc, or has it in a module that was not given.",
		Remedy: "Declare it `__weak`, and test with `bpf_ksym_exists` before each use. If a module provides it, list the module after " +
			"its kernel.",
	})
	missingTarget = Rules.Define(finding.Rule{
		ID: "btf/attach-target", Severity: finding.Error,
		Expected: "The function, hook, iterator or tracepoint that a program's section names is in the kernel's BTF.",
		Effect:   "The object does not load on that kernel, unless its loader turns the program off or gives it another target.",
		Origin:   "The function was renamed, inlined or configured out, or is in a module that was not given.",
		Remedy: "Attach elsewhere, or mark the section with `?` and let the loader choose. If a module provides it, list the module " +
			"after its kernel.",
	})
	upToLoader = Rules.Define(finding.Rule{
		ID: "btf/loader-dependent", Severity: finding.Warning,
		Expected: "The object tests that a field, type or function exists before it uses one that the kernel lacks.",
		Effect:   "Whether the object works depends on something outside the file: a constant that the loader sets, or a kernel module.",
		Origin:   "A test of a `const volatile` or `__kconfig` variable, an optional program, or a probe that attaches by name.",
		Remedy:   "Make sure that the loader turns that code off on this kernel, or that a module provides the target.",
	})
	uncertainGuard = Rules.Define(finding.Rule{
		ID: "btf/uncertain-guard", Severity: finding.Warning,
		Expected: "The test that guards the use of a missing field, type or function has a known result on every path.",
		Effect:   "The object may or may not load. The use is behind an existence test whose result Elfwright could not follow.",
		Origin:   "The result is returned by a function that is not inlined, or is kept across very many paths.",
		Remedy:   "Try to load the object on that kernel, or put the test directly before the use.",
	})
	needsBase = Rules.Define(finding.Rule{
		ID: "btf/no-base", Severity: finding.Skipped, Unit: "split table",
		Expected: "A module is checked together with its kernel.",
		Effect:   "Its BTF has not been checked.",
		Origin:   "A module's BTF holds only the types that its kernel lacks.",
		Remedy:   "Pass the kernel with --base: vmlinux, vmlinuz or /sys/kernel/btf/vmlinux.",
	})
	notCompared = Rules.Define(finding.Rule{
		ID: "btf/not-compared", Severity: finding.Skipped, Unit: "table",
		Expected: "The file's DWARF can be read, and its types can be expressed in BTF.",
		Effect:   "The BTF has not been compared with the DWARF.",
		Origin:   "Damaged DWARF, a missing debug file, or a type that exceeds BTF's limits.",
		Remedy:   "See the findings of `check --only dwarf`.",
	})
	otherTarget = Rules.Define(finding.Rule{
		ID: "btf/other-target", Severity: finding.Skipped, Unit: "attach target",
		Expected: "A program attaches to something that the kernel's BTF describes.",
		Effect:   "Whether its target exists has not been checked.",
		Origin:   "Uprobes, the tracepoints of system calls, patterns and struct_ops are found in other ways.",
		Remedy:   "Try to attach on that kernel.",
	})
)
