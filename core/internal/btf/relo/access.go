// Package relo resolves CO-RE relocations against a kernel's types, with the results that libbpf gives.
//
// A BPF program is compiled against one description of the kernel, and names what it uses: this field of that struct. The loader
// finds the same names in the running kernel, and patches the instruction. Where it finds none, it poisons the instruction: the
// program still loads if the verifier can prove that the instruction never runs.
package relo

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/elfwright/elfwright/core/btf"
)

// Kind is what a relocation asks for: enum bpf_core_relo_kind.
type Kind uint32

// The kinds.
const (
	FieldOffset Kind = iota
	FieldSize
	FieldExists
	FieldSigned
	FieldLeftShift
	FieldRightShift
	LocalTypeID
	TargetTypeID
	TypeExists
	TypeSize
	EnumeratorExists
	EnumeratorValue
	TypeMatches
	kindCount
)

// String is the name that libbpf and llvm-objdump print.
func (k Kind) String() string {
	if k >= kindCount {
		return "unknown"
	}
	return [...]string{
		"byte_off", "byte_sz", "field_exists", "signed", "lshift_u64", "rshift_u64", "local_type_id", "target_type_id",
		"type_exists", "type_size", "enumval_exists", "enumval_value", "type_matches",
	}[k]
}

func (k Kind) isOfField() bool { return k <= FieldRightShift }

func (k Kind) isOfEnumerator() bool { return k == EnumeratorExists || k == EnumeratorValue }

// isTest reports whether the kind asks if something exists.
func (k Kind) isTest() bool {
	return k == FieldExists || k == TypeExists || k == EnumeratorExists || k == TypeMatches
}

// maxSteps is libbpf's limit on the numbers in an access string.
const maxSteps = 64

// Access is a type, or the way from it to a field or an enumerator.
type Access struct {
	Kind  Kind
	table *btf.Table
	root  btf.ID
	// steps leaves out unnamed members, which another kernel may arrange differently. For a field, the first indexes the pointer.
	steps []step
	// bit is the field's offset.
	bit uint64
}

type step struct {
	// owner is the struct, union or enum in which name is item number index. Without a name, it is the type of an element.
	owner btf.ID
	index int
	name  string
}

// Parse reads a relocation against the types that the program was compiled with.
func Parse(t *btf.Table, r btf.Relocation) (*Access, error) {
	a, text := &Access{Kind: Kind(r.Kind), table: t, root: r.Type}, t.String(r.Access)
	if a.Kind >= kindCount {
		return nil, fmt.Errorf("its kind is %d, and the kinds are 0 to %d", r.Kind, kindCount-1)
	} else if r.Type >= t.End() {
		return nil, fmt.Errorf("it names type %d, and the last is %d", r.Type, t.End()-1)
	}
	var indexes []int
	for part := range strings.SplitSeq(text, ":") {
		index, err := strconv.ParseUint(part, 10, 31)
		if indexes = append(indexes, int(index)); err != nil || len(indexes) > maxSteps {
			return nil, fmt.Errorf("its access string, %.80q, is not 1 to %d numbers joined by colons", text, maxSteps)
		}
	}
	if err := a.follow(indexes); err != nil {
		return nil, fmt.Errorf("its access string, %q, does not fit %s: %w", text, t.Label(r.Type), err)
	}
	return a, nil
}

func (a *Access) follow(indexes []int) error {
	t := a.table
	id, typ := t.Underlying(a.root)
	switch {
	case a.Kind.isOfEnumerator() && (!typ.Kind().IsEnum() || len(indexes) > 1 || indexes[0] >= typ.Len()):
		return errors.New("there is no such enumerator")
	case a.Kind.isOfEnumerator():
		a.steps = []step{{id, indexes[0], t.String(typ.ItemName(indexes[0]))}}
		return nil
	case !a.Kind.isOfField() && (len(indexes) > 1 || indexes[0] != 0):
		return errors.New(`for a whole type it must be "0"`)
	case !a.Kind.isOfField():
		return nil
	}
	a.addElement(id, indexes[0])
	for _, index := range indexes[1:] {
		switch id, typ = t.Underlying(id); {
		case typ.Kind().IsComposite() && index < typ.Len():
			m := typ.Member(index)
			if a.bit += uint64(m.Bit); m.Name != 0 {
				a.steps = append(a.steps, step{id, index, t.String(m.Name)})
			}
			id = m.Type
		case typ.Kind() == btf.Array && a.allows(typ, index):
			id, _ = t.Underlying(typ.Element())
			a.addElement(id, index)
		default:
			return fmt.Errorf("%s has no member or element %d", t.Label(id), index)
		}
	}
	return nil
}

func (a *Access) addElement(element btf.ID, index int) {
	size, _ := a.table.SizeOf(element)
	a.steps, a.bit = append(a.steps, step{owner: element, index: index}), a.bit+8*size*uint64(index)
}

// allows reports whether an index may be used on the array that the steps so far lead to. One that ends a struct may be flexible.
func (a *Access) allows(array btf.Type, index int) bool {
	last := a.steps[len(a.steps)-1]
	isFlexible := array.Count() == 0 && last.name != "" && last.index == a.table.Type(last.owner).Len()-1
	return isFlexible || uint64(index) < uint64(array.Count())
}

// String spells the access, as in "struct task_struct.se.cpus[2]" or "enum pid_type::PIDTYPE_SID".
func (a *Access) String() string {
	text := describe(a.table, a.root)
	for i, s := range a.steps {
		switch {
		case a.Kind.isOfEnumerator():
			text += "::" + s.name
		case s.name != "":
			text += "." + s.name
		case i > 0 || s.index > 0:
			text += "[" + strconv.Itoa(s.index) + "]"
		}
	}
	return text
}

// Local returns the value that the compiler put in the instruction.
func (a *Access) Local() uint64 {
	v, _ := a.evaluate()
	return v.number
}

// value is what an access yields in the table that it was found in.
type value struct {
	number uint64
	// For the offset of a whole field, size is that of the field or of its elements, and typ is the field's type.
	size uint64
	typ  btf.Type
	// isExact is false where a compiler may have chosen another value: for a bit-field, and for the ID of a type.
	isExact bool
}

func (a *Access) evaluate() (value, error) {
	switch {
	case a.Kind.isTest():
		return value{number: 1, isExact: true}, nil
	case a.Kind == LocalTypeID || a.Kind == TargetTypeID:
		return value{number: uint64(a.root)}, nil
	case a.Kind == TypeSize:
		size, err := a.sizeOf(a.root)
		return value{number: size, isExact: true}, err
	case a.Kind == EnumeratorValue:
		enum := a.table.Type(a.steps[0].owner)
		number := enum.Value(a.steps[0].index)
		if enum.Kind() == btf.Enum { // libbpf extends the sign even of an unsigned one
			number = uint64(int32(number))
		}
		return value{number: number, isExact: true}, nil
	}
	return a.evaluateField()
}

func (a *Access) sizeOf(id btf.ID) (uint64, error) {
	if size, ok := a.table.SizeOf(id); ok {
		return size, nil
	}
	return 0, fmt.Errorf("%s has no size", describe(a.table, id))
}

func (a *Access) evaluateField() (value, error) {
	t, last := a.table, a.steps[len(a.steps)-1]
	m := btf.Member{Type: last.owner}
	if last.name != "" {
		m = t.Type(last.owner).Member(last.index)
	} else if a.Kind != FieldOffset && a.Kind != FieldSize {
		return value{}, fmt.Errorf("%v does not apply to an array element", a.Kind)
	}
	_, typ := t.Underlying(m.Type)
	size, err := a.sizeOf(m.Type)
	if err != nil {
		return value{}, err
	}
	offset, width := a.bit/8, 8*size
	if m.Width != 0 {
		// A bit-field is read with the smallest aligned load that covers it.
		size, width = max(size, 1), uint64(m.Width)
		for offset = a.bit / 8 / size * size; a.bit+width > 8*(offset+size); offset = a.bit / 8 / size * size {
			if size *= 2; size > 8 {
				return value{}, errors.New("the bit-field cannot be read with one load of 8 bytes")
			}
		}
	}
	v := value{isExact: m.Width == 0 || a.Kind == FieldSigned || a.Kind == FieldRightShift}
	switch a.Kind {
	case FieldOffset:
		if v.number = offset; m.Width == 0 {
			v.size, v.typ = elementSize(t, m.Type), typ
		}
	case FieldSize:
		v.number = size
	case FieldSigned:
		if typ.IsSigned() {
			v.number = 1
		}
	case FieldLeftShift:
		if v.number = 64 - (a.bit + width - 8*offset); t.IsBigEndian() {
			v.number = 8*(8-size) + a.bit - 8*offset
		}
	case FieldRightShift:
		v.number = 64 - width
	}
	return v, nil
}

func elementSize(t *btf.Table, id btf.ID) uint64 {
	id, typ := t.Underlying(id)
	for depth := 0; typ.Kind() == btf.Array && depth < btf.MaxDepth; depth++ {
		id, typ = t.Underlying(typ.Element())
	}
	size, _ := t.SizeOf(id)
	return size
}
