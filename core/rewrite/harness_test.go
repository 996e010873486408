package rewrite_test

import (
	"path/filepath"
	"testing"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/rewrite/internal/pipeline"
	"github.com/elfwright/elfwright/core/rewrite/internal/place"
	"github.com/elfwright/elfwright/core/rewrite/rewritetest"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

type shuffling rewritetest.Shuffling

func (s shuffling) try(p *program.Program) (*pipeline.Result, error) {
	return rewritetest.Shuffling(s).Apply(p)
}

// output is a rewritten file on disk.
type output struct {
	*pipeline.Result
	input *program.Program
	path  string
}

func (s shuffling) apply(t testing.TB, name string) output {
	t.Helper()
	p := specimen.Open(t, name)
	result, err := s.try(p)
	if err != nil {
		t.Fatalf("%s, seed %d: %v", name, s.Seed, err)
	}
	return output{result, p, fixture.Save(t, filepath.Base(name), result.Bytes)}
}

// moved returns where a function is, or nil if it stays as it was.
func (o output) moved(t testing.TB, name string) *place.Function {
	t.Helper()
	return o.Map.Functions[o.function(t, name)]
}

func (o output) function(t testing.TB, name string) int {
	t.Helper()
	f, err := o.input.Code().Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return f.Index
}

// reason returns why a function was left, or "" if it moved.
func (o output) reason(t testing.TB, name string) string {
	t.Helper()
	for _, left := range o.Left {
		if left.Function == o.function(t, name) {
			return left.Reason
		}
	}
	return ""
}

func (o output) mustMove(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if reason := o.reason(t, name); reason != "" {
			t.Errorf("%s was left: %s", name, reason)
		}
	}
}

func expect(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gives %q, and should give %q", what, got, want)
	}
}

// countsOf returns a reader of one profile, for rewrite.Optimize.
func countsOf(p *program.Program, data []byte) func() (*profile.Counts, error) {
	return func() (*profile.Counts, error) {
		read, err := profile.Read("profile", source.Bytes(data), nil)
		if err != nil {
			return nil, err
		}
		return profile.Match(&profile.Target{Code: p.Code()}, read)
	}
}

// cycle instruments a program, runs it and optimises it. It returns what the run printed, and the path of the optimised file.
func cycle(t testing.TB, original string) (printed, optimised string) {
	t.Helper()
	p, counts := specimen.Open(t, original), filepath.Join(t.TempDir(), "counts")
	counting, err := rewrite.Instrument(p, rewrite.InstrumentOptions{Profile: counts})
	if err != nil {
		t.Fatal(err)
	}
	printed = specimen.Run(t, fixture.Save(t, "counting", counting.File), "")
	result, err := rewrite.Optimize(p, countsOf(p, fixture.Read(t, counts)), rewrite.OptimizeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return printed, fixture.Save(t, "optimised", result.File)
}
