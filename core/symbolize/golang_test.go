package symbolize_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

const goSource = `package main

func inner() { println() }
func outer() { inner() }

//go:noinline
func greet() { outer() }

func main() { greet() }
`

func TestAStrippedGoProgramHasTheFramesOfItsDWARF(t *testing.T) {
	source := fixture.Save(t, "main.go", []byte(goSource))
	for _, flags := range [][]string{{"-buildmode=exe"}, {"-buildmode=pie", "-ldflags=-linkmode=external"}} {
		path := t.TempDir() + "/out"
		fixture.Run(t, "go", slices.Concat([]string{"build", "-o", path}, flags, []string{source})...)
		full, stripped := specimen.Open(t, path), specimen.Open(t, fixture.Make(t, "strip", "", path))
		addresses, inlined := sampleCode(full.ELF, 3000), 0
		want := answers(t, full, addresses...)
		for i, got := range answers(t, stripped, addresses...) {
			// Only DWARF has lines for the padding after a function, and only the table for some wrappers.
			if len(got.Frames) == 0 || got.Frames[0].Line == 0 || want[i].Frames[0].Line == 0 {
				continue
			}
			if inlined += len(got.Frames) - 1; !slices.Equal(positions(got), positions(want[i])) {
				t.Fatalf("%s at %s:\n got %+v\nwant %+v", flags, got.Query, got.Frames, want[i].Frames)
			}
		}
		var greet []string
		for offset := range 32 {
			_, frames, _ := strings.Cut(brief(answers(t, stripped, fmt.Sprintf("main.greet+%x", offset))[0]), " ")
			greet = append(greet, frames)
		}
		if inlined < 300 || !slices.Contains(greet, "main.inner:3 main.outer:4 main.greet:7") {
			t.Errorf("%s: %d inlined frames were compared, and main.greet has %q", flags, inlined, greet)
		}
	}
}

// positions leaves out the outermost function's name, which DWARF and the table spell differently for assembly and generics.
func positions(a view.AddressInfo) (all []string) {
	for _, f := range a.Frames {
		if !f.Inlined {
			f.Function = ""
		}
		all = append(all, fmt.Sprint(f.Function, " ", strings.TrimPrefix(f.File, "./"), ":", f.Line))
	}
	return all
}

// goTable is one function of 16 bytes. The first 8 are at line 10, and the rest at line 20 in a call that is inlined at line 10.
// It can be assembled in each format, by the release of Go that introduced it.
const goTable = `.globl _start; _start: .fill 16,1,0xc3
	.macro address to; .if GO < 118; .quad \to; .else; .long \to-_start; .endif; .endm
	.macro offset by; .if GO < 118; .quad \by; .else; .long \by; .endif; .endm
	.section .gopclntab,"a"; table: .long MAGIC; .byte 0, 0, 1, 8; .quad 1
	.if GO >= 116; .quad 1; .if GO >= 118; .quad _start; .endif
	.quad table-table, units-table, table-table, table-table, list-table; .endif
	list: address _start; .if GO < 116; offset record-table; .else; offset record-list; .endif; address _start+16; .long units-table
	.byte 0; name: .asciz "main.main"; callee: .asciz "main.callee"; file: .asciz "main.go"
	.balign 8; units: .long 0, file-table
	files: .byte 4, 16, 0; lines: .byte 22, 8, 20, 8, 0; indexes: .byte 0, 8, 2, 8, 0
	.balign 8; record: address _start; .long name-table, 0, 0, 0, files-table, lines-table, 3
	.if GO >= 116; .long 0; .endif; .if GO >= 120; .long 0; .endif
	.byte 0, 0, 0, 5; .long 0, 0, indexes-table
	.if GO >= 118; .long -1, -1, -1, 0, -1
	.elseif GO == 116; .balign 8; .quad 0, 0, 0, tree, 0; .else; .balign 8; .quad 0, 0, 0, 0, tree; .endif
	tree: .long 0; .if GO < 120; .long 0, 0; .endif; .long callee-table, 4, 0
	.org 384
	.section .go.buildinfo,"aw"; .byte 0
	.section .noptrdata,"aw"; .balign 8; .quad 2, table; .fill 16,8,0; .quad 2, 0, 0, _start, END, _start
	.fill 15,8,0; .if GO >= 120; .quad 0, table; .endif; .quad TREE`

func linkGoTable(t testing.TB, release int, replacements ...string) []byte {
	magic := map[int]string{12: "0xfffffffb", 116: "0xfffffffa", 118: "0xfffffff0", 120: "0xfffffff1"}[release]
	defaults := []string{"GO", fmt.Sprint(release), "MAGIC", magic, "TREE", "tree", "END", "_start+16"}
	text := strings.NewReplacer(append(replacements, defaults...)...).Replace(goTable)
	return fixture.Read(t, fixture.Link(t, fixture.Assemble(t, "x86_64", text), "-s"))
}

func TestEachFormatOfGosTable(t *testing.T) {
	const whole = "main.main+0x9 main.callee:20 main.main:10"
	for _, c := range []struct {
		release       int
		change        []string
		want, message string
	}{
		{12, nil, whole, ""}, {116, nil, whole, ""}, {118, nil, whole, ""}, {120, nil, whole, ""},
		{12, []string{".go.buildinfo", ".other"}, "main.main+0x9 main.main:0", "Go 1.12 or earlier"},
		{120, []string{"TREE", "0"}, "main.main+0x9 :20 main.main:0", "inlined calls cannot be read in main.main"},
		{116, []string{"callee-table, 4", "callee-table, 8"}, "main.main+0x9 :20 main.main:0", "inlined calls cannot be read"},
		{120, []string{"END", "_start+32"}, "", "not contiguous"},
	} {
		p := specimen.OpenBytes(t, linkGoTable(t, c.release, c.change...))
		reply, err := view.Addr(p, &view.AddrRequest{Addresses: []string{fmt.Sprintf("%x", p.ELF.Entry+9)}})
		if err != nil {
			t.Fatal(err)
		}
		got, messages := reply.Rows[0], strings.Join(reply.Messages(), "\n")
		if brief(got) != c.want || !strings.Contains(messages, c.message) ||
			c.message == "" && (messages != "" || got.Frames[1].File != "main.go") {
			t.Errorf("%v: got %s %+v, and the messages %q", c, brief(got), got.Frames, messages)
		}
	}
}

// FuzzGoTable offers any bytes as a Go program's function table. Every address still gets an answer.
func FuzzGoTable(f *testing.F) {
	var library, sound []byte
	for _, release := range []int{12, 116, 118, 120} {
		library = linkGoTable(f, release)
		sound = specimen.OpenBytes(f, library).ELF.Section(".gopclntab").Bytes()
		f.Add(sound)
		for i := range sound {
			f.Add(slices.Concat(sound[:i], []byte{0xff}, sound[i+1:]))
		}
	}
	at := bytes.Index(library, sound)
	f.Fuzz(func(t *testing.T, table []byte) {
		data := slices.Clone(library)
		copy(data[at:at+len(sound)], table)
		p := specimen.OpenBytes(t, data)
		a := answers(t, p, fmt.Sprintf("%x", p.ELF.Entry+9), "main.main+1")[0]
		if a.Section != ".text" || slices.Equal(table, sound) && len(a.Frames) != 2 {
			t.Errorf("%+v", a)
		}
	})
}
