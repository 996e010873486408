package dwarf

import (
	"math"
	"unsafe"

	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
)

// maxAttributes bounds one abbreviation. Some forms take no bytes, so without
// it a one-byte DIE could cost any amount of time. Compilers stay under 30.
const maxAttributes = 255

// Spec is one attribute of an abbreviation.
type Spec struct {
	Attr Attr
	Form Form
	// size is that of a number of up to eight bytes, or sizeVaries.
	size uint8
	// short is shortNumber, shortBlock or 0.
	short uint8
	// offset is the value's distance from the entry's first, or offsetVaries.
	offset uint8
	// constant is the value of a form that takes no bytes.
	constant uint64
}

const offsetVaries = 0xff

// Abbrev is the shape that many DIEs share.
type Abbrev struct {
	Code  uint64
	Specs []Spec
	// Index is the position in AbbrevTable.List.
	Index int32
	// fixedSize is the size of all the values, or -1: most DIEs are skipped with one addition.
	fixedSize   int16
	Tag         Tag
	HasChildren bool
	HasSibling  bool
}

// AbbrevTable holds the abbreviations of one or more units.
type AbbrevTable struct {
	List []Abbrev
	// Err is the damage that ended the table early.
	Err error
	// Terminated is false if the table runs to the end of the section without a null code.
	Terminated bool
	// byCode is needed only where codes do not count up from 1.
	byCode map[uint64]*Abbrev
}

// Lookup returns the first abbreviation that has a code, or nil.
func (t *AbbrevTable) Lookup(code uint64) *Abbrev {
	if code-1 < uint64(len(t.List)) && t.List[code-1].Code == code {
		return &t.List[code-1]
	}
	return t.byCode[code]
}

type abbrevKey struct {
	offset AbbrevOffset
	Encoding
}

// abbrevsInSection is AbbrevOffset, counted from the start of the section even in a package.
func (u *Unit) abbrevsInSection() AbbrevOffset {
	if u.row != nil {
		return u.AbbrevOffset + AbbrevOffset(u.row.Parts[Abbrevs].Offset)
	}
	return u.AbbrevOffset
}

func (u *Unit) sharedAbbrevs() *AbbrevTable {
	table, _ := u.File.abbrevs.LoadOrStore(abbrevKey{u.abbrevsInSection(), u.Encoding}, work.Once(u.readAbbrevs))
	return table.(func() *AbbrevTable)()
}

// readAbbrevs follows DWARF 5, section 7.5.3. It counts first, so that a table is two allocations.
func (u *Unit) readAbbrevs() *AbbrevTable {
	c := u.cursorAt(Abbrevs, uint64(u.AbbrevOffset))
	abbrevCount, specCount, end := countAbbrevs(c)
	u.File.decoded(int(end - c.Pos()))
	u.File.Budget.Need("DWARF abbreviations",
		uint64(abbrevCount)*uint64(unsafe.Sizeof(Abbrev{}))+uint64(specCount)*uint64(unsafe.Sizeof(Spec{})))
	t := &AbbrevTable{List: make([]Abbrev, 0, abbrevCount)}
	specs := make([]Spec, 0, specCount)
	for c.Left() > 0 {
		a := Abbrev{Code: c.ULEB(), Index: int32(len(t.List))}
		if t.Terminated = a.Code == 0; t.Terminated {
			break
		}
		specs = a.read(&c, u.Encoding, specs[len(specs):])
		if c.Err() == nil {
			t.List = append(t.List, a)
		}
	}
	t.Err = c.Err()
	for i := len(t.List) - 1; i >= 0; i-- {
		if a := &t.List[i]; a.Code != uint64(i+1) {
			if t.byCode == nil {
				t.byCode = map[uint64]*Abbrev{}
			}
			t.byCode[a.Code] = a
		}
	}
	return t
}

func countAbbrevs(c cursor.Cursor) (abbrevs, specs int, end uint64) {
	for ; c.ULEB() != 0; abbrevs++ {
		c.ULEB()
		c.U8()
		for attr, form := c.ULEB(), c.ULEB(); attr|form != 0; attr, form = c.ULEB(), c.ULEB() {
			if specs++; form == uint64(FormImplicitConst) {
				c.ULEB()
			}
		}
	}
	return abbrevs, specs, c.Pos()
}

// read decodes what follows the code, and appends the attributes to the empty specs.
func (a *Abbrev) read(c *cursor.Cursor, e Encoding, specs []Spec) []Spec {
	tag, children := c.ULEB(), c.U8()
	if tag == 0 || tag > math.MaxUint16 {
		c.Failf("abbreviation %d has the tag %#x, not 1 to 0xffff", a.Code, tag)
	} else if children > 1 {
		c.Failf("abbreviation %d has the children flag %d, not 0 or 1", a.Code, children)
	}
	a.Tag, a.HasChildren = Tag(tag), children == 1
	return a.readSpecs(c, e, specs)
}

func (a *Abbrev) readSpecs(c *cursor.Cursor, e Encoding, specs []Spec) []Spec {
	for attr, form := c.ULEB(), c.ULEB(); attr|form != 0; attr, form = c.ULEB(), c.ULEB() {
		if attr == 0 || form == 0 || attr|form > math.MaxUint16 {
			c.Failf("abbreviation %d has attribute %#x with form %#x; each must be 1 to 0xffff", a.Code, attr, form)
		} else if len(specs) == maxAttributes {
			c.Failf("abbreviation %d has more attributes than the limit, %d", a.Code, maxAttributes)
		}
		s := newSpec(Attr(attr), Form(form), e)
		if s.Form == FormImplicitConst {
			s.constant = uint64(c.SLEB())
		}
		s.offset = uint8(min(uint16(a.fixedSize), offsetVaries))
		if s.size == sizeVaries {
			a.fixedSize = -1
		} else if a.fixedSize >= 0 {
			a.fixedSize += int16(s.size)
		}
		a.HasSibling = a.HasSibling || s.Attr == AttrSibling
		specs = append(specs, s)
	}
	a.Specs = specs[:len(specs):len(specs)]
	return specs
}

// Has reports whether DIEs of this shape have an attribute.
func (a *Abbrev) Has(attr Attr) bool {
	for i := range a.Specs {
		if a.Specs[i].Attr == attr {
			return true
		}
	}
	return false
}
