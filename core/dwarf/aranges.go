package dwarf

// ArangeSet is one unit's part of .debug_aranges.
type ArangeSet struct {
	// Offset is that of the set's header.
	Offset uint64
	Unit   DIEOffset
	Ranges []Range
}

// Aranges returns the readable sets (DWARF 5, section 6.1.2), and the damage in the others.
func (f *File) Aranges() (sets []ArangeSet, damage []error) {
	for outer := f.cursor(Aranges); f.hasHeader(Aranges, &outer, &damage); {
		set := ArangeSet{Offset: outer.Pos()}
		c, offsetSize := initialLength(&outer)
		if version := c.U16(); version != 2 {
			c.Failf("the set's version is %d, not 2", version)
		}
		set.Unit = DIEOffset(c.Uint(int(offsetSize)))
		size, segment := c.U8(), c.U8()
		if !validAddressSize(size) || segment != 0 {
			c.Failf("the set's address and segment sizes are %d and %d, not 2, 4 or 8, and 0", size, segment)
		}
		// Entries are aligned to their size, counted from the set's start.
		c.Bytes((set.Offset - c.Pos()) & (2*uint64(size) - 1))
		// A pair of zeros ends the set, but is also what is left of discarded empty code: read on.
		for c.Left() > 0 {
			if start, length := c.Uint(int(size)), c.Uint(int(size)); length != 0 {
				set.Ranges = append(set.Ranges, Range{start, start + length, f.isDead(start, Encoding{AddressSize: size})})
			}
		}
		if c.Err() != nil {
			damage = append(damage, c.Err())
		} else {
			sets = append(sets, set)
		}
	}
	return sets, damage
}
