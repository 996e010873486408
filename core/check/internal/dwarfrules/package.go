package dwarfrules

import (
	"github.com/elfwright/elfwright/core/dwarf"
	"github.com/elfwright/elfwright/core/finding"
)

// checkPackage checks CUIndex or TUIndex of a .dwp file.
func checkPackage(f *dwarf.File, index dwarf.Section, out *finding.Collector) {
	rows, err := f.PackageIndex(index)
	if err != nil {
		reportDamage(out, badPackage, f, index, err)
		return
	}
	fault := func(format string, args ...any) { faultIn(out, badPackage, f, index, 0, format, args...) }
	var parts [dwarf.SectionCount][]claim
	for i := range rows {
		row := &rows[i]
		if !row.Reachable {
			fault("a search of the hash table does not find row %d", i+1)
			continue
		}
		for column, part := range row.Parts {
			s, end := dwarf.Section(column), part.Offset+part.Size
			if part.Size > 0 && end > uint64(len(f.Data(s))) {
				fault("row %d has %#x to %#x of %s, which ends at %#x", i+1, part.Offset, end, f.SectionName(s), len(f.Data(s)))
			} else if part.Size > 0 && (index == dwarf.CUIndex || s == row.Home()) {
				// The type units of one .dwo share their other parts.
				parts[s] = append(parts[s], claim{Range: dwarf.Range{Low: part.Offset, High: end}})
			}
		}
		home := row.Parts[row.Home()]
		u := f.UnitAt(row.Home(), dwarf.DIEOffset(home.Offset))
		if u == nil || uint64(u.Offset) != home.Offset || uint64(u.End) > home.Offset+home.Size {
			fault("row %d has %#x bytes at %#x of %s, which are not a unit", i+1, home.Size, home.Offset, f.SectionName(row.Home()))
		} else if id := u.Info().DWOID; id != row.Signature {
			fault("row %d has the signature %#x, and its unit %#x", i+1, row.Signature, id)
		}
	}
	for s, claims := range parts {
		eachOverlap(claims, func(earlier, later claim) {
			fault("two rows share %#x to %#x of %s", later.Low, min(earlier.High, later.High), f.SectionName(dwarf.Section(s)))
		})
	}
}
