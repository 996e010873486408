package resolve_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/internal/resolve"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

var sample = regexp.MustCompile(`(?s)struct sample \{.*kind; +/\* +0 +1 .*count; +/\* +4 +4 .*total; +/\* +8 +8 .*size: 16`)

func TestPaholeReadsTheCopy(t *testing.T) {
	names := append(fixture.Glob(t, "cases/bpf/*-symrel.o"), "cases/dwarf/crel.o")
	for _, method := range []string{"zlib", "zlib-gnu", "zstd"} {
		names = append(names, fixture.Make(t, "gcc", "-c -O2 -g -Wa,--compress-debug-sections="+method, fixture.Path("cases/src/record.c")))
	}
	for _, name := range names {
		if before, _ := fixture.Command(t, "pahole", fixture.Path(name)).Output(); strings.HasPrefix(name, "cases") &&
			sample.Match(before) {
			t.Errorf("%s: pahole reads the original, so this shows nothing", name)
		}
		copied, err := resolve.Object(specimen.Open(t, name).Relocations())
		if err != nil {
			t.Fatal(name, err)
		}
		path := fixture.Save(t, "copy.o", bytes.Join(copied.Pieces, nil))
		if got := fixture.Run(t, "pahole", path); !sample.MatchString(got) {
			t.Errorf("%s:\n%s", name, got)
		}
		specimen.Expect(t, specimen.Check(specimen.Open(t, path), "elf", "reloc", "dwarf", "hazard"), "", "")
		if again, err := resolve.Object(specimen.Open(t, path).Relocations()); err != nil || again.Applied != 0 {
			t.Errorf("%s: a second time: %v", name, err)
		}
	}
}

func TestLoadAddressesReachOtherReaders(t *testing.T) {
	p := specimen.Open(t, "cases/pcrel/a64-prel64.o")
	for _, load := range []string{".text.first=1000", ".text.second=2000", ".text.third=3000"} {
		if err := p.ELF.Load(load); err != nil {
			t.Fatal(err)
		}
	}
	copied, err := resolve.Object(p.Relocations())
	if err != nil {
		t.Fatal(err)
	}
	got := fixture.Run(t, "llvm-symbolizer-22", "-e", fixture.Save(t, "copy.o", bytes.Join(copied.Pieces, nil)), "0x1004", "0x2004",
		"0x3004")
	if !regexp.MustCompile(`(?s)first\n.*three.c:7.*second\n.*third\n`).MatchString(got) {
		t.Error(got)
	}
}

func TestRefusals(t *testing.T) {
	unknown := specimen.Copy(t, "cases/dwarf/scoped-call.o")
	unknown.SetEntry(".rela.debug_info", 3, specimen.RType, 200)
	for want, data := range map[string][]byte{"is linked": fixture.Read(t, "cases/dwarf/dead-lld"), ".rela.debug_info[3]": unknown.Data} {
		if _, err := resolve.Object(specimen.OpenBytes(t, data).Relocations()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
