package types

import (
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
)

// Layouts must also cover what BTF cannot say, such as base classes and Rust's variants, so they are made from DWARF entries.
// BTF types are presented as one unit of such entries, and need no layout code of their own.

// CollectBTF lists the structs and unions of a table. For a split one, it also lists those of the base that its types lead to.
func CollectBTF(table *btf.Table, abi ABI, env work.Env) *Catalog {
	const bytesPerFootprint = 2
	env.Budget.Need("the layouts of BTF types", bytesPerFootprint*table.Footprint())
	t := &translator{table: table, offsets: make([]uint32, table.End()), isQueued: make([]bool, table.End())}
	sections := map[string][]byte{".debug_info": t.translate(), ".debug_abbrev": abbreviations(), ".debug_str": table.Strings()}
	c := Collect(dwarf.New(dwarf.Config{
		Load: func(name string) []byte { return sections[name] }, Order: table.Order, Budget: env.Budget, Meter: env.Meter,
		Describe: t.describe,
	}), abi, env)
	if table.Damage != nil {
		c.Damage = append(c.Damage, table.Damage)
	}
	return c
}

// The codes of the abbreviations. Those up to btf.KindCount are the kinds themselves.
const (
	codeUnit = byte(btf.KindCount) + iota
	codeDeclaredUnion
	codeMember
	codeBitField
	codeBound
	codeNoBound
	codeParameter
	codeEllipsis
	codeEnumerator
	// withoutType is added to the code of an entry whose type is void.
	withoutType = 64
)

func abbreviations() (b []byte) {
	spec := func(attr dwarf.Attr, form dwarf.Form) dwarf.Spec { return dwarf.Spec{Attr: attr, Form: form} }
	name, size := spec(dwarf.AttrName, dwarf.FormStrp), spec(dwarf.AttrByteSize, dwarf.FormUdata)
	declaration, encoding := spec(dwarf.AttrDeclaration, dwarf.FormFlagPresent), spec(dwarf.AttrEncoding, dwarf.FormUdata)
	bit := spec(dwarf.AttrDataBitOffset, dwarf.FormUdata)
	add := func(code byte, tag dwarf.Tag, hasChildren bool, specs ...dwarf.Spec) {
		b = (&dwarf.Abbrev{Code: uint64(code + withoutType), Tag: tag, HasChildren: hasChildren, Specs: specs}).Append(b)
		specs = append([]dwarf.Spec{spec(dwarf.AttrType, dwarf.FormRef4)}, specs...)
		b = (&dwarf.Abbrev{Code: uint64(code), Tag: tag, HasChildren: hasChildren, Specs: specs}).Append(b)
	}
	add(byte(btf.Int), dwarf.TagBaseType, false, name, size, encoding)
	add(byte(btf.Pointer), dwarf.TagPointerType, false)
	add(byte(btf.Array), dwarf.TagArrayType, true)
	add(byte(btf.Struct), dwarf.TagStructureType, true, name, size)
	add(byte(btf.Union), dwarf.TagUnionType, true, name, size)
	add(byte(btf.Enum), dwarf.TagEnumerationType, true, name, size)
	add(byte(btf.Forward), dwarf.TagStructureType, false, name, declaration)
	add(byte(btf.Typedef), dwarf.TagTypedef, false, name)
	add(byte(btf.Volatile), dwarf.TagVolatileType, false)
	add(byte(btf.Const), dwarf.TagConstType, false)
	add(byte(btf.Restrict), dwarf.TagRestrictType, false)
	add(byte(btf.FuncProto), dwarf.TagSubroutineType, true, spec(dwarf.AttrPrototyped, dwarf.FormFlagPresent))
	add(codeUnit, dwarf.TagCompileUnit, true, spec(dwarf.AttrLanguage, dwarf.FormUdata))
	add(codeDeclaredUnion, dwarf.TagUnionType, false, name, declaration)
	add(codeMember, dwarf.TagMember, false, name, spec(dwarf.AttrDataMemberLocation, dwarf.FormUdata))
	add(codeBitField, dwarf.TagMember, false, name, bit, spec(dwarf.AttrBitSize, dwarf.FormUdata))
	add(codeBound, dwarf.TagSubrangeType, false, spec(dwarf.AttrCount, dwarf.FormUdata))
	add(codeNoBound, dwarf.TagSubrangeType, false)
	add(codeParameter, dwarf.TagFormalParameter, false)
	add(codeEllipsis, dwarf.TagUnspecifiedParameters, false)
	add(codeEnumerator, dwarf.TagEnumerator, false, name, spec(dwarf.AttrConstValue, dwarf.FormSdata))
	return append(b, 0)
}

type translator struct {
	table *btf.Table
	info  []byte
	// queue lists the types in the order of their entries, and offsets has the place of each by its ID.
	queue    []btf.ID
	isQueued []bool
	offsets  []uint32
	// references has the places that hold an ID until every offset is known.
	references []uint32
}

func (t *translator) describe(offset uint64) string {
	i := sort.Search(len(t.queue), func(i int) bool { return uint64(t.offsets[t.queue[i]]) > offset })
	if i == 0 {
		return "BTF"
	}
	return fmt.Sprintf("BTF[%d]", t.queue[i-1])
}

func (t *translator) translate() []byte {
	const version, languageC99 = 4, 0x0c
	order := t.table.Order
	t.info = append(order.Append(order.Append(make([]byte, 4, 4+t.table.Footprint()), 2, version), 4, 0), byte(t.table.PointerSize))
	t.start(codeUnit, 0, languageC99)
	for id, typ := range t.table.Own() {
		if t.table.Base != nil || btf.TagKind(typ) != btf.Void || typ.Kind() == btf.Typedef {
			t.enqueue(id)
		}
	}
	for done := 0; done != len(t.queue); done++ { // each type may add others to the queue
		t.offsets[t.queue[done]] = uint32(len(t.info))
		t.addType(t.table.Type(t.queue[done]))
	}
	for _, at := range t.references {
		order.Put(t.info[at:][:4], uint64(t.offsets[order.U32(t.info[at:])]))
	}
	t.info = append(t.info, 0)
	order.Put(t.info[:4], uint64(len(t.info)-4))
	return t.info
}

// enqueue returns the type that stands for an ID, or 0. Type tags change no layout, and a function stands for its prototype.
func (t *translator) enqueue(id btf.ID) btf.ID {
	for range MaxDepth {
		switch typ := t.table.Type(id); typ.Kind() {
		case btf.TypeTag, btf.Func, btf.Var:
			id = typ.Target()
		case btf.Void, btf.DataSection, btf.DeclTag:
			return 0
		default:
			if typ.Kind() >= btf.KindCount {
				return 0
			} else if !t.isQueued[id] {
				t.isQueued[id], t.queue = true, append(t.queue, id)
			}
			return id
		}
	}
	return 0
}

// start begins an entry with its type, if it has one, and any numbers.
func (t *translator) start(code byte, typ btf.ID, numbers ...uint64) {
	if typ = t.enqueue(typ); typ == 0 {
		t.info = append(t.info, code+withoutType)
	} else {
		t.references = append(t.references, uint32(len(t.info)+1))
		t.info = t.table.Order.Append(append(t.info, code), 4, uint64(typ))
	}
	t.addNumbers(numbers)
}

func (t *translator) startNamed(code byte, typ btf.ID, name uint32, numbers ...uint64) {
	t.start(code, typ)
	t.info = t.table.Order.Append(t.info, 4, uint64(name))
	t.addNumbers(numbers)
}

func (t *translator) addNumbers(numbers []uint64) {
	for _, n := range numbers {
		t.info = binary.AppendUvarint(t.info, n)
	}
}

func (t *translator) addType(typ btf.Type) {
	switch kind := typ.Kind(); {
	case kind == btf.Int || kind == btf.Float:
		t.startNamed(byte(btf.Int), 0, typ.NameOffset(), uint64(typ.Size()), encodingOfBTF(typ))
	case kind == btf.Forward && typ.Flag():
		t.startNamed(codeDeclaredUnion, 0, typ.NameOffset())
	case kind == btf.Forward || kind == btf.Typedef:
		t.startNamed(byte(kind), typ.Target(), typ.NameOffset())
	case kind == btf.Pointer || kind.IsModifier():
		t.start(byte(kind), typ.Target())
	default:
		t.addParent(typ)
		t.info = append(t.info, 0)
	}
}

func (t *translator) addParent(typ btf.Type) {
	switch kind := typ.Kind(); {
	case kind == btf.Array:
		// BTF writes a flexible array as one of no elements.
		if t.start(byte(kind), typ.Element()); typ.Count() == 0 {
			t.start(codeNoBound, 0)
		} else {
			t.start(codeBound, 0, uint64(typ.Count()))
		}
	case kind == btf.FuncProto:
		t.start(byte(kind), typ.Target())
		for i := range typ.Len() {
			if typ.Parameter(i) == 0 {
				t.start(codeEllipsis, 0)
			} else {
				t.start(codeParameter, typ.Parameter(i))
			}
		}
	case kind.IsEnum():
		t.startNamed(byte(btf.Enum), 0, typ.NameOffset(), uint64(typ.Size()))
		for i := range typ.Len() {
			t.startNamed(codeEnumerator, 0, typ.ItemName(i))
			t.info = cursor.AppendSLEB(t.info, int64(typ.Value(i)))
		}
	default:
		t.startNamed(byte(kind), 0, typ.NameOffset(), uint64(typ.Size()))
		for i := range typ.Len() {
			if m := t.table.Member(typ, i); m.Width != 0 {
				t.startNamed(codeBitField, m.Type, m.Name, uint64(m.Bit), uint64(m.Width))
			} else {
				t.startNamed(codeMember, m.Type, m.Name, uint64(m.Bit/8))
			}
		}
	}
}

func encodingOfBTF(typ btf.Type) uint64 {
	const encodingFloat, encodingUnsigned = 0x04, 0x07
	if typ.Kind() == btf.Float {
		return encodingFloat
	} else if typ.IsSigned() {
		return encodingSigned
	}
	return encodingUnsigned
}
