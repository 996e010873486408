package types

import (
	"cmp"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// Describer says how to read a value of a type. Unlike a Catalog it looks only at the types that it is asked about.
type Describer struct{ catalog *Catalog }

// NewDescriber returns a Describer, which is for one thread.
func NewDescriber(abi ABI, env work.Env) *Describer {
	return &Describer{&Catalog{env: env, abi: abi, scopes: map[*dwarf.Unit]func() []scope{}}}
}

// Described is a type as a reader of its values needs it.
type Described struct {
	// Name is as the source spells it.
	Name string
	// DIE is what typedefs and qualifiers stand for. It is not Valid for void.
	DIE dwarf.DIE
	// Inner is what a pointer points to, or an array's element.
	Inner dwarf.DIE
	// Size is 0 if it is not known.
	Size uint64
	// Encoding is the DW_ATE_ code of a number or an enum, or 0.
	Encoding   uint64
	Dimensions int
}

// Describe reads a type. The zero DIE is void.
func (x *Describer) Describe(typ dwarf.DIE) Described {
	if typ = bySignature(typ); !typ.Valid() {
		return Described{Name: "void"}
	}
	if u := typ.Unit; x.catalog.scopes[u] == nil {
		x.catalog.scopes[u] = work.Once(func() []scope { return indexScopes(u) })
	}
	s := speller{catalog: x.catalog, language: languageOf(typ)}
	t := Described{Name: s.spell(typ).String(), DIE: underlying(typ)}
	if !t.DIE.Valid() {
		return t
	}
	t.Size, _ = x.catalog.abi.LeastSize(t.DIE)
	if t.Inner, t.Encoding = typeOf(t.DIE), encodingOf(t.DIE); t.DIE.Tag == dwarf.TagEnumerationType {
		t.Encoding = cmp.Or(t.Encoding, encodingOf(t.Inner), dwarf.EncodingSigned)
	} else if t.DIE.Tag == dwarf.TagArrayType {
		for range t.DIE.Children() {
			t.Dimensions++
		}
	}
	return t
}

// IsPointer is true of pointers and references, but not of pointers to members.
func (t Described) IsPointer() bool {
	return t.DIE.Valid() && isPointer(t.DIE.Tag) && t.DIE.Tag != dwarf.TagPtrToMemberType
}

// IsSigned reports whether the type is an integer with a sign.
func (t Described) IsSigned() bool {
	return t.Encoding == dwarf.EncodingSigned || t.Encoding == dwarf.EncodingSignedChar
}

// IsInteger reports whether the type's bytes are one whole number.
func (t Described) IsInteger() bool {
	switch t.Encoding {
	case dwarf.EncodingAddress, dwarf.EncodingBoolean, dwarf.EncodingUnsigned, dwarf.EncodingUnsignedChar, dwarf.EncodingUTF:
		return true
	}
	return t.IsSigned()
}

// IsCharacter reports whether the type is one of C's char types.
func (t Described) IsCharacter() bool {
	isChar := t.Encoding == dwarf.EncodingSignedChar || t.Encoding == dwarf.EncodingUnsignedChar
	return isChar && t.Size == 1 && t.DIE.Tag == dwarf.TagBaseType
}

// PlacedMember is a data member, or a base class, which has no Name.
type PlacedMember struct {
	Name string
	Type dwarf.DIE
	// Bit is where it starts, if it IsPlaced by a constant. Bits is the width of a bit-field, and else 0.
	Bit, Bits uint64
	IsPlaced  bool
}

// Members returns what a struct, a class or a union holds directly. Other types have none.
func (x *Describer) Members(t Described) (members []PlacedMember) {
	if !t.DIE.Valid() || !IsRecord(t.DIE.Tag) {
		return nil
	}
	for d := range t.DIE.Children() {
		if d.Tag != dwarf.TagMember && d.Tag != dwarf.TagInheritance {
			continue
		}
		var m member
		values, _ := d.Values(nil) // what is readable is enough to leave the member out or to place it
		if m.read(d.Unit, values); !m.static {
			members = append(members, PlacedMember{m.name, m.typ, m.bit, m.width, m.placed})
		}
	}
	return members
}
