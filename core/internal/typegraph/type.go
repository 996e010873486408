// Package typegraph is the one graph of types. It is filled from DWARF or from BTF, and struct layouts, the C header,
// the BTF encoder and the values in a core dump all read it.
//
// A kernel describes several million types, so a graph is filled as it is read: a type when something leads to it, and its
// members when they are asked for. Each thread has its own Graph, and may empty it between units.
package typegraph

import (
	"fmt"
	"math/bits"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
)

// MaxDepth bounds the nesting of scopes, of types held by value, and of typedefs, pointers and arrays.
// C++ promises 256 levels of each.
const MaxDepth = 1024

// MaxSize bounds sizes and offsets, so that one in bits is exact in JavaScript.
const MaxSize = 1 << 50

// Kind says what a Type is.
type Kind uint8

// The kinds. The predicates below depend on their order.
const (
	// Void also stands for a type that cannot be read.
	Void Kind = iota
	// Other is an entry of DWARF that has no kind of its own.
	Other
	Base
	Unspecified
	String
	Set
	Subrange
	Array
	Function

	Pointer
	Reference
	RvalueReference
	MemberPointer

	Struct
	Class
	Union
	Enum
	Typedef
	TemplateAlias

	Const
	Volatile
	Restrict
	Atomic
	Shared
	Packed
	PointerAuth
	// TypeTag and DeclTag are the attributes btf_type_tag and btf_decl_tag. The Name is their text.
	TypeTag
	DeclTag

	// VariantPart and Variant are the pieces of a record that has alternatives (DWARF 5, section 5.7.10).
	VariantPart
	Variant
	// Namespace and Subprogram only enclose types.
	Namespace
	Subprogram
)

// IsPointer is also true of references, and of pointers to members.
func (k Kind) IsPointer() bool { return k >= Pointer && k <= MemberPointer }

// IsRecord reports whether the kind is that of a struct, a class or a union.
func (k Kind) IsRecord() bool { return k >= Struct && k <= Union }

// IsTagged reports whether the kind is that of a record or an enum.
func (k Kind) IsTagged() bool { return k >= Struct && k <= Enum }

// IsScoped reports whether a name of the kind belongs to the namespace or the class around it.
func (k Kind) IsScoped() bool { return k >= Struct && k <= Typedef }

// IsQualifier is also true of a type tag.
func (k Kind) IsQualifier() bool { return k >= Const && k <= TypeTag }

// IsAlias reports whether the kind is that of a typedef or a qualifier.
func (k Kind) IsAlias() bool { return k >= Typedef && k <= TypeTag }

// Keyword is the word that declares a record or an enum.
func (k Kind) Keyword() string { return [...]string{"struct", "class", "union", "enum"}[k-Struct] }

// Flags are the facts about a Type that take one bit.
type Flags uint16

const (
	// Sized means that Size is stated, and is a constant.
	Sized Flags = 1 << iota
	// Defined marks a record or an enum that has its members here, and Declared one that says it has not.
	// In a type unit, gcc gives neither to the stub of an enclosing class.
	Defined
	Declared
	// Stub marks an entry that only leads to a definition in a type unit, which is its Target.
	Stub
	Prototyped
	Vector
	// Attribute marks a type tag whose text is a whole attribute.
	Attribute
	// Local marks a type that a walk of its unit did not meet at file scope.
	Local
	// Nests marks a type among whose children, once they are read, other types may be defined.
	Nests

	isRead
	hasItems
	hasMethods
)

// Alignment is a power of two, or 0 for none.
type Alignment uint8

// alignmentOf ignores a number that can be no alignment.
func alignmentOf(bytes uint64) Alignment {
	if !IsAlignment(bytes) {
		return 0
	}
	return Alignment(bits.Len64(bytes))
}

// Bytes returns 0 for none.
func (a Alignment) Bytes() uint64 { return 1 << a >> 1 }

// IsAlignment reports whether a number is a power of two, within MaxSize.
func IsAlignment(bytes uint64) bool { return bits.OnesCount64(bytes) == 1 && bytes <= MaxSize }

// Type is a node of a Graph. It is valid until the graph is reset.
// It fills two cache lines, and a reference to it needs only the first, which ends before Name.
type Type struct {
	Place
	// next is the next type in the same bucket of the graph.
	next   *Type
	target *Type
	// Index numbers the graph's types from 0, which is void.
	Index uint32
	// Component is the member that a DeclTag is for, counted from 1, or 0 for the whole.
	Component uint32
	Flags     Flags
	Kind      Kind
	// Encoding is the DW_ATE_ code of a number or an enum, or 0.
	Encoding uint8
	// Align is what the source asks for.
	Align Alignment

	// Name is without scopes. NameHash is its Source.Hash, made while the name is in the processor's cache.
	Name     string
	NameHash uint64
	Size     uint64
	items    []Item
	graph    *Graph
}

// Place is where a type is described: by an entry of DWARF, or else by an ID of BTF. It outlives the graph.
type Place struct {
	DIE dwarf.DIE
	ID  btf.ID
}

// Where names the place for a reader, as in ".debug_info+0x2d" or "BTF[12]".
func (p Place) Where() string {
	if p.DIE.Unit == nil {
		return fmt.Sprintf("BTF[%d]", p.ID)
	}
	return p.DIE.Where()
}

// Is reports whether the type has any of some flags.
func (t *Type) Is(flags Flags) bool { return t.Flags&flags != 0 }

// Target is what a pointer points to, an alias stands for, an array or an enum is made of, or a function returns. It may be void.
func (t *Type) Target() *Type { return t.target.resolved() }

// Items returns a record's members, an enum's constants, an array's dimensions or a function's parameters.
func (t *Type) Items() []Item {
	if !t.Is(hasItems) {
		t.graph.fillItems(t)
	}
	return t.items
}

// resolved reads a type that has only been referred to so far, and looks through a stub.
func (t *Type) resolved() *Type {
	if t.Flags&(isRead|Stub) == isRead {
		return t
	}
	return t.graph.resolve(t)
}

// Underlying looks through typedefs and qualifiers. A loop of them gives void.
func (t *Type) Underlying() *Type {
	for range MaxDepth {
		if !t.Kind.IsAlias() {
			return t
		}
		t = t.Target()
	}
	return t.graph.void()
}

// IsSigned reports whether the type is an integer with a sign, or an enum that says it has one.
func (t *Type) IsSigned() bool {
	return t.Encoding == dwarf.EncodingSigned || t.Encoding == dwarf.EncodingSignedChar
}

// Language is that of the type's unit. BTF describes C.
func (t *Type) Language() dwarf.Language {
	if t.DIE.Unit == nil {
		return dwarf.C
	}
	return t.DIE.Unit.Language()
}

// WordSize is the size of an address.
func (t *Type) WordSize() uint64 {
	if t.DIE.Unit == nil {
		return t.graph.PointerSize
	}
	return uint64(t.DIE.Unit.AddressSize)
}

// Role says what an Item is.
type Role uint8

// The roles. A static member is no item.
const (
	Member Role = iota
	BaseClass
	VirtualBase
	// Alternatives is a record's VariantPart, and Alternative one Variant of such a part.
	Alternatives
	Alternative
	Enumerator
	Parameter
	Ellipsis
	Dimension
)

// ItemFlags are the facts about an Item that take one bit.
type ItemFlags uint8

const (
	// Computed marks a member whose offset, or a dimension whose length, is not a constant within MaxSize.
	Computed ItemFlags = 1 << iota
	// Unbounded marks a dimension without a length.
	Unbounded
	BitField
	// Hidden marks a member that is not public.
	Hidden
	// Artificial marks a parameter that the source does not have, such as this.
	Artificial
	// signedValue marks an enumerator whose Value has a sign, and wideValue one of 128 bits.
	signedValue
	wideValue
)

// Item is a part of a type.
type Item struct {
	Name     string
	NameHash uint64
	// Value is a member's offset in bits, the low 64 bits of an enumerator, or the length of a dimension.
	Value uint64
	typ   *Type
	// Width is that of a bit-field. For a wide enumerator it is an index in Graph.wide.
	Width uint32
	Role  Role
	Flags ItemFlags
	Align Alignment
}

// Is reports whether the item has any of some flags.
func (it *Item) Is(flags ItemFlags) bool { return it.Flags&flags != 0 }

// Type may be void.
func (it *Item) Type() *Type { return it.typ.resolved() }
