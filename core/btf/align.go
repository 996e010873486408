package btf

// Aligner infers the alignment that C would give to each type, which BTF does not record. It is for one thread, until All has run.
type Aligner struct {
	table *Table
	known []alignment
}

type alignment struct {
	bytes    uint8
	isPacked bool
}

const maxScalarAlignment = 16

// NewAligner returns an aligner for the types that a table has now.
func NewAligner(t *Table) *Aligner { return &Aligner{t, make([]alignment, t.End())} }

// Of returns a type's alignment in bytes. A number is aligned to its size, and a packed struct to 1.
func (a *Aligner) Of(id ID) uint64 { return uint64(a.infer(id, 0).bytes) }

// IsPacked reports whether a struct or union has a member, or a size, that the alignments of its members would not give.
func (a *Aligner) IsPacked(id ID) bool { return a.infer(id, 0).isPacked }

// All infers every alignment, after which threads may share the aligner.
func (a *Aligner) All() *Aligner {
	for id := range a.table.End() {
		a.infer(id, 0)
	}
	return a
}

func (a *Aligner) infer(id ID, depth int) alignment {
	if int(id) >= len(a.known) || depth > MaxDepth {
		return alignment{bytes: 1}
	} else if a.known[id].bytes != 0 {
		return a.known[id]
	}
	found := alignment{bytes: 1}
	a.known[id] = found // ends a cycle
	switch typ := a.table.Type(id); {
	case typ.Kind() == Pointer:
		found.bytes = uint8(a.table.PointerSize)
	case typ.Kind() == Int || typ.Kind() == Float || typ.Kind().IsEnum():
		found.bytes = uint8(min(max(typ.Size()&-typ.Size(), 1), maxScalarAlignment))
	case typ.Kind() == Array:
		found.bytes = a.infer(typ.Element(), depth+1).bytes
	case typ.Kind().IsModifier():
		found.bytes = a.infer(typ.Target(), depth+1).bytes
	case typ.Kind().IsComposite():
		found = a.ofComposite(typ, depth)
	}
	a.known[id] = found
	return found
}

func (a *Aligner) ofComposite(typ Type, depth int) alignment {
	largest, isPacked := uint8(1), false
	for i := range typ.Len() {
		m := a.table.Member(typ, i)
		bytes := a.infer(m.Type, depth+1).bytes
		// A bit-field may start anywhere, but does not cross from one unit of its type into the next.
		within := m.Bit % (8 * uint32(bytes))
		isPacked = isPacked || m.Width == 0 && within != 0 || within+m.Width > 8*uint32(bytes)
		largest = max(largest, bytes)
	}
	if isPacked || typ.Size()%uint32(largest) != 0 {
		return alignment{1, true}
	}
	return alignment{bytes: largest}
}
