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
const bytesPerSeed = 180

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

func (c *Code) discover() {
	count := c.File.Symbols().Len() + c.File.DynamicSymbols().Len()
	for _, table := range c.frames {
		count += len(table.ByAddress)
	}
	c.File.Env.Budget.Need("finding the functions", uint64(count)*bytesPerSeed)
	others := slices.Concat(c.entrySeeds(), c.stubSeeds(), c.goSeeds())
	seeds := c.appendFrameSeeds(c.appendSymbolSeeds(make([]seed, 0, count+len(others))))
	parts, crossings := c.searchCode(c.settle(append(seeds, others...)))
	c.locator = newLocator(parts)
	c.noteContents(parts)
	c.group(parts, c.parents(parts, crossings))
}

// appendSymbolSeeds reads the symbols in code, and notes their names and the data that they mark.
func (c *Code) appendSymbolSeeds(seeds []seed) []seed {
	table := c.File.Symbols()
	if table.Len() == 0 {
		table = c.File.DynamicSymbols()
	}
	var marks []mapping
	var s elf.Symbol
	var ahead [128]uint32
	for i := range table.Len() {
		if i%len(ahead) == 0 {
			prefetch(table, i, ahead[:min(len(ahead), table.Len()-i)])
		}
		if table.Read(i, &s); s.Type() == abi.STT_FILE {
			c.files = append(c.files, uint32(i))
		}
		start := c.File.CodeAddress(&s)
		if entry := c.relocations.Entry(s.Section, start); entry != start && s.IsFunction() {
			start, s.Section = entry, c.codeSection(entry)
		}
		if !isCode(s.Section) || !s.Section.Contains(start, 1) {
			continue
		}
		whole := Range{start, start + min(s.Size, s.Section.End()-start)}
		switch text := table.Name(&s); {
		case s.Size > 0 && (s.Type() == abi.STT_OBJECT || c.Arch != nil && s.Size < c.Arch.Properties().Alignment): // Go's marks are functions of one byte
			c.data = append(c.data, whole)
		case elf.IsMarker(text) && (s.Type() == abi.STT_NOTYPE || strings.HasPrefix(text, "$")): // BOLT makes functions of some
			if strings.HasPrefix(text, "$") && s.Type() == abi.STT_NOTYPE {
				marks = append(marks, mapping{Range{start, s.Section.End()}, strings.HasPrefix(text, "$d")})
			}
		case s.IsFunction() || s.Type() == abi.STT_NOTYPE && text != "":
			seeds = append(seeds, symbolSeed(&s, whole, text, uint32(i)))
		}
	}
	c.markData(marks)
	return seeds
}

// prefetch is for names, which an assembler that merges their ends leaves in no order.
func prefetch(table *elf.SymbolTable, first int, indexes []uint32) {
	for k := range indexes {
		indexes[k] = uint32(first + k)
	}
	table.Prefetch(indexes)
}

func symbolSeed(s *elf.Symbol, r Range, text string, symbol uint32) seed {
	found := seed{address: r.Start, size: r.Size(), text: text, symbol: symbol, origin: FromSymbol, isLocal: s.Binding() == abi.STB_LOCAL, isSplit: splitFrom(text) != ""}
	if !s.IsFunction() && s.Size == 0 {
		found.origin = FromReference
	}
	isPublic := !strings.HasPrefix(text, "__")
	for _, preferred := range [...]bool{s.Size > 0, s.IsFunction(), !found.isLocal, isPublic, s.Binding() == abi.STB_GLOBAL} {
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
				seeds = append(seeds, seed{address: start, size: min(fde.End, s.End()) - start, origin: FromFDE})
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

// settle makes disjoint parts of the seeds. It sets aside the labels, which start a part only if nothing runs into them.
func (c *Code) settle(seeds []seed) (parts, labels []Part) {
	starts, order := make([]uint64, len(seeds)), make([]uint32, len(seeds))
	names, places := 0, 0
	for i := range seeds {
		starts[i], order[i] = seeds[i].address, uint32(i)
		names += min(len(seeds[i].text), 1)
	}
	radix.Sort(starts, order)
	for i := range starts {
		if i == 0 || starts[i] != starts[i-1] {
			places++
		}
	}
	parts, c.names = make([]Part, 0, places), make([]seed, 0, names)
	for i := 0; i < len(order); {
		best := seeds[order[i]]
		for ; i < len(order) && starts[i] == best.address; i++ {
			s := &seeds[order[i]]
			if best.absorb(s); s.text != "" {
				c.names = append(c.names, *s)
			}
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
