package types_test

import (
	"fmt"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestAnAlignmentIsRightOrMarkedAsAssumed(t *testing.T) {
	source := `#define PACKED __attribute__((packed))
		struct holed { char c; long l; };
		struct dense { int a, b; };
		struct PACKED unused { int a, b; };
		struct PACKED placed { int a, b; };
		struct holder { long l; char c; struct placed p; };
		typedef struct PACKED { long a; } element;
		struct table { char c; element e[2]; int i; };
		struct PACKED tight { char c; struct dense d; };
		#pragma pack(2)
		struct halves { char c; struct dense d; };
		`
	cases := []struct {
		name            string
		assumed, packed bool
		// isRight is false only where nothing in the DWARF shows the packing.
		isRight bool
	}{
		{"struct holed", false, false, true}, {"struct dense", true, false, true}, {"struct unused", true, false, false},
		{"struct placed", true, true, true}, {"struct holder", false, false, true}, {"element", true, true, true},
		{"struct table", false, false, true}, {"struct tight", false, true, true}, {"struct halves", false, true, true},
	}
	for i, c := range cases {
		source += fmt.Sprintf("%[1]s used%[2]d; struct answer%[2]d { char align[_Alignof(%[1]s)]; } answer%[2]d;\n", c.name, i)
	}
	for _, compiler := range []string{"gcc", "clang-22"} {
		p := specimen.Open(t, fixture.Make(t, compiler, "-g -c -x c", writeSource(t, source)))
		for i, c := range cases {
			l, want := layoutOf(t, p, c.name), layoutOf(t, p, fmt.Sprint("answer", i)).Size
			if (l.Align == want) != c.isRight || l.AlignAssumed != c.assumed || l.Packed != c.packed {
				t.Errorf("%s aligns it to %d:\n%s", compiler, want, textOf(l))
			}
		}
	}
}

func TestAnInterfacePointerThatCouldBeAlignmentIsUncertain(t *testing.T) {
	l := layoutOf(t, specimen.Open(t, "types/instances.o"), "Watch")
	if brief(l) != "40 base@0+18 hole@18+6 hiddenFields@24+8 limit@32+8" || !l.Fields[2].Uncertain || len(l.Problems) != 1 {
		t.Errorf("%s:\n%s", brief(l), textOf(l))
	}
}
