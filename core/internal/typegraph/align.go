package typegraph

// Aligner infers the alignment that C would give to each type, which BTF does not record.
// It is for one thread, unless it has been asked about every type.
type Aligner struct{ known []alignment }

type alignment struct {
	bytes    uint8
	isPacked bool
}

const maxScalarAlignment = 16

// Of returns a type's alignment in bytes. A number is aligned to its size, and a packed struct to 1.
func (a *Aligner) Of(t *Type) uint64 { return uint64(a.infer(t, 0).bytes) }

// IsPacked reports whether a struct or union has a member, or a size, that the alignments of its members would not give.
func (a *Aligner) IsPacked(t *Type) bool { return a.infer(t, 0).isPacked }

func (a *Aligner) infer(t *Type, depth int) alignment {
	if int(t.Index) >= len(a.known) {
		a.known = append(a.known, make([]alignment, t.graph.Len()-len(a.known))...)
	}
	found := alignment{bytes: 1}
	if known := a.known[t.Index]; known.bytes != 0 {
		return known
	} else if depth > MaxDepth {
		return found
	}
	switch a.known[t.Index] = found; { // which ends a cycle
	case t.Kind == Pointer:
		found.bytes = uint8(t.WordSize())
	case t.Kind == Base || t.Kind == Enum:
		found.bytes = uint8(min(max(t.Size&-t.Size, 1), maxScalarAlignment))
	case t.Kind == Array || t.Kind.IsAlias():
		found.bytes = a.infer(t.Target(), depth+1).bytes
	case t.Kind.IsRecord():
		found = a.ofRecord(t, depth)
	}
	a.known[t.Index] = found
	return found
}

func (a *Aligner) ofRecord(t *Type, depth int) alignment {
	largest, isPacked := uint8(1), false
	for _, m := range t.Items() {
		bytes := a.infer(m.Type(), depth+1).bytes
		// A bit-field may start anywhere, but does not cross from one unit of its type into the next.
		within := uint32(m.Value) & (8*uint32(bytes) - 1)
		isPacked = isPacked || m.Width == 0 && within != 0 || within+m.Width > 8*uint32(bytes)
		largest = max(largest, bytes)
	}
	if isPacked || t.Size%uint64(largest) != 0 {
		return alignment{1, true}
	}
	return alignment{bytes: largest}
}
