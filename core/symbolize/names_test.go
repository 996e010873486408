package symbolize_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestTheKernelsSizeChoosesAmongFunctionsOfOneName(t *testing.T) {
	static := func(size int) string {
		return fixture.Assemble(t, "x86_64",
			fmt.Sprintf(".balign 16; .type show,@function; show: .fill %d,1,0xc3; .size show,.-show", size))
	}
	p := specimen.Open(t, fixture.Link(t, static(0x54), static(0x14), static(0x34), "-shared", "-Ttext=0x10000"))
	for query, want := range map[string]uint64{
		"show+0x2/0x20": 0x10002, "show+0x2/0x14": 0x10002, "show+0x2/0x40": 0x10022, "show+0x2/0x40 [ext4]": 0x10022,
		"show+0x2/0x60": 0x10062,
	} {
		if a := answers(t, p, query)[0]; a.Error != "" || a.Address.Value != want {
			t.Errorf("%s: got %v %s, want %#x", query, a.Address, a.Error, want)
		}
	}
	reply, err := view.Addr(p, &view.AddrRequest{Addresses: []string{"show+0x2/0x30", "show+0x2"}})
	if err != nil || reply.Rows[0].Error == "" || reply.Rows[1].Error == "" || !strings.Contains(reply.Messages()[0], "another build") {
		t.Errorf("%+v, %v", reply, err)
	}
}

func TestFoldedFunctionsAreAllNamed(t *testing.T) {
	source := fixture.Save(t, "same.cc", []byte(`extern "C" { int first(int x) { return x + 1; } int second(int x) { return x + 1; } }
		struct S { S(); int m; }; S::S() : m(7) {}`))
	object := fixture.Make(t, "clang-22", "-c -g -O1 -fPIC -fvisibility=protected -ffunction-sections", source)
	for folding, want := range map[string][]string{"--icf=all": {"first", "second"}, "--icf=none": {"second"}} {
		got := answers(t, specimen.Open(t, fixture.Link(t, object, "-shared", folding)), "second+0", "_ZN1SC2Ev+0")
		if names := slices.Sorted(slices.Values(append(got[0].Others, got[0].Symbol))); !slices.Equal(names, want) ||
			got[1].OtherCount != 0 {
			t.Errorf("%s: %+v", folding, got)
		}
	}
}

func TestAStrippedGoProgramHasFunctionsAndLines(t *testing.T) {
	source := fixture.Save(t, "main.go", []byte("package main\n\n//go:noinline\nfunc greet() { println() }\n\nfunc main() { greet() }\n"))
	for _, flags := range []string{"-ldflags=-s", "-ldflags=-w", "-ldflags=-s -linkmode=external"} {
		path := t.TempDir() + "/out"
		fixture.Run(t, "go", "build", flags, "-o", path, source)
		p := specimen.Open(t, path)
		byName := answers(t, p, "main.greet+0x1")[0]
		if got := brief(byName); got != "main.greet+0x1 main.greet:4" || brief(answers(t, p, byName.Address.String())[0]) != got {
			t.Errorf("%s: %s", flags, got)
		}
	}
}

// FuzzGoTable offers any bytes as a Go program's function table. Every address still gets an answer.
func FuzzGoTable(f *testing.F) {
	const size = 256
	// The header, a name, the list of one function, and its record.
	library := fixture.Read(f, fixture.Link(f, fixture.Assemble(f, "x86_64", `.globl _start; _start: .fill 16,1,0xc3
		.section .gopclntab,"a"; 0: .long 0xfffffff1; .byte 0, 0, 1, 8; .quad 1, 0, _start, 1f-0b, 1f-0b, 1f-0b, 1f-0b, 2f-0b
		1: .asciz "main.main"; .balign 8; 2: .long 0, 3f-2b, 16; 3: .org 256`), "-s"))
	file := specimen.OpenBytes(f, library).ELF
	at := file.Section(".gopclntab").Offset
	sound := library[at : at+size]
	f.Add(sound)
	for i := range size {
		f.Add(slices.Concat(sound[:i], []byte{0xff}, sound[i+1:]))
	}
	f.Fuzz(func(t *testing.T, table []byte) {
		data := slices.Clone(library)
		copy(data[at:at+size], table)
		a := answers(t, specimen.OpenBytes(t, data), fmt.Sprintf("%x", file.Entry+1), "main.main+1")[0]
		if a.Section != ".text" || slices.Equal(table, sound) && a.Symbol != "main.main+0x1" {
			t.Errorf("%+v", a)
		}
	})
}
