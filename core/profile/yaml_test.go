package profile_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
)

func asYAML(t testing.TB, to *profile.Target, data []byte) string {
	t.Helper()
	p, err := profile.AsYAML(to, read(t, data, to))
	if err != nil {
		t.Fatal(err)
	}
	return merged(t, p)
}

func TestYAMLGoesToBOLTAndBack(t *testing.T) {
	path := fixture.Make(t, "gcc", "-O2 -Wl,-q -DLATER", fixture.Path("counters/builds.c"))
	to, counters := target(t, path), counted(t, path)
	ours, theirs := asYAML(t, to, counters), filepath.Join(t.TempDir(), "theirs")
	log := fixture.Run(t, "sh", "-c", `llvm-bolt-22 "$0" -o /dev/null -data "$1" -w "$2" -profile-ignore-hash -v=1 2>&1`,
		path, fixture.Save(t, "ours", []byte(ours)), theirs)
	want := match(t, to, counters)
	for whose, data := range map[string][]byte{"ours": []byte(ours), "BOLT's": fixture.Read(t, theirs)} {
		got := match(t, to, data)
		for _, name := range []string{"main", "step", "blend", "often"} {
			f, _ := to.Code.Find(name)
			isStaleToBOLT := strings.Contains(log, "match function "+name)
			if diff := cmp.Diff(want.Functions[f.Index], got.Functions[f.Index]); diff != "" || isStaleToBOLT {
				t.Errorf("%s, %s:\n%s\n%s", whose, name, diff, log)
			}
		}
	}
}

const smallYAML = `---
header:
  profile-version: 1
  profile-flags:   [ lbr ]
functions:
  - name:            'it''s/1(*2)'
    fid:             7
    hash:            0xAB
    exec:            3
    nblocks:         2
    blocks:
      - bid:             0
        insns:           4
        calls:           [ { off: 0x2, fid: 7, cnt: 1 },
                           { off: 0x9, fid: 0, cnt: 2, mis: 1 } ]
        succ:            [ { bid: 1, cnt: 3 } ]
...
`

func TestYAMLAsUsersBringIt(t *testing.T) {
	const dumped = `# sorted keys, in block style
functions:
- blocks:
  - bid: 0
    calls:
    - cnt: 1
      fid: 7
      "off": 2
    - {cnt: 2, fid: 0, mis: 1, 'off': 9}
    insns: 4 # a comment
    probes: [ { blx: 1, ids: [ 1, 2 ] } ]
    succ:
    - bid: 1
      cnt: 3
  exec: 3
  fid: 7
  hash: 171
  inline_tree:
  name: "it's/1"
  nblocks: 2
header: {profile-flags: [lbr], profile-version: 1}`
	small := read(t, []byte(smallYAML), nil)
	want := merged(t, small)
	for _, text := range []string{want, dumped, "\uFEFF" + strings.ReplaceAll(smallYAML, "\n", "\r\n")} {
		if got := merged(t, read(t, []byte(text), nil)); got != want || !profile.Is(source.Bytes(text)) {
			t.Errorf("%q was read as %q", text, got)
		}
	}
	if got := merged(t, small, small); !strings.Contains(got, "{ off: 0x9, fid: 0, cnt: 4, mis: 2 }") || !strings.Contains(got, "exec: 6") {
		t.Errorf("the sum of two is %s", got)
	}
	var m profile.Merger
	_ = m.Add(small)
	expectError(t, m.Add(read(t, []byte("1 a 0 1 b 0 0 1"), nil)), "only one of p and p is YAML")
}

func TestDamagedYAML(t *testing.T) {
	nested := func(depth int) string {
		return "extra: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "\n..."
	}
	read(t, []byte(strings.Replace(smallYAML, "...", nested(32), 1)), nil)
	for want, change := range map[string][2]string{
		"has version 2":                 {"version: 1", "version: 2"},
		`line 9: "x" is not a number`:   {"exec:            3", "exec: x"},
		"line 6: a quote is not closed": {"(*2)'", ""},
		"a comma or":                    {"cnt: 3 } ]", "cnt: 3 }"},
		"wrongly indented":              {"    nblocks", "     nblocks"},
		"has no hash":                   {"bid:             0", "bid: 1"},
		"more than 32 deep":             {"...", nested(33)},
		"follows the end":               {"...", "...\n---\nheader:"},
	} {
		_, err := profile.Read("p", source.Bytes(strings.Replace(smallYAML, change[0], change[1], 1)), nil)
		expectError(t, err, want)
	}
}
