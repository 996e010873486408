// Package btf reads and writes the BPF Type Format, as Documentation/bpf/btf.rst in Linux defines it.
//
// A Table holds the records as they are stored. Parse reads one, and package encode makes one from DWARF.
// The package knows nothing of ELF.
package btf

import "strconv"

// ID numbers a type. 0 is void, and the types of a split table follow those of its base.
type ID uint32

// Kind is a BTF_KIND_ code.
type Kind uint8

// The kinds. Void is that of type 0, and of an ID that the table lacks.
const (
	Void Kind = iota
	Int
	Pointer
	Array
	Struct
	Union
	Enum
	Forward
	Typedef
	Volatile
	Const
	Restrict
	Func
	FuncProto
	Var
	DataSection
	Float
	DeclTag
	TypeTag
	Enum64
	KindCount
)

// shape gives the words of a record after the three that all have: some of its own, and some for each item.
type shape struct {
	name        string
	extra, item int
}

var shapes = [1 << 7]shape{
	Void: {"UNKNOWN", 0, 0}, Int: {"INT", 1, 0}, Pointer: {"PTR", 0, 0}, Array: {"ARRAY", 3, 0},
	Struct: {"STRUCT", 0, 3}, Union: {"UNION", 0, 3}, Enum: {"ENUM", 0, 2}, Forward: {"FWD", 0, 0},
	Typedef: {"TYPEDEF", 0, 0}, Volatile: {"VOLATILE", 0, 0}, Const: {"CONST", 0, 0}, Restrict: {"RESTRICT", 0, 0},
	Func: {"FUNC", 0, 0}, FuncProto: {"FUNC_PROTO", 0, 2}, Var: {"VAR", 1, 0}, DataSection: {"DATASEC", 0, 3},
	Float: {"FLOAT", 0, 0}, DeclTag: {"DECL_TAG", 1, 0}, TypeTag: {"TYPE_TAG", 0, 0}, Enum64: {"ENUM64", 0, 3},
}

// String is the name without "BTF_KIND_".
func (k Kind) String() string {
	if k >= KindCount {
		return "KIND_" + strconv.Itoa(int(k))
	}
	return shapes[k].name
}

// IsComposite reports whether the kind is that of a struct or a union.
func (k Kind) IsComposite() bool { return k == Struct || k == Union }

// IsEnum reports whether the kind is that of an enum of either width.
func (k Kind) IsEnum() bool { return k == Enum || k == Enum64 }

// IsModifier reports whether the kind is that of a typedef, a qualifier or a type tag.
func (k Kind) IsModifier() bool { return k >= Typedef && k <= Restrict || k == TypeTag }

// HasTarget reports whether a record's third word is a type, and not a size.
func (k Kind) HasTarget() bool {
	return k == Pointer || k.IsModifier() || k >= Func && k <= Var || k == DeclTag
}

// Encoding says how to read an integer.
type Encoding uint8

// The encodings. An unsigned integer has none.
const (
	Signed Encoding = 1 << iota
	Char
	Bool
)

func (e Encoding) String() string {
	switch e {
	case 0:
		return "(none)"
	case Signed:
		return "SIGNED"
	case Char:
		return "CHAR"
	case Bool:
		return "BOOL"
	}
	return "UNKN"
}

// Linkage is that of a function or a variable.
type Linkage uint32

// The linkages.
const (
	Static Linkage = iota
	Global
	Extern
)

func (l Linkage) String() string {
	if l > Extern {
		return "(unknown)"
	}
	return [...]string{"static", "global", "extern"}[l]
}

// The declaration tags that pahole gives to the kernel's functions.
const (
	KfuncTag    = "bpf_kfunc"
	FastcallTag = "bpf_fastcall"
)

// Type is a view of one record, in this machine's byte order. It may run on into the following records.
type Type []uint32

const (
	commonWords = 3
	kindShift   = 24
	kindMask    = 1<<7 - 1
	vlenMask    = 1<<kindShift - 1
	flagShift   = 31

	// In a struct with the kind flag, a member's offset shares its word with the width of a bit-field.
	widthShift = 24
	// MaxBitFieldOffset bounds the offset, in bits, of every member of a struct that has a bit-field.
	MaxBitFieldOffset = 1<<widthShift - 1
	// MaxItems is the most members, enumerators, parameters or variables that every kernel accepts in one type.
	MaxItems = 1<<16 - 1
)

// Info packs a record's second word.
func Info(kind Kind, vlen int, flag bool) uint32 {
	word := uint32(kind)<<kindShift | uint32(vlen)&vlenMask
	if flag {
		word |= 1 << flagShift
	}
	return word
}

// MemberOffset packs a member's offset, for a struct that has the kind flag.
func MemberOffset(bit, width uint32) uint32 { return width<<widthShift | bit }

// Kind is the record's kind.
func (t Type) Kind() Kind { return Kind(t[1] >> kindShift & kindMask) }

// Flag is the kind flag. It marks a struct with bit-fields, a signed enum, a declared union, or a tag that is an attribute.
func (t Type) Flag() bool { return t[1]>>flagShift != 0 }

// vlen is the raw count of items, which some kinds use for something else or not at all.
func (t Type) vlen() int { return int(t[1] & vlenMask) }

// Len counts the members, enumerators, parameters or variables.
func (t Type) Len() int {
	if shapes[t.Kind()].item == 0 {
		return 0
	}
	return t.vlen()
}

// NameOffset is 0 for a type without a name.
func (t Type) NameOffset() uint32 { return t[0] }

// Size is in bytes, for a kind that has no target.
func (t Type) Size() uint32 { return t[2] }

// Target is the type that a pointer, a modifier, a function, a variable or a tag refers to, or that a prototype returns.
func (t Type) Target() ID { return ID(t[2]) }

// Int describes an integer. An offset, or fewer bits than the size holds, is the older way to write a bit-field.
func (t Type) Int() (encoding Encoding, offset, bits uint32) {
	return Encoding(t[3] >> 24 & 0xf), t[3] >> 16 & 0xff, t[3] & 0xff
}

// IsSigned reports whether the type is a signed integer or enum.
func (t Type) IsSigned() bool {
	if t.Kind() == Int {
		encoding, _, _ := t.Int()
		return encoding&Signed != 0
	}
	return t.Kind().IsEnum() && t.Flag()
}

// Element is an array's element type.
func (t Type) Element() ID { return ID(t[3]) }

// Index is an array's index type.
func (t Type) Index() ID { return ID(t[4]) }

// Count is an array's length.
func (t Type) Count() uint32 { return t[5] }

// Linkage is that of a function or a variable.
func (t Type) Linkage() Linkage {
	if t.Kind() == Func {
		return Linkage(t.vlen())
	}
	return Linkage(t[3])
}

// Component is the member or parameter that a declaration tag is for, or -1 for the whole.
func (t Type) Component() int32 { return int32(t[3]) }

// ItemName is the offset of the name of a member, an enumerator or a parameter.
func (t Type) ItemName(i int) uint32 { return t[commonWords+i*shapes[t.Kind()].item] }

// Member is one of a struct's or a union's.
type Member struct {
	Name uint32
	Type ID
	// Bit is the offset in bits. Width is 0 unless the member is a bit-field.
	Bit, Width uint32
}

// Member returns a member as it is stored. Table.Member also understands the older bit-fields.
func (t Type) Member(i int) Member {
	words := t[commonWords+3*i:][:3]
	if t.Flag() {
		return Member{words[0], ID(words[1]), words[2] & MaxBitFieldOffset, words[2] >> widthShift}
	}
	return Member{words[0], ID(words[1]), words[2], 0}
}

// Value is an enumerator's, with its sign extended if the enum is signed.
func (t Type) Value(i int) uint64 {
	switch {
	case t.Kind() == Enum64:
		return uint64(t[commonWords+3*i+2])<<32 | uint64(t[commonWords+3*i+1])
	case t.Flag():
		return uint64(int32(t[commonWords+2*i+1]))
	}
	return uint64(t[commonWords+2*i+1])
}

// Parameter is a parameter's type. A last one of void stands for "...".
func (t Type) Parameter(i int) ID { return ID(t[commonWords+2*i+1]) }

// Variable returns an entry of a data section.
func (t Type) Variable(i int) (variable ID, offset, size uint32) {
	words := t[commonWords+3*i:][:3]
	return ID(words[0]), words[1], words[2]
}

// Record returns the record's own words, without any that follow.
func (t Type) Record() Type {
	s := &shapes[t.Kind()]
	return t[:commonWords+s.extra+s.item*t.vlen()]
}

// EachReference visits the words that hold the ID of a type.
func (t Type) EachReference(visit func(id *uint32)) {
	kind, first := t.Kind(), commonWords+1
	switch {
	case kind == Array:
		visit(&t[3])
		visit(&t[4])
	case kind.HasTarget():
		visit(&t[2])
	case kind == DataSection:
		first = commonWords
	case kind.IsEnum():
		return
	}
	for i := range t.Len() {
		visit(&t[first+i*shapes[kind].item])
	}
}

// EachName visits the words that hold the offset of a name.
func (t Type) EachName(visit func(offset *uint32)) {
	visit(&t[0])
	if kind := t.Kind(); kind != DataSection {
		for i := range t.Len() {
			visit(&t[commonWords+i*shapes[kind].item])
		}
	}
}
