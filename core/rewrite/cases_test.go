package rewrite_test

import (
	"path"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// eachShuffle rewrites the files that match a pattern: all their functions, and then half.
func eachShuffle(t *testing.T, pattern string, test func(t *testing.T, name string, out output)) {
	for i, name := range fixture.Glob(t, pattern) {
		if path.Ext(name) != ".so" && path.Ext(name) != ".pie" {
			continue
		}
		t.Run(path.Base(name), func(t *testing.T) {
			t.Parallel()
			test(t, name, shuffling{Seed: uint64(i)}.apply(t, name))
			test(t, name, shuffling{Seed: uint64(i), Percent: 50}.apply(t, name))
		})
	}
}

// runCase runs a program, or else the driver beside a library with the library preloaded.
func runCase(t *testing.T, name string, out output, args ...string) string {
	t.Helper()
	if path.Ext(name) == ".pie" {
		return specimen.Run(t, out.path, "", args...)
	} else if strings.Contains(name, "x64") {
		return specimen.Run(t, path.Dir(name)+"/driver-x64", out.path, args...)
	}
	return specimen.Run(t, path.Dir(name)+"/driver-a64", out.path, args...)
}

func TestComputedGotoSurvivesShuffling(t *testing.T) {
	eachShuffle(t, "cases/goto/*", func(t *testing.T, name string, out output) {
		out.mustMove(t, "vm_run")
		expect(t, "the trained path", runCase(t, name, out), "checksum 763e9b2c\n")
		expect(t, "the other path", runCase(t, name, out, "x"), "checksum 58264215\n")
	})
}

func TestSignedFramesUnwindAfterShuffling(t *testing.T) {
	eachShuffle(t, "cases/pauth/*", func(t *testing.T, name string, out output) {
		out.mustMove(t, "screen")
		expect(t, "the output", runCase(t, name, out), "sum 7949 caught 14 cleanups 100\n")
	})
}

func TestOddRelocationsAreRewrittenRightly(t *testing.T) {
	for _, pattern := range []string{"cases/tail/*", "cases/badrel/*"} {
		eachShuffle(t, pattern, func(t *testing.T, name string, out output) {
			if len(out.Map.Order) == 0 {
				t.Error("nothing moved")
			}
			expect(t, "the output", runCase(t, name, out), specimen.Run(t, name, ""))
		})
	}
}
