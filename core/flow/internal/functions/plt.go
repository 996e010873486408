package functions

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/flow/internal/values"
	"github.com/elfwright/elfwright/core/isa"
)

// IsPLT reports whether a section holds PLT entries.
func IsPLT(s *elf.Section) bool {
	return slices.Contains([]string{".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"}, s.Name)
}

// PLTSuffix ends the name of a PLT entry.
const PLTSuffix = "@plt"

// maxPLTEntrySize is the size of the longest PLT entry, AArch64's with BTI and pointer authentication.
const maxPLTEntrySize = 24

// pltReader finds and names PLT entries. Linkers differ in an entry's size and
// instructions, but each entry jumps through a GOT slot, and the slot's relocation names it.
type pltReader struct {
	image *memory.Image
	// targets receives, for each entry, the address of its function, or 0 if another file defines that.
	targets map[uint64]uint64
}

func (p pltReader) seeds() (seeds []seed) {
	file := p.image.File
	if p.image.Evaluator == nil {
		return nil
	}
	for _, s := range file.Loaded() {
		if memory.IsCode(s) && IsPLT(s) {
			seeds = append(seeds, p.entries(memory.Between(s.Addr, s.End()), s.Name)...)
		}
	}
	if got, ok := file.Dynamic().Value(abi.DT_PLTGOT); ok && lacksSectionHeaders(file) && len(p.image.Frames) > 0 {
		// The PLT's own FDE starts with the jump to the lazy resolver, through the third word of the GOT.
		for _, fde := range p.image.Frames[0].FDEs {
			slot := values.JumpDestination(p.image, memory.Between(fde.Start, min(fde.End, fde.Start+maxPLTEntrySize)))
			if slot.Bound == values.Fixed && slot.Base == got+2*uint64(file.WordSize) {
				seeds = append(seeds, p.entries(memory.Between(fde.Start, fde.End), ".plt")...)
			}
		}
	}
	return seeds
}

func lacksSectionHeaders(file *elf.File) bool {
	return len(file.Sections) > 0 && file.Sections[0].Inferred
}

// entries cuts a PLT after each indirect jump. An entry that no relocation names is named after its section.
func (p pltReader) entries(r memory.Range, section string) (seeds []seed) {
	start := r.Start
	p.image.Scan(r, func(in *isa.Located) bool {
		switch {
		case in.Marks.Has(isa.Padding) && in.Address == start:
		case in.Flow == isa.IndirectJump:
			entry := Part{Range: memory.Between(start, in.End()), Name: section}
			p.name(&entry)
			seeds = append(seeds, seed{address: start, size: entry.Size(), name: entry.Name, origin: FromPLT, rank: 0xff})
		case in.Flow == isa.Jump && len(seeds) > 0: // the second half of a lazy entry, which asks the loader to bind the slot
			last := &seeds[len(seeds)-1]
			last.size = in.End() - last.address
		default:
			return true
		}
		start = in.End()
		return true
	})
	return seeds
}

// name makes a part a PLT entry, if it jumps through a slot that the loader binds.
func (p pltReader) name(part *Part) {
	slot := values.JumpDestination(p.image, part.Range)
	if slot.Bound != values.Fixed {
		return
	}
	switch pointer := p.image.PointerAt(slot.Base); {
	case pointer.Name != "":
		part.Name, part.Origin = pointer.Name+PLTSuffix, FromPLT
		p.targets[part.Start] = pointer.Address
	case pointer.Resolver != 0:
		part.Name, part.Origin = p.image.File.Describe(pointer.Resolver)+PLTSuffix, FromPLT
	}
}
