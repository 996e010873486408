package debuginfo

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/internal/cursor"
)

// lists is a unit's new range lists, or its new location lists. All are written again, moved or not:
// they count from base addresses, and from entries of .debug_addr, that may have changed.
type lists struct {
	dwarf.ListWriter
	section dwarf.Section
	// head is the header and the offsets of a table of version 5. A position counts in body.
	head, body []byte
	// start is the offset of body in its section.
	start uint64
	// direct says where in their section the values are that hold a position, and are to hold its offset.
	direct []int
	// baseField is the value that is to lead to the table's offsets.
	baseField []byte
	indexed   []indexedReference
	written   []writtenList
	// offsets is the size of the offsets in head.
	offsets int
}

type indexedReference struct {
	field    []byte
	value    dwarf.Value
	position uint64
}

type listScratch struct {
	old     []dwarf.Range
	entries []dwarf.ListEntry
	views   []byte
	// spare has the slices that are lent to a unit's two lists, which keep copies of the right size.
	spare [2]lists
	// reserved is how much of the lists has been charged to the budget.
	reserved int
}

// writtenList is a list that further DIEs may share.
type writtenList struct {
	old dwarf.ListOffset
	// oldViews is 0, or one more than the offset of its views.
	oldViews uint64
	// views and list are positions, and entry is the start of the first range.
	views, list, entry uint64
}

// shared returns a list that has been written, if it is known.
func (l *lists) shared(old dwarf.ListOffset, oldViews uint64) (writtenList, bool) {
	if n := len(l.written); n == 0 || l.written[n-1].old < old {
		return writtenList{old: old, oldViews: oldViews}, false
	}
	i, ok := slices.BinarySearchFunc(l.written, old, func(w writtenList, old dwarf.ListOffset) int { return cmp.Compare(w.old, old) })
	if !ok || l.written[i].oldViews != oldViews {
		return writtenList{old: old, oldViews: oldViews}, false
	}
	return l.written[i], true
}

// share remembers a list that comes in the order of the section, as compilers write them. Any other is written again for each use.
func (l *lists) share(w writtenList) {
	if n := len(l.written); n == 0 || l.written[n-1].old < w.old {
		l.written = append(l.written, w)
	}
}

func (p *patcher) startLists() {
	p.ranges = lists{ListWriter: dwarf.ListWriter{Encoding: p.Encoding}, section: dwarf.Ranges}
	p.locations = lists{ListWriter: dwarf.ListWriter{Encoding: p.Encoding, Locations: true}, section: dwarf.Loc}
	if p.Version >= 5 {
		p.ranges.section, p.locations.section = dwarf.RngLists, dwarf.LocLists
	}
	for i, l := range [...]*lists{&p.ranges, &p.locations} {
		spare := &p.spare[i]
		l.body, l.direct, l.indexed, l.written = spare.body[:0], spare.direct[:0], spare.indexed[:0], spare.written[:0]
	}
	p.reserved = 0
}

// reserve charges the lists to the budget as they grow: DIEs that name the tails of one long list can make them huge.
func (p *patcher) reserve(step int) {
	if size := len(p.ranges.body) + len(p.locations.body); size-p.reserved > step {
		p.env.Budget.Need("the new range and location lists", uint64(size-p.reserved))
		p.reserved = size
	}
}

const reserveStep = 1 << 20

func (p *patcher) refer(l *lists, i int, position uint64) {
	if v := p.values[i]; v.Form == dwarf.FormRnglistx || v.Form == dwarf.FormLoclistx {
		l.indexed = append(l.indexed, indexedReference{p.field(i), v, position})
	} else if field := p.field(i); len(field) == int(p.OffsetSize) {
		p.Order.Put(field, position)
		l.direct = append(l.direct, p.bounds[i+1]-len(field))
	} else {
		p.fail(fmt.Errorf("%s: %v has %d bytes, and an offset has %d", p.die.Where(), v.Attr, len(field), p.OffsetSize))
	}
}

// settled makes a range that is dead look so by its own address, without the base that it counted from.
func (p *patcher) settled(r dwarf.Range) dwarf.Range {
	if r.Dead && !p.IsDead(r.Low) {
		return dwarf.Range{Low: 1, High: 1, Dead: true}
	}
	return r
}

func (p *patcher) patchRanges(i int) {
	list := p.CodeRanges(p.values[i])
	written, ok := p.ranges.shared(list.Start, 0)
	if !ok {
		for p.old = p.old[:0]; list.Next(); {
			p.old = append(p.old, list.Range)
		}
		ranges := p.old
		if !p.isDead {
			ranges = p.scope(ranges, true)
		}
		if written.list = p.writeRanges(ranges); len(ranges) > 0 {
			written.entry = ranges[0].Low
		}
		if p.depth > 0 { // the root's list is not ordered by an entry
			p.ranges.share(written)
		}
	} else {
		p.cuts = append(p.cuts, cut{p.depth, written.entry})
	}
	p.fail(list.Err())
	p.refer(&p.ranges, i, written.list)
}

func (p *patcher) writeRanges(ranges []dwarf.Range) (position uint64) {
	p.entries = p.entries[:0]
	for _, r := range ranges {
		p.entries = append(p.entries, dwarf.ListEntry{Range: p.settled(r)})
	}
	l := &p.ranges
	position, l.body = uint64(len(l.body)), l.Append(l.body, p.entries)
	p.reserve(reserveStep)
	return position
}

// patchLocations writes a location list. gcc's views, a pair of numbers for each entry, go just before it.
func (p *patcher) patchLocations(i int) {
	l, list := &p.locations, p.Locations(p.values[i])
	var oldViews uint64
	var views cursor.Cursor
	viewsAt := i + 1
	hasViews := viewsAt < len(p.values) && p.values[viewsAt].Attr == dwarf.AttrGNULocviews
	if hasViews {
		oldViews = p.values[viewsAt].Raw + 1
		views = cursor.New(l.section.String(), p.File.Data(l.section), p.Order)
		views.MoveTo(p.values[viewsAt].Raw)
	}
	written, ok := l.shared(list.Start, oldViews)
	if !ok {
		for p.entries, p.views = p.entries[:0], p.views[:0]; list.Next(); {
			var first, last uint64
			if hasViews {
				first, last = views.ULEB(), views.ULEB()
			}
			p.addLocation(list.ListEntry, first, last)
		}
		if written.views = uint64(len(l.body)); hasViews {
			l.body = append(l.body, p.views...)
		}
		written.list, l.body = uint64(len(l.body)), l.Append(l.body, p.entries)
		l.share(written)
		p.reserve(reserveStep)
	}
	p.fail(cmp.Or(list.Err(), views.Err()))
	if p.refer(l, i, written.list); hasViews {
		p.refer(l, viewsAt, written.views)
	}
}

// addLocation adds what an entry has become. A view numbers the rows of the line table at one address, and so stays
// with that address: the entry holds from the view first of its low address up to the view last of its high one.
func (p *patcher) addLocation(e dwarf.ListEntry, first, last uint64) {
	if mayHoldAddress(e.Expression) {
		e.Expression = slices.Clone(e.Expression)
		p.patchExpression(e.Expression)
	}
	add := func(r dwarf.Range, first, last uint64) {
		p.entries = append(p.entries, dwarf.ListEntry{Range: r, Expression: e.Expression, Default: e.Default})
		p.views = binary.AppendUvarint(binary.AppendUvarint(p.views, first), last)
	}
	if e.Default || p.isDead || !p.touches(e.Range) {
		add(p.settled(e.Range), first, last)
		return
	}
	if e.Low == e.High {
		at := p.address(e.Low)
		if own, exists := p.instruction(e.Low); !exists || own != at {
			first, last = 0, 0
		}
		add(dwarf.Range{Low: at, High: at}, first, last)
		return
	}
	var start, end uint64
	var hasStart, hasEnd bool
	if first != 0 {
		start, hasStart = p.instruction(e.Low)
	}
	if last != 0 && p.at(e.High) == p.at(e.High-1) {
		end, hasEnd = p.instruction(e.High)
	}
	for _, r := range p.follow(e.Range) {
		var from, to uint64
		if hasStart && r.Contains(start) {
			if r.Low < start {
				add(dwarf.Range{Low: r.Low, High: start}, 0, 0)
			}
			r.Low, from = start, first
		}
		if hasEnd && r.High == end {
			to, hasEnd = last, false
		}
		add(r, from, to)
	}
	if hasEnd {
		add(dwarf.Range{Low: end, High: end}, 0, last)
	}
}

func (p *patcher) finishLists() {
	p.reserve(0)
	for i, l := range [...]*lists{&p.ranges, &p.locations} {
		if p.spare[i] = *l; p.Version >= 5 && (len(l.body) > 0 || l.baseField != nil) {
			l.writeHead()
		}
		l.body, l.direct, l.indexed, l.written = slices.Clone(l.body), slices.Clone(l.direct), nil, nil
	}
}

// writeHead numbers the indexed lists in their old order, so that no index grows.
// Under LTO the units shared one table; now each has its own. An index that the root shares leads to the other DIE's list.
func (l *lists) writeHead() {
	slices.SortStableFunc(l.indexed, func(x, y indexedReference) int { return cmp.Compare(x.value.Raw, y.value.Raw) })
	var positions []uint64
	for i, r := range l.indexed {
		if i == 0 || r.value.Raw != l.indexed[i-1].value.Raw {
			positions = append(positions, 0)
		}
		positions[len(positions)-1] = r.position
		l.Store(r.field, r.value.Form, uint64(len(positions)-1))
	}
	l.head, l.offsets = l.AppendListsHeader(nil, len(positions), len(l.body)), len(positions)*int(l.OffsetSize)
	for _, position := range positions {
		l.head = l.AppendOffset(l.head, uint64(l.offsets)+position)
	}
}

// aim fills in the offsets of the lists, once it is known where they start.
func (l *lists) aim(dies []byte) error {
	if end := l.start + uint64(len(l.body)); l.OffsetSize == 4 && end>>32 != 0 {
		return errTooLarge(l.section)
	}
	l.Order.Put(l.baseField, l.start-uint64(l.offsets))
	for _, at := range l.direct {
		field := dies[at:][:l.OffsetSize]
		l.Order.Put(field, l.start+l.Order.Uint(field))
	}
	return nil
}
