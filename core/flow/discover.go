package flow

import (
	"cmp"
	abi "debug/elf"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/radix"
)

// bytesPerSeed is what discovery keeps, at most, for one symbol or FDE.
const bytesPerSeed = 200

// seed is evidence that a part starts at an address. Its End is its Start if its size is unknown.
type seed struct {
	Part
	// rank orders the aliases of one address: the highest gives the name.
	rank uint8
	// symbol and file are those of a name.
	symbol, file uint32
}

func (c *Code) discover() {
	count := c.File.Symbols().Len() + c.File.DynamicSymbols().Len()
	for _, table := range c.frames {
		count += len(table.ByAddress)
	}
	c.File.Env.Budget.Need("finding the functions", uint64(count)*bytesPerSeed)
	seeds := c.appendSymbolSeeds(make([]seed, 0, count))
	seeds = c.appendFrameSeeds(seeds)
	seeds = append(seeds, c.entrySeeds()...)
	seeds = append(seeds, c.stubSeeds()...)
	parts, crossings := c.searchCode(c.settle(seeds))
	c.group(parts, c.parents(parts, crossings))
}

// appendSymbolSeeds reads the symbols in code, and notes their names and the data that they mark.
func (c *Code) appendSymbolSeeds(seeds []seed) []seed {
	table := c.File.Symbols()
	if table.Len() == 0 {
		table = c.File.DynamicSymbols()
	}
	var marks []mapping
	file := uint32(1)
	for i := range table.Len() {
		s := table.At(i)
		if s.Type() == abi.STT_FILE {
			file++
		}
		start := c.File.CodeAddress(&s)
		if entry := c.relocations.Entry(s.Section, start); entry != start && s.IsFunction() {
			start, s.Section = entry, c.codeSection(entry)
		}
		if s.Section == nil || !s.Section.IsCode() || !s.Section.IsLoaded() || !s.Section.Contains(start, 1) {
			continue
		}
		whole := Range{start, start + min(s.Size, s.Section.End()-start)}
		switch text := table.Name(&s); {
		case s.Type() == abi.STT_OBJECT && s.Size > 0:
			c.data = append(c.data, whole)
		case elf.IsMarker(text) && (s.Type() == abi.STT_NOTYPE || strings.HasPrefix(text, "$")): // BOLT makes functions of some
			if strings.HasPrefix(text, "$") && s.Type() == abi.STT_NOTYPE {
				marks = append(marks, mapping{Range{start, s.Section.End()}, strings.HasPrefix(text, "$d")})
			}
		case s.IsFunction() || s.Type() == abi.STT_NOTYPE && text != "":
			seeds = append(seeds, symbolSeed(&s, Part{Range: whole, Name: text, Origin: FromSymbol}, uint32(i), file))
		}
	}
	c.markData(marks)
	return seeds
}

func symbolSeed(s *elf.Symbol, part Part, symbol, file uint32) seed {
	if s.Binding() != abi.STB_LOCAL {
		file = 0
	}
	if !s.IsFunction() && s.Size == 0 {
		part.Origin = FromReference
	}
	found := seed{Part: part, symbol: symbol, file: file}
	isPublic := !strings.HasPrefix(part.Name, "__")
	for _, preferred := range [...]bool{s.Size > 0, s.IsFunction(), file == 0, isPublic, s.Binding() == abi.STB_GLOBAL} {
		if found.rank <<= 1; preferred {
			found.rank |= 1
		}
	}
	return found
}

// mapping is a mapping symbol, which holds until the next or to the end of its section.
type mapping struct {
	Range
	isData bool
}

func (c *Code) markData(marks []mapping) {
	if slices.ContainsFunc(marks, func(m mapping) bool { return m.isData }) {
		slices.SortStableFunc(marks, func(a, b mapping) int { return cmp.Compare(a.Start, b.Start) })
	}
	for i, m := range marks {
		if i+1 < len(marks) {
			m.End = min(m.End, marks[i+1].Start)
		}
		if m.isData && m.End > m.Start {
			c.data = append(c.data, m.Range)
		}
	}
	c.data = union(c.data)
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

func (c *Code) appendFrameSeeds(seeds []seed) []seed {
	for _, table := range c.frames {
		for _, i := range table.ByAddress {
			fde := &table.FDEs[i]
			start := fde.Start
			if fde.CIE.Signal { // a signal trampoline's FDE starts a byte early, for unwinders that look up pc-1
				start += start & 1
			}
			if s := c.codeSection(start); s != nil && start < fde.End {
				seeds = append(seeds, seed{Part: Part{Range: Range{start, min(fde.End, s.End())}, Origin: FromFDE}})
			}
		}
	}
	return seeds
}

func (c *Code) entrySeeds() (seeds []seed) {
	if c.File.IsObject() || c.Arch == nil {
		return nil
	}
	for _, entry := range append(c.Initialisers(), Label{Address: c.File.Entry}) {
		if entry.Address != 0 && c.codeSection(entry.Address) != nil {
			seeds = append(seeds, seed{Part: Part{Range: Range{entry.Address, entry.Address}, Origin: FromEntry}})
		}
	}
	return seeds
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
	if s := c.File.SectionAt(address); s != nil && s.IsCode() {
		return s
	}
	return nil
}

// settle makes disjoint parts of the seeds. It sets aside the labels, which start a part only if nothing runs into them.
func (c *Code) settle(seeds []seed) (parts, labels []seed) {
	starts, order := make([]uint64, len(seeds)), make([]uint32, len(seeds))
	for i := range seeds {
		starts[i], order[i] = seeds[i].Start, uint32(i)
	}
	radix.Sort(starts, order)
	parts, c.names = make([]seed, 0, len(seeds)/2), make([]name, 0, len(seeds)/2)
	for i := 0; i < len(order); {
		best := seeds[order[i]]
		for ; i < len(order) && starts[i] == best.Start; i++ {
			s := &seeds[order[i]]
			if s.Name != "" {
				c.names = append(c.names, name{s.Start, s.Name, s.symbol, s.file, s.Origin != FromReference || s.file == 0})
			}
			best.absorb(s)
		}
		if best.Origin == FromReference {
			labels = append(labels, best)
		} else {
			parts = c.place(parts, best)
		}
	}
	return parts, labels
}

// absorb combines the evidence for one address.
func (s *seed) absorb(other *seed) {
	if other.Name != "" && (s.Name == "" || other.rank > s.rank) {
		s.Name, s.rank = other.Name, other.rank
	}
	switch {
	case other.Size() == 0:
	case s.Size() == 0 || other.Origin < s.Origin:
		s.End = other.End
	case other.Origin == s.Origin:
		s.End = max(s.End, other.End)
	}
	s.Origin = min(s.Origin, other.Origin)
}

// place adds a seed after the parts so far. One that starts inside the last is
// a further entry of it, unless it is the better evidence.
func (c *Code) place(parts []seed, s seed) []seed {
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

// group makes the functions. parents[i] is the part whose function parts[i] belongs to, which may be itself.
func (c *Code) group(parts []seed, parents []int) {
	counts, functions := make([]int, len(parts)), 0
	for _, parent := range parents {
		if counts[parent]++; counts[parent] == 1 {
			functions++
		}
	}
	store := make([]Part, len(parts))
	c.Functions, c.returns = make([]Function, 0, functions), make([]atomic.Uint32, functions)
	c.starts, c.parts = make([]uint64, len(parts)), make([]*Part, len(parts))
	add := func(i int, f *Function) {
		f.Parts = append(f.Parts, parts[i].Part)
		c.starts[i], c.parts[i] = parts[i].Start, &f.Parts[len(f.Parts)-1]
		c.parts[i].function = uint32(f.Index)
	}
	for i, count := range counts {
		if count > 0 {
			c.Functions = append(c.Functions, Function{Index: len(c.Functions), Parts: store[:0:count]})
			add(i, &c.Functions[len(c.Functions)-1])
			store = store[count:]
		}
	}
	for i, parent := range parents {
		if parent != i {
			add(i, &c.Functions[c.parts[parent].function])
		}
	}
}
