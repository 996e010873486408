package startuprules

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
)

// FrameRules lists the rules that CheckFrames runs.
var FrameRules finding.Catalog

var (
	framesNotFound = FrameRules.Define(finding.Rule{
		ID: "unwind/not-found", Severity: finding.Error,
		Expected: "In a file that throws or catches, the unwinder can find the FDEs: through PT_GNU_EH_FRAME, or" +
			" because the file registers them.",
		Effect: "The first exception calls terminate or abort, even if there is a handler for it.",
		Origin: "A linker script that puts .eh_frame into another section or discards it, or linking without --eh-frame-hdr.",
		Remedy: "Give .eh_frame and .eh_frame_hdr output sections of their own, and link with --eh-frame-hdr.",
	})
	registrationUnknown = FrameRules.Define(finding.Rule{
		ID: "unwind/registration-unchecked", Severity: finding.Skipped, Unit: "frame table",
		Expected: "A static program without PT_GNU_EH_FRAME has an .eh_frame section, or symbols that show which frames it registers.",
		Effect:   "Whether the unwinder finds its frames has not been checked.",
		Origin:   "A linker script that puts .eh_frame into another section, and stripping.",
		Remedy:   "Check the file before it is stripped.",
	})
)

// CheckFrames follows libgcc's search for an FDE: first in the tables that are registered, and then through PT_GNU_EH_FRAME.
func CheckFrames(p *program.Program, c *finding.Collector) {
	f := p.ELF
	// 32-bit Arm has tables of its own.
	if index := f.Segment(abi.PT_GNU_EH_FRAME); index != nil && index.MemorySize > 0 || !f.IsMapped() || f.Machine == abi.EM_ARM {
		return
	}
	imports := func(names ...string) bool {
		symbols := f.DynamicSymbols()
		for i := 1; i < symbols.Len(); i++ {
			if s := symbols.At(i); s.IsUndefined() && slices.Contains(names, symbols.Name(&s)) {
				return true
			}
		}
		return false
	}
	usesExceptions := f.Section(".gcc_except_table") != nil || imports("__cxa_throw", "__gxx_personality_v0")
	if !usesExceptions || imports("__gxx_personality_sj0") {
		return
	}
	registered, isKnown := addressOf(f.Symbols(), "__EH_FRAME_BEGIN__", "__EH_FRAME_LIST__")
	switch {
	case len(f.Dynamic().Needed()) > 0 && !imports("__register_frame_info", "__register_frame_info_bases", "__register_frame"):
		c.Addf(framesNotFound, "", "program headers", "the file uses exceptions, but has no PT_GNU_EH_FRAME and registers no frames")
	case isKnown:
		checkRegistered(f, registered, c)
	case f.Section(".eh_frame") == nil:
		c.Addf(registrationUnknown, "", ".eh_frame", "there is no such section, and no symbol shows where the frames are")
	}
}

// checkRegistered walks a table as the unwinder does, which stops at the first record of length 0.
func checkRegistered(f *elf.File, start uint64, c *finding.Collector) {
	data, at := f.Memory(start), uint64(0)
	for at+4 <= uint64(len(data)) && f.Order.U32(data[at:]) != 0 {
		at += 4 + uint64(f.Order.U32(data[at:]))
	}
	end, isKnown := addressOf(f.Symbols(), "__FRAME_END__")
	if isKnown && start+at < end && f.Section(".eh_frame") == nil || data != nil && at == 0 {
		c.Addf(framesNotFound, "", "__EH_FRAME_BEGIN__",
			"the frames that are registered at %#x end after %d bytes, at a zero that is only padding",
			start, at)
	}
}
