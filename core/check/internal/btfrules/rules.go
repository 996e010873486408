package btfrules

import "github.com/elfwright/elfwright/core/finding"

// Rules lists this package's rules.
var Rules finding.Catalog

const (
	refused      = "The kernel refuses the table, as a rule with a bare EINVAL. The program or the module does not load."
	producer     = "A bug in the compiler or in pahole, or a tool that edited the section."
	newerTools   = "Build again with a newer compiler or pahole, and report the type to its makers if that does not help."
	otherKernels = "The object was compiled against another kernel's types, or another configuration's."
)

var (
	badHeader = Rules.Define(finding.Rule{
		ID: "btf/header", Severity: finding.Error,
		Expected: "The header has version 1, and describes whole types and then null-terminated strings, which fill the table.",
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
		Expected: "Names are C identifiers, every parameter of a function has one, and pointers, arrays and qualifiers have none.",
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
		Expected: "Members lie within their struct in rising order, and only integers and enums are bit-fields.",
		Effect:   refused,
		Origin:   "A language that reorders members, such as Rust, or a bug in the producer.",
		Remedy:   newerTools,
	})
	badSection = Rules.Define(finding.Rule{
		ID: "btf/data-section", Severity: finding.Error,
		Expected: "A data section lists variables in rising order, each with room for its type, and none of size 0.",
		Effect:   refused,
		Origin:   "A variable of no size, or a table that was taken out of an object before a loader had placed its variables.",
		Remedy:   "Give the variable a size, or check the object itself.",
	})
	badExt = Rules.Define(finding.Rule{
		ID: "btf/ext", Severity: finding.Error,
		Expected: "Each record of .BTF.ext names an instruction, and each CO-RE relocation fits its type and its instruction.",
		Effect:   "The loader refuses the object, on every kernel.",
		Origin:   "A tool that changed the code or .BTF, and left .BTF.ext as it was.",
		Remedy:   "Build the object again, and strip it only with `llvm-strip -g`.",
	})
	wrongBase = Rules.Define(finding.Rule{
		ID: "btf/base-mismatch", Severity: finding.Error,
		Expected: "A module's BTF continues that of the very kernel it was built for, or its distilled base fits the kernel.",
		Effect:   "Loading the module fails with \"failed to validate module BTF\", or the module is loaded without its BTF.",
		Origin:   "The kernel was built again after the module, with another configuration, compiler or pahole.",
		Remedy:   "Build the module against this vmlinux. Since Linux 6.11, external modules get a distilled base, which fits more.",
	})
	otherThanDWARF = Rules.Define(finding.Rule{
		ID: "btf/dwarf-mismatch", Severity: finding.Error,
		Expected: "A struct, union or enum has the same size, members and values in BTF as in the DWARF beside it.",
		Effect:   "BPF programs and debuggers read different bytes for one field.",
		Origin:   "BTF that was kept from an earlier build, or a bug in the producer of either.",
		Remedy:   "Make the BTF again from this file's DWARF.",
	})
	otherThanSymbol = Rules.Define(finding.Rule{
		ID: "btf/symbol-mismatch", Severity: finding.Error,
		Expected: "A variable has the section, offset and size in BTF that its symbol has.",
		Effect:   "Programs and loaders that find the variable through BTF read or write other bytes.",
		Origin:   "BTF that was kept from an earlier build, or a bug in the producer.",
		Remedy:   "Make the BTF again from this file.",
	})
	noSymbol = Rules.Define(finding.Rule{
		ID: "btf/no-symbol", Severity: finding.Warning,
		Expected: "Each function and variable that BTF defines has a symbol.",
		Effect:   "Nothing can attach to the function or find the variable, although BTF offers it.",
		Origin:   "BTF that was kept from an earlier build, or symbols that were renamed or stripped.",
		Remedy:   "Make the BTF again from this file.",
	})
	badAccess = Rules.Define(finding.Rule{
		ID: "btf/core-relocation", Severity: finding.Error,
		Expected: "Each CO-RE access that can run finds one compatible field, type or enumerator in the kernel.",
		Effect:   "The program does not load on that kernel. The verifier says \"invalid func unknown#195896080\", or libbpf gives up.",
		Origin:   otherKernels,
		Remedy:   "Test with `bpf_core_field_exists` first, and describe the other layout in a flavour, such as `struct name___old`.",
	})
	missingExtern = Rules.Define(finding.Rule{
		ID: "btf/extern", Severity: finding.Error,
		Expected: "The kernel has each kfunc and typed variable that the object declares with `__ksym`, with a compatible type.",
		Effect:   "The object does not load on that kernel.",
		Origin:   "The kernel is older than the kfunc, or has it in a module that was not given.",
		Remedy:   "Declare it `__weak`, and test with `bpf_ksym_exists` before each use. Or name the module after its kernel.",
	})
	missingTarget = Rules.Define(finding.Rule{
		ID: "btf/attach-target", Severity: finding.Error,
		Expected: "The function, hook, iterator or tracepoint that a program's section names is in the kernel's BTF.",
		Effect:   "The object does not load on that kernel, unless its loader turns the program off or gives it another target.",
		Origin:   "The function was renamed, inlined or configured out, or is in a module that was not given.",
		Remedy:   "Attach elsewhere, or mark the section with `?` and let the loader choose. Or name the module after its kernel.",
	})
	upToLoader = Rules.Define(finding.Rule{
		ID: "btf/loader-dependent", Severity: finding.Warning,
		Expected: "What the kernel lacks is used only behind a test of its existence.",
		Effect:   "Whether the object works depends on what the file does not say: a constant that the loader sets, or a module.",
		Origin:   "A test of a `const volatile` or `__kconfig` variable, an optional program, or a probe that attaches by name.",
		Remedy:   "Make sure that the loader turns that code off on this kernel, or that a module provides the target.",
	})
	needsBase = Rules.Define(finding.Rule{
		ID: "btf/no-base", Severity: finding.Skipped, Unit: "split table",
		Expected: "A module is checked together with its kernel.",
		Effect:   "Its BTF has not been checked.",
		Origin:   "A module's BTF holds only the types that its kernel lacks.",
		Remedy:   "Give the kernel as the base: vmlinux, vmlinuz or /sys/kernel/btf/vmlinux.",
	})
	notCompared = Rules.Define(finding.Rule{
		ID: "btf/not-compared", Severity: finding.Skipped, Unit: "table",
		Expected: "The DWARF beside the BTF can be read, and its types fit in BTF.",
		Effect:   "The two have not been compared.",
		Origin:   "Damaged DWARF, a missing companion file, or a type past BTF's limits.",
		Remedy:   "See what the dwarf family says.",
	})
	otherTarget = Rules.Define(finding.Rule{
		ID: "btf/other-target", Severity: finding.Skipped, Unit: "attach target",
		Expected: "A program attaches to something that the kernel's BTF describes.",
		Effect:   "Its target has not been looked for.",
		Origin:   "Uprobes, the tracepoints of system calls, patterns and struct_ops are found in other ways.",
		Remedy:   "Try to attach on that kernel.",
	})
)
