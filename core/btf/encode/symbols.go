package encode

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

const perCPUSection = ".data..percpu"

// symbols is what the symbol table says about functions and variables.
type symbols struct {
	// functions is indexed by byName, and starts with a blank.
	functions []functionSymbols
	byName    index
	perCPU    *elf.Section
	// firstObjects has the names of the variables at the very start of each section.
	firstObjects map[placedName]bool
}

type placedName struct {
	section *elf.Section
	name    string
}

// functionSymbols joins the symbols that are one function in the source, such as f and f.isra.0.
type functionSymbols struct {
	address uint64
	// others lists any further addresses.
	others     []uint64
	isKfunc    bool
	kfuncFlags uint32
}

func (s *functionSymbols) isAt(address uint64) bool {
	return s.address == address || slices.Contains(s.others, address)
}

func (e *encoder) readSymbols() *symbols {
	s := &symbols{functions: make([]functionSymbols, 1), perCPU: e.file.Section(perCPUSection), firstObjects: map[placedName]bool{}}
	if e.TypesOnly {
		return s
	}
	table, ids := e.file.Symbols(), e.file.Section(".BTF_ids")
	var inIDs []elf.Symbol
	for i := range table.Len() {
		switch symbol := table.At(i); {
		case symbol.Section == nil:
		case symbol.Section == ids:
			inIDs = append(inIDs, symbol)
		case symbol.Type() == abi.STT_FUNC:
			if name := e.sourceName(table.Name(&symbol)); name != "" {
				s.addFunction(e.source.Hash(name), e.file.CodeAddress(&symbol))
			}
		case symbol.Type() == abi.STT_OBJECT && symbol.Addr() == symbol.Section.Addr:
			s.firstObjects[placedName{symbol.Section, table.Name(&symbol)}] = true
		}
	}
	if e.Features.Has(KfuncTags) {
		e.markKfuncs(s, inIDs)
	}
	return s
}

// sourceName returns the function that a symbol is the entry of, or "". A .cold or .part symbol is only a piece of one.
func (e *encoder) sourceName(symbol string) string {
	name, suffix, hasSuffix := strings.Cut(symbol, ".")
	if hasSuffix && (!e.Features.Has(OptimizedFunctions) || strings.Contains(suffix, "cold") || strings.Contains(suffix, "part")) {
		return ""
	}
	return name
}

func (s *symbols) addFunction(name, address uint64) {
	if known := s.byName.get(name); known == 0 {
		s.byName.put(name, uint32(len(s.functions)))
		s.functions = append(grown(s.functions, 1), functionSymbols{address: address})
	} else if f := &s.functions[known]; address != f.address {
		f.others = append(f.others, address)
	}
}

// The flags of include/linux/btf_ids.h and include/linux/btf.h.
const (
	setHoldsKfuncs = 1 << 0
	kfuncFastcall  = 1 << 12
	// kfuncArenaResult marks a result that points into an arena. The next two bits do so for the first two parameters.
	kfuncArenaResult = 1 << 13
)

// markKfuncs reads the sets of .BTF_ids. A set is a count, flags, and then an ID and flags for each function. The IDs are still
// blank, but each has a symbol such as __BTF_ID__func__bpf_task_acquire__123.
func (e *encoder) markKfuncs(s *symbols, inIDs []elf.Symbol) {
	table := e.file.Symbols()
	flagsOf := func(symbol *elf.Symbol) uint32 {
		if word := symbol.Section.Peek(symbol.Addr()-symbol.Section.Addr+4, 4); len(word) == 4 {
			return e.file.Order.U32(word)
		}
		return 0
	}
	sets := slices.DeleteFunc(slices.Clone(inIDs), func(set elf.Symbol) bool {
		return !strings.HasPrefix(table.Name(&set), "__BTF_ID__set8__") || flagsOf(&set)&setHoldsKfuncs == 0
	})
	for _, id := range inIDs {
		e.env.Meter.Spend(len(sets))
		name, isFunction := strings.CutPrefix(table.Name(&id), "__BTF_ID__func__")
		isInSet := slices.ContainsFunc(sets, func(set elf.Symbol) bool { return id.Value-set.Value < set.Size })
		if end := strings.LastIndex(name, "__"); isFunction && isInSet && end > 0 {
			if known := s.byName.get(e.source.Hash(name[:end])); known != 0 {
				s.functions[known].isKfunc, s.functions[known].kfuncFlags = true, flagsOf(&id)
			}
		}
	}
}
