package flow

import (
	"slices"

	"github.com/elfwright/elfwright/core/isa"
)

var stubSections = []string{".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"}

// stubSeeds cuts the PLT into its entries. Linkers differ in an entry's size and
// instructions, but each jumps through a slot, and the slot's relocation names it.
func (c *Code) stubSeeds() (seeds []seed) {
	if c.evaluator == nil {
		return nil
	}
	for _, s := range c.File.Loaded() {
		if !s.IsCode() || !slices.Contains(stubSections, s.Name) {
			continue
		}
		first, start := len(seeds), s.Addr
		m := machine{code: c}
		c.scan(Range{s.Addr, s.End()}, func(in *Instruction) bool {
			if in.Marks.Has(isa.Padding) && in.Address == start {
				start = in.End()
				return true
			}
			m.run(c.bytesFrom(in.Address), in)
			switch {
			case in.Flow == isa.IndirectJump:
				if p := c.pointer(m.destination.base); p.Name != "" && p.Address != 0 {
					c.stubTargets[start] = p.Address
				}
				seeds = append(seeds, seed{Part: Part{Range: Range{start, in.End()}, Name: c.stubName(m.destination, s.Name), Origin: FromPLT}, rank: 0xff})
			case in.Flow == isa.Jump && len(seeds) > first: // the half that asks the loader to bind the slot
				seeds[len(seeds)-1].End = in.End()
			default:
				return true
			}
			start = in.End()
			return true
		})
	}
	return seeds
}

const stubSuffix = "@plt"

func (c *Code) stubName(destination value, section string) string {
	if destination.kind != entry {
		return section
	}
	switch p := c.pointer(destination.base); {
	case p.Name != "":
		return p.Name + stubSuffix
	case p.Resolver != 0:
		return c.File.Describe(p.Resolver) + stubSuffix
	}
	return section
}
