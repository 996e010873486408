package types

import "github.com/elfwright/elfwright/core/dwarf"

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
	return signed(target)
}

// signed replaces the stub of a type that lives in a type unit by that type.
func signed(d dwarf.DIE) dwarf.DIE {
	if d.Valid() && isScoped(d.Tag) {
		if definition, ok := d.Follow(dwarf.AttrSignature); ok {
			return definition
		}
	}
	return d
}

func isAlias(tag dwarf.Tag) bool {
	return tag == dwarf.TagTypedef || tag == dwarf.TagTemplateAlias || qualifier(tag) != ""
}

// underlying looks through typedefs and qualifiers.
func underlying(d dwarf.DIE) dwarf.DIE {
	for range MaxDepth {
		if !d.Valid() || !isAlias(d.Tag) {
			return d
		}
		d = typeOf(d)
	}
	return dwarf.DIE{}
}

// element looks through qualifiers and arrays, but not through names.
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
	return d.Valid() && isRecord(d.Tag) && !d.Has(dwarf.AttrName) && d.Name() == ""
}

// isDefinition goes by the size: gcc's type units mark no stub of an enclosing class as a declaration.
func isDefinition(d dwarf.DIE) bool {
	return d.Has(dwarf.AttrByteSize) && !d.Has(dwarf.AttrSignature) && !d.Flag(dwarf.AttrDeclaration)
}

func kindOf(tag dwarf.Tag) Kind {
	switch tag {
	case dwarf.TagClassType:
		return Class
	case dwarf.TagUnionType:
		return Union
	}
	return Struct
}

type bound uint8

const (
	fixedBound bound = iota
	noBound
	computedBound
)

// elementCount reads one dimension of an array.
func elementCount(subrange dwarf.DIE) (uint64, bound) {
	if v, ok := subrange.Find(dwarf.AttrCount); ok {
		count, constant := v.Constant()
		if !constant {
			return 0, computedBound
		} else if int64(count) == -1 {
			return 0, noBound
		}
		return count, fixedBound
	}
	v, ok := subrange.Find(dwarf.AttrUpperBound)
	if !ok {
		return 0, noBound
	}
	upper, constant := v.Constant()
	if !constant {
		return 0, computedBound
	}
	lower, ok := subrange.Constant(dwarf.AttrLowerBound)
	if !ok {
		lower = firstIndex(subrange.Unit)
	}
	// g++ gives a zero-length array the upper bound -1, at the width of an address.
	return (upper - lower + 1) & subrange.Unit.MaxAddress(), fixedBound
}

// firstIndex is 1 for Ada, COBOL, Fortran, Pascal, Modula, PL/I and Julia (DWARF 5, table 7.17).
func firstIndex(u *dwarf.Unit) uint64 {
	switch u.Info().Language {
	case 0x03, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0d, 0x0e, 0x0f, 0x17, 0x1f, 0x22, 0x23, 0x2d, 0x2e, 0x2f:
		return 1
	}
	return 0
}
