package elf

import (
	abi "debug/elf"
	"fmt"
	"strings"
)

// spell returns the name that debug/elf has for a constant, or its number. That
// package writes an unknown value as a known one plus an offset, which misleads.
func spell[T interface {
	~int | ~uint32 | ~uint16 | ~uint8
	fmt.Stringer
}](value T, prefix string) string {
	name, known := strings.CutPrefix(value.String(), prefix)
	if !known || strings.Contains(name, "+") {
		return fmt.Sprintf("%#x", uint64(value))
	}
	return name
}

// processorName looks up a value whose meaning depends on the machine.
type processorName struct {
	machine abi.Machine
	value   uint32
	name    string
}

func lookUp(names []processorName, machine abi.Machine, value uint32) (string, bool) {
	for _, n := range names {
		if n.value == value && (n.machine == machine || n.machine == abi.EM_NONE) {
			return n.name, true
		}
	}
	if value >= 0x70000000 && value < 0x7ffffff0 && machine != abi.EM_MIPS {
		return fmt.Sprintf("%#x", value), true
	}
	return "", false
}

var sectionTypeNames = []processorName{
	{0, uint32(TypeRELR), "RELR"},
	{0, uint32(TypeCREL), "CREL"},
	{0, uint32(TypeAndroidREL), "ANDROID_REL"},
	{0, uint32(TypeAndroidRELA), "ANDROID_RELA"},
	{0, uint32(TypeAndroidRELR), "ANDROID_RELR"},
	{0, 0x6fff4c01, "LLVM_LINKER_OPTIONS"},
	{0, 0x6fff4c03, "LLVM_ADDRSIG"},
	{0, 0x6fff4c04, "LLVM_DEPENDENT_LIBRARIES"},
	{0, 0x6fff4c09, "LLVM_CALL_GRAPH_PROFILE"},
	{0, 0x6fff4c0a, "LLVM_BB_ADDR_MAP"},
	{0, 0x6fff4c0c, "LLVM_LTO"},
	{0, 0x6ffffff4, "GNU_SFRAME"},
	{abi.EM_X86_64, 0x70000001, "X86_64_UNWIND"},
	{abi.EM_ARM, 0x70000001, "ARM_EXIDX"},
	{abi.EM_ARM, 0x70000003, "ARM_ATTRIBUTES"},
	{abi.EM_AARCH64, 0x70000003, "AARCH64_ATTRIBUTES"},
	{abi.EM_AARCH64, uint32(TypeAuthRELR), "AARCH64_AUTH_RELR"},
	{abi.EM_RISCV, 0x70000003, "RISCV_ATTRIBUTES"},
	{abi.EM_MIPS, 0x70000006, "MIPS_REGINFO"},
	{abi.EM_MIPS, 0x7000000d, "MIPS_OPTIONS"},
	{abi.EM_MIPS, 0x7000001e, "MIPS_DWARF"},
}

var segmentTypeNames = []processorName{
	{0, 0x6474e554, "GNU_SFRAME"},
	{0, uint32(SegmentSolarisUnwind), "SUNW_UNWIND"},
	{abi.EM_ARM, 0x70000001, "ARM_EXIDX"},
	{abi.EM_AARCH64, 0x70000002, "AARCH64_MEMTAG_MTE"},
	{abi.EM_RISCV, 0x70000003, "RISCV_ATTRIBUTES"},
	{abi.EM_S390, 0x70000000, "S390_PGSTE"},
	{abi.EM_MIPS, 0x70000000, "MIPS_REGINFO"},
	{abi.EM_MIPS, 0x70000002, "MIPS_OPTIONS"},
	{abi.EM_MIPS, 0x70000003, "MIPS_ABIFLAGS"},
}

var tagNames = []processorName{
	{0, uint32(abi.DT_PREINIT_ARRAY), "PREINIT_ARRAY"},
	{0, uint32(TagRELRSize), "RELRSZ"},
	{0, uint32(TagRELR), "RELR"},
	{0, uint32(TagRELREntry), "RELRENT"},
	{0, uint32(TagCREL), "CREL"},
	{0, uint32(TagAndroidREL), "ANDROID_REL"},
	{0, uint32(TagAndroidRELSize), "ANDROID_RELSZ"},
	{0, uint32(TagAndroidRELA), "ANDROID_RELA"},
	{0, uint32(TagAndroidRELASize), "ANDROID_RELASZ"},
	{0, uint32(TagAndroidRELR), "ANDROID_RELR"},
	{0, uint32(TagAndroidRELRSize), "ANDROID_RELRSZ"},
	{0, 0x6fffe003, "ANDROID_RELRENT"},
	{abi.EM_X86_64, 0x70000000, "X86_64_PLT"},
	{abi.EM_X86_64, 0x70000001, "X86_64_PLTSZ"},
	{abi.EM_X86_64, 0x70000003, "X86_64_PLTENT"},
	{abi.EM_AARCH64, 0x70000001, "AARCH64_BTI_PLT"},
	{abi.EM_AARCH64, 0x70000003, "AARCH64_PAC_PLT"},
	{abi.EM_AARCH64, 0x70000005, "AARCH64_VARIANT_PCS"},
	{abi.EM_AARCH64, uint32(TagAuthRELRSize), "AARCH64_AUTH_RELRSZ"},
	{abi.EM_AARCH64, uint32(TagAuthRELR), "AARCH64_AUTH_RELR"},
	{abi.EM_AARCH64, 0x70000013, "AARCH64_AUTH_RELRENT"},
	{abi.EM_PPC, 0x70000000, "PPC_GOT"},
	{abi.EM_PPC, 0x70000001, "PPC_OPT"},
	{abi.EM_PPC64, 0x70000000, "PPC64_GLINK"},
	{abi.EM_PPC64, 0x70000003, "PPC64_OPT"},
	{abi.EM_RISCV, 0x70000001, "RISCV_VARIANT_CC"},
}

// SectionTypeName spells a section type, without "SHT_".
func SectionTypeName(machine abi.Machine, kind abi.SectionType) string {
	if name, ok := lookUp(sectionTypeNames, machine, uint32(kind)); ok {
		return name
	}
	return spell(kind, "SHT_")
}

// SegmentTypeName spells a segment type, without "PT_".
func SegmentTypeName(machine abi.Machine, kind abi.ProgType) string {
	if name, ok := lookUp(segmentTypeNames, machine, uint32(kind)); ok {
		return name
	}
	return spell(kind, "PT_")
}

// TagName spells a dynamic tag, with "DT_".
func TagName(machine abi.Machine, tag abi.DynTag) string {
	name, ok := lookUp(tagNames, machine, uint32(tag))
	if !ok {
		name = spell(tag, "DT_")
	}
	if strings.HasPrefix(name, "0x") {
		return name
	}
	return "DT_" + name
}

// MachineName spells a machine as its users do.
func MachineName(machine abi.Machine) string {
	switch machine {
	case abi.EM_X86_64:
		return "x86-64"
	case abi.EM_386:
		return "i386"
	case abi.EM_AARCH64:
		return "AArch64"
	case abi.EM_RISCV:
		return "RISC-V"
	case abi.EM_LOONGARCH:
		return "LoongArch"
	case abi.EM_S390:
		return "s390"
	case abi.EM_QDSP6:
		return "Hexagon"
	}
	return spell(machine, "EM_")
}

// The four-bit fields of a symbol. Lists of a million symbols cannot afford debug/elf's search.
var (
	symbolTypeNames = [16]string{"NOTYPE", "OBJECT", "FUNC", "SECTION", "FILE", "COMMON", "TLS", "7", "8", "9", "IFUNC", "11", "12", "13",
		"14", "15"}
	bindingNames    = [16]string{"LOCAL", "GLOBAL", "WEAK", "3", "4", "5", "6", "7", "8", "9", "UNIQUE", "11", "12", "13", "14", "15"}
	visibilityNames = [4]string{"DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED"}
)

// TypeName spells a symbol's type, without "STT_".
func (s *Symbol) TypeName() string { return symbolTypeNames[s.Type()] }

// BindingName spells a symbol's binding, without "STB_".
func (s *Symbol) BindingName() string { return bindingNames[s.Binding()] }

// VisibilityName spells a symbol's visibility, without "STV_".
func (s *Symbol) VisibilityName() string { return visibilityNames[abi.ST_VISIBILITY(s.Other)] }

// OSABIName spells the header's OS ABI.
func (h *Header) OSABIName() string {
	if h.OSABI == abi.ELFOSABI_NONE {
		return "SYSV"
	}
	return spell(h.OSABI, "ELFOSABI_")
}

// TypeName spells the header's file type, without "ET_".
func (h *Header) TypeName() string { return spell(h.Type, "ET_") }
