package dwarf

import "github.com/elfwright/elfwright/core/internal/cursor"

// Range is the addresses from Low up to High.
type Range struct {
	Low, High uint64
	// Dead marks code that the linker discarded. Its addresses mean nothing.
	Dead bool
}

// Contains reports whether live code at an address is in the range.
func (r Range) Contains(address uint64) bool { return !r.Dead && r.Low <= address && address < r.High }

// Merged joins sorted ranges, in place.
func Merged(sorted []Range) []Range {
	set := sorted[:0]
	for _, r := range sorted {
		if last := len(set) - 1; last >= 0 && r.Low <= set[last].High {
			set[last].High = max(set[last].High, r.High)
		} else {
			set = append(set, r)
		}
	}
	return set
}

// Ranges appends the entry's code ranges to buf, in file order, with the dead and the empty ones.
func (d DIE) Ranges(buf []Range) ([]Range, error) {
	if v, ok := d.Find(AttrRanges); ok {
		return d.Unit.RangeList(v, buf)
	}
	low, hasLow := d.Find(AttrLowPC)
	high, hasHigh := d.Find(AttrHighPC)
	if !hasLow || !hasHigh {
		return buf, nil
	}
	r, err := d.Unit.Span(low, high)
	if err != nil {
		return buf, err
	}
	return append(buf, r), nil
}

// Span returns the range of a DW_AT_low_pc and a DW_AT_high_pc.
func (u *Unit) Span(low, high Value) (Range, error) {
	start, err := u.Address(low)
	if err != nil {
		return Range{}, err
	}
	if length, ok := high.Constant(); ok {
		return u.sized(start, length), nil
	}
	end, err := u.Address(high)
	return Range{start, end, u.IsDead(start)}, err
}

func (u *Unit) sized(start, length uint64) Range {
	return Range{start, start + length, u.IsDead(start)}
}

// RangeList appends the ranges of a DW_AT_ranges or DW_AT_start_scope to buf.
func (u *Unit) RangeList(v Value, buf []Range) ([]Range, error) {
	var l List
	for l.open(u, v, false); l.Next(); {
		buf = append(buf, l.Range)
	}
	return buf, l.Err()
}

// IsList reports whether a value is the offset or index of a list. Before version 4, offsets were constants.
func (u *Unit) IsList(v Value) bool {
	return v.Form.Class() == ClassOffset || u.Version < 4 && (v.Form == FormData4 || v.Form == FormData8)
}

// List reads a range list or a location list:
//
//	for l := unit.Locations(v); l.Next(); { use(l.Range, l.Expression) }
type List struct {
	ListEntry
	// Section and Start say where the list is.
	Section Section
	Start   ListOffset

	unit      *Unit
	c         cursor.Cursor
	base      uint64
	baseDead  bool
	locations bool
	ended     bool
	err       error
}

// Locations opens the location list that a value names.
func (u *Unit) Locations(v Value) (l List) {
	l.open(u, v, true)
	return l
}

// CodeRanges opens the range list that a value names.
func (u *Unit) CodeRanges(v Value) (l List) {
	l.open(u, v, false)
	return l
}

// open starts to read a list. It copies the state that all the unit's lists of that kind share, since they are many and short.
func (l *List) open(u *Unit, v Value, locations bool) {
	shared, indexForm := &u.lists[0], FormRnglistx
	if locations {
		shared, indexForm = &u.lists[1], FormLoclistx
	}
	first := shared.Made()
	if first == nil {
		first = shared.Get(func() *List { return u.blankList(locations) })
	}
	*l = *first
	offset := v.Raw
	switch {
	case l.err != nil || v.Form == FormSecOffset:
	case v.Form == indexForm && u.Version >= 5:
		t := &u.Info().tables[l.Section]
		offset, l.err = u.indexed(l.Section, t, v.Raw)
		offset += u.entries(l.Section, t).base
	case !u.IsList(v) || v.Form == FormLoclistx || v.Form == FormRnglistx:
		l.err = wrongClass(v, "an offset in "+l.Section.String())
	}
	if l.err == nil {
		l.Start += ListOffset(offset)
		l.c.MoveTo(uint64(l.Start))
	}
}

// blankList returns that shared state. Its position is the start of the section, and its Start is the base of its offsets.
func (u *Unit) blankList(locations bool) *List {
	l, home := &List{unit: u, locations: locations}, u
	switch {
	case locations && u.Version >= 5:
		l.Section = LocLists
	case locations:
		l.Section = Loc
	case u.Version >= 5:
		l.Section = RngLists
	case u.File.Split:
		home = u.Primary()
		if l.Section, l.Start = Ranges, ListOffset(home.Info().tables[Ranges].base); home == u {
			l.err = ErrNoCompanion
		}
	default:
		l.Section = Ranges
	}
	l.c = home.cursorAt(l.Section, 0)
	l.base, l.baseDead = u.baseAddress()
	return l
}

// baseAddress is the root's DW_AT_low_pc. Beside DW_AT_ranges, 0 is no tombstone: it makes offsets absolute.
func (u *Unit) baseAddress() (base uint64, dead bool) {
	u = u.Primary()
	info := u.Info()
	if info.lowPC.Form == 0 {
		return 0, false
	}
	base, _ = u.Address(info.lowPC)
	return base, u.IsDead(base) && (base != 0 || info.hasHighPC)
}

// Err returns the damage that ended the list, or ErrNoCompanion, or nil.
func (l *List) Err() error {
	if l.err != nil {
		return l.err
	}
	return l.c.Err()
}

// end is the offset after what has been read.
func (l *List) end() ListOffset { return ListOffset(l.c.Pos()) }

// Next moves to the next entry that has a range or a default, and reports whether there is one.
func (l *List) Next() bool {
	if l.err != nil || l.ended {
		return false
	}
	// An offset pair, which most entries are, is read without the cursor's calls.
	if data := l.c.Rest(); len(data) > 0 && data[0] == entryOffsetPair && l.unit.Version >= 5 {
		var numbers [3]uint64 // the two offsets, and the length of any expression
		pos := 1
		for i := 0; pos != unreadable && (i < 2 || i == 2 && l.locations); i++ {
			numbers[i], pos = uleb(data, pos)
		}
		if pos != unreadable && numbers[2] <= uint64(len(data)-pos) {
			l.Expression, l.Default = l.c.Bytes(uint64(pos) + numbers[2])[pos:], false
			l.setOffsets(numbers[0], numbers[1])
			return true
		}
	}
	return l.nextOther()
}

func (l *List) nextOther() bool {
	var more bool
	switch {
	case l.unit.Version >= 5:
		more = l.nextTagged()
	case l.locations && l.unit.File.Split:
		more = l.nextGNUSplit()
	default:
		more = l.nextPair()
	}
	if more && l.locations {
		if l.unit.Version >= 5 {
			l.Expression = l.c.Bytes(l.c.ULEB())
		} else {
			l.Expression = l.c.Bytes(uint64(l.c.U16()))
		}
	}
	if l.ended = !more || l.Err() != nil; l.ended {
		l.Close()
	}
	return !l.ended
}

// Close charges the meter for what has been read. A list that is read to its end closes itself.
func (l *List) Close() { l.unit.File.decoded(int(l.end()) - int(min(l.Start, l.end()))) }

func (l *List) address() uint64 { return l.c.Uint(int(l.unit.AddressSize)) }

func (l *List) indexedAddress() uint64 {
	address, err := l.unit.IndexedAddress(l.c.ULEB())
	if l.Err() == nil {
		l.err = err
	}
	return address
}

func (l *List) setBounds(low, high uint64) { l.Range = Range{low, high, l.unit.IsDead(low)} }

func (l *List) setOffsets(low, high uint64) {
	mask := l.unit.MaxAddress()
	l.Low, l.High = (l.base+low)&mask, (l.base+high)&mask
	l.Dead = l.baseDead || l.unit.IsDead(l.Low)
}

func (l *List) setBase(base uint64) { l.base, l.baseDead = base, l.unit.IsDead(base) }

// The DW_LLE_ codes. The DW_RLE_ codes lack the default, so their last three are one lower.
const (
	entryEnd = iota
	entryBaseAddressx
	entryStartxEndx
	entryStartxLength
	entryOffsetPair
	entryDefault
	entryBaseAddress
	entryStartEnd
	entryStartLength
	entryGNUViewPair
)

// nextTagged follows DWARF 5, sections 2.6.2 and 2.17.3.
func (l *List) nextTagged() bool {
	for l.Default = false; l.err == nil; {
		code := l.c.U8()
		kind := int(code)
		if !l.locations && kind >= entryDefault {
			kind++
		}
		switch {
		case kind == entryOffsetPair:
			l.setOffsets(l.c.ULEB(), l.c.ULEB())
		case kind == entryEnd:
			return false
		case kind == entryBaseAddressx:
			l.setBase(l.indexedAddress())
			continue
		case kind == entryBaseAddress:
			l.setBase(l.address())
			continue
		case kind == entryGNUViewPair && l.locations:
			l.c.ULEB()
			l.c.ULEB()
			continue
		case kind == entryStartxEndx:
			l.setBounds(l.indexedAddress(), l.indexedAddress())
		case kind == entryStartxLength:
			l.Range = l.unit.sized(l.indexedAddress(), l.c.ULEB())
		case kind == entryStartEnd:
			l.setBounds(l.address(), l.address())
		case kind == entryStartLength:
			l.Range = l.unit.sized(l.address(), l.c.ULEB())
		case kind == entryDefault:
			l.Range, l.Default = Range{}, true
		default:
			l.c.Failf("the list has an entry of the unknown kind %#x", code)
		}
		return true
	}
	return false
}

// nextPair follows DWARF 4, sections 2.6.2 and 2.17.3.
func (l *List) nextPair() bool {
	for {
		low, high := l.address(), l.address()
		switch {
		case low == 0 && high == 0:
			return false
		case low == l.unit.MaxAddress():
			l.setBase(high)
			l.baseDead = l.baseDead && high != 0
		default:
			l.setOffsets(low, high)
			l.Dead = l.Dead || low == l.unit.MaxAddress()-1
			return true
		}
	}
}

// nextGNUSplit reads .debug_loc.dwo, whose entries foreshadow version 5 with fixed-size numbers.
func (l *List) nextGNUSplit() bool {
	for l.err == nil {
		switch kind := l.c.U8(); kind {
		case entryEnd:
			return false
		case entryBaseAddressx:
			l.setBase(l.indexedAddress())
			continue
		case entryStartxEndx:
			l.setBounds(l.indexedAddress(), l.indexedAddress())
		case entryStartxLength:
			l.Range = l.unit.sized(l.indexedAddress(), uint64(l.c.U32()))
		case entryOffsetPair:
			l.setOffsets(uint64(l.c.U32()), uint64(l.c.U32()))
		default:
			l.c.Failf("the list has an entry of the unknown kind %#x", kind)
		}
		return true
	}
	return false
}
