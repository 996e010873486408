package functions

import (
	"cmp"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/unwind"
)

// Find finds the functions of a file. It calls readFrames while another thread reads the symbols,
// and completes the image with what the two give: its Frames and its Data.
func Find(image *memory.Image, readFrames func() []*unwind.Table) *Index {
	x := &Index{Image: image, pltTargets: map[uint64]uint64{}}
	var symbols symbolsInCode
	var fromFDEs []memory.Range
	var fromEntries []seed
	image.File.Env.Together("",
		func() { image.Frames = readFrames(); fromFDEs = fdeRanges(image) },
		func() { symbols = readSymbols(image, image.File) },
		func() { fromEntries = entrySeeds(image) },
	)
	plt := pltReader{image, x.pltTargets}
	seeds := mergeSeeds(symbols.seeds, sortSeeds(slices.Concat(fromEntries, plt.seeds(), goSeeds(image))))
	image.Data = symbols.markedData()

	var parts, labels []Part
	parts, labels, x.names = partsFromSeeds(seeds, fromFDEs)
	parts, references := (&searcher{image, x, plt}).search(parts, labels)
	x.locator = newLocator(parts)
	x.markContents(parts)
	x.group(parts, findParents(x, parts, references, symbols.sourceFiles))
	return x
}

// seed is evidence that a part starts at an address.
type seed struct {
	address uint64
	// size is 0 if it is not known.
	size   uint64
	name   string
	symbol uint32
	origin Origin
	// rank orders the aliases of one address: the highest gives the name.
	rank    uint8
	isLocal bool
	// isSplit means that the name is that of a split-off part, such as f.cold.
	isSplit bool
}

// isCallable tells a function or a global symbol from a local label.
func (s *seed) isCallable() bool { return s.origin != FromReference || !s.isLocal }

// reserveSeeds charges the memory budget for the most that is kept of some symbols or FDEs.
func reserveSeeds(image *memory.Image, count int) {
	const bytesPerSeed = 180
	image.File.Env.Budget.Need("finding the functions", uint64(count)*bytesPerSeed)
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

// fdeRanges returns the code that each FDE covers, in address order.
func fdeRanges(image *memory.Image) (ranges []memory.Range) {
	for _, table := range image.Frames {
		reserveSeeds(image, len(table.ByAddress))
		ranges = slices.Grow(ranges, len(table.ByAddress))
		for _, i := range table.ByAddress {
			fde := &table.FDEs[i]
			start := fde.Start
			if fde.CIE.Signal { // a signal trampoline's FDE starts a byte early, for unwinders that look up pc-1
				start += start & 1
			}
			if s := image.CodeSection(start); s != nil && start < fde.End {
				ranges = append(ranges, memory.Between(start, min(fde.End, s.End())))
			}
		}
	}
	slices.SortFunc(ranges, func(a, b memory.Range) int { return cmp.Compare(a.Start, b.Start) })
	return ranges
}

func entrySeeds(image *memory.Image) (seeds []seed) {
	if image.File.IsObject() || image.Arch == nil {
		return nil
	}
	for _, entry := range append(image.Initialisers(), memory.Label{Address: image.File.Entry}) {
		if address := image.CodeOf(entry.Address); address != 0 && image.CodeSection(address) != nil {
			seeds = append(seeds, seed{address: address, origin: FromEntry})
		}
	}
	return seeds
}

// partsFromSeeds makes disjoint parts of sorted seeds and FDEs. Labels without a type or a size are returned apart,
// because one starts a part only if no other code runs into it. The seeds that have names reuse the memory of their list.
func partsFromSeeds(seeds []seed, fromFDEs []memory.Range) (parts, labels []Part, names []seed) {
	parts, names = make([]Part, 0, len(seeds)+len(fromFDEs)), seeds[:0]
	for len(seeds)+len(fromFDEs) > 0 {
		var best seed
		if len(fromFDEs) == 0 || len(seeds) > 0 && seeds[0].address <= fromFDEs[0].Start {
			best = seeds[0]
		} else {
			best = seed{address: fromFDEs[0].Start, origin: FromFDE}
		}
		for ; len(seeds) > 0 && seeds[0].address == best.address; seeds = seeds[1:] {
			if best.combine(&seeds[0]); seeds[0].name != "" {
				names = append(names, seeds[0])
			}
		}
		for ; len(fromFDEs) > 0 && fromFDEs[0].Start == best.address; fromFDEs = fromFDEs[1:] {
			best.combine(&seed{size: fromFDEs[0].Size(), origin: FromFDE})
		}
		part := Part{Range: memory.Between(best.address, best.address+best.size), Name: best.name, Origin: best.origin}
		if part.Origin == FromReference {
			labels = append(labels, part)
		} else {
			parts = appendDisjoint(parts, part)
		}
	}
	return parts, labels, names
}

// combine adds the evidence of another seed at the same address. The more trusted origin decides the size.
func (s *seed) combine(other *seed) {
	if other.name != "" && (s.name == "" || other.rank > s.rank) {
		s.name, s.rank = other.name, other.rank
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

// appendDisjoint adds a part after those so far. One that starts inside the last is a secondary entry of that one,
// unless the last has no name and a less trusted origin: then the last is cut short.
func appendDisjoint(parts []Part, next Part) []Part {
	if len(parts) == 0 || next.Start >= parts[len(parts)-1].End {
		return append(parts, next)
	}
	last := &parts[len(parts)-1]
	if next.Origin < last.Origin && next.Size() > 0 && last.Name == "" {
		last.End = next.Start
		return append(parts, next)
	}
	if next.Origin <= last.Origin {
		last.End = max(last.End, next.End)
	}
	return parts
}

// markContents marks the parts that have aliases, secondary entries or an exception table.
func (x *Index) markContents(parts []Part) {
	for i := range x.names {
		n := &x.names[i]
		if at := x.atOrBefore(n.address); at != none && parts[at].Start != n.address {
			parts[at].hasSecondaryEntry = parts[at].hasSecondaryEntry || n.isCallable()
		} else if at != none && n.name != parts[at].Name {
			parts[at].hasAliases = true
		}
	}
	for _, table := range x.Image.Frames {
		var marked uint64
		for _, i := range table.ByAddress {
			if fde := &table.FDEs[i]; fde.LSDA != 0 {
				for at := max(x.atOrBefore(max(fde.Start, marked)), 0); at < len(parts) && parts[at].Start < fde.End; at++ {
					parts[at].HasLSDA = true
				}
				marked = max(marked, fde.End-1)
			}
		}
	}
}

// group makes the functions. parents[i] is the part that holds the entry of the function of parts[i], which may be itself.
func (x *Index) group(parts []Part, parents []int32) {
	counts, functions := make([]int32, len(parts)), 0
	for _, parent := range parents {
		if counts[parent]++; counts[parent] == 1 {
			functions++
		}
	}
	x.Functions, x.Parts, x.owners = make([]Function, 0, functions), make([]*Part, len(parts)), make([]int32, len(parts))
	for i, count := range counts {
		if count == 0 {
			continue
		}
		own := parts[i : i+1 : i+1]
		if count > 1 {
			own = append(make([]Part, 0, count), parts[i])
		}
		x.Parts[i], x.owners[i] = &own[0], int32(len(x.Functions))
		x.Functions = append(x.Functions, Function{Index: len(x.Functions), Parts: own})
	}
	for i, parent := range parents {
		if int(parent) != i {
			f := &x.Functions[x.owners[parent]]
			f.Parts = append(f.Parts, parts[i])
			x.Parts[i], x.owners[i] = &f.Parts[len(f.Parts)-1], ^x.owners[parent]
		}
	}
}
