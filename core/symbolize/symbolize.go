// Package symbolize finds the source line of an address, and the functions,
// inlined or not, that it lies in. It reads a unit when an address first falls in it.
package symbolize

import (
	"cmp"
	"errors"
	"slices"

	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/work"
)

// Position is a place in the source. Line 0 means code that belongs to no line.
type Position struct {
	File          string `json:"file,omitempty"`
	Line          uint32 `json:"line,omitempty"`
	Column        uint32 `json:"column,omitempty"`
	Discriminator uint32 `json:"discriminator,omitempty"`
}

// Frame is one function at an address, and the position that it has reached.
type Frame struct {
	// Function is a DW_TAG_subprogram or a DW_TAG_inlined_subroutine. It is not Valid where only the line is known.
	Function dwarf.DIE
	Position
}

// Index answers for one file. Threads may share it.
type Index struct {
	// units is in reverse, so that of several units that claim an address the first wins.
	units []unit
	// listed has the addresses of .debug_aranges, and unlisted finds those of the units that it leaves out.
	listed   spans
	unlisted func() unlistedSpans
}

type unlistedSpans struct {
	spans
	// damage is what kept some unit's addresses from being known.
	damage error
}

type unit struct {
	*dwarf.Unit
	sizeAtZero   uint64
	lineTable    work.Lazy[lines]
	functionTree work.Lazy[functions]
}

func (u *unit) lines() *lines         { return u.lineTable.Get(u.readLines) }
func (u *unit) functions() *functions { return u.functionTree.Get(u.readFunctions) }

// New finds which unit has which addresses: from .debug_aranges, or else from the unit's root, or else from its line table.
// The last two are read only for an address that the first lacks, since half of glibc's units have no code.
// sizeAtZero is the size of the function at address 0, if one is known.
func New(file *dwarf.File, sizeAtZero uint64, env work.Env) *Index {
	var all []*dwarf.Unit
	var sets []dwarf.ArangeSet
	env.Together("", func() { all = file.Units() }, func() { sets, _ = file.Aranges() }) // a unit whose set is damaged gives its own ranges
	x := &Index{units: make([]unit, len(all))}
	ranges := make([][]dwarf.Range, len(all))
	for _, set := range sets {
		if u := file.UnitAt(dwarf.Info, set.Unit); u != nil && u.Offset == set.Unit {
			ranges[u.Index] = append(ranges[u.Index], set.Ranges...)
		}
	}
	resolve := func(ranges [][]dwarf.Range) spans {
		c := claims{doubtsZero: true, sizeAtZero: sizeAtZero}
		for i := range all {
			c.add(len(all)-1-i, ranges[i]...)
		}
		return c.resolve()
	}
	for i := range all {
		u := &x.units[len(all)-1-i]
		u.Unit, u.sizeAtZero = all[i], sizeAtZero
	}
	x.listed = resolve(ranges)
	x.unlisted = work.Once(func() unlistedSpans {
		own, damage := make([][]dwarf.Range, len(all)), make([]error, len(all))
		env.Each("", len(all), func(_, i int) {
			if len(ranges[i]) == 0 && !all[i].IsTypeUnit() {
				own[i], damage[i] = x.units[len(all)-1-i].ownRanges()
			}
		})
		return unlistedSpans{resolve(own), cmp.Or(slices.Concat(file.HeaderErrors(), damage)...)}
	})
	return x
}

// find returns the index in units of the one that has an address.
func (x *Index) find(address uint64) (int, bool) {
	if i, ok := x.listed.find(address); ok {
		return i, true
	}
	unlisted := x.unlisted()
	return unlisted.find(address)
}

func (u *unit) ownRanges() ([]dwarf.Range, error) {
	root, err := u.Root()
	if err != nil || root.Tag == dwarf.TagPartialUnit {
		return nil, err
	}
	if root.Has(dwarf.AttrRanges) || root.Has(dwarf.AttrHighPC) {
		return root.Ranges(nil)
	}
	var ranges []dwarf.Range
	for _, s := range u.lines().sequences {
		ranges = append(ranges, s.Range)
	}
	return ranges, u.lines().damage
}

// Prepare reads, on all threads, the units that some addresses fall in. Threads that
// went through neighbouring addresses instead would each wait for the unit that the other is reading.
func (x *Index) Prepare(addresses []uint64, env work.Env) {
	var needed []*unit
	seen := make([]bool, len(x.units))
	for _, address := range addresses {
		if i, ok := x.find(address); ok && !seen[i] {
			needed, seen[i] = append(needed, &x.units[i]), true
		}
	}
	slices.SortFunc(needed, func(a, b *unit) int { return cmp.Compare(b.End-b.Offset, a.End-a.Offset) })
	env.Each("", 2*len(needed), func(_, job int) {
		if job%2 == 0 {
			needed[job/2].functions()
		} else {
			needed[job/2].lines()
		}
	})
}

// Position returns the line table's row for an address.
func (x *Index) Position(address uint64) (Position, bool) {
	if i, ok := x.find(address); ok {
		return x.units[i].lines().at(address)
	}
	return Position{}, false
}

// ErrNoSplitUnit means that a unit's functions are in a .dwo or .dwp file that is not at hand.
var ErrNoSplitUnit = errors.New("the unit's .dwo or .dwp file is missing, so inlined calls are unknown")

// frameCost is the meter's charge for a frame, since a file can nest inlined calls without end.
const frameCost = 64

// Frames appends the frames at an address, innermost first. An error says why some may be missing.
func (x *Index) Frames(frames []Frame, address uint64) ([]Frame, error) {
	i, ok := x.find(address)
	if !ok {
		return frames, x.unlisted().damage
	}
	lines, functions := x.units[i].lines(), x.units[i].functions()
	position, hasLine := lines.at(address)
	node, ok := functions.spans.find(address)
	if !ok && hasLine {
		frames = append(frames, Frame{Position: position})
	}
	for ok {
		d, _ := functions.unit.DIEAt(functions.nodes[node].offset)
		frames = append(frames, Frame{d, position})
		node = int(functions.nodes[node].parent)
		if ok = node >= 0 && d.Tag == dwarf.TagInlinedSubroutine; ok {
			position = lines.callSite(d)
		}
	}
	functions.unit.File.Meter.Spend(len(frames) * frameCost)
	return frames, cmp.Or(lines.damage, functions.damage)
}
