package rewrite_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// Each program is trained without an argument, and with one takes other paths.
func TestProgramsSurviveTheWholeCycle(t *testing.T) {
	const cxx = "-std=c++20 -w "
	for _, b := range []struct{ source, compiler, flags string }{
		{"runtime.cc", "g++", cxx + "-O2 -static-pie -Wl,-q"},
		{"runtime.cc", "clang++-22", cxx + "-O2 -static -s -fuse-ld=mold"},
		{"runtime.cc", "aarch64-linux-gnu-g++", cxx + "-O3 -mbranch-protection=standard -Wl,-q"},
		{"panics.rs", "rustc", "--edition=2021 -O -Cstrip=debuginfo -Clink-arg=-Wl,-q"},
	} {
		t.Run(b.compiler, func(t *testing.T) {
			t.Parallel()
			original := fixture.Make(t, b.compiler, b.flags, fixture.Path("rewrite/"+b.source))
			run := func(line ...string) string { return specimen.Run(t, line[0], "", line[1:]...) }
			trained, untrained := run(original), run(original, "x")
			if trained == untrained || strings.Contains(trained+untrained, "signal:") {
				t.Fatalf("the original gives %q and %q", trained, untrained)
			}
			try := func(name string, file []byte) {
				path := fixture.Save(t, name, file)
				if got := run(path); got != trained {
					t.Errorf("%s gives %q, want %q", name, got, trained)
				}
				for _, found := range specimen.Check(specimen.OpenBytes(t, file), check.Families()...) {
					if found.Severity == finding.Error {
						t.Errorf("%s has %s: %s", name, found.ID, found.Message)
					}
				}
			}

			p, counts := specimen.Open(t, original), filepath.Join(t.TempDir(), "counts")
			counting, err := rewrite.Instrument(p, rewrite.InstrumentOptions{Profile: counts})
			if err != nil {
				t.Fatal(err)
			}
			try("counting", counting.File)
			result, err := rewrite.Optimize(p, countsOf(p, fixture.Read(t, counts)), rewrite.OptimizeOptions{})
			if err != nil {
				t.Fatal(err)
			}
			try("optimised", result.File)
			for name, file := range map[string][]byte{"counting": counting.File, "optimised": result.File} {
				if got := run(fixture.Save(t, name, file), "x"); got != untrained {
					t.Errorf("off its training, %s gives %q, want %q", name, got, untrained)
				}
			}
			for _, left := range result.Left {
				if strings.Contains(left.Reason, "verified") || strings.Contains(left.Reason, "prefix") {
					t.Errorf("%s was left: %s", p.Code().Name(&p.Code().Functions[left.Function]), left.Reason)
				}
			}
			if result.After.HotBytes >= result.Before.HotBytes || result.After.TakenBranches > result.Before.TakenBranches {
				t.Errorf("the layout cost %+v, and costs %+v", result.Before, result.After)
			}
		})
	}
}
