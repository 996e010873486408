package types

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

type variant struct {
	name, value string
	members     []member
}

// readVariants reads a DW_TAG_variant_part (DWARF 5, section 5.7.10).
func (b *Builder) readVariants(r *record, part dwarf.DIE) {
	var discriminant member
	if d, ok := part.Follow(dwarf.AttrDiscr); ok {
		discriminant = b.readMember(d)
	}
	for child := range part.Children() {
		switch child.Tag {
		case dwarf.TagMember:
			m := b.readMember(child)
			m.role = Discriminant
			r.members = append(r.members, m)
		case dwarf.TagVariant:
			v := variant{value: discriminantValue(child, &discriminant)}
			b.readVariant(r, &v, child)
			r.variants = append(r.variants, v)
		}
	}
}

func (b *Builder) readVariant(r *record, v *variant, d dwarf.DIE) {
	for child := range d.Children() {
		switch child.Tag {
		case dwarf.TagMember:
			m := b.readMember(child)
			r.height = max(r.height, m.height)
			// rustc gives a variant one member: a struct as large as the enum, which holds the fields.
			if m.record != nil && m.bit == 0 && languageOf(d) == Rust {
				b.catalog.env.Meter.Spend(len(m.record.members) * fieldCost)
				v.name, v.members = m.name, append(v.members, m.record.members...)
				// The members of a future are numbered, and their types have the names of its states.
				if _, err := strconv.Atoi(m.name); err == nil {
					v.name = cmp.Or(m.record.die.Name(), m.name)
				}
			} else {
				v.members = append(v.members, m)
			}
		case dwarf.TagVariantPart:
			v.members = append(v.members, member{role: Member, name: "a nested variant part", shape: unknownShape})
		}
	}
	if v.members = r.settle(v.members); v.name == "" && len(v.members) == 1 {
		v.name = v.members[0].name
	}
}

// discriminantValue spells a variant's value. It is signed if the discriminant's type is. rustc writes 128 bits as a block.
func discriminantValue(d dwarf.DIE, discriminant *member) string {
	v, ok := d.Find(dwarf.AttrDiscrValue)
	if !ok {
		if d.Has(dwarf.AttrDiscrList) {
			return "several"
		}
		return ""
	}
	encoding := encodingOf(discriminant.typ)
	hasSign := encoding == encodingSigned || encoding == encodingSignedChar
	if block := d.Unit.Bytes(v); len(block) == 16 {
		return wideNumber(block, d.Unit.Order, hasSign)
	}
	if width := discriminant.width; hasSign && width > 0 && width <= 64 {
		return strconv.FormatInt(cursor.SignExtend(uint64(v.Signed()), int(width)), 10)
	}
	return strconv.FormatUint(v.Raw, 10)
}

func wideNumber(block []byte, order cursor.Order, hasSign bool) string {
	if block = slices.Clone(block); order == cursor.LittleEndian {
		slices.Reverse(block)
	}
	n := new(big.Int).SetBytes(block)
	if hasSign && block[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	return n.String()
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
