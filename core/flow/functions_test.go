package flow_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func extents(code *flow.Code) (all []string) {
	for _, f := range code.Functions {
		var parts []flow.Range
		for _, part := range f.Parts {
			parts = append(parts, part.Range)
		}
		all = append(all, fmt.Sprintf("%x", parts))
	}
	return all
}

func TestStrippingLosesNoFunction(t *testing.T) {
	withCold := filepath.Join(t.TempDir(), "switches.so")
	fixture.Run(t, "gcc", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-o", withCold, fixture.Path("flow/switches.c"))
	if f, err := load(t, withCold).Find("with_cold_cases"); err != nil || len(f.Parts) != 2 {
		t.Fatalf("gcc split nothing off: %v, %v", f, err)
	}
	for _, name := range []string{withCold, "cases/goto/x64-gcc-rela.pie", "cases/goto/x64-clang-relr.so", "cases/goto/a64-gcc-relr.pie", "cases/pauth/gcc-standard.pie"} {
		stripped := filepath.Join(t.TempDir(), "stripped")
		fixture.Run(t, "llvm-strip-22", "-o", stripped, fixture.Path(name))
		if diff := cmp.Diff(extents(load(t, name)), extents(load(t, stripped))); diff != "" {
			t.Errorf("%s (-with symbols +stripped):\n%s", name, diff)
		}
	}
}

func TestFunctionsWithNeitherSymbolsNorFDEs(t *testing.T) {
	code := load(t, fixture.Link(t, fixture.Assemble(t, "x86_64", `
		.globl _start; _start: call called; lea pointed(%rip), %rdi; lea table(%rip), %rsi; hlt; .p2align 4
		called: test %edi, %edi; je 1f; ret; 1: jmp stored; .p2align 4
		pointed: ret; .p2align 4
		stored: inc %eax; ret; .p2align 4
		table: .byte 6, 7, 6, 7
		.data; .quad stored`), "-s", "-pie"))
	var got []string
	for _, f := range code.Functions {
		got = append(got, fmt.Sprint(f.Parts[0].Origin, " ", f.Size()))
	}
	if diff := cmp.Diff([]string{"entry 20", "call 7", "reference 1", "reference 3"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPLTNamesMatchObjdump(t *testing.T) {
	paths := []string{fixture.Path("cases/pauth/gcc-standard.pie"), fixture.Path("cases/goto/a64-clang-rela.pie")}
	for _, options := range []string{"-fuse-ld=bfd", "-fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold"} {
		paths = append(paths, filepath.Join(t.TempDir(), "switches.so"))
		fixture.Run(t, "gcc", append(strings.Fields(options), "-fPIC", "-shared", "-o", paths[len(paths)-1], fixture.Path("flow/switches.c"))...)
	}
	for i, path := range paths {
		code, objdump := load(t, path), "objdump"
		if i < 2 {
			objdump = "aarch64-linux-gnu-objdump"
		}
		stubs := regexp.MustCompile(`(?m)^0*([0-9a-f]+) <(\w+@plt)>:`).FindAllStringSubmatch(fixture.Run(t, objdump, "-d", path), -1)
		for _, stub := range stubs {
			if f, err := code.Find(stub[2]); err != nil || fmt.Sprintf("%x", f.Entry()) != stub[1] {
				t.Errorf("%s: %s is at %s, and we have %v (%v)", path, stub[2], stub[1], f, err)
			}
		}
		if len(stubs) < 3 {
			t.Errorf("%s: objdump names %d entries", path, len(stubs))
		}
	}
}

func TestNamesEntriesAndCalls(t *testing.T) {
	local := func(name, body string) string { return strings.Replace(function(name, body), ".globl", ".local", 1) }
	code := load(t, fixture.Link(t, fixture.Assemble(t, "x86_64",
		function("__impl", "call leaf@PLT; call leaf@PLT; je __impl.cold; .globl second; second: jmp puts@PLT")+
			".weak public; .set public, __impl\n"+
			local("__impl.cold", "call outlined.cold.1; ud2")+
			function("leaf", "ret")+
			function("outlined", "call outlined.cold.1; ret")+
			local("outlined.cold.1", "ret")), "-shared"))
	g := graphOf(t, code, "second")
	var callees, callers []string
	for _, callee := range code.Callees(g.Function) {
		callees = append(callees, code.Name(callee.Function))
	}
	for _, caller := range code.Callers(graphOf(t, code, "outlined.cold.1").Function) {
		callers = append(callers, code.Name(caller))
	}
	got := fmt.Sprint(code.Name(g.Function), code.Aliases(g.Function), len(g.Function.Parts), g.Blocks[1].Roles == flow.Entry, callees, callers)
	if want := "public[__impl] 2 true [leaf puts@plt outlined.cold.1] [public outlined]"; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestFind(t *testing.T) {
	var source string
	for _, name := range []string{"add", "_ZN4math5twiceEi", "_ZN4math5twiceEd", "_ZN4math3Vec4sizeEv", "_ZN4math3VecplERKS0_", "_ZN4math3maxIiEET_S1_", "_ZN5crate4main17h0123456789abcdefE",
		"_RNvNtCs27x_4core3fmt5write", "json.Decoder.Decode", "dict_get_item", "dict_set_item"} {
		source += function(name, "nop; jmp missing")
	}
	code := load(t, fixture.Assemble(t, "x86_64", source+".data; variable: .long 0"))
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
		"math::twice":         `names 2 functions; give the address of one: "math::twice(int)" at .text+0x6, "math::twice(double)" at .text+0xc`,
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
		if f, err := code.Find(typed); err == nil && code.Name(f) != want {
			t.Errorf("%q finds %s, want %s", typed, code.Name(f), want)
		} else if err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(want, " ")) {
			t.Errorf("%q: %v; want %s", typed, err, want)
		}
	}
}

func TestPLTWithoutSectionHeaders(t *testing.T) {
	for name, callee := range map[string]string{"/lib/x86_64-linux-gnu/libm.so.6": "fputs@plt", "cases/pauth/gcc-standard.pie": "printf@plt"} {
		bare := filepath.Join(t.TempDir(), "bare")
		fixture.Run(t, "llvm-objcopy-22", "--strip-sections", fixture.Path(name), bare)
		want := graphOf(t, load(t, name), callee).Function.Parts[0].Range
		if f, part := load(t, bare).At(want.Start); f == nil || part.Name != callee || part.Range != want {
			t.Errorf("%s: got %v, want %s at %v", name, part, callee, want)
		}
	}
}

func TestDescriptorsNameTheirCode(t *testing.T) {
	code := load(t, fixture.Make(t, "powerpc64le-linux-gnu-gcc", "-O2 -mbig-endian -mabi=elfv1 -shared -fPIC -nostdlib", fixture.Path("disasm/shapes.c")))
	for typed, want := range map[string]string{"choose": "choose", ".choose": "choose", ".opd+0x18": "choose", ".opd+0": "step"} {
		if f, err := code.Find(typed); err != nil || code.Name(f) != want {
			t.Errorf("%q finds %v (%v), want %s", typed, f, err, want)
		}
	}
}

func TestStrippedGoKeepsItsFunctions(t *testing.T) {
	source, built := fixture.Save(t, "main.go", []byte("package main\nfunc main() { println(1) }\n")), filepath.Join(t.TempDir(), "built")
	fixture.Run(t, "go", "build", "-o", built, source)
	whole, stripped := load(t, built), load(t, fixture.Make(t, "llvm-strip-22", "", built))
	for _, f := range whole.Functions {
		want := f.Parts[0]
		if _, got := stripped.At(want.Start); !strings.HasPrefix(want.Name, "go:") && (got == nil || got.Range != want.Range || got.Origin != flow.FromGo) {
			t.Errorf("%+v has become %+v", want, got)
		}
	}
	if _, err := stripped.Find("main.main"); err != nil || len(whole.Functions) < 500 {
		t.Errorf("%d functions; %v", len(whole.Functions), err)
	}
}

func TestASectionThatWrapsRoundHoldsNoFunction(t *testing.T) {
	patient := specimen.Copy(t, "cases/goto/x64-gcc-rela.so")
	patient.SetSection(".text", specimen.ShSize, 1<<64-0x100)
	patient.SetEntry(".symtab", patient.Symbols().Len()-1, specimen.StSize, 1<<64-1)
	checkInvariants(t, patient.Data)
}
