package relo

import (
	"fmt"

	"github.com/elfwright/elfwright/core/btf"
	"github.com/elfwright/elfwright/core/work"
)

// maxNesting is libbpf's limit on the depth of a comparison of types.
const maxNesting = 32

// matcher compares an object's types with a kernel's.
type matcher struct {
	local, target *btf.Table
	meter         *work.Meter
	steps         int
	// err is set where the loader would give up.
	err error
}

// descend reports whether a comparison may go on at a depth.
func (m *matcher) descend(depth, limit int) bool {
	m.steps++
	if m.meter.SpendStep(m.steps); depth >= limit && m.err == nil {
		m.err = fmt.Errorf("the types nest deeper than libbpf's limit, %d", limit)
	}
	return m.err == nil
}

// find returns the same access in one of the kernel's types, or else the reason why there is none.
func (m *matcher) find(a *Access, root btf.ID) (found *Access, reason string) {
	found = &Access{Kind: a.Kind, table: m.target, root: root}
	switch {
	case a.Kind.isOfField():
		reason = m.findField(a, found)
	case a.Kind.isOfEnumerator():
		reason = m.findEnumerator(a.steps[0].name, found)
	case a.Kind == TypeMatches && !m.matches(a.root, root, false, 0), a.Kind != TypeMatches && !m.isCompatible(a.root, root, 0):
		reason = "the kernel's " + describe(m.target, root) + " has another shape"
	}
	if reason != "" {
		return nil, reason
	}
	return found, ""
}

func (m *matcher) findEnumerator(name string, found *Access) (reason string) {
	id, enum := m.target.Underlying(found.root)
	for i := 0; enum.Kind().IsEnum() && i < enum.Len(); i++ {
		if other := m.target.String(enum.ItemName(i)); EssentialName(other) == EssentialName(name) {
			found.steps = []step{{id, i, other}}
			return ""
		}
	}
	return "the kernel's " + found.String() + " has no " + EssentialName(name)
}

func (m *matcher) findField(a, found *Access) (reason string) {
	id := found.root
	for i, s := range a.steps {
		var typ btf.Type
		switch id, typ = m.target.Underlying(id); {
		case i == 0:
			found.addElement(id, s.index)
		case s.name == "" && (typ.Kind() != btf.Array || !found.allows(typ, s.index)):
			return fmt.Sprintf("the kernel's %s is %s, and has no element %d", found, describe(m.target, id), s.index)
		case s.name == "":
			id, _ = m.target.Underlying(typ.Element())
			found.addElement(id, s.index)
		default:
			own := m.local.Type(s.owner).Member(s.index).Type
			if id = m.findMember(id, s.name, found, 0); id == 0 {
				return fmt.Sprintf("the kernel's %s has no member %s", found, s.name)
			} else if !m.isCompatibleField(own, id) {
				return fmt.Sprintf("%s is %s in the object and %s in the kernel", s.name, describe(m.local, own), describe(m.target, id))
			}
		}
	}
	return ""
}

// findMember also looks inside unnamed members. It adds the step to found, and returns the member's type, or 0.
func (m *matcher) findMember(id btf.ID, name string, found *Access, depth int) btf.ID {
	id, typ := m.target.Underlying(id)
	for i := 0; typ.Kind().IsComposite() && i < typ.Len() && m.descend(depth, maxSteps); i++ {
		member := typ.Member(i)
		if member.Name == 0 {
			member.Type = m.findMember(member.Type, name, found, depth+1)
		} else if m.target.String(member.Name) == name {
			found.steps = append(found.steps, step{id, i, name})
		} else {
			continue
		}
		if member.Type != 0 {
			found.bit += uint64(member.Bit)
			return member.Type
		}
	}
	return 0
}

func hasBitOffset(t btf.Type) bool {
	_, offset, _ := t.Int()
	return offset != 0
}

// isCompatibleField ignores sizes and signs, what a pointer points to, and the members of a struct.
func (m *matcher) isCompatibleField(localID, targetID btf.ID) bool {
	for depth := 0; m.descend(depth, btf.MaxDepth); depth++ {
		_, local := m.local.Underlying(localID)
		_, target := m.target.Underlying(targetID)
		switch kind := local.Kind(); {
		case kind.IsComposite():
			return target.Kind().IsComposite()
		case !isSameKind(local, target):
			return false
		case kind == btf.Array:
			localID, targetID = local.Element(), target.Element()
		case kind == btf.Int:
			return !hasBitOffset(local) && !hasBitOffset(target)
		case kind.IsEnum() || kind == btf.Forward:
			return local.NameOffset() == 0 || target.NameOffset() == 0 || m.isSameName(local.NameOffset(), target.NameOffset())
		default:
			return kind == btf.Pointer || kind == btf.Float
		}
	}
	return false
}

func (m *matcher) isSameName(local, target uint32) bool {
	return EssentialName(m.local.String(local)) == EssentialName(m.target.String(target))
}

// IsCompatible is the loose comparison by which libbpf accepts a kfunc's prototype or a kernel variable's type.
func IsCompatible(local, target Found, meter *work.Meter) bool {
	m := matcher{local: local.Table, target: target.Table, meter: meter}
	return m.isCompatible(local.ID, target.ID, 0)
}

// isCompatible compares kinds alone, through pointers, arrays and prototypes.
func (m *matcher) isCompatible(localID, targetID btf.ID, depth int) bool {
	_, local := m.local.Underlying(localID)
	_, target := m.target.Underlying(targetID)
	switch kind := local.Kind(); {
	case !m.descend(depth, maxNesting) || !isSameKind(local, target):
		return false
	case kind == btf.Int:
		return !hasBitOffset(local) && !hasBitOffset(target)
	case kind == btf.Pointer:
		return m.isCompatible(local.Target(), target.Target(), depth+1)
	case kind == btf.Array:
		return m.isCompatible(local.Element(), target.Element(), depth+1)
	case kind == btf.FuncProto:
		return prototypesAgree(local, target, func(a, b btf.ID) bool { return m.isCompatible(a, b, depth+1) })
	}
	return local.Kind() == btf.Void || btf.TagKind(local) != btf.Void
}

func prototypesAgree(local, target btf.Type, agree func(local, target btf.ID) bool) bool {
	if local.Len() != target.Len() {
		return false
	}
	for i := range local.Len() {
		if !agree(local.Parameter(i), target.Parameter(i)) {
			return false
		}
	}
	return agree(local.Target(), target.Target())
}

// matches is the strict comparison of bpf_core_type_matches. The kernel's type may have further members and enumerators.
func (m *matcher) matches(localID, targetID btf.ID, isBehindPointer bool, depth int) bool {
	_, local := m.local.Underlying(localID)
	_, target := m.target.Underlying(targetID)
	inner := func(a, b btf.ID) bool { return m.matches(a, b, isBehindPointer, depth+1) }
	switch kind := local.Kind(); {
	case !m.descend(depth, maxNesting) || !m.isSameName(local.NameOffset(), target.NameOffset()):
		return false
	case isBehindPointer && (kind.IsComposite() || kind == btf.Forward):
		return btf.TagKind(local) == btf.TagKind(target)
	case !isSameKind(local, target):
		return false
	case kind == btf.Forward:
		return local.Flag() == target.Flag()
	case kind == btf.Int:
		return local.Size() == target.Size() && local.IsSigned() == target.IsSigned()
	case kind == btf.Pointer:
		return m.matches(local.Target(), target.Target(), true, depth+1)
	case kind == btf.Array:
		return local.Count() == target.Count() && inner(local.Element(), target.Element())
	case kind == btf.FuncProto:
		return prototypesAgree(local, target, inner)
	case kind.IsEnum():
		return local.Size() == target.Size() && m.hasEachItem(local, target, func(int, int) bool { return true })
	case kind.IsComposite():
		return m.hasEachItem(local, target, func(i, j int) bool { return inner(local.Member(i).Type, target.Member(j).Type) })
	}
	return local.Kind() == btf.Void
}

// hasEachItem reports whether each member or enumerator of the object's type has one of its name in the kernel's that fits.
func (m *matcher) hasEachItem(local, target btf.Type, fits func(i, j int) bool) bool {
	isFound := local.Len() <= target.Len()
	for i := 0; isFound && i < local.Len(); i++ {
		isFound = false
		for j := 0; !isFound && j < target.Len() && m.descend(0, 1); j++ {
			isFound = m.isSameName(local.ItemName(i), target.ItemName(j)) && fits(i, j)
		}
	}
	return isFound
}
