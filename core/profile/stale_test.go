package profile_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// counted returns the counter file of one run of a program.
func counted(t *testing.T, path string, launcher ...string) []byte {
	counts := filepath.Join(t.TempDir(), "counts")
	result, err := rewrite.Instrument(specimen.Open(t, path), rewrite.InstrumentOptions{Profile: counts})
	if err != nil {
		t.Fatal(err)
	}
	line := append(launcher, fixture.Save(t, "counting", result.File))
	fixture.Run(t, line[0], line[1:]...)
	return fixture.Read(t, counts)
}

// callsFrom returns how often a function calls each of the others.
func callsFrom(to *profile.Target, counts *profile.Counts, caller string) map[string]uint64 {
	calls := map[string]uint64{}
	for _, call := range counts.Calls {
		if to.Code.Name(&to.Code.Functions[call.From]) == caller {
			calls[to.Code.Name(&to.Code.Functions[call.To])] += call.Count
		}
	}
	return calls
}

func TestAProfileOfAnEarlierBuild(t *testing.T) {
	for cc, launcher := range map[string][]string{"gcc": nil, "aarch64-linux-gnu-gcc": {"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"}} {
		source := fixture.Path("counters/builds.c")
		earlier, later := fixture.Make(t, cc, "-O2", source), target(t, fixture.Make(t, cc, "-O2 -DLATER", source))
		counters := counted(t, earlier, launcher...)
		for format, data := range map[string][]byte{
			"counters": counters, "YAML": []byte(asYAML(t, target(t, earlier), counters)), ".fdata": read(t, counters, nil).Fdata(),
		} {
			if format != "counters" { // only a counter file finds a function by its shape
				data = []byte(strings.ReplaceAll(string(data), "mix", "blend"))
			}
			counts := match(t, later, data)
			calls := callsFrom(later, counts, "step")
			for callee, want := range map[string]uint64{"added": 1600, "often": 1500, "seldom": 100, "blend": 1600} {
				f, _ := later.Code.Find(callee)
				if got := calls[callee]; got < want*9/10 || got > want*11/10 || counts.Weight(f.Index) == 0 {
					t.Errorf("%s, %s: %s is called %d times, want about %d", cc, format, callee, got, want)
				}
			}
			if calls["never"] > 1600/20 || !strings.Contains(fmt.Sprint(counts.Notes), "in 1 changed function;") {
				t.Errorf("%s, %s: the calls are %v, and the notes %q", cc, format, calls, counts.Notes)
			}
		}
	}
}

// The committed file pins the hash of blocks, which is a part of the format.
func TestAStrippedBuildIsMatchedByShapes(t *testing.T) {
	original, counters := target(t, vm), fixture.Read(t, "counters/v2.counts")
	stripped := target(t, fixture.Make(t, "strip", "-R .note.gnu.build-id", fixture.Path(vm)))
	f, _ := original.Code.Find("vm_run")
	same, _ := stripped.Code.At(f.Entry())
	counts := match(t, stripped, counters)
	if diff := cmp.Diff(match(t, original, counters).Functions[f.Index].Blocks, counts.Functions[same.Index].Blocks); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(fmt.Sprint(counts.Notes), "is from another build") {
		t.Errorf("the notes are %q", counts.Notes)
	}
}
