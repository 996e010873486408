package profile_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/flow"
	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

const vm = "cases/goto/x64-gcc-relr.pie"

func target(t testing.TB, name string) *profile.Target {
	return &profile.Target{Name: name, Code: specimen.Open(t, name).Code()}
}

func read(t testing.TB, data []byte, of *profile.Target) *profile.Profile {
	t.Helper()
	p, err := profile.Read("p", source.Bytes(data), of)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func match(t testing.TB, to *profile.Target, data []byte) *profile.Counts {
	t.Helper()
	counts, err := profile.Match(to, read(t, data, to))
	if err != nil {
		t.Fatal(err)
	}
	return counts
}

func merged(t testing.TB, profiles ...*profile.Profile) string {
	t.Helper()
	var m profile.Merger
	for _, p := range profiles {
		if err := m.Add(p); err != nil {
			t.Fatal(err)
		}
	}
	sum := m.Finish()
	if sum.IsYAML() {
		return string(sum.YAML())
	}
	return string(sum.Fdata())
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestEveryVersionOfTheCounterFileOpens(t *testing.T) {
	text, to := fixture.Read(t, "counters/v1.fdata"), target(t, vm)
	for version, name := range map[byte]string{1: "counters/v1.counts", 2: "counters/v2.counts"} {
		counts := fixture.Read(t, name)
		if diff := cmp.Diff(string(text), merged(t, read(t, counts, nil))); diff != "" || counts[8] != version {
			t.Errorf("%s has version %d:\n%s", name, counts[8], diff)
		}
		if diff := cmp.Diff(match(t, to, counts).Functions, match(t, to, text).Functions); diff != "" {
			t.Errorf("%s and its .fdata match differently:\n%s", name, diff)
		}
	}
}

func TestDamagedCounterFiles(t *testing.T) {
	whole := fixture.Read(t, "counters/v1.counts")
	with := func(at int, b byte) []byte { data := bytes.Clone(whole); data[at] = b; return data }
	for want, data := range map[string][]byte{
		"has version 3": with(8, 3), "checksum": with(60, 0), "header is damaged": with(31, 1),
		"cut short": whole[:len(whole)-8], "the header": whole[:20],
	} {
		_, err := profile.Read("p", source.Bytes(data), nil)
		expectError(t, err, want)
	}
}

func TestADescriptionMustExpandAsItClaims(t *testing.T) {
	whole := fixture.Read(t, "counters/v2.counts")
	description := whole[profile.HeaderSize:][:binary.LittleEndian.Uint64(whole[16:])]
	_, buckets := binary.Uvarint(description)
	entries, width := binary.Uvarint(description[buckets:])
	at := buckets + width + int(entries)
	size, width := binary.Uvarint(description[at:])
	for claim, want := range map[uint64]string{
		size - 1: "description is damaged", size + 1: "and claims", 1 << 20: "and claims", 1<<20 + 1: "the limit is 1048576",
	} {
		changed := append(binary.AppendUvarint(bytes.Clone(description[:at]), claim), description[at+width:]...)
		_, err := profile.Read("p", source.Bytes(withDescription(whole, changed)), nil)
		expectError(t, err, want)
	}
}

// withDescription returns a copy of a counter file with another description, which gets past the checksum.
func withDescription(counts, description []byte) []byte {
	file := bytes.Clone(counts)
	copy(file[profile.HeaderSize:], description)
	binary.LittleEndian.PutUint32(file[12:], crc32.ChecksumIEEE(description))
	binary.LittleEndian.PutUint64(file[16:], uint64(len(description)))
	return file
}

func TestFdataAsUsersBringIt(t *testing.T) {
	const clean = "1 a\\ b/1 1f 1 c 0 2 30\n1 c 4 0 [unknown] 0 0 5\n"
	for _, text := range []string{
		clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "\uFEFF" + clean, strings.TrimSpace(clean),
		"boltedcollection\n\n 1\tc 0X04 0 [unknown] 7 0 2 \n2 a\\ b/1 0x1F 1 c 0 2 30\n1 c 4 0 x 0 0 3\n4 c 8 3 [heap] 10 1\n",
	} {
		if got := merged(t, read(t, []byte(text), nil)); got != clean {
			t.Errorf("%q was read as %q", text, got)
		}
	}
	read(t, []byte("1 c ffffffff 1 c 0 0 1"), nil)
	for text, want := range map[string]string{
		clean + "1 c 4 0":                 "line 3: a record of .fdata has 8 fields",
		"no_lbr\n" + clean:                "line 2: a record of samples has 4 fields",
		clean + "no_lbr\n":                "cannot contain both",
		"1 c g 1 c 0 0 1":                 `offset "g"`,
		"1 c 100000000 1 c 0 0 1":         "limit of 0xffffffff",
		"1 c 0 1 c 0 0 -1":                `count "-1"`,
		"1 c 0 1 c 0 0 1f":                `count "1f"`,
		"1 c 10000000000000000 1 c 0 0 1": "not a hexadecimal number",
		"9 c 0 1 c 0 0 1":                 `kind "9"`,
		"---\nheader:\n":                  "YAML",
		"\xff\xfe1\x00 \x00c\x00\n\x00":   "UTF-16",
	} {
		_, err := profile.Read("p", source.Bytes(text), nil)
		expectError(t, err, want)
	}
}

func TestWritingAndMergingKeepEveryCount(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		p := &profile.Profile{Sampled: rapid.Bool().Draw(r, "sampled")}
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[a \\/é]{1,4}`), 1, 5).Draw(r, "names") {
			p.Symbols = append(p.Symbols, profile.Symbol{Name: name})
		}
		place := rapid.Custom(func(r *rapid.T) profile.Place {
			symbol := rapid.Int32Range(0, int32(len(p.Symbols)-1)).Draw(r, "symbol")
			return profile.Place{Symbol: symbol, Offset: rapid.Uint32Range(0, 3).Draw(r, "offset")}
		})
		for range rapid.IntRange(1, 40).Draw(r, "records") {
			record := profile.Record{From: place.Draw(r, "from"), To: profile.Nowhere()}
			record.Count = rapid.Uint64Range(1, 1<<40).Draw(r, "count")
			if !p.Sampled {
				record.To = place.Draw(r, "to")
			}
			p.Records = append(p.Records, record)
		}
		again := read(t, p.Fdata(), nil)
		if sum := merged(t, p, again, p); sum != merged(t, again, again, again) || read(t, []byte(sum), nil).Total() != 3*p.Total() {
			r.Fatalf("the sum of three is %s", sum)
		}
	})
}

func TestManyProfilesAddUp(t *testing.T) {
	const rounds = 20
	first, second := read(t, []byte("1 z 1 1 b 0 1 2\n1 z 1 1 z 0 0 1"), nil), read(t, []byte("1 b 7 1 a 0 0 3\n1 z 1 1 b 0 0 1"), nil)
	all := append(slices.Repeat([]*profile.Profile{first, second}, rounds), read(t, []byte("1 m 0 0 x 0 0 9"), nil))
	const want = "1 b 7 1 a 0 0 60\n1 m 0 0 [unknown] 0 0 9\n1 z 1 1 b 0 20 60\n1 z 1 1 z 0 0 20\n"
	if got := merged(t, all...); got != want {
		t.Errorf("the sum is\n%s", got)
	}
}

func TestAnEscapeOrABlankMayBeAnywhereInALongName(t *testing.T) {
	for length := range 20 {
		name := strings.Repeat("x", length) + `\ é\\` + strings.Repeat("y", length)
		if got := merged(t, read(t, []byte("no_lbr\n1 "+name+"\tAb 1"), nil)); got != "no_lbr\n1 "+name+" ab 1\n" {
			t.Errorf("%s was read as %q", name, got)
		}
	}
}

func TestMergingRefusesWhatDoesNotAddUp(t *testing.T) {
	counts := read(t, fixture.Read(t, "counters/v1.counts"), nil)
	other := *counts
	other.Binary = &profile.Binary{Name: "other"}
	var m profile.Merger
	_ = m.Add(counts)
	expectError(t, m.Add(&other), "is a profile of other (build id none")
	expectError(t, m.Add(read(t, []byte("no_lbr\n1 main 0 1"), nil)), "cannot be merged")

	huge := read(t, fmt.Appendf(nil, "1 a 0 1 b 0 0 %d", uint64(math.MaxUint64)), nil)
	if got := merged(t, huge, huge); got != fmt.Sprintf("1 a 0 1 b 0 0 %d\n", math.MaxInt64) {
		t.Errorf("counts do not saturate: %s", got)
	}
}

func TestNames(t *testing.T) {
	function := func(name string) string { return fmt.Sprintf(".type %s,@function\n%[1]s: ret\n.size %[1]s,1\n", name) }
	first := fixture.Assemble(t, "x86_64", `.file "a.c"`+"\n.globl open\n"+function("twin")+function("open")+function("f.constprop.3"))
	second := fixture.Assemble(t, "x86_64", `.file "b.c"`+"\n"+function("twin")+function("g.llvm.1")+function("g.llvm.2"))
	to := target(t, fixture.Make(t, "ld.lld-22", "-shared", first, second))
	for name, want := range map[string]int{
		"twin/1": 0, "twin/2": 3, "twin/b.c/1": 3, "open": 1, "open/1": 1, "f.constprop.0/1": 2, "g.llvm.2/1": 5,
		"twin": -1, "twin/3": -1, "g.llvm.7/1": -1, "absent": -1, fmt.Sprintf("__BOLT_FDE_FUNCat%x", to.Code.Functions[4].Entry()): 4,
	} {
		counts, err := profile.Match(to, read(t, []byte("no_lbr\n1 "+name+" 0 1"), nil))
		if want < 0 {
			expectError(t, err, fmt.Sprintf("0.00%% of its samples match; for example, %q is not in it", name))
		} else if err != nil || counts.Functions[want] == nil {
			t.Errorf("%s is not function %d: %v", name, want, err)
		}
	}
	if got := profile.NewNames(to.Code).Of(&to.Code.Functions[3].Parts[0]).Name; got != "twin/2" {
		t.Errorf("the second twin is spelled %s", got)
	}
}

func TestProfilesOfOtherBinariesAreRefused(t *testing.T) {
	other := target(t, "cases/pauth/gcc-none.pie")
	for name, want := range map[string]string{
		"v1.counts": "of x64-gcc-relr.pie (build id e7725983", "v2.counts": "or a build like it", "v1.fdata": `"vm_run" is not in it`,
	} {
		_, err := profile.Match(other, read(t, fixture.Read(t, "counters/"+name), nil))
		expectError(t, err, want)
	}
	stripped := target(t, fixture.Make(t, "strip", "", fixture.Path(vm)))
	if notes := match(t, stripped, fixture.Read(t, "counters/v1.counts")).Notes; len(notes) > 0 {
		t.Errorf("stripping a file has changed its identity: %q", notes)
	}
	counts := match(t, target(t, vm), append(fixture.Read(t, "counters/v1.fdata"), "1 gone 0 1 gone 9 0 100\n"...))
	if counts.Total-counts.Matched != 100 || !strings.Contains(fmt.Sprint(counts.Notes), `"gone" is not in it`) {
		t.Errorf("%d of %d match: %v", counts.Matched, counts.Total, counts.Notes)
	}
}

func TestAFunctionWithoutRecordsHasNoColdBlocks(t *testing.T) {
	to := target(t, vm)
	f, _ := to.Code.Find("vm_run")
	if blocks := match(t, to, []byte("1 main 1e 1 vm_run 0 0 9")).Functions[f.Index].Blocks; blocks[0] != 9 || slices.Contains(blocks, 0) {
		t.Errorf("the blocks have counts %v", blocks)
	}
}

func TestFallThroughsAreInferredFromTakenBranches(t *testing.T) {
	to := target(t, fixture.Make(t, "ld.lld-22", "-shared", fixture.Assemble(t, "x86_64", `
		.globl f; .type f,@function
		f:    test %edi,%edi; je rare      # block 0
		      add $1,%eax                  # 1
		rare: ret                          # 2, at 7
		.size f, . - f`)))
	counts := match(t, to, []byte("0 x 0 1 f 0 0 1000\n1 f 2 1 f 7 0 40\n"))
	if blocks := counts.Functions[0].Blocks; !slices.Equal(blocks, []uint64{1000, 960, 1000}) || !counts.Estimated {
		t.Errorf("the blocks have counts %v", blocks)
	}
}

func FuzzRead(f *testing.F) {
	to, otherBuild := target(f, vm), target(f, "cases/goto/x64-clang-relr.pie")
	plain, counts := fixture.Read(f, "counters/v1.counts"), fixture.Read(f, "counters/v2.counts")
	start := func(file []byte) []byte { return file[:profile.HeaderSize+binary.LittleEndian.Uint64(file[16:])] }
	for _, seed := range [][]byte{
		start(plain), start(counts), fixture.Read(f, "counters/v1.fdata"), []byte("no_lbr\n1 vm_run 34 5"),
		lives(to, false), lives(to, true),
		[]byte(asYAML(f, to, counts)), []byte("T 11ad 11c0 11da 3\nF 11c0 11da 1\n"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// A description is given counters. That of version 1 is not compressed, so changes to it reach the operations.
		for _, file := range [...][]byte{plain, counts} {
			if len(data) > profile.HeaderSize && len(data) < profile.LaneAlignment && bytes.HasPrefix(data, file[:12]) {
				data = withDescription(file, data[profile.HeaderSize:])
			}
		}
		p, err := profile.Read("p", source.Bytes(data), to)
		if err != nil {
			return
		}
		read(t, []byte(merged(t, p)), nil)
		for _, build := range []*profile.Target{to, otherBuild} {
			if counts, err := profile.Match(build, p); err == nil {
				checkEdges(t, build.Code, counts)
			}
		}
	})
}

func checkEdges(t *testing.T, code *flow.Code, counts *profile.Counts) {
	for i, f := range counts.Functions {
		if f == nil {
			continue
		}
		g := code.Graph(&code.Functions[i])
		for _, e := range f.Edges {
			found := false
			for _, edge := range g.Edges(&g.Blocks[e.From]) {
				found = found || edge.To == e.To
			}
			if !found {
				t.Errorf("%s has no edge %+v", code.Name(g.Function), e)
			}
		}
	}
}
