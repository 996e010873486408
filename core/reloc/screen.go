package reloc

import (
	"encoding/binary"
	"iter"

	"github.com/elfwright/elfwright/core/elf"
)

// Screened is Rows without the kept relocations that plainly agree with the bytes: those of a whole word that holds the symbol's
// address, or its distance from the place. They are nearly all of a large file's, and are passed over without being resolved.
func (q Sequence) Screened(from, to int) iter.Seq[*Relocation] {
	return func(yield func(*Relocation) bool) {
		var r Relocation
		for from < to {
			t, index := q.Locate(from)
			end, s := min(t.Len(), index+to-from), newScreen(t)
			from += end - index
			for index = s.skip(index, end); index < end; index = s.skip(index+1, end) {
				if t.resolve(s.contents, index, &r); !yield(&r) {
					return
				}
			}
		}
	}
}

// screen compares the entries of one table with the bytes.
type screen struct {
	table    *Table
	contents *contents
	// data is the target section's, or nil if no entry of the table can be passed over.
	data []byte
	// words remembers types by the low bits of their numbers.
	words [16]plainWord
}

// plainWord is a type that stores S + A, or S + A - P, in all of a word. The size of any other type is 0.
type plainWord struct {
	number uint32
	size   uint64
	// placeMask is all ones if the place is subtracted.
	placeMask   uint64
	least, most int64
	// mayBeDynamic means that the linker may have left the word to the loader.
	mayBeDynamic bool
}

func newScreen(t *Table) screen {
	s, m := screen{table: t, contents: t.read()}, t.set.Machine
	isOneEntryEach := !m.pairs && !m.composes && m.addend == nil
	if t.Kind == Kept && t.Target != nil && s.contents.isPlainRELA && isOneEntryEach && (m.linker != nil || !t.Target.IsCode()) {
		s.data = t.Target.Bytes()
	}
	return s
}

func (s *screen) describe(number uint32) plainWord {
	target, w := s.table.Target, plainWord{number: number}
	t := s.table.set.Machine.Type(number, target.IsCode())
	isSum := (t.Operand == Symbol || t.Operand == Procedure) && (t.Origin == Absolute || t.Origin == FromPlace) && t.Combine == Replace
	f := t.Field
	if !isSum || f == nil || f.Size != 4 && f.Size != 8 || f.Parts != nil || f.Skip != 0 || f.Bias != 0 || f.Align != 0 {
		return w
	}
	if t.Origin == FromPlace {
		w.placeMask = ^uint64(0)
	}
	w.size, w.mayBeDynamic = uint64(f.Size), t.Origin == Absolute && f.Size == 8 && target.IsLoaded()
	w.least, w.most = f.Limits()
	return w
}

// skip returns the first index, from one up to another, whose entry needs a closer look.
func (s *screen) skip(index, end int) int {
	if s.data == nil {
		return index
	}
	t, symbols, little := s.table, s.contents.symbols, binary.LittleEndian
	var symbol elf.Symbol
	for lastSymbol := uint32(0); index < end; index++ {
		e := plainEntry(s.contents.stored, index)
		w, offset := &s.words[e.Type%uint32(len(s.words))], e.Offset-t.Target.Base
		if w.number != e.Type {
			*w = s.describe(e.Type)
		}
		if w.size == 0 || e.Symbol == 0 || offset > uint64(len(s.data)) || uint64(len(s.data))-offset < w.size {
			break
		}
		if e.Symbol != lastSymbol {
			if lastSymbol = e.Symbol; uint64(e.Symbol) >= uint64(symbols.Len()) {
				break
			} else if symbols.Read(int(e.Symbol), &symbol); symbol.Section == nil || symbol.Section.IsTLS() {
				break
			}
		}
		value := symbol.Value + uint64(e.Addend) - e.Offset&w.placeMask
		isStored := little.Uint32(s.data[offset:]) == uint32(value) && (w.size == 4 || little.Uint64(s.data[offset:]) == value)
		if !isStored || int64(value) < w.least || int64(value) > w.most || w.mayBeDynamic && t.set.dynamic().has(e.Offset) {
			break
		}
	}
	return index
}
