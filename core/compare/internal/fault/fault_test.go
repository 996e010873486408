package fault_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/fault"
	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestAWrongEntryIsToldWhatToHold(t *testing.T) {
	c := pairtest.Files(t, "x86_64", "fn f; nop; nop; ret; endfn f", "")
	entry := image.Reference{Old: 0x400002, New: 0x400001, At: 0x500000, Base: 0x400000, Size: 4, Kind: image.ByTable}
	var out finding.Collector
	fault.Misdirected(c, fault.WrongTarget, entry, 0x400002).AddTo(&out)
	specimen.Expect(t, out.Findings(), "rewrite/wrong-target", "holds 0x1, which leads to 0x400001 (f+0x1, block 0); it should hold 0x2")
}
