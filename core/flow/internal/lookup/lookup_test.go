package lookup_test

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/lookup"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestSpellingsAndSuggestions(t *testing.T) {
	var source string
	for _, name := range []string{"add", "_ZN4math5twiceEi", "_ZN4math5twiceEd", "_ZN4math3Vec4sizeEv", "_ZN4math3VecplERKS0_",
		"_ZN4math3maxIiEET_S1_", "_ZN5crate4main17h0123456789abcdefE",
		"_RNvNtCs27x_4core3fmt5write", "json.Decoder.Decode", "dict_get_item", "dict_set_item"} {
		source += flowtest.Function(name, "nop; jmp missing")
	}
	index := flowtest.Open(t, fixture.Assemble(t, "x86_64", source+".data; variable: .long 0"))
	for typed, want := range map[string]string{
		"add":                 "add",
		" add\r\n":            "add",
		".text+0X7":           "_ZN4math5twiceEi",
		"0x7":                 "_ZN4math5twiceEi",
		"func_.text+0x6":      "_ZN4math5twiceEi",
		"math::twice(double)": "_ZN4math5twiceEd",
		"math::Vec::size":     "_ZN4math3Vec4sizeEv",
		"size":                "_ZN4math3Vec4sizeEv",
		"Vec::operator+":      "_ZN4math3VecplERKS0_",
		"math::max":           "_ZN4math3maxIiEET_S1_",
		"math::max<int>":      "_ZN4math3maxIiEET_S1_",
		"crate::main":         "_ZN5crate4main17h0123456789abcdefE",
		"math::twice":         `give the address of one: "math::twice(int)" at .text+0x6, "math::twice(double)" at .text+0xc`,
		"addd":                `did you mean "add" at .text+0x0`,
		"Twice":               `did you mean "math::twice(int)"`,
		"math::twise":         `did you mean "math::twice(int)"`,
		"core::fmt::wirte":    `did you mean "core::fmt::write"`,
		"_ZN4math5twiseEi":    `did you mean "math::twice(int)" at .text+0x6`,
		"_ZN4math3Vec4sixe":   `did you mean "math::Vec::size()"`,
		"Decoder.Decode":      "json.Decoder.Decode",
		"json.Decoder.Decdoe": `did you mean "json.Decoder.Decode"`,
		"Dict_SetIten":        `did you mean "dict_set_item"`,
		"missing":             "is not defined in this file",
		"variable":            "is a symbol, but not a function",
		"0x999":               "no section of this object holds address 0x999",
		"":                    "name a function",
	} {
		if f, err := lookup.Function(index, typed); err == nil && f.Parts[0].Name != want {
			t.Errorf("%q finds %s, want %s", typed, f.Parts[0].Name, want)
		} else if err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(want, " ")) {
			t.Errorf("%q: %v; want %s", typed, err, want)
		}
	}
}

func TestDescriptorsNameTheirCode(t *testing.T) {
	index := flowtest.Open(t, fixture.Make(t, "powerpc64le-linux-gnu-gcc", "-O2 -mbig-endian -mabi=elfv1 -shared -fPIC -nostdlib",
		fixture.Path("disasm/shapes.c")))
	for typed, want := range map[string]string{"choose": "choose", ".choose": "choose", ".opd+0x18": "choose", ".opd+0": "step"} {
		if f, err := lookup.Function(index, typed); err != nil || f.Parts[0].Name != want {
			t.Errorf("%q finds %v (%v), want %s", typed, f, err, want)
		}
	}
}
