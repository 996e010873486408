package btf

import "fmt"

// A module that is built outside the kernel's tree carries a distilled base, in .BTF.base: the name and size of each of the
// kernel's types that it uses. The kernel finds those among its own, so the module fits more than one build.

// staysInBase reports whether a distilled base can stand for a type by its name.
func staysInBase(t Type) bool {
	return t.NameOffset() != 0 && (t.Kind() == Int || t.Kind() == Float || TagKind(t) != Void)
}

// Distil returns a split table's types on a distilled base, which is the result's Base.
func (t *Table) Distil() *Table {
	used := make([]bool, t.first)
	var own, pending []ID
	for id := range t.Own() {
		own, pending = append(own, id), append(pending, id)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		t.Type(pending[0]).EachReference(func(id *uint32) {
			if target := ID(*id); target != 0 && target < t.first && !used[target] {
				used[target], pending = true, append(pending, target)
				if staysInBase(t.Type(target)) {
					pending = pending[:len(pending)-1]
				}
			}
		})
	}
	c := newCopier(t, New(nil, t.Order, t.PointerSize))
	for id, typ := range t.Base.All() {
		switch {
		case !used[id]:
		case !staysInBase(typ):
			own = append(own, id)
		case typ.Kind().IsComposite() || typ.Kind().IsEnum():
			c.ids[id] = c.to.Add(c.name(typ.NameOffset()), Info(TagKind(typ), 0, false), typ.Size())
		default:
			c.copyAll([]ID{id})
		}
	}
	c.to = New(c.to, t.Order, t.PointerSize)
	c.copyAll(own)
	return c.to
}

// Misfit is a type that shows that a module does not belong to a kernel.
type Misfit struct {
	Type   ID
	Reason string
}

// Relocate moves a split table from its distilled base onto a kernel, as loading the module does.
// If some types do not fit, it returns those instead.
func (t *Table) Relocate(kernel *Table) (*Table, []Misfit) {
	namesakes := map[string][]ID{}
	for id := range t.Base.All() {
		namesakes[t.Name(id)] = nil
	}
	for id, typ := range kernel.All() {
		if !staysInBase(typ) {
			continue
		} else if others, ok := namesakes[kernel.Name(id)]; ok {
			namesakes[kernel.Name(id)] = append(others, id)
		}
	}
	c, embedded := newCopier(t, New(kernel, t.Order, kernel.PointerSize)), t.embeddedInOwn()
	var misfits []Misfit
	for id, typ := range t.Base.All() {
		var reason string
		if c.ids[id], reason = findEqual(typ, embedded[id], kernel, namesakes[t.Name(id)]); reason != "" {
			misfits = append(misfits, Misfit{id, reason})
		}
	}
	if misfits != nil {
		return nil, misfits
	}
	var own []ID
	for id := range t.Own() {
		own = append(own, id)
	}
	c.copyAll(own)
	c.to.Header, c.to.Damage = t.Header, t.Damage
	return c.to, nil
}

// embeddedInOwn marks the types that one of the table's own structs holds by value, and whose size therefore matters.
func (t *Table) embeddedInOwn() map[ID]bool {
	embedded := map[ID]bool{}
	for _, typ := range t.Own() {
		for i := 0; typ.Kind().IsComposite() && i < typ.Len(); i++ {
			id, held := t.Underlying(typ.Member(i).Type)
			for depth := 0; held.Kind() == Array && depth < MaxDepth; depth++ {
				id, held = t.Underlying(held.Element())
			}
			embedded[id] = true
		}
	}
	return embedded
}

// findEqual chooses among the kernel's types that have the name of a distilled one. The reason is empty if exactly one fits.
func findEqual(distilled Type, isEmbedded bool, kernel *Table, namesakes []ID) (equal ID, reason string) {
	if !staysInBase(distilled) {
		return 0, "a distilled base may hold only named integers, floats, enums, structs, unions and declarations"
	}
	composites := 0
	for _, id := range namesakes {
		if kernel.Type(id).Kind().IsComposite() {
			composites++
		}
	}
	needsSize := distilled.Kind() != Forward && (!distilled.Kind().IsComposite() || isEmbedded || composites > 1)
	reason = "the kernel has no such type"
	for _, id := range namesakes {
		typ := kernel.Type(id)
		switch {
		case !isSameKind(distilled, typ):
		case needsSize && typ.Size() != distilled.Size():
			reason = fmt.Sprintf("it has %d bytes in the module's base, and %d in the kernel", distilled.Size(), typ.Size())
		case equal != 0:
			return 0, fmt.Sprintf("it could be the kernel's type [%d] or [%d]", equal, id)
		default:
			equal = id
		}
	}
	if equal != 0 {
		return equal, ""
	}
	return 0, reason
}

func isSameKind(distilled, other Type) bool {
	switch distilled.Kind() {
	case Forward, Enum:
		return TagKind(distilled) == TagKind(other)
	case Int:
		return other.Kind() == Int && distilled[3]>>24 == other[3]>>24
	}
	return distilled.Kind() == other.Kind()
}
