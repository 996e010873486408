package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/crash"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
)

// crashReply is view.Crash as a reader of its JSON sees it.
type crashReply struct {
	Format  string
	Signal  *struct{ Name, Address string }
	Cause   *crash.Cause
	Threads []struct {
		ID, Group, Omitted int
		Name, Stopped      string
		Frames             []crashFrame
	}
	Modules   []crashModule
	Variables *view.FrameVariables
	Problems  []string
}

type crashFrame struct {
	Address, Module, Function, File, Method, FileAddress, OriginalAddress string
	Line                                                                  uint32
	Inlined, Signal, Guessed                                              bool
}

type crashModule struct {
	Name, BuildID, File, DebugFile, MatchedBy string
	Missing                                   []string
}

func runCrash(stdin []byte, args ...string) result {
	var out, err bytes.Buffer
	status := run(append([]string{"crash"}, args...), &console{in: bytes.NewReader(stdin), out: &out, err: &err})
	return result{status, out.String(), err.String()}
}

func analyse(t *testing.T, stdin []byte, args ...string) (reply crashReply) {
	t.Helper()
	got := runCrash(stdin, append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(got.out), &reply); err != nil || got.status != 0 {
		t.Fatalf("crash %v: %v: %+v", args, err, got)
	}
	return reply
}

func (r crashReply) module(name string) crashModule {
	for _, m := range r.Modules {
		if m.Name == name {
			return m
		}
	}
	return crashModule{}
}

// ownFrames names the first thread's frames in the test programs by the comments on their lines, as in "total: the null pointer".
func (r crashReply) ownFrames(t *testing.T) string {
	t.Helper()
	var frames []string
	for _, f := range r.Threads[0].Frames {
		if _, name, isOurs := strings.Cut(f.File, "testdata/crash/"); isOurs && f.Line > 0 {
			lines := strings.Split(string(fixture.Read(t, "crash/"+name)), "\n")
			_, comment, _ := strings.Cut(lines[f.Line-1], "// ")
			frames = append(frames, fmt.Sprintf("%s: %s", f.Function, comment))
		}
	}
	return strings.Join(frames, "; ")
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
