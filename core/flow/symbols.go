package flow

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// symbolsInCode is what the symbols say of the sections of code. Each list is in address order.
type symbolsInCode struct {
	seeds []seed
	data  []Range
	marks []mapping
}

// mapping is a mapping symbol, which holds until the next or to the end of its section.
type mapping struct {
	Range
	isData bool
}

// readSymbols sorts the symbols before it reads their names, so that all threads can write seeds in their final places.
func (c *Code) readSymbols() (all symbolsInCode) {
	table := c.File.Symbols()
	if table.Len() == 0 {
		table = c.File.DynamicSymbols()
	}
	c.needSeeds(table.Len())
	order := c.sortSymbols(table)
	// The room for the other symbols is enough for a PLT's entries, which are merged in later.
	all.seeds = make([]seed, 0, table.Len())
	const symbolsPerJob, prefetched = 1 << 12, 128
	pieces := make([]symbolsInCode, (len(order)+symbolsPerJob-1)/symbolsPerJob)
	c.File.Env.Each("", len(pieces), func(_, job int) {
		first := job * symbolsPerJob
		piece := symbolsInCode{seeds: all.seeds[first:first]}
		for indexes := range slices.Chunk(order[first:min(first+symbolsPerJob, len(order))], prefetched) {
			table.Prefetch(indexes)
			for _, index := range indexes {
				c.addSymbol(&piece, table, index)
			}
		}
		pieces[job] = piece
	})
	for _, piece := range pieces {
		all = symbolsInCode{append(all.seeds, piece.seeds...), append(all.data, piece.data...), append(all.marks, piece.marks...)}
	}
	return all
}

// sortSymbols returns the indexes of those in code, and notes those that name source files.
func (c *Code) sortSymbols(table *elf.SymbolTable) []uint32 {
	starts, order := make([]uint64, 0, table.Len()), make([]uint32, 0, table.Len())
	var s elf.Symbol
	for i := range uint32(table.Len()) {
		if start := c.readSymbol(table, i, &s); isCode(s.Section) && s.Section.Contains(start, 1) {
			starts, order = append(starts, start), append(order, i)
		}
		if s.Type() == abi.STT_FILE {
			c.files = append(c.files, i)
		}
	}
	radix.Sort(starts, order)
	return order
}

// readSymbol returns a symbol's address. A function's descriptor stands for its code.
func (c *Code) readSymbol(table *elf.SymbolTable, index uint32, s *elf.Symbol) uint64 {
	table.Read(int(index), s)
	start := c.File.CodeAddress(s)
	if entry := c.relocations.Entry(s.Section, start); entry != start && s.IsFunction() {
		start, s.Section = entry, c.codeSection(entry)
	}
	return start
}

func (c *Code) addSymbol(to *symbolsInCode, table *elf.SymbolTable, index uint32) {
	var s elf.Symbol
	start := c.readSymbol(table, index, &s)
	whole := Range{start, start + min(s.Size, s.Section.End()-start)}
	switch text := table.Name(&s); {
	case s.Size > 0 && (s.Type() == abi.STT_OBJECT || c.Arch != nil && s.Size < c.Arch.Properties().Alignment): // Go's marks are functions of one byte
		to.data = append(to.data, whole)
	case elf.IsMarker(text) && (s.Type() == abi.STT_NOTYPE || strings.HasPrefix(text, "$")): // BOLT makes functions of some
		if strings.HasPrefix(text, "$") && s.Type() == abi.STT_NOTYPE {
			to.marks = append(to.marks, mapping{Range{start, s.Section.End()}, strings.HasPrefix(text, "$d")})
		}
	case table.IsEmptyPart(&s):
	case s.IsFunction() || s.Type() == abi.STT_NOTYPE && text != "":
		to.seeds = append(to.seeds, symbolSeed(&s, whole, text, index))
	}
}

func symbolSeed(s *elf.Symbol, r Range, text string, symbol uint32) seed {
	found := seed{address: r.Start, size: r.Size(), text: text, symbol: symbol, origin: FromSymbol, isLocal: s.Binding() == abi.STB_LOCAL, isSplit: elf.SplitFrom(text) != ""}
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

// markedData returns the data objects, and the runs that mapping symbols mark as data.
func (s *symbolsInCode) markedData() []Range {
	data := s.data
	for i, m := range s.marks {
		if i+1 < len(s.marks) {
			m.End = min(m.End, s.marks[i+1].Start)
		}
		if m.isData && m.End > m.Start {
			data = append(data, m.Range)
		}
	}
	return union(data)
}
