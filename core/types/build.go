package types

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// maxInlined bounds the fields of unnamed types in one layout. "struct {...} a, b;" doubles them at each level.
const maxInlined = 1 << 16

// Measure is a type's summary. It costs far less than its Layout, since no name is spelled.
type Measure struct {
	Kind    Kind
	Members int
	Unused
	// Saving is the number of bytes that the suggested order gains.
	Saving uint64
	// Limit names the limit that kept the type from being measured or reordered, if one did.
	Limit string
}

// Measures returns a summary for each of Entries, in the same order.
func (c *Catalog) Measures() []Measure { return c.measures() }

func (c *Catalog) measureAll() []Measure {
	all := make([]Measure, len(c.Entries))
	c.eachEntry("measuring types", func(b *Builder, i int) { all[i] = b.Measure(&c.Entries[i]) })
	return all
}

// eachEntry visits the index of each entry, on all threads.
func (c *Catalog) eachEntry(task string, visit func(b *Builder, i int)) {
	const perJob = 256
	c.env.Each(task, (len(c.Entries)+perJob-1)/perJob, func(_, job int) {
		b := c.NewBuilder(1)
		for i := job * perJob; i < min((job+1)*perJob, len(c.Entries)); i++ {
			visit(b, i)
		}
	})
}

// stepCost is the meter's charge for a step of a layout. Each limit bounds one type, and a file can have many that reach it.
const stepCost = 64

// fieldCost is the charge for a field that is copied into a variant.
const fieldCost = 1024

// begin forgets records that a cycle cut short, since those depend on which type was asked for first.
// It also bounds the memory of a builder that goes through a whole kernel.
func (b *Builder) begin(e *Entry) *record {
	b.catalog.env.Meter.Spend(b.steps * stepCost)
	if b.inlined, b.steps = 0, 0; b.cut || b.graph.IsLarge() {
		b.graph.Reset()
		clear(b.records)
		b.cut = false
	}
	if b.learnt = false; e.isEnum {
		return nil
	}
	r := b.recordOf(b.graph.At(e.Place))
	if b.cut && b.learnt {
		return b.begin(e) // which now stops at the types that proved too deep
	}
	return r
}

var unsizedProblem = fmt.Sprintf("the size is computed at run time, or is above the limit, %d", uint64(MaxSize))

// limit says why no other order of the members is sought, where that is for a limit of ours.
func (r *record) limit(unused Unused) string {
	switch {
	case r.height > MaxDepth:
		return fmt.Sprintf("its members nest deeper than the limit, %d, so its alignment and a smaller member order are unknown", MaxDepth)
	case len(r.members) > maxReordered && r.mayGain(unused):
		return fmt.Sprintf("no smaller member order was searched for, since it has more members than the limit, %d", maxReordered)
	}
	return ""
}

// Measure counts a type's members and gaps.
func (b *Builder) Measure(e *Entry) Measure {
	r, t := b.begin(e), b.graph.At(e.Place)
	if e.isEnum {
		return Measure{Kind: Enum, Members: len(t.Items())}
	} else if r == nil {
		return Measure{Kind: kindOf(t), Limit: unsizedProblem}
	}
	m := Measure{Kind: r.kind(), Members: r.countMembers(), Unused: sumGaps(r.gaps())}
	m.Limit = r.limit(m.Unused)
	if order, size := b.tighten(r, m.Unused); order != nil {
		m.Saving = r.size - size
	}
	return m
}

// Layout describes a type in full.
func (b *Builder) Layout(e *Entry) Layout {
	r, t := b.begin(e), b.graph.At(e.Place)
	l := Layout{
		Name: e.Name, Kind: kindOf(t), Typedef: e.typedef, Language: languageOf(t),
		DIE: e.Where(), Definitions: e.Definitions, CacheLine: b.cacheLine, Fields: []Field{},
	}
	l.File, l.Line = t.DeclaredAt()
	if e.isEnum {
		b.describeEnum(&l, t)
		return l
	} else if r == nil {
		l.Unsized, l.Problems = true, []string{unsizedProblem}
		return l
	}
	gaps := r.gaps()
	l.Size, l.CacheLines = r.size, alignUp(r.size, b.cacheLine)/b.cacheLine
	l.Kind, l.Members, l.Unused, l.Problems = r.kind(), r.countMembers(), sumGaps(gaps), r.problems
	l.Fields = b.fields(r, r.members, gaps, 0)
	b.describeAlignment(&l, e, r)
	b.catalog.env.Meter.Spend(len(r.variants) * len(r.members) * fieldCost)
	for _, v := range r.variants {
		members := v.withCommon(r.members)
		l.Variants = append(l.Variants, Variant{v.name, v.value, b.fields(r, members, findGaps(members, r.size), 0)})
	}
	if order, size := b.tighten(r, l.Unused); order != nil {
		l.Suggestion = &Suggestion{size, b.fields(r, order, findGaps(order, size), 0)}
	}
	if limit := r.limit(l.Unused); limit != "" {
		l.Problems = append(slices.Clip(l.Problems), limit)
	}
	if b.inlined > maxInlined {
		l.Problems = append(slices.Clip(l.Problems),
			fmt.Sprintf("unnamed types are not expanded beyond the limit of %d fields", maxInlined))
	}
	return l
}

func (r *record) kind() Kind {
	if len(r.variants) > 0 {
		return Enum
	}
	return kindOf(r.typ)
}

func kindOf(t *typegraph.Type) Kind { return Kind(t.Kind.Keyword()) }

func (r *record) countMembers() int {
	count := len(r.members)
	for _, v := range r.variants {
		count += len(v.members)
	}
	return count
}

func sortByOffset(members []member) {
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.bit, b.bit) })
}

// gap is unused bits: whole bytes, or part of one.
type gap struct {
	role       Role
	bit, width uint64
}

// gaps leaves out the one byte of an empty class, which no order of members could save.
func (r *record) gaps() []gap {
	if r.empty && r.size == 1 && len(r.variants) == 0 {
		return nil
	}
	members := r.members
	if len(r.variants) > 0 {
		members = slices.Clone(members)
		for _, v := range r.variants {
			members = append(members, v.members...)
		}
		sortByOffset(members)
	}
	return findGaps(members, r.size)
}

func findGaps(members []member, size uint64) (gaps []gap) {
	var covered uint64
	reach := func(role Role, to uint64) {
		for _, end := range [...]uint64{min(alignUp(covered, 8), to), to &^ 7, to} {
			if end > covered {
				gaps, covered = append(gaps, gap{role, covered, end - covered}), end
			}
		}
	}
	for i := range members {
		// Where an empty base or member lies says nothing of the bytes before it.
		if m := &members[i]; m.width > 0 || m.record == nil || m.size == 0 {
			reach(Hole, min(m.bit, 8*size))
			covered = max(covered, m.end())
		}
	}
	reach(Padding, 8*size)
	return gaps
}

func sumGaps(gaps []gap) (u Unused) {
	for _, g := range gaps {
		switch {
		case g.width < 8:
			u.SpareBits += g.width
		case g.role == Hole:
			u.Holes++
			u.HoleBytes += g.width / 8
		default:
			u.Padding += g.width / 8
		}
	}
	u.Waste = u.HoleBytes + u.Padding
	return u
}

// fields merges members and gaps of a record that starts at a bit of the outermost type.
func (b *Builder) fields(r *record, members []member, gaps []gap, origin uint64) []Field {
	fields := make([]Field, 0, len(members)+len(gaps))
	for len(members) > 0 || len(gaps) > 0 {
		if len(gaps) > 0 && (len(members) == 0 || gaps[0].bit < members[0].bit) {
			g := gaps[0]
			fields, gaps = append(fields, extent(g.role, origin+g.bit, g.width, g.width < 8)), gaps[1:]
		} else {
			fields, members = append(fields, b.field(r, &members[0], origin)), members[1:]
		}
	}
	return fields
}

func extent(role Role, bit, width uint64, inBits bool) Field {
	f := Field{Role: role, Offset: bit / 8, Size: (bit%8 + width + 7) / 8}
	if inBits {
		f.Bit, f.Bits = bit%8, width
	}
	return f
}

// spell writes the type of one of a record's members.
func spell(r *record, t *typegraph.Type) typegraph.Spelling {
	if t.Kind == typegraph.Void || t.Kind == typegraph.VariantPart {
		return typegraph.Spelling{Specifier: "?"}
	}
	return t.Spell(r.typ.Language())
}

// element looks through qualifiers and arrays, but stops at a typedef.
func element(t *typegraph.Type) *typegraph.Type {
	for i := 0; i < MaxDepth && (t.Kind == typegraph.Array || t.Kind.IsQualifier()); i++ {
		t = t.Target()
	}
	return t
}

func (b *Builder) field(r *record, m *member, origin uint64) Field {
	f := extent(m.role, origin+m.bit, m.width, m.bitField)
	if m.role == Hidden {
		f.Uncertain = m.uncertain
		return f
	}
	spelled := spell(r, m.typ)
	if m.role == VTable {
		spelled = typegraph.Spelling{Specifier: "void", Left: "**"}
	}
	f.Name, f.Type, f.Specifier, f.Declarator = m.name, spelled.String(), spelled.Specifier, spelled.Left+m.name+spelled.Right
	f.Aligned, f.Flexible, f.Uncertain, f.Inferred = m.aligned, m.flexible, m.uncertain, m.role == VirtualBase && !m.uncertain
	f.Indirect = m.indirect
	f.Straddles = f.Size <= b.cacheLine && f.Offset%b.cacheLine+f.Size > b.cacheLine && !m.uncertain
	if m.record != nil && m.record.dataSize > 0 {
		f.TailPadding = min(m.width-m.dataWidth(), m.width) / 8
	}
	if held := element(m.typ); !isUnnamedRecord(held) {
		if f.Holds = layoutName(held); f.Holds != "" && held.Underlying().Is(typegraph.Defined) {
			f.HoldsDIE = held.Where()
		}
	} else if inner := b.recordOf(held); inner != nil && m.known && b.inlined <= maxInlined && b.depth < MaxDepth {
		b.inlined, b.steps = b.inlined+len(inner.members), b.steps+len(inner.members)
		b.depth++
		f.Inline = b.fields(inner, inner.members, inner.gaps(), origin+m.bit)
		b.depth--
	}
	return f
}
