package reloc

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/elf"
)

// Screened is Rows without the kept relocations that plainly agree with the bytes: a whole word holds the address of the symbol,
// or of a PLT entry or GOT slot that Verify has accepted for it. They are nearly all of a large file's, and are never resolved.
func (q Sequence) Screened(from, to int) iter.Seq[*Relocation] {
	return func(yield func(*Relocation) bool) {
		var r Relocation
		for from < to {
			t, index := q.Locate(from)
			c, end, s := t.read(), min(t.Len(), index+to-from), newScreen(t)
			from += end - index
			for index = s.skip(index, end); index < end; index = s.skip(index+1, end) {
				if t.resolve(c, index, &r); !s.learn(&r) && !yield(&r) {
					return
				}
			}
		}
	}
}

// screen compares the entries of one table with the bytes. A nil screen passes over nothing.
type screen struct {
	table *Table
	// data is the target section's.
	data []byte
	// words remembers types by the low bits of their numbers, and accepted does so for symbols.
	words    [16]plainWord
	accepted [512]acceptedOperand
	// dynamic is a position among the dynamic relocations, in order of place.
	dynamic int
}

// plainWord is a type that stores an operand and the addend, perhaps less the place, in all of a word. Any other has size 0.
type plainWord struct {
	number uint32
	size   uint64
	// placeMask is all ones if the place is subtracted.
	placeMask   uint64
	least, most int64
	// takesSymbol means that the operand may be the symbol's own address.
	takesSymbol bool
	// mayBeDynamic means that the linker may have left the word to the loader.
	mayBeDynamic bool
}

// acceptedOperand is the PLT entry or the GOT slot that stands for a symbol in relocations of one type.
type acceptedOperand struct {
	symbol, number uint32
	address        uint64
}

func newScreen(t *Table) *screen {
	m := t.set.Machine
	isOneEntryEach := !m.pairs && !m.composes && m.addend == nil
	if t.Kind != Kept || t.Target == nil || !t.read().isPlainRELA || !isOneEntryEach || m.linker == nil && t.Target.IsCode() {
		return nil
	}
	return &screen{table: t, data: t.Target.Bytes()}
}

// word may forget the type that it last returned.
func (s *screen) word(number uint32) *plainWord {
	w := &s.words[number%uint32(len(s.words))]
	if w.number != number {
		s.describe(number, w)
	}
	return w
}

func (s *screen) describe(number uint32, w *plainWord) {
	target := s.table.Target
	t := s.table.set.Machine.Type(number, target.IsCode())
	*w = plainWord{number: number, takesSymbol: t.Operand == Symbol || t.Operand == Procedure}
	isSum := (w.takesSymbol || t.Operand == AddressSlot) && (t.Origin == Absolute || t.Origin == FromPlace) && t.Combine == Replace
	f := t.Field
	if !isSum || f == nil || f.Size != 4 && f.Size != 8 || f.Parts != nil || f.Skip != 0 || f.Bias != 0 || f.Align != 0 {
		return
	}
	if t.Origin == FromPlace {
		w.placeMask = ^uint64(0)
	}
	w.size, w.mayBeDynamic = uint64(f.Size), t.Origin == Absolute && f.Size == 8 && target.IsLoaded()
	w.least, w.most = f.Limits()
}

// holds reports whether the bytes from an entry's place on have the value that an operand gives.
func (w *plainWord) holds(at []byte, e Entry, operand uint64) bool {
	value, stored := operand+uint64(e.Addend)-e.Offset&w.placeMask, binary.LittleEndian.Uint64(at)
	return (value^stored)<<((64-8*w.size)&63) == 0 && w.least <= int64(value) && int64(value) <= w.most
}

// skip returns the first index, from one up to another, whose entry needs a closer look.
func (s *screen) skip(index, end int) int {
	if s == nil || len(s.data) < 8 {
		return index
	}
	t, c := s.table, s.table.read()
	var symbol elf.Symbol
	for lastSymbol := uint32(0); index < end; index++ {
		e := plainEntry(c.stored, index)
		w, offset := s.word(e.Type), e.Offset-t.Target.Base
		if w.size == 0 || e.Symbol == 0 || uint64(e.Symbol) >= uint64(c.symbols.Len()) || offset > uint64(len(s.data)-8) {
			break
		}
		if a := &s.accepted[e.Symbol%uint32(len(s.accepted))]; a.symbol == e.Symbol && a.number == e.Type {
			if w.holds(s.data[offset:], e, a.address) {
				continue
			}
		}
		if e.Symbol != lastSymbol {
			lastSymbol = e.Symbol
			c.symbols.Read(int(e.Symbol), &symbol)
		}
		if !w.takesSymbol || symbol.Section == nil || symbol.Section.IsTLS() {
			break
		}
		if w.mayBeDynamic && s.seekDynamic(e.Offset) {
			if !s.isRelativeTo(symbol.Value + uint64(e.Addend)) {
				break
			}
		} else if !w.holds(s.data[offset:], e, symbol.Value) {
			break
		}
	}
	return index
}

// seekDynamic reports whether an address has a dynamic relocation. That is usually the one after the last.
func (s *screen) seekDynamic(address uint64) (found bool) {
	offsets := s.table.set.dynamic().offsets
	if s.dynamic++; s.dynamic < len(offsets) && offsets[s.dynamic] == address && offsets[s.dynamic-1] != address {
		return true
	}
	s.dynamic, found = slices.BinarySearch(offsets, address)
	return found
}

// isRelativeTo reports whether the dynamic relocation that was found is the only one of its place, and gives it a target's address.
func (s *screen) isRelativeTo(target uint64) bool {
	x := s.table.set.dynamic()
	t, index := x.Locate(int(x.rows[s.dynamic]))
	isAlone := s.dynamic+1 == len(x.offsets) || x.offsets[s.dynamic+1] != x.offsets[s.dynamic]
	return isAlone && t.Format == RELA && t.Entry(index) == Entry{x.offsets[s.dynamic], int64(target), 0, t.set.Machine.relative}
}

// learn reports whether Verify accepts a plain word in code, and remembers the PLT entry or GOT slot that it leads to.
func (s *screen) learn(r *Relocation) bool {
	if s == nil || !r.HasSymbol || !r.Section.IsCode() || len(r.Stored()) < 8 {
		return false
	}
	w := s.word(r.Entry.Type)
	if w.size == 0 || w.mayBeDynamic {
		return false
	}
	verdict := s.table.set.Verify(r)
	isIndirect := verdict.Outcome == Agrees && !w.takesSymbol || verdict.Reason == throughPLT
	if isIndirect && w.holds(r.Stored(), r.Entry, verdict.Operand) {
		s.accepted[r.Entry.Symbol%uint32(len(s.accepted))] = acceptedOperand{r.Entry.Symbol, r.Entry.Type, verdict.Operand}
	}
	return verdict.Outcome <= Rewritten
}
