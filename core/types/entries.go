package types

import (
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
)

// This file reads the facts of single entries, with the variations between producers.

// The DW_ATE_ codes that matter to a layout.
const (
	encodingBoolean    = 0x02
	encodingComplex    = 0x03
	encodingSigned     = 0x05
	encodingSignedChar = 0x06
	// encodingComplexInteger is gcc's and clang's use of DW_ATE_lo_user.
	encodingComplexInteger = 0x80
)

// typeOf returns the type that an entry has or modifies. It is the zero DIE for void, and for a broken reference.
func typeOf(d dwarf.DIE) dwarf.DIE {
	target, _ := d.Follow(dwarf.AttrType)
	return bySignature(target)
}

// bySignature follows DW_AT_signature, from the stub of a type to its definition in a type unit.
func bySignature(d dwarf.DIE) dwarf.DIE {
	if d.Valid() && isScoped(d.Tag) {
		if definition, ok := d.Follow(dwarf.AttrSignature); ok {
			return definition
		}
	}
	return d
}

// IsAlias reports whether a tag is that of a typedef or a qualifier.
func IsAlias(tag dwarf.Tag) bool {
	return tag == dwarf.TagTypedef || tag == dwarf.TagTemplateAlias || qualifier(tag) != ""
}

// underlying looks through typedefs and qualifiers.
func underlying(d dwarf.DIE) dwarf.DIE {
	for range MaxDepth {
		if !d.Valid() || !IsAlias(d.Tag) {
			return d
		}
		d = typeOf(d)
	}
	return dwarf.DIE{}
}

// element looks through qualifiers and arrays, but stops at a typedef.
func element(d dwarf.DIE) dwarf.DIE {
	for range MaxDepth {
		if !d.Valid() || d.Tag != dwarf.TagArrayType && qualifier(d.Tag) == "" {
			return d
		}
		d = typeOf(d)
	}
	return dwarf.DIE{}
}

func encodingOf(d dwarf.DIE) uint64 {
	if d = underlying(d); !d.Valid() {
		return 0
	}
	encoding, _ := d.Constant(dwarf.AttrEncoding)
	return encoding
}

func isUnnamedRecord(d dwarf.DIE) bool {
	return d.Valid() && IsRecord(d.Tag) && recordName(d) == ""
}

// recordName drops the name that gcc makes up for an anonymous struct or union, in D and at times in C++.
func recordName(d dwarf.DIE) string {
	if name := d.Name(); !strings.HasPrefix(name, "._anon_") {
		return name
	}
	return ""
}

// isDefinition requires a size, because in a type unit gcc does not mark the stub of an enclosing class as a declaration.
func isDefinition(d dwarf.DIE) bool {
	return (d.Has(dwarf.AttrByteSize) || d.Has(dwarf.AttrType)) && !d.Has(dwarf.AttrSignature) && !d.Flag(dwarf.AttrDeclaration)
}

func kindOf(tag dwarf.Tag) Kind {
	switch tag {
	case dwarf.TagClassType:
		return Class
	case dwarf.TagUnionType:
		return Union
	case dwarf.TagEnumerationType:
		return Enum
	}
	return Struct
}
