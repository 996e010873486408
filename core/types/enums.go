package types

import (
	"cmp"
	"strconv"

	"github.com/elfwright/elfwright/core/dwarf"
)

// Enumerator is a constant of an enum whose variants carry no data.
type Enumerator struct {
	Name string `json:"name"`
	// Value is in decimal.
	Value string `json:"value"`
}

func isPlainEnum(d dwarf.DIE) bool { return d.Valid() && d.Tag == dwarf.TagEnumerationType }

// hasLayout reports whether a type is of a kind that the catalog lists.
func hasLayout(d dwarf.DIE) bool { return isPlainEnum(d) || d.Valid() && IsRecord(d.Tag) }

// enumerators hashes an enum's size and constants.
func (h *hasher) enumerators(d dwarf.DIE) uint64 {
	size, _ := d.Constant(dwarf.AttrByteSize)
	hash := mix(size, uint64(d.Tag))
	for child := range d.Children() {
		value, _ := child.Constant(dwarf.AttrConstValue)
		hash = mix(mix(hash, h.text(child.Name())), value)
	}
	return hash
}

// describeEnum fills in what a plain enum has of a layout.
func (b *Builder) describeEnum(l *Layout, d dwarf.DIE) {
	s := b.shapeOf(d)
	l.Size, l.Align, l.CacheLines = s.size, s.align, alignUp(s.size, b.cacheLine)/b.cacheLine
	encoding := cmp.Or(encodingOf(d), encodingOf(typeOf(d)))
	hasSign := encoding == encodingSigned || encoding == encodingSignedChar
	for child := range d.Children() {
		if v, ok := child.Find(dwarf.AttrConstValue); ok && child.Tag == dwarf.TagEnumerator {
			b.catalog.env.Meter.Spend(stepCost)
			l.Enumerators = append(l.Enumerators, Enumerator{child.Name(), enumeratorValue(child, v, hasSign)})
		}
	}
	l.Members = len(l.Enumerators)
}

// enumeratorValue takes a form of fixed size as unsigned, since compilers write a negative value as DW_FORM_sdata.
func enumeratorValue(d dwarf.DIE, v dwarf.Value, hasSign bool) string {
	if block := d.Unit.Bytes(v); len(block) == 16 {
		return wideNumber(block, d.Unit.Order, hasSign)
	} else if v.Form == dwarf.FormSdata || v.Form == dwarf.FormImplicitConst {
		return strconv.FormatInt(v.Signed(), 10)
	}
	return strconv.FormatUint(v.Raw, 10)
}
