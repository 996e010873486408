package functions_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/flow/internal/flowtest"
	"github.com/elfwright/elfwright/core/flow/internal/functions"
	"github.com/elfwright/elfwright/core/flow/internal/lookup"
	"github.com/elfwright/elfwright/core/flow/internal/memory"
	"github.com/elfwright/elfwright/internal/fixture"
)

func extents(index *functions.Index) (all []string) {
	for _, f := range index.Functions {
		var parts []memory.Range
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
	if f, err := lookup.Function(flowtest.Open(t, withCold), "with_cold_cases"); err != nil || len(f.Parts) != 2 {
		t.Fatalf("gcc split nothing off: %v, %v", f, err)
	}
	for _, name := range []string{withCold, "cases/goto/x64-gcc-rela.pie", "cases/goto/x64-clang-relr.so", "cases/goto/a64-gcc-relr.pie",
		"cases/pauth/gcc-standard.pie"} {
		stripped := filepath.Join(t.TempDir(), "stripped")
		fixture.Run(t, "llvm-strip-22", "-o", stripped, fixture.Path(name))
		if diff := cmp.Diff(extents(flowtest.Open(t, name)), extents(flowtest.Open(t, stripped))); diff != "" {
			t.Errorf("%s (-with symbols +stripped):\n%s", name, diff)
		}
	}
}

func TestFunctionsWithNeitherSymbolsNorFDEs(t *testing.T) {
	index := flowtest.Open(t, fixture.Link(t, fixture.Assemble(t, "x86_64", `
		.globl _start; _start: call called; lea pointed(%rip), %rdi; lea table(%rip), %rsi; hlt; .p2align 4
		called: test %edi, %edi; je 1f; ret; 1: jmp stored; .p2align 4
		pointed: ret; .p2align 4
		stored: inc %eax; ret; .p2align 4
		table: .byte 6, 7, 6, 7
		.data; .quad stored`), "-s", "-pie"))
	var got []string
	for _, f := range index.Functions {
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
		fixture.Run(t, "gcc", append(strings.Fields(options), "-fPIC", "-shared", "-o", paths[len(paths)-1],
			fixture.Path("flow/switches.c"))...)
	}
	for i, path := range paths {
		index, objdump := flowtest.Open(t, path), "objdump"
		if i < 2 {
			objdump = "aarch64-linux-gnu-objdump"
		}
		stubs := regexp.MustCompile(`(?m)^0*([0-9a-f]+) <(\w+@plt)>:`).FindAllStringSubmatch(fixture.Run(t, objdump, "-d", path), -1)
		for _, stub := range stubs {
			if f, err := lookup.Function(index, stub[2]); err != nil || fmt.Sprintf("%x", f.Entry()) != stub[1] {
				t.Errorf("%s: %s is at %s, and we have %v (%v)", path, stub[2], stub[1], f, err)
			}
		}
		if len(stubs) < 3 {
			t.Errorf("%s: objdump names %d entries", path, len(stubs))
		}
	}
}

func TestPLTWithoutSectionHeaders(t *testing.T) {
	for name, callee := range map[string]string{"/lib/x86_64-linux-gnu/libm.so.6": "fputs@plt",
		"cases/pauth/gcc-standard.pie": "printf@plt"} {
		bare := filepath.Join(t.TempDir(), "bare")
		fixture.Run(t, "llvm-objcopy-22", "--strip-sections", fixture.Path(name), bare)
		want := flowtest.Named(t, flowtest.Open(t, name), callee).Parts[0].Range
		if f, part := flowtest.Open(t, bare).At(want.Start); f == nil || part.Name != callee || part.Range != want {
			t.Errorf("%s: got %v, want %s at %v", name, part, callee, want)
		}
	}
}

func TestStrippedGoKeepsItsFunctions(t *testing.T) {
	source, built := fixture.Save(t, "main.go", []byte("package main\nfunc main() { println(1) }\n")), filepath.Join(t.TempDir(), "built")
	fixture.Run(t, "go", "build", "-o", built, source)
	whole, stripped := flowtest.Open(t, built), flowtest.Open(t, fixture.Make(t, "llvm-strip-22", "", built))
	for _, f := range whole.Functions {
		want := f.Parts[0]
		if _, got := stripped.At(want.Start); !strings.HasPrefix(want.Name, "go:") &&
			(got == nil || got.Range != want.Range || got.Origin != functions.FromGo) {
			t.Errorf("%+v has become %+v", want, got)
		}
	}
	if _, err := lookup.Function(stripped, "main.main"); err != nil || len(whole.Functions) < 500 {
		t.Errorf("%d functions; %v", len(whole.Functions), err)
	}
}
