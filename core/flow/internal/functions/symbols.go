package functions

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// symbolsInCode is what the symbols say of the sections of code. Each list is in address order.
type symbolsInCode struct {
	seeds []seed
	data  []memory.Range
	marks []mapping
	// sourceFiles holds the indexes of the STT_FILE symbols.
	sourceFiles []uint32
}

// mapping is a mapping symbol, which holds until the next or to the end of its section.
type mapping struct {
	memory.Range
	isData bool
}

// readSymbols sorts the symbols before it reads their names, so that all threads can write seeds in their final places.
func readSymbols(image *memory.Image, file *elf.File) (all symbolsInCode) {
	table := file.Symbols()
	if table.Len() == 0 {
		table = file.DynamicSymbols()
	}
	reserveSeeds(image, table.Len())
	order, sourceFiles := sortSymbols(image, table)
	all.sourceFiles = sourceFiles
	// The symbols that are not in code leave enough spare capacity for the PLT's entries, which are merged in later.
	all.seeds = make([]seed, 0, table.Len())
	const symbolsPerJob, prefetched = 1 << 12, 128
	pieces := make([]symbolsInCode, (len(order)+symbolsPerJob-1)/symbolsPerJob)
	image.File.Env.Each("", len(pieces), func(_, job int) {
		first := job * symbolsPerJob
		// The collector's write barrier reads before it writes, so a fresh page would fault twice if a name came first.
		for i, room := 0, all.seeds[first:min(first+symbolsPerJob, len(order))]; i < len(room); i++ {
			room[i].address = 0
		}
		piece := symbolsInCode{seeds: all.seeds[first:first]}
		for indexes := range slices.Chunk(order[first:min(first+symbolsPerJob, len(order))], prefetched) {
			table.Prefetch(indexes)
			for _, index := range indexes {
				piece.add(image, table, index)
			}
		}
		pieces[job] = piece
	})
	for _, piece := range pieces {
		all.seeds = append(all.seeds, piece.seeds...)
		all.data, all.marks = append(all.data, piece.data...), append(all.marks, piece.marks...)
	}
	return all
}

// sortSymbols returns the indexes of the symbols in code, in address order, and those of the STT_FILE symbols.
func sortSymbols(image *memory.Image, table *elf.SymbolTable) (order, sourceFiles []uint32) {
	starts, order := make([]uint64, 0, table.Len()), make([]uint32, 0, table.Len())
	var s elf.Symbol
	for i := range uint32(table.Len()) {
		if start := readSymbol(image, table, i, &s); memory.IsCode(s.Section) && s.Section.Contains(start, 1) {
			starts, order = append(starts, start), append(order, i)
		}
		if s.Type() == abi.STT_FILE {
			sourceFiles = append(sourceFiles, i)
		}
	}
	radix.Sort(starts, order)
	return order, sourceFiles
}

// readSymbol returns a symbol's address. A function's descriptor stands for its code.
func readSymbol(image *memory.Image, table *elf.SymbolTable, index uint32, s *elf.Symbol) uint64 {
	table.Read(int(index), s)
	start := image.File.CodeAddress(s)
	if entry := image.Relocations.Entry(s.Section, start); entry != start && s.IsFunction() {
		start, s.Section = entry, image.CodeSection(entry)
	}
	return start
}

func (all *symbolsInCode) add(image *memory.Image, table *elf.SymbolTable, index uint32) {
	var s elf.Symbol
	start := readSymbol(image, table, index, &s)
	whole := memory.Between(start, start+min(s.Size, s.Section.End()-start))
	switch name := table.Name(&s); {
	// Go marks places with function symbols of one byte, which no instruction fits in.
	case s.Size > 0 && (s.Type() == abi.STT_OBJECT || image.Arch != nil && s.Size < image.Arch.Properties().Alignment):
		all.data = append(all.data, whole)
	case elf.IsMarker(name) && (s.Type() == abi.STT_NOTYPE || strings.HasPrefix(name, "$")): // BOLT gives some the type STT_FUNC
		if strings.HasPrefix(name, "$") && s.Type() == abi.STT_NOTYPE {
			all.marks = append(all.marks, mapping{memory.Between(start, s.Section.End()), strings.HasPrefix(name, "$d")})
		}
	case table.IsEmptyPart(&s):
	case s.IsFunction() || s.Type() == abi.STT_NOTYPE && name != "":
		all.seeds = append(all.seeds, symbolSeed(&s, whole, name, index))
	}
}

func symbolSeed(s *elf.Symbol, r memory.Range, name string, symbol uint32) seed {
	found := seed{
		address: r.Start, size: r.Size(), name: name, symbol: symbol, origin: FromSymbol,
		isLocal: s.Binding() == abi.STB_LOCAL, isSplit: elf.SplitFrom(name) != "",
	}
	if !s.IsFunction() && s.Size == 0 {
		found.origin = FromReference
	}
	isPublic := !strings.HasPrefix(name, "__")
	for _, preferred := range [...]bool{s.Size > 0, s.IsFunction(), !found.isLocal, isPublic, s.Binding() == abi.STB_GLOBAL} {
		if found.rank <<= 1; preferred {
			found.rank |= 1
		}
	}
	return found
}

// markedData returns the data objects, and the runs that mapping symbols mark as data.
func (all *symbolsInCode) markedData() []memory.Range {
	data := all.data
	for i, m := range all.marks {
		if i+1 < len(all.marks) {
			m.End = min(m.End, all.marks[i+1].Start)
		}
		if m.isData && m.End > m.Start {
			data = append(data, m.Range)
		}
	}
	return memory.Union(data)
}
