// Package sabotage tests the checker by putting bugs into what it guards: the decoder, the flow analysis and the rewriter.
//
// Each fault is used to rewrite some programs twice. The output of the unchecked rewrite is run, to learn whether the fault does harm.
// The checked rewrite must then fail, or give a program that behaves as its original does.
package sabotage

import (
	"slices"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

// Fault is one bug.
type Fault struct {
	Name string
	// Rewrite rewrites a freshly opened program with the bug in force. Unless isChecked is set, it skips the check.
	Rewrite func(p *program.Program, isChecked bool) ([]byte, error)
}

// Subject is a program to rewrite.
type Subject struct {
	name, watchdog, prints string
	data                   []byte
	// runs has what each output printed. Many faults give the same output, having changed nothing or stopped everything.
	runs map[string]string
}

// A miscompiled program may loop for ever, so each is run with a library that limits its CPU time.
const watchdog = `#include <sys/resource.h>
__attribute__((constructor)) static void limit(void) {
	setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1});
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}`

// Compile makes a subject of some sources under testdata. The compiler is gcc or g++, perhaps with a prefix for its target.
func Compile(t testing.TB, compiler, flags string, sources ...string) Subject {
	t.Helper()
	var paths []string
	for _, name := range sources {
		paths = append(paths, fixture.Path(name))
	}
	path := fixture.Make(t, compiler, flags, paths...)
	s := Subject{name: compiler + " " + flags, data: fixture.Read(t, path), runs: map[string]string{}}
	s.watchdog = fixture.Make(t, compiler, "-shared -fPIC -xc", fixture.Save(t, "watchdog.c", []byte(watchdog)))
	s.prints = specimen.Run(t, path, s.watchdog)
	return s
}

func (s Subject) run(t testing.TB, output []byte) string {
	if _, known := s.runs[string(output)]; !known {
		s.runs[string(output)] = specimen.Run(t, fixture.Save(t, "output", output), s.watchdog)
	}
	return s.runs[string(output)]
}

func (s Subject) rewrite(t testing.TB, f Fault, isChecked bool) ([]byte, error) {
	return f.Rewrite(specimen.OpenBytes(t, slices.Clone(s.data)), isChecked)
}

// RequireRefusal tries each fault on each subject. It fails if a harmful one gets past the check, or if fewer than least faults did harm.
func RequireRefusal(t *testing.T, subjects []Subject, least int, faults []Fault) {
	t.Helper()
	var harmful []string
	for _, f := range faults {
		for _, s := range subjects {
			if unchecked, err := s.rewrite(t, f, false); err != nil || s.run(t, unchecked) == s.prints {
				continue
			}
			harmful = append(harmful, f.Name)
			if checked, err := s.rewrite(t, f, true); err == nil {
				if got := s.run(t, checked); got != s.prints {
					t.Errorf("%q passed the check with %s: the output prints %.200q, and the original %.200q",
						f.Name, s.name, got, s.prints)
				}
			}
		}
	}
	harmful = slices.Compact(harmful)
	if t.Logf("these faults did harm: %q", harmful); len(harmful) < max(least, 1) {
		t.Errorf("only %d faults did harm, and at least %d must", len(harmful), max(least, 1))
	}
}
