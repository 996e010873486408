package elf

import (
	abi "debug/elf"
	"math/bits"
	"strings"

	"github.com/elfwright/elfwright/core/internal/radix"
)

// SymbolIndex finds the function or data object at an address. It cuts memory
// into disjoint spans, each owned by the innermost symbol there.
type SymbolIndex struct {
	// Table is .symtab, or .dynsym in a stripped file.
	Table *SymbolTable

	spans []span
	// buckets[k] is the first span that ends after spans[0].start + k<<shift. It
	// replaces a binary search's twenty cache misses with two or three.
	buckets []uint32
	shift   uint
	// aliases has the other functions that start where the symbol of a span does, by that address.
	aliases map[uint64][]uint32
}

type span struct {
	start, end uint64
	// origin is where the symbol starts: before start, if the span resumes after an inner symbol.
	origin uint64
	symbol uint32
}

// Cover is a stretch of memory that one symbol names.
type Cover struct {
	// Index is the symbol's number in SymbolIndex.Table.
	Index int
	// Addr is the symbol's own address; Start and End bound the stretch.
	Addr, Start, End uint64

	span uint32
}

// SymbolIndex returns the index, which is made on first use.
func (f *File) SymbolIndex() *SymbolIndex { return f.symbolIndex.Get(f.indexSymbols) }

// Find returns the symbol that covers a flat address.
func (x *SymbolIndex) Find(addr uint64) (Cover, bool) {
	if len(x.spans) == 0 || addr < x.spans[0].start || addr >= x.spans[len(x.spans)-1].end {
		return Cover{}, false
	}
	bucket := (addr - x.spans[0].start) >> x.shift
	low, high := x.buckets[bucket], x.buckets[bucket+1]
	for low < high {
		if middle := (low + high) / 2; x.spans[middle].end > addr {
			high = middle
		} else {
			low = middle + 1
		}
	}
	s := &x.spans[low]
	return Cover{int(s.symbol), s.origin, s.start, s.end, low}, s.start <= addr
}

// OtherNames returns the names of the other functions that start where a cover's symbol does. They are its aliases, or
// functions with the same code that the linker has folded into one; a symbol table does not say which.
func (x *SymbolIndex) OtherNames(cover Cover) (names []string) {
	aliases := x.aliases[cover.Addr]
	if len(aliases) == 0 {
		return nil
	}
	seen := map[string]bool{sourceFunction(x.Table.NameAt(cover.Index)): true}
	for _, alias := range aliases {
		name := x.Table.NameAt(int(alias))
		if function := sourceFunction(name); !seen[function] {
			names, seen[function] = append(names, name), true
		}
	}
	return names
}

// structorVariants maps the Itanium ABI's base-object constructors and destructors to their complete-object twins.
var structorVariants = strings.NewReplacer("C2E", "C1E", "C2I", "C1I", "C2B", "C1B", "D2E", "D1E", "D2B", "D1B")

// sourceFunction reduces the symbols that a compiler makes for one function to one name.
func sourceFunction(name string) string {
	name, _, _ = strings.Cut(name, "@")
	if name = strings.TrimSuffix(name, ".localalias"); strings.HasPrefix(name, "_Z") {
		return structorVariants.Replace(name)
	}
	return name
}

// ReadAhead is for a walk in address order. Every so many steps, it prefetches the names that come next.
func (x *SymbolIndex) ReadAhead(previous, current Cover) {
	const steps = 64
	if current.span%steps != 0 || current.span != previous.span+1 {
		return
	}
	var symbols [steps]uint32
	ahead := x.spans[current.span:min(int(current.span)+steps, len(x.spans))]
	for i := range ahead {
		symbols[i] = ahead[i].symbol
	}
	x.Table.Prefetch(symbols[:len(ahead)])
}

// Describe names a flat address for a message: "name+0x10", or the address itself.
func (f *File) Describe(addr uint64) string {
	index := f.SymbolIndex()
	cover, ok := index.Find(addr)
	if !ok {
		return f.Address(addr).String()
	}
	return Location{index.Table.NameAt(cover.Index), int64(addr - cover.Addr)}.String()
}

func (f *File) indexSymbols() *SymbolIndex {
	x := &SymbolIndex{Table: f.Symbols()}
	if x.Table.Len() == 0 {
		x.Table = f.DynamicSymbols()
	}
	const bytesPerSymbol = 100
	f.Env.Budget.Need("indexing the symbols", uint64(x.Table.Len())*bytesPerSymbol)
	starts, order := x.findCandidates()
	if len(starts) == 0 {
		return x
	}
	radix.Sort(starts, order)
	x.cutSpans(starts, x.readCandidates(order))
	x.fillBuckets()
	return x
}

const symbolsPerJob = 1 << 14

// findCandidates returns the addresses and the indexes of the symbols that name memory.
func (x *SymbolIndex) findCandidates() (starts []uint64, indexes []uint32) {
	count := x.Table.Len()
	if count == 0 {
		return nil, nil
	}
	starts, indexes = make([]uint64, count), make([]uint32, count)
	// Each job fills the start of its own part of the lists, and the gaps are closed afterwards.
	f, ends := x.Table.file, make([]int, (count+symbolsPerJob-1)/symbolsPerJob)
	f.Env.Each("", len(ends), func(_, job int) {
		var s Symbol
		end := job * symbolsPerJob
		for i := end; i < min((job+1)*symbolsPerJob, count); i++ {
			if x.Table.Read(i, &s); x.names(&s) {
				starts[end], indexes[end] = f.CodeAddress(&s), uint32(i)
				end++
			}
		}
		ends[job] = end
	})
	kept := 0
	for job, end := range ends {
		copy(starts[kept:], starts[job*symbolsPerJob:end])
		kept += copy(indexes[kept:], indexes[job*symbolsPerJob:end])
	}
	return starts[:kept], indexes[:kept]
}

// readCandidates reads the symbols again once they are sorted, so that the cache misses fall on all threads and not in cutSpans.
func (x *SymbolIndex) readCandidates(order []uint32) []candidate {
	const prefetched = 128
	candidates := make([]candidate, len(order))
	x.Table.file.Env.Each("", (len(order)+symbolsPerJob-1)/symbolsPerJob, func(_, job int) {
		var s Symbol
		for i := job * symbolsPerJob; i < min((job+1)*symbolsPerJob, len(order)); i++ {
			if i%prefetched == 0 {
				x.Table.prefetchEntries(order[i:min(i+prefetched, len(order))])
			}
			x.Table.Read(int(order[i]), &s)
			candidates[i] = newCandidate(&s, int(order[i]))
		}
	})
	return candidates
}

// CodeAddress is Symbol.Addr without the low bit by which ARM and MIPS mark a function's instruction set.
func (f *File) CodeAddress(s *Symbol) uint64 {
	if s.IsFunction() && (f.Machine == abi.EM_ARM || f.Machine == abi.EM_MIPS) {
		return s.Addr() &^ 1
	}
	return s.Addr()
}

// names reports whether a symbol names the memory at its address.
func (x *SymbolIndex) names(s *Symbol) bool {
	if s.Section == nil || !s.Section.IsLoaded() || x.Table.IsEmptyPart(s) {
		return false
	}
	switch s.Type() {
	case abi.STT_SECTION, abi.STT_FILE:
		return false
	case abi.STT_TLS:
		return x.Table.file.IsObject()
	case abi.STT_NOTYPE:
		return !IsMarker(x.Table.Name(s))
	}
	// BOLT gives mapping symbols a function's type. Only AArch64 files pay for reading each name.
	return s.NameOffset != 0 && (x.Table.file.Machine != abi.EM_AARCH64 || !strings.HasPrefix(x.Table.Name(s), "$x."))
}

type candidate struct {
	// size, for a symbol that has none, is the most that it may cover.
	size              uint64
	symbol            uint32
	sized, isFunction bool
	rank              uint8
}

func newCandidate(s *Symbol, index int) candidate {
	c := candidate{size: s.Size, symbol: uint32(index), sized: s.Size > 0, isFunction: s.IsFunction()}
	if !c.sized {
		// A label in code names what follows it; one in data may just mark an end.
		c.size = 1
		if s.Section.IsCode() && s.Addr() < s.Section.End() {
			c.size = s.Section.End() - s.Addr()
		}
	}
	for _, preferred := range [...]bool{c.sized, s.Type() != abi.STT_NOTYPE, s.Binding() != abi.STB_LOCAL, s.Binding() == abi.STB_GLOBAL} {
		if c.rank <<= 1; preferred {
			c.rank |= 1
		}
	}
	return c
}

func (x *SymbolIndex) cutSpans(starts []uint64, candidates []candidate) {
	x.spans, x.aliases = make([]span, 0, len(starts)), map[uint64][]uint32{}
	var open []span // symbols that enclose the position, outermost first
	var position uint64
	advance := func(to uint64) {
		for len(open) > 0 && position < to {
			inner := open[len(open)-1]
			if end := min(inner.end, to); end > position {
				x.spans = append(x.spans, span{position, end, inner.origin, inner.symbol})
				position = end
			}
			if inner.end <= position {
				open = open[:len(open)-1]
			}
		}
		position = to
	}
	for i := 0; i < len(starts); {
		first, start, best := i, starts[i], candidates[i]
		for i++; i < len(starts) && starts[i] == start; i++ {
			if alias := candidates[i]; alias.rank > best.rank || alias.rank == best.rank && alias.size > best.size {
				best = alias
			}
		}
		for _, alias := range candidates[first:i] {
			if alias.isFunction && alias.sized && alias.symbol != best.symbol {
				x.aliases[start] = append(x.aliases[start], alias.symbol)
			}
		}
		advance(start)
		end := start + min(best.size, ^start)
		if !best.sized && len(open) > 0 {
			continue
		} else if !best.sized && i < len(starts) {
			end = min(end, starts[i])
		}
		open = append(open, span{start, end, start, best.symbol})
	}
	advance(^uint64(0))
}

func (x *SymbolIndex) fillBuckets() {
	if len(x.spans) == 0 {
		return
	}
	first, last := x.spans[0].start, len(x.spans)-1
	extent := x.spans[last].end - first
	x.shift = uint(bits.Len64(extent / uint64(len(x.spans)) / 2))
	x.buckets = make([]uint32, extent>>x.shift+2)
	next := 0
	for bucket := range len(x.buckets) - 1 {
		for next < last && x.spans[next].end-first <= uint64(bucket)<<x.shift {
			next++
		}
		x.buckets[bucket] = uint32(next)
	}
	x.buckets[len(x.buckets)-1] = uint32(last)
}
