package unwindrules

import (
	"fmt"

	"github.com/elfwright/elfwright/core/check/internal/elfrules"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/work"
)

// checkOtherFormats examines .ARM.exidx and .sframe.
func (k *checker) checkOtherFormats(tables []*unwind.Table) {
	entries := 0
	for _, t := range k.p.OtherFrames().ARM {
		for _, err := range t.Damage {
			elfrules.Report(k.Collector, damaged, ".ARM.exidx", err)
		}
		entries += len(t.FDEs)
	}
	if entries > 0 {
		k.Examined("unwind", fmt.Sprintf("%d entries in .ARM.exidx", entries))
	}
	for _, t := range k.p.OtherFrames().SFrames {
		for _, err := range t.Damage {
			elfrules.Report(k.Collector, badSFrame, "unreadable", err)
		}
		for _, i := range t.ByAddress {
			k.checkSFrame(&t.FDEs[i], tables)
		}
		k.Examined("unwind", fmt.Sprintf("%d functions in %s", len(t.FDEs), t.Name))
	}
}

// checkSFrame compares where both tables give the CFA by a register. The linker gives a PLT an expression in .eh_frame.
func (k *checker) checkSFrame(f *unwind.FDE, tables []*unwind.Table) {
	if !k.isCode(f.Start, f.End) {
		k.at(badSFrame, "not code", f, f.Start, func() string { return "it covers " + k.span(f.Start, f.End) + ", which is not all code" })
		return
	}
	if len(tables) == 0 || tables[0].Find(f.Start) == nil {
		return
	}
	full := tables[0].Find(f.Start)
	k.p.Env.Meter.Spend(int(full.Size()) * work.DecodeCost)
	k.otherRows.Reset(full)
	for k.rows.Reset(f); k.rows.Next(); {
		row, other := &k.rows.Row, k.otherRows.At(k.rows.Row.Start)
		if other != nil && row.CFA.Kind == unwind.InRegister && other.CFA.Kind == unwind.InRegister && row.CFA != other.CFA {
			k.at(badSFrame, "disagrees", f, row.Start, func() string {
				name := f.Table().Target.Machine.RegisterName
				return fmt.Sprintf("at %v the CFA is %s%+d, and in %s it is %s%+d", k.file.Address(row.Start),
					name(uint64(row.CFA.From)), row.CFA.Offset, tables[0].Name, name(uint64(other.CFA.From)), other.CFA.Offset)
			})
			return
		}
	}
}
