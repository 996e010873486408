package dwarf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type namedCode struct {
	code uint16
	name string
}

// nameTable is sorted by code. Unlike a map it costs nothing at start-up.
type nameTable []namedCode

func (t nameTable) lookup(code uint64) (string, bool) {
	// Standard codes have few gaps, so each is at or shortly before its own index.
	if code < 0x100 {
		for i := min(int(code), len(t)-1); i >= 0 && uint64(t[i].code) >= code; i-- {
			if uint64(t[i].code) == code {
				return t[i].name, true
			}
		}
		return "", false
	}
	i, ok := slices.BinarySearchFunc(t, code, func(n namedCode, code uint64) int { return cmp.Compare(uint64(n.code), code) })
	if !ok {
		return "", false
	}
	return t[i].name, true
}

func (t nameTable) name(prefix string, code uint16) string {
	if name, ok := t.lookup(uint64(code)); ok {
		return name
	}
	return fmt.Sprintf("%s%#x", prefix, code)
}

func (t Tag) String() string  { return tagNames.name("DW_TAG_", uint16(t)) }
func (a Attr) String() string { return attrNames.name("DW_AT_", uint16(a)) }
func (f Form) String() string { return formNames.name("DW_FORM_", uint16(f)) }

// ParseTag finds a tag by its name, in any case and with or without "DW_TAG_".
func ParseTag(name string) (Tag, bool) {
	name = strings.TrimSpace(name)
	for _, n := range tagNames {
		if strings.EqualFold(n.name, name) || strings.EqualFold(n.name, "DW_TAG_"+name) {
			return Tag(n.code), true
		}
	}
	return 0, false
}

// ValueName returns the name of a constant, if the attribute is an enumeration that has it.
func (a Attr) ValueName(value uint64) (string, bool) {
	var names nameTable
	switch a {
	case AttrLanguage:
		names = languageNames
	case AttrEncoding:
		names = encodingNames
	case AttrAccessibility:
		names = accessNames
	case AttrVisibility:
		names = visibilityNames
	case AttrVirtuality:
		names = virtualityNames
	case AttrInline:
		names = inlineNames
	case AttrCallingConvention:
		names = conventionNames
	case AttrIdentifierCase:
		names = caseNames
	case AttrOrdering:
		names = orderingNames
	case AttrEndianity:
		names = endianityNames
	case AttrDefaulted:
		names = defaultedNames
	default:
		return "", false
	}
	return names.lookup(value)
}
