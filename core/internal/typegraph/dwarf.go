package typegraph

import (
	"strings"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// KindOf returns the kind of the entries with a tag.
func KindOf(tag dwarf.Tag) Kind {
	switch {
	case int(tag) < len(dwarfKinds):
		return max(dwarfKinds[tag], Other)
	case tag == dwarf.TagLLVMPtrauthType:
		return PointerAuth
	}
	return Other
}

var dwarfKinds = [...]Kind{
	dwarf.TagBaseType: Base, dwarf.TagUnspecifiedType: Unspecified, dwarf.TagStringType: String, dwarf.TagSetType: Set,
	dwarf.TagSubrangeType: Subrange, dwarf.TagArrayType: Array, dwarf.TagSubroutineType: Function,
	dwarf.TagPointerType: Pointer, dwarf.TagReferenceType: Reference, dwarf.TagRvalueReferenceType: RvalueReference,
	dwarf.TagPtrToMemberType: MemberPointer, dwarf.TagStructureType: Struct, dwarf.TagClassType: Class, dwarf.TagUnionType: Union,
	dwarf.TagEnumerationType: Enum, dwarf.TagTypedef: Typedef, dwarf.TagTemplateAlias: TemplateAlias,
	dwarf.TagConstType: Const, dwarf.TagImmutableType: Const, dwarf.TagVolatileType: Volatile, dwarf.TagRestrictType: Restrict,
	dwarf.TagAtomicType: Atomic, dwarf.TagSharedType: Shared, dwarf.TagPackedType: Packed,
	dwarf.TagVariantPart: VariantPart, dwarf.TagVariant: Variant, dwarf.TagNamespace: Namespace, dwarf.TagSubprogram: Subprogram,
}

// Of returns the type that an entry describes, or void for the zero DIE.
func (g *Graph) Of(d dwarf.DIE) *Type { return g.At(Place{DIE: d}) }

// TypeOf returns the type that a variable, a parameter or a function has or inherits.
func (g *Graph) TypeOf(d dwarf.DIE) *Type { return g.mentionTypeOf(d).resolved() }

func (g *Graph) mentionTypeOf(d dwarf.DIE) *Type {
	if owner, v, ok := d.Inherited(dwarf.AttrType); ok {
		return g.reference(owner.Unit, v)
	}
	return g.void()
}

// Read returns the type at which a walk of a whole unit stands, with its items. It is faster than Of, since it decodes
// nothing twice. The walk goes on after the type's children, or with the first of them if the type Nests.
func (g *Graph) Read(w *dwarf.Walker) *Type {
	t := g.mention(w.Unit, uint64(w.Offset))
	if !t.Is(isRead) {
		g.readAttributes(t, w.DIE, w.Values())
	}
	if w.Depth == 1 {
		t.Flags &^= Local
	}
	if t.Is(hasItems) {
		if !t.Is(Nests) {
			w.SkipChildren()
		}
		return t
	}
	start := *w
	if g.readChildren(t, w); t.Is(Nests) {
		end, _ := w.Rest()
		g.Meter.Spend(int(end-start.Offset) * work.DecodeCost)
		*w = start
	}
	return t
}

// readEntry leaves the children of most types for later. Those of a pointer may be its type tags, which change its target.
func (g *Graph) readEntry(t *Type) {
	d, err := t.DIE.Unit.DIEAt(t.DIE.Offset)
	if err == nil {
		g.values, err = d.Values(g.values)
		g.readAttributes(t, d, g.values)
	} else {
		t.Flags = isRead | hasItems
	}
	if g.fail(err); t.Kind == Pointer {
		t.Items()
	}
}

func (g *Graph) readAttributes(t *Type, d dwarf.DIE, values []dwarf.Value) {
	t.DIE, t.Kind, t.Flags = d, KindOf(d.Tag), isRead|Local
	if !d.HasChildren {
		t.Flags |= hasItems
	}
	var hasOrigin, isAnnotated bool
	for _, v := range values {
		switch v.Attr {
		case dwarf.AttrName:
			t.Name = g.cut(g.textFrom(d.Unit, v))
		case dwarf.AttrType:
			t.target, t.Flags = g.reference(d.Unit, v), t.Flags|Defined
		case dwarf.AttrByteSize:
			if size, ok := v.Constant(); ok {
				t.Size, t.Flags = size, t.Flags|Sized
			}
			t.Flags |= Defined
		case dwarf.AttrBitSize:
			if width, ok := v.Constant(); ok && !t.Is(Sized) {
				t.Size, t.Flags = (width+7)/8, t.Flags|Sized
			}
		case dwarf.AttrEncoding:
			t.Encoding = uint8(v.Raw)
		case dwarf.AttrAlignment:
			t.Align = alignmentOf(v.Raw)
		case dwarf.AttrDeclaration:
			t.setIf(v, Declared)
		case dwarf.AttrPrototyped:
			t.setIf(v, Prototyped)
		case dwarf.AttrGNUVector:
			t.setIf(v, Vector)
		case dwarf.AttrSignature:
			t.Flags, hasOrigin = t.Flags|Stub, true
		case dwarf.AttrSpecification, dwarf.AttrAbstractOrigin:
			hasOrigin = true
		case dwarf.AttrGNUAnnotation:
			isAnnotated = true
		}
	}
	if t.Is(Stub) {
		v, _ := d.Find(dwarf.AttrSignature)
		t.target = g.reference(d.Unit, v)
	}
	if t.Is(Stub | Declared) {
		t.Flags &^= Defined
	}
	if t.Name == "" && hasOrigin {
		t.Name = d.Name()
	}
	if strings.HasPrefix(t.Name, "._anon_") { // which gcc makes up for an unnamed record, in D and at times in C++
		t.Name = ""
	}
	if t.NameHash = g.Hash(t.Name); isAnnotated {
		g.annotateByChain(t)
	}
}

func (t *Type) setIf(v dwarf.Value, flag Flags) {
	if v.Raw != 0 {
		t.Flags |= flag
	}
}

// reference does not read the type, so it may be called while another is being read.
func (g *Graph) reference(u *dwarf.Unit, v dwarf.Value) *Type {
	if offset, ok := u.LocalReference(v); ok {
		return g.mention(u, uint64(offset))
	}
	target, offset, err := u.ReferencePlace(v)
	if err != nil {
		g.fail(err)
		return g.void()
	}
	return g.mention(target, uint64(offset))
}

// Prototype makes the type of a subprogram, whose parameters have their names.
func (g *Graph) Prototype(subprogram dwarf.DIE) *Type {
	t := g.add(Function)
	t.target = g.mentionTypeOf(subprogram)
	isVariadic := false
	for child := range subprogram.Children() {
		if isVariadic = isVariadic || child.Tag == dwarf.TagUnspecifiedParameters; child.Tag == dwarf.TagFormalParameter {
			it := g.addItem(t, Parameter)
			it.Name, it.typ = g.NameOf(child), g.mentionTypeOf(child)
		}
	}
	if isVariadic {
		g.addItem(t, Ellipsis)
	}
	g.finishNames(t.items)
	return t
}
