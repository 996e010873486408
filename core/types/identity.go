package types

import (
	"hash/maphash"
	"math/bits"

	"github.com/elfwright/elfwright/core/dwarf"
)

// hasher tells definitions apart without building their layouts: a kernel has
// a million definitions of some thirty thousand types. Two are the same type if
// they agree in name and size, and in each member's name, place and type.
type hasher struct {
	catalog *Catalog
	seed    maphash.Seed
	// types remembers the members' types, which repeat. It forgets all at each unit, so
	// that even the hashes of cyclic types do not depend on which thread took which unit.
	types map[dwarf.DIE]uint64
	near  [nearSlots]nearSlot
	epoch uint32
	depth int
	// values is scratch space, one for each level of depth.
	values [][]dwarf.Value
}

// nearSlot caches a type of the current unit, in front of the map.
type nearSlot struct {
	offset, epoch uint32
	hash          uint64
}

const nearSlots = 1 << 13

func mix(h, v uint64) uint64 {
	high, low := bits.Mul64(h^0x9e3779b97f4a7c15, v^0xd6e8feb86659fd93)
	return high ^ low
}

func (h *hasher) startUnit() {
	h.epoch++
	h.types = map[dwarf.DIE]uint64{}
}

func (h *hasher) text(s string) uint64 { return maphash.String(h.seed, s) }

// body hashes a definition's size and members, and says whether it defines other types that are worth listing.
func (h *hasher) body(d dwarf.DIE) (hash uint64, nests bool) {
	size, _ := recordSize(d)
	if hash = size; d.Tag == dwarf.TagUnionType {
		hash = ^size
	}
	for h.depth >= len(h.values) {
		h.values = append(h.values, nil)
	}
	w := d.Walk()
	hasVariants := false
	for w.Next(); w.Next(); {
		switch w.Tag {
		case dwarf.TagMember, dwarf.TagInheritance:
			h.values[h.depth], _ = w.DIE.Values(h.values[h.depth])
			hash = h.member(hash, d.Unit, h.values[h.depth])
		case dwarf.TagVariantPart, dwarf.TagVariant:
			hasVariants = true
		default:
			nests = nests || isScoped(w.Tag) || w.Tag == dwarf.TagSubprogram && w.HasChildren
			// rustc nests a struct for each variant in the enum, and those are part of its layout.
			if !hasVariants {
				w.SkipChildren()
			}
		}
	}
	return hash, nests && !hasVariants
}

// member adds a member to a hash, unless it is static. DWARF's two ways to place a bit-field give the same hash.
func (h *hasher) member(hash uint64, u *dwarf.Unit, values []dwarf.Value) uint64 {
	var name string
	var kind, place, width uint64
	for _, v := range values {
		switch v.Attr {
		case dwarf.AttrName:
			name, _ = u.String(v)
		case dwarf.AttrType:
			kind = h.reference(u, v)
		case dwarf.AttrDataMemberLocation:
			place, _ = u.MemberOffset(v)
		case dwarf.AttrBitSize:
			width = v.Raw
		case dwarf.AttrDeclaration, dwarf.AttrExternal, dwarf.AttrConstExpr:
			return hash
		}
	}
	if width != 0 {
		var m member
		m.read(u, values)
		place = m.bit
	} else if isVTablePointer(name) {
		name, kind = "", 0 // gcc and clang spell both differently
	}
	return mix(mix(hash, h.text(name)), kind+place<<8+width)
}

func (h *hasher) reference(u *dwarf.Unit, v dwarf.Value) uint64 {
	offset, local := u.LocalReference(v)
	// Only at depth 0 is u certain to be the current unit.
	if !local || h.depth > 0 {
		d, _ := u.Reference(v)
		return h.typeHash(bySignature(d))
	}
	slot := &h.near[offset*0x9e3779b1>>16%nearSlots]
	if slot.epoch != h.epoch || slot.offset != uint32(offset) {
		d, _ := u.DIEAt(offset)
		*slot = nearSlot{uint32(offset), h.epoch, h.typeHash(bySignature(d))}
	}
	return slot.hash
}

// typeHash uses only what is the same in every unit. It looks through typedefs, and
// takes a named type by its name, since one unit may define what another only declares.
func (h *hasher) typeHash(d dwarf.DIE) (hash uint64) {
	for step := 1; step <= MaxDepth; step++ {
		h.catalog.env.Meter.SpendStep(step)
		switch {
		case !d.Valid():
			return hash
		case d.Tag == dwarf.TagBaseType:
			size, _ := d.Constant(dwarf.AttrByteSize)
			return mix(hash, size<<8|encodingOf(d))
		case IsRecord(d.Tag) || d.Tag == dwarf.TagEnumerationType:
			if name := d.Name(); name != "" || !IsRecord(d.Tag) {
				return mix(hash, h.text(name))
			}
			return mix(hash, h.unnamed(d))
		case d.Tag == dwarf.TagArrayType:
			for subrange := range d.Children() {
				count, _ := elementCount(subrange)
				hash = mix(hash, count)
			}
		case isPointer(d.Tag) || d.Tag == dwarf.TagSubroutineType:
			hash = mix(hash, uint64(d.Tag))
		case d.Tag == dwarf.TagTypedef && hash != 0:
			// Behind a pointer, the typedef's name is all that a unit need know.
			if target := typeOf(d); isUnnamedRecord(target) {
				return mix(hash, h.text(d.Name()))
			}
		}
		d = typeOf(d)
	}
	return hash
}

func (h *hasher) unnamed(d dwarf.DIE) uint64 {
	hash, known := h.types[d]
	if !known && h.depth < MaxDepth {
		h.types[d] = 0 // a cycle ends here
		h.depth++
		hash, _ = h.body(d)
		h.depth--
		h.types[d] = hash
	}
	return hash
}
