package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestOutputsThatAreNoPlainFile(t *testing.T) {
	const resolve = "resolve dwarf/crel.o -o "
	want := invoke(t, resolve+"-", nil).out
	for target, status := range map[string]int{fixture.Save(t, "old", nil): 0, "new": 0, "link": 2, "nowhere/new": 2} {
		link := filepath.Join(t.TempDir(), "link")
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
		got := invoke(t, resolve+link, nil)
		written, _ := os.ReadFile(link)
		if to, _ := os.Readlink(link); got.status != status || to != target ||
			status == 0 && (string(written) != want || !strings.HasPrefix(want, "\x7fELF")) {
			t.Errorf("a link to %s: %+v", target, got)
		}
	}
	for path, status := range map[string]int{os.DevNull: 0, "/dev/full": 2, t.TempDir(): 2} {
		got := invoke(t, resolve+path, nil)
		if info, err := os.Stat(path); got.status != status || err != nil || info.Mode().IsRegular() {
			t.Errorf("%s: %+v", path, got)
		}
	}
	if got := shell(t, `script -qc "$E `+resolve+`-" /dev/null`); !strings.Contains(got.out, "is a terminal") {
		t.Errorf("a terminal: %+v", got)
	}
}

func TestNoInputIsEverTheOutput(t *testing.T) {
	data := fixture.Read(t, "cases/dwarf/crel.o")
	input := fixture.Save(t, "input.o", data)
	link := input + ".link"
	if err := os.Symlink(input, link); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{input + " -o " + link, link + " -o " + input, "dwarf/crel.o --with " + input + " -o " + input} {
		if got := invoke(t, "resolve "+line, nil); got.status != 2 || !strings.Contains(got.err, "is the input") ||
			!bytes.Equal(fixture.Read(t, input), data) {
			t.Errorf("%s: %+v", line, got)
		}
	}
}
