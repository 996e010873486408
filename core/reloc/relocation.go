package reloc

import (
	abi "debug/elf"
	"iter"

	"github.com/elfwright/elfwright/core/elf"
)

// Relocation is an entry with its type, its symbol and its place looked up.
type Relocation struct {
	Table *Table
	Index int
	Entry Entry
	Type  *Type

	// Section holds the place, at Offset. It is nil for a dynamic relocation outside every section.
	Section *elf.Section
	Offset  uint64

	// Symbol is the zero value for symbol 0, and for an index out of range.
	Symbol elf.Symbol
	// HasSymbol is false in both of those cases.
	HasSymbol bool

	// Addend comes from the table or, for REL and RELR, from the place. It is
	// unknown where the type's field is, or where the linker has overwritten it.
	Addend    int64
	HasAddend bool

	// run is the jump table that an earlier row lay in, as the next one probably does.
	run        span
	runSection *elf.Section
}

// Rows yields the relocations with indexes from from up to to. The value is reused.
func (t *Table) Rows(from, to int) iter.Seq[*Relocation] {
	return func(yield func(*Relocation) bool) {
		r := Relocation{Index: from} // a fresh page faults twice if it is read before it is written
		c := t.read()
		for index := from; index < to; index++ {
			if (index-from)%prefetchRows == 0 && c.symbols.Len() > cachedSymbols {
				t.prefetch(c, index, min(index+prefetchRows, to))
			}
			if t.resolve(c, index, &r); !yield(&r) {
				return
			}
		}
	}
}

const (
	prefetchRows = 128
	// cachedSymbols is about how many symbols stay in the processor's cache by themselves.
	cachedSymbols = 1 << 15
)

func (t *Table) prefetch(c *contents, from, to int) {
	var symbols [prefetchRows]uint32
	for index := from; index < to; index++ {
		symbols[index-from] = t.entry(c, index).Symbol
	}
	c.symbols.Prefetch(symbols[:to-from])
}

// All yields every relocation of the table. The value is reused.
func (t *Table) All() iter.Seq[*Relocation] { return t.Rows(0, t.Len()) }

// At returns the relocation with an index below Len.
func (t *Table) At(index int) (r Relocation) {
	t.resolve(t.read(), index, &r)
	return r
}

func (t *Table) resolve(c *contents, index int, r *Relocation) {
	e := t.entry(c, index)
	sameSymbol := r.Table == t && r.Entry.Symbol == e.Symbol
	r.Table, r.Index, r.Offset = t, index, e.Offset
	r.Entry.Offset, r.Entry.Addend, r.Entry.Symbol, r.Entry.Type = e.Offset, e.Addend, e.Symbol, e.Type
	if t.Kind != Dynamic {
		r.Section = t.Target
	} else if r.Section == nil || !r.Section.Contains(e.Offset, 1) {
		r.Section = t.set.File.SectionAt(e.Offset)
	}
	if t.Kind != Static && r.Section != nil {
		r.Offset -= r.Section.Base
	}
	r.Type = t.set.Machine.Type(e.Type, r.Section != nil && r.Section.IsCode())
	if r.HasSymbol = e.Symbol != 0 && int(e.Symbol) < c.symbols.Len(); r.HasSymbol && !sameSymbol {
		c.symbols.Read(int(e.Symbol), &r.Symbol)
	} else if !r.HasSymbol {
		r.Symbol = elf.Symbol{}
	}
	r.Addend, r.HasAddend = e.Addend, c.hasAddends
	if !c.hasAddends && t.Kind != Kept && r.Type.Operand.TakesAddend() {
		if at := r.Stored(); at != nil {
			r.Addend, r.HasAddend = t.set.Machine.Load(r.Type.Field, at), true
		}
	} else if m := t.set.Machine; m.addend != nil && r.Type.Operand.TakesAddend() {
		if at := r.Stored(); at != nil {
			copied := *r // passing r itself to a function value would put every caller's Relocation on the heap
			r.Addend, r.HasAddend = m.addend(&copied, m.Load(r.Type.Field, at))
		}
	}
}

// Name names the entry, as in ".rela.text[28]".
func (r *Relocation) Name() string { return r.Table.Name(r.Index) }

// SymbolName returns the symbol's name, or "".
func (r *Relocation) SymbolName() string {
	if !r.HasSymbol {
		return ""
	}
	return r.Table.Symbols().Name(&r.Symbol)
}

// BadSymbol reports whether the symbol's index is out of range.
func (r *Relocation) BadSymbol() bool { return r.Entry.Symbol != 0 && !r.HasSymbol }

// Addr is the flat address of the place, if its section is loaded.
func (r *Relocation) Addr() uint64 {
	if r.Section == nil {
		return r.Offset
	}
	return r.Section.Addr + r.Offset
}

// Place is the place as it is shown.
func (r *Relocation) Place() elf.Address {
	if r.Section == nil {
		return elf.Address{Value: r.Offset}
	}
	return r.Section.Address(r.Offset)
}

// Stored returns the file's bytes from the place on, or nil unless they hold the whole field.
func (r *Relocation) Stored() []byte {
	if r.Section == nil {
		return nil
	}
	return r.within(r.Section.Bytes())
}

func (r *Relocation) within(section []byte) []byte {
	if r.Type.Field == nil || r.Offset >= uint64(len(section)) {
		return nil
	}
	if at := section[r.Offset:]; r.Type.Field.Span(at) <= len(at) {
		return at
	}
	return nil
}

// Displacement is the target's distance from the symbol: the addend, without
// the part that only makes up for where the processor, or a jump table, measures from.
func (r *Relocation) Displacement() int64 {
	m, operand := r.Table.set.Machine, r.Type.Operand
	switch {
	case operand.IsSlot() || !operand.TakesAddend() && operand != Uncomputed:
		return 0
	case r.Type.Origin != FromPlace || r.Section == nil || !r.HasAddend:
		return r.Addend
	case !r.Section.IsCode():
		return r.Addend - int64(r.offsetInTable())
	case m.lead == nil:
		return r.Addend + int64(r.Type.Field.Lead)
	case operand == Procedure: // always a branch, so the code need not be read
		return r.Addend + int64(r.Type.Field.Size)
	}
	const longestInstruction = 15
	before := min(r.Offset, longestInstruction)
	return r.Addend + m.lead(r.Section.Peek(r.Offset-before, before), r)
}

// Target returns the flat address that the relocation refers to, directly or
// through the GOT or the PLT, if that is in this file's memory.
func (r *Relocation) Target() (uint64, bool) {
	target, ok := r.named()
	if ok && r.Type.Operand == Procedure && r.Table.Kind != Dynamic {
		target = r.Table.set.Entry(r.Symbol.Section, target)
	}
	return target, ok
}

// TargetBounds brackets a Target that depends on the instruction, without reading the code. It is false for any other.
func (r *Relocation) TargetBounds() (least, most uint64, ok bool) {
	const longestLead = 12 // a field and an immediate
	set, s := r.Table.set, &r.Symbol
	if set.Machine.lead == nil || set.File.WordSize != 8 || r.Type.Formula != pcRelative || r.Section == nil || !r.Section.IsCode() ||
		s.Section == nil || !s.Section.IsLoaded() || s.Type() == abi.STT_TLS {
		return 0, 0, false
	}
	if least = s.Addr(); s.Type() == abi.STT_SECTION {
		least = s.Section.Addr
	}
	least += uint64(r.Addend)
	return least, least + longestLead, r.HasAddend && least+longestLead > least
}

// StaysInSection reports whether the addend leaves the reference within its symbol's section.
func (r *Relocation) StaysInSection() bool {
	addr, ok := r.named()
	return ok && r.Symbol.Section != nil && r.Symbol.Section.Contains(addr, 0)
}

// Entry returns where the code of the function at an address in a section starts. That is the same address,
// but for PPC64's first ABI, in which a function's symbol names a descriptor in .opd.
func (s *Set) Entry(section *elf.Section, addr uint64) uint64 {
	if section != nil && section.Name == ".opd" {
		if entry, ok := s.Pointer(addr); ok {
			return entry
		}
	}
	return addr
}

func (r *Relocation) named() (uint64, bool) {
	f, s := r.Table.set.File, &r.Symbol
	switch {
	case r.IsRelative():
		return f.Word(uint64(r.Addend)), r.HasAddend
	case s.Section == nil || !s.Section.IsLoaded() || r.Type.Operand == Marker || r.Type.Operand == GOTBase:
		return 0, false
	case s.Type() == abi.STT_SECTION:
		// lld can give a section a second symbol, at its end, yet measures addends from its start.
		return f.Word(s.Section.Addr + uint64(r.Displacement())), r.HasAddend
	case s.Type() == abi.STT_TLS && !f.IsObject():
		return 0, false
	}
	return f.Word(f.CodeAddress(s) + uint64(r.Displacement())), true
}

// IsRelative reports whether the addend is an address in this file, to which the load bias is added.
func (r *Relocation) IsRelative() bool {
	isDynamicWithoutSymbol := r.Table.Kind == Dynamic && r.Entry.Symbol == 0
	return r.Type.Operand.isRelative() || isDynamicWithoutSymbol && r.Entry.Type == r.Table.set.Machine.relative && r.Entry.Type != 0
}
