package dwarf

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

type namedCode struct {
	code uint16
	name string
}

// nameTable costs nothing at start-up, unlike a map.
type nameTable struct {
	// standard is indexed by code, and vendor sorted by it.
	standard []string
	vendor   []namedCode
}

func (t *nameTable) lookup(code uint64) (string, bool) {
	if code < uint64(len(t.standard)) {
		return t.standard[code], t.standard[code] != ""
	}
	i, ok := slices.BinarySearchFunc(t.vendor, code, func(n namedCode, code uint64) int { return cmp.Compare(uint64(n.code), code) })
	if !ok {
		return "", false
	}
	return t.vendor[i].name, true
}

func (t *nameTable) name(prefix string, code uint16) string {
	if name, ok := t.lookup(uint64(code)); ok {
		return name
	}
	return fmt.Sprintf("%s%#x", prefix, code)
}

func (t Tag) String() string  { return tagNames.name("DW_TAG_", uint16(t)) }
func (a Attr) String() string { return attrNames.name("DW_AT_", uint16(a)) }
func (f Form) String() string { return formNames.name("DW_FORM_", uint16(f)) }

// IsVendors reports whether a tag is in the range in which each vendor has meanings of its own.
func (t Tag) IsVendors() bool { return t >= 0x4080 }

// IsVendors reports whether an attribute is in the range in which each vendor has meanings of its own.
func (a Attr) IsVendors() bool { return a >= 0x2000 }

// IsVendors reports whether a form is in the range that GNU and LLVM use for theirs. The standard sets none aside.
func (f Form) IsVendors() bool { return f >= 0x1f00 && f <= 0x20ff }

// IsReserved reports whether a tag is neither standard nor a vendor's.
func (t Tag) IsReserved() bool {
	_, known := tagNames.lookup(uint64(t))
	return !known && !t.IsVendors()
}

// AttrName spells one of the unit's attributes. TI's compilers use the numbers that others know as MIPS's.
func (u *Unit) AttrName(a Attr) string {
	if a.IsVendors() && strings.HasPrefix(u.Info().Producer, "TI ") {
		return fmt.Sprintf("DW_AT_%#x", uint16(a))
	}
	return a.String()
}

// ParseTag finds a tag by its name, in any case and with or without "DW_TAG_".
func ParseTag(name string) (Tag, bool) {
	name = strings.TrimSpace(name)
	for code := range uint64(math.MaxUint16) {
		if known, ok := tagNames.lookup(code); ok && (strings.EqualFold(known, name) || strings.EqualFold(known[len("DW_TAG_"):], name)) {
			return Tag(code), true
		}
	}
	return 0, false
}

// ValueName returns the name of a constant, if the attribute is an enumeration that has it.
func (a Attr) ValueName(value uint64) (string, bool) {
	var names *nameTable
	switch a {
	case AttrLanguage:
		names = &languageNames
	case AttrLanguageName:
		names = &sourceLanguageNames
	case AttrEncoding:
		names = &encodingNames
	case AttrAccessibility:
		names = &accessNames
	case AttrVisibility:
		names = &visibilityNames
	case AttrVirtuality:
		names = &virtualityNames
	case AttrInline:
		names = &inlineNames
	case AttrCallingConvention:
		names = &conventionNames
	case AttrIdentifierCase:
		names = &caseNames
	case AttrOrdering:
		names = &orderingNames
	case AttrEndianity:
		names = &endianityNames
	case AttrDefaulted:
		names = &defaultedNames
	default:
		return "", false
	}
	return names.lookup(value)
}
