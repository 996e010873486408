package input_test

import (
	"testing"

	"github.com/elfwright/elfwright/core/rewrite/internal/stagetest"
)

func TestTheKindOfFileIsKnown(t *testing.T) {
	for _, c := range []struct {
		option                           string
		isFixed, isExecutable, needsPads bool
	}{{"-static", true, true, false}, {"-pie", false, true, false}, {"-shared", false, false, false}, {"-zforce-ibt", true, true, true}} {
		in := stagetest.Open(t, "x86_64", "begin _start; ret; end _start; begin next; ret; end next", c.option)
		if in.IsFixed != c.isFixed || in.IsExecutable() != c.isExecutable || in.NeedsLandingPads != c.needsPads {
			t.Errorf("%s: fixed %v, executable %v, landing pads %v", c.option, in.IsFixed, in.IsExecutable(), in.NeedsLandingPads)
		}
		if next, ok := in.SymbolAddress("next"); !ok || in.NextPart(in.Function("_start").Entry()+1) != next || in.Defines("ext") {
			t.Errorf("%s: next is at %#x", c.option, next)
		}
	}
}
