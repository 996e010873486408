package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/report"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// TestMain lets a test run this binary as the command, for what needs a real process.
func TestMain(m *testing.M) {
	switch os.Getenv("ELFWRIGHT_TEST_AS") {
	case "command":
		main()
	case "slow writer":
		_ = new(console).writeWhole(os.Args[1], plainFile, func(w io.Writer) error {
			_, _ = w.Write([]byte("half"))
			_, _ = os.Stdout.WriteString("started\n")
			time.Sleep(time.Minute)
			return nil
		})
	}
	os.Exit(m.Run())
}

func shell(t *testing.T, script string) result {
	t.Helper()
	cmd := fixture.Command(t, "bash", "-c", script)
	var out, messages bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = fixture.Path("cases"), &out, &messages
	cmd.Env = append(os.Environ(), "ELFWRIGHT_TEST_AS=command", "E="+os.Args[0], "TERM=xterm", "NO_COLOR=")
	_ = cmd.Run()
	fixture.NeedToolsOfScript(t, messages.String())
	return result{cmd.ProcessState.ExitCode(), out.String(), messages.String()}
}

func TestStreamsThatFail(t *testing.T) {
	libc, dir := fixture.Installed(t, "/lib/x86_64-linux-gnu/libc.so.6"), t.TempDir()
	if got := shell(t, "$E disasm "+libc+" | head -n 1"); got.out == "" || got.err != "" {
		t.Errorf("a closed pipe: %+v", got)
	}
	if got := shell(t, "$E relocs "+libc+" >/dev/full"); got.status != 2 || !strings.Contains(got.err, "no space left") {
		t.Errorf("a full device: %+v", got)
	}
	got := shell(t, "echo old >"+dir+"/out; trap '' XFSZ; ulimit -f 1; $E resolve dwarf/crel.o -o "+dir+"/out")
	if entries, _ := os.ReadDir(dir); got.status != 2 || len(entries) != 1 || string(fixture.Read(t, dir+"/out")) != "old\n" {
		t.Errorf("a write that fails: %+v %v", got, entries)
	}
}

func TestInterruptLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), os.Args[0], filepath.Join(dir, "out"))
	cmd.Env = append(os.Environ(), "ELFWRIGHT_TEST_AS=slow writer")
	started, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = started.Read(make([]byte, 1))
	_ = cmd.Process.Signal(syscall.SIGINT)
	_ = cmd.Wait()
	if entries, _ := os.ReadDir(dir); len(entries) != 0 || cmd.ProcessState.Success() {
		t.Errorf("%v, %v", cmd.ProcessState, entries)
	}
}

func TestAFileThatShrinksWhileOpen(t *testing.T) {
	path := fixture.Save(t, "libc", fixture.Read(t, fixture.Installed(t, "/lib/x86_64-linux-gnu/libc.so.6")))
	b, err := (&input{File: path}).open(&console{})
	if err != nil || os.Truncate(path, 100) != nil {
		t.Fatal(err)
	}
	check := api.Find("check")
	if _, err := check.Run(b, reflect.New(check.Request).Interface(), report.JSON, io.Discard); !errors.Is(err, work.ErrChanged) {
		t.Error(err)
	}
}

func TestColourOnlyOnATerminal(t *testing.T) {
	fixture.Installed(t, "script")
	const check = "$E check badrel/text-sym-end.pie"
	for script, want := range map[string]bool{check: false, `script -qc "` + check + `" /dev/null`: true,
		`NO_COLOR=1 script -qc "` + check + `" /dev/null`: false} {
		if got := shell(t, script); strings.Contains(got.out, "\x1b[1;31merror") != want ||
			!strings.Contains(got.out, "reloc/symbol-index") {
			t.Errorf("%s: %q", script, got.out)
		}
	}
}

func TestProgressWaitsAndIsErased(t *testing.T) {
	var screen bytes.Buffer
	bar := &progressBar{screen: &screen, due: time.Now().Add(time.Hour)}
	bar.show(work.Progress{Stage: "early", Total: 2})
	bar.due = time.Time{}
	bar.show(work.Progress{Stage: "late", Done: 1, Total: 2})
	_, _ = erasing{bar, &screen}.Write([]byte("done"))
	if want := eraseLine + "[###############               ] late" + eraseLine + "done"; screen.String() != want {
		t.Errorf("%q", &screen)
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{"elfwright rel": "relocs\n", "elfwright relocs x --expl": "--explain\n",
		"elfwright check x --format sa": "sarif\n"} {
		if got := shell(t, "COMP_LINE='"+line+"' $E"); got.out != want {
			t.Errorf("%s: %+v", line, got)
		}
	}
}

func TestSeveralFiles(t *testing.T) {
	got := invoke(t, "check badrel/text-sym-end.pie missing tail/last.pie", nil)
	if got.status != 2 || !strings.Contains(got.out, "text-sym-end.pie: 1 error") || !strings.Contains(got.out, "last.pie: 0 errors") ||
		!strings.Contains(got.err, "missing") {
		t.Errorf("%+v", got)
	}
	if got := invoke(t, "check --format json badrel/text-sym-end.pie tail/last.pie", nil); got.status != 1 ||
		strings.Count(got.out, "\n") != 2 {
		t.Errorf("%+v", got)
	}
}

func TestVersionIsThePackages(t *testing.T) {
	var manifest struct{ Version string }
	if err := json.Unmarshal(fixture.Read(t, "../package.json"), &manifest); err != nil ||
		invoke(t, "--version", nil).out != "elfwright "+manifest.Version+"\n" {
		t.Error(manifest, err)
	}
}
