package unwind

import (
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// MaxActions bounds one call site's chain of actions, and one list of allowed types.
const MaxActions = 4096

// entryCost is the meter's charge for a call site, an action or a type.
// Many FDEs can name one long table, and many call sites one long chain.
const entryCost = 32

// CallSite is a range of code, and where an exception thrown in it goes.
type CallSite struct {
	Start, End uint64
	// LandingPad is 0 if the exception passes through this frame.
	LandingPad uint64
	// Action is 1 more than an offset in the action table, or 0 for cleanup alone.
	Action uint64
}

// LSDA is a function's exception table, in the format that the personality
// routines of C++, C, Rust, Ada and Objective-C share. One LSDA that is reused
// for many FDEs allocates nothing.
type LSDA struct {
	Address uint64
	// PadBase is what landing pads are measured from: the FDE's Start, unless PadBaseEncoding gives another.
	PadBase uint64
	// PadBaseSlot is the address of an explicit base. In a PIC file the loader may have to fill an absolute one.
	PadBaseSlot uint64

	PadBaseEncoding, TypeEncoding, CallSiteEncoding Encoding
	// CallSites is in the table's order, which should be that of their addresses.
	CallSites []CallSite
	// ActionTable is the address of the first action.
	ActionTable uint64
	// TypeBase is the address just after the type table, which grows downwards, or 0.
	TypeBase uint64

	section decoder
	table   *Table
}

// Read decodes the LSDA of an FDE; one that has none gets no call sites. After
// an error, a *cursor.Error, CallSites holds those that were readable.
func (l *LSDA) Read(f *FDE) error {
	*l = LSDA{Address: f.LSDA, PadBase: f.Start, PadBaseEncoding: Omitted, TypeEncoding: Omitted, CallSites: l.CallSites[:0]}
	if f.LSDA == 0 {
		return nil
	}
	t := f.Table()
	s, ok := t.Target.SectionAt(f.LSDA)
	if !ok {
		return &cursor.Error{Section: t.Name, Offset: f.Offset,
			Reason: fmt.Sprintf("the FDE's LSDA, at %#x, is outside the file's loaded bytes", f.LSDA)}
	}
	l.table, l.section = t, t.Target.decoder(s)
	l.section.function = f.Start
	d := l.at(f.LSDA)
	l.readHeader(&d)
	length := d.ULEB()
	sites := d.sub(length)
	l.ActionTable = d.here()
	l.readCallSites(&sites, f, t.nextLSDA(f.LSDA))
	t.Target.Meter.Spend(len(l.CallSites) * entryCost)
	return sites.Err()
}

func (l *LSDA) at(address uint64) decoder {
	d := l.section
	d.MoveTo(address - d.address)
	return d
}

func (l *LSDA) readHeader(d *decoder) {
	if l.PadBaseEncoding = d.encoding(); l.PadBaseEncoding != Omitted {
		l.PadBaseSlot = d.here()
		l.PadBase = d.direct(l.PadBaseEncoding)
	}
	if l.TypeEncoding = d.encoding(); l.TypeEncoding != Omitted {
		distance := d.ULEB()
		if distance > uint64(d.Left()) {
			d.Failf("the type table ends %#x bytes on, but only %#x remain", distance, d.Left())
		}
		l.TypeBase = d.here() + distance
	}
	l.CallSiteEncoding = d.encoding()
}

// readCallSites stops short of the next LSDA. With -fbasic-block-sections the
// parts of a function share one action table, and the length of each part's
// call sites runs on over the later parts, after up to three bytes of padding.
func (l *LSDA) readCallSites(d *decoder, f *FDE, next uint64) {
	const shortestSite = 4
	shared := next < l.ActionTable
	for d.Left() > 0 && (!shared || d.here()+shortestSite <= next) && !l.startsSibling(d.here()) {
		start := f.Start + d.number(l.CallSiteEncoding)
		site := CallSite{Start: d.wrap(start), End: d.wrap(start + d.number(l.CallSiteEncoding))}
		if pad := d.number(l.CallSiteEncoding); pad != 0 {
			site.LandingPad = d.wrap(l.PadBase + pad)
		}
		if site.Action = d.ULEB(); d.Err() == nil {
			l.CallSites = append(l.CallSites, site)
		}
	}
}

// startsSibling reports whether the next aligned address has the LSDA of another part of the same
// function. No FDE need lead to it: GNU ld drops that of a part which is empty.
func (l *LSDA) startsSibling(address uint64) bool {
	if l.PadBaseEncoding == Omitted {
		return false
	}
	sibling, d := LSDA{}, l.at((address+3)&^3)
	sibling.readHeader(&d)
	length := d.ULEB()
	return d.Err() == nil && sibling.PadBase == l.PadBase && d.here()+length == l.ActionTable
}

func (t *Table) nextLSDA(address uint64) uint64 {
	if i, _ := slices.BinarySearch(t.lsdas, address+1); i < len(t.lsdas) {
		return t.lsdas[i]
	}
	return ^uint64(0)
}

// Filters appends the chain of actions that starts at a call site's Action.
// A positive filter catches Type(filter), a negative one lets only the types
// in Types(filter) pass, and 0 runs cleanups.
func (l *LSDA) Filters(filters []int64, action uint64) ([]int64, error) {
	if action == 0 {
		return filters, nil
	}
	defer func() { l.table.Target.Meter.Spend(len(filters) * entryCost) }()
	d := l.at(l.ActionTable + action - 1)
	for range MaxActions {
		if l.TypeBase != 0 && d.here() >= l.TypeBase || d.here() < l.ActionTable {
			d.Failf("action %d leads outside the action table", action)
		}
		filter := d.SLEB()
		link := d.Pos()
		next := d.SLEB()
		if d.Err() != nil {
			return filters, d.Err()
		}
		if filters = append(filters, filter); next == 0 {
			return filters, nil
		}
		d.MoveTo(link + uint64(next))
	}
	d.Failf("the chain from action %d loops, or is longer than the limit, %d", action, MaxActions)
	return filters, d.Err()
}

// Type returns entry index, from 1, of the type table. A null pointer that the loader does not fill catches everything.
func (l *LSDA) Type(index uint64) (Pointer, error) {
	d := l.at(l.ActionTable)
	size := uint64(l.TypeEncoding.Size(d.addressSize))
	var room uint64
	if l.TypeBase > l.ActionTable && size != 0 {
		room = (l.TypeBase - l.ActionTable) / size
	}
	if (index == 0 || index > room) && (!l.table.IsARM || int64(index) > 0) {
		d.Failf("an action names type %d, but the type table has room for %d", index, room)
		return Pointer{}, d.Err()
	}
	d = l.at(l.TypeBase - index*size)
	if !l.table.IsARM {
		return d.pointer(l.TypeEncoding), d.Err()
	}
	// Whatever the encoding says, these are R_ARM_TARGET2: relative, and under an operating system by way of the GOT.
	pointer := d.pointer(PCRelative | SData4)
	s, _ := l.table.Target.SectionAt(pointer.Address)
	pointer.Indirect = s.Name == ".got"
	return pointer, d.Err()
}

// Types appends the indexes of the types that a filter catches or, if it is negative, lets pass.
func (l *LSDA) Types(types []uint64, filter int64) ([]uint64, error) {
	if filter > 0 {
		return append(types, uint64(filter)), nil
	} else if filter == 0 {
		return types, nil
	}
	d := l.at(l.ActionTable)
	if l.TypeBase == 0 {
		d.Failf("an action names exception specification %d, but there is no type table", filter)
		return types, d.Err()
	}
	defer func() { l.table.Target.Meter.Spend(len(types) * entryCost) }()
	// On Arm a list holds the types themselves, as words. Their indexes are 0 and below, since they follow the base.
	first := uint64(-filter) - 1
	if d = l.at(l.TypeBase + first); l.table.IsARM {
		d = l.at(l.TypeBase + 4*first)
	}
	for count := uint64(0); ; count++ {
		index := -(first + count)
		if l.table.IsARM {
			if awaits, slot := l.table.Target.AwaitsLinker, d.here(); d.U32() == 0 && (awaits == nil || !awaits(slot)) {
				return types, d.Err()
			}
		} else if index = d.ULEB(); index == 0 {
			return types, d.Err()
		}
		if count == MaxActions {
			break
		}
		types = append(types, index)
	}
	d.Failf("exception specification %d lists more types than the limit, %d", filter, MaxActions)
	return types, d.Err()
}
