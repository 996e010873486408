package operand_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/lookahead"
	"github.com/elfwright/elfwright/core/compare/internal/operand"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/tables"
	"github.com/elfwright/elfwright/core/isa"
)

func TestKindsOfOperand(t *testing.T) {
	p := pairtest.Pairs(t, "fn f; lea 1f(%rip), %rax; ret; 1: label: ret; endfn f; fn g; ret; endfn g", "")
	body, label, g := pairtest.Body(t, p.Files), pairtest.At(t, p.Old, "label"), pairtest.At(t, p.Old, "g")
	type result struct {
		isLabel      bool
		open, faults int
	}
	for name, c := range map[string]struct {
		old, now uint64
		want     result
	}{
		"a label":          {label, label, result{isLabel: true}},
		"another function": {g, g, result{open: 1}},
		"the same data":    {0x500000, 0x500000, result{}},
		"other data":       {0x500000, 0x500004, result{faults: 1}},
	} {
		checker := operand.Checker{Scanner: &lookahead.Scanner{Pairs: p}, Results: &operand.Results{}, Body: body}
		checker.Tables = tables.NewTracker(p.Files, body)
		checker.Tables.Reset(false)
		isLabel := checker.Follow(&image.Reference{Old: c.old, New: c.now, Kind: image.ByOperand}, 0x400000, isa.Address, false)
		pairtest.Expect(t, name, result{isLabel, len(checker.Open), len(checker.Faults)}, c.want)
	}
}
