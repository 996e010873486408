package types

import (
	"math/bits"

	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// hasher tells definitions apart without building their layouts: a kernel has
// a million definitions of some thirty thousand types. Two are the same type if
// they agree in name and size, and in each member's name, place and type.
type hasher struct {
	catalog *Catalog
	// known has the hashes of the types of one graph, by index. It is emptied with the graph at each unit, so
	// that even the hashes of cyclic types do not depend on which thread took which unit.
	known  []typeHashes
	resets int
	depth  int
}

// typeHashes remembers the results of ofMemberType and body. 0 is none.
type typeHashes struct{ asMemberType, body uint64 }

// follow forgets the hashes if a reader's graph has been emptied.
func (h *hasher) follow(u *unitReader) {
	if h.resets != u.resets {
		h.known, h.resets = h.known[:0], u.resets
	}
}

func (h *hasher) of(t *typegraph.Type) *typeHashes {
	for int(t.Index) >= len(h.known) {
		h.known = append(h.known, typeHashes{})
	}
	return &h.known[t.Index]
}

func mix(h, v uint64) uint64 {
	high, low := bits.Mul64(h^0x9e3779b97f4a7c15, v^0xd6e8feb86659fd93)
	return high ^ low
}

// definition hashes a record or an enum, under the name that it is listed by.
func (h *hasher) definition(name string, t *typegraph.Type) uint64 {
	return mix(h.body(t), h.catalog.source.Hash(name))
}

// body hashes a size, and the members, enumerators or variants.
func (h *hasher) body(t *typegraph.Type) uint64 {
	if known := h.of(t).body; known != 0 || h.depth >= MaxDepth {
		return known
	}
	h.of(t).body = 1 // a cycle ends here
	h.depth++
	size, _ := t.RecordSize()
	hash := mix(size, uint64(max(t.Kind, typegraph.Class))) // units may disagree on whether a type is a struct or a class
	items := t.Items()
	for i := range items {
		it := &items[i]
		name, typ, place := it.NameHash, uint64(0), it.Value
		switch {
		case it.Role == typegraph.Enumerator:
		case it.Role == typegraph.Alternatives || it.Role == typegraph.Alternative || t.Kind == typegraph.Variant && it.Value == 0:
			typ = mix(h.ofMemberType(it.Type()), h.body(it.Type())) // each of Rust's variants is one struct, which holds its fields
		case isVTablePointer(it.Name):
			name = 0 // gcc and clang spell it and its type differently
		default:
			if typ = h.ofMemberType(it.Type()) + uint64(it.Width); it.Is(typegraph.Computed) {
				place = 0
			}
		}
		hash = mix(mix(hash, name), typ+bits.RotateLeft64(place, 8))
	}
	h.depth--
	h.of(t).body = hash
	return hash
}

func (h *hasher) ofMemberType(t *typegraph.Type) uint64 {
	hash := h.of(t).asMemberType
	if hash == 0 {
		hash = h.typeHash(t)
		h.of(t).asMemberType = hash
	}
	return hash
}

// typeHash uses only what is the same in every unit. It looks through typedefs, and
// takes a named type by its name, since one unit may define what another only declares.
func (h *hasher) typeHash(t *typegraph.Type) (hash uint64) {
	for step := 1; step <= MaxDepth && t.Kind != typegraph.Void; step, t = step+1, t.Target() {
		h.catalog.env.Meter.SpendStep(step)
		switch {
		case t.Kind == typegraph.Base:
			return mix(hash, t.Size<<8|uint64(t.Encoding))
		case isUnnamedRecord(t):
			return mix(hash, h.body(t))
		case t.Kind.IsTagged():
			return mix(hash, t.NameHash)
		case t.Kind == typegraph.Array:
			for _, dimension := range t.Items() {
				hash = mix(hash, dimension.Value)
			}
		case t.Kind.IsPointer() || t.Kind == typegraph.Function:
			hash = mix(hash, uint64(t.Kind))
		case t.Kind == typegraph.Typedef && hash != 0 && isUnnamedRecord(t.Target()):
			return mix(hash, t.NameHash) // behind a pointer, the typedef's name is all that a unit need know
		}
	}
	return hash
}

func isUnnamedRecord(t *typegraph.Type) bool { return t.Kind.IsRecord() && t.Name == "" }
