package types

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// record is a struct, class or union as it lies in memory, before anything is spelled.
type record struct {
	typ         *typegraph.Type
	size, align uint64
	// provenAlign is the alignment that the record would have if it were packed as tightly as its gaps allow.
	provenAlign uint64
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
	typ  *typegraph.Type
	shape
	// bit and width are the member's extent, in bits.
	bit, width uint64
	bitField   bool
	// aligned is what the source asks of the member, if that is more than its type's.
	aligned uint64
	// placed is false if the offset is computed at run time.
	placed    bool
	uncertain bool
	// indirect marks a virtual base that the class has only through another base.
	indirect bool
	// hasPackedType means that the place of the member shows its type to be packed.
	hasPackedType bool
}

func (m *member) end() uint64 { return m.bit + m.width }

func isVTablePointer(name string) bool {
	return strings.HasPrefix(name, "_vptr.") || strings.HasPrefix(name, "_vptr$")
}

// unfinished stands for a record while its members are read.
var unfinished = new(record)

// recordOf returns nil for a type that is only declared, or that contains itself.
func (b *Builder) recordOf(t *typegraph.Type) *record {
	r, seen := b.records[t]
	if r == unfinished {
		b.cut = true
		return nil
	} else if seen {
		return r
	}
	b.records[t] = unfinished
	if !t.Is(typegraph.Defined) {
		if definition, ok := b.catalog.define(t); ok {
			r = b.recordOf(b.graph.At(definition))
		}
	} else if size, isConstant := t.RecordSize(); isConstant && size <= MaxSize {
		r = &record{typ: t, size: size}
		b.readRecord(r)
	}
	b.records[t] = r
	return r
}

func (b *Builder) readRecord(r *record) {
	r.members = make([]member, 0, len(r.typ.Items()))
	for _, it := range r.typ.Items() {
		if it.Role == typegraph.Alternatives {
			b.readVariants(r, it.Type())
			continue
		}
		m := b.readMember(&it)
		r.complex = r.complex || m.complex || m.role != Member || it.Is(typegraph.Hidden)
		r.members, r.height = append(r.members, m), max(r.height, m.height)
	}
	r.complex = languageOf(r.typ) == CPP && (r.complex || r.typ.HasConstructor())
	if languageOf(r.typ) == Rust {
		r.markUnsizedTail()
	}
	if r.typ.IsObjectiveC() {
		r.markRuntimeOffsets()
	}
	if r.typ.Language() == dwarf.D && r.typ.Kind != typegraph.Union && r.typ.WordSize() != 0 {
		r.addHiddenFields()
	}
	r.inferAlignment()
	r.inherit()
	r.members = r.fixExtents(r.members)
	b.placeVirtualBases(r)
	r.measureData()
	r.provenAlign = r.provenAlignment()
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

func (b *Builder) readMember(it *typegraph.Item) member {
	m := member{
		role: [...]Role{typegraph.Member: Member, typegraph.BaseClass: Base, typegraph.VirtualBase: VirtualBase}[it.Role],
		name: it.Name, typ: it.Type(), bit: it.Value, width: uint64(it.Width),
		bitField: it.Is(typegraph.BitField), placed: !it.Is(typegraph.Computed),
	}
	if isVTablePointer(m.name) {
		m.role = VTable
	}
	if m.shape = b.shapeOf(m.typ); !m.bitField {
		m.width = 8 * m.size
	}
	if aligned := it.Align.Bytes(); aligned > m.align {
		m.align, m.aligned, m.doubt = aligned, aligned, 0
	}
	if (m.role == Base || m.role == VirtualBase) && m.record != nil {
		m.width, m.align = 8*m.record.baseSize, m.record.baseAlign
		m.doubt = m.align - min(m.align, m.record.provenAlign)
	}
	return m
}

// fixExtents sorts members by offset, and decides how far each reaches: an empty
// member or a padded one may share bytes with others, and one of unknown size is bounded by the next.
func (r *record) fixExtents(members []member) []member {
	for i := range members {
		r.markIfUncertain(&members[i])
	}
	slices.SortStableFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.bit, b.bit), cmp.Compare(min(a.dataWidth(), 1), min(b.dataWidth(), 1)))
	})
	overlaid := r.typ.Kind == typegraph.Union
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
	if m.role != Member && m.typ.Kind != typegraph.Void {
		name = "the base " + m.typ.Name
	}
	switch {
	case !m.placed:
		m.bit, m.width, m.uncertain = 0, 8*r.size, true
		r.problems = append(r.problems, fmt.Sprintf("the offset of %s is not a constant within the limit, %d", name, uint64(MaxSize)))
	case !m.known && !m.bitField:
		m.uncertain = true
		const unknownSize = "the size of %s is unknown: its type is undefined or ambiguous here, varies in size, or nests deeper than %d"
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
