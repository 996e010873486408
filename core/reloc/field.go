package reloc

import (
	"math"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// Field says where a value goes in the bytes at the place, and which values fit.
type Field struct {
	// Size is the width of the word in bytes, or 0 for a ULEB128, which keeps the length that it has.
	Size uint8
	// Skip is the number of bytes between the place and the word.
	Skip uint8
	// Parts scatters the value over the word. Without any, it fills the word.
	Parts []Part
	// Bias is added to the value first: to round a high half, or because the hardware adds one.
	Bias int32
	// Range is the number of bits in which the value must fit, as Check says.
	Check Check
	Range uint8
	// Align is what the value must be a multiple of, if not 0.
	Align uint8
	// Lead is how far past the place the processor measures from. The addend makes up for it.
	Lead int8
	// Instruction marks a word that is little-endian even in a big-endian file, on machines with such code.
	Instruction bool
	// NegatesByOpcode marks AArch64's MOVZ, which becomes MOVN for a negative value.
	NegatesByOpcode bool
}

// Part is a run of the value's bits, and where it goes in the word.
type Part struct{ From, Width, To uint8 }

// Check is a kind of overflow check.
type Check uint8

// Either accepts a value that fits as a signed or as an unsigned number.
const (
	Unchecked Check = iota
	Signed
	Unsigned
	Either
)

// The fields of plain data. addressWord stands for word32 or word64, by the file's class.
var (
	addressWord = &Field{}
	uleb128     = &Field{}
	word64      = &Field{Size: 8}
	word32      = &Field{Size: 4, Check: Either, Range: 32}
	word16      = &Field{Size: 2, Check: Either, Range: 16}
	word8       = &Field{Size: 1, Check: Either, Range: 8}
	signed32    = &Field{Size: 4, Check: Signed, Range: 32}
	signed16    = &Field{Size: 2, Check: Signed, Range: 16}
	signed8     = &Field{Size: 1, Check: Signed, Range: 8}
	unsigned32  = &Field{Size: 4, Check: Unsigned, Range: 32}
	modulo32    = &Field{Size: 4}
	modulo24    = &Field{Size: 3}
	modulo16    = &Field{Size: 2}
	modulo8     = &Field{Size: 1}
	modulo6     = &Field{Size: 1, Parts: []Part{{0, 6, 0}}}
)

// branch is the field of an instruction that holds a signed, aligned distance.
func branch(size, width, align uint8, parts ...Part) *Field {
	return &Field{Size: size, Parts: parts, Check: Signed, Range: width, Align: align, Instruction: true}
}

// excerpt is the field of an instruction that takes some bits and ignores the rest.
func excerpt(size uint8, bias int32, parts ...Part) *Field {
	return &Field{Size: size, Parts: parts, Bias: bias, Instruction: true}
}

// measuredFrom returns the field with a Lead.
func (f Field) measuredFrom(lead int8) *Field {
	f.Lead = lead
	return &f
}

// movzBit is set in MOVZ and clear in MOVN.
const movzBit = 1 << 30

// maxULEB is the length of a ULEB128 that holds 64 bits.
const maxULEB = 10

func lowBits(width uint8) uint64 { return 1<<width - 1 }

// Mask returns the bits of the word that the field occupies.
func (f *Field) Mask() uint64 {
	if f.Parts == nil {
		return lowBits(8 * f.Size)
	}
	var mask uint64
	for _, p := range f.Parts {
		mask |= lowBits(p.Width) << p.To
	}
	return mask
}

// Insert returns the word with the value in it.
func (f *Field) Insert(word, value uint64) uint64 {
	value += uint64(f.Bias)
	if f.Parts == nil {
		return value & lowBits(8*f.Size)
	}
	if f.NegatesByOpcode && !isMOVK(word) {
		if word |= movzBit; int64(value) < 0 {
			word, value = word&^movzBit, ^value
		}
	}
	for _, p := range f.Parts {
		word = word&^(lowBits(p.Width)<<p.To) | value>>p.From&lowBits(p.Width)<<p.To
	}
	return word
}

func isMOVK(word uint64) bool { return word>>29&3 == 3 }

// Extract returns as much of a value as the word holds.
func (f *Field) Extract(word uint64) int64 {
	value, width := word, 8*f.Size
	if f.Parts != nil {
		value, width = 0, 0
		for _, p := range f.Parts {
			value |= word >> p.To & lowBits(p.Width) << p.From
			width = max(width, p.From+p.Width)
		}
	}
	switch {
	case f.NegatesByOpcode && word&movzBit == 0:
		value = ^value
	case f.NegatesByOpcode:
	case f.Check == Signed || f.Parts == nil && f.Check != Unsigned:
		value = uint64(cursor.SignExtend(value, int(width)))
	}
	return int64(value) - int64(f.Bias)
}

// Limits returns the least and the greatest value that fit.
func (f *Field) Limits() (least, most int64) {
	switch f.Check {
	case Signed:
		least, most = -1<<(f.Range-1), 1<<(f.Range-1)-1
	case Unsigned:
		least, most = 0, 1<<f.Range-1
	case Either:
		least, most = -1<<(f.Range-1), 1<<f.Range-1
	default:
		return math.MinInt64, math.MaxInt64
	}
	return least - int64(f.Bias), most - int64(f.Bias)
}

// Fits reports whether a value is in range.
func (f *Field) Fits(value int64) bool {
	least, most := f.Limits()
	return least <= value && value <= most
}

// Aligned reports whether a value loses no low bits.
func (f *Field) Aligned(value int64) bool { return f.Align == 0 || value&int64(f.Align-1) == 0 }

// Span returns how many bytes the field reaches from the start of at. It may exceed len(at).
func (f *Field) Span(at []byte) int {
	if f.Size > 0 {
		return int(f.Skip + f.Size)
	}
	n := 0
	for n < min(len(at), maxULEB-1) && at[n] >= 0x80 {
		n++
	}
	return n + 1
}

// word returns the word that holds a field of fixed size. at starts at the place and covers Span.
func (m *Machine) word(f *Field, at []byte) uint64 {
	return m.orderOf(f).Uint(at[f.Skip : f.Skip+f.Size])
}

func (m *Machine) orderOf(f *Field) cursor.Order {
	if f.Instruction && m.littleCode {
		return cursor.LittleEndian
	}
	return m.order
}

// Load returns the value in a field.
func (m *Machine) Load(f *Field, at []byte) int64 {
	if f.Size == 0 {
		c := cursor.New("", at, m.order)
		return int64(c.ULEB())
	}
	return f.Extract(m.word(f, at))
}

// Store puts a value in a field, modulo its width.
func (m *Machine) Store(f *Field, at []byte, value uint64) {
	if f.Size > 0 {
		m.orderOf(f).Put(at[f.Skip:f.Skip+f.Size], f.Insert(m.word(f, at), value))
		return
	}
	for i := range f.Span(at) {
		at[i] = at[i]&0x80 | byte(value>>(7*i))&0x7f
	}
}
