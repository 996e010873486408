package dwarfrules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func open(t testing.TB, name string, data []byte, around program.Surroundings) *program.Program {
	t.Helper()
	p, err := program.Open(program.Input{Name: name, Source: source.Bytes(data)}, work.Env{Threads: 2, Budget: work.NewBudget(1 << 28)},
		around)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func check(p *program.Program) []finding.Finding {
	var c finding.Collector
	Check(p, &c)
	return c.Findings()
}

func checkBytes(t testing.TB, data []byte) []finding.Finding {
	return check(open(t, "", data, program.Surroundings{}))
}

// follow finds companions as the command line does.
func follow(path string) (program.Input, bool) {
	data, err := os.ReadFile(path)
	return program.Input{Name: path, Source: source.Bytes(data)}, err == nil
}

func checkFile(t testing.TB, path string) []finding.Finding {
	return check(open(t, path, fixture.Read(t, path), program.Surroundings{Follow: follow}))
}

func rulesOf(findings []finding.Finding) (ids []string) {
	for _, f := range findings {
		ids = append(ids, strings.TrimPrefix(f.ID, "dwarf/"))
	}
	return ids
}

func explain(findings []finding.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("\n\t%s (%d): %s", f.ID, f.Count, f.Message)
	}
	return text
}

// build runs commands in a new directory that holds the sources of testdata/dwarf, and returns it.
func build(t testing.TB, commands ...string) string {
	t.Helper()
	directory := t.TempDir()
	for _, name := range fixture.Glob(t, "dwarf/*.*") {
		if err := os.WriteFile(filepath.Join(directory, filepath.Base(name)), fixture.Read(t, name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	runIn(t, directory, commands...)
	return directory
}

func runIn(t testing.TB, directory string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		words := strings.Fields(command)
		cmd := fixture.Command(t, words[0], words[1:]...)
		cmd.Dir = directory
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
}
