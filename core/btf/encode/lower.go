package encode

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/typegraph"
)

// entry is a type of the current unit, as BTF would have it. One of kind Void stands for its target: BTF passes over it.
type entry struct {
	record
	typ *typegraph.Type
	// variant tells apart the definitions that one unit has for one tag.
	variant uint64
	// signature remembers the result of signatureOf.
	signature uint64
	// hash is 0 until it is known, and node until the graph has it. For a named struct, union or enum both are those of its tag.
	hash uint64
	node uint32
}

// body is the definition of a tag.
type body struct {
	entry   *entry
	hash    uint64
	node    uint32
	isLocal bool
}

// btfKinds has Void for the kinds that BTF has no word for.
var btfKinds = [typegraph.Subprogram + 1]btf.Kind{
	typegraph.Base: btf.Int, typegraph.Array: btf.Array, typegraph.Function: btf.FuncProto,
	typegraph.Pointer: btf.Pointer, typegraph.Reference: btf.Pointer, typegraph.RvalueReference: btf.Pointer,
	typegraph.Struct: btf.Struct, typegraph.Class: btf.Struct, typegraph.Union: btf.Union, typegraph.Enum: btf.Enum,
	typegraph.Typedef: btf.Typedef, typegraph.Const: btf.Const, typegraph.Volatile: btf.Volatile, typegraph.Restrict: btf.Restrict,
	typegraph.TypeTag: btf.TypeTag, typegraph.DeclTag: btf.DeclTag,
}

func (r *reader) makeEntries(all []*typegraph.Type) {
	r.entries, r.defined = grown(r.entries[:0], len(all))[:len(all)], r.defined[:0]
	clear(r.entries)
	for i, t := range all {
		e := &r.entries[i]
		e.typ = t
		if r.lower(e); e.isDefinition() {
			r.defined = append(r.defined, body{entry: e, isLocal: t.Is(typegraph.Local)})
		}
	}
}

func (r *reader) entryOf(t *typegraph.Type) *entry { return &r.entries[t.Index] }

// lower fills in an entry's record, by pahole's conventions and the features that were asked for.
func (r *reader) lower(e *entry) {
	t, kind := e.typ, btfKinds[e.typ.Kind]
	if t.Size > math.MaxUint32 {
		r.fail(fmt.Errorf("the type at %s has %d bytes, and BTF allows %d", t.Where(), t.Size, uint32(math.MaxUint32)))
	}
	if t.Is(typegraph.Stub) || kind == btf.TypeTag && !r.Features.Has(TypeTags) || kind == btf.DeclTag && !r.Features.Has(DeclTags) {
		return
	}
	switch e.kind = kind; kind {
	case btf.Void:
		if !isPassedOver(t) && t.Kind != typegraph.Void && t.Kind != typegraph.Variant {
			r.omit(t.DIE, "a "+t.DIE.Tag.String())
		}
	case btf.Int:
		e.record = r.baseType(t)
	case btf.Struct, btf.Union:
		if e.name, e.size = t.NameHash, uint32(t.Size); t.Is(typegraph.Declared) {
			e.kind, e.size, e.flag = btf.Forward, 0, kind == btf.Union
		}
		r.omitMembers(t)
	case btf.Enum:
		e.record = r.enumType(t)
	case btf.Array:
		e.extra = r.arrayLength(t)
	case btf.Typedef, btf.TypeTag:
		e.name = t.NameHash
	case btf.DeclTag:
		e.name, e.extra = t.NameHash, t.Component-1
	}
}

// isPassedOver reports whether a type that has no record stands for its target. Any other becomes void.
func isPassedOver(t *typegraph.Type) bool {
	return t.Kind == typegraph.Atomic || t.Kind == typegraph.Unspecified || btfKinds[t.Kind] != btf.Void
}

// targetOf returns the entry that a record refers to, or that of void.
func (r *reader) targetOf(e *entry) *entry {
	if e.kind.HasTarget() || e.kind == btf.Array || e.kind == btf.Void && isPassedOver(e.typ) {
		return r.entryOf(e.typ.Target())
	}
	return &r.entries[0]
}

// items returns those that an entry's record may have. Of a record's, isWritten leaves some out.
func (e *entry) items() []typegraph.Item {
	if e.kind.IsComposite() || e.kind.IsEnum() || e.kind == btf.FuncProto {
		return e.typ.Items()
	}
	return nil
}

func isWritten(it *typegraph.Item) bool {
	return it.Role >= typegraph.Enumerator || it.Role == typegraph.Member && !it.Is(typegraph.Computed)
}

func (r *reader) omitMembers(t *typegraph.Type) {
	items := t.Items()
	for i := range items {
		switch it := &items[i]; {
		case isWritten(it) || it.Role == typegraph.Alternatives: // a variant part is reported as a type
		case it.Role == typegraph.Member:
			r.omit(t.DIE, "a member whose offset is computed at run time")
		default:
			r.omit(t.DIE, "a "+dwarf.TagInheritance.String())
		}
	}
}

func (r *reader) baseType(t *typegraph.Type) record {
	const widest = 16
	name, size := t.NameHash, uint32(t.Size)
	isRegular := bits.OnesCount32(size) == 1 && size <= widest
	isFloat, isComplex := t.Encoding == dwarf.EncodingFloat, t.Encoding == dwarf.EncodingComplex
	var style btf.Encoding
	switch {
	case isFloat && r.Features.Has(Floats) && (isRegular && size > 1 || size == 12):
		return record{name: name, kind: btf.Float, size: size}
	case isComplex && r.Features.Has(Floats), !isRegular && (isFloat || isComplex):
		return record{kind: btf.Struct, size: size} // opaque, and of the right size
	case t.IsSigned():
		style = btf.Signed
	case t.Encoding == dwarf.EncodingBoolean:
		style = btf.Bool
	}
	// clang makes up integers of any width for its expressions. The kernel refuses them, and pahole writes this instead.
	if !isRegular {
		name, size = r.nameOfText("__SANITIZED_FAKE_INT__"), 4
	}
	return record{name: name, kind: btf.Int, size: size, extra: uint32(style)}
}

// enumType leaves the sign of a 32-bit enum to its enumerators, as pahole does.
func (r *reader) enumType(t *typegraph.Type) record {
	e := record{name: t.NameHash, kind: btf.Enum, size: cmp.Or(uint32(t.Size), 4)}
	if r.Features.Has(Enum64) && e.size > 4 {
		e.kind, e.flag = btf.Enum64, cmp.Or(t.Encoding, t.Target().Underlying().Encoding) == dwarf.EncodingSigned
	} else if r.Features.Has(Enum64) {
		e.flag = slices.ContainsFunc(t.Items(), func(it typegraph.Item) bool { return int64(it.Value) < 0 })
	}
	return e
}

// arrayLength multiplies the dimensions into one, as pahole does. A bound that is missing or not constant gives 0.
func (r *reader) arrayLength(t *typegraph.Type) uint32 {
	count := t.Storage().Count
	if count > math.MaxUint32 {
		r.omit(t.DIE, "the length of an array of over 4294967295 elements")
		return 0
	}
	return uint32(count)
}
