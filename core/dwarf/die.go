package dwarf

import (
	"fmt"
	"iter"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
)

// DIE is a debugging information entry. It is a small comparable value, and
// its attributes are decoded when they are asked for. The zero DIE is no entry.
type DIE struct {
	Unit   *Unit
	Offset DIEOffset
	*Abbrev
}

// Valid reports whether d is an entry.
func (d DIE) Valid() bool { return d.Abbrev != nil }

// Where names the entry's place for a reader, as in ".debug_info+0x2d".
func (d DIE) Where() string { return d.Unit.Where(d.Offset) }

// DIEAt returns the entry at an offset. Only a walk can tell whether an entry really starts there.
func (u *Unit) DIEAt(offset DIEOffset) (DIE, error) {
	if offset < u.First || offset >= u.End {
		return DIE{}, u.errorf(int(offset), "the offset is outside the unit's entries, %#x to %#x", u.First, u.End)
	}
	code, end := uleb(u.data, int(offset))
	if end != int(offset)+1 {
		u.scanned(offset, end)
	}
	a := u.Abbrevs().Lookup(code)
	if a == nil {
		return DIE{}, u.badCode(int(offset), code)
	}
	return DIE{u, offset, a}, nil
}

// scanned charges the meter for the bytes from an entry's start to a position. A long name or a padded number can make them many.
func (u *Unit) scanned(start DIEOffset, end int) {
	if end == unreadable {
		end = len(u.data)
	}
	u.File.Meter.Spend(end - int(start))
}

func (u *Unit) badCode(pos int, code uint64) error {
	t := u.Abbrevs()
	switch {
	case code == 0:
		return u.errorf(pos, "there is a null entry where a DIE should be")
	case t.Err != nil:
		return t.Err
	}
	return u.errorf(pos, "abbreviation %d is not among the %d of the table at %#x", code, len(t.List), u.AbbrevOffset)
}

func (d DIE) valuesStart() int {
	_, pos := uleb(d.Unit.data, int(d.Offset))
	return pos
}

// Values decodes every attribute into buf, which it overwrites, and returns those that are readable.
func (d DIE) Values(buf []Value) ([]Value, error) {
	buf = slices.Grow(buf[:0], len(d.Specs))
	end, count := d.Unit.readValues(d.Unit.data, d.valuesStart(), d.Specs, buf)
	if d.Unit.scanned(d.Offset, end); end == unreadable {
		return buf[:count], d.badValue(count)
	}
	return buf[:count], nil
}

func (d DIE) badValue(index int) error {
	s := d.Specs[index]
	if s.Form.Class() == 0 {
		return &cursor.Error{
			Section: d.Unit.File.SectionName(d.Unit.Section), Offset: uint64(d.Offset), Unsupported: s.Form.IsVendors(),
			Reason: fmt.Sprintf("%v has the form %v, which cannot be read", s.Attr, s.Form),
		}
	}
	return d.Unit.errorf(int(d.Offset), "%v (%v) runs past the end of the unit, %#x", s.Attr, s.Form, d.Unit.End)
}

// Find returns one attribute, if the entry has it and it is readable.
func (d DIE) Find(attr Attr) (v Value, ok bool) {
	for i := range d.Specs {
		if d.Specs[i].Attr == attr {
			u, pos := d.Unit, d.valuesStart()
			if offset := d.Specs[i].offset; offset != offsetVaries && pos != unreadable {
				pos += int(offset)
			} else {
				pos = u.skipValues(u.data, pos, d.Specs[:i])
			}
			if pos != unreadable {
				pos = u.readValue(u.data, pos, &d.Specs[i], &v)
			}
			if uint(pos-int(d.Offset)) > work.FreeCost {
				u.scanned(d.Offset, pos)
			}
			return v, pos != unreadable
		}
	}
	return v, false
}

// Constant returns an attribute of the constant class.
func (d DIE) Constant(attr Attr) (uint64, bool) {
	if v, ok := d.Find(attr); ok {
		return v.Constant()
	}
	return 0, false
}

// Flag reports whether a flag is present and set.
func (d DIE) Flag(attr Attr) bool {
	v, ok := d.Find(attr)
	return ok && v.Raw != 0
}

// Text returns a string attribute, or "" if it is absent or unreadable.
func (d DIE) Text(attr Attr) string {
	v, ok := d.Find(attr)
	if !ok {
		return ""
	}
	text, _ := d.Unit.String(v)
	return text
}

// Follow returns the entry that an attribute refers to, in whatever unit or file it is.
func (d DIE) Follow(attr Attr) (DIE, bool) {
	v, ok := d.Find(attr)
	if !ok {
		return DIE{}, false
	}
	target, err := d.Unit.Reference(v)
	return target, err == nil
}

// Origin returns the entry that d completes or stands for: its abstract origin, specification or signature.
func (d DIE) Origin() (DIE, bool) {
	for i := range d.Specs {
		if attr := d.Specs[i].Attr; attr == AttrAbstractOrigin || attr == AttrSpecification || attr == AttrSignature {
			return d.Follow(attr)
		}
	}
	return DIE{}, false
}

// maxOrigins bounds a chain of abstract origins and specifications. Real ones have up to four links.
const maxOrigins = 16

// Inherited finds an attribute in d, or else along its abstract origins,
// specifications and signatures. The value belongs to the returned entry's unit.
func (d DIE) Inherited(attr Attr) (owner DIE, v Value, ok bool) {
	for range maxOrigins {
		if v, ok = d.Find(attr); ok {
			return d, v, true
		}
		if d, ok = d.Origin(); !ok {
			break
		}
	}
	return DIE{}, Value{}, false
}

func (d DIE) inheritedText(attr Attr) string {
	owner, v, ok := d.Inherited(attr)
	if !ok {
		return ""
	}
	text, _ := owner.Unit.String(v)
	return text
}

// Name returns the entry's own or inherited name, or "".
func (d DIE) Name() string { return d.inheritedText(AttrName) }

// LinkageName returns the entry's own or inherited symbol name, or "".
func (d DIE) LinkageName() string {
	if name := d.inheritedText(AttrLinkageName); name != "" {
		return name
	}
	return d.inheritedText(AttrMIPSLinkageName)
}

// Children yields the entry's direct children, up to any damage. Use Walk to learn of damage.
func (d DIE) Children() iter.Seq[DIE] {
	return func(yield func(DIE) bool) {
		w := d.Walk()
		w.Next()
		for w.Next() && yield(w.DIE) {
			w.SkipChildren()
		}
		w.charge()
	}
}
