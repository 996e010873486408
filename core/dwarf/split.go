package dwarf

import (
	"slices"
	"sync/atomic"

	"github.com/elfwright/elfwright/core/internal/cursor"
)

// splitLink joins the two halves of a split unit.
type splitLink struct {
	split    func() *Unit
	skeleton atomic.Pointer[Unit]
}

// IsSkeleton reports whether the unit's entries are in a .dwo or .dwp file.
func (u *Unit) IsSkeleton() bool {
	return !u.File.Split && (u.Type == UnitSkeleton || u.Version < 5 && u.Info().DWOName != "")
}

// SplitUnit returns a skeleton's other half, or nil if the unit is no skeleton or the half is missing.
func (u *Unit) SplitUnit() *Unit { return u.split() }

// Primary returns the skeleton of a split unit, which has its ranges, addresses and lines. Any other unit is its own.
func (u *Unit) Primary() *Unit {
	if skeleton := u.skeleton.Load(); skeleton != nil {
		return skeleton
	}
	return u
}

func (u *Unit) findSplit() *Unit {
	if u.File.FindSplit == nil || !u.IsSkeleton() {
		return nil
	}
	file := u.File.FindSplit(u)
	if file == nil {
		return nil
	}
	split := file.UnitWithID(u.Info().DWOID)
	if split != nil {
		split.skeleton.CompareAndSwap(nil, u)
	}
	return split
}

// UnitWithID returns the compile unit of a split file that has a DWO id, or nil.
func (f *File) UnitWithID(id uint64) *Unit { return f.splitIDs()[id] }

func (f *File) indexSplitIDs() map[uint64]*Unit {
	index := map[uint64]*Unit{}
	for _, u := range slices.Backward(f.Units()) {
		if u.Type == UnitSplitCompile {
			index[u.Signature] = u
		} else if !u.IsTypeUnit() {
			index[u.Info().DWOID] = u
		}
	}
	return index
}

// Extent is a part of a section.
type Extent struct{ Offset, Size uint64 }

// PackageRow says which part of each section belongs to one unit of a .dwp file.
type PackageRow struct {
	Signature uint64
	// Reachable is whether a search of the hash table finds the row.
	Reachable bool
	Parts     [LocLists + 1]Extent
}

// Home is the section that holds the row's unit.
func (r *PackageRow) Home() Section {
	if r.Parts[Types].Size > 0 {
		return Types
	}
	return Info
}

type packageKey struct {
	section Section
	offset  DIEOffset
}

func (f *File) packageRows() map[packageKey]*PackageRow {
	if !f.Split {
		return nil
	}
	byUnit := map[packageKey]*PackageRow{}
	for _, s := range []Section{CUIndex, TUIndex} {
		rows, _ := f.PackageIndex(s)
		for i := range rows {
			row := &rows[i]
			byUnit[packageKey{row.Home(), DIEOffset(row.Parts[row.Home()].Offset)}] = row
		}
	}
	return byUnit
}

// The DW_SECT_ codes of the GNU index and of the standard one. Others are of macros.
var (
	gnuColumns      = [...]Section{1: Info, 2: Types, 3: Abbrevs, 4: Line, 5: Loc, 6: StrOffsets, 7: SectionCount, 8: SectionCount}
	standardColumns = [...]Section{1: Info, 2: SectionCount, 3: Abbrevs, 4: Line, 5: LocLists, 6: StrOffsets, 7: SectionCount, 8: RngLists}
)

// PackageIndex reads CUIndex or TUIndex (DWARF 5, section 7.3.5.3).
func (f *File) PackageIndex(s Section) ([]PackageRow, error) {
	c := f.cursor(s)
	if c.Left() == 0 {
		return nil, nil
	}
	kinds := gnuColumns
	if peek := c; c.U32() != 2 {
		if version := peek.U16(); version != 5 {
			c.Failf("the index's version is %d, not 2 or 5", version)
		}
		kinds = standardColumns
	}
	columns, count, slots := uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	if slots&(slots-1) != 0 || slots < count || columns >= uint64(len(kinds)) {
		c.Failf("the index has %d slots for %d units and %d columns; slots must be a large enough power of two, and columns at most 8",
			slots, count, columns)
	}
	signatures, numbers := c.Bytes(8*slots), c.Bytes(4*slots)
	heads, offsets, sizes := c.Sub(4*columns), c.Bytes(4*columns*count), c.Bytes(4*columns*count)
	if c.Err() != nil {
		return nil, c.Err()
	}
	rows := make([]PackageRow, count)
	for column := range columns {
		code := heads.U32()
		if code == 0 || code >= uint32(len(kinds)) {
			heads.Failf("column %d is of section %d, not 1 to 8", column, code)
			return nil, heads.Err()
		}
		for i := uint64(0); i < count && kinds[code] != SectionCount; i++ {
			at := 4 * (i*columns + column)
			rows[i].Parts[kinds[code]] = Extent{uint64(f.Order.U32(offsets[at:])), uint64(f.Order.U32(sizes[at:]))}
		}
	}
	for slot := range slots {
		number := uint64(f.Order.U32(numbers[4*slot:]))
		if number > count {
			return rows, f.errorf(s, 16+8*slots+4*slot, "slot %d names row %d of %d", slot, number, count)
		} else if number > 0 {
			row := &rows[number-1]
			row.Signature = f.Order.U64(signatures[8*slot:])
			row.Reachable = probeReaches(f.Order, numbers, row.Signature, slot)
		}
	}
	return rows, nil
}

// maxProbes bounds a search of a package's hash table, which is at most two thirds full.
const maxProbes = 1000

func probeReaches(order cursor.Order, numbers []byte, signature, slot uint64) bool {
	mask := uint64(len(numbers)/4 - 1)
	at := signature & mask
	for i := 0; i < maxProbes && at != slot && order.U32(numbers[4*at:]) != 0; i++ {
		at = (at + (signature>>32&mask | 1)) & mask
	}
	return at == slot
}

// LinesInSection is the root's DW_AT_stmt_list, counted from the start of the section even in a package.
func (u *Unit) LinesInSection() LineOffset {
	if u.row != nil {
		return u.Info().Lines + LineOffset(u.row.Parts[Line].Offset)
	}
	return u.Info().Lines
}
