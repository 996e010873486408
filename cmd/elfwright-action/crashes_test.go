package main

import (
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
	"github.com/elfwright/elfwright/internal/specimen"
)

func TestACoreOrABacktraceIsAnalysedWithTheOtherAttachments(t *testing.T) {
	program := fixture.Make(t, "gcc", "-O2 -g", fixture.Path("crash/faults.c"))
	backtrace, _ := fixture.Command(t, program, "backtrace").Output()
	core := fixture.Run(t, "gzip", "-c", specimen.KernelCore(t, program, "null", "a-secret-argument"))
	for name, issue := range map[string]func(*mockGitHub) string{
		"a core":        func(m *mockGitHub) string { return m.attach("core.gz", storage, []byte(core)) },
		"a log":         func(m *mockGitHub) string { return m.attach("app.log", storage, backtrace) },
		"a pasted text": func(*mockGitHub) string { return "It crashes:\n```\n" + string(backtrace) + "```" },
	} {
		m := newMock(t)
		m.issue = issue(m)
		if outcome, err := m.attempt(`{"issue":{"number":7}}`, token); err != nil || (outcome == "Wrote a comment.") != (name == "a core") {
			t.Errorf("%s without its program: %s %v", name, outcome, err)
		}
		m.say("maintainer", m.attach("out.gz", storage, []byte(fixture.Run(t, "gzip", "-c", program))))
		if _, err := m.attempt(`{"issue":{"number":7}}`, token); err != nil {
			t.Fatal(err)
		}
		var body string
		for _, comment := range m.comments {
			if comment.User.Login == bot {
				body += comment.Body
			}
		}
		if !strings.Contains(body, "price at ") || !strings.Contains(body, "faults.c:") || strings.Contains(body, "not checked") {
			t.Errorf("%s:\n%s", name, body)
		}
		for _, secret := range []string{specimen.Secret, "a-secret-argument", "first class", "rsp"} {
			if strings.Contains(body, secret) {
				t.Errorf("%s: the comment shows %q", name, secret)
			}
		}
	}
}
