package dwarf

import (
	"github.com/elfwright/elfwright/core/internal/cursor"
	"github.com/elfwright/elfwright/core/work"
)

// Encoding is what the sizes of forms and operands depend on.
type Encoding struct {
	Order       cursor.Order
	AddressSize uint8
	// OffsetSize is 4, or 8 in 64-bit DWARF.
	OffsetSize uint8
	Version    uint16
}

// MaxAddress is the address whose bits are all set.
func (e Encoding) MaxAddress() uint64 { return ^uint64(0) >> (64 - 8*uint(e.AddressSize)) }

// referenceSize is the size of DW_FORM_ref_addr, which was an address in DWARF 2.
func (e Encoding) referenceSize() uint8 {
	if e.Version == 2 {
		return e.AddressSize
	}
	return e.OffsetSize
}

// UnitType is a DW_UT_ code. Before version 5 it is UnitCompile or UnitTypes, by section.
type UnitType uint8

// The unit types of DWARF 5, section 7.5.1.
const (
	UnitCompile UnitType = iota + 1
	UnitTypes
	UnitPartial
	UnitSkeleton
	UnitSplitCompile
	UnitSplitTypes
)

func (t UnitType) String() string {
	return [...]string{"", "compile", "type", "partial", "skeleton", "split_compile", "split_type"}[t]
}

// Unit is one unit of .debug_info or .debug_types.
type Unit struct {
	Encoding
	File    *File
	Section Section
	Type    UnitType
	// Index is the unit's position in File.Units.
	Index int
	// Offset is that of the header, First that of the root DIE, and End that of the next unit.
	Offset, First, End DIEOffset
	AbbrevOffset       AbbrevOffset
	// Signature is a type unit's signature, or the DWO id in a header of version 5.
	Signature uint64
	// TypeDIE is the type that a type unit defines.
	TypeDIE DIEOffset

	data    []byte // the section, up to End
	row     *PackageRow
	abbrevs work.Lazy[AbbrevTable]
	root    work.Lazy[RootInfo]
	// lists is for ranges, and then for locations.
	lists [2]work.Lazy[List]
	lines func() lineTableResult
	splitLink
}

// RootInfo is what the root DIE says of the whole unit.
type RootInfo struct {
	Name, Directory, Producer string
	// DWOName is set in a skeleton, and DWOID in both halves of a split unit.
	DWOName  string
	DWOID    uint64
	HasLines bool
	Lines    LineOffset

	language  Language
	lowPC     Value
	hasHighPC bool
	tables    [LocLists + 1]table
}

// IsTypeUnit reports whether the unit defines one type under a signature.
func (u *Unit) IsTypeUnit() bool { return u.Type == UnitTypes || u.Type == UnitSplitTypes }

// Abbrevs returns the unit's abbreviation table.
func (u *Unit) Abbrevs() *AbbrevTable {
	if t := u.abbrevs.Made(); t != nil {
		return t
	}
	return u.loadAbbrevs()
}

//go:noinline
func (u *Unit) loadAbbrevs() *AbbrevTable { return u.abbrevs.Get(u.sharedAbbrevs) }

// Info returns what the root DIE says. What cannot be read is left empty.
func (u *Unit) Info() *RootInfo {
	if info := u.root.Made(); info != nil {
		return info
	}
	return u.loadRoot()
}

//go:noinline
func (u *Unit) loadRoot() *RootInfo { return u.root.Get(u.readRoot) }

// Root returns the unit's first DIE.
func (u *Unit) Root() (DIE, error) { return u.DIEAt(u.First) }

// Where names an offset in the unit's section for a reader, as in ".debug_info+0x2d".
func (u *Unit) Where(offset DIEOffset) string { return u.File.Where(u.Section, uint64(offset)) }

func (u *Unit) errorf(offset int, format string, args ...any) error {
	return u.File.errorf(u.Section, uint64(offset), format, args...)
}

// contribution returns the part of a section that the unit's offsets count in:
// all of it, except in a package file.
func (u *Unit) contribution(s Section) []byte {
	data := u.File.Data(s)
	if u.row == nil {
		return data
	}
	part := u.row.Parts[s]
	end := min(part.Offset+part.Size, uint64(len(data)))
	return data[min(part.Offset, end):end]
}

func (u *Unit) cursorAt(s Section, offset uint64) cursor.Cursor {
	c := cursor.New(u.File.SectionName(s), u.contribution(s), u.Order)
	c.MoveTo(offset)
	return c
}

type unitHeaders struct {
	units []*Unit
	// ends repeats each unit's End, by section, so that a search stays in the cache.
	ends   [Types + 1][]DIEOffset
	damage []error
}

// maxHeaderErrors ends the reading of a section that is not DWARF at all.
const maxHeaderErrors = 1000

// hasHeader reports whether to read another header of a section. It notes in damage when it gives up.
func (f *File) hasHeader(s Section, c *cursor.Cursor, damage *[]error) bool {
	if c.Left() > 0 && len(*damage) >= maxHeaderErrors {
		*damage = append(*damage, f.errorf(s, c.Pos(), "the rest is not read, after the limit of %d damaged headers", maxHeaderErrors))
		return false
	}
	return c.Left() > 0
}

// unitFootprint is the memory that a unit and its root's summary take, rounded up.
const unitFootprint = 2048

func (f *File) readHeaders() (whole *unitHeaders) {
	h := &unitHeaders{}
	defer func() {
		if whole == nil { // the request has aborted, and must not leave the budget spent
			f.Budget.Release(uint64(len(h.units)) * unitFootprint)
		}
	}()
	rows := f.packageRows()
	for _, s := range []Section{Info, Types} {
		c := f.cursor(s)
		for f.hasHeader(s, &c, &h.damage) {
			u, err := f.readHeader(s, &c)
			if err != nil {
				h.damage = append(h.damage, err)
				continue
			}
			f.Budget.Need("the list of DWARF units", unitFootprint)
			u.Index, u.row = len(h.units), rows[packageKey{s, u.Offset}]
			u.lines, u.split = work.Once(u.readLineTable), work.Once(u.findSplit)
			h.units = append(h.units, u)
			h.ends[s] = append(h.ends[s], u.End)
		}
	}
	return h
}

// readHeader follows DWARF 5, section 7.5.1. It leaves outer at the next unit.
func (f *File) readHeader(s Section, outer *cursor.Cursor) (*Unit, error) {
	u := &Unit{File: f, Section: s, Offset: DIEOffset(outer.Pos()), Type: UnitCompile}
	c, offsetSize := initialLength(outer)
	u.Encoding = Encoding{Order: f.Order, OffsetSize: offsetSize, Version: c.U16()}
	switch {
	case u.Version < 2 || u.Version > 5:
		c.Failf("the unit's version is %d, not 2 to 5", u.Version)
	case u.Version == 5:
		u.Type, u.AddressSize = UnitType(c.U8()), c.U8()
		u.AbbrevOffset = AbbrevOffset(c.Uint(int(offsetSize)))
	default:
		u.AbbrevOffset, u.AddressSize = AbbrevOffset(c.Uint(int(offsetSize))), c.U8()
		if s == Types {
			u.Type = UnitTypes
		}
	}
	switch u.Type {
	case UnitCompile, UnitPartial:
	case UnitSkeleton, UnitSplitCompile:
		u.Signature = c.U64()
	case UnitTypes, UnitSplitTypes:
		u.Signature, u.TypeDIE = c.U64(), u.Offset+DIEOffset(c.Uint(int(offsetSize)))
	default:
		const firstOfVendors = 0x80
		c.Unknownf(u.Type >= firstOfVendors, "the unit's type is %#x, not 1 to 6", uint8(u.Type))
	}
	if !validAddressSize(u.AddressSize) {
		c.Failf("the unit's address size is %d, not 2, 4 or 8", u.AddressSize)
	}
	u.First, u.End = DIEOffset(c.Pos()), DIEOffset(outer.Pos())
	u.data = f.Data(s)[:u.End]
	return u, c.Err()
}

func validAddressSize(size uint8) bool { return size == 2 || size == 4 || size == 8 }

func (u *Unit) readRoot() *RootInfo {
	info := &RootInfo{DWOID: u.Signature}
	root, err := u.Root()
	if err != nil {
		return info
	}
	values, _ := root.Values(nil)
	for _, v := range values {
		info.noteNumber(v)
	}
	// Strings come second: their base may follow them.
	for _, v := range values {
		switch v.Attr {
		case AttrName:
			info.Name, _ = u.text(v, info)
		case AttrCompDir:
			info.Directory, _ = u.text(v, info)
		case AttrProducer:
			info.Producer, _ = u.text(v, info)
		case AttrDwoName, AttrGNUDwoName:
			info.DWOName, _ = u.text(v, info)
		}
	}
	return info
}

func (info *RootInfo) noteNumber(v Value) {
	setBase := func(s Section) { info.tables[s].base, info.tables[s].hasBase = v.Raw, true }
	switch v.Attr {
	case AttrLanguage:
		info.language = familyOf(v.Raw)
	case AttrGNUDwoID:
		info.DWOID = v.Raw
	case AttrStmtList:
		info.Lines, info.HasLines = LineOffset(v.Raw), true
	case AttrLowPC:
		info.lowPC = v
	case AttrHighPC:
		info.hasHighPC = true
	case AttrStrOffsetsBase:
		setBase(StrOffsets)
	case AttrAddrBase, AttrGNUAddrBase:
		setBase(Addr)
	case AttrRnglistsBase:
		setBase(RngLists)
	case AttrLoclistsBase:
		setBase(LocLists)
	case AttrGNURangesBase:
		setBase(Ranges)
	}
}

// CollapsedName detects lost relocations of .debug_str offsets. It returns a named DIE if the unit's producer and its first
// names all have the same offset, and otherwise the zero DIE.
func (u *Unit) CollapsedName() (named DIE) {
	count := 0
	const enoughStrings, enoughDIEs = 3, 64
	var common StringOffset
	w := u.Walk()
	for seen := 0; seen < enoughDIEs && w.Next(); seen++ {
		for _, v := range w.Values() {
			if v.Attr != AttrName && v.Attr != AttrProducer && v.Attr != AttrCompDir || v.Form == FormString {
				continue
			}
			_, _, offset, err := u.StringPlace(v)
			if err != nil || count > 0 && offset != common {
				return DIE{}
			}
			if common, count = offset, count+1; v.Attr == AttrName && (!named.Valid() || named.Offset == u.First) {
				named = w.DIE
			}
		}
	}
	// A partial unit may hold nothing but overloads of one name.
	if root, _ := u.Root(); count < enoughStrings || !named.Valid() || !root.Has(AttrProducer) {
		return DIE{}
	}
	return named
}
