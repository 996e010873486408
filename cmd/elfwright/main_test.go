package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"unicode"

	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

type result struct {
	status   int
	out, err string
}

// invoke runs a command line, split at spaces, in testdata/cases.
func invoke(t *testing.T, line string, stdin []byte) result {
	t.Helper()
	t.Chdir(fixture.Path("cases"))
	var out, err bytes.Buffer
	status := run(strings.Fields(line), &console{in: bytes.NewReader(stdin), out: &out, err: &err})
	return result{status, out.String(), err.String()}
}

func TestAnUnusableOriginalIsRefusedBeforeAnyRuleRuns(t *testing.T) {
	t.Chdir(fixture.Path("cases"))
	for original, isUsable := range map[string]bool{"goto/x64-gcc-rela.so": true, "README.md": false, "dwarf/crel.o": false} {
		var worked atomic.Bool
		c := &console{out: io.Discard, err: io.Discard, progress: func(work.Progress) { worked.Store(true) }}
		if status := run([]string{"check", "pairs/good-rela.so", "--against", original}, c); (status == 0) != isUsable ||
			worked.Load() != isUsable {
			t.Errorf("%s: status %d, and worked is %v", original, status, worked.Load())
		}
	}
}

func TestGoldenOutput(t *testing.T) {
	for name, line := range map[string]string{
		"info.txt":           "info goto/x64-gcc-relr.so",
		"symbols.txt":        "symbols -C pauth/gcc-none.so --table dynsym",
		"relocs.txt":         "relocs goto/x64-gcc-relr.so",
		"relocs-object.txt":  "relocs pcrel/ppc64-rel64.o --table .rela.eh_frame --load .text.second=0x7000",
		"relocs.json":        "relocs goto/x64-gcc-relr.so --format json --target vm_run+20",
		"relocs-count.txt":   "relocs riscv/clang-dwarf5.o --count",
		"explain-linked.txt": "relocs goto/a64-clang-relr.pie --explain --place vm_run",
		"explain-object.txt": "relocs pcrel/a64-debug.o --explain --table rela.debug_pcrel",
		"check.txt":          "check badrel/text-sym-end.pie --only elf,reloc,dwarf",
		"check.md":           "check badrel/text-sym-end.pie --only elf,reloc,dwarf --format markdown",
	} {
		fixture.Golden(t, name, []byte(invoke(t, line, nil).out))
	}
}

func TestExitStatusesAndMessages(t *testing.T) {
	empty, cut := fixture.Save(t, "empty", nil), fixture.Save(t, "cut", fixture.Read(t, "cases/goto/x64-gcc-relr.so")[:0x3100])
	for line, want := range map[string]result{
		"check tail/last.pie":                                     {0, "0 errors", ""},
		"check badrel/data-off-far.pie":                           {1, "reloc/place", ""},
		"check badrel/data-off-far.pie --only ELF":                {0, "0 errors", ""},
		"check tail/last.pie --only relocs":                       {2, "", `no family of rules is named "relocs"`},
		"relocs badrel/text-sym-far.pie":                          {0, "<bad symbol index 16777215>", ""},
		"relocs tail/last.pie --type NOPE":                        {2, "", `no relocation type "NOPE"`},
		"relocs tail/last.pie --target nowhere":                   {2, "", `"nowhere" is no section, symbol or address`},
		"relocs tail/last.pie --load .text=1":                     {2, "", "already linked"},
		"relocs " + cut:                                           {0, "R_X86_64_RELATIVE", "run past the end of the file"},
		"check " + cut:                                            {1, "elf/header", ""},
		"info " + empty:                                           {2, "", "it is empty"},
		"info README.md":                                          {2, "", "it is a text file"},
		"info missing":                                            {2, "", "no such file"},
		"info src":                                                {2, "", "is a directory"},
		"info tail/last.pie --format svg":                         {2, "", "must be one of"},
		"check pairs/good-rela.so --against goto/x64-gcc-rela.so": {0, "verified 1 of 1 moved function", ""},
		"check pairs/bad-offsets.so --against goto/x64-gcc-offsets.so": {1, "rewrite/wrong-target", ""},
		"check pairs/good-rela.so":                                     {0, "rewrite: nothing to examine", ""},
		"check pairs/good-rela.so --only rewrite":                      {2, "", "give the original with --against"},
		"check pairs/good-rela.so --only elf --against tail/last.pie":  {2, "", "which --only leaves out"},
		"check pairs/good-rela.so --against README.md":                 {2, "", "README.md: "},
		"frobnicate": {2, "", "frobnicate"},
		"--help":     {0, "relocs", ""},
		"resolve dwarf/crel.o -o dwarf/../dwarf/crel.o": {2, "", "is the input"},
	} {
		if got := invoke(t, line, nil); got.status != want.status || !strings.Contains(got.out, want.out) ||
			!strings.Contains(got.err, want.err) ||
			want.out == "" && got.out != "" || want.err == "" && got.err != "" {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestRelocationFilters(t *testing.T) {
	for filter, want := range map[string]int{
		"": 39, "--table relr": 10, "--table kept": 25, "--type relative,GLOB_DAT": 14, "--type R_X86_64_PLT32": 1, "--symbol cxa": 3,
		"--place labels.0": 14, "--place .data.rel.ro --table dynamic": 7, "--place 0X3E08": 2, "--place 3e08..3e18": 4,
		"--place labels.0+0x8": 2,
		"--target vm_run":      15, "--target __gmon_start__": 2, "--table .rela.text --row 0": 1, "--offset 100": 39,
	} {
		var list struct{ Total int }
		if got := invoke(t, "relocs goto/x64-gcc-relr.so --format json "+filter, nil); json.Unmarshal([]byte(got.out), &list) != nil ||
			list.Total != want {
			t.Errorf("%s: %d rows, want %d; %s", filter, list.Total, want, got.err)
		}
	}
}

func TestArchives(t *testing.T) {
	dir := t.TempDir()
	both, one, thin := filepath.Join(dir, "both.a"), filepath.Join(dir, "one.zip"), filepath.Join(dir, "thin.a")
	fixture.Run(t, "ar", "qcS", both, fixture.Path("cases/tail/last.pie"), fixture.Path("cases/badrel/data-off-far.pie"),
		fixture.Path("cases/badrel/data-off-end.pie"))
	fixture.Run(t, "zip", "-qj", one, fixture.Path("cases/dwarf/crel.o"), fixture.Path("cases/README.md"))
	fixture.Run(t, "bash", "-c", "cd "+dir+" && cp "+fixture.Path("cases/dwarf/crel.o")+" . && ar rcT thin.a crel.o")
	damaged := fixture.Save(t, "damaged.a",
		append(fixture.Read(t, both), "x.o/                                            6         `\n\x7fELF\x02\x01"...))
	for line, want := range map[string]result{
		"info " + both:                              {0, "data-off-far.pie", ""},
		"addr " + both + " 0":                       {2, "", "choose with --member from: last.pie, data-off-far.pie"},
		"relocs " + both:                            {0, "both.a(data-off-end.pie)\n.rela.dyn", ""},
		"relocs " + damaged:                         {0, "(last.pie)", "x.o: ELF header: the file is cut short"},
		"disasm " + both + " nowhere":               {2, "", "last.pie and 2 other members: no function"},
		"relocs " + both + " --member last.pie":     {0, "answer", ""},
		"check " + both:                             {1, "data-off-end.pie: .rela.data.rel.ro[0]", ""},
		"check " + both + " --member last.pie":      {0, "(last.pie): 0 errors", ""},
		"check " + damaged + " --only dwarf":        {1, "elf/unreadable-member", ""},
		"symbols " + one:                            {0, "classify", ""},
		"symbols " + thin:                           {2, "", "--members-dir"},
		"symbols " + thin + " --members-dir " + dir: {0, "classify", ""},
		"symbols -":                                 {0, "classify", ""},
	} {
		if got := invoke(t, line, fixture.Read(t, one)); got.status != want.status || !strings.Contains(got.out, want.out) ||
			!strings.Contains(got.err, want.err) {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestResolveLeavesAWholeFileOrNone(t *testing.T) {
	dir := t.TempDir()
	refused, written := invoke(t, "resolve tail/last.pie -o "+dir+"/no", nil), invoke(t, "resolve dwarf/crel.o -o "+dir+"/yes", nil)
	if entries, _ := os.ReadDir(dir); refused.status != 2 || written.status != 0 || len(entries) != 1 || entries[0].Name() != "yes" {
		t.Errorf("%+v %+v %v", refused, written, entries)
	}
}

func TestHostileNamesStayText(t *testing.T) {
	const hostile = "\x1b[2J\n```\n@a<b>[c](d)"
	p := specimen.Copy(t, fixture.Assemble(t, "x86_64", strings.ReplaceAll(".section NAME,\"ax\"\n.type NAME_,@function\nNAME_: call "+
		"other\nret\n.size NAME_,.-NAME_", "NAME", strings.Repeat("n", len(hostile)))))
	p.SetEntry(".rela"+strings.Repeat("n", len(hostile)), 0, specimen.RSymbol, 99)
	data := bytes.ReplaceAll(p.Data, bytes.Repeat([]byte("n"), len(hostile)), []byte(hostile))
	for _, line := range []string{"info", "symbols", "relocs", "relocs --explain", "relocs --count", "functions", "disasm", "check",
		"check --format markdown"} {
		got := invoke(t, line+" -", data)
		if !strings.Contains(got.out, `\x1b[2J\x0a`) ||
			strings.ContainsFunc(got.out+got.err, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("%s: %q", line, got.out)
		}
	}
	for i, part := range strings.Split(invoke(t, "check --format markdown -", data).out, "```") {
		if outsideFences := i%2 == 0; outsideFences && strings.Contains(part, "@a") {
			t.Errorf("outside a fence: %s", part)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	var text strings.Builder
	for section := range 30 {
		text.WriteString(".section ." + strings.Repeat("s", 500+section) +
			",\"a\"\n.rept 9\n.reloc .+100, R_X86_64_64, x\n.byte 0\n.endr\n")
	}
	got := invoke(t, "check --format markdown "+fixture.Assemble(t, "x86_64", text.String()), nil)
	if len(got.out) > report.MaxMarkdown || len(got.out) < report.MaxMarkdown/2 || !strings.Contains(got.out, "more findings did not fit") {
		t.Errorf("%d bytes", len(got.out))
	}
}
