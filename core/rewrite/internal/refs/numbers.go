package refs

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
)

// A file that is loaded at a fixed address holds addresses as plain numbers, which only kept relocations tell from other numbers.

// scanUnrelocatedWords keeps each entry that four bytes anywhere in memory spell without a relocation to say that they mean it.
// Even with kept relocations, a linker fills the GOT in that way, and relaxes loads from it to hold the address itself.
// It also notes the addresses that aligned words of data may hold.
func scanUnrelocatedWords(s *Survey) {
	runs := sectionRuns(s.in, func(section *elf.Section) bool {
		return section.Type == abi.SHT_PROGBITS && !isUnwindTable(section) || flow.HoldsProgramData(section)
	})
	order := s.in.ELF.Order
	s.collectEach("", len(runs), func(job int, found *findings) {
		run, code := runs[job], found.places.code
		data := s.in.Code.Bytes(flow.Range{Start: run.Start, End: run.section.End()})
		for i := 0; i < int(run.Size()) && i+4 <= len(data); i++ {
			at, value := run.Start+uint64(i), code.Start+uint64(order.U32(data[i:])-uint32(code.Start))
			if code.Contains(value) && s.in.Code.Starting(value) != none && len(s.PointersIn(flow.Range{Start: at, End: at + 1})) == 0 {
				found.keepAddress(value)
			}
			if at%8 == 0 && i+8 <= len(data) && !run.section.IsCode() {
				found.notePossibleAddress(order.U64(data[i:]))
			}
		}
	})
}

// judgeConstants deals with the instructions whose constant falls in a function, if no relocation says whether it is an address.
// Speculative load hardening, for one, compares each return address with a constant.
func judgeConstants(found *findings, constants []flow.Label) {
	for _, constant := range constants {
		if f := found.wantedAt(constant.Address); f != nil && f.Entry() == constant.Address {
			found.keepAddressOf(f.Index)
		} else if f != nil && found.places.isPlace(constant.Address) {
			found.pin(f, "an address inside it is a constant in "+found.in.Code.Describe(constant.From))
		}
	}
}
