package crash

import (
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// valueType is a type as a reader of its values needs it.
type valueType struct {
	// Type is what typedefs and qualifiers stand for.
	*typegraph.Type
	// spelling is as the source has it.
	spelling string
	// size is 0 if it is not known.
	size     uint64
	isSigned bool
}

func describe(declared *typegraph.Type) valueType {
	t := valueType{Type: declared.Underlying(), spelling: declared.Spell(declared.Language()).String()}
	t.size, _ = t.LeastSize()
	number := t.Type
	if t.Kind == typegraph.Enum && t.Encoding == 0 {
		number = t.Target().Underlying()
	}
	t.isSigned = number.IsSigned() || t.Kind == typegraph.Enum && number.Encoding == 0
	return t
}

// isPointer is true of pointers and references, but not of pointers to members.
func (t valueType) isPointer() bool { return t.Kind.IsPointer() && t.Kind != typegraph.MemberPointer }

// isInteger reports whether the type's bytes are one whole number.
func (t valueType) isInteger() bool {
	switch t.Encoding {
	case dwarf.EncodingAddress, dwarf.EncodingBoolean, dwarf.EncodingUnsigned, dwarf.EncodingUnsignedChar, dwarf.EncodingUTF:
		return true
	}
	return t.isSigned || t.Kind == typegraph.Enum
}

// isCharacter reports whether the type is one of C's char types.
func (t valueType) isCharacter() bool {
	isChar := t.Encoding == dwarf.EncodingSignedChar || t.Encoding == dwarf.EncodingUnsignedChar
	return isChar && t.size == 1 && t.Kind == typegraph.Base
}

// members returns the data members and the base classes of a record. Other types have none.
func (t valueType) members() []typegraph.Item {
	if !t.Kind.IsRecord() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Items()), func(it typegraph.Item) bool { return it.Role == typegraph.Alternatives })
}
