package elf

import (
	abi "debug/elf"
	"slices"
	"strings"
)

// IsFamiliar reports whether we know the machine's conventions. Another may count addresses
// in words, have several address spaces, or be a virtual machine whose code is data to the processor.
func (h *Header) IsFamiliar() bool {
	switch h.Machine {
	case abi.EM_X86_64, abi.EM_386, abi.EM_AARCH64, abi.EM_ARM, abi.EM_PPC64, abi.EM_PPC, abi.EM_RISCV, abi.EM_LOONGARCH, abi.EM_S390,
		abi.EM_MIPS, abi.EM_BPF, abi.EM_SPARC, abi.EM_SPARC32PLUS, abi.EM_SPARCV9, abi.EM_AMDGPU, abi.EM_AVR, abi.EM_MSP430, abi.EM_QDSP6,
		abi.EM_68K, abi.EM_SH, abi.EM_PARISC, abi.EM_ARC_COMPACT, abi.EM_ARC_COMPACT2:
		return true
	}
	return false
}

// HasLoader reports whether an operating system maps the file. Kernels, firmware and
// core dumps are placed by other means, and may order, align and overlay their segments as they like.
func (f *File) HasLoader() bool {
	return *f.hasLoader.Get(func() *bool {
		dynamic := f.Segment(abi.PT_DYNAMIC)
		isDynamic := dynamic != nil && dynamic.MemorySize > 0
		// Linkers give firmware a PT_GNU_STACK too, and U-Boot has a dynamic table to relocate itself by. But firmware
		// may be stored at other addresses than it runs at, and its image leaves out the headers, which a C library needs.
		isCopied := slices.ContainsFunc(f.loadSegments, func(s *Segment) bool { return s.PhysicalAddr != s.Addr && s.PhysicalAddr != 0 })
		loadsHeaders := slices.ContainsFunc(f.loadSegments, func(s *Segment) bool { return s.Offset == 0 })
		isBareImage := f.Type == abi.ET_EXEC && !loadsHeaders && !f.Dynamic().Has(abi.DT_NEEDED)
		isForSystem := isDynamic || f.Segment(abi.PT_GNU_STACK) != nil && !isCopied
		return new(isForSystem && !isBareImage && f.Type != abi.ET_CORE && !f.IsKernel() && f.IsFamiliar())
	})
}

// NeedsDynamicLoader reports whether the dynamic table is for a loader. Firmware that relocates itself may have one too.
func (f *File) NeedsDynamicLoader() bool {
	return f.HasLoader() && (f.Dynamic().Has(abi.DT_NEEDED) || f.Type == abi.ET_DYN)
}

// SegmentSolarisUnwind is what Solaris has in place of PT_GNU_EH_FRAME.
const SegmentSolarisUnwind abi.ProgType = 0x6464e550

// Solaris's dynamic tags. Android uses four of the numbers for its packed relocations.
const (
	firstSolarisTag abi.DynTag = 0x6000000d
	tagSolarisPad   abi.DynTag = 0x60000019
)

var solarisTagNames = [...]string{
	"AUXILIARY", "RTLDINF", "FILTER", "CAP", "SYMTAB", "SYMSZ", "SORTENT", "SYMSORT", "SYMSORTSZ", "TLSSORT", "TLSSORTSZ", "CAPINFO",
	"STRPAD", "CAPCHAIN", "LDMACH",
}

// IsSolaris also recognises the files of releases before 11, which leave the header's OS ABI 0.
func (f *File) IsSolaris() bool {
	return *f.isSolaris.Get(func() *bool {
		isSuns := func(s *Section) bool { return strings.HasPrefix(s.Name, ".SUNW_") }
		return new(f.OSABI == abi.ELFOSABI_SOLARIS || f.Dynamic().Has(tagSolarisPad) || slices.ContainsFunc(f.loaded, isSuns))
	})
}

// MayBeAndroid reports whether the tags and section types that are left to each system have Android's meanings.
func (f *File) MayBeAndroid() bool {
	return (f.OSABI == abi.ELFOSABI_NONE || f.OSABI == abi.ELFOSABI_LINUX) && !f.IsSolaris()
}

// TagName spells a dynamic tag as the file's machine and system mean it.
func (f *File) TagName(tag abi.DynTag) string {
	switch index := tag - firstSolarisTag; {
	case index < 0 || int(index) >= len(solarisTagNames) || f.MayBeAndroid():
		return TagName(f.Machine, tag)
	case f.IsSolaris():
		return "DT_SUNW_" + solarisTagNames[index]
	}
	return spell(tag, "DT_")
}

// maxFirmwareSegments keeps a search of all segments short. Real firmware has a few dozen.
const maxFirmwareSegments = 256

// PhysicalSegment returns the loadable segment that is stored at an address other than the one it runs at, or nil.
func (f *File) PhysicalSegment(address uint64) *Segment {
	for _, s := range f.loadSegments[:min(len(f.loadSegments), maxFirmwareSegments)] {
		if s.PhysicalAddr != s.Addr && within(address, 1, s.PhysicalAddr, s.MemorySize) {
			return s
		}
	}
	return nil
}
