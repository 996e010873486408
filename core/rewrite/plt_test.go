package rewrite_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestCallsThatBypassThePLTAreStillBoundInterposedAndUnwound(t *testing.T) {
	source := fixture.Path("rewrite/imports.cc")
	for flags, bypasses := range map[string]bool{
		"-Wl,-z,lazy -g":                           true,
		"-Wl,-z,now -s":                            true,
		"-Wl,-z,lazy,-z,ibtplt -fcf-protection":    true,
		"-Wl,-z,lazy,-z,retpolineplt -fuse-ld=lld": false,
		"-Wl,-z,lazy -fuse-ld=mold":                false,
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			library := fixture.Make(t, "clang++-22", "-O2 -fPIC -fsemantic-interposition -shared -DLIBRARY "+flags, source)
			program := fixture.Make(t, "clang++-22", "-O2", source, library)
			p := specimen.Open(t, fixture.Save(t, "original", fixture.Read(t, library)))
			runWith := func(file []byte) string {
				if err := os.WriteFile(library, file, 0o755); err != nil {
					t.Fatal(err)
				}
				return specimen.Run(t, program, "")
			}
			want, counts := specimen.Run(t, program, ""), filepath.Join(t.TempDir(), "counts")
			expect(t, "the original", want, "16295\n")
			counting, err := rewrite.Instrument(p, rewrite.InstrumentOptions{Profile: counts})
			if err != nil {
				t.Fatal(err)
			}
			runWith(counting.File)
			for _, keeps := range []bool{false, true} {
				result, err := rewrite.Optimize(p, countsOf(p, fixture.Read(t, counts)), rewrite.OptimizeOptions{KeepPLTCalls: keeps})
				if err != nil {
					t.Fatal(err)
				}
				expect(t, "the output", runWith(result.File), want)
				// In each of 85 rounds there are four calls, one of which is a tail call.
				if got := result.Changes.PLTCalls; (got >= 4*85) != (bypasses && !keeps) {
					t.Errorf("%d calls bypass the PLT, with KeepPLTCalls %v; left: %v", got, keeps, result.Left)
				}
			}
		})
	}
}
