package debuginfo

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
)

// change is how a DIE's attributes differ from those of its abbreviation.
type change struct {
	// hasRanges puts DW_AT_ranges in the place of DW_AT_low_pc and DW_AT_high_pc.
	hasRanges bool
	// anchor, if there is room, is the attribute that takes over the patched value of DW_AT_low_pc.
	anchor dwarf.Attr
	// cutsLink makes a skeleton a unit of its own.
	cutsLink bool
	lost     dwarf.Attr
}

// reshape is a DIE that gets a new abbreviation, and keeps its size: every offset of a DIE, in
// other units, expressions, indexes and files, stays right. What room is left is filled with blanks.
type reshape struct {
	die dwarf.DIE
	change
	// ranges is a position in the unit's range lists.
	ranges uint64
}

const filler = dwarf.AttrDescription

// reshape returns the request for the current DIE.
func (p *patcher) reshape() *reshape {
	if n := len(p.reshapes); n == 0 || p.reshapes[n-1].die != p.die {
		p.reshapes = append(p.reshapes, reshape{die: p.die})
	}
	return &p.reshapes[len(p.reshapes)-1]
}

func (c change) removes(attr dwarf.Attr) bool {
	switch attr {
	case filler, c.lost:
		return true
	case dwarf.AttrLowPC, dwarf.AttrHighPC:
		return c.hasRanges
	case dwarf.AttrDwoName, dwarf.AttrGNUDwoName, dwarf.AttrGNUDwoID, dwarf.AttrGNUPubnames, dwarf.AttrGNURangesBase:
		return c.cutsLink
	}
	return false
}

// shape identifies a new abbreviation.
type shape struct {
	from uint64
	change
	rangesForm dwarf.Form
	hasFiller  bool
}

// shaper extends one table of abbreviations for the units that share it.
type shaper struct {
	// table is encoded, without its terminator.
	table  []byte
	next   uint64
	codes  map[shape]uint64
	bounds []int
	values []byte
}

// reshapeUnits returns the new table of some units.
func reshapeUnits(units []*unit) ([]byte, error) {
	s := shaper{codes: map[shape]uint64{}}
	old := units[0].Abbrevs()
	for i := range old.List {
		s.table, s.next = old.List[i].Append(s.table), max(s.next, old.List[i].Code+1)
	}
	for _, u := range units {
		if err := cmp.Or(u.ranges.aim(u.copy), u.locations.aim(u.copy)); err != nil {
			return nil, err
		}
		for _, r := range u.reshapes {
			if s.apply(u, r) {
				continue
			}
			if r.anchor = 0; !s.apply(u, r) {
				return nil, fmt.Errorf("%s: the DIE has no room for the code of abbreviation %d", r.die.Where(), s.next)
			}
		}
	}
	return append(s.table, 0), nil
}

// dwoIDSize is what the header of a skeleton of version 5 has more than that of a compile unit.
const dwoIDSize = 8

// apply writes a DIE again, and reports whether it fits.
func (s *shaper) apply(u *unit, r reshape) bool {
	key := shape{from: r.die.Code, change: r.change, rangesForm: offsetForm(u.Encoding)}
	s.bounds, s.values = r.die.Bounds(s.bounds), s.values[:0]
	for i, spec := range r.die.Specs {
		if !r.removes(spec.Attr) || spec.Attr == dwarf.AttrLowPC && r.anchor != 0 {
			s.values = append(s.values, u.copy[s.bounds[i]:s.bounds[i+1]]...)
		}
	}
	if r.hasRanges {
		s.values = u.AppendOffset(s.values, u.ranges.start+r.ranges)
	}
	start, end := int(r.die.Offset), s.bounds[len(s.bounds)-1]
	losesID := r.cutsLink && u.Type == dwarf.UnitSkeleton
	if losesID {
		start -= dwoIDSize
	}
	for _, key.hasFiller = range [...]bool{false, true} {
		var buf [binary.MaxVarintLen64]byte
		code := binary.AppendUvarint(buf[:0], cmp.Or(s.codes[key], s.next))
		spare := end - start - len(code) - len(s.values)
		if spare < 0 || key.hasFiller != (spare > 0) {
			continue
		}
		s.declare(key, r.die.Abbrev)
		if written := append(append(u.copy[start:start], code...), s.values...); key.hasFiller {
			copy(u.copy[start+len(written):end], append(bytes.Repeat([]byte{' '}, spare-1), 0))
		}
		if at, _ := u.HeaderFields(); losesID {
			u.copy[at] = byte(dwarf.UnitCompile)
		}
		return true
	}
	return false
}

// offsetForm is the form of an offset into another section, which was a constant before version 4.
func offsetForm(e dwarf.Encoding) dwarf.Form {
	if e.Version >= 4 {
		return dwarf.FormSecOffset
	} else if e.OffsetSize == 8 {
		return dwarf.FormData8
	}
	return dwarf.FormData4
}

func (s *shaper) declare(key shape, old *dwarf.Abbrev) {
	if s.codes[key] != 0 {
		return
	}
	a := dwarf.Abbrev{Code: s.next, Tag: old.Tag, HasChildren: old.HasChildren}
	if key.cutsLink {
		a.Tag = dwarf.TagCompileUnit
	}
	for _, spec := range old.Specs {
		if spec.Attr == dwarf.AttrLowPC && key.anchor != 0 {
			spec.Attr = key.anchor
		} else if key.removes(spec.Attr) {
			continue
		}
		a.Specs = append(a.Specs, spec)
	}
	if key.hasRanges {
		a.Specs = append(a.Specs, dwarf.Spec{Attr: dwarf.AttrRanges, Form: key.rangesForm})
	}
	if key.hasFiller {
		a.Specs = append(a.Specs, dwarf.Spec{Attr: filler, Form: dwarf.FormString})
	}
	s.table, s.codes[key] = a.Append(s.table), s.next
	s.next++
}

// updateAbbrevs finishes the DIEs, and writes each table of abbreviations once, however many units share it.
func (u *update) updateAbbrevs() error {
	units := slices.Clone(u.units)
	slices.SortStableFunc(units, func(x, y *unit) int { return cmp.Compare(x.AbbrevOffset, y.AbbrevOffset) })
	var groups [][]*unit
	for first, i := 0, 1; i <= len(units); i++ {
		if i == len(units) || units[i].AbbrevOffset != units[first].AbbrevOffset {
			first, groups = i, append(groups, units[first:i])
		}
	}
	tables, failures := make([][]byte, len(groups)), make([]error, len(groups))
	u.env.Each("", len(groups), func(_, i int) { tables[i], failures[i] = reshapeUnits(groups[i]) })
	for i, group := range groups {
		offset := u.add(dwarf.Abbrevs.String(), tables[i])
		for _, unit := range group {
			_, at := unit.HeaderFields()
			unit.Order.Put(unit.copy[at:][:unit.OffsetSize], offset)
		}
	}
	return cmp.Or(failures...)
}
