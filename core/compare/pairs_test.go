package compare_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/compare"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func against(t testing.TB, original *program.Program, output []byte) *compare.Result {
	t.Helper()
	result, err := compare.Programs(original, specimen.OpenBytes(t, output))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func findings(t testing.TB, original, output string) []finding.Finding {
	t.Helper()
	return against(t, specimen.Open(t, original), fixture.Read(t, output)).Findings.Findings()
}

func places(all []finding.Finding) (found []finding.Place) {
	for _, f := range all {
		found = append(found, f.Places...)
	}
	return found
}

func isChanged(v compare.Verdict) bool { return v.Status != compare.Unchanged }

// expectVerified requires a clean result in which something has moved.
func expectVerified(t testing.TB, result *compare.Result) {
	t.Helper()
	specimen.Expect(t, result.Findings.Findings(), "", "")
	isDoubtful := func(v compare.Verdict) bool { return v.Status != compare.Verified && v.Status != compare.Unchanged }
	if slices.ContainsFunc(result.Functions, isDoubtful) || !slices.ContainsFunc(result.Functions, isChanged) {
		t.Errorf("verdicts: %v", result.Functions)
	}
}

var goodPairs = [][2]string{
	{"cases/goto/x64-gcc-rela.so", "cases/pairs/good-rela.so"},
	{"cases/goto/x64-gcc-relr.so", "cases/pairs/good-relr.so"},
	{"cases/pauth/gcc-standard.pie", "cases/pairs/good-pauth.pie"},
}

func TestGoodOutputsOfBOLT(t *testing.T) {
	for _, pair := range goodPairs {
		expectVerified(t, against(t, specimen.Open(t, pair[0]), fixture.Read(t, pair[1])))
	}
}

func TestWrongSlotsOfBOLT(t *testing.T) {
	slots := func(first, step uint64, format string, values ...uint64) (want []string) {
		for i, value := range values {
			want = append(want, fmt.Sprintf("%#x "+format, first+uint64(i)*step, value))
		}
		return want
	}
	labels := slots(0x3e20, 8, "it should be %#x ", 0x601f, 0x6098, 0x6064, 0x6054, 0x603e, 0x607b, 0x6025)
	const off = 0x1fc
	shifted := slots(0x207c0, 8, "holds %#x;", 0x105e0+off, 0x10630+off, 0x10680+off, 0x10720+off, 0x106e4+off, 0x106d0+off, 0x106b4+off,
		0x106fc+off, 0x1068c+off)
	for _, c := range []struct {
		output, original, rules string
		severity                finding.Severity
		want                    []string
	}{
		{"stale-rela.so", "x64-gcc-rela.so", "rewrite/stale-target", finding.Warning, labels},
		{"bad-rela-trap.so", "x64-gcc-rela.so", "rewrite/gone-target", finding.Error, labels},
		{"bad-offsets.so", "x64-gcc-offsets.so", "rewrite/wrong-target", finding.Error,
			slots(0x2004, 4, "it should hold %#x,", 0x90, 0x56, 0x43, 0x2a, 0x70, 0x06)},
		{"bad-relr16.so", "a64-gcc-relr.so", "rewrite/wrong-target rewrite/wrong-target", finding.Error, shifted},
		{"bad-relr22.so", "a64-gcc-relr.so", "rewrite/wrong-target rewrite/wrong-target", finding.Error, shifted},
	} {
		t.Run(c.output, func(t *testing.T) {
			all := findings(t, "cases/goto/"+c.original, "cases/pairs/"+c.output)
			specimen.Expect(t, all, c.rules, "")
			got := places(all)
			if len(got) != len(c.want) || all[0].Severity != c.severity {
				t.Fatalf("got %v", all)
			}
			for i, want := range c.want {
				if slot, text, _ := strings.Cut(want, " "); got[i].Link.Address != slot || !strings.Contains(got[i].Detail, text) {
					t.Errorf("want %s, got %+v", want, got[i])
				}
			}
		})
	}
}

func TestWrongSigningOfBOLT(t *testing.T) {
	specimen.Expect(t, findings(t, "cases/pauth/gcc-standard.pie", "cases/pairs/bad-rastate.pie"), "rewrite/unwind",
		"0x401d4 (screen.cold.0+0x14)")
	specimen.Expect(t, findings(t, "cases/pauth/gcc-bkey.pie", "cases/pairs/bad-bkey.pie"), "rewrite/unwind",
		"signed with key A; the original has CFA=sp+0, signed with key B")
}

func TestEveryFileMatchesItself(t *testing.T) {
	for _, name := range fixture.AllELF(t) {
		if p := specimen.Open(t, name); !p.ELF.IsObject() && !p.ELF.IsDebugFile() {
			result := against(t, p, fixture.Read(t, name))
			if all := result.Findings.Findings(); len(all) > 0 || slices.ContainsFunc(result.Functions, isChanged) {
				t.Errorf("%s: %v", name, all)
			}
		}
	}
}

func TestUnrelatedFilesGetOneMessage(t *testing.T) {
	for _, pair := range [][2]string{
		{"goto/x64-gcc-rela.so", "goto/a64-gcc-rela.so"},
		{"goto/x64-gcc-rela.so", "goto/x64-clang-rela.so"},
		{"goto/x64-gcc-rela.so", "goto/x64-gcc-offsets.so"},
		{"goto/a64-gcc-rela.pie", "pauth/gcc-none.pie"},
		{"pauth/gcc-none.pie", "pauth/gcc-standard.pie"},
	} {
		specimen.Expect(t, findings(t, "cases/"+pair[0], "cases/"+pair[1]), "rewrite/unrelated", "")
	}
}

func TestObjectsAreRefused(t *testing.T) {
	object := specimen.Open(t, "cases/dwarf/bases.o")
	if _, err := compare.Programs(object, object); err == nil || !strings.Contains(err.Error(), "relocatable object") {
		t.Errorf("got %v", err)
	}
}

func TestHalfWrittenOutput(t *testing.T) {
	original := specimen.Open(t, "cases/goto/x64-gcc-rela.so")
	whole := fixture.Read(t, "cases/pairs/good-rela.so")
	specimen.Expect(t, against(t, original, whole[:0x6010]).Findings.Findings(), "rewrite/incomplete", "the file ends at 0x6010")

	// BOLT writes the headers last, so that after a failure the original's describe the new contents.
	copy(whole, fixture.Read(t, "cases/goto/x64-gcc-rela.so")[:0x300])
	result := against(t, original, whole)
	if !slices.ContainsFunc(result.Findings.Findings(), func(f finding.Finding) bool { return f.Severity == finding.Error }) {
		t.Errorf("got %v", result.Findings.Findings())
	}
}

func TestMap(t *testing.T) {
	original := specimen.Open(t, "cases/goto/x64-gcc-rela.so")
	f, err := original.Code().Find("vm_run")
	if err != nil {
		t.Fatal(err)
	}
	newOf := map[uint64]uint64{}
	for _, s := range against(t, original, fixture.Read(t, "cases/pairs/good-rela.so")).Map(f) {
		newOf[s.Old.Start] = s.New.Start
	}
	output := specimen.Open(t, "cases/pairs/good-rela.so")
	var got, want []uint64
	for slot := uint64(0x3e20); slot <= 0x3e50; slot += 8 {
		old, _ := original.Relocations().Pointer(slot)
		moved, _ := output.Relocations().Pointer(slot)
		got, want = append(got, newOf[old]), append(want, moved)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzPrograms(f *testing.F) {
	for i := range goodPairs {
		f.Add(uint8(i), uint32(0x6000), []byte{0xeb, 0xfe}, false)
		f.Add(uint8(i), uint32(0x40018), []byte{0, 0, 0, 0x14}, false)
		f.Add(uint8(i), uint32(0x1110), []byte{0xeb, 0xfe}, true)
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint32, patch []byte, inOriginal bool) {
		pair := goodPairs[int(which)%len(goodPairs)]
		files := [2][]byte{fixture.Read(t, pair[0]), fixture.Read(t, pair[1])}
		damaged := files[1]
		if inOriginal {
			damaged = files[0]
		}
		const header = 64 // damage there only keeps the file from opening
		copy(damaged[header+int(at)%(len(damaged)-header):], patch)
		if result, err := compare.Programs(specimen.OpenBytes(t, files[0]), specimen.OpenBytes(t, files[1])); err == nil {
			result.Findings.Findings()
		}
	})
}
