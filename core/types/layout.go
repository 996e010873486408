// Package types turns the graph of types, from DWARF or from BTF, into the layouts of structs, classes, unions and
// enums: where each member lies, which bytes nothing uses, and whether another order would be tighter.
package types

import (
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// MaxDepth bounds the nesting of types and of scopes, and MaxSize sizes and offsets.
const (
	MaxDepth = typegraph.MaxDepth
	MaxSize  = typegraph.MaxSize
)

// ABI is what layouts depend on that DWARF does not say.
type ABI struct {
	// ScalarAlign is the most that a number is aligned to: 4 on i386, 8 on s390x, 16 on most 64-bit machines.
	ScalarAlign uint64
	// WideBitInt means that a _BitInt is aligned as any number is. Most ABIs make a long one of 64-bit words.
	WideBitInt bool
	// PointerSize is 0 where it is the size of an address in DWARF. clang gives MSP430 longer addresses than pointers.
	PointerSize uint64
}

// Kind is the keyword that declares a type.
type Kind string

// The kinds of type that have a layout. An Enum has Variants if they carry data, and Enumerators if not.
const (
	Struct Kind = "struct"
	Class  Kind = "class"
	Union  Kind = "union"
	Enum   Kind = "enum"
)

// Language chooses how declarations are spelled. Any other language is spelled as C++.
type Language string

// The languages that have a spelling.
const (
	C    Language = "C"
	CPP  Language = "C++"
	Rust Language = "Rust"
	Go   Language = "Go"
)

func languageOf(t *typegraph.Type) Language {
	switch t.Language() {
	case dwarf.C:
		return C
	case dwarf.Go:
		return Go
	case dwarf.Rust:
		return Rust
	}
	return CPP
}

// Role says what a range of a type's bytes is for.
type Role string

// The roles. A Hole lies before some member, and Padding after the last.
// Hidden is for fields that a D compiler adds to a class and does not describe.
const (
	Member       Role = "member"
	Base         Role = "base"
	VirtualBase  Role = "virtualBase"
	VTable       Role = "vtablePointer"
	Hidden       Role = "hiddenFields"
	Discriminant Role = "discriminant"
	Hole         Role = "hole"
	Padding      Role = "padding"
)

// Layout is one type, byte by byte.
type Layout struct {
	// Name is qualified by namespaces and classes. It is empty for an unnamed type.
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Typedef means that the type has only a typedef's name.
	Typedef  bool     `json:"typedef,omitempty"`
	Language Language `json:"language"`
	// DIE is the place of the type's first definition, and Definitions counts them all.
	DIE         string `json:"die"`
	Definitions int    `json:"definitions"`
	File        string `json:"file,omitempty"`
	Line        uint64 `json:"line,omitempty"`

	Size uint64 `json:"size"`
	// Unsized marks a type that has no one size, and so no layout. Problems says why.
	Unsized bool `json:"unsized,omitempty"`
	// Align is inferred from the members, unless the source set it. It is 0 if some member's type is unknown.
	Align uint64 `json:"align"`
	// AlignAssumed means that the file does not prove Align. Packing that moves no member leaves no trace in it.
	AlignAssumed bool `json:"alignAssumed,omitempty"`
	// Packed means that some member, the size, or the type's place in another type is off its natural alignment.
	Packed bool `json:"packed,omitempty"`
	// CacheLines counts the lines of CacheLine bytes that an aligned object takes.
	CacheLine  uint64 `json:"cacheLine"`
	CacheLines uint64 `json:"cacheLines"`
	Members    int    `json:"members"`
	Unused

	// Fields holds members and gaps, by offset. An enum's are its discriminant, and the gaps that all variants leave.
	Fields      []Field      `json:"fields"`
	Variants    []Variant    `json:"variants,omitempty"`
	Enumerators []Enumerator `json:"enumerators,omitempty"`
	Suggestion  *Suggestion  `json:"suggestion,omitempty"`
	// Problems says what the debug information leaves open. No gap is claimed where it does.
	Problems []string `json:"problems,omitempty"`
}

// Unused sums up a type's own gaps. Those inside its members are the members'.
type Unused struct {
	// Holes counts the holes of whole bytes, and HoleBytes adds them up.
	Holes     int    `json:"holes"`
	HoleBytes uint64 `json:"holeBytes"`
	Padding   uint64 `json:"padding"`
	// Waste is HoleBytes plus Padding.
	Waste uint64 `json:"waste"`
	// SpareBits counts the unused bits of bytes that bit-fields partly use.
	SpareBits uint64 `json:"spareBits"`
}

// Field is a member or a gap. Offsets count from the start of the outermost type, also in nested fields.
type Field struct {
	Role Role   `json:"role"`
	Name string `json:"name,omitempty"`
	// Type is the whole type, as in "int (*)[4]".
	Type string `json:"type,omitempty"`
	// Specifier and Declarator are the halves of a C declaration, as in "int" and "(*rows)[4]".
	Specifier  string `json:"specifier,omitempty"`
	Declarator string `json:"declarator,omitempty"`
	// Holds names the layout that the field, or each of its elements, has.
	Holds string `json:"holds,omitempty"`
	// HoldsDIE tells that layout from its namesakes. It is empty if the field's unit only declares the type.
	HoldsDIE string `json:"holdsDIE,omitempty"`

	// Offset and Size give the bytes that the field touches. A base, or a
	// member whose tail is reused, counts only the bytes that it keeps to itself.
	Offset uint64 `json:"offset"`
	Size   uint64 `json:"size"`
	// Bits is the width of a bit-field, or of a gap of less than a byte, and Bit
	// its first bit in the byte at Offset. Bit 0 is the least significant on a
	// little-endian machine, and the most significant on a big-endian one.
	Bit  uint64 `json:"bit,omitempty"`
	Bits uint64 `json:"bits,omitempty"`
	// Aligned is an alignment that the source asks of this member.
	Aligned uint64 `json:"aligned,omitempty"`
	// TailPadding counts the bytes at the end of Size that the field's own type leaves unused.
	TailPadding uint64 `json:"tailPadding,omitempty"`
	// Flexible marks an array without a bound.
	Flexible bool `json:"flexible,omitempty"`
	// Straddles marks a field that would fit in one cache line, but lies in two.
	Straddles bool `json:"straddles,omitempty"`
	// Inferred marks a virtual base's offset, which DWARF leaves to run time. It holds for a complete object.
	Inferred bool `json:"inferred,omitempty"`
	// Indirect marks a virtual base that the class has only through another base.
	Indirect bool `json:"indirect,omitempty"`
	// Uncertain means that Offset and Size only bound the field: see Layout.Problems.
	Uncertain bool `json:"uncertain,omitempty"`

	// Inline holds the fields of an unnamed struct or union that is declared in place; of its first element, in an array.
	Inline []Field `json:"inline,omitempty"`
}

// IsGap reports whether the field is a hole or padding.
func (f *Field) IsGap() bool { return f.Role == Hole || f.Role == Padding }

// Variant is one alternative of an enum.
type Variant struct {
	Name string `json:"name"`
	// Value is the discriminant's, in decimal. It is empty for the variant that all other values select.
	Value string `json:"value,omitempty"`
	// Fields includes the discriminant, unless that lies in a niche of one of this variant's members.
	Fields []Field `json:"fields"`
}

// Suggestion is an order of the members that makes the type smaller.
type Suggestion struct {
	Size uint64 `json:"size"`
	// Fields is the layout that the order gives.
	Fields []Field `json:"fields"`
}
