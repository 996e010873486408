package layout_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/compare/internal/image"
	"github.com/elfwright/elfwright/core/compare/internal/layout"
	"github.com/elfwright/elfwright/core/compare/internal/pairtest"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestDataMayDifferOnlyWhereItIsAccountedFor(t *testing.T) {
	const f = "fn f; ret; endfn f; .data;"
	p := pairtest.Pairs(t, f+".quad 1, 2", f+".quad 1, 3")
	for rules, tables := range map[string]image.Ranges{"": {image.Span(0x500008, 8)}, "rewrite/data": {image.Span(0x500000, 8)}} {
		var out finding.Collector
		layout.CheckData(p, nil, tables, &out)
		specimen.Expect(t, out.Findings(), rules, "")
	}
}

func TestBuildsAreToldApartByTheirIds(t *testing.T) {
	for _, c := range []struct{ constant, id, rules string }{
		{"2", "0x22222222", "rewrite/unrelated"}, {"1", "0x22222222", ""}, {"2", "0x11111111", ""}, {"2", "0x11111110", ""},
	} {
		original := pairtest.Link(t, "x86_64", "fn f; mov $1, %eax; ret; endfn f", "--build-id=0x11111111")
		output := pairtest.Link(t, "x86_64", "fn f; mov $"+c.constant+", %eax; ret; endfn f", "--build-id="+c.id)
		var out finding.Collector
		layout.IsAnotherBuild(image.Open(original, output), func(int) bool { return true }, &out)
		specimen.Expect(t, out.Findings(), c.rules, "")
	}
}
