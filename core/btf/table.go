package btf

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// MaxDepth bounds a chain of modifiers, pointers, arrays and nested types. The kernel's own limit is 32.
const MaxDepth = 1024

// Table is a list of types and their names. Once it is filled, threads may share it.
type Table struct {
	// Header is set by Parse.
	Header Header
	Order  cursor.Order
	// Base is the table that a split one continues, or nil.
	Base *Table
	// PointerSize is not stored in BTF. Parse takes it from the size of long, or assumes 8.
	PointerSize uint64
	// Damage says why the types end early, or is nil.
	Damage error

	words []uint32
	// starts has the index in words of each of the table's own types.
	starts  []uint32
	strings []byte
	// first and firstString are the ID and the name offset at which the table's own begin.
	first       ID
	firstString uint32
}

// New returns a table without types of its own. base may be nil.
func New(base *Table, order cursor.Order, pointerSize uint64) *Table {
	t := &Table{Order: order, PointerSize: pointerSize}
	if t.continueFrom(base); base == nil {
		t.strings = []byte{0}
	}
	return t
}

func (t *Table) continueFrom(base *Table) {
	if t.Base, t.first = base, 1; base != nil {
		t.first, t.firstString = base.End(), base.stringsEnd()
	}
}

// First is the ID of the first type that is the table's own.
func (t *Table) First() ID { return t.first }

// End is the ID after the last.
func (t *Table) End() ID { return t.first + ID(len(t.starts)) }

// Len counts the table's own types.
func (t *Table) Len() int { return len(t.starts) }

// Footprint is the memory that the table holds beside its file.
func (t *Table) Footprint() uint64 { return 4 * uint64(len(t.words)+len(t.starts)) }

func (t *Table) stringsEnd() uint32 { return t.firstString + uint32(len(t.strings)) }

var void = make(Type, commonWords)

// Type returns a type of the table or of its base. An ID that neither has gives void.
func (t *Table) Type(id ID) Type {
	for ; t != nil; t = t.Base {
		if index := id - t.first; int64(index) < int64(len(t.starts)) {
			return t.words[t.starts[index]:]
		}
	}
	return void
}

// Own yields the types that are not the base's.
func (t *Table) Own() iter.Seq2[ID, Type] { return t.from(t.first) }

// All yields the base's types too.
func (t *Table) All() iter.Seq2[ID, Type] { return t.from(1) }

func (t *Table) from(first ID) iter.Seq2[ID, Type] {
	return func(yield func(ID, Type) bool) {
		for id := first; id < t.End() && yield(id, t.Type(id)); {
			id++
		}
	}
}

// maxString bounds the search for a string's end, so that many names in one long run of bytes cost linear time.
const maxString = 4096

// String returns the string at an offset. One outside the table is spelled out as damage, and one over 4,096 bytes is cut.
func (t *Table) String(offset uint32) string {
	if offset == 0 {
		return ""
	}
	rest := t.stringsFrom(offset)
	if len(rest) == 0 {
		return fmt.Sprintf("<no string at %d>", offset)
	}
	text, _, _ := strings.Cut(cursor.Borrow(rest[:min(len(rest), maxString)]), "\x00")
	return text
}

func (t *Table) stringsFrom(offset uint32) []byte {
	for t.Base != nil && offset < t.firstString {
		t = t.Base
	}
	if !t.HasString(offset) {
		return nil
	}
	return t.strings[offset-t.firstString:]
}

// HasString reports whether an offset lies among the strings.
func (t *Table) HasString(offset uint32) bool { return offset < t.stringsEnd() }

// startsString reports whether a string begins at an offset, as opposed to running through it.
func (t *Table) startsString(offset uint32) bool {
	return offset == 0 || t.HasString(offset) && t.stringsFrom(offset - 1)[0] == 0
}

// Name returns a type's name, or "".
func (t *Table) Name(id ID) string { return t.String(t.Type(id).NameOffset()) }

// Label names a type for a message, as in "[12] STRUCT 'inode'".
func (t *Table) Label(id ID) string {
	if name := t.Name(id); name != "" {
		return fmt.Sprintf("[%d] %v '%s'", id, t.Type(id).Kind(), name)
	} else if id == 0 {
		return "void"
	}
	return fmt.Sprintf("[%d] %v", id, t.Type(id).Kind())
}

// Underlying looks through typedefs, qualifiers and type tags. A loop of them gives void.
func (t *Table) Underlying(id ID) (ID, Type) {
	for range MaxDepth {
		typ := t.Type(id)
		if !typ.Kind().IsModifier() {
			return id, typ
		}
		id = typ.Target()
	}
	return 0, void
}

// SizeOf returns the bytes that a value of a type takes, if it has a size and that is below 4 GiB.
func (t *Table) SizeOf(id ID) (size uint64, ok bool) {
	count := uint64(1)
	for range MaxDepth {
		switch typ := t.Type(id); {
		case count > math.MaxUint32:
			return 0, false
		case typ.Kind() == Array:
			id, count = typ.Element(), count*uint64(typ.Count())
		case typ.Kind().IsModifier() || typ.Kind() == Var:
			id = typ.Target()
		case typ.Kind() == Pointer:
			return count * t.PointerSize, count*t.PointerSize <= math.MaxUint32
		case typ.Kind() == Int || typ.Kind() == Float || typ.Kind().IsComposite() || typ.Kind().IsEnum():
			return count * uint64(typ.Size()), count*uint64(typ.Size()) <= math.MaxUint32
		default:
			return 0, false
		}
	}
	return 0, false
}

// Member returns a member of a struct or union. Before the kind flag, a bit-field had a narrow integer type instead.
func (t *Table) Member(composite Type, i int) Member {
	m := composite.Member(i)
	if !composite.Flag() {
		if _, typ := t.Underlying(m.Type); typ.Kind() == Int {
			if _, offset, bits := typ.Int(); offset != 0 || bits != 8*typ.Size() || m.Bit%8 != 0 {
				m.Bit, m.Width = m.Bit+offset, bits
			}
		}
	}
	return m
}

// Grow makes room for some more types, of so many words in all, and for some bytes of names.
func (t *Table) Grow(types, words, nameBytes int) {
	t.starts, t.words, t.strings = slices.Grow(t.starts, types), slices.Grow(t.words, words), slices.Grow(t.strings, nameBytes)
}

// Reserve gives out the next ID, for a type that others refer to before Set describes it.
func (t *Table) Reserve() ID {
	t.starts = append(t.starts, 0)
	return t.End() - 1
}

// Set stores a copy of a record under a reserved ID, and returns the copy.
func (t *Table) Set(id ID, record Type) Type {
	start := len(t.words)
	t.starts[id-t.first], t.words = uint32(start), append(t.words, record.Record()...)
	return t.words[start:]
}

// Add stores a copy of a record under the next ID.
func (t *Table) Add(record ...uint32) ID {
	id := t.Reserve()
	t.Set(id, record)
	return id
}

// AddString appends a name, without looking for it among those that the table has.
func (t *Table) AddString(text string) (offset uint32) {
	if text == "" {
		return 0
	}
	offset = t.stringsEnd()
	t.strings = append(append(t.strings, text...), 0)
	return offset
}

// IsBigEndian reports the table's byte order.
func (t *Table) IsBigEndian() bool { return t.Order == cursor.BigEndian }
