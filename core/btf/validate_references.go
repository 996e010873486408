package btf

import "math/bits"

func (v *validator) checkReferences(t Type) {
	isInRange := true
	t.EachReference(func(id *uint32) {
		if ID(*id) >= v.End() {
			v.failf(OfReference, "it refers to type %d, and the last is %d", *id, v.End()-1)
			isInRange = false
		}
	})
	switch kind := t.Kind(); {
	case !isInRange:
	case kind == Pointer || kind.IsModifier():
		if target := v.Type(t.Target()).Kind(); target == Func || target == Var || target == DataSection || target == DeclTag {
			v.failf(OfReference, "it refers to %s, which is not a type", v.Label(t.Target()))
		} else if kind != Pointer {
			v.checkChain(t)
		}
	case kind == Array:
		v.checkArray(t)
	case kind.IsComposite():
		v.checkMembers(t)
	case kind == FuncProto:
		v.checkPrototype(t)
	case kind == Func:
		v.checkFunction(t)
	case kind == Var:
		// libbpf gives a type to an extern that is declared as void, and to one of an incomplete type in .ksyms.
		if t.Linkage() != Extern {
			v.needSize(t.Target(), "its type")
		}
	case kind == DataSection:
		v.checkSection(t)
	case kind == DeclTag:
		v.checkDeclTag(t)
	}
}

func (v *validator) needSize(id ID, what string) (size uint64, ok bool) {
	if size, ok = v.SizeOf(id); !ok || v.Type(id).Kind() == Var {
		v.failf(OfReference, "%s, %s, has no size, or one of 4 GiB or more", what, v.Label(id))
		return 0, false
	}
	return size, true
}

// checkChain follows the kernel in judging each step once: it stops at a type that comes earlier in the table.
func (v *validator) checkChain(t Type) {
	isPastTags := false
	for id, length := v.id, 1; t.Kind().IsModifier(); length++ {
		switch {
		case length > maxChain:
			v.failf(OfReference, "it starts a loop, or a chain of more than %d typedefs, qualifiers and tags", maxChain)
			return
		case t.Kind() == TypeTag && isPastTags:
			v.failf(OfReference, "it comes before the type tag %s, and type tags must come first", v.Label(id))
			return
		case id < v.id:
			return
		}
		isPastTags, id = t.Kind() != TypeTag, t.Target()
		t = v.Type(id)
	}
}

func isRegularInt(t Type) bool {
	if t.Kind() != Int {
		return false
	}
	_, offset, width := t.Int()
	return offset == 0 && width >= 8 && bits.OnesCount32(width) == 1
}

func (v *validator) checkArray(t Type) {
	if _, index := v.Underlying(t.Index()); !isRegularInt(index) {
		v.failf(OfReference, "its index, %s, is not an integer of 1, 2, 4, 8 or 16 whole bytes", v.Label(t.Index()))
	}
	size, ok := v.needSize(t.Element(), "its element")
	if _, element := v.Underlying(t.Element()); element.Kind() == Int && !isRegularInt(element) {
		v.failf(OfReference, "its element, %s, is a bit-field", v.Label(t.Element()))
	} else if total := size * uint64(t.Count()); ok && total>>32 != 0 {
		v.failf(OfReference, "its %d elements take %d bytes, and an array must be smaller than 4 GiB", t.Count(), total)
	}
}

func (v *validator) checkMembers(t Type) {
	var previous uint32
	for i := range t.Len() {
		m := t.Member(i)
		fail := func(format string, args ...any) {
			v.failf(OfMember, "member %d, '%s', "+format, append([]any{i, v.String(m.Name)}, args...)...)
		}
		if t.Kind() == Union && m.Bit != 0 {
			fail("is at bit %d, and a union's members are all at 0", m.Bit)
		} else if m.Bit < previous {
			fail("is at bit %d, before the previous member at %d", m.Bit, previous)
		}
		previous = m.Bit
		if size, ok := v.needSize(m.Type, "the type of a member"); ok {
			v.checkMember(t, m, size, fail)
		}
	}
}

func (v *validator) checkMember(t Type, m Member, size uint64, fail func(string, ...any)) {
	const enumBits = 32
	_, typ := v.Underlying(m.Type)
	start, width, widest := uint64(m.Bit), 8*size, uint32(0)
	if typ.Kind() == Int {
		_, offset, intBits := typ.Int()
		start, width, widest = start+uint64(offset), uint64(intBits), intBits
	} else if typ.Kind().IsEnum() {
		widest = enumBits
	}
	if m.Width != 0 {
		width = uint64(m.Width)
	}
	mayBeUnaligned := m.Width != 0 || typ.Kind() == Int && !t.Flag()
	switch {
	case t.Flag() && typ.Kind() == Int && !isRegularInt(typ):
		fail("has an integer type that is itself a bit-field, in a struct with the kind flag")
	case m.Width > widest:
		fail("is a bit-field of %d bits, and its type allows %d", m.Width, widest)
	case start%8 != 0 && !mayBeUnaligned:
		fail("is at bit %d, inside a byte, and is no bit-field", start)
	case typ.Kind() == Int && start%8+width > maxIntBits:
		fail("touches %d bits, and the limit is %d", start%8+width, maxIntBits)
	case typ.Kind() == Float && size > 0 && start/8%min(size, v.PointerSize) != 0:
		fail("is a float at byte %d, which is not a multiple of %d", start/8, min(size, v.PointerSize))
	case start+width > 8*uint64(t.Size()):
		fail("ends at bit %d, and the type has %d", start+width, 8*uint64(t.Size()))
	}
}

func (v *validator) checkPrototype(t Type) {
	if t.Target() != 0 {
		v.needSize(t.Target(), "its result")
	}
	for i := range t.Len() {
		if isEllipsis := t.Parameter(i) == 0 && i == t.Len()-1; !isEllipsis {
			v.needSize(t.Parameter(i), "the type of a parameter")
		} else if t.ItemName(i) != 0 {
			v.failf(OfName, "its last parameter stands for \"...\", and must have no name")
		}
	}
}

func (v *validator) checkFunction(t Type) {
	prototype := v.Type(t.Target())
	if prototype.Kind() != FuncProto {
		v.failf(OfReference, "its type, %s, is not a FUNC_PROTO", v.Label(t.Target()))
		return
	}
	// libbpf names the parameters of an extern function.
	for i := 0; i < prototype.Len() && t.Linkage() != Extern; i++ {
		if prototype.ItemName(i) == 0 && prototype.Parameter(i) != 0 {
			v.failf(OfName, "its parameter %d has no name", i+1)
			return
		}
	}
}

func (v *validator) checkSection(t Type) {
	// A compiler leaves the size 0, and the loader takes that and the offsets from the ELF file.
	isPlaced := t.Size() != 0 || !v.isObject
	if isPlaced && t.Size() == 0 {
		v.failf(OfSection, "its size is 0")
		return
	}
	var end uint64
	for i := range t.Len() {
		id, offset, size := t.Variable(i)
		entry := v.Type(id)
		if isExtern := (entry.Kind() == Var || entry.Kind() == Func) && entry.Linkage() == Extern; isExtern {
			continue
		}
		needed, _ := v.SizeOf(id)
		switch {
		case entry.Kind() != Var:
			v.failf(OfSection, "entry %d is %s, not a VAR", i, v.Label(id))
		case size == 0 || uint64(size) < needed:
			v.failf(OfSection, "it gives %d bytes to %s, which needs %d", size, v.Label(id), max(needed, 1))
		case isPlaced && uint64(offset) < end && !v.isObject: // libbpf sorts an object's entries
			v.failf(OfSection, "%s is at offset %d, and the previous variable ends at %d", v.Label(id), offset, end)
		case isPlaced && uint64(offset)+uint64(size) > uint64(t.Size()):
			v.failf(OfSection, "%s ends at offset %d, and the section at %d", v.Label(id), uint64(offset)+uint64(size), t.Size())
		}
		end = uint64(offset) + uint64(size)
	}
}

func (v *validator) checkDeclTag(t Type) {
	target, components := v.Type(t.Target()), 0
	switch kind := target.Kind(); {
	case kind.IsComposite():
		components = target.Len()
	case kind == Func:
		components = v.Type(target.Target()).Len()
	case kind != Var && kind != Typedef:
		v.failf(OfReference, "it tags %s, and may tag only a struct, a union, a function, a variable or a typedef", v.Label(t.Target()))
		return
	}
	if t.Component() < -1 || int(t.Component()) >= components {
		v.failf(OfReference, "it tags component %d of %s, which has %d", t.Component(), v.Label(t.Target()), components)
	}
}

// checkLoops finds a type that contains itself, and a pointer that leads to itself without passing a struct, a union or an array.
func (v *validator) checkLoops() {
	v.findLoops("it contains itself", func(k Kind) bool { return k.IsComposite() || k == Array || k.IsModifier() })
	v.findLoops("it points to itself", func(k Kind) bool { return k == Pointer || k.IsModifier() })
}

// findLoops searches depth first, with a stack of its own, among the types of some kinds.
func (v *validator) findLoops(reason string, isFollowed func(Kind) bool) {
	const unseen, open, closed = 0, 1, 2
	states := make([]uint8, v.Len())
	var stack []ID
	for root := range v.Own() {
		for stack = append(stack, root); len(stack) > 0; {
			id := stack[len(stack)-1]
			if state := &states[id-v.first]; *state != unseen || !isFollowed(v.Type(id).Kind()) {
				*state, stack = closed, stack[:len(stack)-1]
				continue
			}
			states[id-v.first] = open
			v.Type(id).EachReference(func(word *uint32) {
				if next := ID(*word); next < v.first || next >= v.End() {
					return
				} else if states[next-v.first] == open {
					v.report(Fault{OfReference, next, reason})
				} else if states[next-v.first] == unseen {
					stack = append(stack, next)
				}
			})
		}
	}
}
