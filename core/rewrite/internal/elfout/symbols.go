package elfout

import (
	abi "debug/elf"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/rewrite/internal/asm"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
)

// The suffixes of the symbols that are added: for a cold fragment, for the old body, and for the two kinds of veneer.
const (
	coldSuffix   = ".cold"
	oldSuffix    = ".org"
	veneerSuffix = ".veneer"
	padSuffix    = ".pad"
)

const symbolSize = 24

// symbolMover says what becomes of the input's symbols.
type symbolMover struct {
	layout *Layout
	moves  *place.Map
	code   Code
}

func (m symbolMover) append(b []byte, s elf.Symbol) []byte {
	order := m.layout.in.ELF.Order
	b = append(order.Append(b, 4, uint64(s.NameOffset)), s.Info, s.Other)
	return order.Append(order.Append(order.Append(b, 2, uint64(s.SectionIndex)), 8, s.Value), 8, s.Size)
}

// withSection returns a symbol that stays with its section, which may have a new number or address.
func (m symbolMover) withSection(s elf.Symbol) elf.Symbol {
	if s.Section == nil {
		return s
	}
	if to := m.layout.sectionFor[s.Section.Index]; to == nil {
		s.SectionIndex = uint32(abi.SHN_ABS)
	} else if s.SectionIndex = to.index; s.Section.IsLoaded() && s.Type() != abi.STT_TLS {
		s.Value += to.Addr - s.Section.Addr
	}
	return s
}

// functionOf returns the moved function that a symbol names, or nil.
func (m symbolMover) functionOf(s *elf.Symbol) *place.Function {
	if s.Section == nil || !s.Section.IsCode() || !s.IsFunction() && (s.Type() != abi.STT_NOTYPE || s.Size == 0) {
		return nil
	}
	return m.moves.Starting(s.Value)
}

func (m symbolMover) withFunction(s elf.Symbol, f *place.Function) elf.Symbol {
	if f.Way == asm.InPlace {
		s.Size = max(s.Size, f.Range(asm.Hot).Size())
		return m.withSection(s)
	}
	s.Value, s.Size, s.SectionIndex = f.At[asm.Hot], f.Range(asm.Hot).Size(), m.code.Text.index
	return s
}

// WriteDynamicSymbols brings .dynsym up to date.
func (m *Image) WriteDynamicSymbols(moves *place.Map, code Code) {
	symbols, mover := m.in.ELF.DynamicSymbols(), symbolMover{m.layout, moves, code}
	if symbols == nil {
		return
	}
	table := m.contentsOf(symbols.Section)[:0]
	for i := range symbols.Len() {
		s := symbols.At(i)
		if f := mover.functionOf(&s); f != nil && f.Way != asm.BehindTrampoline {
			table = mover.append(table, mover.withFunction(s, f))
		} else {
			table = mover.append(table, mover.withSection(s))
		}
	}
}

// symtabWriter makes the new .symtab. Names are added after the old strings.
type symtabWriter struct {
	symbolMover
	old             *elf.SymbolTable
	locals, globals []byte
	names           []byte
	// isNamed marks, by function, those whose further symbols have been written.
	isNamed []bool
}

// writeSymbols moves each function's symbols to its hot fragment, and names the cold one and the old body.
// The further symbols of a local function follow its own, so that they stay under its STT_FILE.
func writeSymbols(l *Layout, moves *place.Map, code Code) {
	w := symtabWriter{symbolMover: symbolMover{l, moves, code}, old: l.file.Symbols(), isNamed: make([]bool, len(moves.Functions))}
	if w.old.Len() == 0 {
		return
	}
	size := 0
	for _, f := range moves.Order {
		count := len(f.Function.Parts) + min(len(f.Bytes(asm.Cold)), 1)
		size += count * (len(f.Function.Parts[0].Name) + len(oldSuffix+coldSuffix))
	}
	w.locals, w.names = make([]byte, 0, symbolSize*(w.old.Len()+2*len(moves.Order))), make([]byte, 0, size)
	for i := range w.old.Len() {
		w.carry(w.old.At(i))
	}
	for _, f := range moves.Order {
		if !w.isNamed[f.Function.Index] {
			if f.Way != asm.InPlace {
				w.add(l.in.Code.Name(f.Function), "", f.Range(asm.Hot), code.Text)
			}
			w.nameFragments(f, l.in.Code.Name(f.Function))
		}
	}
	w.nameAdditions()
	table := l.sectionFor[w.old.Section.Index]
	table.setContents(w.locals, w.globals)
	table.Info = uint32(len(w.locals) / symbolSize)
	l.sectionFor[w.old.Section.Link].setContents(w.old.Names(), w.names)
}

func (w *symtabWriter) carry(s elf.Symbol) {
	to := &w.globals
	if s.Binding() == abi.STB_LOCAL {
		if to = &w.locals; s.Section != nil && w.layout.sectionFor[s.Section.Index] == nil {
			return
		}
	}
	if f := w.functionOf(&s); f != nil {
		*to = w.append(*to, w.withFunction(s, f))
		if !w.isNamed[f.Function.Index] && w.isNameOf(&s, &f.Function.Parts[0]) {
			w.nameFragments(f, w.old.Name(&s))
		}
	} else if !w.namesOldColdPart(&s) {
		*to = w.append(*to, w.withSection(s))
	}
}

// namesOldColdPart reports whether a symbol is that of a cold part which has moved with its function.
func (w *symtabWriter) namesOldColdPart(s *elf.Symbol) bool {
	if s.Section == nil || !s.Section.IsCode() {
		return false
	}
	f, part := w.layout.in.Code.At(s.Value)
	return f != nil && w.moves.Functions[f.Index] != nil && part.Start == s.Value && part.Start != f.Entry() && w.isNameOf(s, part)
}

// isNameOf reports whether a symbol at a part's start is the one that the part is known by.
// The parts of a stripped file have their names only in its debug file, where any function's symbol will do.
func (w *symtabWriter) isNameOf(s *elf.Symbol, part *flow.Part) bool {
	return part.Name == w.old.Name(s) || part.Name == "" && s.IsFunction()
}

func (w *symtabWriter) nameFragments(f *place.Function, name string) {
	w.isNamed[f.Function.Index] = true
	if r := f.Range(asm.Cold); r.Size() > 0 {
		w.add(name, coldSuffix, r, w.code.Text)
	}
	if f.Way == asm.InPlace {
		return
	}
	for i, part := range f.Function.Parts {
		suffix := oldSuffix + coldSuffix
		if i == 0 {
			suffix, part.End = oldSuffix, max(part.End, f.TrampolineEnd)
		}
		w.add(name, suffix, part.Range, w.layout.loadedAt(part.Start))
	}
}

// loadedAt returns the section of code that holds an address.
func (l *Layout) loadedAt(address uint64) *Section {
	return l.loaded[slices.IndexFunc(l.loaded, func(s *Section) bool { return s.Flags&abi.SHF_EXECINSTR != 0 && address-s.Addr < s.Size })]
}

func (w *symtabWriter) nameAdditions() {
	for veneer, r := range w.moves.Veneers() {
		suffix := veneerSuffix
		if veneer.IsPad {
			suffix = padSuffix
		}
		w.add(w.layout.in.Code.Describe(veneer.Callee), suffix, r, w.code.Text)
	}
	if start := w.code.Start; start != nil {
		w.add("elfwright_start", "", flow.Range{Start: start.Addr, End: start.Addr + start.Size}, start)
	}
}

// add writes a local function symbol.
func (w *symtabWriter) add(name, suffix string, r flow.Range, in *Section) {
	w.locals = w.append(w.locals, elf.Symbol{
		NameOffset: uint32(len(w.old.Names()) + len(w.names)), Info: abi.ST_INFO(abi.STB_LOCAL, abi.STT_FUNC),
		Value: r.Start, Size: r.Size(), SectionIndex: in.index,
	})
	w.names = append(append(append(w.names, name...), suffix...), 0)
}
