package flow

import (
	"cmp"
	abi "debug/elf"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/unwind"
)

// needSeeds claims the most that discovery keeps for some symbols or FDEs.
func (c *Code) needSeeds(count int) {
	const bytesPerSeed = 180
	c.File.Env.Budget.Need("finding the functions", uint64(count)*bytesPerSeed)
}

// seed is evidence that a part starts at an address. Those with a text are kept, as the names in code.
type seed struct {
	address uint64
	// size is 0 if it is not known.
	size   uint64
	text   string
	symbol uint32
	origin Origin
	// rank orders the aliases of one address: the highest gives the name.
	rank    uint8
	isLocal bool
	// isSplit means that the text is that of a split-off part.
	isSplit bool
}

// isCallable tells a function or a global symbol from a mere label.
func (s *seed) isCallable() bool { return s.origin != FromReference || !s.isLocal }

func (c *Code) discover(readFrames func() []*unwind.Table) {
	var symbols symbolsInCode
	var framed, entries []seed
	c.File.Env.Together("",
		func() { c.frames = readFrames(); framed = c.frameSeeds() },
		func() { symbols = c.readSymbols() },
		func() { entries = c.entrySeeds() },
	)
	seeds := mergeSeeds(symbols.seeds, sortSeeds(slices.Concat(entries, c.stubSeeds(), c.goSeeds())))
	c.data = symbols.markedData()
	parts, crossings := c.searchCode(c.settle(seeds, framed))
	c.locator = newLocator(parts)
	c.noteContents(parts)
	c.group(parts, c.parents(parts, crossings))
}

// union sorts ranges and joins those that touch.
func union(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

func sortSeeds(seeds []seed) []seed {
	slices.SortStableFunc(seeds, func(a, b seed) int { return cmp.Compare(a.address, b.address) })
	return seeds
}

// mergeSeeds adds sorted seeds to others, in place, after any that have the same address.
func mergeSeeds(seeds, more []seed) []seed {
	unmoved := len(seeds)
	seeds = append(seeds, more...)
	for i, s := range slices.Backward(more) {
		at := sort.Search(unmoved, func(k int) bool { return seeds[k].address > s.address })
		copy(seeds[at+i+1:], seeds[at:unmoved])
		seeds[at+i], unmoved = s, at
	}
	return seeds
}

func (c *Code) frameSeeds() (seeds []seed) {
	for _, table := range c.frames {
		c.needSeeds(len(table.ByAddress))
		seeds = slices.Grow(seeds, len(table.ByAddress))
		for _, i := range table.ByAddress {
			fde := &table.FDEs[i]
			start := fde.Start
			if fde.CIE.Signal { // a signal trampoline's FDE starts a byte early, for unwinders that look up pc-1
				start += start & 1
			}
			if s := c.codeSection(start); s != nil && start < fde.End {
				seeds = append(seeds, seed{address: start, size: min(fde.End, s.End()) - start, origin: FromFDE})
			}
		}
	}
	return sortSeeds(seeds)
}

func (c *Code) entrySeeds() (seeds []seed) {
	if c.File.IsObject() || c.Arch == nil {
		return nil
	}
	for _, entry := range append(c.Initialisers(), Label{Address: c.File.Entry}) {
		if address := c.throughDescriptor(entry.Address); address != 0 && c.codeSection(address) != nil {
			seeds = append(seeds, seed{address: address, origin: FromEntry})
		}
	}
	return seeds
}

// throughDescriptor returns the code that a function pointer stands for.
func (c *Code) throughDescriptor(pointer uint64) uint64 {
	return c.relocations.Entry(c.File.SectionAt(pointer), pointer)
}

// Initialisers returns the pointers that are called when the file is loaded or unloaded. Those of DT_INIT and DT_FINI are from the dynamic table.
func (c *Code) Initialisers() (found []Label) {
	for _, tag := range []abi.DynTag{abi.DT_INIT, abi.DT_FINI} {
		if address, ok := c.File.Dynamic().Value(tag); ok {
			found = append(found, Label{address, c.File.Segment(abi.PT_DYNAMIC).Addr})
		}
	}
	for _, s := range c.File.Loaded() {
		if s.Type == abi.SHT_INIT_ARRAY || s.Type == abi.SHT_FINI_ARRAY || s.Type == abi.SHT_PREINIT_ARRAY {
			for slot := s.Addr; slot < s.Addr+uint64(len(s.Bytes())); slot += uint64(c.File.WordSize) {
				if target, ok := c.relocations.Pointer(slot); ok && target != 0 {
					found = append(found, Label{target, slot})
				}
			}
		}
	}
	return found
}

func (c *Code) codeSection(address uint64) *elf.Section {
	if s := c.File.SectionAt(address); isCode(s) {
		return s
	}
	return nil
}

// isCode rules out a section that claims to wrap round the address space.
func isCode(s *elf.Section) bool { return s != nil && s.IsCode() && s.IsLoaded() && s.Addr < s.End() }

// settle makes disjoint parts of two sorted lists of seeds, and keeps the names in the memory of the first.
// It sets aside the labels, which start a part only if nothing runs into them.
func (c *Code) settle(seeds, framed []seed) (parts, labels []Part) {
	parts, c.names = make([]Part, 0, len(seeds)+len(framed)), seeds[:0]
	for len(seeds)+len(framed) > 0 {
		var best seed
		if len(framed) == 0 || len(seeds) > 0 && seeds[0].address <= framed[0].address {
			best = seeds[0]
		} else {
			best = framed[0]
		}
		for ; len(seeds) > 0 && seeds[0].address == best.address; seeds = seeds[1:] {
			if best.absorb(&seeds[0]); seeds[0].text != "" {
				c.names = append(c.names, seeds[0])
			}
		}
		for ; len(framed) > 0 && framed[0].address == best.address; framed = framed[1:] {
			best.absorb(&framed[0])
		}
		if part := (Part{Range: Range{best.address, best.address + best.size}, Name: best.text, Origin: best.origin}); part.Origin == FromReference {
			labels = append(labels, part)
		} else {
			parts = place(parts, part)
		}
	}
	return parts, labels
}

// absorb combines the evidence for one address.
func (s *seed) absorb(other *seed) {
	if other.text != "" && (s.text == "" || other.rank > s.rank) {
		s.text, s.rank = other.text, other.rank
	}
	switch {
	case other.size == 0:
	case s.size == 0 || other.origin < s.origin:
		s.size = other.size
	case other.origin == s.origin:
		s.size = max(s.size, other.size)
	}
	s.origin = min(s.origin, other.origin)
}

// place adds a part after those so far. One that starts inside the last is
// a further entry of it, unless it is the better evidence.
func place(parts []Part, s Part) []Part {
	if len(parts) == 0 || s.Start >= parts[len(parts)-1].End {
		return append(parts, s)
	}
	last := &parts[len(parts)-1]
	if s.Origin < last.Origin && s.Size() > 0 && last.Name == "" {
		last.End = s.Start
		return append(parts, s)
	}
	if s.Origin <= last.Origin {
		last.End = max(last.End, s.End)
	}
	return parts
}

// noteContents marks the parts that hold a further name or an exception table.
func (c *Code) noteContents(parts []Part) {
	for i := range c.names {
		n := &c.names[i]
		if at := c.atOrBefore(n.address); at != none && parts[at].Start != n.address {
			parts[at].hasInnerEntry = parts[at].hasInnerEntry || n.isCallable()
		} else if at != none && n.text != parts[at].Name {
			parts[at].hasAliases = true
		}
	}
	for _, table := range c.frames {
		var marked uint64
		for _, i := range table.ByAddress {
			if fde := &table.FDEs[i]; fde.LSDA != 0 {
				for at := max(c.atOrBefore(max(fde.Start, marked)), 0); at < len(parts) && parts[at].Start < fde.End; at++ {
					parts[at].hasLSDA = true
				}
				marked = max(marked, fde.End-1)
			}
		}
	}
}

// group makes the functions. parents[i] is the part whose function parts[i] belongs to, which may be itself.
func (c *Code) group(parts []Part, parents []int32) {
	counts, functions := make([]int32, len(parts)), 0
	for _, parent := range parents {
		if counts[parent]++; counts[parent] == 1 {
			functions++
		}
	}
	c.Functions, c.returns = make([]Function, 0, functions), make([]atomic.Uint32, functions)
	c.parts, c.owners = make([]*Part, len(parts)), make([]int32, len(parts))
	for i, count := range counts {
		if count == 0 {
			continue
		}
		own := parts[i : i+1 : i+1]
		if count > 1 {
			own = append(make([]Part, 0, count), parts[i])
		}
		c.parts[i], c.owners[i] = &own[0], int32(len(c.Functions))
		c.Functions = append(c.Functions, Function{Index: len(c.Functions), Parts: own})
	}
	for i, parent := range parents {
		if int(parent) != i {
			f := &c.Functions[c.owners[parent]]
			f.Parts = append(f.Parts, parts[i])
			c.parts[i], c.owners[i] = &f.Parts[len(f.Parts)-1], ^c.owners[parent]
		}
	}
}
