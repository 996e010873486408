package types

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/elfwright/elfwright/core/internal/typegraph"
)

type variant struct {
	name, value string
	members     []member
}

// readVariants adds a variant part to a record. A member of the part itself is its discriminant.
func (b *Builder) readVariants(r *record, part *typegraph.Type) {
	for _, it := range part.Items() {
		if it.Role == typegraph.Member {
			m := b.readMember(&it)
			m.role = Discriminant
			r.members = append(r.members, m)
		} else if it.Role == typegraph.Alternative {
			v := variant{value: part.Selector(it.Type())}
			b.readVariant(r, &v, it.Type())
			r.variants = append(r.variants, v)
		}
	}
}

func (b *Builder) readVariant(r *record, v *variant, t *typegraph.Type) {
	for _, it := range t.Items() {
		switch it.Role {
		case typegraph.Member:
			m := b.readMember(&it)
			r.height = max(r.height, m.height)
			// rustc gives a variant one member: a struct as large as the enum, which holds the fields.
			if m.record != nil && m.bit == 0 && languageOf(t) == Rust {
				b.catalog.env.Meter.Spend(len(m.record.members) * fieldCost)
				v.name, v.members = m.name, append(v.members, m.record.members...)
				// The members of a future are numbered, and their types have the names of its states.
				if _, err := strconv.Atoi(m.name); err == nil {
					v.name = cmp.Or(m.record.typ.Name, m.name)
				}
			} else {
				v.members = append(v.members, m)
			}
		case typegraph.Alternatives:
			v.members = append(v.members, member{role: Member, name: "a nested variant part", typ: it.Type(), shape: unknownShape})
		}
	}
	if v.members = r.fixExtents(v.members); v.name == "" && len(v.members) == 1 {
		v.name = v.members[0].name
	}
}

// withCommon returns a variant's members together with those of every variant, by offset.
// A discriminant in a niche is part of one of the members, and is left out.
func (v *variant) withCommon(common []member) []member {
	all := slices.Clone(v.members)
	for _, c := range common {
		if !slices.ContainsFunc(v.members, func(m member) bool { return m.bit < c.end() && c.bit < m.end() }) {
			all = append(all, c)
		}
	}
	sortByOffset(all)
	return all
}
