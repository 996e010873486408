package unwindrules

import (
	"cmp"
	abi "debug/elf"
	"fmt"
	"slices"

	"github.com/elfwright/elfwright/core/check/internal/elfrules"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/unwind"
)

func (k *checker) checkIndex(frames *program.Frames) {
	var table *unwind.Table
	index := frames.Index
	for _, t := range frames.Tables {
		if !t.Debug && (table == nil || index != nil && t.Address == index.Frames) {
			table = t
		}
	}
	hasFDEs := table != nil && len(table.ByAddress) > 0
	// A static program registers its frames as it starts, and needs no index.
	s := cmp.Or(k.file.Segment(abi.PT_GNU_EH_FRAME), k.file.Segment(elf.SegmentSolarisUnwind))
	if hasFDEs && (s == nil || s.MemorySize == 0) && k.file.NeedsDynamicLoader() {
		k.Addf(noIndex, "segment", table.Name, "it has %d FDEs, and the file has no PT_GNU_EH_FRAME", len(table.ByAddress))
	}
	if index == nil || k.file.IsObject() {
		return
	}
	k.Examined("unwind", fmt.Sprintf("%d entries in %s", index.Count, index.Name))
	switch {
	case frames.IndexDamage != nil:
		elfrules.Report(k.Collector, damaged, index.Name, frames.IndexDamage)
	case table == nil && index.Count > 0:
		k.Addf(indexDisagrees, "start", index.Name, "it places .eh_frame at %#x, where nothing is loaded", index.Frames)
	case table == nil:
	case index.Frames != table.Address && !k.reportPartial(index, table):
		k.Addf(indexDisagrees, "start", index.Name, "it places .eh_frame at %#x, not at %#x", index.Frames, table.Address)
	case index.Encoding == unwind.Omitted && hasFDEs:
		k.Addf(noIndex, "table", index.Name, "it has no search table for the %d FDEs", len(table.ByAddress))
	default:
		k.checkEntries(index, table)
	}
}

// reportPartial reports an index that starts at a later CIE, if the FDEs before that have no exception tables.
func (k *checker) reportPartial(index *unwind.Index, table *unwind.Table) bool {
	offset := index.Frames - table.Address
	before, _ := table.IndexAt(offset)
	startsAtCIE := slices.ContainsFunc(table.CIEs, func(cie *unwind.CIE) bool { return cie.Offset == offset })
	if !startsAtCIE || slices.ContainsFunc(table.FDEs[:before], func(f unwind.FDE) bool { return f.LSDA != 0 }) {
		return false
	}
	k.Addf(partialIndex, "", index.Name, "it starts at %s+%#x, after %s", table.Name, offset, finding.Count(before, "FDE"))
	return true
}

func (k *checker) atEntry(rule *finding.Rule, cause string, index *unwind.Index, i int, detail func() string) {
	k.Add(rule, cause, func() finding.Place {
		start, _ := index.Entry(i)
		return finding.Place{
			Where: fmt.Sprintf("%s[%d]", index.Name, i), Detail: detail(),
			Link: finding.Link{Section: index.Name, Row: &i, Address: k.file.Address(start).String()},
		}
	})
}

func (k *checker) checkEntries(index *unwind.Index, table *unwind.Table) {
	starts, fdes := make([]uint64, index.Count), make([]*unwind.FDE, index.Count)
	sound := true
	next := 0 // FDEs are mostly in address order too, which saves a search
	for i := range index.Count {
		start, address := index.Entry(i)
		if starts[i] = start; i > 0 && start < starts[i-1] {
			sound = false
			k.atEntry(indexUnsorted, "", index, i, func() string {
				return fmt.Sprintf("its address, %#x, is below the one before, %#x", start, starts[i-1])
			})
		}
		if offset := address - table.Address; next >= len(table.FDEs) || table.FDEs[next].Offset != offset {
			var found bool
			if next, found = table.IndexAt(offset); !found {
				if sound = false; len(table.Damage) == 0 {
					k.atEntry(indexDisagrees, "no FDE", index, i,
						func() string { return fmt.Sprintf("it points to %#x, where no FDE starts", address) })
				}
				continue
			}
		}
		f := &table.FDEs[next]
		if fdes[i], next = f, next+1; f.Start != start && !f.Dead {
			sound = false
			k.atEntry(indexDisagrees, "address", index, i, func() string {
				return fmt.Sprintf("its address is %#x, but its FDE, %s, starts at %#x", start, k.name(f), f.Start)
			})
		}
	}
	if sound {
		k.checkLookups(table, index.Frames-table.Address, starts, fdes)
	}
}

// checkLookups follows an unwinder, which takes the last entry at or below an address, to the last byte of each FDE.
func (k *checker) checkLookups(table *unwind.Table, firstOffset uint64, starts []uint64, fdes []*unwind.FDE) {
	for _, i := range table.ByAddress {
		f := &table.FDEs[i]
		after, _ := slices.BinarySearch(starts, f.End)
		switch {
		case f.Offset < firstOffset:
		case after == 0 || starts[after-1] < f.Start:
			k.at(indexDisagrees, "missing", f, f.Start, func() string { return "the index has no entry for its " + k.span(f.Start, f.End) })
		case fdes[after-1].Start == fdes[after-1].End:
			k.at(hiddenFDE, "", f, starts[after-1], func() string {
				return fmt.Sprintf("from %#x on, the index leads to the empty FDE at %#x instead", starts[after-1], fdes[after-1].Offset)
			})
		}
	}
}
