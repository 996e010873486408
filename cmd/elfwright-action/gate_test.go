package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestTheGate(t *testing.T) {
	command := t.TempDir() + "/elfwright"
	fixture.Run(t, "go", "build", "-o", command, "../elfwright")
	t.Chdir(t.TempDir())
	fixture.Run(t, "sh", "-ec", `mkdir out; echo text >out/README; echo 'int main() {}' | gcc -xc - -Wl,-z,execstack -o 'out/a
::error::b'; `+command+` check out --format baseline >known.json`)
	for _, c := range []struct {
		inputs       map[string]string
		log, failure string
	}{
		{map[string]string{"INPUT_PATHS": "out"}, "::warning::out/a", ""},
		{map[string]string{"INPUT_PATHS": "\r\n out/* \r\n", "INPUT_FAIL_ON": "warning"}, "hazard/executable-stack", "did not pass"},
		{map[string]string{"INPUT_PATHS": "out", "INPUT_FAIL_ON": "warning", "INPUT_BASELINE": "known.json", "INPUT_ROOT": "/"}, "", ""},
		{map[string]string{"INPUT_PATHS": "out", "INPUT_FAIL_ON": "warning", "INPUT_IGNORE": "dwarf\nhazard/exec*"}, "", ""},
		{map[string]string{"INPUT_PATHS": "dist/*"}, "", "no file matches"},
		{map[string]string{"INPUT_PATHS": "out", "INPUT_BASELINE": "none.json"}, "", "none.json"},
	} {
		c.inputs["ELFWRIGHT"], c.inputs["GITHUB_STEP_SUMMARY"], c.inputs["INPUT_SARIF_FILE"] = command, "summary.md", "out.sarif"
		var log bytes.Buffer
		_, err := gate(func(name string) string { return c.inputs[name] }, &log)
		if (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%v: %v", c.inputs, err)
		}
		if lines := strings.Count(log.String(), "\n"); !strings.Contains(log.String(), c.log) || lines != min(len(c.log), 1) {
			t.Errorf("%v logs %q", c.inputs, log.String())
		}
	}
	summary, _ := os.ReadFile("summary.md")
	sarif, _ := os.ReadFile("out.sarif")
	if bytes.Count(summary, []byte("### Elfwright")) != 4 || bytes.Count(sarif, []byte(`"runs"`)) != 1 {
		t.Errorf("the summary is %s\nand the SARIF log %s", summary, sarif)
	}
}
