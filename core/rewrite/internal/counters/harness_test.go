package counters_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/elfwright/elfwright/core/profile"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/rewrite"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// target is how to build and to run programs for one machine.
type target struct {
	name, cc, cxx, triple string
	emulator              []string
	native                bool
}

var (
	x64   = target{"x64", "gcc", "g++", "x86_64-linux-gnu", []string{"qemu-x86_64"}, true}
	arm64 = target{"a64", "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", "aarch64-linux-gnu",
		[]string{"qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu"}, false}
	targets = []target{x64, arm64}
)

func (m target) command(t *testing.T, line ...string) *exec.Cmd {
	if !m.native {
		line = append(m.emulator[:len(m.emulator):len(m.emulator)], line...)
	}
	return fixture.Command(t, line[0], line[1:]...)
}

// subject is an instrumented file.
type subject struct {
	*rewrite.Instrumented
	original      *program.Program
	path, profile string
}

func instrumented(t *testing.T, original string, options rewrite.InstrumentOptions) *subject {
	t.Helper()
	if options.Profile == "" {
		options.Profile = filepath.Join(t.TempDir(), "counts")
	}
	options.TrapOldCode = true
	s := &subject{original: specimen.Open(t, original), profile: options.Profile}
	var err error
	if s.Instrumented, err = rewrite.Instrument(s.original, options); err != nil {
		t.Fatal(err)
	}
	s.path = fixture.Save(t, "instrumented", s.File)
	return s
}

func (s *subject) read(t *testing.T) *profile.Profile {
	t.Helper()
	data, err := os.ReadFile(s.profile)
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.Read(s.profile, source.Bytes(data), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (s *subject) counts(t *testing.T) *profile.Counts {
	t.Helper()
	counts, err := profile.Match(&profile.Target{Code: s.original.Code()}, s.read(t))
	if err != nil {
		t.Fatal(err)
	} else if counts.Matched != counts.Total {
		t.Errorf("a binary's own profile does not fit it: %v", counts.Notes)
	}
	return counts
}

// calls returns how often a function was entered.
func (s *subject) calls(t *testing.T, name string) uint64 {
	t.Helper()
	f, err := s.original.Code().Find(name)
	if err != nil {
		t.Fatal(err)
	}
	if counts := s.counts(t).Functions[f.Index]; counts != nil {
		return counts.Blocks[0]
	}
	return 0
}

func (s *subject) expectCalls(t *testing.T, name string, want uint64) {
	t.Helper()
	if got := s.calls(t, name); got != want {
		t.Errorf("%s was called %d times, want %d", name, got, want)
	}
}

// outputs runs a command, however it ends.
func outputs(cmd *exec.Cmd) (out, messages string) {
	var errs bytes.Buffer
	cmd.Stderr = &errs
	text, _ := cmd.Output()
	return string(text), errs.String()
}
