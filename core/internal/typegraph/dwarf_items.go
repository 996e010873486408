package typegraph

import (
	"math"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// readChildren makes the items of the type at which a walk stands. It reads no other type.
func (g *Graph) readChildren(t *Type, w *dwarf.Walker) {
	t.Flags |= hasItems
	hasMembers := t.Kind.IsRecord() || t.Kind == VariantPart || t.Kind == Variant
	for depth := w.Depth; w.NextBelow(depth); w.SkipChildren() {
		switch tag := w.Tag; {
		case hasMembers && (tag == dwarf.TagMember || tag == dwarf.TagInheritance):
			g.readMember(t, w)
		case hasMembers && tag == dwarf.TagVariantPart:
			g.addItem(t, Alternatives).typ = g.mention(w.Unit, uint64(w.Offset))
		case t.Kind == VariantPart && tag == dwarf.TagVariant:
			g.addItem(t, Alternative).typ = g.mention(w.Unit, uint64(w.Offset))
		case t.Kind == Enum && tag == dwarf.TagEnumerator:
			g.readEnumerator(g.addItem(t, Enumerator), w)
		case t.Kind == Function && tag == dwarf.TagFormalParameter:
			g.readParameter(g.addItem(t, Parameter), w)
		case t.Kind == Function && tag == dwarf.TagUnspecifiedParameters:
			g.addItem(t, Ellipsis)
		case t.Kind == Array && tag == dwarf.TagSubrangeType:
			readDimension(g.addItem(t, Dimension), w)
		case t.Kind == Array && (tag == dwarf.TagEnumerationType || tag == dwarf.TagGenericSubrange):
			g.addItem(t, Dimension).Flags = Computed
		case tag == dwarf.TagLLVMAnnotation:
			g.annotate(t, 0, w.DIE)
		case tag == dwarf.TagSubprogram:
			if t.Flags |= hasMethods; w.HasChildren || !w.Has(dwarf.AttrDeclaration) {
				t.Flags |= Nests
			}
		case KindOf(tag) != Other:
			t.Flags |= Nests
		}
	}
	g.fail(w.Err())
	g.finishNames(t.items)
}

// readMember reads a DW_TAG_inheritance, or a DW_TAG_member that is not static.
func (g *Graph) readMember(owner *Type, w *dwarf.Walker) {
	d, it := &w.DIE, g.addItem(owner, Member)
	if d.Tag == dwarf.TagInheritance {
		it.Role = BaseClass
	}
	// From DWARF 3 on, a class's members are private unless they say otherwise.
	isHidden, isConstant, isAnnotated := owner.Kind == Class && d.Unit.Version > 2, true, d.HasChildren
	var offset, width uint64
	var inBits, fromTop bool
	for _, v := range w.Values() {
		switch v.Attr {
		case dwarf.AttrName:
			it.Name = g.textFrom(d.Unit, v)
		case dwarf.AttrType:
			it.typ = g.reference(d.Unit, v)
		case dwarf.AttrDataMemberLocation:
			offset, isConstant = d.Unit.MemberOffset(v)
		case dwarf.AttrDataBitOffset:
			it.Value, inBits = v.Raw, true
		case dwarf.AttrBitOffset:
			it.Value, fromTop = v.Raw, true
		case dwarf.AttrBitSize:
			width, it.Flags = v.Raw, BitField
		case dwarf.AttrAlignment:
			it.Align = alignmentOf(v.Raw)
		case dwarf.AttrVirtuality:
			if v.Raw != 0 {
				it.Role = VirtualBase
			}
		case dwarf.AttrAccessibility:
			const public = 1
			isHidden = v.Raw != public
		case dwarf.AttrDeclaration, dwarf.AttrExternal, dwarf.AttrConstExpr:
			owner.items, g.items = owner.items[:len(owner.items)-1], g.items[:len(g.items)-1]
			return
		case dwarf.AttrGNUAnnotation:
			isAnnotated = true
		}
	}
	// Before DWARF 4 a bit-field is placed from the most significant bit of its
	// storage unit. The distance is negative where it overhangs the unit.
	if fromTop && d.Unit.Order == cursor.LittleEndian {
		storage, _ := g.findInTypes(*d, dwarf.AttrByteSize)
		it.Value = 8*storage - it.Value - width
	} else if inBits && !it.Is(BitField) { // Zig's u3 has a width of its own, as has an enum or a packed struct made of one
		if own, ok := g.findInTypes(*d, dwarf.AttrBitSize); ok {
			width, it.Flags = own, BitField
		}
	}
	if it.Value, it.Width = it.Value+8*offset, uint32(width); !isConstant || max(offset, it.Value/8) > MaxSize || width > math.MaxUint32 {
		it.Flags |= Computed
	}
	if isHidden {
		it.Flags |= Hidden
	}
	if isAnnotated {
		for _, annotation := range AnnotationsOf(*d) {
			g.annotate(owner, len(owner.items), annotation)
		}
	}
}

// findInTypes looks for a constant in a member's entry, and then in those of its type, up to any array or pointer.
func (g *Graph) findInTypes(d dwarf.DIE, attr dwarf.Attr) (uint64, bool) {
	for step := 1; step <= MaxDepth && d.Valid() && d.Tag != dwarf.TagArrayType && !KindOf(d.Tag).IsPointer(); step++ {
		g.Meter.SpendStep(step)
		if value, ok := d.Constant(attr); ok {
			return value, true
		} else if definition, ok := d.Follow(dwarf.AttrSignature); ok {
			d = definition
		} else {
			d, _ = d.Follow(dwarf.AttrType)
		}
	}
	return 0, false
}

// readEnumerator takes a form of fixed size as unsigned, since compilers write a negative value as DW_FORM_sdata.
func (g *Graph) readEnumerator(it *Item, w *dwarf.Walker) {
	for _, v := range w.Values() {
		switch {
		case v.Attr == dwarf.AttrName:
			it.Name = g.textFrom(w.Unit, v)
		case v.Attr != dwarf.AttrConstValue:
		case v.Form == dwarf.FormSdata || v.Form == dwarf.FormImplicitConst:
			it.Value, it.Flags = v.Raw, signedValue
		default:
			it.Value = v.Raw
			if n := wideNumber(w.Unit, v); n != nil {
				it.Value, it.Flags, it.Width, g.wide = n.Uint64(), wideValue, uint32(len(g.wide)), append(g.wide, n)
			}
		}
	}
}

func (g *Graph) readParameter(it *Item, w *dwarf.Walker) {
	for _, v := range w.Values() {
		switch {
		case v.Attr == dwarf.AttrName:
			it.Name = g.textFrom(w.Unit, v)
		case v.Attr == dwarf.AttrType:
			it.typ = g.reference(w.Unit, v)
		case v.Attr == dwarf.AttrArtificial && v.Raw != 0:
			it.Flags = Artificial
		}
	}
}

// readDimension leaves the length 0 unless it is a constant.
func readDimension(it *Item, w *dwarf.Walker) {
	var count, lower, upper uint64
	var hasCount, hasUpper bool
	isConstant := true
	if !w.Has(dwarf.AttrCount) && w.Unit.Language() == dwarf.CountsFromOne {
		lower = 1
	}
	for _, v := range w.Values() {
		switch v.Attr {
		case dwarf.AttrCount:
			count, hasCount = v.Raw, true
		case dwarf.AttrUpperBound:
			upper, hasUpper = v.Raw, true
		case dwarf.AttrLowerBound:
			if lower = v.Raw; !w.Has(dwarf.AttrUpperBound) {
				continue
			}
		default:
			continue
		}
		_, ok := v.Constant()
		isConstant = isConstant && ok
	}
	switch {
	case !isConstant:
		it.Flags = Computed
	case hasCount && int64(count) != -1:
		it.Value = count
	case hasUpper: // g++ gives a zero-length array the upper bound -1, at the width of an address
		it.Value = (upper - lower + 1) & w.Unit.MaxAddress()
	default:
		it.Flags = Unbounded
	}
}
