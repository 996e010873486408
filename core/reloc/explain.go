package reloc

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/elf"
)

// Explanation says what one relocation computes and writes.
type Explanation struct {
	// Formula uses the letters of the ABIs. It is empty for a type that is not computed.
	Formula string
	Terms   []Term
	// Worked is the formula with the known values filled in, and its result if all are known.
	Worked string
	// Field says which bits are written, and which values fit.
	Field string
	// Before is the field's bytes in the file; After is them with the value in, if that is known.
	Before, After []byte
	// Remarks tell of the linker's rewrites, and whatever else the formula does not show.
	Remarks []string
}

// Term is one letter of a formula.
type Term struct {
	Letter, Meaning string
	Value           int64
	Known           bool
}

var operandTerms = [...]Term{
	Symbol:           {Letter: "S", Meaning: "the symbol's value"},
	Procedure:        {Letter: "L", Meaning: "the symbol's address, or that of its PLT entry"},
	SymbolSize:       {Letter: "Z", Meaning: "the symbol's size"},
	GOTBase:          {Letter: "GOT", Meaning: "the address of the global offset table"},
	ImageBase:        {Letter: "B", Meaning: "the load bias, which is 0 here"},
	Resolver:         {Letter: "B", Meaning: "the load bias"},
	ThreadOffset:     {Letter: "TPOFF", Meaning: "the symbol's distance from the thread pointer"},
	BlockOffset:      {Letter: "DTPOFF", Meaning: "the symbol's offset in its TLS block"},
	AddressSlot:      {Letter: "G", Meaning: "the address of the GOT slot that holds the symbol's address"},
	ThreadOffsetSlot: {Letter: "G", Meaning: "the address of the GOT slot that holds the symbol's distance from the thread pointer"},
	IndexSlot:        {Letter: "G", Meaning: "the address of the GOT pair that holds the symbol's module and offset"},
	ModuleSlot:       {Letter: "G", Meaning: "the address of the GOT pair that holds this module's number"},
	DescriptorSlot:   {Letter: "G", Meaning: "the address of the symbol's TLS descriptor in the GOT"},
	Descriptor: {Letter: "TLSDESC",
		Meaning: "a function and its argument, which yield the symbol's distance from the thread pointer"},
	Bound:  {Letter: "S", Meaning: "the symbol's address"},
	Module: {Letter: "DTPMOD", Meaning: "the number of the module that defines the symbol"},
}

// Explain works a relocation out, on the addresses that the user sees.
func (s *Set) Explain(r *Relocation) (x Explanation) {
	switch {
	case r.BadSymbol():
		x.Remarks = []string{fmt.Sprintf("The symbol index, %d, is out of range: the table has %d symbols.", r.Entry.Symbol,
			r.Table.Symbols().Len())}
	case r.Type.Operand == Uncomputed:
		x.Remarks = []string{"Elfwright does not compute this type."}
	case r.Type.Operand == Marker:
		x.Remarks = []string{"This type writes nothing: it is a hint for the linker, or a cancelled entry."}
	case r.Type.Operand == Copied:
		x.Remarks = []string{fmt.Sprintf("The loader copies the symbol's %d bytes here, from the library that defines it.", r.Symbol.Size)}
	default:
		s.explainValue(r, &x)
	}
	if r.Table.Format == RELR {
		x.Remarks = append(x.Remarks, r.Table.describeRELR(r.Index))
	}
	return x
}

func (s *Set) explainValue(r *Relocation, x *Explanation) {
	t, operand := r.Type, operandTerms[r.Type.Operand]
	value, known := s.operand(r, Shown)
	operand.Value, operand.Known = int64(value), known && (r.Entry.Symbol == 0 || !r.Symbol.IsUndefined())
	if r.Table.Kind == Kept && r.Stored() != nil {
		verdict := s.Verify(r)
		unbound := r.HasSymbol && r.Symbol.IsUndefined() && verdict.Operand == 0 && verdict.Outcome == Rewritten
		operand.Value, operand.Known = int64(verdict.Operand), verdict.HasValue && !unbound
		x.Remarks = append(x.Remarks, verdict.remark())
	}
	if !operand.Known {
		operand.Meaning += ", which " +
			map[Kind]string{Static: "the linker chooses", Kept: "this file does not give", Dynamic: "the loader supplies"}[r.Table.Kind]
	} else if t.Operand == BlockOffset && s.Machine.blockBias != 0 {
		operand.Meaning += fmt.Sprintf(", less the bias of %#x", s.Machine.blockBias)
	}
	x.Terms = []Term{operand}
	if t.Operand.TakesAddend() {
		x.Terms = append(x.Terms, addendTerm(r))
	}
	origin, hasOrigin := s.origin(r, Shown)
	switch t.Origin {
	case FromPlace, FromPage:
		x.Terms = append(x.Terms, Term{"P", "the address of the place", int64(origin), true})
	case FromGOT, FromGOTPage:
		x.Terms = append(x.Terms, Term{"GOT", operandTerms[GOTBase].Meaning, int64(origin), hasOrigin})
	}
	before := s.storedBefore(r)
	if t.Combine != Replace && before != nil {
		x.Terms = append(x.Terms, Term{"V", "the value in the field, after the entries before this one", s.Machine.Load(t.Field, before),
			true})
	}
	x.Formula, x.Worked, x.Field = t.spell(x.Terms, Term.letter), t.spell(x.Terms, Term.text), t.Field.describe()
	if x.Before = before; before == nil {
		x.Remarks = append(x.Remarks, "The file does not hold the field's bytes.")
	}
	if offset := r.offsetInTable(); offset != 0 {
		x.Remarks = append(x.Remarks, fmt.Sprintf("The entry is %#x bytes into a table of distances from the table's start, and the "+
			"addend includes that offset.", offset))
	}
	if !slices.ContainsFunc(x.Terms, func(t Term) bool { return !t.Known }) {
		s.explainResult(r, s.measure(t, uint64(operand.Value), r.Addend, origin), x)
	}
}

func (s *Set) explainResult(r *Relocation, value int64, x *Explanation) {
	t := r.Type
	if x.Before != nil {
		x.After = slices.Clone(x.Before)
		if s.put(t, x.After, value); t.Combine != Replace {
			value = s.Machine.Load(t.Field, x.After)
		}
	}
	x.Worked += " = " + Term{Value: value, Known: true}.Text()
	if least, most := t.Field.Limits(); !t.Field.Fits(value) {
		x.Remarks = append(x.Remarks, fmt.Sprintf("The value does not fit: the field holds %#x to %#x.", least, most))
	} else if !t.Field.Aligned(value) {
		x.Remarks = append(x.Remarks, fmt.Sprintf("The value is no multiple of %d, so its low bits are lost.", t.Field.Align))
	}
}

// storedBefore returns a copy of the field's bytes, with the earlier half of a pair applied.
func (s *Set) storedBefore(r *Relocation) []byte {
	at := r.Stored()
	if at == nil {
		return nil
	}
	at = slices.Clone(at[:r.Type.Field.Span(at)])
	if r.Table.Kind == Static && r.Type.Combine != Replace && r.Index > 0 {
		earlier := r.Table.At(r.Index - 1)
		sharesField := earlier.Offset == r.Offset && earlier.Type.Field != nil && earlier.Type.Field.Span(at) <= len(at)
		if value, known := s.Value(&earlier, Shown); known && sharesField {
			s.put(earlier.Type, at, value)
		}
	}
	return at
}

func addendTerm(r *Relocation) Term {
	term := Term{"A", "the addend, from the table", r.Addend, r.HasAddend}
	if !r.HasAddend {
		term.Meaning = "the addend, which the field no longer holds"
	} else if !r.Table.HasAddends() {
		term.Meaning = "the addend, from the field itself"
	}
	return term
}

func (v Verdict) remark() string {
	switch v.Outcome {
	case Agrees:
		return "The bytes agree."
	case Rewritten:
		return "Changed by the linker: " + v.Reason + "."
	case Displaced:
		return "The bytes are right, but the section's symbol is not at its start."
	case Unmerged:
		return "The bytes point to the merged constant, but the linker left the addend as it was."
	case Truncated:
		return "The bytes hold only part of the value."
	case Unverified:
		return "Not compared with the bytes: " + v.Reason + "."
	}
	return strings.TrimSuffix("The bytes disagree: "+v.Reason, ": ") + "."
}

// Text writes the value. A small negative number is a distance, and a large one an address in the upper half.
func (t Term) Text() string {
	if t.Value < 0 && (t.Letter == "A" || t.Letter == "" || t.Value > -1<<24) {
		return fmt.Sprintf("%#x", t.Value)
	}
	return fmt.Sprintf("%#x", uint64(t.Value))
}

func (t Term) letter() string { return t.Letter }

func (t Term) text() string {
	switch {
	case !t.Known:
		return t.Letter
	case t.Text()[0] == '-':
		return "(" + t.Text() + ")"
	}
	return t.Text()
}

// spell writes the formula, given its terms in order.
func (t *Type) spell(terms []Term, write func(Term) string) string {
	next := func() (text string) {
		text, terms = write(terms[0]), terms[1:]
		return text
	}
	text := next()
	if t.Operand.TakesAddend() {
		text += " + " + next()
	}
	switch t.Origin {
	case FromPlace, FromGOT:
		text += " - " + next()
	case FromPage:
		text = "Page(" + text + ") - Page(" + next() + ")"
	case FromGOTPage:
		text += " - Page(" + next() + ")"
	}
	switch {
	case t.Operand == Resolver:
		return "call(" + text + ")"
	case t.Combine != Replace && len(terms) > 0:
		return next() + map[Combine]string{Add: " + (", Subtract: " - ("}[t.Combine] + text + ")"
	}
	return text
}

func (f *Field) describe() string {
	if f.Size == 0 {
		return "a ULEB128, which keeps its length"
	}
	word := fmt.Sprintf("%d-byte word", f.Size)
	if f.Skip > 0 {
		word += fmt.Sprintf(", %d bytes past the place", f.Skip)
	}
	var moves []string
	for _, p := range f.Parts {
		moves = append(moves, fmt.Sprintf("bits %d:%d go to %d:%d", p.From+p.Width-1, p.From, p.To+p.Width-1, p.To))
	}
	text := "the whole " + word
	if moves != nil {
		text = strings.Join(moves, ", ") + " of the " + word
	}
	if f.Bias != 0 {
		text = fmt.Sprintf("after adding %#x, %s", f.Bias, text)
	}
	if least, most := f.Limits(); f.Check != Unchecked {
		text += fmt.Sprintf("; it holds %#x to %#x", least, most)
	}
	if f.Align > 1 {
		text += fmt.Sprintf("; in multiples of %d", f.Align)
	}
	if f.NegatesByOpcode {
		text += "; a negative value makes MOVZ into MOVN"
	}
	return text
}

// RELRWord is the word of a RELR table that stands for a slot.
type RELRWord struct {
	Index int
	Value uint64
	// Bit is the slot's bit in a bitmap, from 1, or 0 if the word is the slot's address.
	Bit int
}

// RELRWord finds the word that stands for the entry with an index below Len.
func (t *Table) RELRWord(index int) RELRWord {
	c, size := t.read(), t.set.File.WordSize
	word, _ := slices.BinarySearch(c.firstOfWord, uint32(index+1))
	word--
	w := RELRWord{Index: word, Value: t.set.File.Order.Uint(t.Section.Bytes()[word*size:][:size])}
	if bitmap := w.Value; bitmap&1 != 0 {
		for range index - int(c.firstOfWord[word]) + 1 {
			bitmap &= bitmap - 1
		}
		w.Bit = bits.TrailingZeros64(bitmap)
	}
	return w
}

func (t *Table) describeRELR(index int) string {
	w := t.RELRWord(index)
	at := elf.Location{Name: t.Section.Label, Offset: int64(w.Index * t.set.File.WordSize)}
	if w.Bit == 0 {
		return fmt.Sprintf("The slot is the address in the word at %s.", at)
	}
	return fmt.Sprintf("The slot is bit %d of the bitmap %#x at %s.", w.Bit, w.Value, at)
}
