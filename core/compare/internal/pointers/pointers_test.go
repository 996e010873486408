package pointers_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/compare/internal/pointers"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestPointersAreListedByTarget(t *testing.T) {
	const data = ".data; .quad inner, f, 7"
	c := pairtest.Files(t, "x86_64", "fn f; nop; inner: ret; endfn f;"+data, "nop; inner: ret; moved; f: ret;"+data)
	var out finding.Collector
	list := pointers.Collect(c, &out)
	specimen.Expect(t, out.Findings(), "", "")
	pairtest.Expect(t, "the pointers", list.All, []image.Reference{
		{Old: 0x400000, New: 0x600000, Kind: image.ByEntryPoint},
		{Old: 0x400000, New: 0x600000, At: 0x500008, Size: 8, Kind: image.BySlot},
		{Old: 0x400001, New: 0x400001, At: 0x500000, Size: 8, Kind: image.BySlot, Guessed: true},
	})
	pairtest.Expect(t, "those into the second byte", list.Into(image.Span(0x400001, 1)), list.All[2:])
}

func TestASectionThatClaimsToBeHuge(t *testing.T) {
	source := pairtest.Link(t, "x86_64", "fn f; ret; endfn f; .data; .quad f").ELF.Source
	patient := specimen.Copy(t, fixture.Save(t, "huge", source.Slice(0, source.Size())))
	patient.SetSection(".data", specimen.ShSize, 1<<60)
	p := specimen.OpenBytes(t, patient.Data)
	pairtest.Expect(t, "the pointers", len(pointers.Collect(image.Open(p, p), new(finding.Collector)).All), 2)
}
