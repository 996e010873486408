package encode

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// parent is what an entry's children belong to. The zero value is no type.
type parent struct {
	entry uint32
	// component is the number of a member, counted from 1, or 0 for the type itself.
	component uint32
}

// scan makes an entry for each type that a walk meets. A walk of the whole unit also finds its functions and variables.
func (r *reader) scan(w dwarf.Walker, isWholeUnit bool) {
	r.parents = append(r.parents[:0], parent{})
	for w.Next() {
		var own parent
		switch outer := r.parents[w.Depth]; w.Tag {
		case dwarf.TagMember:
			own = r.readMember(&w, outer.entry)
		case dwarf.TagEnumerator:
			r.readEnumerator(&w, outer.entry)
		case dwarf.TagFormalParameter, dwarf.TagUnspecifiedParameters:
			r.readParameter(&w, outer.entry)
		case dwarf.TagSubrangeType:
			r.readDimension(&w, outer.entry)
		case dwarf.TagSubprogram:
			if isWholeUnit && r.mayBeFunction(w.DIE) {
				r.subprograms = append(r.subprograms, w.DIE)
			}
		case dwarf.TagVariable:
			if w.Depth == 1 && isWholeUnit && !r.TypesOnly && w.Has(dwarf.AttrLocation) {
				r.dataObjects = append(r.dataObjects, w.DIE)
			}
		case dwarf.TagInlinedSubroutine, dwarf.TagCallSite, dwarf.TagGNUCallSite:
			w.SkipChildren()
		case dwarf.TagLLVMAnnotation:
			r.annotate(outer, w.DIE)
		case dwarf.TagInheritance, dwarf.TagVariantPart:
			r.omit(w.DIE, "a "+w.Tag.String())
		default:
			if kind := kindOf(w.Tag); kind != noType {
				own.entry = r.readType(&w, kind, !isWholeUnit)
			}
		}
		if w.HasChildren {
			r.parents = append(r.parents[:w.Depth+1], own)
		}
	}
	r.fail(w.Err())
}

func (r *reader) readType(w *dwarf.Walker, kind btf.Kind, isForeign bool) uint32 {
	index := r.add(entry{record: record{kind: kind}, isLocal: isForeign || w.Depth > 1})
	r.register(w.DIE, index)
	e := &r.entries[index]
	var size, encoding uint64
	var isDeclaration, isAnnotated bool
	for _, v := range w.Values() {
		switch v.Attr {
		case dwarf.AttrName:
			e.name, e.text = r.lazyName(w.Unit, v)
		case dwarf.AttrType:
			e.target = r.reference(w.Unit, v)
		case dwarf.AttrByteSize:
			size, _ = v.Constant()
		case dwarf.AttrEncoding:
			encoding = v.Raw
		case dwarf.AttrDeclaration:
			isDeclaration = v.Raw != 0
		case dwarf.AttrGNUAnnotation:
			isAnnotated = true
		case dwarf.AttrSignature: // the type is in a type unit
			e.record, e.target = record{}, r.reference(w.Unit, v)
			return 0
		}
	}
	if size > math.MaxUint32 {
		r.fail(fmt.Errorf("the type at %s has %d bytes, and BTF allows %d", w.Where(), size, uint32(math.MaxUint32)))
	}
	switch kind {
	case btf.Int:
		e.record, e.target = r.baseType(e.name, uint32(size), encoding), 0
	case btf.Struct, btf.Union:
		if e.size, e.target = uint32(size), 0; isDeclaration {
			e.record = record{name: e.name, kind: btf.Forward, flag: kind == btf.Union}
		}
	case btf.Enum:
		e.record, e.target = r.enumType(w.DIE, e.name, uint32(size)), 0
	case btf.Array:
		e.name, e.extra = 0, 1
	case btf.Typedef:
	default:
		e.name = 0
	}
	if isAnnotated {
		r.annotateByChain(parent{entry: index}, w.DIE)
	}
	return index
}

// The DW_ATE_ codes that BTF tells apart.
const (
	encodingBoolean    = 0x02
	encodingComplex    = 0x03
	encodingFloat      = 0x04
	encodingSigned     = 0x05
	encodingSignedChar = 0x06
)

func (r *reader) baseType(name uint64, size uint32, encoding uint64) record {
	const widest = 16
	isRegular := bits.OnesCount32(size) == 1 && size <= widest
	var style btf.Encoding
	switch {
	case encoding == encodingFloat && r.Features.Has(Floats) && (isRegular && size > 1 || size == 12):
		return record{name: name, kind: btf.Float, size: size}
	case encoding == encodingComplex && r.Features.Has(Floats), !isRegular && (encoding == encodingFloat || encoding == encodingComplex):
		return record{kind: btf.Struct, size: size} // opaque, and of the right size
	case encoding == encodingSigned || encoding == encodingSignedChar:
		style = btf.Signed
	case encoding == encodingBoolean:
		style = btf.Bool
	}
	// clang makes up integers of any width for its expressions. The kernel refuses them, and pahole writes this instead.
	if !isRegular {
		name, size = r.nameOfText("__SANITIZED_FAKE_INT__"), 4
	}
	return record{name: name, kind: btf.Int, size: size, extra: uint32(style)}
}

// enumType leaves the sign of a 32-bit enum to its enumerators, as pahole does.
func (r *reader) enumType(d dwarf.DIE, name uint64, size uint32) record {
	if size == 0 {
		size = 4
	}
	if size <= 4 || !r.Features.Has(Enum64) {
		return record{name: name, kind: btf.Enum, size: size}
	}
	encoding, ok := d.Constant(dwarf.AttrEncoding)
	if underlying, found := underlyingType(d); !ok && found {
		encoding, _ = underlying.Constant(dwarf.AttrEncoding)
	}
	return record{name: name, kind: btf.Enum64, size: size, flag: encoding == encodingSigned}
}

// underlyingType returns the type of an entry, past typedefs and qualifiers.
func underlyingType(d dwarf.DIE) (dwarf.DIE, bool) {
	for range btf.MaxDepth {
		var ok bool
		if d, ok = d.Follow(dwarf.AttrType); !ok || !kindOf(d.Tag).IsModifier() {
			return d, ok
		}
	}
	return d, false
}

func (r *reader) readMember(w *dwarf.Walker, owner uint32) parent {
	if !r.entries[owner].kind.IsComposite() {
		return parent{}
	}
	var it linkedItem
	var storage, fromTop uint64
	var countsFromTop, isAnnotated bool
	for _, v := range w.Values() {
		switch v.Attr {
		case dwarf.AttrName:
			it.name, it.text = r.lazyName(w.Unit, v)
		case dwarf.AttrType:
			it.typ = r.reference(w.Unit, v)
		case dwarf.AttrDataMemberLocation:
			offset, ok := w.Unit.MemberOffset(v)
			if !ok {
				r.omit(w.DIE, "a member whose offset is computed at run time")
				return parent{}
			}
			it.value += 8 * min(offset, math.MaxUint32)
		case dwarf.AttrDataBitOffset:
			it.value += v.Raw
		case dwarf.AttrBitSize:
			it.width = uint32(min(v.Raw, math.MaxUint32))
		case dwarf.AttrBitOffset:
			fromTop, countsFromTop = v.Raw, true
		case dwarf.AttrByteSize:
			storage = v.Raw
		case dwarf.AttrGNUAnnotation:
			isAnnotated = true
		case dwarf.AttrDeclaration, dwarf.AttrExternal: // a static member
			return parent{}
		}
	}
	if countsFromTop {
		it.value += bitFromStart(w.DIE, storage, fromTop, uint64(it.width))
	}
	r.addItem(owner, it)
	own := parent{owner, r.entries[owner].count}
	if isAnnotated {
		r.annotateByChain(own, w.DIE)
	}
	return own
}

// bitFromStart converts DW_AT_bit_offset, which counts from the most significant bit of the member's storage unit.
func bitFromStart(member dwarf.DIE, storage, fromTop, width uint64) uint64 {
	if member.Unit.Order == cursor.BigEndian {
		return fromTop
	}
	if typ, ok := underlyingType(member); storage == 0 && ok {
		storage, _ = typ.Constant(dwarf.AttrByteSize)
	}
	return 8*storage - fromTop - width
}

func (r *reader) readEnumerator(w *dwarf.Walker, owner uint32) {
	e := &r.entries[owner]
	if !e.kind.IsEnum() {
		return
	}
	var it linkedItem
	for _, v := range w.Values() {
		if v.Attr == dwarf.AttrName {
			it.name, it.text = r.lazyName(w.Unit, v)
		} else if v.Attr == dwarf.AttrConstValue {
			it.value = v.Raw
		}
	}
	e.flag = e.flag || e.kind == btf.Enum && int64(it.value) < 0 && r.Features.Has(Enum64)
	r.addItem(owner, it)
}

func (r *reader) readParameter(w *dwarf.Walker, owner uint32) {
	if r.entries[owner].kind != btf.FuncProto {
		return
	}
	var it linkedItem
	for _, v := range w.Values() {
		if v.Attr == dwarf.AttrName {
			it.name, it.text = r.lazyName(w.Unit, v)
		} else if v.Attr == dwarf.AttrType {
			it.typ = r.reference(w.Unit, v)
		}
	}
	r.addItem(owner, it)
}

// readDimension multiplies the dimensions into one, as pahole does. A bound that is missing or not constant gives 0.
func (r *reader) readDimension(w *dwarf.Walker, owner uint32) {
	e := &r.entries[owner]
	if e.kind != btf.Array {
		return
	}
	var count uint64
	for _, v := range w.Values() {
		if bound, ok := v.Constant(); ok && v.Attr == dwarf.AttrUpperBound {
			count = (bound + 1) & w.Unit.MaxAddress()
		} else if ok && v.Attr == dwarf.AttrCount && int64(bound) != -1 {
			count = bound
		}
	}
	high, low := bits.Mul64(count, uint64(e.extra))
	if e.extra = uint32(low); high != 0 || low > math.MaxUint32 {
		r.omit(w.DIE, "the length of an array of over 4294967295 elements")
		e.extra = 0
	}
}
