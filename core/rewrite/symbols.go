package rewrite

import (
	abi "debug/elf"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/flow"
)

// The suffixes of the symbols that are added: for a cold fragment, for the old body, and for hops.
const (
	coldSuffix   = ".cold"
	oldSuffix    = ".org"
	veneerSuffix = ".veneer"
	padSuffix    = ".pad"
)

const symbolSize = 24

func (l *link) appendSymbol(b []byte, s elf.Symbol) []byte {
	order := l.file.Order
	b = append(order.Append(b, 4, uint64(s.NameOffset)), s.Info, s.Other)
	return order.Append(order.Append(order.Append(b, 2, uint64(s.SectionIndex)), 8, s.Value), 8, s.Size)
}

// renumbered returns a symbol that stays with its section, which may have a new number or address.
func (l *link) renumbered(s elf.Symbol) elf.Symbol {
	if s.Section == nil {
		return s
	}
	if to := l.sectionFor[s.Section.Index]; to == nil {
		s.SectionIndex = uint32(abi.SHN_ABS)
	} else if s.SectionIndex = to.index; s.Section.IsLoaded() && s.Type() != abi.STT_TLS {
		s.Value += to.Addr - s.Section.Addr
	}
	return s
}

// bodyOfSymbol returns the new body of the function that a symbol names, or nil.
func (l *link) bodyOfSymbol(s *elf.Symbol) *body {
	if s.Section == nil || !s.Section.IsCode() || !s.IsFunction() && (s.Type() != abi.STT_NOTYPE || s.Size == 0) {
		return nil
	}
	return l.bodyOf(s.Value)
}

func (l *link) atFragment(s elf.Symbol, b *body, fragment int) elf.Symbol {
	s.Value, s.Size, s.SectionIndex = b.at[fragment], b.fragmentRange(fragment).Size(), l.text.index
	return s
}

// symbolWriter makes the new .symtab. Names are added after the old strings.
type symbolWriter struct {
	*link
	old             *elf.SymbolTable
	locals, globals []byte
	names           []byte
	// named marks, by function, the bodies whose further symbols have been written.
	named []bool
}

// writeSymbols moves each function's symbols to its hot fragment, and names the cold one and the old body.
// Those of a local function follow it, so that they stay under its STT_FILE.
func (l *link) writeSymbols() {
	w := symbolWriter{link: l, old: l.file.Symbols(), named: make([]bool, len(l.bodies))}
	if w.old.Len() == 0 {
		return
	}
	w.locals = make([]byte, 0, symbolSize*(w.old.Len()+2*len(l.placed)))
	size := 0
	for _, b := range l.placed {
		size += (len(b.function.Parts[0].Name) + len(oldSuffix+coldSuffix)) * (len(b.function.Parts) + min(len(b.fragment(cold)), 1))
	}
	w.names = make([]byte, 0, size)
	for i := range w.old.Len() {
		w.carry(w.old.At(i))
	}
	for _, b := range l.placed {
		if !w.named[b.function.Index] {
			w.add(l.code.Name(b.function), "", b.fragmentRange(hot), l.text)
			w.nameFragments(b)
		}
	}
	w.nameAdditions()
	table, names := l.sectionFor[w.old.Section.Index], l.sectionFor[w.old.Section.Link]
	table.setContents(w.locals, w.globals)
	table.Info = uint32(len(w.locals) / symbolSize)
	names.setContents(w.old.Names(), w.names)
}

func (w *symbolWriter) carry(s elf.Symbol) {
	if s.Section != nil && w.sectionFor[s.Section.Index] == nil && s.Binding() == abi.STB_LOCAL {
		return
	}
	to := &w.globals
	if s.Binding() == abi.STB_LOCAL {
		to = &w.locals
	}
	b := w.bodyOfSymbol(&s)
	if b == nil {
		if !w.namesOldPart(&s) {
			*to = w.appendSymbol(*to, w.renumbered(s))
		}
		return
	}
	if *to = w.appendSymbol(*to, w.atFragment(s, b, hot)); !w.named[b.function.Index] && w.old.Name(&s) == b.function.Parts[0].Name {
		w.nameFragments(b)
	}
}

// namesOldPart reports whether a symbol is that of a cold part which has moved with its function.
func (w *symbolWriter) namesOldPart(s *elf.Symbol) bool {
	if s.Section == nil || !s.Section.IsCode() {
		return false
	}
	f, part := w.code.At(s.Value)
	return f != nil && w.bodies[f.Index] != nil && part.Start == s.Value && part.Start != f.Entry() && part.Name == w.old.Name(s)
}

func (w *symbolWriter) nameFragments(b *body) {
	name := w.code.Name(b.function)
	w.named[b.function.Index] = true
	if r := b.fragmentRange(cold); r.Size() > 0 {
		w.add(name, coldSuffix, r, w.text)
	}
	suffix := oldSuffix
	for _, part := range b.function.Parts {
		if suffix == oldSuffix {
			part.End = max(part.End, b.jumpEnd)
		}
		w.add(name, suffix, part.Range, w.sectionFor[w.file.SectionAt(part.Start).Index])
		suffix = oldSuffix + coldSuffix
	}
}

func (w *symbolWriter) nameAdditions() {
	for _, c := range w.clusters {
		for i, h := range c.hops {
			r, suffix := flow.Range{Start: c.Start + c.hopAt[h], End: c.Start + c.islandSize}, veneerSuffix
			if i+1 < len(c.hops) {
				r.End = c.Start + c.hopAt[c.hops[i+1]]
			}
			if h.isPad {
				suffix = padSuffix
			}
			w.add(w.code.Describe(h.callee), suffix, r, w.text)
		}
	}
	if w.start != nil {
		w.add("elfwright_start", "", flow.Range{Start: w.start.Addr, End: w.start.Addr + w.start.Size}, w.start)
	}
}

// add writes a local function symbol.
func (w *symbolWriter) add(name, suffix string, r flow.Range, in *section) {
	w.locals = w.appendSymbol(w.locals, elf.Symbol{
		NameOffset: uint32(len(w.old.Names()) + len(w.names)), Info: abi.ST_INFO(abi.STB_LOCAL, abi.STT_FUNC),
		Value: r.Start, Size: r.Size(), SectionIndex: in.index,
	})
	w.names = append(append(append(w.names, name...), suffix...), 0)
}
