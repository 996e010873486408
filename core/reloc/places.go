package reloc

import (
	"iter"
	"slices"
	"sort"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/internal/radix"
)

// Sequence numbers the relocations of several tables consecutively.
type Sequence struct {
	Tables []*Table
	// ends[i] is the number of relocations in Tables[:i+1].
	ends []int
}

// NewSequence reads the tables, to count them.
func NewSequence(tables []*Table) Sequence {
	q := Sequence{Tables: tables, ends: make([]int, len(tables))}
	total := 0
	for i, t := range tables {
		total += t.Len()
		q.ends[i] = total
	}
	return q
}

// Len is the number of relocations.
func (q Sequence) Len() int {
	if len(q.ends) == 0 {
		return 0
	}
	return q.ends[len(q.ends)-1]
}

// Locate returns the table and the index of a row below Len.
func (q Sequence) Locate(row int) (*Table, int) {
	i := sort.SearchInts(q.ends, row+1)
	return q.Tables[i], row - q.ends[i] + q.Tables[i].Len()
}

// Rows yields the relocations from one row up to another, with their numbers. The value is reused.
func (q Sequence) Rows(from, to int) iter.Seq2[int, *Relocation] {
	return func(yield func(int, *Relocation) bool) {
		for from < to {
			t, index := q.Locate(from)
			for r := range t.Rows(index, min(t.Len(), index+to-from)) {
				if !yield(from, r) {
					return
				}
				from++
			}
		}
	}
}

// Sieve tests entries as their table stores them. Its zero value passes all.
type Sieve struct {
	// Index is the only index to pass, and Types the only types.
	Index *int
	Types []uint32
	// Symbols says, for each table of symbols, which may be named.
	Symbols map[*elf.SymbolTable][]bool
}

// sift is Rows for the entries that pass a sieve. The others are never resolved, which is most of a row's cost.
func (q Sequence) sift(from, to int, sieve Sieve, yield func(int, *Relocation)) {
	var r Relocation
	for from < to {
		t, index := q.Locate(from)
		c := t.read()
		named := sieve.Symbols[c.symbols]
		for ; from < to && index < c.count; from, index = from+1, index+1 {
			switch e := t.entry(c, index); {
			case sieve.Index != nil && index != *sieve.Index:
			case sieve.Types != nil && !t.set.Machine.hasType(e.Type, sieve.Types):
			case sieve.Symbols != nil && (e.Symbol == 0 || uint64(e.Symbol) >= uint64(len(named)) || !named[e.Symbol]):
			default:
				t.resolve(c, index, &r)
				yield(from, &r)
			}
		}
	}
}

// placeIndex orders a sequence by r_offset. Entries of one place keep their order.
type placeIndex struct {
	Sequence
	offsets []uint64
	rows    []uint32
}

func newPlaceIndex(f *elf.File, tables []*Table) *placeIndex {
	x := &placeIndex{Sequence: NewSequence(tables)}
	f.Env.Budget.Need("indexing relocations", x.bytes())
	x.offsets, x.rows = make([]uint64, 0, x.Len()), make([]uint32, 0, x.Len())
	for _, t := range tables {
		c := t.read()
		for i := range c.count {
			x.offsets, x.rows = append(x.offsets, t.entry(c, i).Offset), append(x.rows, uint32(len(x.rows)))
		}
	}
	radix.Sort(x.offsets, x.rows)
	return x
}

func (x *placeIndex) bytes() uint64 { return 12 * uint64(x.Len()) }

// between yields the relocations whose r_offset is from first to last, inclusive.
func (x *placeIndex) between(first, last uint64, yield func(*Relocation) bool) {
	i, _ := slices.BinarySearch(x.offsets, first)
	if i == len(x.offsets) || x.offsets[i] > last {
		return
	}
	var r Relocation
	for start := i; i < len(x.offsets) && x.offsets[i] <= last; i++ {
		t, index := x.Locate(int(x.rows[i]))
		c := t.read()
		prefetches := (i-start)%(prefetchRows/8) == 0 && c.symbols.Len() > cachedSymbols
		if ahead := i + prefetchRows/8; prefetches && ahead < len(x.offsets) && x.offsets[ahead] <= last {
			t.prefetch(c, index, min(index+prefetchRows/8, t.Len())) // the next in place are mostly the next in the table
		}
		if t.resolve(c, index, &r); !yield(&r) {
			return
		}
	}
}

// Between yields, in order of place, the static or kept relocations of a section
// at offsets from from up to to. The value is reused.
func (s *Set) Between(section *elf.Section, from, to uint64) iter.Seq[*Relocation] {
	return func(yield func(*Relocation) bool) {
		if p := s.patchesOf(section); p != nil && from < to {
			var base uint64
			if !s.File.IsObject() {
				base = section.Base
			}
			p.index.Get(func() *placeIndex { return newPlaceIndex(s.File, p.tables) }).between(base+from, base+to-1, yield)
		}
	}
}

// DynamicBetween yields, in order of place, the dynamic relocations at addresses
// from from up to to. The value is reused.
func (s *Set) DynamicBetween(from, to uint64) iter.Seq[*Relocation] {
	return func(yield func(*Relocation) bool) {
		if from < to {
			s.dynamic().between(from, to-1, yield)
		}
	}
}

// DynamicAt returns the dynamic relocation that fills the word at an address: of several, the last.
func (s *Set) DynamicAt(addr uint64) (r Relocation, ok bool) {
	x := s.dynamic()
	for i, _ := slices.BinarySearch(x.offsets, addr); i < len(x.offsets) && x.offsets[i] == addr; i++ {
		t, index := x.Locate(int(x.rows[i]))
		if found := t.At(index); found.Type.Operand != Marker {
			r, ok = found, true
		}
	}
	return r, ok
}

// Pointer returns what the word at a flat address will hold at run time, as an
// address in this file: a RELA addend, a RELR word, a symbol defined here, or
// simply the word. It is false if another file or an IFUNC resolver supplies it.
func (s *Set) Pointer(addr uint64) (uint64, bool) {
	if r, ok := s.DynamicAt(addr); ok {
		target, known := r.Target()
		return target, known && r.Type.Operand != Resolver && !r.Type.Operand.IsTLS() && r.Type.Operand != Copied
	}
	section := s.File.SectionAt(addr)
	if section == nil {
		return 0, false
	}
	data, offset := s.Contents(section), addr-section.Addr
	if offset+uint64(s.File.WordSize) > uint64(len(data)) {
		return 0, false
	}
	return s.File.Order.Uint(data[offset:][:s.File.WordSize]), true
}

// Neighbours yields each pair of relocations that are next to each other in order
// of place, and near enough to touch, among the dynamic ones or else those of one
// section. Markers and types that are not computed are left out.
func (s *Set) Neighbours(section *elf.Section) iter.Seq2[*Relocation, *Relocation] {
	return func(yield func(_, _ *Relocation) bool) {
		tables := s.For(section)
		if section == nil {
			tables = s.OfKind(Dynamic)
		}
		if len(tables) == 1 && tables[0].isSpacedOut() {
			return
		}
		x := newPlaceIndex(s.File, tables)
		defer s.File.Env.Budget.Release(x.bytes())
		var previous, end uint64
		for i, offset := range x.offsets {
			t, index := x.Locate(int(x.rows[i]))
			size := t.fieldSize(t.Entry(index))
			if size == 0 {
				continue
			}
			if offset < end {
				earlier, at := x.Locate(int(previous))
				if a, b := earlier.At(at), t.At(index); !yield(&a, &b) {
					return
				}
			}
			previous, end = uint64(x.rows[i]), offset+size
		}
	}
}

// isSpacedOut reports whether each field ends before the next starts, which spares most tables an index.
func (t *Table) isSpacedOut() bool {
	c := t.read()
	var end uint64
	lastType, size := uint32(0), t.fieldSize(Entry{})
	for index := range c.count {
		e := t.entry(c, index)
		if e.Type != lastType {
			lastType, size = e.Type, t.fieldSize(e)
		}
		if size > 0 && e.Offset < end {
			return false
		} else if size > 0 {
			end = e.Offset + size
		}
	}
	return true
}

// fieldSize is the least that an entry covers from its place, or 0 if it has no field.
func (t *Table) fieldSize(e Entry) uint64 {
	if field := t.set.Machine.Type(e.Type, t.Target != nil && t.Target.IsCode()).Field; field != nil {
		return uint64(field.Span(nil))
	}
	return 0
}
