package reloc

import (
	abi "debug/elf"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Placement chooses the addresses of an object's sections. In a linked file the two agree.
type Placement bool

const (
	// Private is the flat space in which analyses work.
	Private Placement = false
	// Shown puts each section at 0, or at the load address that the user gave it.
	Shown Placement = true
)

func (p Placement) of(s *elf.Section) uint64 {
	if p == Shown {
		return s.Base
	}
	return s.Addr + s.JoinedOffset()
}

// layout holds the addresses, other than symbols', that formulas use.
type layout struct {
	// blockOffsets places each TLS section in the TLS block.
	blockOffsets map[*elf.Section]uint64
	// threadPointer is an offset from the start of the block.
	threadPointer    uint64
	hasThreadPointer bool
	got              uint64
	hasGOT           bool
	madeByMold       bool
}

func (s *Set) readLayout() *layout {
	f, l := s.File, &layout{blockOffsets: map[*elf.Section]uint64{}}
	tls := f.Segment(abi.PT_TLS)
	// A linker puts an object's initialised TLS sections first, then the zeroed ones.
	var end uint64
	for _, initialised := range []bool{true, false} {
		for i := range f.Sections {
			if section := &f.Sections[i]; section.IsTLS() && section.HasBytes() == initialised {
				start := elf.AlignUp(end, section.Align)
				if tls != nil {
					start = section.Addr - tls.Addr
				}
				l.blockOffsets[section], end = start, start+section.StoredSize
			}
		}
	}
	l.madeByMold = slices.ContainsFunc(f.Producers(), func(name string) bool { return strings.HasPrefix(name, "mold ") })
	habits := s.Machine.linker
	if f.IsObject() || habits == nil {
		return l
	}
	if tls != nil {
		l.threadPointer, l.hasThreadPointer = habits.threadPointer(tls, uint64(f.WordSize))-tls.Addr, true
	}
	if at := slices.IndexFunc(habits.gotSections, func(name string) bool { return f.Section(name) != nil }); at >= 0 {
		l.got, l.hasGOT = f.Section(habits.gotSections[at]).Addr, true
	}
	// gold moves the base into a large table, so that signed offsets reach more of it.
	symbols := f.Symbols()
	for i := range symbols.Len() {
		if s := symbols.At(i); s.Section != nil && IsGOT(s.Section) && symbols.Name(&s) == "_GLOBAL_OFFSET_TABLE_" {
			l.got, l.hasGOT = s.Value, true
		}
	}
	return l
}

// symbolValue is S. That of a thread-local symbol is its offset in the TLS block.
func (s *Set) symbolValue(r *Relocation, p Placement) uint64 {
	symbol := &r.Symbol
	switch {
	case symbol.Section == nil && symbol.Reserved && !symbol.IsAbsolute():
		return 0 // a common symbol's value is its alignment
	case symbol.Section == nil:
		return symbol.Value
	case symbol.Section.IsTLS() && s.File.IsObject():
		return s.layout().blockOffsets[symbol.Section] + symbol.Value
	case symbol.Section.IsTLS() && symbol.Type() == abi.STT_SECTION:
		return s.layout().blockOffsets[symbol.Section]
	case s.File.IsObject():
		return p.of(symbol.Section) + symbol.Value
	}
	return symbol.Value
}

// operand returns the first term of the formula, without the addend, if the file alone gives it.
func (s *Set) operand(r *Relocation, p Placement) (uint64, bool) {
	switch r.Type.Operand {
	case Symbol, Procedure, Bound:
		return s.symbolValue(r, p), true
	case SymbolSize:
		return r.Symbol.Size, true
	case BlockOffset:
		return s.symbolValue(r, p) - s.Machine.blockBias, true
	case ThreadOffset:
		return s.symbolValue(r, p) - s.layout().threadPointer, s.layout().hasThreadPointer && r.Table.Kind != Dynamic
	case GOTBase:
		return s.layout().got, s.layout().hasGOT
	case ImageBase:
		return 0, true
	}
	return 0, false
}

func page(addr uint64) uint64 { return addr &^ 0xfff }

// origin returns the second term of the formula.
func (s *Set) origin(r *Relocation, p Placement) (uint64, bool) {
	switch r.Type.Origin {
	case FromPlace, FromPage:
		if r.Section == nil {
			return r.Offset, true
		}
		return p.of(r.Section) + r.Offset, true
	case FromGOT, FromGOTPage:
		isObjectCode := s.File.IsObject() && p == Private && r.Section != nil && r.Section.IsCode()
		return s.layout().got, s.layout().hasGOT || s.Machine.namesGOT && isObjectCode
	}
	return 0, true
}

// measure computes a formula from its terms, in the arithmetic of the file's class.
func (s *Set) measure(t *Type, operand uint64, addend int64, origin uint64) int64 {
	if t.Operand.TakesAddend() {
		operand += uint64(addend)
	}
	switch t.Origin {
	case FromPage:
		operand, origin = page(operand), page(origin)
	case FromGOTPage:
		origin = page(origin)
	}
	switch {
	case s.File.WordSize == 8 || t.Field == word64:
		return int64(operand - origin)
	case t.Field != nil && t.Field.Check == Unsigned:
		return int64(uint32(operand - origin))
	}
	return cursor.SignExtend(operand-origin, 32)
}

// Value computes the formula, if every term is known. It does not combine it with the stored value.
func (s *Set) Value(r *Relocation, p Placement) (int64, bool) {
	operand, hasOperand := s.operand(r, p)
	origin, hasOrigin := s.origin(r, p)
	if !hasOperand || !hasOrigin || r.BadSymbol() || !r.HasAddend && r.Type.Operand.TakesAddend() {
		return 0, false
	}
	return s.measure(r.Type, operand, r.Addend, origin), true
}
