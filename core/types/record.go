package types

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// record is a struct, class or union as it lies in memory, before anything is spelled.
type record struct {
	die         dwarf.DIE
	size, align uint64
	// members is in order of offset.
	members       []member
	variants      []variant
	packed, vague bool
	height        int
	// complex is what the Itanium C++ ABI calls "not a POD for the purpose of layout".
	complex bool
	// empty means that no member takes up a byte, so that as a base it needs none.
	empty bool
	// dataSize is the end of the last byte that holds data.
	dataSize uint64
	inheritance
	problems []string
}

type member struct {
	role Role
	name string
	typ  dwarf.DIE
	shape
	// bit and width are the member's extent, in bits.
	bit, width uint64
	bitField   bool
	// aligned is the member's own DW_AT_alignment, if that is more than its type's.
	aligned uint64
	// placed is false if the offset is computed at run time.
	placed    bool
	uncertain bool
	static    bool
	hidden    bool
	// indirect marks a virtual base that the class has only through another base.
	indirect bool
}

func (m *member) end() uint64 { return m.bit + m.width }

func isVTablePointer(name string) bool {
	return strings.HasPrefix(name, "_vptr.") || strings.HasPrefix(name, "_vptr$")
}

// read takes in the attributes of a DW_TAG_member or a DW_TAG_inheritance.
func (m *member) read(u *dwarf.Unit, values []dwarf.Value) {
	var offset, storage uint64
	var fromTop *dwarf.Value
	inBits := false
	m.placed = true
	for i, v := range values {
		switch v.Attr {
		case dwarf.AttrName:
			m.name, _ = u.String(v)
		case dwarf.AttrType:
			m.typ, _ = u.Reference(v)
			m.typ = bySignature(m.typ)
		case dwarf.AttrDataMemberLocation:
			offset, m.placed = u.MemberOffset(v)
		case dwarf.AttrDataBitOffset:
			m.bit, inBits = v.Raw, true
		case dwarf.AttrBitOffset:
			fromTop = &values[i]
		case dwarf.AttrBitSize:
			m.width, m.bitField = v.Raw, true
		case dwarf.AttrByteSize:
			storage = v.Raw
		case dwarf.AttrAlignment:
			m.aligned = v.Raw
		case dwarf.AttrDeclaration, dwarf.AttrExternal, dwarf.AttrConstExpr:
			m.static = true
		case dwarf.AttrVirtuality:
			if v.Raw != 0 {
				m.role = VirtualBase
			}
		case dwarf.AttrAccessibility:
			const public = 1
			m.hidden = v.Raw != public
		}
	}
	// Before DWARF 4 a bit-field is placed from the most significant bit of its
	// storage unit. The distance is negative where it overhangs the unit.
	if fromTop != nil && u.Order == cursor.BigEndian {
		m.bit = fromTop.Raw
	} else if fromTop != nil {
		if typ := underlying(m.typ); storage == 0 && typ.Valid() {
			storage, _ = typ.Constant(dwarf.AttrByteSize)
		}
		m.bit = 8*storage - fromTop.Raw - m.width
	}
	if inBits && !m.bitField {
		m.width, m.bitField = widthOf(m.typ)
	}
	m.bit += 8 * offset
	m.placed = m.placed && max(offset, m.bit/8, m.width/8) <= MaxSize
}

// widthOf finds the bits of a type that has a width of its own, as Zig's u3 has, and an enum or a packed struct made of one.
func widthOf(d dwarf.DIE) (uint64, bool) {
	for step := 1; step <= MaxDepth && d.Valid() && d.Tag != dwarf.TagArrayType && !isPointer(d.Tag); step++ {
		d.Unit.File.Meter.SpendStep(step)
		if width, ok := d.Constant(dwarf.AttrBitSize); ok {
			return width, true
		}
		d = typeOf(d)
	}
	return 0, false
}

// unfinished stands for a record while its members are read.
var unfinished = new(record)

// recordOf returns nil for a type that is only declared, or that contains itself.
func (b *Builder) recordOf(d dwarf.DIE) *record {
	r, seen := b.records[d]
	if r == unfinished {
		b.cut = true
		return nil
	} else if seen {
		return r
	}
	b.records[d] = unfinished
	if definition, ok := b.catalog.define(d); ok && definition != d {
		r = b.recordOf(definition)
	} else if size, constant := recordSize(d); ok && constant && size <= MaxSize {
		r = &record{die: d, size: size}
		b.readRecord(r)
	}
	b.records[d] = r
	return r
}

func (b *Builder) readRecord(r *record) {
	class := bareName(r.die.Name())
	for child := range r.die.Children() {
		switch child.Tag {
		case dwarf.TagMember, dwarf.TagInheritance:
			if m := b.readMember(child); !m.static {
				// From DWARF 3 on, a class's members are private unless they say otherwise.
				private := r.die.Tag == dwarf.TagClassType && r.die.Unit.Version > 2 && !child.Has(dwarf.AttrAccessibility)
				r.complex = r.complex || m.complex || m.role != Member || m.hidden || private
				r.members, r.height = append(r.members, m), max(r.height, m.height)
			}
		case dwarf.TagSubprogram:
			r.complex = r.complex || isRealConstructor(child, class)
		case dwarf.TagVariantPart:
			b.readVariants(r, child)
		}
	}
	if languageOf(r.die) != CPP {
		r.complex = false
	}
	if languageOf(r.die) == Rust {
		r.markUnsizedTail()
	}
	if r.die.Has(dwarf.AttrAPPLERuntimeClass) {
		r.markRuntimeOffsets()
	}
	r.align = r.inferAlignment()
	b.inherit(r)
	r.members = r.settle(r.members)
	b.placeVirtualBases(r)
	r.measureData()
}

// markUnsizedTail finds the slice that ends a type such as Path. rustc describes it as one element, which the size leaves out.
func (r *record) markUnsizedTail() {
	if last := len(r.members) - 1; last >= 0 && r.members[last].end() > 8*r.size {
		m := &r.members[last]
		m.width, m.flexible = 0, m.record == nil
	}
}

// markRuntimeOffsets finds an Objective-C class whose instance variables the runtime places. clang gives them all the offset 0.
func (r *record) markRuntimeOffsets() {
	if len(r.members) < 2 || slices.ContainsFunc(r.members, func(m member) bool { return m.bit >= 8 }) {
		return
	}
	for i := range r.members {
		r.members[i].placed = r.members[i].role == Base
	}
}

// isRealConstructor reports whether a function is a constructor or a destructor that is neither defaulted nor deleted.
// Compilers describe an implicit one only if it is not trivial.
func isRealConstructor(function dwarf.DIE, class string) bool {
	name := strings.TrimPrefix(function.Text(dwarf.AttrName), "~")
	hasClassName := strings.HasPrefix(name, class) && bareName(name) == class
	return hasClassName && !function.Has(dwarf.AttrDefaulted) && !function.Has(dwarf.AttrDeleted)
}

func (b *Builder) readMember(d dwarf.DIE) member {
	m := member{role: Member}
	if d.Tag == dwarf.TagInheritance {
		m.role = Base
	}
	b.values, _ = d.Values(b.values)
	if m.read(d.Unit, b.values); m.static {
		return m
	}
	if isVTablePointer(m.name) {
		m.role = VTable
	}
	if m.shape = b.shapeOf(m.typ); !m.bitField {
		m.width = 8 * m.size
	}
	if m.aligned > m.align && isAlignment(m.aligned) {
		m.align = m.aligned
	} else {
		m.aligned = 0
	}
	if (m.role == Base || m.role == VirtualBase) && m.record != nil {
		m.width, m.align = 8*m.record.baseSize, m.record.baseAlign
	}
	return m
}

// inferAlignment starts from the largest alignment of any member, and lowers it until every offset and the size are multiples of it.
func (r *record) inferAlignment() uint64 {
	align := uint64(1)
	for i := range r.members {
		align, r.vague = max(align, r.members[i].align), r.vague || r.members[i].vague
	}
	natural := align
	// D does not round up the size of a class's instance.
	if r.size != 0 && r.die.Unit.Language() != dwarf.D {
		align = min(align, r.size&-r.size)
	}
	for i := range r.members {
		m := &r.members[i]
		if offset := m.bit / 8; m.placed && !m.bitField && offset%m.align != 0 {
			align = min(align, offset&-offset)
		}
	}
	r.packed = align < natural
	if stated, ok := r.die.Constant(dwarf.AttrAlignment); ok && isAlignment(stated) {
		r.vague = false
		return stated
	}
	return align
}

// settle sorts members by offset, and decides how far each reaches: an empty
// member or a padded one may share bytes with others, and one of unknown size is bounded by the next.
func (r *record) settle(members []member) []member {
	for i := range members {
		r.markIfUncertain(&members[i])
	}
	slices.SortStableFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.bit, b.bit), cmp.Compare(min(a.dataWidth(), 1), min(b.dataWidth(), 1)))
	})
	overlaid := r.die.Tag == dwarf.TagUnionType
	var covered uint64
	for i := range members {
		m := &members[i]
		next := 8 * r.size
		if i+1 < len(members) && !overlaid {
			next = members[i+1].bit
		}
		switch data := m.dataWidth(); {
		case !m.placed:
		case m.uncertain:
			m.width = max(next, m.bit) - m.bit
		case m.record != nil && !overlaid && (next < m.end() && m.bit+data <= next || data == 0 && m.bit < covered):
			m.width = data
		}
		covered = max(covered, m.end())
	}
	return members
}

// dataWidth is the width without any tail padding.
func (m *member) dataWidth() uint64 {
	if m.record == nil || m.bitField {
		return m.width
	} else if m.role == Base || m.role == VirtualBase {
		return min(m.width, 8*m.record.baseDataSize)
	}
	return min(m.width, 8*m.record.dataSize)
}

// markIfUncertain marks a member as uncertain, and records why, if the file does not give its offset or its size.
func (r *record) markIfUncertain(m *member) {
	name := cmp.Or(m.name, "an unnamed member")
	if m.role != Member && m.typ.Valid() {
		name = "the base " + m.typ.Name()
	}
	switch {
	case !m.placed:
		m.bit, m.width, m.uncertain = 0, 8*r.size, true
		r.problems = append(r.problems, fmt.Sprintf("the offset of %s is not a constant within the limit, %d", name, uint64(MaxSize)))
	case !m.known && !m.bitField:
		m.uncertain = true
		const unknownSize = "the size of %s is unknown: its type is not defined in this file, varies, or nests deeper than %d"
		r.problems = append(r.problems, fmt.Sprintf(unknownSize, name, MaxDepth))
	}
}

func (r *record) measureData() {
	note := func(members []member) {
		for i := range members {
			m := &members[i]
			if data := m.dataWidth(); data > 0 {
				end := (m.bit + data + 7) / 8
				if r.dataSize = max(r.dataSize, end); m.role != VirtualBase || m.bit == 0 {
					r.baseDataSize = max(r.baseDataSize, end)
				}
				if end > r.size {
					r.problems = append(r.problems,
						fmt.Sprintf("%s ends at %d, past the size, %d", cmp.Or(m.name, "a member"), end, r.size))
				}
			}
		}
	}
	note(r.members)
	for _, v := range r.variants {
		note(v.members)
	}
}
