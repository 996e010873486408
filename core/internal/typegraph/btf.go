package typegraph

import (
	"math/bits"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// btfKinds leaves out functions, variables, sections and declaration tags, which no type is made of.
var btfKinds = [btf.KindCount]Kind{
	btf.Int: Base, btf.Float: Base, btf.Pointer: Pointer, btf.Array: Array, btf.Struct: Struct, btf.Union: Union,
	btf.Enum: Enum, btf.Enum64: Enum, btf.Forward: Struct, btf.Typedef: Typedef, btf.Volatile: Volatile, btf.Const: Const,
	btf.Restrict: Restrict, btf.FuncProto: Function, btf.TypeTag: TypeTag,
}

func (g *Graph) mentionID(id btf.ID) *Type {
	if id == 0 || id >= g.Table.End() {
		return g.void()
	}
	return g.mention(nil, uint64(id))
}

func (g *Graph) readBTF(t *Type) {
	record := g.Table.Type(t.ID)
	kind := record.Kind()
	if t.Flags = isRead; kind >= btf.KindCount || btfKinds[kind] == Void {
		t.Flags |= hasItems
		return
	}
	if t.Kind = btfKinds[kind]; t.Kind == Base || t.Kind == TypeTag || t.Kind.IsScoped() {
		t.Name = g.Table.String(record.NameOffset())
		t.NameHash = g.Hash(t.Name)
	}
	switch {
	case kind == btf.Array:
		t.target = g.mentionID(record.Element())
	case kind == btf.Forward && record.Flag():
		t.Kind, t.Flags = Union, t.Flags|Declared
	case kind == btf.Forward:
		t.Flags |= Declared
	case kind.IsEnum() && record.Len() == 0:
		t.Size, t.Flags = uint64(record.Size()), t.Flags|Sized|Declared
	case kind.HasTarget():
		t.target = g.mentionID(record.Target())
	default:
		t.Size, t.Flags = uint64(record.Size()), t.Flags|Sized|Defined
	}
	switch {
	case kind == btf.FuncProto:
		t.Flags |= Prototyped
	case kind == btf.TypeTag && record.Flag():
		t.Flags |= Attribute
	case kind == btf.Float:
		t.Encoding = dwarf.EncodingFloat
	case record.IsSigned():
		t.Encoding = dwarf.EncodingSigned
	case kind == btf.Int:
		t.Encoding = dwarf.EncodingUnsigned
	}
}

func (g *Graph) readBTFItems(t *Type) {
	record := g.Table.Type(t.ID)
	if t.Flags |= hasItems; t.Kind == Array {
		it := g.addItem(t, Dimension)
		if it.Value = uint64(record.Count()); it.Value == 0 { // which is how BTF writes a flexible array
			it.Flags = Unbounded
		}
	}
	for i := range record.Len() {
		it := g.addItem(t, Member)
		it.Name = g.Table.String(record.ItemName(i))
		switch it.NameHash = g.Hash(it.Name); {
		case t.Kind == Enum:
			if it.Role, it.Value = Enumerator, record.Value(i); record.Flag() {
				it.Flags = signedValue
			}
		case t.Kind == Function && record.Parameter(i) == 0:
			it.Role = Ellipsis
		case t.Kind == Function:
			it.Role, it.typ = Parameter, g.mentionID(record.Parameter(i))
		default:
			m := g.Table.Member(record, i)
			if it.typ, it.Value, it.Width = g.mentionID(m.Type), uint64(m.Bit), m.Width; m.Width != 0 {
				it.Flags = BitField
			}
		}
	}
}

// MakeRoomForAll prepares a new graph for all of its table's types but the prototypes, which mostly belong to functions.
// Touching fresh memory is half the cost of reading them, and here two threads share it.
func (g *Graph) MakeRoomForAll(env work.Env) {
	types, items := 1, 0
	for _, record := range g.Table.All() {
		if kind := record.Kind(); kind < btf.KindCount && btfKinds[kind] != Void && kind != btf.FuncProto {
			types, items = types+1, items+record.Len()
		}
	}
	env.Together("", func() {
		block := make([]Type, types)
		clear(block)
		g.types = append(make([]*Type, 0, types), g.void())
		for i := 1; i < types; i++ {
			g.types[:types][i] = &block[i]
		}
	}, func() {
		g.items, g.buckets = make([]Item, 0, items), make([]*Type, 1<<bits.Len(uint(2*types)))
		clear(g.items[:items])
		clear(g.buckets)
	})
}
