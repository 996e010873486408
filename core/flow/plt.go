package flow

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

var stubSections = []string{".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"}

const stubSuffix = "@plt"

// maxStubSize is the size of the longest PLT entry, AArch64's with BTI and authentication.
const maxStubSize = 24

func (c *Code) stubSeeds() (seeds []seed) {
	if c.evaluator == nil {
		return nil
	}
	for _, s := range c.File.Loaded() {
		if isCode(s) && slices.Contains(stubSections, s.Name) {
			seeds = append(seeds, c.cutStubs(Range{s.Addr, s.End()}, s.Name)...)
		}
	}
	if got, ok := c.File.Dynamic().Value(abi.DT_PLTGOT); ok && c.lacksSections() && len(c.frames) > 0 {
		// Where the PLT has an FDE, that starts with the jump through the loader's own slot.
		for _, fde := range c.frames[0].FDEs {
			if slot := c.destinationOf(Range{fde.Start, min(fde.End, fde.Start+maxStubSize)}); slot.bound == fixed && slot.base == got+2*uint64(c.File.WordSize) {
				seeds = append(seeds, c.cutStubs(Range{fde.Start, fde.End}, stubSections[0])...)
			}
		}
	}
	return seeds
}

func (c *Code) lacksSections() bool { return len(c.File.Sections) > 0 && c.File.Sections[0].Inferred }

// cutStubs cuts a PLT into its entries. Linkers differ in an entry's size and
// instructions, but each jumps through a slot, and the slot's relocation names it.
func (c *Code) cutStubs(r Range, section string) (seeds []seed) {
	start := r.Start
	c.scan(r, func(in *Instruction) bool {
		switch {
		case in.Marks.Has(isa.Padding) && in.Address == start:
		case in.Flow == isa.IndirectJump:
			stub := Part{Range: Range{start, in.End()}, Name: section}
			c.nameStub(&stub)
			seeds = append(seeds, seed{address: start, size: stub.Size(), text: stub.Name, origin: FromPLT, rank: 0xff})
		case in.Flow == isa.Jump && len(seeds) > 0: // the half that asks the loader to bind the slot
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

// nameStub makes a PLT entry of a part that jumps through a slot which the loader binds.
func (c *Code) nameStub(part *Part) {
	slot := c.destinationOf(part.Range)
	if slot.bound != fixed {
		return
	}
	switch p := c.pointer(slot.base); {
	case p.Name != "":
		part.Name, part.Origin = p.Name+stubSuffix, FromPLT
		c.stubTargets[part.Start] = p.Address
	case p.Resolver != 0:
		part.Name, part.Origin = c.File.Describe(p.Resolver)+stubSuffix, FromPLT
	}
}

// destinationOf runs straight through a few instructions, and returns where the first indirect jump goes.
func (c *Code) destinationOf(r Range) value {
	m := machine{code: c}
	if c.evaluator != nil {
		c.scan(r, func(in *Instruction) bool {
			m.run(c.bytesFrom(in.Address), in)
			return in.Flow != isa.IndirectJump
		})
	}
	return m.destination
}
