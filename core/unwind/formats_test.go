package unwind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/unwind"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/listing"
	"github.com/elfwright/elfwright/internal/specimen"
)

func assembleARM(t *testing.T, directives string) *program.Program {
	source := fixture.Save(t, "f.s", []byte(".fpu neon; f: .fnstart; nop; "+directives+"; .fnend\n"))
	return specimen.Open(t, fixture.Make(t, "clang-22", "-c --target=armv7-linux-gnueabihf", source))
}

func TestARMInstructions(t *testing.T) {
	for directives, want := range map[string]string{
		"":                             "cfa=sp\n",
		".cantunwind":                  "cfa=undefined lr=undefined\n",
		".unwind_raw 0,0x80,0":         "cfa=undefined lr=undefined\n",
		".save {r4-r6,lr}; .pad #8":    "cfa=sp+24 r4=[cfa-16] r5=[cfa-12] r6=[cfa-8] lr=[cfa-4]\n",
		".save {r1,r3,r9}; .pad #4096": "cfa=sp+4108 r1=[cfa-12] r3=[cfa-8] r9=[cfa-4]\n",
		".save {r11,lr}; .setfp r11,sp,#4; .pad #8":     "cfa=r11+4 r11=[cfa-8] lr=[cfa-4]\n",
		".vsave {d8-d9}; .vsave {d17}":                  "cfa=sp+24 d8=[cfa-16] d9=[cfa-8] d17=[cfa-24]\n",
		".unwind_raw 12,0xb8":                           "cfa=sp+12 d8=[cfa-12]\n",
		".save {sp,pc}; .pad #8":                        "cfa=(bregx sp+8, deref) sp=[bregx sp+8] pc=[bregx sp+12]\n",
		".unwind_raw 0,0xb6":                            "0xb6 is reserved",
		".unwind_raw 0" + strings.Repeat(",0x82,0", 62): "deref) sp=[",
		".unwind_raw 0" + strings.Repeat(",0x82,0", 63): "longer than the limit, 64",
	} {
		list, _ := view.Unwind(assembleARM(t, directives), &view.UnwindRequest{})
		text := fmt.Append(nil, list.Messages())
		list.Rows.Each(0, list.Total, func(f *view.FDE) { text = report.FDERows()(text, f) })
		if got := strings.Join(strings.FieldsFunc(string(text), func(r rune) bool { return r == ' ' }), " "); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", directives, got, want)
		}
	}
}

// The compiler describes each function twice. Arm's one row is the one that DWARF has once the prologue is over.
func TestARMRowsAgreeWithDWARF(t *testing.T) {
	for _, flags := range []string{"-O0", "-O2 -mthumb"} {
		flags += " -g -w -std=c++14 -shared -fPIC -nostdlib -fuse-ld=lld --target=armv7-linux-gnueabihf"
		p, full, compared := specimen.Open(t, fixture.Make(t, "clang++-22", flags, fixture.Path("unwind/handlers.cc"))),
			map[string][]string{}, 0
		listing.Each(t, view.Unwind, p, view.UnwindRequest{}, func(f *view.FDE) {
			for _, row := range f.Rows {
				if rules := fmt.Sprint(row.CFA, row.Registers); f.Table == ".debug_frame" {
					full[f.Function] = append(full[f.Function], rules)
				} else if row.CFA != "undefined" {
					if compared++; !slices.Contains(full[f.Function], rules) {
						t.Errorf("%s has %s, and in DWARF %v", f.Function, rules, full[f.Function])
					}
				}
			}
		})
		if compared < 3 {
			t.Errorf("%d rows were compared", compared)
		}
	}
}

// expectDigest requires that each row of an .sframe says what .eh_frame does, and counts them.
func expectDigest(t *testing.T, digest, full *unwind.Table) (count int) {
	var rows, fullRows unwind.Rows
	for i := range digest.FDEs {
		f := &digest.FDEs[i]
		fullRows.Reset(full.Find(f.Start))
		for rows.Reset(f); rows.Next(); count++ {
			got, want := &rows.Row, fullRows.At(rows.Row.Start)
			same := want.CFA.Kind == unwind.IsExpression || got.CFA == want.CFA && got.Signing == want.Signing
			for _, rule := range got.Registers {
				same = same && rule.Kind == want.Rule(rule.Register).Kind && rule.Offset == want.Rule(rule.Register).Offset
			}
			if !same {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	}
	if len(digest.Damage) > 0 {
		t.Error(digest.Damage)
	}
	return count
}

func TestSFrameRowsAgreeWithDWARF(t *testing.T) {
	files := []string{"unwind/sframe3.o"}
	for _, command := range []string{"gcc -c", "gcc", "gcc -fuse-ld=gold", "aarch64-linux-gnu-gcc -c -mbranch-protection=standard"} {
		tool, flags, _ := strings.Cut(command, " ")
		sources := []string{fixture.Path("dwarf/second.c")}
		if !strings.Contains(flags, "-c") {
			sources = append(sources, fixture.Path("dwarf/first.c"))
		}
		files = append(files, fixture.Make(t, tool, flags+" -O1 -fno-omit-frame-pointer -Wa,--gsframe", sources...))
	}
	for _, file := range files {
		p := specimen.Open(t, file)
		if rows := expectDigest(t, p.OtherFrames().SFrames[0], p.Frames().Tables[0]); rows < 6 {
			t.Errorf("%s has %d rows", file, rows)
		}
	}
}

func TestSFrameOfVersion3IsWritten(t *testing.T) {
	p := specimen.Open(t, "unwind/sframe3.o")
	full, empty := p.Frames().Tables[0], append(slices.Clone(p.ELF.Section(".sframe").Bytes()[:8]), make([]byte, 20)...)
	digest, err := unwind.ReadSFrame(unwind.Section{Data: empty})
	if err != nil {
		t.Fatal(err)
	}
	for i := range full.FDEs {
		digest.Add(&full.FDEs[i])
	}
	written := unwind.TranslateSFrame(unwind.Section{Data: digest.Encode(0x9000), Address: 0x9000}, full.Target, false)
	if rows := expectDigest(t, written, full); len(written.FDEs) != 1 || rows != 3 {
		t.Errorf("%d functions have %d rows", len(written.FDEs), rows)
	}
}
