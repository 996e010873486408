package btf

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// The rules of this file and of validate_references.go are those of kernel/bpf/btf.c in Linux.

// Aspect groups the rules.
type Aspect uint8

// The aspects.
const (
	// OfHeader is the header, the extents of the parts, and the strings.
	OfHeader Aspect = iota
	// OfRecord is the fields of one record.
	OfRecord
	OfName
	// OfReference is what a type may refer to, and loops.
	OfReference
	// OfMember is where a member lies.
	OfMember
	// OfSection is where the variables of a data section lie.
	OfSection
)

// Fault is one reason for which the kernel refuses a table. Type is 0 for the table as a whole.
type Fault struct {
	Aspect Aspect
	Type   ID
	Reason string
}

// The kernel's limits.
const (
	maxTypeID     = 1<<20 - 1
	maxNameOffset = 1<<24 - 1
	maxNameLength = 512
	maxIntBits    = 128
	// maxChain bounds the modifiers in a row.
	maxChain = 32
)

type validator struct {
	*Table
	// isObject allows what a loader fills in before the kernel sees the table: externs, and the layout of data sections.
	isObject bool
	report   func(Fault)
	id       ID
}

func (v *validator) failf(aspect Aspect, format string, args ...any) {
	v.report(Fault{aspect, v.id, fmt.Sprintf(format, args...)})
}

// Validate reports every fault of a table's own types. data is what it was parsed from. isObject is for a compiler's output,
// which libbpf completes before it loads it.
func (t *Table) Validate(data []byte, isObject bool, report func(Fault)) {
	v := &validator{Table: t, isObject: isObject, report: report}
	v.checkHeader(data)
	for id, typ := range t.Own() {
		v.id = id
		v.checkRecord(typ)
		v.checkNames(typ)
		// After damage, a reference to a type that could not be read is no further fault.
		if t.Damage == nil && typ.Kind() < KindCount {
			v.checkReferences(typ)
		}
	}
	v.checkLoops()
}

func (v *validator) checkHeader(data []byte) {
	h := &v.Header
	if v.Damage != nil {
		v.failf(OfHeader, "%v", v.Damage)
	}
	if h.Version != version || h.Flags != 0 {
		v.failf(OfHeader, "the version is %d and the flags are %#x; they must be %d and 0", h.Version, h.Flags, version)
	}
	if h.Size > layoutHeaderSize && slices.Max(data[layoutHeaderSize:h.Size]) != 0 {
		v.failf(OfHeader, "the header has %d bytes, and those after the first %d must be 0", h.Size, layoutHeaderSize)
	}
	isPacked := h.Types.Offset == 0 && uint64(h.Strings.Offset) == h.Types.end()+uint64(h.Layout.Size)
	if !isPacked || h.Layout.Size != 0 && uint64(h.Layout.Offset) != h.Types.end() {
		v.failf(OfHeader, "the types take the bytes %d to %d, and the strings start at %d; the parts must follow each other without a gap",
			h.Types.Offset, h.Types.end(), h.Strings.Offset)
	}
	if h.TableSize() < uint64(len(data)) && !v.isObject {
		v.failf(OfHeader, "%d bytes follow the strings, which must come last", uint64(len(data))-h.TableSize())
	}
	if last := len(v.strings) - 1; last >= 0 && v.strings[last] != 0 && v.Damage == nil {
		v.failf(OfHeader, "the last string does not end with a null byte")
	}
	if v.Base == nil && h.Types.Size == 0 && !v.isObject {
		v.failf(OfHeader, "the table has no types")
	}
	if v.End()-1 > maxTypeID || v.stringsEnd() > maxNameOffset+1 {
		v.failf(OfHeader, "there are %d types and %d bytes of strings; the limits are %d and %d",
			v.End()-1, v.stringsEnd(), maxTypeID, maxNameOffset+1)
	}
}

func (v *validator) checkRecord(t Type) {
	kind := t.Kind()
	if kind >= KindCount {
		v.failf(OfRecord, "the kind is %d, and the kinds are 1 to %d", kind, KindCount-1)
		return
	}
	if t.vlen() != 0 && shapes[kind].item == 0 && kind != Func {
		v.failf(OfRecord, "its vlen is %d, and must be 0", t.vlen())
	}
	if t.Flag() && TagKind(t) == Void && kind != DeclTag && kind != TypeTag {
		v.failf(OfRecord, "it has the kind flag, which means nothing for its kind")
	}
	switch kind {
	case Int:
		v.checkInt(t)
	case Enum, Enum64:
		if t.Size() > 8 || bits.OnesCount32(t.Size()) != 1 {
			v.failf(OfRecord, "its size is %d, and must be 1, 2, 4 or 8", t.Size())
		}
	case Float:
		if !slices.Contains([]uint32{2, 4, 8, 12, 16}, t.Size()) {
			v.failf(OfRecord, "its size is %d, and must be 2, 4, 8, 12 or 16", t.Size())
		}
	case Array, Forward:
		if t.Size() != 0 {
			v.failf(OfRecord, "its size or type field is %d, and must be 0", t.Size())
		}
	case Func, Var:
		if t.Linkage() > Extern || t.Linkage() == Extern && !v.isObject {
			v.failf(OfRecord, "its linkage is %d, and must be 0 (static) or 1 (global)", uint32(t.Linkage()))
		}
	}
}

func (v *validator) checkInt(t Type) {
	const usedBits = 0x0fffffff
	encoding, offset, width := t.Int()
	switch {
	case t[3]&^usedBits != 0:
		v.failf(OfRecord, "its word of details, %#x, has bits outside %#x", t[3], usedBits)
	case offset+width > maxIntBits || uint64(offset+width) > 8*uint64(t.Size()):
		v.failf(OfRecord, "its %d bits at offset %d do not fit in %d bytes, or in %d bits", width, offset, t.Size(), maxIntBits)
	case bits.OnesCount8(uint8(encoding)) > 1 || encoding > Bool:
		v.failf(OfRecord, "its encoding is %#x, and may be only one of signed (1), char (2) and bool (4)", uint8(encoding))
	}
}

// IsIdentifier reports whether the kernel accepts a name for a type, a member, a function or a variable.
func IsIdentifier(name string) bool {
	for i, c := range []byte(name) {
		if isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'; !isLetter && c != '_' && c != '.' && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && len(name) <= maxNameLength
}

func (v *validator) checkNames(t Type) {
	kind, name := t.Kind(), v.String(t.NameOffset())
	switch {
	case !v.HasString(t.NameOffset()):
		v.failf(OfName, "its name is at offset %d, and the strings end at %d", t.NameOffset(), v.stringsEnd())
	case kind == Int || kind == Float || kind >= KindCount:
	case kind == DeclTag || kind == TypeTag:
		if name == "" {
			v.failf(OfName, "a tag must have a text")
		}
	case kind == DataSection:
		if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			v.failf(OfName, "a section's name must have from 1 to %d printable characters", maxNameLength)
		}
	case kind == Typedef || kind == Forward || kind == Func || kind == Var:
		v.checkIdentifier("its name", t.NameOffset(), true)
	case TagKind(t) != Void:
		v.checkIdentifier("its name", t.NameOffset(), false)
	case t.NameOffset() != 0:
		v.failf(OfName, "a type of this kind must have no name")
	}
	for i := 0; i < t.Len() && kind != DataSection; i++ {
		v.checkIdentifier("the name of an item", t.ItemName(i), kind.IsEnum())
	}
}

func (v *validator) checkIdentifier(what string, offset uint32, isRequired bool) {
	switch name := v.String(offset); {
	case offset == 0 && isRequired:
		v.failf(OfName, "%s is missing", what)
	case !v.HasString(offset):
		v.failf(OfName, "%s is at offset %d, and the strings end at %d", what, offset, v.stringsEnd())
	case offset != 0 && !IsIdentifier(name):
		v.failf(OfName, "%s, %.80q, is not a C identifier of at most %d characters", what, name, maxNameLength)
	}
}
